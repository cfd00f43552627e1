// A game's frames.
#include "core/checkpoints.h"

#include "core/search.h"
#include "core/teardown.h"
#include "core/timers.h"

#include <math.h>

// Less than this much of a frame is the error of a decimal fraction.
#define NEGLIGIBLE_FRAMES 1e-9

bool game_is_in_callback(Engine *engine, const Game *game) {
  for (Call *call = engine->call; call; call = call->parent) {
    World *world = call->object ? search_without_overrides(engine, call->object) : NULL;
    if (world && world->game == game) return true;
  }
  return false;
}

static bool can_step(Engine *engine, Game *game) {
  if (game->stage == GAME_NEW) {
    return object_fail(engine, &game->object,
                       " has no world yet: call initialize_standalone first, or use wh.new_game");
  }
  if (game->is_busy || !game_is_live(game) || game_is_in_callback(engine, game)) {
    return object_fail(engine, &game->object,
                       " cannot run a frame from inside one of its own callbacks; use delay");
  }
  return !engine->teardowns || engine_fail(engine, "cannot run a frame from inside an ending hook");
}

static void run_ticks(Engine *engine, Game *game, size_t count) {
  const Clock *clock = &game->clock;
  TickCursor cursor = {&game->ticks, 0, count, clock->delta, clock->delta_units, clock->paused};
  Call call;
  if (!call_push(engine, &call, ON_TICK)) return;
  engine->runner->run_ticks(engine, &call, &cursor);
  call_pop(engine, &call);
}

static void run_timers(Engine *engine, Game *game) {
  Call call;
  if (call_push(engine, &call, CALL_TIMER)) {
    engine->runner->run_timers(engine, &call, game);
    call_pop(engine, &call);
  }
  timers_put_back_due(&game->clock);
}

static bool wants_to_travel(const Game *game) {
  return game->travel.level && game->phase == PHASE_NONE;
}

static void travel(Engine *engine, Game *game) {
  Travel request = game->travel;
  game->travel = (Travel){0};
  if (!game_travel(engine, game, request) || !game_go_on(engine, game)) {
    engine_report_failure(engine, &game->object, CALL_TRAVEL);
  }
}

// The number of ticks and the next serial are noted first. A tick or an alarm that begins during
// the frame, or during its travel, comes after them, and so waits for the next frame.
static void run_frame(Engine *engine, Game *game, double seconds) {
  if (UNLIKELY(!list_is_empty(&engine->unhomed))) managers_seek_games(engine);
  if (ticks_need_tidying(&game->ticks)) ticks_tidy(&game->ticks);
  size_t tick_count = LIKELY(game->stage == GAME_RUNNING) ? game->ticks.ticks.count : 0;
  uint64_t order_limit = engine->last_serial + 1;
  if (UNLIKELY(wants_to_travel(game))) travel(engine, game);
  if (!game_is_live(game)) return;
  clock_advance(&game->clock, seconds, order_limit);
  if (tick_count) run_ticks(engine, game, tick_count);
  if (game->clock.due.count) run_timers(engine, game);
  while (UNLIKELY(!list_is_empty(&game->stirred))) game_take_up(engine, game);
  if (UNLIKELY(game->next_init_warning) && game->clock.real.now >= game->next_init_warning)
    game_warn_of_slow_inits(engine, game);
}

// A callback that drives another game's frames is making progress, so the guard's count starts
// again.
static void excuse_callers(Engine *engine) {
  for (Call *call = engine->call; call && !engine->interrupted; call = call->parent) {
    if (!call->stopped) call->age = 0;
  }
}

static bool step(Engine *engine, Game *game, double seconds) {
  if (!clock_accepts_step(engine, &game->clock, seconds)) return false;
  excuse_callers(engine);
  const Observer *observer = engine->observer;
  if (UNLIKELY(observer)) observer->begin_frame(observer->user, game);
  game->is_busy = true;
  run_frame(engine, game, seconds);
  game->is_busy = false;
  if (UNLIKELY(observer)) observer->end_frame(observer->user, game);
  if (UNLIKELY(game_is_asking(game))) game_run_checkpoints(engine, game);
  if (UNLIKELY(engine->is_unsettled)) engine_deliver_faults(engine);
  return !game->wants_to_quit || object_destroy(engine, &game->object);
}

static bool run_frames(Engine *engine, Game *game, uint64_t count, double seconds) {
  size_t errors = engine->pending_errors;
  object_hold(&game->object);
  bool stepped = true;
  while (count-- && (stepped = step(engine, game, seconds))) {
    if (!game_is_live(game) || engine->pending_errors != errors) break;
    if (engine->interrupted || engine->abandoning) break;
  }
  object_release(engine, &game->object);
  return stepped;
}

bool game_step(Engine *engine, Game *game, double seconds) {
  return can_step(engine, game) && run_frames(engine, game, 1, seconds);
}

bool game_advance(Engine *engine, Game *game, double seconds) {
  if (!check_range(engine, "the time in seconds", seconds, 0, LONGEST_SECONDS) ||
      !can_step(engine, game))
    return false;
  double exact = seconds * game->clock.fps + game->owed_frames;
  double count = floor(exact + 0.5);
  game->owed_frames = fabs(exact - count) < NEGLIGIBLE_FRAMES ? 0 : exact - count;
  return run_frames(engine, game, (uint64_t)count, 1 / game->clock.fps);
}

bool game_is_idle(const Game *game) {
  const Clock *clock = &game->clock;
  bool may_tick = game->stage == GAME_RUNNING;
  if (wants_to_travel(game) || clock->real.queue.count || (may_tick && game->ticks.when_paused))
    return false;
  return clock->paused ||
         (!clock->game.queue.count && (!may_tick || game->ticks.ticks.count == game->ticks.gaps));
}
