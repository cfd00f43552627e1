// What every file of the bindings shares: the state, its cells, and calls into the core.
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

// The values that host_push gives. Tables marked weak have weak keys.
typedef enum Shelved {
  TABLE_CELLS = 1, // cell -> value, or false
  TABLE_WATCHED,   // cell -> collectable value, held weakly
  TABLE_MODULE,    // what require returns
  TABLE_NAMES,     // weak: object -> the name it was given
  TABLE_ANCHORS,   // weak: class or collectable object -> its record, whatever its metatable is
  TABLE_TIES,      // weak: object -> the set of values that it keeps alive
  TABLE_RECORDS,   // weak: game -> the box that keeps its record once it has ended
  TABLE_SNAPSHOTS, // weak: instance of a C class -> the box that keeps its data once it has ended
  TABLE_DECLARED,  // weak: the set of tables that wh.library has returned
  TABLE_REPLACED,  // weak: a reloaded function -> its next version
  TABLE_NODES,     // name -> a library's node, below Object's own members
  TABLE_LIBRARIES, // name -> what wh.library was given
  TABLE_FILES,     // real path -> what is known of a loaded file
  TABLE_PROJECTS,  // real path -> the folder as it was given
  TABLE_CONSOLE,   // the variables that console lines have set
  META_EVENT,
  META_TIMER,
  META_TASK,
  META_WEAK,
  META_CONTEXT,
  META_SENTINEL,
  META_RECORD,
  META_STORAGE,
  META_WEAK_KEYS,
  FUNCTION_PROTECTED,
  FUNCTION_FOLLOW_OVERRIDE, // an instance's get_world, when its class has an override
  FUNCTION_DRAIN_TICKS,
  FUNCTION_DRAIN_TIMERS,
  FUNCTION_DRAIN_EVENT,
  FIRST_HOOK_NAME,
  FIRST_REASON_NAME = FIRST_HOOK_NAME + HOOK_COUNT,
  SHELF_END = FIRST_REASON_NAME + END_QUIT + 1
} Shelved;

typedef struct Thread {
  lua_State *state;
  Cell cell;
} Thread;

typedef enum WatchKind { WATCH_OBJECT, WATCH_CLASS, WATCH_EVENT } WatchKind;

typedef struct Watch {
  WatchKind kind;
  Cell cell;
  Ref ref; // a class has only the pointer
} Watch;

typedef struct Host {
  Map identities; // a table's address -> its object, its class, or a dead object's number
  Engine engine;
  lua_State *caller; // the thread that called into the core, else the main one
  lua_State *shelf;  // an idle thread whose stack holds the Shelved values
  lua_State *main_thread;
  uint64_t epoch; // grows when any class changes
  ARRAY_OF(Cell) free_cells;
  Cell last_cell;
  ARRAY_OF(Watch) watches;
  ARRAY_OF(Thread) idle_threads;
  RefList listed;         // kept here, so that an error while it is read loses nothing
  const char *stack_base; // of the outermost callback
  bool is_open, has_sentinel, is_debugged;
  bool is_closing_task, has_replacements;
  Ref console_task;
  Text warning; // one of Lua's own, as far as it has come
  double default_fps;
  uint64_t default_seed;
  void *interrupt, *reload, *batch; // those topics' own state
  MapEntry no_identities[1];        // stands in for the map once it is freed
  Memory own_memory;                // unless the embedder brought one
} Host;

// Opens the module in this state, once, and leaves the stack as it was. May raise. `memory` may be
// NULL; if not, it must outlive the state.
Host *host_open(lua_State *L, Memory *memory);
// NULL if the module has not been opened.
Host *host_find(lua_State *L);
__attribute__((visibility("default"))) int luaopen_worldhost(lua_State *L);

static inline Host *engine_host(Engine *engine) { return engine->runner_state; }

