// One manager's owner and its on_init.
#include "core/manager.h"

#include "core/game.h"
#include "core/search.h"

// A manager is shut down in its turn when its outer is a game, or a game's world that lists it.
static void take_turn(Manager *manager) {
  Object *outer = manager->object.outer;
  if (outer && outer->kind == KIND_GAME) {
    list_append(&((Game *)outer)->managers, &manager->turn);
  } else if (outer && manager->is_listed) {
    list_append(&((World *)outer)->managers, &manager->turn);
  }
}

static void finish_init(Engine *engine, Manager *manager, Game *game, Outcome outcome) {
  Object *self = &manager->object;
  manager->stage = outcome == OUTCOME_FAILED ? MANAGER_FAILED : MANAGER_READY;
  if (outcome == OUTCOME_FAILED && game && game->stage == GAME_STARTING) game->init_failed = true;
  if (outcome == OUTCOME_FAILED || !object_is_live(self)) return;
  self->began = engine_serial(engine);
  take_turn(manager);
  ticks_update(engine, self);
  if (outcome == OUTCOME_WAITING && manager->is_needed) {
    log_warn(engine, game, self,
             "on_init waits, so the managers that depend on this one see it half ready; wait in "
             "on_start or in a task instead");
  }
  if (manager->owes_on_loaded) call_hook(engine, self, ON_LOADED, NULL);
}

bool manager_run_init(Engine *engine, Manager *manager, Game *game) {
  manager->game = ref_to(game);
  manager->stage = MANAGER_PREPARING;
  if (engine->runner->configure && !engine->runner->configure(engine, manager)) {
    manager->stage = MANAGER_FAILED;
    return false;
  }
  if (!object_is_live(&manager->object)) return true;
  manager->stage = MANAGER_INITIALIZING;
  manager->ran_init = true;
  finish_init(engine, manager, game, call_hook(engine, &manager->object, ON_INIT, NULL));
  return true;
}

// A search that fails here fails again, for a caller, at the manager's first node.
static Game *resolve_game(Engine *engine, Manager *manager) {
  World *world = NULL;
  if (!search_world(engine, &manager->object, &world, NULL)) {
    log_warn(engine, NULL, &manager->object, "it will tick in no game: %s",
             text_string(&engine->failure));
  }
  if (world) return world->game;
  Object *owner = valid_object(manager->owner);
  return owner && owner->kind == KIND_GAME ? (Game *)owner : NULL;
}

bool manager_initialize(Engine *engine, Manager *manager, Object *owner) {
  if (owner && !search_accepts_owner(engine, manager, owner)) return false;
  manager->owner = ref_to(owner);
  if (manager->stage != MANAGER_NEW || manager->is_listed || !object_is_live(&manager->object)) {
    return true;
  }
  manager->stage = MANAGER_PREPARING;
  object_hold(&manager->object);
  Game *game = resolve_game(engine, manager);
  if (game) object_hold(&game->object);
  bool initialized = manager_run_init(engine, manager, game);
  if (game) object_release(engine, &game->object);
  object_release(engine, &manager->object);
  return initialized;
}
