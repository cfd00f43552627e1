// What a timer or a listener calls: a callable or a method's name, perhaps with fixed arguments.
#pragma once

#include "bindings/model/vm.h"

// Pops a list of arguments, and makes the callable at that index one that gets them right after
// self. Returns a number that is the same for arguments that are raw equal, and 0 for none. May
// raise.
uint64_t fix_arguments(lua_State *L, Vm *vm, int callable);

// The rest allocate nothing.
// Replaces the value on top of the stack with the callable or name that the script gave.
void strip_arguments(lua_State *L);
// Pushes the fixed arguments as a list and returns how many there are, or pushes nothing and
// returns 0.
int push_fixed_arguments(lua_State *L, int callable);
// The name under which the class has the value at that index, or NULL. It needs four stack slots.
const char *method_name_of(lua_State *L, Vm *vm, const Class *cls, int index);
// Pops a callable, and appends its name as a method of the class, or else "file:line".
void add_callable_name(lua_State *L, Vm *vm, const Class *cls, Text *text);
