// Loading a changed file into the running games.
#pragma once

#include "bindings/host.h"

// Goes between host_enter and host_leave, and so does not raise. `was_new` is set if the file added
// a manager, level or library to a project.
bool reload_file(Host *host, const char *path, bool *was_new);

// The steps after a file has run. Both may raise.
// Gives the live instances of the classes in that set their new defaults, and calls on_reload.
void reload_instances(lua_State *L, Host *host, int classes);
// If the file is one that a loaded project discovers, gives what it returns to that project's
// games.
bool reload_join_games(lua_State *L, Host *host, const char *path);
