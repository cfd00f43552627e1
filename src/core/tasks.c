// A task's life: it runs, waits, is resumed, and ends or is cancelled.
//
// Nothing is resumed or closed at the moment that this becomes due, since that may be deep inside a
// teardown. The task goes on one of three queues: cancelled, ready, or stranded. tasks_settle
// empties them at the next safe point, which is the end of a callback, of a cancel or of a
// teardown. It loops, so a long chain of tasks that wake each other does not deepen the C stack.
//
// A task is queued only once it is suspended and has no arms left. That one rule makes losers close
// before their caller goes on, and cancelled arms close innermost first.
#include "core/tasks.h"

#include "core/delays.h"
#include "core/search.h"
#include "core/ticks.h"
#include "core/timers.h"

#include <string.h>

// A task may close only after its object is gone, as when an arm of it is still running. Its
// <close> variables can use that object's nodes all the same.
static void keep_object(Engine *engine, Task *task, Object *object) {
  task->holds_object = true;
  task->last_world = search_without_overrides(engine, object);
  if (task->last_world) object_hold(&task->last_world->object);
  object_hold(object);
  object_pin(engine, object);
}

static void release_object(Engine *engine, Object *object, World *last_world) {
  object_unpin(engine, object);
  object_release(engine, object);
  if (last_world) object_release(engine, &last_world->object);
}

// In pieces, which a compiler makes into plain stores and not a call of memset.
HOT_INLINE void clear_task(Task *task) {
  enum { PIECE = 64 };
#pragma GCC unroll 8
  for (size_t at = 0; at < sizeof *task; at += PIECE)
    memset((char *)task + at, 0, sizeof *task - at < PIECE ? sizeof *task - at : PIECE);
}

HOT_INLINE Task *make_task(Engine *engine, Call *call) {
  if (!object_extra(engine, call->object)) return NULL;
  Task *task = pool_take(&engine->tasks, engine->memory);
  if (!task) {
    engine_fail_memory(engine);
    return NULL;
  }
  clear_task(task);
  task->serial = engine_serial(engine);
  task->object = ref_to(call->object);
  task->callback = call->callback;
  task->alarm.kind = ALARM_TASK;
  task->is_cancelled = !object_is_live(call->object);
  list_init(&task->arms);
  list_init(&task->watchers);
  list_init(&task->queued);
  if (!task->is_cancelled) work_add(engine, &task->work, call->object, WORK_TASK);
  if (task->is_cancelled) keep_object(engine, task, call->object);
  call->attention = true;
  return call->task = task;
}

Task *task_new(Engine *engine, Call *call) { return make_task(engine, call); }

bool task_start(Engine *engine, Object *owner, const Arguments *arguments, Cell handle,
                Ref *started) {
  Call call;
  Task *task = NULL;
  if (call_push(engine, &call, CALL_TASK)) {
    call.arguments = arguments;
    call_begin(engine, &call, owner);
    task = task_new(engine, &call);
    *started = ref_to(task);
    if (task) {
      task->handle = handle;
      engine->runner->run_task(engine, &call, arguments);
    }
    call_end(engine, &call);
    call_pop(engine, &call);
  }
  if (!task && handle) engine->runner->release(engine, handle);
  return task;
}

// ---- Waiting ----

// A tick or a looping timer is skipped for as long as its last call waits.
static void block_origin(Engine *engine, Call *call, Task *task) {
  if (call->callback == ON_TICK) ticks_set_flag(engine, call->object, OBJECT_TICK_WAITING, true);
  if (call->callback != CALL_TIMER) return;
  task->timer = (Ref){call->timer, call->timer_serial};
  Timer *timer = ref_get(task->timer);
  if (timer) timer->waiting_firing = ref_to(task);
}

Task *task_for_first_wait(Engine *engine, Call *call) {
  Task *task = make_task(engine, call);
  if (task) block_origin(engine, call, task);
  return task;
}

HOT_INLINE void disarm(Engine *engine, Task *task) {
  if (task->clock) clock_disarm(task->clock, task->real_time, &task->alarm);
  task->clock = NULL;
  work_remove(engine, &task->wait);
}

void task_stop_waiting(Engine *engine, Task *task) {
  disarm(engine, task);
  task_drop_arms(engine, task);
}

HOT_INLINE bool arm(Engine *engine, Task *task, const Wait *wait) {
  if (UNLIKELY(wait->waiter != task->work.owner)) {
    if (!object_extra(engine, wait->waiter)) return false;
    work_add(engine, &task->wait, wait->waiter, WORK_WAIT);
  }
  if (!wait->clock) return true;
  task->clock = wait->clock;
  task->real_time = wait->real_time;
  return clock_arm(engine, wait->clock, wait->real_time, &task->alarm, wait->units);
}

