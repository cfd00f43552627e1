// C's values, functions and classes, as Lua sees them.
#pragma once

#include "api/api.h"
#include "bindings/model/events.h"
#include "bindings/model/instances.h"

// These three may raise. A string stays the stack's.
void push_value(lua_State *L, Vm *vm, wh_value value);
void push_values(lua_State *L, Vm *vm, const wh_value *values, size_t count);
wh_value to_value(lua_State *L, Vm *vm, int index);

// Pushes a Lua function that calls the C one. With a class, self must be an instance of it.
void push_callable(lua_State *L, Vm *vm, const char *name, Callable callable, const Class *cls);
// Pushes a new C class.
Class *push_native_class(lua_State *L, Vm *vm, Class *parent, const wh_class_spec *spec);

// Completes the class record at that index.
void native_extend_record(lua_State *L, Vm *vm, const Class *cls, int record);
// Before the instance on top of the stack has its record; and once it has, to take the fields that
// are properties.
void native_prepare_instance(lua_State *L, Vm *vm, const Class *cls);
bool native_adopt_fields(Vm *vm, Object *object);
// The instance's table is on top of the shelf.
void native_detach(Vm *vm, Object *object);
