// The core's part in checkpoints: whose an object is, when one may be made, and how a game is
// emptied and set going again by a load.
#pragma once

#include "core/game.h"

typedef enum Belonging {
  BELONGS_TO_GAME,
  BELONGS_TO_NONE, // it is in no game, like what `new` makes with no outer
  BELONGS_ELSEWHERE,
} Belonging;

Belonging object_belonging(const Game *game, const Object *object);
// The manager that is, or holds, the object and that is the game's own. Otherwise NULL.
Manager *game_manager_above(const Game *game, const Object *object);
static inline bool is_game_manager(const Game *game, const Object *object) {
  return object->kind == KIND_MANAGER && (Object *)game_manager_above(game, object) == object;
}
// Whether the running callback is an on_init that each start of its game runs again.
bool engine_is_founding(const Engine *engine);
static inline bool is_founder(const Object *object) {
  return object->kind == KIND_GAME ||
         (object->kind == KIND_MANAGER && ((const Manager *)object)->is_founder);
}
// Whether the task is the game's: its clock times it, or else its object is in the game.
bool game_has_task(const Game *game, const Task *task);

// ---- When ----

// Whether the game is between frames and outside its own callbacks, with its start and its arrival
// over.
bool game_is_at_rest(Engine *engine, const Game *game);
// Has Runner.run_checkpoints called when it next is.
void game_ask_checkpoint(Engine *engine, Game *game);
void game_run_checkpoints(Engine *engine, Game *game);

// ---- Loading ----

// A load makes its objects first, beside the running game. `level` and all that has a serial from
// `first` to `last` are those. Each game manager has its Manager.in_load by now.
typedef struct Arrival {
  World *level;
  uint64_t first, last;
} Arrival;

// Whether it is in a game manager that the load leaves alone.
bool load_spares(const Game *game, const Object *object);
// Cancels the game's waits, puts the level in place of its world, and ends its other objects and
// its timers. The caller holds the game and the level, and either may have ended afterwards.
void game_clear_for_load(Engine *engine, Game *game, const Arrival *arrival);
