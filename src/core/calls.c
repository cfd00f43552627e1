// Beginning and ending a call are inlined in calls.h, and do almost nothing. Whatever is unusual
// (an error, a wait, an observer, the object's own destruction) sets Call.attention, and is dealt
// with here when the call ends.
#include "core/calls.h"

#include "core/events.h"
#include "core/timers.h"

// The whole nest is abandoned, however many ways it branches, and it counts as one error.
void call_refuse(Engine *engine) {
  engine_fail(engine,
              "callbacks are nested more than %d deep, which is the limit; does an event, a spawn "
              "or a task lead back to itself?",
              MAX_NESTING);
  if (engine->abandoning) return;
  engine->abandoning = true;
  for (Call *call = engine->call; call; call = call->parent) call->attention = true;
  Call *call = engine->call;
  if (!call || (engine->pending_errors && engine->reported_nesting)) return;
  Text message = {.memory = engine->memory};
  if (engine->runner->add_location) engine->runner->add_location(engine, &message);
  text_add(&message, text_string(&engine->failure));
  engine_report_call(engine, call->object, call->callback, text_string(&message), "");
  text_free(&message);
  engine->reported_nesting = true;
}

Timer *call_timer(const Call *call) {
  if (call->callback != CALL_TIMER) return NULL;
  return ref_get(call->task ? call->task->timer : (Ref){call->timer, call->timer_serial});
}

static void stall(Engine *engine, Call *call) {
  if (call->callback == ON_TICK) ticks_set_flag(engine, call->object, OBJECT_TICK_STALLED, true);
  Timer *timer = call_timer(call);
  if (!timer) return;
  clock_disarm(&timer->game->clock, timer->real_time, &timer->alarm);
  timer->game->has_stalled_timers = true;
}

void call_fail(Engine *engine, Call *call, const char *message, const char *traceback) {
  call->failed = call->attention = true;
  if (engine->abandoning) return;
  if (call->stopped && call->object) stall(engine, call);
  if (call->callback != ON_CREATE && call->callback != ON_MIGRATE && call->callback != GET_WORLD) {
    engine_report_call(engine, call->object, call->callback, message, traceback);
    return;
  }
  Text name = {.memory = engine->memory};
  object_add_name(call->object, &name);
  engine_fail(engine, "%s (in %s of %s)", message, callback_name(call->callback),
              text_string(&name));
  text_free(&name);
}

void call_end_slowly(Engine *engine, Call *call) {
  if (engine->observer) engine->observer->end_call(engine->observer->user, call);
  if (engine->abandoning && call->depth == 1) engine->abandoning = false;
  if (call->task) task_leave_call(engine, call);
  Object *held = call->holds_object ? call->object : NULL;
  World *held_world = held ? call->last_world : NULL;
  if (UNLIKELY(held) && held->extra) events_lose_owner(engine, held);
  call->object = NULL;
  call->attention = call->failed = call->holds_object = false;
  call->stopped = 0;
  if (UNLIKELY(engine->has_queued_tasks) && !call->is_settling) tasks_settle(engine);
  if (held) object_release(engine, held);
  if (held_world) object_release(engine, &held_world->object);
}

static Outcome call_outcome(const Call *call) {
  if (call->failed) return OUTCOME_FAILED;
  return call->task && call->task->is_waiting ? OUTCOME_WAITING : OUTCOME_DONE;
}

Outcome call_defined_hook(Engine *engine, Object *object, Callback hook,
                          const Arguments *arguments) {
  Call call;
  if (!call_push(engine, &call, hook)) return OUTCOME_FAILED;
  call_begin(engine, &call, object);
  engine->runner->run_hook(engine, &call, arguments);
  Outcome outcome = call_outcome(&call);
  call_end(engine, &call);
  call_pop(engine, &call);
  return outcome;
}

Call *call_holding(const Engine *engine, const Object *object) {
  for (Call *call = engine->call; call; call = call->parent) {
    if (call->object == object && call->holds_object) return call;
  }
  return NULL;
}
