// Worlds and the contexts that hold them.
#pragma once

#include "core/actor_queries.h"
#include "core/object.h"

typedef enum WorldType {
  WORLD_NONE,
  WORLD_GAME,
  WORLD_EDITOR,
  WORLD_PIE,
  WORLD_EDITOR_PREVIEW,
  WORLD_GAME_PREVIEW,
  WORLD_GAME_RPC,
  WORLD_INACTIVE,
  WORLD_TYPE_COUNT
} WorldType;

// In the order of WorldType, and NULL-terminated.
extern const char *const WORLD_TYPE_NAMES[];

struct World {
  Object object;
  Game *game; // held, so that a callback that outlasts both can still print
  Context *context;
  WorldType type;
  uint64_t visit;       // how often its game has been in this level before
  bool awaits_level;    // a placeholder that the first level is about to replace
  bool has_initialized; // its managers have, and may tick
  bool has_begun;       // on_begin_play has returned
  Link actors;          // through Object.sibling, in spawn order
  Link managers;        // through Manager.turn
  ActorQueries queries;
  Link link;
};

struct Context {
  uint64_t serial;
  Link link;
  WorldType type;
  World *world;
  Game *game;
  Cell cell; // released with the context
};

// For the object's record.
void world_open(Engine *engine, World *world);
void world_close(Engine *engine, World *world);

// A world in no context, which lasts until it is destroyed. Runs no hook.
World *world_make(Engine *engine, Class *cls, WorldType type, const char *name, Cell fields);
// Whether an actor may be spawned there now.
bool world_accepts_actors(Engine *engine, const World *world);

Context *context_new(Engine *engine, WorldType type);
// These two refuse a live game's context. `world` may be NULL.
bool context_set_world(Engine *engine, Context *context, World *world);
bool context_destroy(Engine *engine, Context *context);
// For games, with no checks. A world that has joined a game can end only through that game.
void world_join_game(World *world, Game *game);
void context_hold_world(Context *context, World *world);
void context_free(Engine *engine, Context *context);
