// Between Lua values and a game's saves.
#pragma once

#include "bindings/model/games.h"
#include "bindings/model/instances.h"
#include "store/slots.h"

// A game's slots, and room for what one operation needs. An error leaves nothing to free but what
// the next operation, or the collector, frees.
typedef struct Storage {
  const struct HandleType *type;
  Slots saves, settings;
  json_t *data;
  Text scratch, error;
} Storage;

// Pushes the game's storage, with nothing left in it from the last operation.
Storage *push_storage(lua_State *L, Vm *vm, Game *game);
// Raises an error with the path to anything that cannot be saved, or for a limit. `name` starts
// the path, and `depth` is how many tables the value will be inside.
void check_saveable(lua_State *L, Vm *vm, int index, const char *name, int depth);
// For a checked value: a new reference, or NULL when memory is refused. Never raises.
json_t *encode_value(lua_State *L, int index, Text *scratch);
// For call_without_collector: pushes the data of the storage that it is given.
int decode_storage(lua_State *L);
// Sets a key of a JSON object, and takes over `value`. Raises when memory is refused.
void put_encoded(lua_State *L, Storage *storage, json_t *object, const char *key, json_t *value);
// Pushes the slot's table, or nil if there is none. False, with a message pushed, if it cannot.
bool push_slot(lua_State *L, Vm *vm, Storage *storage, Slots *slots, const char *name);
// Saves storage->data, and returns true, or nil and a message, to the script.
int write_slot(lua_State *L, Storage *storage, Slots *slots, const char *name, int merge_depth);

void open_storage(lua_State *L, Vm *vm);
void open_saves(lua_State *L, Vm *vm);
