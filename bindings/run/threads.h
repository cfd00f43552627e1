// The pooled coroutines in which callbacks run, so that any of them can wait. Nothing here raises.
#pragma once

#include "bindings/model/instances.h"

#include <string.h>

// Lua allows about 200 nested C calls, which keeps it within this much of the C stack.
enum { LUA_STACK_BYTES = 640 << 10 };

// Each nested callback costs a few of those calls, so past this depth the count starts again, if
// the stack has room for that.
enum { ALWAYS_COUNTED_DEPTH = 8 };

// While a task waits, its coroutine is kept in the core's record. While it is still starting its
// arms, the record has their inbox instead.
typedef struct ScriptTask {
  Task core;
  Thread thread;
  uintptr_t stack_hint, frame_hint; // what resuming it will touch, so that it can be fetched ahead
} ScriptTask;

HOT_INLINE Thread *thread_of(Task *task) { return &((ScriptTask *)task)->thread; }

// False when memory is refused, with engine->failure set and `thread` left as it was.
bool thread_make(Vm *vm, Thread *thread);
// Gives the thread the caller's debug hook, so that debuggers and coverage tools follow callbacks.
void thread_follow_debugger(Vm *vm, lua_State *thread);
typedef struct Hook {
  lua_Hook function;
  int mask, count;
} Hook;

// A hook that a callback has set or removed is the program's, and not that of whichever coroutine
// it ran in.
void thread_share_hook(Vm *vm, const Call *call, lua_State *thread, Hook before);
bool has_stack_for_lua(Vm *vm);
// Reports why the call stopped short, closes its variables and drops the thread.
void thread_fail(Vm *vm, Call *call, Thread thread, int status);
// Closes the variables of a cancelled wait, and lets go of its thread.
void thread_close(Vm *vm, Call *call, Task *task);
// The call's task has returned that many values.
void task_keep_results(Vm *vm, Call *call, lua_State *thread, int count);

HOT_INLINE bool thread_take(Vm *vm, Thread *thread) {
  if (LIKELY(vm->idle_threads.count)) {
    *thread = vm->idle_threads.items[--vm->idle_threads.count];
  } else if (!thread_make(vm, thread)) {
    return false;
  }
  if (UNLIKELY(vm->is_debugged || lua_gethookmask(vm->caller))) {
    thread_follow_debugger(vm, thread->state);
  }
  return true;
}

HOT_INLINE void thread_give(Vm *vm, Thread thread) {
  if (!ARRAY_PUSH(vm->engine.memory, &vm->idle_threads, thread)) cell_release(vm, thread.cell);
}

// The runner's own values are the top `count` of the thread in `values`.
HOT_INLINE int push_arguments(lua_State *L, Vm *vm, const Arguments *arguments) {
  if (!arguments) return 0;
  if (arguments->object) push_object(L, vm, arguments->object);
  if (arguments->reason) vm_push(L, vm, FIRST_REASON_NAME + (int)arguments->reason);
  for (int i = 0; i < arguments->count; i++) {
    lua_pushvalue(arguments->values, i - arguments->count);
    lua_xmove(arguments->values, L, 1);
  }
  return (arguments->object != NULL) + (arguments->reason != END_NONE) + arguments->count;
}

// For thread_resume. The second is for a thread that may have a debug hook already.
HOT_INLINE int resume_in_call(Vm *vm, Call *call, lua_State *thread, int count, int *results) {
  bool counts_afresh = UNLIKELY(call->depth > ALWAYS_COUNTED_DEPTH) && has_stack_for_lua(vm);
  void *previous = call->thread;
  call->thread = thread;
  int status = lua_resume(thread, counts_afresh ? NULL : vm->caller, count, results);
  call->thread = previous;
  return status;
}
COLD int resume_with_debugger(Vm *vm, Call *call, lua_State *thread, int count, int *results);

// Runs the thread until it returns, waits or fails. `results` gets how many values it left.
HOT_INLINE int thread_resume(Vm *vm, Call *call, lua_State *thread, int count, int *results) {
  if (UNLIKELY(vm->is_debugged)) return resume_with_debugger(vm, call, thread, count, results);
  int status = resume_in_call(vm, call, thread, count, results);
  if (UNLIKELY(lua_gethookmask(thread))) thread_share_hook(vm, call, thread, (Hook){0});
  return status;
}

// A coroutine's stack and newest call frame have no public address, so they are read from where
// Lua keeps them in its lua_State. They are only ever prefetched: a wrong guess costs just speed.
HOT_INLINE void task_keep_thread(ScriptTask *task, Thread thread) {
  enum { TOP_WORD = 2, FRAME_WORD = 4 };
  const char *words = (const char *)thread.state;
  memcpy(&task->stack_hint, words + TOP_WORD * sizeof(void *), sizeof(uintptr_t));
  memcpy(&task->frame_hint, words + FRAME_WORD * sizeof(void *), sizeof(uintptr_t));
  task->thread = thread;
}

// After thread_resume: the thread goes back to the pool, to its waiting task, or away.
HOT_INLINE void thread_settle(Vm *vm, Call *call, Thread thread, int status, int results) {
  if (LIKELY(status == LUA_OK)) {
    const Task *task = call->task;
    if (task && (task->handle || task->as_arm)) task_keep_results(vm, call, thread.state, results);
    if (results) lua_settop(thread.state, 0);
    thread_give(vm, thread);
  } else if (LIKELY(status == LUA_YIELD && call->task && call->task->is_waiting)) {
    task_keep_thread((ScriptTask *)call->task, thread);
  } else {
    thread_fail(vm, call, thread, status);
  }
}
