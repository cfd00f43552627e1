// Function libraries: functions that become nodes of every object.
#include "bindings/model/file_runs.h"
#include "bindings/model/order.h"
#include "bindings/nodes/nodes.h"

#include <string.h>

static int return_all(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  return lua_gettop(L);
}

// Its further upvalues are the function and the library's name.
static int library_node(lua_State *L) {
  Object *self = NULL;
  check_world(L, vm_of(L), &self);
  lua_pushvalue(L, EXTRA_UPVALUE(1));
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, return_all);
  return lua_gettop(L);
}

// The library that the node at that index belongs to. The node keeps the string alive.
static const char *library_of(lua_State *L, int node) {
  lua_getupvalue(L, node, COMMON_UPVALUES + 2);
  const char *name = lua_tostring(L, -1);
  lua_pop(L, 1);
  return name;
}

static void check_name_is_free(lua_State *L, Vm *vm, const char *library, int key) {
  int top = lua_gettop(L);
  const char *name = lua_tostring(L, key);
  const char *holder = vm_push_entry(L, vm, TABLE_NODES, key) ? library_of(L, -1) : NULL;
  if (!library_may_have(&vm->engine, library, name, holder)) raise_failure(L, vm);
  lua_settop(L, top);
}

// Pushes a table of the library's new nodes, having changed nothing.
static void push_nodes(lua_State *L, Vm *vm, const char *library, int functions) {
  lua_newtable(L);
  int nodes = lua_gettop(L);
  for (OrderedLoop loop = ordered_loop(L, vm, functions); ordered_step(L, &loop);) {
    const char *name = to_text(L, -2);
    if (!name || !is_callable(L, vm, -1)) {
      raise_error(L, "the library %s must map names to functions, but '%s' is a %s", library,
                  name ? name : "a key that is no name", luaL_typename(L, -1));
    }
    check_name_is_free(L, vm, library, loop.keys + 1);
    lua_pushstring(L, library);
    push_function(L, vm, name, library_node, 2);
    lua_setfield(L, nodes, name);
  }
}

// Pops a node, or nil, into its place under the key.
static void set_node(lua_State *L, Vm *vm, int key) {
  vm_set_entry(L, vm, TABLE_NODES, key);
  class_refresh_member(L, vm, vm->engine.builtin[KIND_OBJECT], key);
}

static void remove_dropped_nodes(lua_State *L, Vm *vm, const char *library, int nodes) {
  vm_push(L, vm, TABLE_OWN_NODES);
  bool is_known = lua_getfield(L, -1, library) == LUA_TTABLE;
  int old = lua_gettop(L);
  for (lua_pushnil(L); is_known && lua_next(L, old); lua_settop(L, old + 1)) {
    lua_pushvalue(L, old + 1);
    if (lua_rawget(L, nodes) == LUA_TNIL) set_node(L, vm, old + 1);
  }
  lua_pushvalue(L, nodes);
  lua_setfield(L, old - 1, library);
  lua_settop(L, old - 2);
}

static void warn_if_hiding(lua_State *L, Vm *vm, const char *library, const char *name) {
  Kind kind = KIND_OBJECT;
  while (kind < KIND_COUNT && !has_builtin_node(L, vm, vm->engine.builtin[kind], name)) kind++;
  if (kind == KIND_COUNT) return;
  lua_Debug info;
  const char *place = find_running_script(L, &info)
                          ? lua_pushfstring(L, "%s:%d: ", info.short_src, info.currentline)
                          : lua_pushliteral(L, "");
  log_warn(&vm->engine, NULL, NULL, "%sthe library %s hides the built-in node '%s'", place, library,
           name);
  lua_pop(L, 1);
}

void declare_library(lua_State *L, Vm *vm, const char *name, int functions) {
  push_nodes(L, vm, name, functions);
  int nodes = lua_gettop(L);
  remove_dropped_nodes(L, vm, name, nodes);
  for (OrderedLoop loop = ordered_loop(L, vm, nodes); ordered_step(L, &loop);) {
    warn_if_hiding(L, vm, name, lua_tostring(L, loop.keys + 1));
    set_node(L, vm, loop.keys + 1);
  }
  vm_push(L, vm, TABLE_LIBRARIES);
  lua_pushvalue(L, functions);
  lua_setfield(L, -2, name);
  lua_pushboolean(L, true);
  vm_set_entry(L, vm, TABLE_DECLARED, functions);
  lua_pop(L, 2);
}

bool is_library(lua_State *L, Vm *vm, int index) {
  bool is_known = vm_push_entry(L, vm, TABLE_DECLARED, index) != LUA_TNIL;
  lua_pop(L, 1);
  return is_known;
}

static int library(lua_State *L) {
  Vm *vm = open_vm_of(L);
  const char *name = check_text(L, 1);
  if (!check_fields(L, 2)) raise_argument(L, 2, "a table of functions");
  lua_settop(L, 2);
  declare_library(L, vm, name, 2);
  note_named_value(L, vm, "library", name, 2);
  return 1;
}

void open_libraries(lua_State *L, Vm *vm) {
  set_functions(L, vm, (const luaL_Reg[]){{"library", library}, {NULL, NULL}});
}
