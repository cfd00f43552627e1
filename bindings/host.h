// What every file of the bindings shares: the state, checked arguments, and calls into the core.
//
// Any Lua allocation can run a script's __gc, which can destroy objects. So a binding allocates
// first and looks up core pointers last, or keeps a Ref. It raises only once the core has returned.
#pragma once

#include "core/events.h"
#include "core/search.h"
#include "core/teardown.h"
#include "core/timers.h"

#include <lauxlib.h>
#include <lua.h>

// Tables that host_push_table gives. Those marked weak have weak keys.
typedef enum HostTable {
  TABLE_CELLS,    // cell -> value, or false
  TABLE_WATCHED,  // cell -> collectable value, held weakly
  TABLE_MODULE,   // what require returns
  TABLE_NAMES,    // weak: object -> the name it was given
  TABLE_TIES,     // weak: object -> the set of values that it keeps alive
  TABLE_RECORDS,  // weak: ended game -> its GameRecord
  TABLE_LIBRARY,  // name -> node, below Object's own members; see class_refresh
  TABLE_REPLACED, // weak: a reloaded function -> its latest version
  TABLE_EVENT,    // the metatable of events
  TABLE_TASK,     // the metatable of task handles
  TABLE_COUNT
} HostTable;

typedef struct Thread {
  lua_State *state;
  Cell cell;
} Thread;

typedef enum WatchKind { WATCH_OBJECT, WATCH_CLASS, WATCH_EVENT } WatchKind;

typedef struct Watch {
  WatchKind kind;
  Cell cell;
  Ref ref;             // a class has only the pointer
  const void *address; // its key in `identities`
} Watch;

typedef struct Host {
  Map identities; // a table's address -> its object, its class, or a dead object's number
  Engine engine;
  lua_State *caller; // the thread that called into the core
  lua_State *shelf;  // an idle thread with each HostTable at stack index table + 1
  uint64_t epoch;    // grows when any class changes
  ARRAY_OF(Cell) free_cells;
  Cell last_cell;
  ARRAY_OF(Watch) watches;
  ARRAY_OF(Thread) idle_threads;
  Cell hook_names[HOOK_COUNT], drain_functions[3];
  bool is_closed, has_sentinel, is_debugged;
  bool is_reloading; // class changes reach the core only in class_refresh
  double default_fps;
  uint64_t default_seed;
  void *interrupt, *tools, *native; // those topics' own state
  Memory own_memory;                // unless the embedder brought one
} Host;

// Opens the module in this state, once, and leaves the stack as it was. May raise. `memory` may be
// NULL; if not, it must outlive the state.
Host *host_open(lua_State *L, Memory *memory);
int luaopen_worldhost(lua_State *L);

static inline Host *engine_host(Engine *engine) { return engine->runner_state; }
static inline int shelf_index(HostTable table) { return (int)table + 1; }
void host_push_table(lua_State *L, Host *host, HostTable table);

// Registered functions are closures over these; more upvalues may follow.
enum { UPVALUE_HOST = 1, UPVALUE_CELLS, UPVALUE_NAME, HOST_UPVALUES = UPVALUE_NAME };
#define CELLS_UPVALUE lua_upvalueindex(UPVALUE_CELLS)

HOT_INLINE Host *host_of(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(UPVALUE_HOST)); }
// host_of for a function with no self: an error once the state is closing.
Host *open_host_of(lua_State *L);

// Pops `extra` further upvalues. Errors name the function as `name`.
void push_function(lua_State *L, Host *host, const char *name, lua_CFunction function, int extra);
// Into the table on top of the stack.
void set_functions(lua_State *L, Host *host, const luaL_Reg *functions);
// While the module opens: methods of a built-in class.
void add_methods(lua_State *L, Host *host, Kind kind, const luaL_Reg *methods);

// ---- Errors. Each raises "file:line: call: cause" from a registered function. ----

_Noreturn void raise_error(lua_State *L, const char *format, ...); // lua_pushfstring's formats
_Noreturn void raise_failure(lua_State *L, Host *host);
_Noreturn void raise_argument(lua_State *L, int index, const char *expected);
// For a wrong first argument, with the hint about `.` for `:`.
_Noreturn void raise_self(lua_State *L, const char *expected);
// Pushes words for a value, such as `the class Pawn` or `a number`, and returns them.
const char *push_description(lua_State *L, Host *host, int index);

// ---- Calls into the core that can run callbacks. Nothing may raise between the two. ----

HOT_INLINE lua_State *host_enter(lua_State *L, Host *host) {
  lua_State *previous = host->caller;
  host->caller = L;
  engine_enter(&host->engine, CALLER_SCRIPT);
  return previous;
}

_Noreturn void host_raise(lua_State *L, Host *host, bool succeeded);

// Raises the core's failure, or, in the outermost call, the errors of its callbacks.
HOT_INLINE void host_leave(lua_State *L, Host *host, lua_State *previous, bool succeeded) {
  bool has_errors = engine_leave(&host->engine);
  host->caller = previous;
  if (UNLIKELY(has_errors || !succeeded || host->engine.abandoning)) host_raise(L, host, succeeded);
}

// For code that the core calls: runs `function` on host->caller as a registered function whose one
// argument is the light userdata `context`. An error becomes engine->failure.
bool host_protect(Host *host, lua_CFunction function, void *context);

// ---- Cells ----

// Keeps the value until cell_release. May raise, but runs no finalizer.
Cell cell_hold(lua_State *L, Host *host, int index);
void cell_release(Host *host, Cell cell);
void cell_push(lua_State *L, Host *host, Cell cell);

// ---- Objects ----

