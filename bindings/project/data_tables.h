// wh.data_table, and what a reload and `check` need of it. All but end_sheet_declarations may
// raise.
#pragma once

#include "bindings/model/vm.h"

// False if the file is no data table's. Otherwise its rows are updated and on_reload runs on every
// manager, or its faults are raised with nothing changed. Goes between vm_enter and vm_leave.
bool reload_sheet(lua_State *L, Vm *vm, const char *path);
// Once a Lua file has run again: keeps the columns that it has declared anew, or puts the old back.
void end_sheet_declarations(lua_State *L, bool is_kept);

// While vm->is_checking, a sheet loads in spite of its faults, so that the script goes on to its
// other sheets. This reads those of the project again, and appends their faults to a list.
void add_sheet_faults(lua_State *L, Vm *vm, const char *root, int faults);
// Pushes a function that takes what wh.data_table does, and gives a list of the faults that it
// would raise. It loads nothing, and finds none in a sheet that is loaded already or is not there.
void push_sheet_trier(lua_State *L, Vm *vm, const char *root);

void open_data_tables(lua_State *L, Vm *vm);
