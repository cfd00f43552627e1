// A game's time, in whole units that are exact for milliseconds and the usual frame rates.
#pragma once

#include "core/alarms.h"
#include "core/engine.h"

#define UNITS_PER_SECOND 705600000.0

typedef enum AlarmKind { ALARM_TIMER, ALARM_TASK } AlarmKind;

typedef struct Timeline {
  int64_t now, world_began;
  int64_t jumped; // `now` never goes back, so a load moves the time that scripts see by this
  double surplus; // by how much of a unit the last step was rounded up
  AlarmQueue queue;
} Timeline;

typedef struct Clock {
  Timeline game, real; // the real one is the uptime
  double fps, dilation, delta;
  double frame_dilation; // as it was when this frame began
  int64_t delta_units;
  bool paused;
  uint64_t frame_count;
  uint64_t frames_jumped; // what loads have added to that; it wraps round for a step back
  DueList due;
  size_t armed, room; // alarms that are set, and how many the due list can take
} Clock;

static inline double to_seconds(int64_t units) { return (double)units / UNITS_PER_SECOND; }

// Rounds down, so that a loop never runs slow, but forgives the error in a decimal fraction.
static inline int64_t to_units(double seconds) {
  return (int64_t)(seconds * UNITS_PER_SECOND * (1 + 4e-16) + 0.001);
}

static inline bool is_duration(double seconds) {
  return seconds >= 0 && seconds <= LONGEST_SECONDS;
}
// False, with a failure that names `what`, unless low <= value <= high.
bool check_range(Engine *engine, const char *what, double value, double low, double high);

static inline int64_t timeline_shown(const Timeline *timeline) {
  return timeline->now + timeline->jumped;
}
static inline double clock_uptime(const Clock *clock) {
  return to_seconds(timeline_shown(&clock->real));
}
static inline double timeline_world_seconds(const Timeline *timeline) {
  return to_seconds(timeline->now - timeline->world_began);
}
static inline Timeline *clock_timeline(Clock *clock, bool real_time) {
  return real_time ? &clock->real : &clock->game;
}

bool clock_set_dilation(Engine *engine, Clock *clock, double dilation);
void clock_begin_world(Clock *clock);
// Whether a frame of that length is within the limits.
bool clock_accepts_step(Engine *engine, const Clock *clock, double seconds);
// Moves on one frame and lists what is due, of the alarms whose order is below `order_limit`.
void clock_advance(Clock *clock, double seconds, uint64_t order_limit);
void clock_free(Engine *engine, Clock *clock);

bool clock_make_room(Engine *engine, Clock *clock);

HOT_INLINE bool clock_arm(Engine *engine, Clock *clock, bool real_time, Alarm *alarm,
                          int64_t units) {
  if (UNLIKELY(clock->armed == clock->room) && !clock_make_room(engine, clock)) return false;
  Timeline *timeline = clock_timeline(clock, real_time);
  clock->armed++;
  alarm->deadline = timeline->now + units;
  alarm->order = engine_serial(engine);
  alarms_add(&timeline->queue, alarm);
  return true;
}

HOT_INLINE void clock_disarm(Clock *clock, bool real_time, Alarm *alarm) {
  if (!alarm->order) return;
  clock->armed--;
  alarms_cancel(&clock_timeline(clock, real_time)->queue, alarm);
}

// Lists a loop's next firing in this frame.
void clock_catch_up(Clock *clock, bool real_time, Alarm *alarm);
