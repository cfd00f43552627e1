// Which file a data table's path means, and what saves call it. Each may raise.
#pragma once

#include "bindings/model/vm.h"

// Pushes a list of the folders that a relative path may start from, the likeliest first.
void push_sheet_folders(lua_State *L, Vm *vm);
// Pushes the path of the file in the first of those folders that has it. NULL, with a message
// pushed, if there is none.
const char *push_sheet_path(lua_State *L, int folders, const char *given);
// Pushes the real path of the file's folder among those, and then its path from there. A file
// outside them all keeps the path that was given.
void push_sheet_name(lua_State *L, Vm *vm, int folders, const char *given, const char *real);
