// Loading a changed file into the running games.
#pragma once

#include "bindings/model/vm.h"

// Goes between vm_enter and vm_leave, and so does not raise. `was_new` is set if the file added
// a manager, level or library to a project.
bool reload_file(Vm *vm, const char *path, bool *was_new);

// The same for a Lua file. `has_new_value` is set if it no longer returns what it did.
bool reload_lua_file(Vm *vm, const char *path, bool *has_new_value);
// The same for an INI file. `has_changed` is set if a manager's settings have.
bool reload_settings_file(Vm *vm, const char *path, bool *has_changed);
bool is_settings_path(const char *path);
// For the objects up to an empty Ref.
void call_on_reload(Vm *vm, const Ref *refs);
// The oldest game that is newer than `serial`, since a callback or a finalizer can end any of them.
Game *game_after(Engine *engine, uint64_t serial);

// The rest may raise.
// Pushes a list of the paths of the game's INI files.
void push_settings_files(lua_State *L, Vm *vm, Game *game);
// Pushes a userdata of them, the oldest first, and then an empty Ref.
Ref *push_live_managers(lua_State *L, Vm *vm);
// Adds the classes that say they are from that file to a set.
void add_classes_of_file(lua_State *L, Vm *vm, const char *path, int set);
// If the file is one that a loaded project discovers, gives what it returns to that project's
// games.
bool reload_join_games(lua_State *L, Vm *vm, const char *path);

void open_reload(lua_State *L, Vm *vm);