static COLD void refuse_wait(Engine *engine, Call *call, const Wait *wait) {
  if (!object_is_live(call->object)) {
    task_cancel(engine, call->task);
  } else if (!object_is_live(wait->waiter)) {
    task_lose_waiter(engine, call->task, wait->waiter);
  } else if (!call->task->is_cancelled) { // the clock's game is ending
    task_cancel_root(engine, call->task);
  }
}

bool task_wait(Engine *engine, Call *call, const Wait *wait) {
  Task *task = call->task ? call->task : task_for_first_wait(engine, call);
  if (!task) return false;
  task->kind = (uint8_t)wait->kind;
  task->verdict = VERDICT_OPEN;
  task->is_waiting = true;
  if (wait->kind >= WAIT_FOR) {
    task->open_arms = wait->arm_count;
    task->timed_arm = wait->timed_arm;
  }
  bool has_time = !wait->clock || game_is_live(CONTAINER_OF(wait->clock, Game, clock));
  if (UNLIKELY(task->is_cancelled || !has_time || !object_is_live(call->object) ||
               !object_is_live(wait->waiter))) {
    refuse_wait(engine, call, wait);
  } else if (UNLIKELY(!arm(engine, task, wait))) {
    task_abandon_wait(engine, task);
    return false;
  }
  return true;
}

void task_wake(Engine *engine, Call *call, Task *task) {
  disarm(engine, task);
  task->is_waiting = task->is_suspended = false;
  call->task = task;
  call->callback = task->callback;
  call->attention = true;
  call_begin(engine, call, task->work.owner);
}

// ---- Ending ----

HOT_INLINE void leave_owner(Engine *engine, Task *task) {
  Object *owner = task->work.owner;
  if (!owner) return;
  if (task->callback == ON_TICK) ticks_set_flag(engine, owner, OBJECT_TICK_WAITING, false);
  if (UNLIKELY(task->is_cancelled)) {
    if (task->callback == ON_INIT) start_lose_init(engine, owner);
    keep_object(engine, task, owner);
  }
  work_remove(engine, &task->work);
}

HOT_INLINE void task_free(Engine *engine, Task *task) {
  if (UNLIKELY(task->as_arm)) task_leave_caller(engine, task);
  if (task->handle) engine->runner->release_task(engine, task);
  if (task->cause) memory_free_string(engine->memory, task->cause);
  if (task->holds_object) release_object(engine, task->object.record, task->last_world);
  pool_give(&engine->tasks, task);
}

void task_advance(Engine *engine, Task *task, bool goes_first) {
  if (!task->is_suspended) return;
  if (task->is_cancelled) leave_owner(engine, task);
  if (!list_is_empty(&task->arms) || (!task->is_cancelled && !task->verdict)) return;
  Link *queue = task->is_cancelled                  ? &engine->cancelled_tasks
                : task->verdict == VERDICT_STRANDED ? &engine->stranded_tasks
                                                    : &engine->ready_tasks;
  list_remove(&task->queued);
  list_append(goes_first && task->is_cancelled ? queue->next : queue, &task->queued);
  engine->has_queued_tasks = true;
}

void task_cancel(Engine *engine, Task *task) {
  if (task->is_cancelled) return;
  task->is_cancelled = true;
  task_stop_waiting(engine, task);
  task_advance(engine, task, false);
  task_leave_watchers(engine, task, "was cancelled");
}

void task_cancel_root(Engine *engine, Task *task) {
  Task *root = task;
  while (root->as_arm && task_is_open(root->as_arm->caller)) root = root->as_arm->caller;
  task_cancel(engine, root);
}

void task_disown(Engine *engine, Task *task) {
  task_cancel(engine, task);
  leave_owner(engine, task);
}

HOT_INLINE void end_task(Engine *engine, Task *task) {
  if (UNLIKELY(task->is_waiting)) task_abandon_wait(engine, task);
  if (!list_is_empty(&task->watchers)) task_leave_watchers(engine, task, "failed");
  leave_owner(engine, task);
  task_free(engine, task);
}

static COLD void end_waiting_init(Engine *engine, Task *task, Outcome outcome) {
  Object *object = task->work.owner;
  object_hold(object);
  end_task(engine, task);
  start_end_init(engine, object, outcome);
  object_release(engine, object);
}

