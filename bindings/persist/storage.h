// A game's slots, for the nodes that read and write them.
#pragma once

#include "bindings/model/games.h"
#include "bindings/model/instances.h"
#include "bindings/persist/encoder.h"
#include "store/slots.h"

typedef struct Storage {
  Owner owner;
  Slots saves, settings;
} Storage;

// A storage's user values.
enum {
  STORAGE_SAVE_DIR = 1,
  STORAGE_SETTINGS_DIR,
  STORAGE_LOAD,      // what the latest load_managers holds for those that come later, or nil
  STORAGE_BASELINES, // weak: manager -> its settings as they were given or last stored
  STORAGE_PARTS = STORAGE_BASELINES
};

// A slot's document, as a Lua value.
typedef struct SlotFile {
  Owner owner;
  Document document;
  bool is_kept; // use_slot leaves it to the collector
} SlotFile;

// check_game, which also refuses a game that is a guess: one of several, found by the fallback.
Game *check_own_game(lua_State *L, Vm *vm);
// The slot's name at index 2.
const char *check_slot(lua_State *L, Vm *vm);
Storage *push_storage(lua_State *L, Vm *vm, Game *game);

// Pushes the slot's file, whose document has the version 0 if there is none. NULL, with a message
// pushed too, if it cannot be read. A lack of memory raises.
SlotFile *push_slot_file(lua_State *L, Vm *vm, Slots *slots, const char *name);
// For a node: calls `use(self, file, path)` and pushes its one result. False, with nothing pushed,
// if there is no such slot. If `use` raises, so does this, and the next save moves the file aside.
bool use_slot(lua_State *L, Vm *vm, Slots *slots, const char *name, lua_CFunction use);

// These end a node that saves, with `self` at index 1, and give its count of results. A failure is
// nil and a message, and also a warning. The first calls encode_postponed and stores the text.
int finish_save(Encoder *encoder, Ref game, Slots *slots, const char *name, Merging merging);
int fail_save(lua_State *L, Vm *vm, Ref game, Text *message);

void open_saves(lua_State *L, Vm *vm);
