// The fields that a game and its managers list in `saved`.
#pragma once

#include "bindings/persist/decoder.h"
#include "bindings/persist/storage.h"

// Pushes the set of the fields that the class and its parents list, and says if there are any.
bool push_saved_fields(lua_State *L, Vm *vm, const Class *cls);
lua_Integer check_save_version(lua_State *L, Vm *vm, const Class *cls);
// The version that the object at that index must migrate from, or 0 if its data has the class's
// own. Raises if it cannot.
lua_Integer check_versions(Decoder *decoder, int index, const Class *cls, lua_Integer stored);
// Runs the on_migrate of the object at `index` on the table at `data`.
void migrate(lua_State *L, Vm *vm, int index, int data, lua_Integer from);
// Pushes a list of the game's own managers in init order, and then the game.
void push_savers(lua_State *L, Vm *vm, Game *game);
// Whether the game's or manager's on_init has begun, and has not failed.
bool has_had_its_turn(const Object *object);
// Its count of the loads that have reached it.
uint64_t *loads_seen_by(Object *object);

// The two nodes.
int save_managers(lua_State *L);
int load_managers(lua_State *L);
// For the runner: fails for a manager that `new` has made, if its class lists any.
bool check_manager_is_savable(Engine *engine, Manager *manager);
// For the runner: gives the game, or a manager, what the latest load holds for it.
bool restore_saved_fields(Engine *engine, Game *game, Object *object);
