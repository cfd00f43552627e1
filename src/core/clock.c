#include "core/clock.h"

#include <math.h>

// Less than this much of a unit is the error of a decimal fraction, not time.
#define NEGLIGIBLE_UNITS 0.001

enum { FIRST_ROOM = 8 };

bool check_range(Engine *engine, const char *what, double value, double low, double high) {
  if (value >= low && value <= high) return true;
  if (isnan(value)) return engine_fail(engine, "%s must be a number, not NaN", what);
  return engine_fail(engine, "%s must be from %g to %g, not %s%g", what, low, high,
                     value < 0 ? "the negative " : "", value);
}

bool clock_set_dilation(Engine *engine, Clock *clock, double dilation) {
  if (!check_range(engine, "the dilation", dilation, MIN_DILATION, MAX_DILATION)) return false;
  clock->dilation = dilation;
  return true;
}

void clock_begin_world(Clock *clock) {
  clock->game.world_began = clock->game.now;
  clock->real.world_began = clock->real.now;
  clock->paused = false;
  clock->dilation = 1;
}

bool clock_accepts_step(Engine *engine, const Clock *clock, double seconds) {
  if (!check_range(engine, "dt", seconds, 0, LONGEST_STEP_SECONDS)) return false;
  int64_t latest = clock->game.now > clock->real.now ? clock->game.now : clock->real.now;
  return latest < to_units(LONGEST_GAME_SECONDS) ||
         engine_fail(engine, "the game has run for %g seconds, which is the limit",
                     LONGEST_GAME_SECONDS);
}

// Rounds up, so that no deadline is missed by a fraction of a unit, and takes that back next time.
static int64_t whole_step(double seconds, double *surplus) {
  double exact = seconds * UNITS_PER_SECOND - *surplus;
  int64_t units = (int64_t)(exact + (1 - NEGLIGIBLE_UNITS));
  *surplus = (double)units - exact < NEGLIGIBLE_UNITS ? 0 : (double)units - exact;
  return units;
}

// Deadlines of both timelines are ordered by the game time at which the frame reached them.
static int64_t due_key(const Clock *clock, bool real_time, int64_t deadline) {
  if (!real_time) return deadline;
  return clock->game.now - (int64_t)((double)(clock->real.now - deadline) * clock->frame_dilation);
}

static void advance_real_time(Clock *clock, double seconds, uint64_t order_limit) {
  size_t first = clock->due.count;
  clock->real.now += whole_step(seconds, &clock->real.surplus);
  alarms_collect(&clock->real.queue, clock->real.now, order_limit, &clock->due);
  for (size_t i = first; i < clock->due.count; i++) {
    clock->due.items[i].key = due_key(clock, true, clock->due.items[i].key);
  }
}

void clock_advance(Clock *clock, double seconds, uint64_t order_limit) {
  clock->frame_count++;
  clock->frame_dilation = clock->dilation;
  clock->delta = seconds * clock->dilation;
  double surplus = clock->game.surplus;
  clock->delta_units = whole_step(clock->delta, &surplus);
  if (!clock->paused) {
    clock->game.surplus = surplus;
    clock->game.now += clock->delta_units;
    alarms_collect(&clock->game.queue, clock->game.now, order_limit, &clock->due);
  }
  advance_real_time(clock, seconds, order_limit);
  due_sort(&clock->due);
}

void clock_catch_up(Clock *clock, bool real_time, Alarm *alarm) {
  due_add_late(&clock->due, (Due){due_key(clock, real_time, alarm->deadline), alarm->order, alarm});
}

bool clock_make_room(Engine *engine, Clock *clock) {
  size_t room = clock->room ? clock->room * 2 : FIRST_ROOM;
  if (!alarms_prepare(&clock->game.queue, engine->memory) ||
      !alarms_prepare(&clock->real.queue, engine->memory) ||
      !due_reserve(&clock->due, engine->memory, room)) {
    return engine_fail_memory(engine);
  }
  clock->room = room;
  return true;
}

void clock_free(Engine *engine, Clock *clock) {
  alarms_free(&clock->game.queue, engine->memory);
  alarms_free(&clock->real.queue, engine->memory);
  due_free(&clock->due, engine->memory);
}
