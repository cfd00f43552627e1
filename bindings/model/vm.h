// The ground floor of the bindings. A Vm is one Lua state together with its engine.
//
// The core and Lua must not surprise each other, which gives two rules for every file above:
// - Any Lua allocation can run a script's __gc, which can destroy objects. So a function allocates
//   first and looks up core pointers last, or keeps a Ref.
// - A Lua error is a longjmp, and none may pass through the core. So a function lets the core
//   return, and only then raises or yields. What the core calls back runs under vm_protect.
//
// The values that the bindings need at all times lie on the stack of an idle coroutine, the shelf.
// Reaching one there allocates nothing and cannot fail, which suits code that the core calls.
#pragma once

#include "base/files.h"
#include "core/events.h"
#include "core/search.h"
#include "core/teardown.h"
#include "core/timers.h"

#include <lauxlib.h>
#include <lua.h>

// The values that vm_push gives. Tables marked weak have weak keys.
typedef enum Shelved {
  TABLE_CELLS = 1,  // cell -> value, or false
  TABLE_WATCHED,    // cell -> collectable value, held weakly
  TABLE_MODULE,     // what require returns
  TABLE_NAMES,      // weak: object -> the name it was given
  TABLE_ANCHORS,    // weak: class or collectable object -> its record, whatever its metatable is
  TABLE_RECORDS,    // weak: game -> the box that keeps its record once it has ended
  TABLE_SNAPSHOTS,  // weak: instance of a C class -> the box that keeps its data once it has ended
  TABLE_DECLARED,   // weak: the set of tables that wh.library has returned
  TABLE_NODES,      // name -> a library's node, below Object's own members
  TABLE_OWN_NODES,  // a library's name -> the table of its nodes
  TABLE_LIBRARIES,  // name -> what wh.library was given
  TABLE_FILES,      // real path -> what is known of a loaded file
  TABLE_PROJECTS,   // real path -> the folder as it was given
  TABLE_REGISTERED, // name -> what wh.register was given
  TABLE_REGISTERED_NAMES, // and back
  TABLE_FAULTS,           // a list of pairs: a handler, and a fault that waits for it
  TABLE_KEPT_TEXTS,       // the set of messages that Lua must be able to raise with no memory
  TABLE_KEY_LISTS,        // what `pairs` can use again, held weakly; see key_lists.c
  TABLE_CONSOLE,          // the variables that console lines have set
  META_EVENT,
  META_TIMER,
  META_TASK,
  META_DEFERRED,
  META_WEAK,
  META_CONTEXT,
  META_SENTINEL,
  META_RECORD,
  META_STORAGE,
  META_WEAK_KEYS,
  DEFAULT_SAVE_DIR, // for games that a script makes, or nil
  FUNCTION_PROTECTED,
  FUNCTION_FOLLOW_OVERRIDE, // an instance's get_world, when its class has an override
  FUNCTION_WATCH_FIELDS,    // the __newindex of instances whose class has no on_tick
  FUNCTION_READ_DEFAULT,    // these three serve a class that has declared no defaults
  FUNCTION_WRITE_DEFAULT,
  FUNCTION_LIST_DEFAULTS,
  FUNCTION_DRAIN_TICKS,
  FUNCTION_DRAIN_TIMERS,
  FUNCTION_DRAIN_EVENT,
  STRING_CALL,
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

typedef struct Vm Vm;

enum { MAX_SPARE_WALKS = 8 };

// While a file runs again, the classes and values that it declares ask the reload what to do.
typedef struct Reloading {
  // Whether the path, however it is spelt, is that of the file.
  bool (*is_its_file)(const struct Reloading *reloading, const char *path);
  // Pushes the class that this `extend` declares again, or returns false.
  bool (*push_class)(lua_State *L, Vm *vm, Class *parent, const char *name, const char *file,
                     int line);
} Reloading;

struct Vm {
  Map identities; // a table's address -> its object, its class, or a dead object's mark
  Engine engine;
  Map late_serials;  // a dead object's address -> its serial, if its entry there has no room for it
  lua_State *caller; // the thread that called into the core, else the main one
  lua_State *shelf;  // an idle thread whose stack holds the Shelved values
  lua_State *main_thread;
  uint64_t epoch; // grows when any class changes
  ARRAY_OF(Cell) free_cells;
  Cell last_cell;
  ARRAY_OF(Watch) watches;
  ARRAY_OF(Thread) idle_threads;
  RefList listed; // kept here, so that an error while it is read loses nothing
  size_t
      unseen_bytes; // what the core has allocated for collectable values, unknown to the collector
  size_t bytes_at_last_game; // how much memory was not Lua's when the latest game was made
  bool is_open, is_debugged, is_delivering_faults;
  bool is_closing_task;
  bool is_checking;     // `check` is running a project's files
  bool keeps_lua_order; // the embedder wants Lua's own pairs and table.sort
  int spare_walk_count;
  struct PairsWalk *spare_walks[MAX_SPARE_WALKS]; // see pairs.c
  uint64_t names_given;                           // grows when a value is registered or reloaded
  Ref console_task;
  Text warning;       // one of Lua's own, as far as it has come
  double default_fps; // these two are for games that a script makes
  uint64_t default_seed;
  const Reloading *reloading; // NULL but during a reload
  struct Guard *guard;        // NULL for the Lua module
  const struct Batch *batch;  // on its way to a drain
  MapEntry no_identities[1];  // stands in for the map once it is freed
  Memory own_memory;          // unless the embedder brought one
};

// Pushes a vm with an empty module. May raise. `memory` may be NULL; if not, it outlives the state.
Vm *push_new_vm(lua_State *L, Memory *memory, const Runner *runner);

// The registry has the vm under this address, once the module is open.
extern const char VM_KEY;
// NULL until then.
Vm *vm_find(lua_State *L);

static inline Vm *engine_vm(Engine *engine) { return engine->runner_state; }

HOT_INLINE void vm_push(lua_State *L, Vm *vm, int shelved) {
  lua_pushvalue(vm->shelf, shelved);
  lua_xmove(vm->shelf, L, 1);
}
// Pops a value into its place on the shelf.
void vm_shelve(lua_State *L, Vm *vm, int shelved);
// Pushes table[key] for a shelved table and the value at `key`, and returns its type.
int vm_push_entry(lua_State *L, Vm *vm, Shelved table, int key);
// Pops a value into table[key].
void vm_set_entry(lua_State *L, Vm *vm, Shelved table, int key);

// Registered functions are closures over these; more upvalues may follow.
enum { UPVALUE_VM = 1, UPVALUE_CELLS, UPVALUE_NAME, COMMON_UPVALUES = UPVALUE_NAME };
#define CELLS_UPVALUE lua_upvalueindex(UPVALUE_CELLS)
#define EXTRA_UPVALUE(n) lua_upvalueindex(COMMON_UPVALUES + (n))

HOT_INLINE Vm *vm_of(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(UPVALUE_VM)); }
// vm_of for a function with no object or class to check: an error once the state is closing.
Vm *open_vm_of(lua_State *L);

