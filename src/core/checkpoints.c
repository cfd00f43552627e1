#include "core/checkpoints.h"

#include "core/search.h"
#include "core/teardown.h"
#include "core/timers.h"

// ---- Whose ----

Belonging object_belonging(const Game *game, const Object *object) {
  while (object->outer) object = object->outer;
  const Object *home = object->kind == KIND_GAME ? &game->object : NULL;
  if (object->kind == KIND_OBJECT) return BELONGS_TO_NONE;
  if (object->kind == KIND_WORLD) home = (const Object *)game_world(game);
  if (object->kind != KIND_MANAGER) return object == home ? BELONGS_TO_GAME : BELONGS_ELSEWHERE;
  const Manager *manager = (const Manager *)object;
  const Object *ticking_game = valid_object(manager->game);
  if (!ticking_game || !manager->ran_init) return BELONGS_TO_NONE;
  return ticking_game == &game->object ? BELONGS_TO_GAME : BELONGS_ELSEWHERE;
}

Manager *game_manager_above(const Game *game, const Object *object) {
  while (object->outer && object->outer != &game->object) object = object->outer;
  if (object->kind != KIND_MANAGER) return NULL;
  Manager *manager = (Manager *)object;
  const Object *owner = object->outer ? object->outer : valid_object(manager->owner);
  bool is_own = (!owner || owner == &game->object) && ref_get(manager->game) == game;
  return is_own && (manager->ran_init || manager->is_listed) ? manager : NULL;
}

bool engine_is_founding(const Engine *engine) {
  const Call *call = engine->call;
  return call && call->object && call->callback == ON_INIT && is_founder(call->object);
}

bool game_has_task(const Game *game, const Task *task) {
  if (task->clock) return task->clock == &game->clock;
  return task->work.owner && object_belonging(game, task->work.owner) == BELONGS_TO_GAME;
}

// ---- When ----

bool game_is_at_rest(Engine *engine, const Game *game) {
  return game_is_live(game) && game->has_started && game->phase == PHASE_NONE && !game->is_busy &&
         !engine->teardowns && !game_is_in_callback(engine, game);
}

void game_ask_checkpoint(Engine *engine, Game *game) {
  list_move(&engine->asking, &game->asking);
  engine->is_unsettled = true;
}

// A request's `done`, or an on_loaded, may make another.
void game_run_checkpoints(Engine *engine, Game *game) {
  object_hold(&game->object);
  for (int round = 0; game_is_asking(game) && game_is_at_rest(engine, game); round++) {
    list_remove(&game->asking);
    game->is_busy = true;
    engine->runner->run_checkpoints(engine, game, round >= MAX_CHECKPOINT_ROUNDS);
    game->is_busy = false;
  }
  object_release(engine, &game->object);
}

// ---- Clearing the way for a load ----

bool load_spares(const Game *game, const Object *object) {
  const Manager *manager = game_manager_above(game, object);
  return manager && manager->in_load == IN_LOAD_SPARED;
}

// A <close> variable may start another task, and the chain limit ends that in the end.
static void cancel_waits(Engine *engine, Game *game) {
  Chain chain;
  chain_enter(engine, &chain);
  bool has_cancelled = true;
  for (int round = 0; has_cancelled && round <= MAX_CHAIN_GENERATIONS; round++) {
    has_cancelled = false;
    RefList tasks = {0};
    POOL_EACH (Task, task, &engine->tasks) {
      if (!task->is_suspended || task->is_cancelled || !game_has_task(game, task) ||
          load_spares(game, task->work.owner)) {
        continue;
      }
      has_cancelled = true;
      if (!ARRAY_PUSH(engine->memory, &tasks, ref_to(task))) task_cancel_root(engine, task);
    }
    sort_by_age(tasks.items, tasks.count);
    for (size_t i = 0; i < tasks.count; i++) task_cancel_root(engine, tasks.items[i].record);
    ARRAY_FREE(engine->memory, &tasks);
    tasks_settle(engine);
  }
  chain_leave(engine, &chain);
}

static bool has_work_in(const Game *game, const Object *object) {
  LIST_EACH (link, &object->extra->work) {
    const Work *work = CONTAINER_OF(link, Work, link);
    if (work->kind == WORK_TIMER && CONTAINER_OF(work, Timer, work)->game == game) return true;
  }
  return object_belonging(game, object) == BELONGS_TO_GAME &&
         (object->kind == KIND_MANAGER || !list_is_empty(&object->extra->listeners));
}

// A plain object with no work is left to the collector, since a module may still want it.
static bool must_end(const Game *game, const Arrival *arrival, const Object *object) {
  if (!object_is_live(object) || !(object->flags & OBJECT_COLLECTABLE)) return false;
  if (object->serial >= arrival->first && object->serial <= arrival->last) return false;
  if (is_game_manager(game, object)) return ((const Manager *)object)->in_load == IN_LOAD_ENDED;
  return !load_spares(game, object) && has_work_in(game, object);
}

// The newest goes first, as in a shutdown.
static void end_strays(Engine *engine, Game *game, const Arrival *arrival) {
  RefList strays = {0};
  for (Kind kind = KIND_OBJECT; kind <= KIND_MANAGER; kind++) {
    POOL_EACH (Object, object, &engine->objects[kind]) {
      if (must_end(game, arrival, object) && !ARRAY_PUSH(engine->memory, &strays, ref_to(object)))
        object_destroy(engine, object);
    }
  }
  sort_by_age(strays.items, strays.count);
  for (size_t i = strays.count; i--;) {
    if (valid_object(strays.items[i])) object_destroy(engine, strays.items[i].record);
  }
  ARRAY_FREE(engine->memory, &strays);
}

void game_clear_for_load(Engine *engine, Game *game, const Arrival *arrival) {
  cancel_waits(engine, game);
  if (!game_is_live(game) || !object_is_live(&arrival->level->object)) return;
  if (game_world(game)) {
    world_replace(engine, game_world(game), arrival->level);
  } else {
    context_hold_world(game->context, arrival->level);
  }
  end_strays(engine, game, arrival);
  cancel_waits(engine, game);
  POOL_EACH (Timer, timer, &engine->timers) {
    if (timer->game == game && !load_spares(game, timer->work.owner)) timer_end(engine, timer);
  }
  game_cancel_travel(engine, game);
}
