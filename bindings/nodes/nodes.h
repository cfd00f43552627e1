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
void open_worlds(lua_State *L, Vm *vm);
void open_actors(lua_State *L, Vm *vm);
void open_time(lua_State *L, Vm *vm);
void open_timers(lua_State *L, Vm *vm);
void open_output(lua_State *L, Vm *vm);
void open_libraries(lua_State *L, Vm *vm);

// The body of `destroy`, for a self of that kind.
int destroy_self(lua_State *L, Kind kind);
// Points timers at the latest versions of their functions. Allocates nothing.
void timers_follow_reload(lua_State *L, Vm *vm);
// Declares the functions in the table at that index.
void declare_library(lua_State *L, Vm *vm, const char *name, int functions);
bool is_library(lua_State *L, Vm *vm, int index);
