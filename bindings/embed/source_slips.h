#pragma once

#include "bindings/model/vm.h"

// Pushes a list of "file:line: message" for the slips in the Lua files whose paths are listed at
// `paths`. `classes` is the index of a list of every class. May raise.
void push_source_slips(lua_State *L, Vm *vm, int paths, int classes);
