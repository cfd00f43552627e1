// What a file's top level assigns in plain tables that are not its own: globals, and the members of
// other modules. Each function takes the index of a run, and may raise.
#pragma once

#include "bindings/model/file_runs.h"

// Before the run.
void assignments_watch(lua_State *L, Vm *vm, int run);
// After a module that the outer run required has run.
void assignments_pass_on(lua_State *L, Vm *vm, int inner, int outer);
// After the run: adds them to its RUN_ASSIGNED.
void assignments_collect(lua_State *L, Vm *vm, int run);
// The first comes before a run that may have to be undone. The second then takes them back, and
// allocates only for a member that the file removed.
void assignments_prepare_undo(lua_State *L, Vm *vm, int run);
void assignments_undo(lua_State *L, Vm *vm, int run);
