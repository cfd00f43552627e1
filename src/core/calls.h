// The stack of running callbacks. One Call serves a whole batch, such as a frame's ticks, and is
// reused for each callback in it.
#pragma once

#include "core/object.h"

#include <stdatomic.h>

struct Call {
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
  bool is_settling;             // it is the loop of tasks_settle
  union {                       // which function is beginning, for an observer
    const Arguments *arguments; // of a new task
    const Listener *listener;
  };
  World *answer;
  void *volatile thread; // where the runner is running it, for a watchdog to interrupt
  Call *parent;
  int depth;
};

COLD void call_refuse(Engine *engine);
void call_end_slowly(Engine *engine, Call *call);

// False if callbacks are nested too deep. The error has been reported, and there is nothing to pop.
HOT_INLINE bool call_push(Engine *engine, Call *call, Callback callback) {
  Call *parent = engine->call;
  int depth = parent ? parent->depth + 1 : 1;
  if (UNLIKELY(depth > MAX_NESTING || engine->abandoning)) {
    call_refuse(engine);
    return false;
  }
  *call = (Call){.callback = callback, .parent = parent, .depth = depth};
  atomic_signal_fence(memory_order_release);
  engine->call = call;
  return true;
}

HOT_INLINE void call_pop(Engine *engine, Call *call) {
  engine->call = call->parent;
  if (call->depth == 1) engine->abandoning = false;
}

// A file's top level is on the stack for the watchdog's sake, and does not count as nesting.
static inline void call_push_file(Engine *engine, Call *call, void *thread) {
  Call *parent = engine->call;
  *call = (Call){.callback = CALL_FILE,
                 .thread = thread,
                 .parent = parent,
                 .depth = parent ? parent->depth : 0};
  atomic_signal_fence(memory_order_release);
  engine->call = call;
}

static inline void call_pop_file(Engine *engine, Call *call) { engine->call = call->parent; }

HOT_INLINE void call_begin(Engine *engine, Call *call, Object *object) {
  call->object = object;
  call->age = 0;
  if (UNLIKELY(engine->observer)) {
    call->attention = true;
    engine->observer->begin_call(engine->observer->user, call);
  }
}

HOT_INLINE void call_end(Engine *engine, Call *call) {
  if (UNLIKELY(call->attention)) call_end_slowly(engine, call);
  call->object = NULL;
}

// The running call raised an error. For on_create, on_migrate and get_world it becomes
// engine->failure.
COLD void call_fail(Engine *engine, Call *call, const char *message, const char *traceback);

// The looping timer that the call is a firing of, or NULL.
Timer *call_timer(const Call *call);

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

// The call that lets a dead object keep its nodes, or NULL.
Call *call_holding(const Engine *engine, const Object *object);
// Valid, or destroyed while its own callback still runs.
static inline bool object_is_usable(const Engine *engine, const Object *object) {
  return object_is_valid(object) || call_holding(engine, object);
}
