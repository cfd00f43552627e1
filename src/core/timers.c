// A Timer record exists only while the timer is counting. Pausing or clearing one frees the record,
// and the script's handle keeps what is needed to make another. So a stopped timer costs the core
// nothing, and does not keep its owner alive.
#include "core/timers.h"

static bool arm(Engine *engine, TimerHandle *handle, int64_t delay, Cell callable) {
  Object *owner = ref_get(handle->owner);
  Game *game = ref_get(handle->game);
  handle->is_paused = false;
  bool can_fire = owner && object_is_live(owner) && game && game_is_live(game);
  Timer *timer =
      can_fire && object_extra(engine, owner) ? pool_take(&engine->timers, engine->memory) : NULL;
  if (!timer) {
    engine->runner->release(engine, callable);
    return !can_fire || engine_fail_memory(engine);
  }
  *timer = (Timer){.serial = engine_serial(engine),
                   .callable = callable,
                   .real_time = handle->real_time,
                   .is_transient = handle->is_transient,
                   .period = handle->loop ? handle->period : 0,
                   .game = game,
                   .waiting_firing = handle->waiting_firing};
  timer->alarm.kind = ALARM_TIMER;
  work_add(engine, &timer->work, owner, WORK_TIMER);
  if (!clock_arm(engine, &game->clock, timer->real_time, &timer->alarm, delay)) {
    timer_end(engine, timer);
    return false;
  }
  handle->timer = ref_to(timer);
  return true;
}

static bool check_timer(Engine *engine, double seconds, TimerOptions options) {
  const char *what = options.loop ? "the period of a looping timer" : "the time in seconds";
  return check_range(engine, what, seconds, options.loop ? SHORTEST_LOOP_SECONDS : 0,
                     LONGEST_SECONDS) &&
         (!options.has_first_delay ||
          check_range(engine, "first_delay", options.first_delay, 0, LONGEST_SECONDS));
}

bool timer_set(Engine *engine, TimerHandle *handle, Object *owner, Game *game, double seconds,
               TimerOptions options, Cell callable) {
  if (!check_timer(engine, seconds, options)) {
    engine->runner->release(engine, callable);
    return false;
  }
  *handle = (TimerHandle){.owner = ref_to(owner),
                          .game = ref_to(game),
                          .period = to_units(seconds),
                          .loop = options.loop,
                          .real_time = options.real_time,
                          .is_transient = options.is_transient};
  return arm(engine, handle, to_units(options.has_first_delay ? options.first_delay : seconds),
             callable);
}

static void free_timer(Engine *engine, Timer *timer) {
  clock_disarm(&timer->game->clock, timer->real_time, &timer->alarm);
  work_remove(engine, &timer->work);
  pool_give(&engine->timers, timer);
}

void timer_end(Engine *engine, Timer *timer) {
  engine->runner->release(engine, timer->callable);
  free_timer(engine, timer);
}

void timer_clear(Engine *engine, TimerHandle *handle) {
  handle->is_paused = false;
  Timer *timer = ref_get(handle->timer);
  if (!timer) return;
  handle->waiting_firing = timer->waiting_firing;
  timer_end(engine, timer);
}

static int64_t remaining_units(const TimerHandle *handle) {
  Timer *timer = ref_get(handle->timer);
  if (!timer) {
    bool can_resume = valid_object(handle->owner) && valid_object(handle->game);
    return handle->is_paused && can_resume ? handle->paused_remaining : 0;
  }
  int64_t left = timer->alarm.deadline - clock_timeline(&timer->game->clock, timer->real_time)->now;
  return left > 0 ? left : 0;
}

double timer_remaining(const TimerHandle *handle) { return to_seconds(remaining_units(handle)); }

bool timer_is_active(const TimerHandle *handle) {
  const Timer *timer = ref_get(handle->timer);
  return timer && timer->alarm.order;
}

