#include "core/world.h"

#include "core/game.h"
#include "core/teardown.h"

const char *const WORLD_TYPE_NAMES[] = {"none",     "game",           "editor",
                                        "pie",      "editor_preview", "game_preview",
                                        "game_rpc", "inactive",       NULL};

void world_open(Engine *engine, World *world) {
  list_init(&world->actors);
  list_init(&world->managers);
  list_append(&engine->worlds, &world->link);
}

void world_close(Engine *engine, World *world) {
  list_remove(&world->link);
  actor_queries_free(engine, &world->queries);
}

World *world_make(Engine *engine, Class *cls, WorldType type, const char *name, Cell fields) {
  World *world = (World *)object_make(engine, cls, NULL, name, fields);
  if (world) world->type = type;
  return world;
}

bool world_accepts_actors(Engine *engine, const World *world) {
  if (UNLIKELY(!object_is_live(&world->object))) {
    return object_fail(engine, &world->object, " is ending, so nothing can be spawned in it");
  }
  if (LIKELY(!world->awaits_level)) return true;
  return engine_fail(engine, "the first level has not opened yet, and would replace this actor; "
                             "spawn it in on_start");
}

Game *world_required_game(Engine *engine, const World *world) {
  if (!world->game) {
    object_fail(engine, &world->object, " is a world with no game instance, and this needs a game");
  }
  return world->game;
}

Context *context_new(Engine *engine, WorldType type) {
  Context *context = pool_take(&engine->contexts, engine->memory);
  if (!context) {
    engine_fail_memory(engine);
    return NULL;
  }
  *context = (Context){.serial = engine_serial(engine), .type = type};
  list_append(&engine->context_list, &context->link);
  return context;
}

void world_join_game(World *world, Game *game) {
  if (world->game) return;
  world->game = game;
  object_hold(&game->object);
}

void context_hold_world(Context *context, World *world) {
  if (context->world) context->world->context = NULL;
  context->world = world;
  if (!world) return;
  if (world->context) world->context->world = NULL;
  world->context = context;
  if (context->game) world_join_game(world, context->game);
}

static bool refuse_for_game(Engine *engine, const Game *game) {
  return object_fail(engine, &game->object,
                     " owns that context and its world: use open_level to change the world, or "
                     "shutdown to end the game");
}

bool context_set_world(Engine *engine, Context *context, World *world) {
  if (context->game) return refuse_for_game(engine, context->game);
  if (world && world->game) return refuse_for_game(engine, world->game);
  if (world && !object_is_live(&world->object)) {
    return object_fail(engine, &world->object, " is destroyed");
  }
  context_hold_world(context, world);
  return true;
}

void context_free(Engine *engine, Context *context) {
  context_hold_world(context, NULL);
  if (context->game) context->game->context = NULL;
  if (context->cell) engine->runner->release(engine, context->cell);
  list_remove(&context->link);
  pool_give(&engine->contexts, context);
}

bool context_destroy(Engine *engine, Context *context) {
  if (context->game) return refuse_for_game(engine, context->game);
  Ref ref = ref_to(context);
  if (context->world && !object_destroy(engine, &context->world->object)) return false;
  if (ref_get(ref)) context_free(engine, context);
  return true;
}
