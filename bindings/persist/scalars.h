// Booleans and numbers as people type them, in settings and in sheets. Each pushes the value and
// gives true, or pushes nothing.
#pragma once

#include "bindings/model/vm.h"
#include "store/ini_file.h"

bool push_typed_boolean(lua_State *L, Span text);
// An integer may be spelt as a float that is whole. `point` is taken for the decimal point too.
bool push_typed_number(lua_State *L, Span text, bool is_integer, char point);
