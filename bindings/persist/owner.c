#include "bindings/persist/owner.h"

#include <string.h>

static const char OWNER_MARK = 0;

void *push_owner(lua_State *L, Vm *vm, size_t size, int user_values, void (*release)(Owner *)) {
  Owner *owner = memset(lua_newuserdatauv(L, size, user_values), 0, size);
  *owner = (Owner){&OWNER_MARK, release};
  vm_push(L, vm, META_STORAGE);
  lua_setmetatable(L, -2);
  return owner;
}

void release_owner(Owner *owner) {
  void (*release)(Owner *) = owner->release;
  owner->release = NULL;
  if (release) release(owner);
}

static int close_owner(lua_State *L) {
  Owner *owner = lua_touserdata(L, 1);
  bool is_owner = owner && lua_rawlen(L, 1) >= sizeof *owner && owner->mark == &OWNER_MARK;
  if (is_owner && vm_of(L)->is_open) release_owner(owner);
  return 0;
}

void open_owners(lua_State *L, Vm *vm) {
  lua_createtable(L, 0, 2);
  set_functions(L, vm,
                (const luaL_Reg[]){{"__gc", close_owner}, {"__close", close_owner}, {NULL, NULL}});
  vm_shelve(L, vm, META_STORAGE);
}
