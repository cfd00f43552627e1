// The runaway guard. A signal handler ages the running callbacks and hooks the thread of one that
// is overdue, so nothing is paid until then.
//
// Frame.stopped holds the age at which the call was stopped. Each call starts at age 0, so a mark
// that came just as a call ended does not count against the next one in the batch.
#include "bindings/api/interrupt.h"

#include "bindings/topics.h"

#include <stdio.h>
#include <worldhost/lua.h>

// A short limit must not end the process for one slow C call.
#define SHORTEST_SECOND_EXPIRY 1.0

enum { TRACEBACK_SLOTS = 20, LOCATION_SIZE = LUA_IDSIZE + 16, OLDEST_AGE = 1 << 30 };

typedef struct Interrupts {
  Host *host;
  lua_State *main_thread;
  Resumed *volatile resumed;
  volatile double exceeded_seconds; // for the latest stop; 0 when the embedder asked for it
  const Frame *volatile noted;      // the stopped call that the next two describe
  char location[LOCATION_SIZE];
  const char *traceback; // kept alive as the user value; NULL if memory was refused
} Interrupts;

static const char REGISTRY_KEY = 0;

static bool is_in_call(const Frame *frame) { return frame->object || frame->callback == CALL_FILE; }

static bool is_stopped(const Frame *frame) {
  return frame->stopped && frame->age >= frame->stopped && is_in_call(frame);
}

static bool is_any_stopped(const Frame *frame) {
  while (frame && !is_stopped(frame)) frame = frame->parent;
  return frame;
}

// ---- In the hook ----

// Writes "file:line: " for the innermost Lua function, or nothing.
static void find_location(lua_State *thread, char location[LOCATION_SIZE]) {
  location[0] = '\0';
  lua_Debug call;
  if (!find_running_script(thread, &call)) return;
  (void)snprintf(location, LOCATION_SIZE, "%s:%d: ", call.short_src, call.currentline);
}

// Only the first firing sees the loop itself; later ones see the code that it unwinds into.
static void note_place(lua_State *L, Interrupts *interrupts, const Frame *frame) {
  if (interrupts->noted == frame) return;
  interrupts->noted = frame;
  interrupts->traceback = NULL;
  find_location(L, interrupts->location);
  if (!lua_checkstack(L, TRACEBACK_SLOTS)) return;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
  luaL_traceback(L, L, NULL, 0);
  interrupts->traceback = lua_tostring(L, -1);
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
  Interrupts *interrupts = lua_touserdata(L, -1);
  lua_pop(L, 1);
  const Engine *engine = &interrupts->host->engine;
  const Frame *frame = engine->frame;
  if (frame && is_stopped(frame)) {
    note_place(L, interrupts, frame);
    if (!lua_isyieldable(L)) raise_past_handlers(L);
    lua_yield(L, 0); // returns, in a hook
  } else if (engine->interrupted) {
    if (!frame) raise_past_handlers(L);
  } else if (!is_any_stopped(frame)) {
    lua_sethook(L, NULL, 0, 0);
  }
}

bool interrupt_owns_hook(lua_Hook hook) { return hook == stop_hook; }

// ---- In a signal handler ----

static Interrupts *interrupts_of(const wh_engine *engine) {
  return wh_lua_state(engine) ? ((Host *)engine->runner_state)->interrupt : NULL;
}

static void hook_threads(const Interrupts *interrupts, lua_State *thread) {
  if (!thread) return;
  lua_sethook(thread, stop_hook, LUA_MASKCOUNT, 1);
  for (const Resumed *resumed = interrupts->resumed; resumed; resumed = resumed->outer) {
    lua_sethook(resumed->thread, stop_hook, LUA_MASKCOUNT, 1);
  }
}

static void stop_call(Interrupts *interrupts, Frame *frame, double exceeded_seconds) {
  interrupts->exceeded_seconds = exceeded_seconds;
  interrupts->noted = NULL;
  if (!frame->age) frame->age = 1;
  frame->stopped = frame->age;
  frame->attention = true;
  hook_threads(interrupts, frame->thread);
}

// The callers of a runaway are as old as it is, through no fault of theirs. They keep a quarter of
// the limit, so that a loop which starts one runaway after another is stopped too.
static void excuse_callers(const Frame *runaway, int limit) {
  int excused = runaway->age - (limit + 3) / 4;
  for (Frame *caller = runaway->parent; caller; caller = caller->parent) {
    caller->age = caller->age > excused ? caller->age - excused : 0;
    caller->stopped = caller->stopped && caller->age >= limit ? caller->age : 0;
  }
}