void timer_pause(Engine *engine, TimerHandle *handle) {
  if (!ref_get(handle->timer)) return;
  handle->paused_remaining = remaining_units(handle);
  timer_clear(engine, handle);
  handle->is_paused = true;
}

// A firing that sets its own loop again and then waits must still hold the new timer back.
static bool rearm(Engine *engine, TimerHandle *handle, int64_t delay, Cell callable) {
  Ref old = handle->timer;
  if (!arm(engine, handle, delay, callable)) return false;
  for (Call *call = engine->call; call && old.record; call = call->parent) {
    if (call->timer != old.record || call->timer_serial != old.serial) continue;
    call->timer = handle->timer.record;
    call->timer_serial = handle->timer.serial;
  }
  Task *waiting = ref_get(handle->waiting_firing);
  if (waiting) waiting->timer = handle->timer;
  return true;
}

bool timer_resume(Engine *engine, TimerHandle *handle, Cell callable) {
  if (handle->is_paused) return rearm(engine, handle, handle->paused_remaining, callable);
  engine->runner->release(engine, callable);
  return true;
}

bool timer_restart(Engine *engine, TimerHandle *handle, Cell callable) {
  timer_clear(engine, handle);
  return rearm(engine, handle, handle->period, callable);
}

bool timer_fire_slowly(Engine *engine, Call *call, Timer *timer, Firing *firing) {
  if (timer->period) {
    timer_rearm(&timer->game->clock, timer);
    if (task_is_running(timer->waiting_firing)) return false;
    timer->waiting_firing = (Ref){0};
  }
  timer_begin_firing(engine, call, timer, firing);
  if (timer->period) return true;
  // The owner may lose its last pin here, but nothing is collected before the runner has it.
  firing->is_last = true;
  free_timer(engine, timer);
  return true;
}

bool timers_end_timed_arm(Engine *engine, Call *call, Task *task) {
  clock_disarm(task->clock, task->real_time, &task->alarm);
  task->clock = NULL;
  task_finish_arm(engine, task, task->timed_arm, NULL);
  return task_wake_if_ready(engine, call, task);
}

void timers_put_back_due(Clock *clock) {
  for (Due due; due_next(&clock->due, &due);) {
    bool real_time = due.alarm->kind == ALARM_TIMER
                         ? CONTAINER_OF(due.alarm, Timer, alarm)->real_time
                         : CONTAINER_OF(due.alarm, Task, alarm)->real_time;
    alarms_add(&clock_timeline(clock, real_time)->queue, due.alarm);
  }
}

static void end_alarm(Engine *engine, Alarm *alarm) {
  if (alarm->kind == ALARM_TIMER) {
    timer_end(engine, CONTAINER_OF(alarm, Timer, alarm));
  } else {
    task_cancel_root(engine, CONTAINER_OF(alarm, Task, alarm));
  }
}

void timers_end_all(Engine *engine, Game *game) {
  Clock *clock = &game->clock;
  for (Due due; due_next(&clock->due, &due);) end_alarm(engine, due.alarm);
  Link taken;
  list_init(&taken);
  alarms_take_all(&clock->game.queue, &taken);
  alarms_take_all(&clock->real.queue, &taken);
  while (!list_is_empty(&taken)) end_alarm(engine, CONTAINER_OF(taken.next, Alarm, link));
  if (!game->has_stalled_timers) return;
  POOL_EACH (Timer, timer, &engine->timers) {
    if (timer->game == game) timer_end(engine, timer);
  }
}

void engine_revive_stalled(Engine *engine) {
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    POOL_EACH (Object, object, &engine->objects[kind]) {
      if (object->flags & OBJECT_TICK_STALLED) {
        ticks_set_flag(engine, object, OBJECT_TICK_STALLED, false);
      }
    }
  }
  POOL_EACH (Timer, timer, &engine->timers) {
    if (timer->alarm.order) continue;
    clock_arm(engine, &timer->game->clock, timer->real_time, &timer->alarm, timer->period);
  }
}
