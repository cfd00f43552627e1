// Timers, and the frame's pass over due timers and waits.
#pragma once

#include "core/game.h"
#include "core/tasks.h"

struct Timer {
  uint64_t serial;
  Cell callable;
  bool real_time, is_transient;
  int64_t period; // 0 for one firing
  Alarm alarm;    // not set while the timer is stalled
  Work work;
  Game *game;
  Ref waiting_firing;
};

// What a timer needs to be paused or revived. It owns nothing, so it may simply be dropped.
typedef struct TimerHandle {
  Ref timer, owner, game, waiting_firing;
  int64_t period, paused_remaining;
  bool loop, real_time, is_transient, is_paused;
} TimerHandle;

typedef struct TimerOptions {
  bool loop, real_time, is_transient, has_first_delay;
  double first_delay;
} TimerOptions;

// These three take over `callable`, also when they fail or do nothing, as for an ending owner.
bool timer_set(Engine *engine, TimerHandle *handle, Object *owner, Game *game, double seconds,
               TimerOptions options, Cell callable);
bool timer_resume(Engine *engine, TimerHandle *handle, Cell callable);
bool timer_restart(Engine *engine, TimerHandle *handle, Cell callable);
void timer_pause(Engine *engine, TimerHandle *handle);
void timer_clear(Engine *engine, TimerHandle *handle);
bool timer_is_active(const TimerHandle *handle);
double timer_remaining(const TimerHandle *handle);

void timer_end(Engine *engine, Timer *timer);
// Ends every timer of the game, and cancels the waits that its clock was timing.
void timers_end_all(Engine *engine, Game *game);

// What a frame could not run, for lack of memory or of room to nest, stays due for the next.
void timers_put_back_due(Clock *clock);

// A task to resume, or else a callable to call with the call's object.
typedef struct Firing {
  Task *task;
  Cell callable;
  bool is_last; // the runner releases the callable
} Firing;

bool timer_fire_slowly(Engine *engine, Call *call, Timer *timer, Firing *firing);

// True if that has begun the call that resumes the task.
bool timers_end_timed_arm(Engine *engine, Call *call, Task *task);

HOT_INLINE void timer_rearm(Clock *clock, Timer *timer) {
  Timeline *timeline = clock_timeline(clock, timer->real_time);
  timer->alarm.deadline += timer->period;
  if (LIKELY(timer->alarm.deadline > timeline->now)) {
    alarms_add(&timeline->queue, &timer->alarm);
  } else {
    clock_catch_up(clock, timer->real_time, &timer->alarm);
  }
}

HOT_INLINE void timer_begin_firing(Engine *engine, Call *call, Timer *timer, Firing *firing) {
  call->callback = CALL_TIMER;
  call->timer = timer;
  call->timer_serial = timer->serial;
  *firing = (Firing){.callable = timer->callable};
  call_begin(engine, call, timer->work.owner);
}

// Begins the next call.
HOT_INLINE bool timers_next(Engine *engine, Call *call, Game *game, Firing *firing) {
  for (Due due; due_next(&game->clock.due, &due);) {
    if (due.alarm->kind == ALARM_TASK) {
      *firing = (Firing){.task = CONTAINER_OF(due.alarm, Task, alarm)};
      if (UNLIKELY(firing->task->kind >= WAIT_FOR)) {
        if (timers_end_timed_arm(engine, call, firing->task)) return true;
        continue;
      }
      task_wake(engine, call, firing->task);
      return true;
    }
    Timer *timer = CONTAINER_OF(due.alarm, Timer, alarm);
    if (LIKELY(timer->period && !timer->waiting_firing.record)) {
      timer_rearm(&game->clock, timer);
      timer_begin_firing(engine, call, timer, firing);
      return true;
    }
    if (timer_fire_slowly(engine, call, timer, firing)) return true;
  }
  return false;
}
