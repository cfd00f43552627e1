// A game's start, and its arrival in each level. Both are sequences that stop whenever an on_init
// waits, so they are written as phases that can be taken up again:
//
//   the game's managers -> the game's own on_init -> the world's managers -> the level begins
//
// Travel enters at the third. When a waiting on_init ends, its game is marked as stirred. The
// sequence goes on at the end of that frame, or of the outermost call, since the next step may
// replace the world.
#include "core/game.h"

#include "core/search.h"
#include "core/tasks.h"
#include "core/teardown.h"

#define SECONDS_BEFORE_INIT_WARNING 10.0

static bool is_strict(const Game *game) { return game->stage == GAME_STARTING; }

// ---- The phases. Each gives false if the start has failed. ----

bool game_restore(Engine *engine, Game *game, Object *object, uint64_t *loads_seen) {
  *loads_seen = game->loads;
  if (!engine->runner->restore || engine->runner->restore(engine, game, object)) return true;
  engine_report_failure(engine, object, ON_INIT);
  return false;
}

static void finish_own_init(Engine *engine, Game *game, Outcome outcome) {
  Object *self = &game->object;
  bool owes_load = outcome == OUTCOME_DONE && game_is_live(game) && game->loads_seen != game->loads;
  if (outcome == OUTCOME_FAILED ||
      (owes_load && !game_restore(engine, game, self, &game->loads_seen))) {
    game->init_failed = true;
    self->began = 0;
    return;
  }
  self->began = engine_serial(engine);
  if (owes_load && game_is_live(game)) call_hook(engine, self, ON_LOADED, NULL);
}

static void run_own_init(Engine *engine, Game *game) {
  game->phase = PHASE_OWN_INIT;
  game->ran_init = true;
  Outcome outcome = call_hook(engine, &game->object, ON_INIT, NULL);
  if (outcome != OUTCOME_WAITING) finish_own_init(engine, game, outcome);
}

static bool open_first_world(Engine *engine, Game *game) {
  if (!game->first_level) return game_begin_arrival(engine, game, false);
  return game_travel(engine, game, (Travel){class_pin(engine, game->first_level), 0});
}

bool game_begin_arrival(Engine *engine, Game *game, bool by_travel) {
  game->phase = PHASE_WORLD_MANAGERS;
  game->has_travelled = by_travel;
  return managers_begin_sequence(engine, game, true);
}

void game_release_stranded(Engine *engine, Game *game) {
  list_splice(&engine->stranded_tasks, &game->stranded_tasks);
  engine->has_queued_tasks |= !list_is_empty(&engine->stranded_tasks);
}

static void begin_level(Engine *engine, Game *game) {
  World *world = game_world(game);
  game->phase = PHASE_NONE;
  object_hold(&world->object);
  world->has_initialized = true;
  LIST_EACH (link, &world->managers)
    ticks_update(engine, &CONTAINER_OF(link, Manager, turn)->object);
  object_begin_play(engine, &world->object);
  world->has_begun = true;
  managers_notify(engine, &world->managers, ON_START, NULL);
  if (game->stage == GAME_RUNNING) managers_notify(engine, &game->managers, ON_START, NULL);
  if (game->has_travelled && game_is_live(game)) {
    managers_notify(engine, &game->managers, ON_WORLD_CHANGED,
                    &(Arguments){.object = &world->object});
  }
  object_release(engine, &world->object);
  game_release_stranded(engine, game);
  tasks_settle(engine);
}

static void finish_start(Engine *engine, Game *game) {
  game->stage = GAME_RUNNING;
  managers_notify(engine, &game->managers, ON_START, NULL);
  if (game_is_live(game)) call_hook(engine, &game->object, ON_START, NULL);
  if (game_is_live(game)) game->has_started = game->record->has_started = true;
}

static bool is_held_up(const Game *game) {
  return game->waiting_inits || game->next_in_sequence < game->sequence.count;
}

// A hook may shut the game down, which ends the sequence without an error.
bool game_go_on(Engine *engine, Game *game) {
  while (game->phase != PHASE_NONE && game_is_live(game)) {
    if (!managers_go_on(engine, game, is_strict(game))) return false;
    if (game->init_failed) return engine_fail(engine, "an on_init failed");
    if (!game_is_live(game) || is_held_up(game)) break;
    if (game->phase == PHASE_MANAGERS) {
      run_own_init(engine, game);
    } else if (game->phase == PHASE_OWN_INIT) {
      if (!open_first_world(engine, game)) return false;
    } else {
      begin_level(engine, game);
      if (is_strict(game) && game_is_live(game)) finish_start(engine, game);
    }
  }
  return true;
}

// ---- The start ----

static bool check_plan(Engine *engine, Game *game) {
  Text faults = {.memory = engine->memory};
  bool is_sound = roster_resolve(engine, &game->roster, NULL, &faults) &&
                  roster_check_stand_ins(&game->roster, &faults);
  if (!is_sound) engine_fail_with_lines(engine, &faults);
  text_free(&faults);
  return is_sound &&
         (!engine->runner->check_settings || engine->runner->check_settings(engine, game));
}

