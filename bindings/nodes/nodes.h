// One file for each topic of docs/reference.md.
#pragma once

#include "bindings/model/events.h"
#include "bindings/model/games.h"
#include "bindings/model/instances.h"

// Each is called once, with the module's table on top of the stack, and leaves it there.
void open_objects(lua_State *L, Vm *vm);
void open_managers(lua_State *L, Vm *vm);
void open_games(lua_State *L, Vm *vm);
void open_events(lua_State *L, Vm *vm);
void open_waits(lua_State *L, Vm *vm);
void open_tasks(lua_State *L, Vm *vm);
void open_wait_list(lua_State *L, Vm *vm);
void open_worlds(lua_State *L, Vm *vm);
void open_actors(lua_State *L, Vm *vm);
void open_time(lua_State *L, Vm *vm);
void open_timers(lua_State *L, Vm *vm);
void open_output(lua_State *L, Vm *vm);
void open_libraries(lua_State *L, Vm *vm);

// The body of `destroy`, for a self of that kind.
int destroy_self(lua_State *L, Kind kind);
// The deadline of a coroutine that is suspended in wait_until. False if it has none.
bool find_poll_deadline(lua_State *thread, int64_t *deadline, bool *real_time);
// Appends whose a suspended task is, what it waits for and where. Allocates nothing in Lua.
void add_wait_line(Vm *vm, Task *task, Text *line);
// Pushes a list of those lines for a game, with each wait's arms after it, indented.
void push_wait_lines(lua_State *L, Vm *vm, Game *game);
// Declares the functions in the table at that index.
void declare_library(lua_State *L, Vm *vm, const char *name, int functions);
bool is_library(lua_State *L, Vm *vm, int index);

// ---- For checkpoints ----

// What set_timer returns. Its user value is the callable.
typedef struct TimerValue {
  const HandleType *type;
  TimerHandle handle;
} TimerValue;

typedef struct Weak {
  const HandleType *type;
  Ref object;
} Weak;

extern const HandleType TIMER, WEAK;

// Makes the event at `index` what the actor's get_destroyed_event gives.
void set_destroyed_event(lua_State *L, Vm *vm, int actor, int index);
