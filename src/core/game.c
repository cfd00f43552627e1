// A game's record, its start and its end.
#include "core/game.h"

#include "core/search.h"
#include "core/teardown.h"

#define DEFAULT_FPS 60.0

bool game_open(Engine *engine, Game *game) {
  list_init(&game->managers);
  list_init(&game->link);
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
  game_cancel_travel(engine, game);
  game_set_first_level(engine, game, NULL);
  while (game->levels.count) class_unpin(engine, game->levels.items[--game->levels.count]);
  roster_free(engine, &game->roster, true);
  log_clear_screen(engine, &game->record->log);
  if (game->context) context_free(engine, game->context);
  bool was_started = !list_is_empty(&game->link);
  list_remove(&game->link);
  // So that one test's objects never change the names in the next.
  if (was_started && list_is_empty(&engine->games)) map_free(&engine->name_counts, engine->memory);
}

void game_close(Engine *engine, Game *game) {
  roster_free(engine, &game->roster, false);
  clock_free(engine, &game->clock);
  ARRAY_FREE(engine->memory, &game->ticks.ticks);
  ARRAY_FREE(engine->memory, &game->levels);
  map_free(&game->name_counts, engine->memory);
  game_record_free(engine, game->record);
}

bool game_set_fps(Engine *engine, Game *game, double fps) {
  if (!check_range(engine, "fps", fps, MIN_FPS, MAX_FPS)) return false;
  game->clock.fps = fps;
  return true;
}

bool game_quit(Engine *engine, Game *game, int64_t code) {
  if (!check_range(engine, "the exit code", (double)code, 0, MAX_QUIT_CODE)) return false;
  if (code) engine->quit_code = game->record->exit_code = (int)code;
  game->wants_to_quit = engine->has_quit_requests = true;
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

static bool run_own_init(Engine *engine, Game *game) {
  if (call_hook(engine, &game->object, ON_INIT, NULL) == OUTCOME_FAILED) {
    return object_fail(engine, &game->object, " failed to initialize");
  }
  game->object.began = engine_serial(engine);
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
  managers_notify(engine, &game->managers, ON_START, NULL);
  if (game_is_live(game)) call_hook(engine, &game->object, ON_START, NULL);
  return !game->wants_to_quit || object_destroy(engine, &game->object);
}

bool game_start(Engine *engine, Game *game, WorldType type, const char *world_name) {
  if (game->stage != GAME_NEW || !game_is_live(game)) {
    return object_fail(engine, &game->object, " has already been initialized");
  }
  game->stage = GAME_STARTING;
  engine->games_started++;
  list_append(&engine->games, &game->link);
  object_pin(engine, &game->object);
  object_hold(&game->object);
  game->is_busy = true;
  bool started = run_start(engine, game, type, world_name);
  game->is_busy = false;
  if (!started) object_discard(engine, &game->object);
  object_release(engine, &game->object);
  return started;
}