// Time in the callbacks of a stopped call does not count towards its second expiry.
static void age_frames(Frame *innermost) {
  for (Frame *frame = innermost; frame; frame = frame->parent) {
    if (!is_stopped(frame)) frame->stopped = 0;
    if (!is_in_call(frame) || frame->age == OLDEST_AGE) continue;
    frame->age++;
    if (frame->stopped && frame != innermost) frame->stopped++;
  }
}

// One more than fit, since a call's first tick can come at once.
static int ticks_exceeding(double seconds, double tick_seconds) {
  double ticks = seconds / tick_seconds + 2;
  return ticks >= 2 && ticks < OLDEST_AGE ? (int)ticks : OLDEST_AGE;
}

static Frame *running_frame(const wh_engine *engine) {
  Frame *frame = engine->frame;
  while (frame && !is_in_call(frame)) frame = frame->parent;
  return frame;
}

wh_watchdog wh_watchdog_tick(wh_engine *engine, double tick_seconds, double limit_seconds) {
  Interrupts *interrupts = interrupts_of(engine);
  Frame *frame = engine->frame;
  if (!interrupts || !frame) return WH_WATCHDOG_CALM;
  int limit = ticks_exceeding(limit_seconds, tick_seconds);
  age_frames(frame);
  while (frame && !frame->stopped && !(frame->age >= limit && is_in_call(frame))) {
    frame = frame->parent;
  }
  if (!frame) return WH_WATCHDOG_CALM;
  if (!frame->stopped) {
    stop_call(interrupts, frame, limit_seconds);
    excuse_callers(frame, limit);
  }
  hook_threads(interrupts, frame->thread);
  int overrun = frame->age - frame->stopped;
  // It has not been run since, so the callbacks inside it must be keeping each other going.
  Frame *innermost = running_frame(engine);
  if (overrun * 2 >= limit && innermost && !innermost->stopped)
    stop_call(interrupts, innermost, limit_seconds);
  bool is_stuck = overrun >= limit && overrun * tick_seconds >= SHORTEST_SECOND_EXPIRY;
  return is_stuck ? WH_WATCHDOG_STUCK : WH_WATCHDOG_STOPPING;
}

void wh_interrupt(wh_engine *engine) {
  Interrupts *interrupts = interrupts_of(engine);
  Frame *frame = running_frame(engine);
  if (interrupts && frame) stop_call(interrupts, frame, 0);
}

void wh_interrupt_load(wh_engine *engine, bool interrupted) {
  Interrupts *interrupts = interrupts_of(engine);
  engine->interrupted = interrupted;
  if (interrupts && interrupted) hook_threads(interrupts, interrupts->main_thread);
}

wh_callback_names wh_running_callback(const wh_engine *engine) {
  const Frame *frame = running_frame(engine);
  if (!frame) return (wh_callback_names){"", "", ""};
  const Class *cls = frame->object ? frame->object->cls : NULL;
  return (wh_callback_names){.class_name = cls ? cls->name->text : "",
                             .callback = callback_name(frame->callback),
                             .file = cls && cls->file ? cls->file : ""};
}

// ---- For the runner ----

static void add_cause(Text *message, double exceeded_seconds, const Frame *frame) {
  if (exceeded_seconds <= 0) {
    text_add(message, "interrupted by the host");
    return;
  }
  text_format(message, "stopped as a runaway: it used more than %g s of CPU time without waiting",
              exceeded_seconds);
  if (frame->callback == ON_TICK || frame->timer) {
    text_add(message, ", and will not run again until a reload");
  }
}

void interrupt_describe(Host *host, Frame *frame, lua_State *thread, Text *message, Text *trace) {
  Interrupts *interrupts = host->interrupt;
  if (interrupts->noted != frame) {
    find_location(thread, interrupts->location);
    interrupts->traceback = NULL;
  }
  text_add(message, interrupts->location);
  add_cause(message, interrupts->exceeded_seconds, frame);
  if (interrupts->traceback) text_add(trace, interrupts->traceback);
  interrupts->noted = NULL;
  lua_sethook(thread, NULL, 0, 0);
}

void interrupt_open(lua_State *L, Host *host, bool track_coroutines) {
  if (!host->interrupt) {
    Interrupts *made = lua_newuserdatauv(L, sizeof *made, 1);
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    *made = (Interrupts){.host = host, .main_thread = lua_tothread(L, -1)};
    lua_pop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
    host->interrupt = made;
  }
  if (track_coroutines) coroutines_track(L, &((Interrupts *)host->interrupt)->resumed);
}
