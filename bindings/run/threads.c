// A coroutine that failed, or whose wait was cancelled, still has a stack. This file takes the
// error and the traceback from it, and closes its <close> variables. It goes back to the pool only
// if all was well.
#include "bindings/run/threads.h"

#include "bindings/model/traceback.h"
#include "bindings/run/guard.h"
#include "bindings/run/tasks.h"

enum { TRACEBACK_SLOTS = 20 };

static int make_thread(lua_State *L) {
  lua_State *state = lua_newthread(L);
  lua_sethook(state, NULL, 0, 0);
  Cell cell = cell_hold(L, vm_of(L), -1);
  *(Thread *)lua_touserdata(L, 1) = (Thread){.state = state, .cell = cell};
  return 0;
}

bool has_stack_for_lua(Vm *vm) {
  size_t room = engine_stack_room(&vm->engine);
  return room > LUA_STACK_BYTES && room != SIZE_MAX;
}

bool thread_make(Vm *vm, Thread *thread) { return vm_protect(vm, make_thread, thread); }

// ---- Debuggers ----

static Hook hook_of(lua_State *thread) {
  return (Hook){lua_gethook(thread), lua_gethookmask(thread), lua_gethookcount(thread)};
}

// debug.sethook keeps each thread's Lua function in this table of the registry.
static int copy_hook_function(lua_State *L) {
  lua_State **threads = lua_touserdata(L, 1);
  if (lua_getfield(L, LUA_REGISTRYINDEX, "_HOOKKEY") != LUA_TTABLE) return 0;
  for (int i = 1; i >= 0; i--) {
    if (!lua_checkstack(threads[i], 1)) return 0;
    lua_pushthread(threads[i]);
    lua_xmove(threads[i], L, 1);
  }
  lua_rawget(L, 2);
  lua_rawset(L, 2);
  return 0;
}

static void copy_hook(Vm *vm, lua_State *from, lua_State *to) {
  Hook hook = hook_of(from);
  if (guard_owns_hook(hook.function)) return;
  vm->is_debugged = true;
  if (hook.function && !vm_protect(vm, copy_hook_function, (lua_State *[]){from, to})) return;
  lua_sethook(to, hook.function, hook.mask, hook.count);
}

void thread_follow_debugger(Vm *vm, lua_State *thread) { copy_hook(vm, vm->caller, thread); }

void thread_share_hook(Vm *vm, const Call *call, lua_State *thread, Hook before) {
  Hook now = hook_of(thread);
  if (now.function == before.function && now.mask == before.mask && now.count == before.count)
    return;
  if (guard_owns_hook(before.function) || guard_owns_hook(lua_gethook(vm->caller))) return;
  copy_hook(vm, thread, vm->caller);
  if (call->thread) copy_hook(vm, thread, call->thread);
}

int resume_with_debugger(Vm *vm, Call *call, lua_State *thread, int count, int *results) {
  Hook before = hook_of(thread);
  int status = resume_in_call(vm, call, thread, count, results);
  if (before.mask || lua_gethookmask(thread)) thread_share_hook(vm, call, thread, before);
  return status;
}

// ---- Errors ----

typedef struct Report {
  lua_State *thread;
  int status;
  Text message, traceback;
} Report;

// It needs no room on the failed thread, which may have none.
static void copy_error(lua_State *thread, lua_State *L) {
  lua_xmove(thread, L, 1);
  lua_pushvalue(L, -1);
  lua_xmove(L, thread, 1);
}

static void push_cause(lua_State *L, const Report *report) {
  if (report->status == LUA_YIELD) {
    lua_pushliteral(L, "a callback called coroutine.yield; to wait, use delay, wait_for or "
                       "wait_until");
    return;
  }
  copy_error(report->thread, L);
  push_error_text(L, -1);
}

// The wait that raised an arm's error has left the arm's traceback under it.
static const char *traceback_of_arm(lua_State *thread) {
  for (int index = -3; index >= -4 && lua_gettop(thread) >= -index; index--) {
    if (lua_touserdata(thread, index) == &ARM_ERROR_MARK) return to_text(thread, index + 1);
  }
  return NULL;
}

static const char *push_traceback(lua_State *L, lua_State *thread) {
  if (lua_status(thread) == LUA_OK || !lua_checkstack(L, TRACEBACK_SLOTS) ||
      !lua_checkstack(thread, 2))
    return lua_pushliteral(L, "");
  const char *of_arm = traceback_of_arm(thread);
  push_stack_traceback(L, thread, 0);
  if (!of_arm) return lua_tostring(L, -1);
  const char *levels = strchr(lua_tostring(L, -1), '\n');
  lua_pushfstring(L, "%s%s", of_arm, levels ? levels : "");
  lua_replace(L, -2);
  return lua_tostring(L, -1);
}

static int describe(lua_State *L) {
  Report *report = lua_touserdata(L, 1);
  push_cause(L, report);
  text_add(&report->message, lua_tostring(L, -1));
  text_add(&report->traceback, push_traceback(L, report->thread));
  return 0;
}

