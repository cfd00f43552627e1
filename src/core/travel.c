// The move from one world to the next.
#include "core/game.h"

#include "core/search.h"
#include "core/tasks.h"
#include "core/teardown.h"

void game_set_first_level(Engine *engine, Game *game, Class *level) {
  class_pin(engine, level);
  class_unpin(engine, game->first_level);
  game->first_level = level;
}

static void release_travel(Engine *engine, Travel travel) {
  if (travel.fields) engine->runner->release(engine, travel.fields);
  class_unpin(engine, travel.level);
}

void game_cancel_travel(Engine *engine, Game *game) {
  release_travel(engine, game->travel);
  game->travel = (Travel){0};
}

void game_open_level(Engine *engine, Game *game, Class *level, Cell fields) {
  Travel request = {class_pin(engine, level), fields};
  game_cancel_travel(engine, game);
  game->travel = request;
  if (!game_is_live(game)) game_cancel_travel(engine, game);
}

// Making a value can run a finalizer, which can end the game.
static World *make_world(Engine *engine, Game *game, Class *cls, const char *name, Cell fields) {
  if (!game_is_live(game)) return NULL;
  World *world = world_make(engine, cls, game->context->type, name, fields);
  if (!world || game_is_live(game)) return world;
  object_discard(engine, &world->object);
  object_fail(engine, &game->object, " was destroyed while its world was being made");
  return NULL;
}

World *game_make_placeholder(Engine *engine, Game *game, const char *name) {
  World *world = make_world(engine, game, engine->builtin[KIND_WORLD], name ? name : "Untitled", 0);
  if (world) context_hold_world(game->context, world);
  return world;
}

// A level whose on_create fails is discarded. The game's managers still need a world to work in.
static bool create_level(Engine *engine, Game *game, World *level) {
  if (managers_make(engine, game, true) && object_create(engine, &level->object)) return true;
  if (game->stage == GAME_STARTING) return false;
  object_discard(engine, &level->object);
  engine_report_failure(engine, &game->object, CALL_TRAVEL);
  return !game_is_live(game) ||
         (game_make_placeholder(engine, game, NULL) && managers_make(engine, game, true));
}

// Visits are counted beside the objects' names, under a key of their own.
static World *make_level(Engine *engine, Game *game, Travel travel) {
  const Name *name = travel.level->name;
  World *level = make_world(engine, game, travel.level, name->text, travel.fields);
  MapEntry *visits =
      level ? map_add(&game->name_counts, engine->memory, ~name->node.hash | 1) : NULL;
  if (visits) level->visit = visits->number++;
  if (visits || !level) return level;
  object_discard(engine, &level->object);
  engine_fail_memory(engine);
  return NULL;
}

// The new world is made first, so that a fault in its fields leaves the old one as it was.
bool game_travel(Engine *engine, Game *game, Travel travel) {
  World *level = make_level(engine, game, travel);
  release_travel(engine, travel);
  if (!level) return false;
  object_hold(&level->object);
  world_join_game(level, game);
  engine->holds_stranded++;
  if (game_world(game)) {
    world_replace(engine, game_world(game), level);
  } else {
    context_hold_world(game->context, level);
  }
  engine->holds_stranded--;
  if (game_is_live(game)) {
    list_splice(&game->stranded_tasks, &engine->stranded_tasks);
    clock_begin_world(&game->clock);
  }
  bool arrived =
      !game_is_live(game) || (create_level(engine, game, level) &&
                              (!game_is_live(game) || game_begin_arrival(engine, game, true)));
  if (!arrived) game_release_stranded(engine, game);
  tasks_settle(engine);
  object_release(engine, &level->object);
  return arrived;
}
