// A Lua value that owns C memory, so that an error on the way leaks nothing.
#pragma once

#include "bindings/model/vm.h"

// The first member of such a value's struct.
typedef struct Owner {
  const void *mark;
  void (*release)(struct Owner *owner); // NULL once it has run
} Owner;

// The bytes after the Owner are zero. `release` runs once: at release_owner, when the value is
// closed (lua_toclose), or when it is collected.
void *push_owner(lua_State *L, Vm *vm, size_t size, int user_values, void (*release)(Owner *));
void release_owner(Owner *owner);

void open_owners(lua_State *L, Vm *vm);
