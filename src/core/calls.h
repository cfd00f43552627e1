// The stack of running callbacks. One frame serves a whole batch, one call after another.
#pragma once

#include "core/object.h"

#include <stdatomic.h>

struct Frame {
  Object *object;            // whose callback is running; NULL between calls
  volatile sig_atomic_t age; // for a watchdog; each call starts at 0
  bool attention;            // call_end has something to do
  bool failed;
  bool holds_object;             // it was destroyed meanwhile, and keeps its nodes...
  World *last_world;             // ...in this world, which it holds
  volatile sig_atomic_t stopped; // set by a watchdog; call_fail then stalls the tick or timer
  Callback callback;
  Task *task;   // once the call has one
  Timer *timer; // the looping timer that is firing
  uint64_t timer_serial;
  World *answer;
  void *volatile thread; // the runner's own
  Frame *parent;
  int depth;
};

COLD void frame_refuse(Engine *engine);
void call_end_slowly(Engine *engine, Frame *frame);

// False if callbacks are nested too deep. The error has been reported, and there is nothing to pop.
HOT_INLINE bool frame_push(Engine *engine, Frame *frame, Callback callback) {
  Frame *parent = engine->frame;
  int depth = parent ? parent->depth + 1 : 1;
  if (UNLIKELY(depth > MAX_NESTING || engine->abandoning)) {
    frame_refuse(engine);
    return false;
  }
  *frame = (Frame){.callback = callback, .parent = parent, .depth = depth};
  atomic_signal_fence(memory_order_release);
  engine->frame = frame;
  return true;
}

HOT_INLINE void frame_pop(Engine *engine, Frame *frame) {
  engine->frame = frame->parent;
  if (frame->depth == 1) engine->abandoning = false;
}

// A file's top level is in a frame for the watchdog's sake, and does not count as nesting.
static inline void frame_push_file(Engine *engine, Frame *frame, void *thread) {
  Frame *parent = engine->frame;
  *frame = (Frame){.callback = CALL_FILE,
                   .thread = thread,
                   .parent = parent,
                   .depth = parent ? parent->depth : 0};
  atomic_signal_fence(memory_order_release);
  engine->frame = frame;
}

static inline void frame_pop_file(Engine *engine, Frame *frame) { engine->frame = frame->parent; }

HOT_INLINE void call_begin(Engine *engine, Frame *frame, Object *object) {
  frame->object = object;
  frame->age = 0;
  if (UNLIKELY(engine->observer)) {
    frame->attention = true;
    engine->observer->begin_call(engine->observer->user, frame);
  }
}

HOT_INLINE void call_end(Engine *engine, Frame *frame) {
  if (UNLIKELY(frame->attention)) call_end_slowly(engine, frame);
  frame->object = NULL;
}

// The running call raised an error. For on_create and get_world it becomes engine->failure.
COLD void call_fail(Engine *engine, Frame *frame, const char *message, const char *traceback);

typedef enum Outcome { OUTCOME_DONE, OUTCOME_WAITING, OUTCOME_FAILED } Outcome;

Outcome call_defined_hook(Engine *engine, Object *object, Callback hook,
                          const Arguments *arguments);

// Runs a hook if the object has it. The caller holds the object if it uses it afterwards.
HOT_INLINE Outcome call_hook(Engine *engine, Object *object, Callback hook,
                             const Arguments *arguments) {
  bool defined = class_has_hook(object->cls, hook) ||
                 (hook != ON_CREATE && engine->runner->has_own_hook(engine, object, hook));
  return defined ? call_defined_hook(engine, object, hook, arguments) : OUTCOME_DONE;
}

// The frame that lets a dead object keep its nodes, or NULL.
Frame *frame_holding(const Engine *engine, const Object *object);
// Valid, or destroyed while its own callback still runs.
static inline bool object_is_usable(const Engine *engine, const Object *object) {
  return object_is_valid(object) || frame_holding(engine, object);
}
