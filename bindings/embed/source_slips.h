#pragma once

#include "bindings/model/vm.h"

// Pushes a list of "file:line: message" for the slips in the Lua files whose paths are listed at
// `paths`. `classes` is the index of a list of every class. May raise.
void push_source_slips(lua_State *L, Vm *vm, int paths, int classes);
// Pushes a list of the faults of the sheets that those files declare in code that has not run.
// `trier` is the index of what push_sheet_trier gave.
void push_unloaded_sheet_faults(lua_State *L, Vm *vm, int paths, int trier);
