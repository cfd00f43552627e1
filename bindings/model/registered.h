// The values that wh.register has given a lasting name.
#pragma once

#include "bindings/model/vm.h"

// These three allocate nothing.
bool is_registered(lua_State *L, Vm *vm, int index);
// Pushes the value's name and returns true, or pushes nothing.
bool push_registered_name(lua_State *L, Vm *vm, int index);
// Pushes the value that has the name at that index and returns true, or pushes nothing.
bool push_registered(lua_State *L, Vm *vm, int name);

// Gives the value the name, which its last holder loses. A value with several names is found by
// each, and stored as the first. May raise, but runs no finalizer.
void set_registered(lua_State *L, Vm *vm, int name, int value);
