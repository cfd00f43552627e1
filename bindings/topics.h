// How the topics of the bindings plug into the module and into each other.
#pragma once

#include "bindings/arguments.h"
#include "bindings/instances.h"

// Each is called once, with the module's table on top of the stack, and leaves it there.
void open_cells(lua_State *L, Host *host);
void open_runner(lua_State *L, Host *host);
void open_classes(lua_State *L, Host *host);
void open_objects(lua_State *L, Host *host);
void open_managers(lua_State *L, Host *host);
void open_games(lua_State *L, Host *host);
void open_events(lua_State *L, Host *host);
void open_waits(lua_State *L, Host *host);
void open_worlds(lua_State *L, Host *host);
void open_actors(lua_State *L, Host *host);
void open_time(lua_State *L, Host *host);
void open_timers(lua_State *L, Host *host);
void open_output(lua_State *L, Host *host);
void open_libraries(lua_State *L, Host *host);
void open_settings(lua_State *L, Host *host);
void open_storage(lua_State *L, Host *host);
void open_saves(lua_State *L, Host *host);
void open_reload(lua_State *L, Host *host);

// The body of `destroy`, for a self of that kind.
int destroy_self(lua_State *L, Kind kind);

// ---- Events ----

// An event's user value lists each listener's object and then its callable.
static inline lua_Integer listener_object_key(uint32_t slot) { return (lua_Integer)slot * 2 + 1; }
static inline lua_Integer listener_callable_key(uint32_t slot) { return (lua_Integer)slot * 2 + 2; }

bool is_event(lua_State *L, int index);
void push_new_event(lua_State *L, Host *host);
// The core's side of the event at that index, made on first use. Runs no finalizer but then.
Event *check_event(lua_State *L, Host *host, int index);
// Binds the object and the callable at those indices to the event at `index`. `key` tells the
// object's callables apart.
void bind_listener(lua_State *L, Host *host, int index, int object, int callable, uint64_t key);
void event_forget_listener(Engine *engine, Event *event, uint32_t slot);

// ---- Reload ----

// Replaces the function on top of the stack with its latest version, and says if there is one.
bool follow_replacements(lua_State *L, Host *host);
// These point what is set at the latest versions. They allocate nothing.
void events_follow_reload(lua_State *L, Host *host);
void timers_follow_reload(lua_State *L, Host *host);
// Whether the path, however it is spelt, is that of the file being reloaded.
bool is_reloading(const Host *host, const char *path);
// During a reload: pushes the class that this `extend` declares again, or returns false.
bool reload_push_class(lua_State *L, Host *host, Class *parent, const char *name, const char *file,
                       int line);

// During a reload: remembers the library as it is, in case the file fails.
void reload_note_library(lua_State *L, Host *host, const char *name);

// ---- Games ----

// The box in TABLE_RECORDS.
typedef struct RecordBox {
  const HandleType *type;
  GameRecord *record;
} RecordBox;

extern const HandleType RECORD_BOX;

// The record of the game, live or ended, at index 1.
GameRecord *check_game_record(lua_State *L, Host *host);
// Pushes the game's table of `root`, `save_dir`, `config`, `set` and `known` (manager classes),
// and of what other topics keep there. It is made on first use.
void push_game_options(lua_State *L, Host *host, Game *game);
// Makes and starts a game from the new_game options at that index, and pushes it. With `set`, the
// index of a list of "Class.key=value", else 0.
void push_new_game(lua_State *L, Host *host, int options, int set);
// A level from a class or one of the game's level names, or an error that names `what`.
Class *check_level(lua_State *L, Host *host, Game *game, int index, const char *what);
// Gives the game the seed and the frame rate that wh_load was given.
void apply_host_defaults(const Host *host, Game *game);
// Starts the game in its `start_level`, unless it has a first level. Does not raise.
bool start_game(Host *host, Game *game, WorldType type, const char *world_name);
WorldType check_world_type(lua_State *L, int index);
// Pushes a list of the managers in init order.
void push_managers(lua_State *L, Host *host, Game *game);
int new_game(lua_State *L);

// ---- Libraries and projects ----

// Declares the functions in the table at that index.
void declare_library(lua_State *L, Host *host, const char *name, int functions);
bool is_library(lua_State *L, Host *host, int index);

// ---- C classes ----

// Completes the class record at that index.
void native_extend_record(lua_State *L, Host *host, const Class *cls, int record);
// Before the instance on top of the stack has its record; and once it has, to take the fields that
// are properties.
void native_prepare_instance(lua_State *L, Host *host, const Class *cls);
bool native_adopt_fields(Host *host, Object *object);
// The instance's table is on top of the shelf.
void native_detach(Host *host, Object *object);

// ---- The runaway guard ----

// A watchdog stopped the frame's call, whose thread then yielded or failed. Appends the message and
// the traceback, and removes the hook.
void interrupt_describe(Host *host, Frame *frame, lua_State *thread, Text *message, Text *trace);
bool interrupt_owns_hook(lua_Hook hook);
