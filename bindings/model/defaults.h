// A class's `defaults`. Each function may raise.
#pragma once

#include "bindings/model/classes.h"

// Pushes a list of the tables that give the class its defaults, the eldest ancestor's first, and
// returns how many there are.
lua_Integer push_default_tables(lua_State *L, Vm *vm, const Class *cls);
// Pushes the class's own one of those, or nil.
int push_own_defaults(lua_State *L, Vm *vm, const Class *cls);
// Copies in all the defaults. With `old_keys`, only those that neither it nor the instance has.
void copy_defaults(lua_State *L, Vm *vm, Class *cls, int instance, int old_keys);
// Puts what the instance would get into the table at `to`.
void copy_defaults_for(lua_State *L, Vm *vm, Class *cls, int instance, int to);

// Gives the new class record at that index its CLASS_INHERITED_DEFAULTS.
void add_inherited_defaults(lua_State *L, Vm *vm, int record);
// Before the value at that index is assigned to the class's `defaults`. It may replace the value.
// False if there is nothing to assign.
bool accept_defaults(lua_State *L, Vm *vm, const Class *cls, int value);
void open_defaults(lua_State *L, Vm *vm);