// The record behind a value, which may be dead but held; NULL for anything else. Never raises.
Object *to_object(lua_State *L, Host *host, int index);
// Whether the value is or was an object.
bool is_any_object(lua_State *L, Host *host, int index);
// Pushes nil for NULL. Allocates nothing.
void push_object(lua_State *L, Host *host, const Object *object);
// A usable object of that kind (KIND_OBJECT for any), or an error. Index 1 is reported as self.
Object *check_object(lua_State *L, Host *host, int index, Kind kind);
// These check self and find its world or game, or raise. They can run get_world overrides.
World *check_world(lua_State *L, Host *host, Object **self);
Game *check_game(lua_State *L, Host *host, Object **self);

enum { IDENTITY_DEAD = 1, IDENTITY_CLASS = 2, IDENTITY_TAGS = 3 };

HOT_INLINE const MapEntry *identity_of(lua_State *L, Host *host, int index) {
  return map_probe(&host->identities, (uintptr_t)lua_topointer(L, index));
}

// For nodes that only read: self if it is plainly valid, else NULL.
HOT_INLINE Object *quick_self(lua_State *L, Host *host) {
  const MapEntry *entry = identity_of(L, host, 1);
  Object *object = entry->number & IDENTITY_TAGS ? NULL : entry->pointer;
  return LIKELY(object && object_is_valid(object)) ? object : NULL;
}

// check_game for nodes that only read.
HOT_INLINE Game *quick_game(lua_State *L, Host *host) {
  Object *self = quick_self(L, host);
  World *world = self && !class_has_hook(self->cls, GET_WORLD) ? search_quickly(self) : NULL;
  return LIKELY(world && world->game) ? world->game : check_game(L, host, &self);
}

// Pushes a new instance's table, with its defaults and the fields at that index (0 for none).
void push_instance(lua_State *L, Host *host, Class *cls, int fields);
// Gives the table on top of the stack its record, for object_create. Runs no finalizer.
Object *adopt_instance(lua_State *L, Host *host, Class *cls, Object *outer, const char *name,
                       bool collectable);
// Pushes a deep copy, in which objects and classes are shared and events are fresh.
void push_copy(lua_State *L, Host *host, int index);
// The record of a game, live or ended, at index 1.
GameRecord *check_game_record(lua_State *L, Host *host);

// ---- Classes ----

// A class's record is its instances' metatable. It holds these under integer keys.
typedef enum ClassPart {
  CLASS_TABLE = 1, // what scripts see: empty, so that every assignment is noticed
  CLASS_OWN,       // members assigned to this class
  CLASS_MEMBERS,   // own and inherited members; the instances' __index
  CLASS_CHILDREN,  // weak set of the subclasses' records
  CLASS_PARENT,    // the parent's record
  CLASS_DEFAULTS,  // the ancestors' `defaults` tables, eldest first
  CLASS_NEEDS,     // keeps the classes in depends_on alive
  CLASS_LISTENING, // the metatable of instances that are bound by a method's name
  CLASS_DEAD,      // the metatable of dead instances, if get_world is overridden
} ClassPart;

Class *to_class(lua_State *L, Host *host, int index);
// A class of that kind (KIND_OBJECT for any), or an error.
Class *check_class(lua_State *L, Host *host, int index, Kind kind);
// These allocate nothing. A class that nothing refers to gives nil.
void push_class_record(lua_State *L, Host *host, const Class *cls);
int push_class_part(lua_State *L, Host *host, const Class *cls, ClassPart part);
// Pushes a member, own or inherited, and returns its type.
int push_member(lua_State *L, Host *host, const Class *cls, const char *name);
// Pushes a new subclass. `file` may be NULL.
Class *push_subclass(lua_State *L, Host *host, Class *parent, const char *name, const char *file,
                     int line);
// After raw changes to CLASS_OWN or TABLE_LIBRARY: brings the class and its subclasses up to date.
void class_refresh(lua_State *L, Host *host, Class *cls);
// Whether a built-in class has a member of that name.
bool is_host_name(lua_State *L, Host *host, const char *name);
// Appends a line "file:line: message" for each default named like a method, and each hook slip.
void class_find_slips(lua_State *L, Host *host, Class *cls, Text *errors, Text *warnings);
// Pushes the classes of a list as a new list, without the paths that require returns.
void push_class_list(lua_State *L, Host *host, int index, Kind kind, const char *what);

// ---- Arguments ----

double check_number(lua_State *L, int index);
double check_seconds(lua_State *L, int index);
lua_Integer check_integer(lua_State *L, int index);
bool check_boolean(lua_State *L, int index);
// A string with no NUL in it.
const char *check_text(lua_State *L, int index);
// Checks that the value is nil or a table with only these keys (NULL-terminated). False for nil.
bool check_options(lua_State *L, int index, const char *const *keys);
// Pushes an option and returns true, or pushes nothing if it is nil. Another type is an error.
bool push_option(lua_State *L, int options, const char *key, int type);
bool boolean_option(lua_State *L, int options, const char *key, bool fallback);
// A function, or the name of a method that the object at `object` has.
void check_callable(lua_State *L, int index, int object);

// ---- Events, tasks and games ----

bool is_event(lua_State *L, Host *host, int index);
void push_new_event(lua_State *L, Host *host);
// The core's side of the event at that index, made on first use. Runs no finalizer.
Event *check_event(lua_State *L, Host *host, int index);
// Points timers and bindings at the latest versions in TABLE_REPLACED. Allocates nothing.
void callables_follow_reload(lua_State *L, Host *host);

// Pushes the game's options table, made on first use.
void push_game_options(lua_State *L, Host *host, Game *game);
// Makes and starts a game from the new_game options at that index, and pushes it. With `set`, the
// index of a list of "Class.key=value", else 0. Call it from a registered function.
void push_new_game(lua_State *L, Host *host, int options, int set);
