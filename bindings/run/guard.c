// The runaway guard. It costs nothing until it fires.
//
// A timer signal calls wh_watchdog_tick, which adds one to the age of each running call. When a
// call is too old, the handler marks it as stopped and sets a Lua hook on its coroutine, the one
// thing that Lua allows in a signal handler. The hook then yields the coroutine, which no pcall can
// catch, or raises an error where Lua cannot yield. The runner sees the mark and reports a runaway.
//
// Call.stopped holds the age at which the call was stopped. Each callback starts at age 0, so a
// mark that came just as one ended does not count against the next in the batch.
#include "bindings/run/guard.h"

#include "bindings/model/traceback.h"
#include "bindings/run/runner.h"

#include <stdio.h>
#include <worldhost/worldhost.h>

// A short limit must not end the process for one slow C call.
#define SHORTEST_SECOND_EXPIRY 1.0

enum { TRACEBACK_SLOTS = 20, LOCATION_SIZE = LUA_IDSIZE + 16, OLDEST_AGE = 1 << 30 };

typedef struct Guard {
  Vm *vm;
  Resumed *volatile resumed;
  volatile double
      exceeded_seconds; // for the latest stop; 0 if the embedder asked, and below 0 for os.exit
  const Call *volatile noted; // the stopped call that the next two describe
  char location[LOCATION_SIZE];
  const char *traceback; // kept alive as the user value; NULL if memory was refused
} Guard;

static const char REGISTRY_KEY = 0;

static bool is_in_call(const Call *call) { return call->object || call->callback == CALL_FILE; }

static bool is_stopped(const Call *call) {
  return call->stopped && call->age >= call->stopped && is_in_call(call);
}

static bool is_any_stopped(const Call *call) {
  while (call && !is_stopped(call)) call = call->parent;
  return call;
}

// ---- In the hook ----

// Writes "file:line: " for the innermost Lua function, or nothing.
static void find_location(lua_State *thread, char location[LOCATION_SIZE]) {
  location[0] = '\0';
  lua_Debug info;
  if (!find_running_script(thread, &info)) return;
  (void)snprintf(location, LOCATION_SIZE, "%s:%d: ", info.short_src, info.currentline);
}

// Only the first firing sees the loop itself; later ones see the code that it unwinds into.
static void note_place(lua_State *L, Guard *guard, const Call *call) {
  if (guard->noted == call) return;
  guard->noted = call;
  guard->traceback = NULL;
  find_location(L, guard->location);
  if (!lua_checkstack(L, TRACEBACK_SLOTS)) return;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
  guard->traceback = push_stack_traceback(L, L, 0);
  lua_setiuservalue(L, -2, 1);
  lua_pop(L, 1);
}

// lua_error turns this exact text into a memory error, for which no xpcall handler runs. A handler
// would run with hooks off. pcall still catches it, but the hook fires again right after.
static void raise_past_handlers(lua_State *L) {
  lua_pushliteral(L, OUT_OF_MEMORY);
  lua_error(L);
}

static void stop_hook(lua_State *L, lua_Debug *event) {
  (void)event;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
  Guard *guard = lua_touserdata(L, -1);
  lua_pop(L, 1);
  const Engine *engine = &guard->vm->engine;
  const Call *call = engine->call;
  if (call && is_stopped(call)) {
    note_place(L, guard, call);
    if (!lua_isyieldable(L)) raise_past_handlers(L);
    lua_yield(L, 0); // returns, in a hook
  } else if (engine->interrupted) {
    if (!call) raise_past_handlers(L);
  } else if (!is_any_stopped(call)) {
    lua_sethook(L, NULL, 0, 0);
  }
}

bool guard_owns_hook(lua_Hook hook) { return hook == stop_hook; }

// ---- In a signal handler ----

static Guard *guard_of(const wh_engine *engine) {
  return engine->runner->run_hook == run_hook ? ((Vm *)engine->runner_state)->guard : NULL;
}

static void hook_threads(const Guard *guard, lua_State *thread) {
  if (!thread) return;
  lua_sethook(thread, stop_hook, LUA_MASKCOUNT, 1);
  for (const Resumed *resumed = guard->resumed; resumed; resumed = resumed->outer) {
    lua_sethook(resumed->thread, stop_hook, LUA_MASKCOUNT, 1);
  }
}

static void stop_call(Guard *guard, Call *call, double exceeded_seconds) {
  guard->exceeded_seconds = exceeded_seconds;
  guard->noted = NULL;
  if (!call->age) call->age = 1;
  call->stopped = call->age;
  call->attention = true;
  hook_threads(guard, call->thread);
}

// The callers of a runaway are as old as it is, through no fault of theirs. They keep a quarter of
// the limit, so that a loop which starts one runaway after another is stopped too.
static void excuse_callers(const Call *runaway, int limit) {
  int excused = runaway->age - (limit + 3) / 4;
  for (Call *caller = runaway->parent; caller; caller = caller->parent) {
    caller->age = caller->age > excused ? caller->age - excused : 0;
    caller->stopped = caller->stopped && caller->age >= limit ? caller->age : 0;
  }
}