HOT_INLINE void host_push(lua_State *L, Host *host, int shelved) {
  lua_pushvalue(host->shelf, shelved);
  lua_xmove(host->shelf, L, 1);
}
// Pops a value into its place on the shelf.
void host_shelve(lua_State *L, Host *host, int shelved);
// Pushes table[key] for a shelved table and the value at `key`, and returns its type.
int host_push_entry(lua_State *L, Host *host, Shelved table, int key);
// Pops a value into table[key].
void host_set_entry(lua_State *L, Host *host, Shelved table, int key);

// Registered functions are closures over these; more upvalues may follow.
enum { UPVALUE_HOST = 1, UPVALUE_CELLS, UPVALUE_NAME, HOST_UPVALUES = UPVALUE_NAME };
#define CELLS_UPVALUE lua_upvalueindex(UPVALUE_CELLS)
#define EXTRA_UPVALUE(n) lua_upvalueindex(HOST_UPVALUES + (n))

HOT_INLINE Host *host_of(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(UPVALUE_HOST)); }
// host_of for a function with no object or class to check: an error once the state is closing.
Host *open_host_of(lua_State *L);

// Pops `extra` further upvalues. Errors name the function as `name`, which may be NULL.
void push_function(lua_State *L, Host *host, const char *name, lua_CFunction function, int extra);
// Into the table on top of the stack.
void set_functions(lua_State *L, Host *host, const luaL_Reg *functions);

// ---- Errors. Each raises "file:line: call: cause" from a registered function. ----

_Noreturn void raise_error(lua_State *L, const char *format, ...); // lua_pushfstring's formats
_Noreturn void raise_failure(lua_State *L, Host *host);
_Noreturn void raise_memory(lua_State *L);
_Noreturn void raise_argument(lua_State *L, int index, const char *expected);
// For a wrong first argument, with the hint about `.` for `:`.
_Noreturn void raise_self(lua_State *L, const char *expected);
// Describes the innermost Lua function, past pcall and other C functions. Allocates nothing.
bool find_running_script(lua_State *L, lua_Debug *call);
// Pushes words for a value, such as `the class Pawn` or `a number`, and returns them.
const char *push_description(lua_State *L, Host *host, int index);
// Pushes the text as a string and frees it, also when that raises.
const char *push_text(lua_State *L, Text *text);
// The same for an error value: always a string, with no script run but a __tostring.
const char *push_error_text(lua_State *L, int index);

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

// For code that may not raise: runs `function` on host->caller as a registered function whose one
// argument is the light userdata `context`. An error becomes engine->failure.
bool host_protect(Host *host, lua_CFunction function, void *context);

// Calls `function(context, host)`, both light userdata, for one result, with no finalizer run
// meanwhile. Its error is raised again. Returns 1.
int call_without_collector(lua_State *L, Host *host, lua_CFunction function, void *context);

// ---- Lists, by absolute index ----

// These pop a value, a list whose items are all added, and a string that goes in byte order.
void append(lua_State *L, int list);
void append_all(lua_State *L, int list);
void insert_in_order(lua_State *L, int list);
// Pushes the list's strings, with line breaks between them.
const char *push_lines(lua_State *L, int list);

// ---- Cells. Those that may raise run no finalizer. ----

// Keeps the value until cell_release. May raise.
Cell cell_hold(lua_State *L, Host *host, int index);
// A cell that keeps the value only while it is pinned, with room for one host_watch. May raise.
Cell cell_hold_weakly(lua_State *L, Host *host, int index);
// The core is told when the weakly held value has been collected.
static inline void host_watch(Host *host, WatchKind kind, Cell cell, Ref ref) {
  host->watches.items[host->watches.count++] = (Watch){kind, cell, ref};
}
// Makes sure that collections are noticed. Unlike the rest, it can run finalizers.
void host_expect_collections(lua_State *L, Host *host);
void cell_pin(Host *host, Cell cell, bool pinned);
void cell_release(Host *host, Cell cell);
void cell_release_weak(Host *host, Cell cell);
// Pushes the value, or nil once it is collected, and returns its type.
int cell_push(lua_State *L, Host *host, Cell cell);