// Pops `extra` further upvalues. Errors name the function as `name`, which may be NULL.
void push_function(lua_State *L, Vm *vm, const char *name, lua_CFunction function, int extra);
// Into the table on top of the stack.
void set_functions(lua_State *L, Vm *vm, const luaL_Reg *functions);

// A continuation for lua_callk, of a function that has nothing left to do.
int return_nothing(lua_State *L, int status, lua_KContext context);

// ---- Errors. Each raises "file:line: call: cause" from a registered function. ----

_Noreturn void raise_error(lua_State *L, const char *format, ...); // lua_pushfstring's formats
_Noreturn void raise_failure(lua_State *L, Vm *vm);
_Noreturn void raise_memory(lua_State *L);
_Noreturn void raise_argument(lua_State *L, int index, const char *expected);
// For a wrong first argument, with the hint about `.` for `:`.
_Noreturn void raise_self(lua_State *L, const char *expected);
// Describes the innermost Lua function, past pcall and other C functions. Allocates nothing.
bool find_running_script(lua_State *L, lua_Debug *info);
// The whole path of a function's file, or what Lua calls its source if it has none.
static inline const char *source_of(const lua_Debug *info) {
  return info->source[0] == '@' ? info->source + 1 : info->short_src;
}
// Pushes words for a value, such as `the class Pawn` or `a number`, and returns them.
const char *push_description(lua_State *L, Vm *vm, int index);
// Pushes a value as a person would want to read it at a prompt.
const char *push_readable(lua_State *L, Vm *vm, int index);
// Pushes a table's key as a message names it, with no address.
const char *push_key_text(lua_State *L, Vm *vm, int index);
// Replaces the string on top of the stack with one that spells each NUL as \x00.
const char *escape_nuls(lua_State *L);
// Pushes the text as a string and frees it, also when that raises.
const char *push_text(lua_State *L, Text *text);
// Pushes an error's value as a string with no NUL in it. No script runs but a __tostring.
const char *push_error_text(lua_State *L, int index);
// The same as a message handler.
int error_as_text(lua_State *L);