// Time in the callbacks of a stopped call does not count towards its second expiry.
static void age_calls(Call *innermost) {
  for (Call *call = innermost; call; call = call->parent) {
    if (!is_stopped(call)) call->stopped = 0;
    if (!is_in_call(call) || call->age == OLDEST_AGE) continue;
    call->age++;
    if (call->stopped && call != innermost) call->stopped++;
  }
}

// One more than fit, since a call's first tick can come at once.
static int ticks_exceeding(double seconds, double tick_seconds) {
  double ticks = seconds / tick_seconds + 2;
  return ticks >= 2 && ticks < OLDEST_AGE ? (int)ticks : OLDEST_AGE;
}

static Call *running_call(const wh_engine *engine) {
  Call *call = engine->call;
  while (call && !is_in_call(call)) call = call->parent;
  return call;
}

wh_watchdog wh_watchdog_tick(wh_engine *engine, double tick_seconds, double limit_seconds) {
  Guard *guard = guard_of(engine);
  Call *call = engine->call;
  if (!guard || !call) return WH_WATCHDOG_CALM;
  int limit = ticks_exceeding(limit_seconds, tick_seconds);
  age_calls(call);
  while (call && !call->stopped && !(call->age >= limit && is_in_call(call))) {
    call = call->parent;
  }
  if (!call) return WH_WATCHDOG_CALM;
  if (!call->stopped) {
    stop_call(guard, call, limit_seconds);
    excuse_callers(call, limit);
  }
  hook_threads(guard, call->thread);
  int overrun = call->age - call->stopped;
  // The overdue call has had time to stop and has not, so it is not the one that is running: short
  // callbacks inside it keep starting each other. Stopping the innermost breaks that chain.
  Call *innermost = running_call(engine);
  if (overrun * 2 >= limit && innermost && !innermost->stopped)
    stop_call(guard, innermost, limit_seconds);
  bool is_stuck = overrun >= limit && overrun * tick_seconds >= SHORTEST_SECOND_EXPIRY;
  return is_stuck ? WH_WATCHDOG_STUCK : WH_WATCHDOG_STOPPING;
}

void wh_interrupt(wh_engine *engine) {
  Guard *guard = guard_of(engine);
  Call *call = running_call(engine);
  if (guard && call) stop_call(guard, call, 0);
}

void wh_interrupt_load(wh_engine *engine, bool interrupted) {
  Guard *guard = guard_of(engine);
  engine->interrupted = interrupted;
  if (guard && interrupted) hook_threads(guard, guard->vm->main_thread);
}

wh_callback_names wh_running_callback(const wh_engine *engine) {
  const Call *call = running_call(engine);
  if (!call) return (wh_callback_names){"", "", ""};
  const Class *cls = call->object ? call->object->cls : NULL;
  return (wh_callback_names){.class_name = cls ? cls->name->text : "",
                             .callback = callback_name(call->callback),
                             .file = cls && cls->file ? cls->file : ""};
}

// ---- For the runner ----

static void add_cause(Text *message, double exceeded_seconds, const Call *call) {
  if (exceeded_seconds <= 0) {
    text_add(message, "interrupted by the host");
    return;
  }
  text_format(message, "stopped as a runaway: it used more than %g s of CPU time without waiting",
              exceeded_seconds);
  if (call->callback == ON_TICK || call_timer(call)) {
    text_add(message, ", and will not run again until a reload");
  }
}

void guard_stop_quietly(Vm *vm) {
  Call *call = running_call(&vm->engine);
  if (call) stop_call(vm->guard, call, -1);
}

void guard_describe(Vm *vm, Call *call, lua_State *thread, Text *message, Text *trace) {
  Guard *guard = vm->guard;
  if (guard->noted != call) {
    find_location(thread, guard->location);
    guard->traceback = NULL;
  }
  if (guard->exceeded_seconds >= 0) {
    text_add(message, guard->location);
    add_cause(message, guard->exceeded_seconds, call);
  }
  if (guard->traceback) text_add(trace, guard->traceback);
  guard->noted = NULL;
  lua_sethook(thread, NULL, 0, 0);
}

void guard_open(lua_State *L, Vm *vm, bool track_coroutines) {
  if (!vm->guard) {
    Guard *made = lua_newuserdatauv(L, sizeof *made, 1);
    *made = (Guard){.vm = vm};
    lua_rawsetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
    vm->guard = made;
  }
  if (track_coroutines) coroutines_track(L, &vm->guard->resumed);
}

int run_chunk(lua_State *L, Vm *vm, int count) {
  int handler = lua_gettop(L) - count;
  lua_pushcfunction(L, error_as_text);
  lua_insert(L, handler);
  Call call;
  call_push_file(&vm->engine, &call, L);
  int status = lua_pcall(L, count, 1, handler);
  Text message = {.memory = vm->engine.memory};
  Text traceback = message;
  bool was_stopped = call.stopped && status != LUA_OK;
  if (was_stopped) guard_describe(vm, &call, L, &message, &traceback);
  call_pop_file(&vm->engine, &call);
  text_free(&traceback);
  lua_remove(L, handler);
  if (was_stopped) {
    lua_pop(L, 1);
    push_text(L, &message);
  }
  return status;
}
