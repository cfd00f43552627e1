// Managers' settings.
#pragma once

#include "bindings/model/vm.h"

// These three fail as the core does. The first fails with every fault in the game's layers.
bool settings_check(Engine *engine, Game *game);
// Sets the manager's `config`, unless it has one from its present game already.
bool settings_apply(Engine *engine, Manager *manager);
// Adds the keys that its `config` lacks.
bool settings_add_new(Engine *engine, Manager *manager);

// The rest may raise.
// Reads the layers into a game's parts at that index, and appends their faults to a list.
void settings_find_faults(lua_State *L, Vm *vm, int parts, const Roster *roster, int faults);
// Reads them unless it has, for a manager that is made before its game checks them.
void settings_read_once(lua_State *L, Vm *vm, int parts);
// For a game whose layers are about to be those in `new_parts`: appends a table, a key that it has
// and a value to the list, for each change to the manager's settings. True if there are any. It
// leaves values on the stack.
bool settings_list_changes(lua_State *L, Vm *vm, Manager *manager, int new_parts, int changes);
// Pushes the class's settings with their declared values, its parents' included, or nil.
bool push_declared_settings(lua_State *L, Vm *vm, const Class *cls);
void open_settings(lua_State *L, Vm *vm);
