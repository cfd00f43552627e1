#include "core/tasks.h"

#include "core/events.h"
#include "core/ticks.h"
#include "core/timers.h"

static Task *task_new(Engine *engine, Call *call) {
  if (!object_extra(engine, call->object)) return NULL;
  Task *task = pool_take(&engine->tasks, engine->memory);
  if (!task) {
    engine_fail_memory(engine);
    return NULL;
  }
  *task = (Task){.serial = engine_serial(engine), .callback = call->callback};
  task->alarm.kind = ALARM_TASK;
  task->is_cancelled = !object_is_live(call->object);
  list_init(&task->work.link);
  if (!task->is_cancelled) work_add(engine, &task->work, call->object, WORK_TASK);
  call->attention = true;
  return call->task = task;
}

// A tick or a looping timer is skipped for as long as its last call waits.
static void block_origin(Engine *engine, Call *call, Task *task) {
  if (call->callback == ON_TICK) ticks_set_flag(engine, call->object, OBJECT_TICK_WAITING, true);
  if (call->callback != CALL_TIMER) return;
  task->timer = (Ref){call->timer, call->timer_serial};
  Timer *timer = ref_get(task->timer);
  if (timer) timer->waiting_firing = ref_to(task);
}

HOT_INLINE void end_wait(Engine *engine, Task *task) {
  task->is_waiting = false;
  if (task->clock) clock_disarm(task->clock, task->real_time, &task->alarm);
  task->clock = NULL;
  if (UNLIKELY(task->listener)) listener_end(engine, task->listener);
  work_remove(engine, &task->wait);
}

static void leave_owner(Engine *engine, Task *task) {
  Object *owner = task->work.owner;
  if (owner && task->callback == ON_TICK) ticks_set_flag(engine, owner, OBJECT_TICK_WAITING, false);
  work_remove(engine, &task->work);
}

bool task_start(Engine *engine, Object *owner, const Arguments *arguments, Ref *started) {
  Call call;
  if (!call_push(engine, &call, CALL_TASK)) return false;
  call_begin(engine, &call, owner);
  Task *task = task_new(engine, &call);
  *started = ref_to(task);
  if (task) engine->runner->run_task(engine, &call, arguments);
  call_end(engine, &call);
  call_pop(engine, &call);
  return task;
}

HOT_INLINE bool register_wait(Engine *engine, Task *task, const Wait *wait) {
  if (UNLIKELY(wait->waiter != task->work.owner)) {
    if (!object_extra(engine, wait->waiter)) return false;
    work_add(engine, &task->wait, wait->waiter, WORK_WAIT);
  }
  if (wait->event && !event_bind_wait(engine, wait->event, task)) return false;
  if (!wait->clock) return true;
  task->clock = wait->clock;
  task->real_time = wait->real_time;
  return clock_arm(engine, wait->clock, wait->real_time, &task->alarm, wait->units);
}

bool task_wait(Engine *engine, Call *call, const Wait *wait) {
  Task *task = call->task;
  if (UNLIKELY(!task)) {
    task = task_new(engine, call);
    if (!task) return false;
    block_origin(engine, call, task);
  }
  bool has_time = !wait->clock || game_is_live(CONTAINER_OF(wait->clock, Game, clock));
  if (UNLIKELY(task->is_cancelled || !has_time || !object_is_live(call->object) ||
               !object_is_live(wait->waiter))) {
    task->is_cancelled = true;
  } else if (!register_wait(engine, task, wait)) {
    end_wait(engine, task);
    return false;
  }
  task->is_waiting = true;
  return true;
}

void task_wake(Engine *engine, Call *call, Task *task) {
  end_wait(engine, task);
  call->task = task;
  call->callback = task->callback;
  call->attention = true;
  call_begin(engine, call, task->work.owner);
}

// From here on the task's own link serves the queue of cancelled tasks.
static void queue_for_closing(Engine *engine, Task *task, Object *owner) {
  end_wait(engine, task);
  leave_owner(engine, task);
  task->closing_for = ref_to(owner);
  list_append(&engine->cancelled_tasks, &task->work.link);
}

void task_cancel(Engine *engine, Task *task) {
  if (task->is_cancelled) return;
  task->is_cancelled = true;
  if (task->is_waiting) queue_for_closing(engine, task, task->work.owner);
}

void task_disown(Engine *engine, Task *task) {
  task_cancel(engine, task);
  if (task->work.owner) leave_owner(engine, task);
}

void task_leave_call(Engine *engine, Call *call) {
  Task *task = call->task;
  call->task = NULL;
  if (LIKELY(task->is_waiting && !call->failed)) {
    if (UNLIKELY(task->is_cancelled)) queue_for_closing(engine, task, call->object);
    return;
  }
  end_wait(engine, task);
  leave_owner(engine, task);
  pool_give(&engine->tasks, task);
}

static void close_first(Engine *engine) {
  Call call;
  if (!call_push(engine, &call, CALL_CLOSE)) return;
  Task *task = CONTAINER_OF(engine->cancelled_tasks.next, Task, work.link);
  list_remove(&task->work.link);
  Object *owner = ref_get(task->closing_for);
  bool may_close = chain_admits(engine, owner, task->serial, CALL_CLOSE);
  if (owner) {
    object_hold(owner);
    call_begin(engine, &call, owner);
  }
  engine->runner->close_task(engine, may_close ? &call : NULL, task);
  pool_give(&engine->tasks, task);
  if (owner) call_end(engine, &call);
  call_pop(engine, &call);
  if (owner) object_release(engine, owner);
}

// A queue, so that a <close> that cancels another task does not deepen the C stack. With no room to
// nest, the tasks stay queued until an outer call ends.
void tasks_close_cancelled(Engine *engine) {
  if (engine->closing_tasks) return;
  engine->closing_tasks = true;
  Chain chain;
  chain_enter(engine, &chain);
  while (!list_is_empty(&engine->cancelled_tasks)) {
    Call *call = engine->call;
    if (call && (call->depth == MAX_NESTING || engine->abandoning)) {
      for (; call; call = call->parent) call->attention = true;
      break;
    }
    close_first(engine);
  }
  chain_leave(engine, &chain);
  engine->closing_tasks = false;
}