static void describe_error(Vm *vm, Call *call, Report *report) {
  void *previous = call->thread;
  call->thread = vm->caller; // a __tostring may run away too
  if (!vm_protect(vm, describe, report) && text_is_empty(&report->message)) {
    bool is_text = report->status != LUA_YIELD && lua_type(report->thread, -1) == LUA_TSTRING;
    text_add(&report->message,
             is_text ? lua_tostring(report->thread, -1) : text_string(&vm->engine.failure));
  }
  call->thread = previous;
}

static void report_error(Vm *vm, Call *call, lua_State *thread, int status) {
  Memory *memory = vm->engine.memory;
  Report report = {thread, status, {.memory = memory}, {.memory = memory}};
  memory->reserve_users++;
  if (!call->stopped && !vm->engine.abandoning) describe_error(vm, call, &report);
  if (call->stopped) {
    text_clear(&report.message);
    guard_describe(vm, call, thread, &report.message, &report.traceback);
  }
  if (vm->engine.after_teardown && text_is_empty(&report.message)) {
    call->failed = call->attention = true; // os.exit has cut it short, which is no error
  } else {
    call_fail(&vm->engine, call, text_string(&report.message), text_string(&report.traceback));
  }
  memory->reserve_users--;
  text_free(&report.message);
  text_free(&report.traceback);
}

// Closes the thread's variables. An error that one of them raises is a new value.
static bool close_variables(Vm *vm, Call *call, lua_State *thread) {
  bool has_failed = lua_status(thread) != LUA_YIELD;
  const void *error = has_failed ? lua_topointer(thread, -1) : NULL;
  void *previous = call->thread;
  call->stopped = call->age = 0;
  call->thread = thread;
  int status = reset_thread(thread, vm->caller);
  call->thread = previous;
  if (status == LUA_OK) return true;
  bool is_memory = lua_type(thread, -1) == LUA_TSTRING && status == LUA_ERRMEM && !call->stopped;
  if (!has_failed || call->stopped || (lua_topointer(thread, -1) != error && !is_memory)) {
    report_error(vm, call, thread, status);
  }
  return false;
}

typedef struct HandOver {
  Task *task;
  lua_State *thread;
  bool is_taken;
} HandOver;

static int hand_up(lua_State *L) {
  HandOver *over = lua_touserdata(L, 1);
  lua_pushlightuserdata(L, (void *)&ARM_ERROR_MARK);
  push_traceback(L, over->thread);
  copy_error(over->thread, L);
  over->is_taken =
      task_hand_up_error(&vm_of(L)->engine, over->task, &(Arguments){.values = L, .count = 3});
  return 0;
}

// An arm's error goes to its caller as it is. A runaway's does not, or a pcall there could hide it.
static bool hand_up_error(Vm *vm, Call *call, lua_State *thread, int status) {
  HandOver over = {call->task, thread, false};
  if (!over.task || !over.task->as_arm || status == LUA_YIELD || call->stopped ||
      vm->engine.abandoning)
    return false;
  vm_protect(vm, hand_up, &over);
  if (over.is_taken) call->failed = true;
  return over.is_taken;
}

// The arms that its error has cancelled are closed after it, whatever its variables do meanwhile.
static void close_failed_arm(Vm *vm, Call *call, lua_State *thread) {
  bool was_closing = vm->engine.closing_tasks;
  vm->engine.closing_tasks = true;
  close_variables(vm, call, thread);
  vm->engine.closing_tasks = was_closing;
}

// A resume that Lua refused leaves the status as it was: a script has closed the thread itself.
void thread_fail(Vm *vm, Call *call, Thread thread, int status) {
  if (lua_status(thread.state) != status) {
    report_error(vm, call, thread.state, status);
    lua_pop(thread.state, 1);
  } else if (hand_up_error(vm, call, thread.state, status)) {
    close_failed_arm(vm, call, thread.state);
  } else {
    report_error(vm, call, thread.state, status);
    close_variables(vm, call, thread.state);
  }
  cell_release(vm, thread.cell);
}

// Lua keeps an xpcall's message handler through lua_resetthread, although it frees the stack that
// the handler is on. So the wait is resumed once more, only to replace that handler with none.
static bool close_suspended(Vm *vm, Call *call, lua_State *thread) {
  int results = 0;
  vm->is_closing_task = true;
  int status = thread_resume(vm, call, thread, 0, &results);
  vm->is_closing_task = false;
  return status == LUA_YIELD && close_variables(vm, call, thread);
}

// An arm's error that its caller will now never raise must not be lost.
void thread_close(Vm *vm, Call *call, Task *task) {
  Thread thread = *thread_of(task);
  bool is_suspended = call && lua_status(thread.state) == LUA_YIELD;
  if (is_suspended && task->verdict == VERDICT_FAILED)
    report_error(vm, call, thread.state, LUA_ERRRUN);
  if (is_suspended && close_suspended(vm, call, thread.state) && !lua_gethookmask(thread.state)) {
    thread_give(vm, thread);
  } else {
    cell_release(vm, thread.cell);
  }
}
