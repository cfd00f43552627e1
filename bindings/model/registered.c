#include "bindings/model/registered.h"

static bool push_if_there(lua_State *L, Vm *vm, Shelved table, int key) {
  if (vm_push_entry(L, vm, table, key) != LUA_TNIL) return true;
  lua_pop(L, 1);
  return false;
}

bool push_registered_name(lua_State *L, Vm *vm, int index) {
  return push_if_there(L, vm, TABLE_REGISTERED_NAMES, index);
}

bool push_registered(lua_State *L, Vm *vm, int name) {
  return push_if_there(L, vm, TABLE_REGISTERED, name);
}

bool is_registered(lua_State *L, Vm *vm, int index) {
  bool has_name = push_registered_name(L, vm, index);
  if (has_name) lua_pop(L, 1);
  return has_name;
}

static void take_name_back(lua_State *L, Vm *vm, int name) {
  int top = lua_gettop(L);
  if (push_registered(L, vm, name) && push_registered_name(L, vm, top + 1) &&
      lua_rawequal(L, -1, name)) {
    lua_pushnil(L);
    vm_set_entry(L, vm, TABLE_REGISTERED_NAMES, top + 1);
  }
  lua_settop(L, top);
}

// The name is set first: if memory then runs out, no value is stored as a name that it lacks.
void set_registered(lua_State *L, Vm *vm, int name, int value) {
  name = lua_absindex(L, name);
  value = lua_absindex(L, value);
  vm->names_given++;
  take_name_back(L, vm, name);
  lua_pushvalue(L, value);
  vm_set_entry(L, vm, TABLE_REGISTERED, name);
  if (is_registered(L, vm, value)) return;
  lua_pushvalue(L, name);
  vm_set_entry(L, vm, TABLE_REGISTERED_NAMES, value);
}
