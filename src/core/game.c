// A game's record, its start and its end.
#include "core/game.h"

#include "core/search.h"
#include "core/teardown.h"

bool game_open(Engine *engine, Game *game) {
  list_init(&game->managers);
  list_init(&game->link);
  list_init(&game->quitting);
  game->clock.fps = DEFAULT_FPS;
  game->clock.dilation = 1;
  game->record = memory_alloc_zeroed(engine->memory, sizeof(GameRecord));
  return game->record;
}

void game_record_free(Engine *engine, GameRecord *record) {
  if (record) log_free(&record->log, engine->memory);
  memory_free(engine->memory, record, sizeof *record);
}

void game_release(Engine *engine, Game *game) {
  game->stage = GAME_ENDED;
  ticks_clear(engine, &game->ticks);
  while (!list_is_empty(&game->managers))
    manager_leave_turns(engine, CONTAINER_OF(game->managers.next, Manager, turn));
  game_cancel_travel(engine, game);
  game_set_first_level(engine, game, NULL);
  levels_free(engine, &game->levels, true);
  roster_free(engine, &game->roster, true);
  log_clear_screen(engine, &game->record->log);
  if (game->context) context_free(engine, game->context);
  bool was_started = !list_is_empty(&game->link);
  list_remove(&game->link);
  list_remove(&game->quitting);
  // So that one test's objects never change the names in the next.
  if (was_started && list_is_empty(&engine->games)) map_free(&engine->name_counts, engine->memory);
}

void game_close(Engine *engine, Game *game) {
  roster_free(engine, &game->roster, false);
  clock_free(engine, &game->clock);
  ARRAY_FREE(engine->memory, &game->ticks.ticks);
  levels_free(engine, &game->levels, false);
  map_free(&game->name_counts, engine->memory);
  game_record_free(engine, game->record);
}

Moment game_moment(const Game *game, Text *name) {
  if (!game) return (Moment){.game = ""};
  object_add_name(&game->object, name);
  return (Moment){text_string(name), game->shows_name, clock_uptime(&game->clock),
                  game->clock.frame_count, game->seed};
}

bool game_quit(Engine *engine, Game *game, int64_t code) {
  if (!check_range(engine, "the exit code", (double)code, 0, MAX_QUIT_CODE)) return false;
  if (code) engine->quit_code = game->record->exit_code = (int)code;
  if (!game->wants_to_quit && game_is_live(game)) list_append(&engine->quitting, &game->quitting);
  game->wants_to_quit = engine->is_unsettled = true;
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

bool game_restore(Engine *engine, Game *game, Object *object, uint64_t *loads_seen) {
  *loads_seen = game->loads;
  if (!engine->runner->restore || engine->runner->restore(engine, game, object)) return true;
  engine_report_failure(engine, object, ON_INIT);
  return false;
}

static bool run_own_init(Engine *engine, Game *game) {
  Object *self = &game->object;
  game->ran_init = true;
  bool is_up = call_hook(engine, self, ON_INIT, NULL) != OUTCOME_FAILED;
  bool owes_load = is_up && game_is_live(game) && game->loads_seen != game->loads;
  if (!is_up || (owes_load && !game_restore(engine, game, self, &game->loads_seen))) {
    return object_fail(engine, self, " failed to initialize");
  }
  self->began = engine_serial(engine);
  if (owes_load && game_is_live(game)) call_hook(engine, self, ON_LOADED, NULL);
  return !game->init_failed || engine_fail(engine, "an on_init failed");
}

static bool open_first_world(Engine *engine, Game *game) {
  if (!game->first_level) return game_begin_world(engine, game, true);
  return game_travel(engine, game, (Travel){class_pin(engine, game->first_level), 0}, true);
}

// A hook may shut the game down, which ends the start without an error.
static bool run_start(Engine *engine, Game *game, WorldType type, const char *world_name) {
  if (!check_plan(engine, game)) return false;
  if (game_is_live(game) && !make_home(engine, game, type, world_name)) return false;
  if (game_is_live(game) && !managers_initialize(engine, game, false, true)) return false;
  if (game_is_live(game) && !run_own_init(engine, game)) return false;
  if (game_is_live(game) && !open_first_world(engine, game)) return false;
  if (!game_is_live(game)) return true;
  game->stage = GAME_RUNNING;
  game->has_started = true;
  managers_notify(engine, &game->managers, ON_START, NULL);
  if (game_is_live(game)) call_hook(engine, &game->object, ON_START, NULL);
  return !game->wants_to_quit || object_destroy(engine, &game->object);
}

bool game_start(Engine *engine, Game *game, WorldType type, const char *world_name) {
  if (game->stage != GAME_NEW || !game_is_live(game)) {
    return object_fail(engine, &game->object, " has already been initialized");
  }
  object_hold(&game->object);
  bool started = game->first_level || !engine->runner->choose_first_level ||
                 engine->runner->choose_first_level(engine, game);
  if (started && game->stage == GAME_NEW && game_is_live(game)) {
    game->stage = GAME_STARTING;
    engine->games_started++;
    list_append(&engine->games, &game->link);
    object_pin(engine, &game->object);
    game->is_busy = true;
    started = run_start(engine, game, type, world_name);
    game->is_busy = false;
    if (!started) object_discard(engine, &game->object);
  }
  object_release(engine, &game->object);
  return started;
}

// ---- Setting up ----

static bool plan_levels(Engine *engine, Game *game, const GamePlan *plan) {
  for (Class *const *level = plan->levels; level && *level; level++) {
    if (!levels_add(engine, &game->levels, *level)) return false;
  }
  const char *name = plan->first_level_name;
  game_set_first_level(engine, game,
                       name ? levels_find(engine, &game->levels, name) : plan->first_level);
  return game->first_level || !name;
}

static bool plan_roster(Engine *engine, Roster *roster, const GamePlan *plan) {
  for (const Replacement *at = plan->replacements; at && at->name; at++) {
    if (!roster_replace(engine, roster, *at)) return false;
  }
  Text faults = {.memory = engine->memory};
  for (Class *const *cls = plan->managers; cls && *cls; cls++)
    roster_add(engine, roster, *cls, &faults);
  if (plan->only && text_is_empty(&faults)) roster_keep_only(engine, roster, plan->only, &faults);
  bool is_sound = text_is_empty(&faults) || engine_fail_with_lines(engine, &faults);
  text_free(&faults);
  return is_sound;
}

bool game_launch(Engine *engine, Game *game, const GamePlan *plan) {
  game->seed = plan->seed;
  game->quiet = plan->quiet;
  game->shows_name = plan->shows_name;
  game->handles_errors = plan->handles_errors;
  game->clock.fps = plan->fps;
  object_hold(&game->object);
  bool started = check_range(engine, "fps", plan->fps, MIN_FPS, MAX_FPS) &&
                 plan_levels(engine, game, plan) && plan_roster(engine, &game->roster, plan) &&
                 object_create(engine, &game->object) &&
                 (!game_is_live(game) || game_start(engine, game, plan->type, NULL));
  if (!started) object_discard(engine, &game->object);
  object_release(engine, &game->object);
  return started;
}