// ---- Calls into the core that can run callbacks. Nothing may raise between the two. ----

HOT_INLINE lua_State *vm_enter(lua_State *L, Vm *vm) {
  lua_State *previous = vm->caller;
  vm->caller = L;
  engine_enter(&vm->engine, CALLER_SCRIPT);
  return previous;
}

_Noreturn void vm_raise(lua_State *L, Vm *vm, bool succeeded);

// Raises the core's failure, or, in the outermost call, the errors of its callbacks.
HOT_INLINE void vm_leave(lua_State *L, Vm *vm, lua_State *previous, bool succeeded) {
  bool has_errors = engine_leave(&vm->engine);
  vm->caller = previous;
  if (UNLIKELY(has_errors || !succeeded || vm->engine.abandoning)) vm_raise(L, vm, succeeded);
}

// Those two around one call of the core, which gives false for a failure.
#define CALL_CORE(L, vm, succeeds)                                                                 \
  do {                                                                                             \
    lua_State *previous_caller = vm_enter(L, vm);                                                  \
    vm_leave(L, vm, previous_caller, succeeds);                                                    \
  } while (0)

// For code that may not raise: runs `function` on vm->caller as a registered function whose one
// argument is the light userdata `context`. An error becomes engine->failure.
bool vm_protect(Vm *vm, lua_CFunction function, void *context);

// ---- Lists, by absolute index ----

// These pop a value, a list whose items are all added, and a string that goes in byte order.
void append(lua_State *L, int list);
void append_all(lua_State *L, int list);
void insert_in_order(lua_State *L, int list);
bool has_key(lua_State *L, int table, int key);
// Pushes table[key], which is made an empty table if it is none.
void push_subtable(lua_State *L, int table, lua_Integer key);
// Pushes the list's strings, with line breaks between them.
const char *push_lines(lua_State *L, int list);

// ---- Paths. Each may raise. ----

const char *push_joined_path(lua_State *L, const char *folder, const char *name);
// Pushes the path with links and dots resolved, or as it is if there is no such file.
const char *push_real_path(lua_State *L, Vm *vm, const char *path);
// Pushes the names as a list and frees them, also when that raises. `folder`, if given, goes in
// front.
void push_names(lua_State *L, Vm *vm, NameList *names, const char *folder);
// Pushes a list of the paths below root/folder, relative to the root.
void push_found_files(lua_State *L, Vm *vm, const char *root, const char *folder,
                      const char *suffix);

// ---- Cells. Those that may raise run no finalizer. ----

// Keeps the value until cell_release. May raise.
Cell cell_hold(lua_State *L, Vm *vm, int index);
// A cell that keeps the value only while it is pinned, with room for one vm_watch. May raise.
Cell cell_hold_weakly(lua_State *L, Vm *vm, int index);
// The core is told when the weakly held value has been collected.
static inline void vm_watch(Vm *vm, WatchKind kind, Cell cell, Ref ref) {
  vm->watches.items[vm->watches.count++] = (Watch){kind, cell, ref};
}
// Unlike the rest, these two can run finalizers. The first makes sure that collections are noticed.
void vm_expect_collections(lua_State *L, Vm *vm);
// Before a collectable value is made: tells the collector of the bytes that the core will spend on
// it.
void vm_charge(lua_State *L, Vm *vm, size_t bytes);
void cell_pin(Vm *vm, Cell cell, bool pinned);
void cell_release(Vm *vm, Cell cell);
void cell_release_weak(Vm *vm, Cell cell);
// For the module's opening.
void open_cells(lua_State *L, Vm *vm);
// Pushes the value, or nil once it is collected, and returns its type.
int cell_push(lua_State *L, Vm *vm, Cell cell);
