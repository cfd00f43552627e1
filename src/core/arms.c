// Waits that have arms: wait_for, wait_any and wait_all.
//
// The task counts the arms that are still open. wait_all is decided when the last one finishes, and
// the others when the first does. wait_all is stranded when any arm can no longer finish, and the
// others when none can. A decision drops the arms: events and watched tasks at once, and the wait's
// own tasks by cancelling them. Each of those stays on the list until it has been closed, which
// holds the caller back until then.
#include "core/events.h"

static Arm *arm_at(Link *link) { return CONTAINER_OF(link, Arm, link); }

static Arm *arm_new(Engine *engine, Task *caller, uint32_t index) {
  Arm *arm = pool_take(&engine->arms, engine->memory);
  if (!arm) {
    engine_fail_memory(engine);
    return NULL;
  }
  *arm = (Arm){.serial = engine_serial(engine), .caller = caller, .index = index};
  list_init(&arm->watching);
  list_append(&caller->arms, &arm->link);
  return arm;
}

static bool is_own_task(const Arm *arm) { return arm->task && arm->task->as_arm == arm; }

void arm_free(Engine *engine, Arm *arm) {
  if (arm->event) event_remove_wait(engine, arm);
  if (is_own_task(arm)) arm->task->as_arm = NULL;
  list_remove(&arm->watching);
  list_remove(&arm->link);
  pool_give(&engine->arms, arm);
}

// The arms that are only watched go first, so that no cancel below can reach one of them.
void task_drop_arms(Engine *engine, Task *task) {
  LIST_EACH (link, &task->arms) {
    if (!is_own_task(arm_at(link))) arm_free(engine, arm_at(link));
  }
  LIST_EACH (link, &task->arms) task_cancel(engine, arm_at(link)->task);
}

void task_abandon_wait(Engine *engine, Task *task) {
  task->is_waiting = false;
  task_stop_waiting(engine, task);
  LIST_EACH (link, &task->arms) arm_free(engine, arm_at(link));
}

// ---- Deciding ----

static void decide(Engine *engine, Task *task, Verdict verdict) {
  task->verdict = (uint8_t)verdict;
  task_stop_waiting(engine, task);
  task_advance(engine, task, false);
}

// Takes over the text.
static void strand(Engine *engine, Task *task, Text *cause) {
  memory_free_string(engine->memory, task->cause);
  task->cause = cause->failed ? NULL : memory_copy_string(engine->memory, text_string(cause));
  text_free(cause);
  decide(engine, task, VERDICT_STRANDED);
}

void task_finish_arm(Engine *engine, Task *task, uint32_t index, const Arguments *values) {
  if (!task_is_open(task)) return;
  if (values && !engine->runner->give_values(engine, task, index, values)) {
    strand(engine, task, &(Text){.memory = engine->memory, .failed = true});
  } else if (task->kind != WAIT_ALL || !--task->open_arms) {
    task->winner = index;
    decide(engine, task, VERDICT_FINISHED);
  }
}

void task_lose_arm(Engine *engine, Task *task, const char *format, ...) {
  if (!task_is_open(task) || (task->kind != WAIT_ALL && --task->open_arms)) return;
  Text cause = {.memory = engine->memory};
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&cause, format, arguments);
  va_end(arguments);
  strand(engine, task, &cause);
}

void task_lose_waiter(Engine *engine, Task *task, const Object *waiter) {
  if (!task_is_open(task)) return;
  Text cause = {.memory = engine->memory};
  object_add_name(waiter, &cause);
  text_add(&cause, ", which it was called on, was destroyed");
  strand(engine, task, &cause);
}

// ---- Adding ----

bool task_add_event(Engine *engine, Task *task, uint32_t index, Event *event) {
  Arm *arm = arm_new(engine, task, index);
  return arm && event_add_wait(engine, event, arm);
}

bool task_watch(Engine *engine, Task *task, uint32_t index, Task *watched) {
  const Task *above = task;
  while (above != watched && above->as_arm) above = above->as_arm->caller;
  if (above == watched) return engine_fail(engine, "a task cannot wait for itself");
  Arm *arm = arm_new(engine, task, index);
  if (!arm) return false;
  arm->task = watched;
  list_append(&watched->watchers, &arm->watching);
  return true;
}

bool task_start_arm(Engine *engine, Task *task, uint32_t index, Object *owner,
                    const Arguments *arguments) {
  if (task->depth == MAX_ARM_DEPTH) {
    return engine_fail(engine, "arms nest more than %d deep, which is the limit", MAX_ARM_DEPTH);
  }
  Arm *arm = arm_new(engine, task, index);
  Call call;
  if (!arm || !call_push(engine, &call, CALL_ARM)) return false;
  call.arguments = arguments;
  call_begin(engine, &call, owner);
  Task *own = arm->task = task_new(engine, &call);
  if (own) {
    own->as_arm = arm;
    own->depth = task->depth + 1;
    engine->runner->run_task(engine, &call, arguments);
  }
  call_end(engine, &call);
  call_pop(engine, &call);
  return own;
}

// ---- The end of a task that others wait for ----

static Arm *first_watcher(const Task *task) {
  return CONTAINER_OF(task->watchers.next, Arm, watching);
}

void task_return(Engine *engine, Task *task, const Arguments *results) {
  if (task->is_cancelled) return;
  while (!list_is_empty(&task->watchers)) {
    Arm arm = *first_watcher(task);
    arm_free(engine, first_watcher(task));
    task_finish_arm(engine, arm.caller, arm.index, results);
  }
  if (!task->as_arm) return;
  Arm arm = *task->as_arm;
  arm_free(engine, task->as_arm);
  task_finish_arm(engine, arm.caller, arm.index, results);
}

bool task_hand_up_error(Engine *engine, Task *task, const Arguments *error) {
  Task *caller = task->as_arm ? task->as_arm->caller : NULL;
  if (!caller || !task_is_open(caller) ||
      !engine->runner->give_values(engine, caller, ERROR_OF_AN_ARM, error))
    return false;
  decide(engine, caller, VERDICT_FAILED);
  return true;
}

void task_leave_watchers(Engine *engine, Task *task, const char *fate) {
  while (!list_is_empty(&task->watchers)) {
    Task *caller = first_watcher(task)->caller;
    arm_free(engine, first_watcher(task));
    task_lose_arm(engine, caller, "the task that it waits for %s", fate);
  }
}

// If the caller is still waiting, the arm was stopped in a way that could not be handed up.
void task_leave_caller(Engine *engine, Task *task) {
  Task *caller = task->as_arm->caller;
  arm_free(engine, task->as_arm);
  if (task_is_open(caller)) {
    Text cause = {.memory = engine->memory};
    text_add(&cause,
             task->is_cancelled ? "one of its arms was cancelled" : "one of its arms failed");
    strand(engine, caller, &cause);
  } else if (list_is_empty(&caller->arms)) {
    task_advance(engine, caller, true);
  }
}
