// The pooled coroutines in which callbacks run, so that any of them can wait. Nothing here raises.
#pragma once

#include "bindings/host.h"

// Lua allows about 200 nested C calls, and each nested callback costs three. So a callback starts
// its own count, until this much of the C stack is in use.
enum { UNCOUNTED_STACK_BYTES = 512 << 10 };

extern const Runner LUA_RUNNER;

// False when memory is refused, with engine->failure set.
bool thread_make(Host *host, Thread *thread);
// Gives the thread the caller's debug hook, so that debuggers and coverage tools follow callbacks.
void thread_follow_debugger(Host *host, lua_State *thread);
// Reports why the call stopped short, closes its variables and drops the thread.
void thread_fail(Host *host, Frame *frame, Thread thread, int status);
// Closes the variables of a cancelled wait, and drops its thread.
void thread_close(Host *host, Frame *frame, Thread thread);
void threads_trim(Host *host);

HOT_INLINE bool thread_take(Host *host, Thread *thread) {
  if (LIKELY(host->idle_threads.count)) {
    *thread = host->idle_threads.items[--host->idle_threads.count];
  } else if (!thread_make(host, thread)) {
    return false;
  }
  if (UNLIKELY(host->is_debugged || lua_gethookmask(host->caller))) {
    thread_follow_debugger(host, thread->state);
  }
  return true;
}

HOT_INLINE void thread_give(Host *host, Thread thread) {
  if (!ARRAY_PUSH(host->engine.memory, &host->idle_threads, thread))
    cell_release(host, thread.cell);
}

// Runs the thread until it returns, waits or fails. `results` gets how many values it left.
HOT_INLINE int thread_resume(Host *host, Frame *frame, lua_State *thread, int count, int *results) {
  const char *here = __builtin_frame_address(0);
  if (frame->depth == 1) host->stack_base = here;
  bool is_deep = (uintptr_t)host->stack_base - (uintptr_t)here > UNCOUNTED_STACK_BYTES;
  void *previous = frame->thread;
  frame->thread = thread;
  int status = lua_resume(thread, is_deep ? host->caller : NULL, count, results);
  frame->thread = previous;
  return status;
}

// After thread_resume: the thread goes back to the pool, to its waiting task, or away.
HOT_INLINE void thread_settle(Host *host, Frame *frame, Thread thread, int status, int results) {
  if (LIKELY(status == LUA_OK)) {
    if (results) lua_settop(thread.state, 0);
    thread_give(host, thread);
  } else if (LIKELY(status == LUA_YIELD && frame->task && frame->task->is_waiting)) {
    frame->task->alarm.memory_hint = frame->task->thread = thread.state;
    frame->task->cell = thread.cell;
  } else {
    thread_fail(host, frame, thread, status);
  }
}
