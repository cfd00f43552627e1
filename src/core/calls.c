#include "core/calls.h"

#include "core/timers.h"

// The whole nest is abandoned, however many ways it branches, and it counts as one error.
void frame_refuse(Engine *engine) {
  engine_fail(engine,
              "callbacks are nested more than %d deep, which is the limit; does an event, a spawn "
              "or a task lead back to itself?",
              MAX_NESTING);
  if (engine->abandoning) return;
  engine->abandoning = true;
  for (Frame *frame = engine->frame; frame; frame = frame->parent) frame->attention = true;
  Frame *frame = engine->frame;
  if (!frame || (engine->pending_errors && engine->reported_nesting)) return;
  Text message = {.memory = engine->memory};
  if (engine->runner->add_location) engine->runner->add_location(engine, &message);
  text_add(&message, text_string(&engine->failure));
  engine_report_call(engine, frame->object, frame->callback, text_string(&message), "");
  text_free(&message);
  engine->reported_nesting = true;
}

static void stall(Engine *engine, Frame *frame) {
  if (frame->callback == ON_TICK) ticks_set_flag(engine, frame->object, OBJECT_TICK_STALLED, true);
  if (frame->callback != CALL_TIMER) return;
  Timer *timer =
      ref_get(frame->task ? frame->task->timer : (Ref){frame->timer, frame->timer_serial});
  if (!timer) return;
  clock_disarm(&timer->game->clock, timer->real_time, &timer->alarm);
  timer->game->has_stalled_timers = true;
}

void call_fail(Engine *engine, Frame *frame, const char *message, const char *traceback) {
  frame->failed = frame->attention = true;
  if (engine->abandoning) return;
  if (frame->stopped && frame->object) stall(engine, frame);
  if (frame->callback != ON_CREATE && frame->callback != GET_WORLD) {
    engine_report_call(engine, frame->object, frame->callback, message, traceback);
    return;
  }
  Text name = {.memory = engine->memory};
  object_add_name(frame->object, &name);
  engine_fail(engine, "%s (in %s of %s)", message, callback_name(frame->callback),
              text_string(&name));
  text_free(&name);
}

void call_end_slowly(Engine *engine, Frame *frame) {
  if (engine->observer) engine->observer->end_call(engine->observer->user, frame);
  Object *held = frame->holds_object ? frame->object : NULL;
  World *held_world = held ? frame->last_world : NULL;
  if (frame->task) task_leave_frame(engine, frame);
  if (engine->abandoning && frame->depth == 1) engine->abandoning = false;
  frame->object = NULL;
  frame->attention = frame->failed = frame->holds_object = false;
  frame->stopped = 0;
  if (UNLIKELY(!list_is_empty(&engine->cancelled_tasks))) tasks_close_cancelled(engine);
  if (held) object_release(engine, held);
  if (held_world) object_release(engine, &held_world->object);
}

static Outcome call_outcome(const Frame *frame) {
  if (frame->failed) return OUTCOME_FAILED;
  return frame->task ? OUTCOME_WAITING : OUTCOME_DONE;
}

Outcome call_defined_hook(Engine *engine, Object *object, Callback hook,
                          const Arguments *arguments) {
  Frame frame;
  if (!frame_push(engine, &frame, hook)) return OUTCOME_FAILED;
  call_begin(engine, &frame, object);
  engine->runner->run_hook(engine, &frame, arguments);
  Outcome outcome = call_outcome(&frame);
  call_end(engine, &frame);
  frame_pop(engine, &frame);
  return outcome;
}

Frame *frame_holding(const Engine *engine, const Object *object) {
  for (Frame *frame = engine->frame; frame; frame = frame->parent) {
    if (frame->object == object && frame->holds_object) return frame;
  }
  return NULL;
}
