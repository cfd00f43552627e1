// A task is a callback that has waited, was started by start_task, or is an arm of another's wait.
// tasks.c has a task's life, and arms.c the waits that have arms.
#pragma once

#include "core/calls.h"
#include "core/clock.h"

typedef enum WaitKind { WAIT_DELAY, WAIT_UNTIL, WAIT_FOR, WAIT_ANY, WAIT_ALL } WaitKind;

typedef enum Verdict {
  VERDICT_OPEN, // also at the end of a delay, which has nothing to decide
  VERDICT_FINISHED,
  VERDICT_FAILED,   // a function arm raised an error, which the runner has been given
  VERDICT_STRANDED, // it can never end; Task.cause says why
} Verdict;

// One thing that a wait is waiting for: an event, a task that it watches, or a task of its own. A
// deadline is the task's alarm instead.
struct Arm {
  uint64_t serial;
  Task *caller;
  Link link;      // in the caller's arms
  uint32_t index; // the runner's number for it
  Event *event;
  size_t place; // among the event's entries
  Task *task;
  Link watching; // in that task's watchers, unless it is the arm's own
};

struct Task {
  uint64_t serial;
  Ref object;  // whose callback it is, also once it has left that object's work
  Ref timer;   // the looping timer that it is a firing of
  Cell handle; // the runner's value for it, or 0
  int depth;   // of arms inside arms
  Arm *as_arm;
  Link arms, watchers;
  Link queued; // in one of the engine's queues
  char *cause;
  bool holds_object; // which has ended before the task has closed, and keeps its nodes for that...
  World *last_world; // ...in this world, which it holds
  uint32_t open_arms, timed_arm, winner;

  // What each resume touches comes last, beside the runner's fields.
  Alarm alarm;
  Clock *clock; // while the alarm is set
  Callback callback;
  uint8_t kind, verdict;
  bool is_waiting;   // from task_wait until it goes on; it may still be starting its arms
  bool is_suspended; // its call has ended, so it can be resumed or closed
  bool has_waited, is_cancelled, real_time;
  Work work; // of the callback's object
  Work wait; // of the object that waits, if that is another
};

typedef struct Wait {
  WaitKind kind;
  Object *waiter;
  Clock *clock; // NULL for no deadline
  int64_t units;
  bool real_time;
  uint32_t arm_count, timed_arm; // the deadline counts as one arm, with this index
} Wait;

// Runs the runner's task at once, up to its first wait. `started` is set before it runs. It takes
// over `handle`, also when it fails.
bool task_start(Engine *engine, Object *owner, const Arguments *arguments, Cell handle,
                Ref *started);
// Registers a wait of the running call. The runner adds its arms and then suspends the call, unless
// task_may_go_on. If the call's object is ending, call_end cancels it.
bool task_wait(Engine *engine, Call *call, const Wait *wait);
// Ends the wait and begins the call that resumes it.
void task_wake(Engine *engine, Call *call, Task *task);
// A running task goes on to its next wait. A waiting one is queued for tasks_settle, after its
// arms.
void task_cancel(Engine *engine, Task *task);
// Cancels the task that the arm belongs to in the end, and so all of its arms.
void task_cancel_root(Engine *engine, Task *task);
// Cancels it and takes it off its owner's list, also while it runs.
void task_disown(Engine *engine, Task *task);

// Closes the cancelled tasks, and then resumes those whose waits are decided.
void tasks_settle(Engine *engine);
// After a decision in the middle of a batch: begins the call that resumes the task, if it can go
// on.
bool task_wake_if_ready(Engine *engine, Call *call, Task *task);
// For call_end.
void task_leave_call(Engine *engine, Call *call);

// ---- Arms. A failure to add one leaves the wait to task_abandon_wait. ----

bool task_add_event(Engine *engine, Task *task, uint32_t index, Event *event);
bool task_watch(Engine *engine, Task *task, uint32_t index, Task *watched);
// Runs the runner's task as an arm, up to its first wait.
bool task_start_arm(Engine *engine, Task *task, uint32_t index, Object *owner,
                    const Arguments *arguments);
// An arm has finished, with values that may be NULL, or is known never to finish.
void task_finish_arm(Engine *engine, Task *task, uint32_t index, const Arguments *values);
PRINTF_LIKE(3, 4) void task_lose_arm(Engine *engine, Task *task, const char *format, ...);
// The whole wait can never end, since that object is destroyed.
void task_lose_waiter(Engine *engine, Task *task, const Object *waiter);
// Takes back a wait that has not been suspended, so that the runner can raise an error instead.
void task_abandon_wait(Engine *engine, Task *task);

// The runner calls these when a task's function ends. The second gives false if no caller takes the
// error, and the runner then reports it.
void task_return(Engine *engine, Task *task, const Arguments *results);
bool task_hand_up_error(Engine *engine, Task *task, const Arguments *error);

// Between tasks.c, arms.c and events.c.
Task *task_new(Engine *engine, Call *call);
void task_stop_waiting(Engine *engine, Task *task);
void task_advance(Engine *engine, Task *task, bool goes_first);
void task_drop_arms(Engine *engine, Task *task);
void task_leave_watchers(Engine *engine, Task *task, const char *fate);
void task_leave_caller(Engine *engine, Task *task);
void arm_free(Engine *engine, Arm *arm);

static inline bool task_is_open(const Task *task) {
  return task->is_waiting && !task->verdict && !task->is_cancelled;
}

// Its teardown is about to cancel or strand the task.
static inline bool task_has_ending_object(const Task *task) {
  return !object_is_live(task->work.owner) ||
         (task->wait.owner && !object_is_live(task->wait.owner));
}

// Whether its wait is decided, and the arms that lost have been closed.
static inline bool task_may_go_on(const Task *task) {
  return task->verdict && !task->is_cancelled && list_is_empty(&task->arms);
}

static inline bool task_is_running(Ref ref) {
  const Task *task = ref_get(ref);
  return task && !task->is_cancelled;
}
