#include "core/tasks.h"

#include "core/events.h"
#include "core/ticks.h"
#include "core/timers.h"

static Task *task_new(Engine *engine, Frame *frame) {
  if (!object_extra(engine, frame->object)) return NULL;
  Task *task = pool_take(&engine->tasks, engine->memory);
  if (!task) {
    engine_fail_memory(engine);
    return NULL;
  }
  *task = (Task){.serial = engine_serial(engine), .callback = frame->callback};
  task->alarm.kind = ALARM_TASK;
  task->is_cancelled = !object_is_live(frame->object);
  list_init(&task->work.link);
  if (!task->is_cancelled) work_add(engine, &task->work, frame->object, WORK_TASK);
  frame->attention = true;
  return frame->task = task;
}

// A tick or a looping timer is skipped for as long as its last call waits.
static void block_origin(Engine *engine, Frame *frame, Task *task) {
  if (frame->callback == ON_TICK) ticks_set_flag(engine, frame->object, OBJECT_TICK_WAITING, true);
  if (frame->callback != CALL_TIMER) return;
  task->timer = (Ref){frame->timer, frame->timer_serial};
  Timer *timer = ref_get(task->timer);
  if (timer) timer->waiting_firing = ref_to(task);
}

HOT_INLINE void end_wait(Engine *engine, Task *task) {
  task->is_waiting = false;
  if (task->clock) clock_disarm(task->clock, task->real_time, &task->alarm);
  task->clock = NULL;
  if (UNLIKELY(task->binding)) binding_end(engine, task->binding);
  work_remove(engine, &task->wait);
}

static void leave_owner(Engine *engine, Task *task) {
  Object *owner = task->work.owner;
  if (owner && task->callback == ON_TICK) ticks_set_flag(engine, owner, OBJECT_TICK_WAITING, false);
  work_remove(engine, &task->work);
}

bool task_start(Engine *engine, Object *owner, const Arguments *arguments, Ref *started) {
  Frame frame;
  if (!frame_push(engine, &frame, CALL_TASK)) return false;
  call_begin(engine, &frame, owner);
  Task *task = task_new(engine, &frame);
  *started = ref_to(task);
  if (task) engine->runner->run_task(engine, &frame, arguments);
  call_end(engine, &frame);
  frame_pop(engine, &frame);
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

bool task_wait(Engine *engine, Frame *frame, const Wait *wait) {
  Task *task = frame->task;
  if (UNLIKELY(!task)) {
    task = task_new(engine, frame);
    if (!task) return false;
    block_origin(engine, frame, task);
  }
  bool has_time = !wait->clock || game_is_live(CONTAINER_OF(wait->clock, Game, clock));
  if (UNLIKELY(task->is_cancelled || !has_time || !object_is_live(frame->object) ||
               !object_is_live(wait->waiter))) {
    task->is_cancelled = true;
  } else if (!register_wait(engine, task, wait)) {
    end_wait(engine, task);
    return false;
  }
  task->is_waiting = true;
  return true;
}

void task_wake(Engine *engine, Frame *frame, Task *task) {
  end_wait(engine, task);
  frame->task = task;
  frame->callback = task->callback;
  frame->attention = true;
  call_begin(engine, frame, task->work.owner);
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

void task_leave_frame(Engine *engine, Frame *frame) {
  Task *task = frame->task;
  frame->task = NULL;
  if (LIKELY(task->is_waiting && !frame->failed)) {
    if (UNLIKELY(task->is_cancelled)) queue_for_closing(engine, task, frame->object);
    return;
  }
  end_wait(engine, task);
  leave_owner(engine, task);
  pool_give(&engine->tasks, task);
}

static void close_first(Engine *engine) {
  Frame frame;
  if (!frame_push(engine, &frame, CALL_CLOSE)) return;
  Task *task = CONTAINER_OF(engine->cancelled_tasks.next, Task, work.link);
  list_remove(&task->work.link);
  Object *owner = ref_get(task->closing_for);
  if (owner) {
    object_hold(owner);
    call_begin(engine, &frame, owner);
  }
  engine->runner->close_task(engine, &frame, task);
  pool_give(&engine->tasks, task);
  if (owner) call_end(engine, &frame);
  frame_pop(engine, &frame);
  if (owner) object_release(engine, owner);
}

// A queue, so that a <close> that cancels another task does not deepen the C stack. With no room to
// nest, the tasks stay queued until an outer call ends.
void tasks_close_cancelled(Engine *engine) {
  if (engine->closing_tasks) return;
  engine->closing_tasks = true;
  while (!list_is_empty(&engine->cancelled_tasks)) {
    Frame *frame = engine->frame;
    if (frame && (frame->depth == MAX_NESTING || engine->abandoning)) {
      for (; frame; frame = frame->parent) frame->attention = true;
      break;
    }
    close_first(engine);
  }
  engine->closing_tasks = false;
}