static bool make_home(Engine *engine, Game *game, WorldType type, const char *world_name) {
  game->context = context_new(engine, type);
  if (!game->context) return false;
  game->context->game = game;
  World *world = game_make_placeholder(engine, game, world_name);
  if (world) world->awaits_level = game->first_level != NULL;
  return world && managers_make(engine, game, false) && managers_make(engine, game, true);
}

static bool run_start(Engine *engine, Game *game, WorldType type, const char *world_name) {
  game->stage = GAME_STARTING;
  game->phase = PHASE_MANAGERS;
  engine->games_started++;
  list_append(&engine->games, &game->link);
  object_pin(engine, &game->object);
  game->is_busy = true;
  bool started = check_plan(engine, game) &&
                 (!game_is_live(game) ||
                  (make_home(engine, game, type, world_name) &&
                   managers_begin_sequence(engine, game, false) && game_go_on(engine, game)));
  game->is_busy = false;
  if (!started) object_discard(engine, &game->object);
  return started && (!game->wants_to_quit || object_destroy(engine, &game->object));
}

bool game_start(Engine *engine, Game *game, WorldType type, const char *world_name) {
  if (game->stage != GAME_NEW || !game_is_live(game)) {
    return object_fail(engine, &game->object, " has already been initialized");
  }
  object_hold(&game->object);
  bool started = game->first_level || !engine->runner->choose_first_level ||
                 engine->runner->choose_first_level(engine, game);
  if (started && game->stage == GAME_NEW && game_is_live(game))
    started = run_start(engine, game, type, world_name);
  object_release(engine, &game->object);
  return started;
}

// ---- An on_init that waits ----

static InitWait *init_of(Object *object) {
  return object->kind == KIND_GAME ? &((Game *)object)->init : &((Manager *)object)->init;
}

static Game *game_of(Object *object) {
  return object->kind == KIND_GAME ? (Game *)object : ref_get(((Manager *)object)->game);
}

static bool holds_sequence(const Object *object) {
  return object->kind == KIND_GAME || ((const Manager *)object)->is_in_sequence;
}

void start_note_wait(Engine *engine, Task *task) {
  Object *object = task->work.owner;
  InitWait *init = init_of(object);
  Game *game = game_of(object);
  init->task = ref_to(task);
  if (object->kind == KIND_MANAGER) manager_note_wait(engine, (Manager *)object);
  if (object->kind == KIND_GAME) object->began = engine_serial(engine);
  if (!game) return;
  game->waiting_inits += holds_sequence(object);
  init->warns_at = game->clock.real.now + to_units(SECONDS_BEFORE_INIT_WARNING);
  if (!game->next_init_warning) game->next_init_warning = init->warns_at;
}

static void end_wait(Engine *engine, Object *object) {
  Game *game = game_of(object);
  *init_of(object) = (InitWait){0};
  if (!game || !game_is_live(game)) return;
  game->waiting_inits -= holds_sequence(object);
  list_move(&engine->stirred, &game->stirred);
  engine->is_unsettled = true;
}

void start_end_init(Engine *engine, Object *object, Outcome outcome) {
  end_wait(engine, object);
  if (object->kind == KIND_GAME) finish_own_init(engine, (Game *)object, outcome);
  if (object->kind == KIND_MANAGER) manager_end_wait(engine, (Manager *)object, outcome);
}

void start_lose_init(Engine *engine, Object *object) {
  if (!init_of(object)->task.record) return;
  end_wait(engine, object);
  if (object->kind == KIND_MANAGER && object_is_live(object))
    ((Manager *)object)->stage = MANAGER_FAILED;
}

void game_take_up(Engine *engine, Game *game) {
  list_remove(&game->stirred);
  bool was_busy = game->is_busy;
  game->is_busy = true;
  object_hold(&game->object);
  managers_retry_held(engine, game);
  if (!game_go_on(engine, game)) {
    engine_report_failure(engine, &game->object, ON_INIT);
    if (is_strict(game)) object_discard(engine, &game->object);
  }
  game->is_busy = was_busy;
  object_release(engine, &game->object);
}

static void warn_if_due(Engine *engine, Game *game, Object *object) {
  InitWait *init = init_of(object);
  Task *task = init->warns_at && game_of(object) == game ? ref_get(init->task) : NULL;
  if (!task) return;
  if (init->warns_at > game->clock.real.now) {
    if (!game->next_init_warning || init->warns_at < game->next_init_warning)
      game->next_init_warning = init->warns_at;
    return;
  }
  init->warns_at = 0;
  Text place = {.memory = engine->memory};
  engine->runner->add_wait_location(engine, task, &place);
  log_warn(engine, game, object,
           "%son_init is still waiting after %g seconds, and holds back what comes after it",
           text_string(&place), SECONDS_BEFORE_INIT_WARNING);
  text_free(&place);
}

void game_warn_of_slow_inits(Engine *engine, Game *game) {
  game->next_init_warning = 0;
  warn_if_due(engine, game, &game->object);
  POOL_EACH (Object, manager, &engine->objects[KIND_MANAGER]) warn_if_due(engine, game, manager);
}