void task_leave_call(Engine *engine, Call *call) {
  Task *task = call->task;
  call->task = NULL;
  bool is_init = UNLIKELY(task->callback == ON_INIT) && !task->is_cancelled;
  if (LIKELY(task->is_waiting && !call->failed)) {
    if (is_init && !task->has_waited) start_note_wait(engine, task);
    task->is_suspended = task->has_waited = true;
    if (UNLIKELY(task->is_cancelled || task->verdict)) task_advance(engine, task, false);
  } else if (is_init && task->has_waited) {
    end_waiting_init(engine, task, call->failed ? OUTCOME_FAILED : OUTCOME_DONE);
  } else {
    end_task(engine, task);
  }
}

// ---- The queues ----

// With no room to nest, the tasks stay queued until an outer call ends.
static bool has_room_to_nest(Engine *engine) {
  Call *call = engine->call;
  if (!call || (call->depth < MAX_NESTING && !engine->abandoning)) return true;
  for (; call; call = call->parent) call->attention = true;
  return false;
}

static Task *take_first(Link *queue) {
  Task *task = CONTAINER_OF(queue->next, Task, queued);
  list_remove(&task->queued);
  return task;
}

static void call_keep_object(Call *call, World *last_world) {
  call->holds_object = call->attention = true;
  call->last_world = last_world;
  if (last_world) object_hold(&last_world->object);
  object_hold(call->object);
}

static void close_first(Engine *engine) {
  Call call;
  if (!call_push(engine, &call, CALL_CLOSE)) return;
  Task *task = take_first(&engine->cancelled_tasks);
  Object *owner = task->object.record;
  bool may_close = chain_admits(engine, owner, task->serial, CALL_CLOSE);
  object_hold(owner);
  call_begin(engine, &call, owner);
  if (!object_is_valid(owner) && !call_holding(engine, owner))
    call_keep_object(&call, task->last_world);
  engine->runner->close_task(engine, may_close ? &call : NULL, task);
  task_free(engine, task);
  call_end(engine, &call);
  call_pop(engine, &call);
  object_release(engine, owner);
}

// A <close> that cancels another task only adds to the queue.
static void close_cancelled(Engine *engine) {
  if (engine->closing_tasks || list_is_empty(&engine->cancelled_tasks)) return;
  engine->closing_tasks = true;
  Chain chain;
  chain_enter(engine, &chain);
  while (!list_is_empty(&engine->cancelled_tasks) && has_room_to_nest(engine)) close_first(engine);
  chain_leave(engine, &chain);
  engine->closing_tasks = false;
}

// Moves the tasks that may be resumed now to the end of the list.
static void gather_ready(Engine *engine, Link *list) {
  close_cancelled(engine);
  list_splice(list, &engine->ready_tasks);
  if (!engine->teardowns && !engine->holds_stranded) list_splice(list, &engine->stranded_tasks);
}

// The list is this loop's own, so a callback that settles tasks itself resumes only what it has
// decided. A task whose owner is ending is passed over, since that teardown is about to cancel it.
static void resume_ready(Engine *engine, Link *list) {
  Call call;
  if (!call_push(engine, &call, CALL_TASK)) return;
  call.is_settling = true;
  Chain chain;
  chain_enter(engine, &chain);
  for (; !list_is_empty(list) && !engine->abandoning; gather_ready(engine, list)) {
    Task *task = take_first(list);
    if (!object_is_live(task->work.owner)) continue;
    if (!chain_admits(engine, task->work.owner, task->serial, task->callback)) {
      task_cancel(engine, task);
      continue;
    }
    task_wake(engine, &call, task);
    engine->runner->resume_task(engine, &call);
    call_end(engine, &call);
  }
  chain_leave(engine, &chain);
  call_pop(engine, &call);
}

void tasks_settle(Engine *engine) {
  if (!engine->has_queued_tasks || engine->closing_tasks) return;
  Link list;
  list_init(&list);
  gather_ready(engine, &list);
  if (!list_is_empty(&list) && has_room_to_nest(engine)) resume_ready(engine, &list);
  if (!list_is_empty(&list)) has_room_to_nest(engine);
  LIST_EACH (link, &list) task_advance(engine, CONTAINER_OF(link, Task, queued), false);
  engine->has_queued_tasks = !list_is_empty(&engine->cancelled_tasks) ||
                             !list_is_empty(&engine->ready_tasks) ||
                             !list_is_empty(&engine->stranded_tasks);
}

bool task_wake_if_ready(Engine *engine, Call *call, Task *task) {
  Ref ref = ref_to(task);
  close_cancelled(engine);
  if (ref_get(ref) && task->is_suspended && task_may_go_on(task) &&
      task->verdict != VERDICT_STRANDED && object_is_live(task->work.owner)) {
    list_remove(&task->queued);
    task_wake(engine, call, task);
    return true;
  }
  tasks_settle(engine);
  return false;
}
