#include "bindings/model/vm.h"

#include "bindings/model/arguments.h"

#include <string.h>

enum { SHELF_HEADROOM = 20 };

const char VM_KEY = 0;

Vm *vm_find(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &VM_KEY);
  Vm *vm = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return vm;
}

void vm_shelve(lua_State *L, Vm *vm, int shelved) {
  lua_xmove(L, vm->shelf, 1);
  lua_replace(vm->shelf, shelved);
}

int vm_push_entry(lua_State *L, Vm *vm, Shelved table, int key) {
  lua_pushvalue(L, key);
  lua_xmove(L, vm->shelf, 1);
  int type = lua_rawget(vm->shelf, (int)table);
  lua_xmove(vm->shelf, L, 1);
  return type;
}

void vm_set_entry(lua_State *L, Vm *vm, Shelved table, int key) {
  key = lua_absindex(L, key);
  vm_push(L, vm, (int)table);
  lua_pushvalue(L, key);
  lua_rotate(L, -3, -1);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

Vm *open_vm_of(lua_State *L) {
  Vm *vm = vm_of(L);
  if (!vm->is_open) raise_error(L, "the Lua state is closing");
  return vm;
}

void push_function(lua_State *L, Vm *vm, const char *name, lua_CFunction function, int extra) {
  lua_pushlightuserdata(L, vm);
  vm_push(L, vm, TABLE_CELLS);
  lua_pushstring(L, name);
  lua_rotate(L, -COMMON_UPVALUES - extra, COMMON_UPVALUES);
  lua_pushcclosure(L, function, COMMON_UPVALUES + extra);
}

int return_nothing(lua_State *L, int status, lua_KContext context) {
  (void)L, (void)status, (void)context;
  return 0;
}

void set_functions(lua_State *L, Vm *vm, const luaL_Reg *functions) {
  for (; functions->name; functions++) {
    push_function(L, vm, functions->name, functions->func, 0);
    lua_setfield(L, -2, functions->name);
  }
}

// ---- Protected calls ----

typedef struct Protected {
  lua_CFunction function;
  void *context;
} Protected;

static int run_protected(lua_State *L) {
  const Protected *request = lua_touserdata(L, 1);
  lua_pushlightuserdata(L, request->context);
  lua_replace(L, 1);
  request->function(L);
  return 0;
}

bool vm_protect(Vm *vm, lua_CFunction function, void *context) {
  lua_State *L = vm->caller;
  if (!lua_checkstack(L, 3)) return engine_fail_memory(&vm->engine);
  Protected request = {function, context};
  vm_push(L, vm, FUNCTION_PROTECTED);
  lua_pushlightuserdata(L, &request);
  if (lua_pcall(L, 1, 0, 0) == LUA_OK) return true;
  if (!to_text(L, -1) && lua_checkstack(L, 2)) {
    lua_pushcfunction(L, error_as_text);
    lua_insert(L, -2);
    lua_pcall(L, 1, 1, 0);
  }
  engine_fail(&vm->engine, "%s", lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "an error");
  lua_pop(L, 1);
  return false;
}

// ---- Opening and closing ----

// Finalizers that run after this one find no object and no class, so they get errors.
static int close_vm(lua_State *L) {
  Vm *vm = lua_touserdata(L, lua_upvalueindex(1));
  Memory *memory = vm->engine.memory;
  if (!memory) return 0;
  vm->is_open = false;
  engine_close(&vm->engine);
  map_free(&vm->identities, memory);
  map_free(&vm->late_serials, memory);
  vm->identities = (Map){.entries = vm->no_identities};
  ARRAY_FREE(memory, &vm->free_cells);
  ARRAY_FREE(memory, &vm->watches);
  ARRAY_FREE(memory, &vm->listed);
  ARRAY_FREE(memory, &vm->idle_threads);
  memory_close(&vm->own_memory);
  vm->engine.memory = NULL;
  return 0;
}

static void shelve_table(lua_State *L, Vm *vm, Shelved table, const char *mode) {
  lua_newtable(L);
  if (mode) {
    lua_createtable(L, 0, 1);
    lua_pushstring(L, mode);
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
  }
  vm_shelve(L, vm, (int)table);
}

// lua_resume and lua_resetthread make these texts outside any protection, where a lack of memory
// would end the process. A short string that is alive is found, and not made again.
static void keep_texts(lua_State *L, Vm *vm) {
  static const char *const TEXTS[] = {"cannot resume dead coroutine",
                                      "cannot resume non-suspended coroutine", "C stack overflow",
                                      "error in error handling"};
  vm_push(L, vm, TABLE_KEPT_TEXTS);
  for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
    lua_pushboolean(L, true);
    lua_setfield(L, -2, TEXTS[i]);
  }
  lua_pop(L, 1);
}

static void fill_shelf(lua_State *L, Vm *vm) {
  if (!lua_checkstack(vm->shelf, SHELF_END + SHELF_HEADROOM)) raise_memory(L);
  lua_settop(vm->shelf, SHELF_END);
  for (Shelved table = TABLE_CELLS; table <= TABLE_CONSOLE; table++) {
    bool has_weak_keys = table >= TABLE_NAMES && table <= TABLE_DECLARED;
    bool has_weak_values = table == TABLE_WATCHED || table == TABLE_KEY_LISTS;
    shelve_table(L, vm, table, has_weak_values ? "v" : has_weak_keys ? "k" : NULL);
  }
  vm_push(L, vm, TABLE_NAMES);
  lua_getmetatable(L, -1);
  vm_shelve(L, vm, META_WEAK_KEYS);
  lua_pop(L, 1);
  keep_texts(L, vm);
  lua_pushliteral(L, "__call");
  vm_shelve(L, vm, STRING_CALL);
  push_function(L, vm, NULL, run_protected, 0);
  vm_shelve(L, vm, FUNCTION_PROTECTED);
  for (Callback hook = ON_CREATE; hook < HOOK_COUNT; hook++) {
    lua_pushstring(L, callback_name(hook));
    vm_shelve(L, vm, FIRST_HOOK_NAME + (int)hook);
  }
  for (EndReason reason = END_NONE; reason <= END_QUIT; reason++) {
    lua_pushstring(L, end_reason_name(reason));
    vm_shelve(L, vm, FIRST_REASON_NAME + (int)reason);
  }
}

Vm *push_new_vm(lua_State *L, Memory *memory, const Runner *runner) {
  Vm *vm = memset(lua_newuserdatauv(L, sizeof(Vm), 1), 0, sizeof(Vm));
  vm->shelf = lua_newthread(L);
  lua_setiuservalue(L, -2, 1);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  vm->caller = vm->main_thread = lua_tothread(L, -1);
  lua_pop(L, 1);
  lua_createtable(L, 0, 1);
  lua_pushlightuserdata(L, vm);
  lua_pushcclosure(L, close_vm, 1);
  lua_setfield(L, -2, "__gc");
  if (!engine_open(&vm->engine, memory ? memory : &vm->own_memory, runner, vm)) {
    memory_close(&vm->own_memory);
    raise_memory(L);
  }
  lua_setmetatable(L, -2);
  if (!map_grow(&vm->identities, vm->engine.memory)) raise_memory(L);
  vm->default_fps = DEFAULT_FPS;
  fill_shelf(L, vm);
  return vm;
}
