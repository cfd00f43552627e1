#include "bindings/threads.h"

#include "bindings/topics.h"

enum { KEPT_IDLE_THREADS = 64, TRACEBACK_SLOTS = 20 };

static int make_thread(lua_State *L) {
  Thread *thread = lua_touserdata(L, 1);
  thread->state = lua_newthread(L);
  lua_sethook(thread->state, NULL, 0, 0);
  thread->cell = cell_hold(L, host_of(L), -1);
  return 0;
}

bool thread_make(Host *host, Thread *thread) { return host_protect(host, make_thread, thread); }

void threads_trim(Host *host) {
  while (host->idle_threads.count > KEPT_IDLE_THREADS) {
    cell_release(host, host->idle_threads.items[--host->idle_threads.count].cell);
  }
}

// ---- Debuggers ----

// debug.sethook keeps each thread's Lua function in this table of the registry.
static int share_hook_function(lua_State *L) {
  lua_State *thread = lua_touserdata(L, 1);
  if (lua_getfield(L, LUA_REGISTRYINDEX, "_HOOKKEY") != LUA_TTABLE) return 0;
  if (!lua_checkstack(thread, 1)) return 0;
  lua_pushthread(thread);
  lua_xmove(thread, L, 1);
  lua_pushthread(L);
  lua_rawget(L, -3);
  lua_rawset(L, -3);
  return 0;
}

void thread_follow_debugger(Host *host, lua_State *thread) {
  lua_State *caller = host->caller;
  lua_Hook hook = lua_gethook(caller);
  if (interrupt_owns_hook(hook)) return;
  host->is_debugged = true;
  if (hook && !host_protect(host, share_hook_function, thread)) return;
  lua_sethook(thread, hook, lua_gethookmask(caller), lua_gethookcount(caller));
}

// ---- Errors ----

typedef struct Report {
  lua_State *thread;
  int status;
  Text message, traceback;
} Report;

static void push_cause(lua_State *L, const Report *report) {
  if (report->status == LUA_YIELD) {
    lua_pushliteral(L, "a callback called coroutine.yield; to wait, use delay, wait_for or "
                       "wait_until");
    return;
  }
  lua_xmove(report->thread, L, 1);
  lua_pushvalue(L, -1);
  lua_xmove(L, report->thread, 1);
  push_error_text(L, -1);
}

static int describe(lua_State *L) {
  Report *report = lua_touserdata(L, 1);
  push_cause(L, report);
  size_t length = 0;
  const char *cause = lua_tolstring(L, -1, &length);
  text_add_bytes(&report->message, cause, length);
  if (lua_status(report->thread) == LUA_OK) return 0;
  if (!lua_checkstack(L, TRACEBACK_SLOTS) || !lua_checkstack(report->thread, 2)) return 0;
  luaL_traceback(L, report->thread, NULL, 0);
  text_add(&report->traceback, lua_tostring(L, -1));
  return 0;
}

static void describe_error(Host *host, Frame *frame, Report *report) {
  void *previous = frame->thread;
  frame->thread = host->caller; // a __tostring may run away too
  if (!host_protect(host, describe, report) && text_is_empty(&report->message)) {
    bool is_text = report->status != LUA_YIELD && lua_type(report->thread, -1) == LUA_TSTRING;
    text_add(&report->message,
             is_text ? lua_tostring(report->thread, -1) : text_string(&host->engine.failure));
  }
  frame->thread = previous;
}

static void report_error(Host *host, Frame *frame, lua_State *thread, int status) {
  Memory *memory = host->engine.memory;
  Report report = {thread, status, {.memory = memory}, {.memory = memory}};
  memory->reserve_users++;
  if (!frame->stopped && !host->engine.abandoning) describe_error(host, frame, &report);
  if (frame->stopped) {
    text_clear(&report.message);
    interrupt_describe(host, frame, thread, &report.message, &report.traceback);
  }
  call_fail(&host->engine, frame, text_string(&report.message), text_string(&report.traceback));
  memory->reserve_users--;
  text_free(&report.message);
  text_free(&report.traceback);
}

// Closes the thread's variables. An error that one of them raises is a new value.
static void close_variables(Host *host, Frame *frame, lua_State *thread) {
  bool has_failed = lua_status(thread) != LUA_YIELD;
  const void *error = has_failed ? lua_topointer(thread, -1) : NULL;
  void *previous = frame->thread;
  frame->stopped = frame->age = 0;
  frame->thread = thread;
  int status = lua_resetthread(thread);
  frame->thread = previous;
  if (status == LUA_OK) return;
  bool is_memory = lua_type(thread, -1) == LUA_TSTRING && status == LUA_ERRMEM && !frame->stopped;
  if (!has_failed || frame->stopped || (lua_topointer(thread, -1) != error && !is_memory)) {
    report_error(host, frame, thread, status);
  }
}

// A resume that Lua refused leaves the status as it was: a script has closed the thread itself.
void thread_fail(Host *host, Frame *frame, Thread thread, int status) {
  bool was_refused = lua_status(thread.state) != status;
  report_error(host, frame, thread.state, status);
  if (was_refused) {
    lua_pop(thread.state, 1);
  } else {
    close_variables(host, frame, thread.state);
  }
  cell_release(host, thread.cell);
}

// Resuming it first lets the wait drop any xpcall handler, which lua_resetthread would keep.
void thread_close(Host *host, Frame *frame, Thread thread) {
  if (lua_status(thread.state) == LUA_YIELD) {
    int results = 0;
    host->is_closing_task = true;
    int status = thread_resume(host, frame, thread.state, 0, &results);
    host->is_closing_task = false;
    if (status == LUA_YIELD) close_variables(host, frame, thread.state);
  }
  cell_release(host, thread.cell);
}
