// What the bindings keep for each game.
#pragma once

#include "bindings/model/arguments.h"

// A game's table of parts holds these under integer keys. Each is nil until it is needed.
typedef enum GamePart {
  GAME_ROOT = 1,       // its project's folder
  GAME_SAVE_DIR,       // nil keeps saves in memory
  GAME_CONFIG,         // new_game's option of that name
  GAME_SET,            // a list of "Class.key=value"
  GAME_KNOWN,          // a list of the manager classes that it was given, before `only`
  GAME_FILE_LAYER,     // the settings in its INI files
  GAME_OVERRIDE_LAYER, // the settings in GAME_CONFIG and GAME_SET
  GAME_ON_ERROR,       // new_game's option of that name
  GAME_STORAGE,        // its Storage
  GAME_CHECKPOINTS,    // a list of the saves and loads that wait for it to be at rest
} GamePart;

typedef struct ScriptGame {
  Game core;
  Cell parts;                                   // 0 until the table is made
  size_t checkpoints_listed, checkpoints_taken; // places in GAME_CHECKPOINTS
} ScriptGame;

static inline ScriptGame *script_game(Game *game) { return (ScriptGame *)game; }

// In TABLE_RECORDS. It keeps a game's log and exit code once the game has ended.
typedef struct RecordBox {
  const HandleType *type;
  GameRecord *record;
} RecordBox;

extern const HandleType RECORD_BOX;

// The record of the game, live or ended, at index 1.
GameRecord *check_game_record(lua_State *L, Vm *vm);
void push_game_parts(lua_State *L, Vm *vm, Game *game);
// Pushes a list of the managers in init order.
void push_managers(lua_State *L, Vm *vm, Game *game);
// A level from a class or, with a game, from a level's name. An error names `what`.
Class *check_level(lua_State *L, Vm *vm, Game *game, int index, const char *what);
WorldType check_world_type(lua_State *L, int index);
// For the runner: reads the game's `start_level`.
bool game_choose_first_level(Engine *engine, Game *game);
