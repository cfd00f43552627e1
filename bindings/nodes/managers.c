// Managers' owners, and looking managers up.
#include "bindings/nodes/nodes.h"

static int initialize(lua_State *L) {
  Vm *vm = vm_of(L);
  Manager *self = (Manager *)check_object(L, vm, 1, KIND_MANAGER);
  Object *owner = lua_isnoneornil(L, 2) ? NULL : check_object(L, vm, 2, KIND_OBJECT);
  CALL_CORE(L, vm, manager_initialize(&vm->engine, self, owner));
  return 0;
}

static int get_owner(lua_State *L) {
  Vm *vm = vm_of(L);
  const Manager *self = (Manager *)check_object(L, vm, 1, KIND_MANAGER);
  push_object(L, vm, valid_object(self->owner));
  return 1;
}

static int look_up(lua_State *L, bool required) {
  Vm *vm = vm_of(L);
  Object *self = NULL;
  Game *game = quick_game(L, vm, &self);
  bool is_name = lua_type(L, 2) == LUA_TSTRING;
  const char *name = is_name ? check_text(L, 2) : NULL;
  Class *cls = is_name ? NULL : check_class(L, vm, 2, KIND_MANAGER);
  Manager *found = NULL;
  lua_State *previous = vm_enter(L, vm);
  bool succeeded = managers_find(&vm->engine, game, cls, name, required, &found);
  push_object(L, vm, succeeded && found ? &found->object : NULL);
  vm_leave(L, vm, previous, succeeded);
  return 1;
}

static int get_manager(lua_State *L) { return look_up(L, true); }

static int find_manager(lua_State *L) { return look_up(L, false); }

static int get_managers(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *self = NULL;
  push_managers(L, vm, check_game(L, vm, &self));
  return 1;
}

static int add_manager(lua_State *L) {
  Vm *vm = vm_of(L);
  Game *game = (Game *)check_object(L, vm, 1, KIND_GAME);
  Class *cls = check_class(L, vm, 2, KIND_MANAGER);
  Ref added = {0};
  lua_State *previous = vm_enter(L, vm);
  bool succeeded = managers_add(&vm->engine, game, cls, &added);
  push_object(L, vm, ref_get(added));
  vm_leave(L, vm, previous, succeeded);
  return 1;
}

void open_managers(lua_State *L, Vm *vm) {
  static const luaL_Reg NODES[] = {{"get_manager", get_manager},
                                   {"find_manager", find_manager},
                                   {"get_managers", get_managers},
                                   {NULL, NULL}};
  static const luaL_Reg METHODS[] = {
      {"initialize", initialize}, {"get_owner", get_owner}, {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, NODES);
  add_methods(L, vm, KIND_MANAGER, METHODS);
  add_methods(L, vm, KIND_GAME, (const luaL_Reg[]){{"add_manager", add_manager}, {NULL, NULL}});
}
