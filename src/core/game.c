// A game's record, and how it is set up.
#include "core/game.h"

#include "core/search.h"
#include "core/teardown.h"

bool game_open(Engine *engine, Game *game) {
  list_init(&game->managers);
  list_init(&game->link);
  list_init(&game->quitting);
  list_init(&game->stirred);
  list_init(&game->asking);
  list_init(&game->held);
  list_init(&game->stranded_tasks);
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
  list_splice(&game->managers, &game->held);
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
  list_remove(&game->stirred);
  list_remove(&game->asking);
  game_release_stranded(engine, game);
  // So that one test's objects never change the names in the next.
  if (was_started && list_is_empty(&engine->games)) map_free(&engine->name_counts, engine->memory);
}

void game_close(Engine *engine, Game *game) {
  roster_free(engine, &game->roster, false);
  clock_free(engine, &game->clock);
  ARRAY_FREE(engine->memory, &game->ticks.ticks);
  ARRAY_FREE(engine->memory, &game->sequence);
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
