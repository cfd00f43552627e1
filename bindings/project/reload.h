// Loading a changed file into the running games.
#pragma once

#include "bindings/model/vm.h"

// Goes between vm_enter and vm_leave, and so does not raise. `was_new` is set if the file added
// a manager, level or library to a project.
bool reload_file(Vm *vm, const char *path, bool *was_new);

// The steps after a file has run. Both may raise.
// Gives the live instances of the classes in that set their new defaults, and calls on_reload.
void reload_instances(lua_State *L, Vm *vm, int classes);
// If the file is one that a loaded project discovers, gives what it returns to that project's
// games.
bool reload_join_games(lua_State *L, Vm *vm, const char *path);

void open_reload(lua_State *L, Vm *vm);
