// A task is a callback that has waited, or was started by start_task.
#pragma once

#include "core/calls.h"
#include "core/clock.h"

struct Task {
  uint64_t serial;
  Callback callback;
  bool is_waiting, is_cancelled, real_time;
  Alarm alarm;
  Clock *clock;       // while the alarm is set
  Listener *listener; // while it waits for an event
  Work work;          // of the callback's object
  Work wait;          // of the object that waits, if that is another
  Ref timer;          // the looping timer that it is a firing of
  Ref closing_for;    // its owner, once it is cancelled
};

typedef struct Wait {
  Object *waiter;
  Clock *clock; // NULL for no deadline
  int64_t units;
  bool real_time;
  Event *event;
} Wait;

// Runs the runner's task at once, up to its first wait. `started` is set before it runs.
bool task_start(Engine *engine, Object *owner, const Arguments *arguments, Ref *started);
// Registers a wait of the running call, which the runner then suspends. If either object is ending,
// call_end cancels it.
bool task_wait(Engine *engine, Call *call, const Wait *wait);
// Ends the wait and begins the call that resumes it.
void task_wake(Engine *engine, Call *call, Task *task);
// A running task goes on to its next wait. A waiting one is queued for tasks_close_cancelled.
void task_cancel(Engine *engine, Task *task);
// Cancels it and takes it off its owner's list, also while it runs.
void task_disown(Engine *engine, Task *task);
void tasks_close_cancelled(Engine *engine);
// For call_end.
void task_leave_call(Engine *engine, Call *call);

static inline bool task_is_running(Ref ref) {
  const Task *task = ref_get(ref);
  return task && !task->is_cancelled;
}
