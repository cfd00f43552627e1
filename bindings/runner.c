// Carries out the core's calls in Lua. A batch is drained inside one coroutine, at the cost of a
// plain call each. When a callback waits, that coroutine becomes its task, and another goes on.
#include "bindings/settings.h"
#include "bindings/threads.h"
#include "bindings/topics.h"

enum { CALL_SLOTS = 8 };

// ---- Single calls ----

HOT_INLINE bool take_for_call(Host *host, Frame *frame, Thread *thread, int count) {
  if (thread_take(host, thread)) {
    if (LIKELY(count < CALL_SLOTS) || lua_checkstack(thread->state, count + CALL_SLOTS))
      return true;
    thread_give(host, *thread);
  }
  call_fail(&host->engine, frame, OUT_OF_MEMORY, "");
  return false;
}

// The runner's own values are the top `count` of the thread in `values`.
HOT_INLINE int push_arguments(lua_State *L, Host *host, const Arguments *arguments) {
  if (!arguments) return 0;
  if (arguments->object) push_object(L, host, arguments->object);
  if (arguments->reason) host_push(L, host, FIRST_REASON_NAME + (int)arguments->reason);
  for (int i = 0; i < arguments->count; i++) {
    lua_pushvalue(arguments->values, i - arguments->count);
    lua_xmove(arguments->values, L, 1);
  }
  return (arguments->object != NULL) + (arguments->reason != END_NONE) + arguments->count;
}

static bool is_class_only(Callback hook) { return hook == ON_CREATE || hook == GET_WORLD; }

static bool has_own_hook(Engine *engine, Object *object, Callback hook) {
  lua_State *shelf = engine_host(engine)->shelf;
  bool is_collectable = object->flags & OBJECT_COLLECTABLE;
  bool has = false;
  if (lua_rawgeti(shelf, is_collectable ? TABLE_WATCHED : TABLE_CELLS, object->cell) ==
      LUA_TTABLE) {
    lua_pushvalue(shelf, FIRST_HOOK_NAME + (int)hook);
    has = lua_rawget(shelf, -2) == LUA_TFUNCTION;
  }
  lua_settop(shelf, SHELF_END);
  return has;
}

// Pushes the hook and then the object, with no metamethod run. False if either is gone.
HOT_INLINE bool push_hook(lua_State *L, Host *host, const Object *object, Callback hook) {
  lua_State *shelf = host->shelf;
  bool is_collectable = object->flags & OBJECT_COLLECTABLE;
  bool is_found =
      lua_rawgeti(shelf, is_collectable ? TABLE_WATCHED : TABLE_CELLS, object->cell) == LUA_TTABLE;
  if (is_found) {
    lua_pushvalue(shelf, FIRST_HOOK_NAME + (int)hook);
    if (is_class_only(hook) || lua_rawget(shelf, -2) != LUA_TFUNCTION) {
      is_found = lua_rawgeti(shelf, TABLE_WATCHED, object->cls->cell) == LUA_TTABLE &&
                 lua_rawgeti(shelf, -1, CLASS_HOOKS + (int)hook) != LUA_TNIL;
    }
  }
  if (is_found) {
    lua_pushvalue(shelf, SHELF_END + 1);
    lua_xmove(shelf, L, 2);
  }
  lua_settop(shelf, SHELF_END);
  return is_found;
}

static void take_answer(Host *host, Frame *frame, lua_State *thread) {
  if (lua_isnoneornil(thread, 1)) return;
  Object *answer = to_object(thread, host, 1);
  const Class *cls = lua_checkstack(thread, 2) ? class_of_instance(thread, host, 1) : NULL;
  if (cls && cls->kind == KIND_WORLD) {
    frame->answer = (World *)answer;
    return;
  }
  Text message = {.memory = host->engine.memory};
  class_add_location(frame->object->cls, &message);
  text_format(&message, "get_world must return a world or nil, not %s%s",
              cls ? "an instance of " : "a ", cls ? cls->name->text : luaL_typename(thread, 1));
  call_fail(&host->engine, frame, text_string(&message), "");
  text_free(&message);
}

static void run_hook(Engine *engine, Frame *frame, const Arguments *arguments) {
  Host *host = engine_host(engine);
  Thread thread;
  if (!take_for_call(host, frame, &thread, 0)) return;
  if (!push_hook(thread.state, host, frame->object, frame->callback)) {
    thread_give(host, thread);
    return;
  }
  int count = push_arguments(thread.state, host, arguments) + 1;
  int results = 0;
  int status = thread_resume(host, frame, thread.state, count, &results);
  if (frame->callback == GET_WORLD && status == LUA_OK) take_answer(host, frame, thread.state);
  thread_settle(host, frame, thread, status, results);
}

// The values are the function and all of its arguments.
static void run_task(Engine *engine, Frame *frame, const Arguments *arguments) {
  Host *host = engine_host(engine);
  Thread thread;
  if (!take_for_call(host, frame, &thread, arguments->count)) return;
  int count = push_arguments(thread.state, host, arguments) - 1;
  int results = 0;
  int status = thread_resume(host, frame, thread.state, count, &results);
  thread_settle(host, frame, thread, status, results);
}

static void close_task(Engine *engine, Frame *frame, Task *task) {
  thread_close(engine_host(engine), frame, (Thread){task->thread, task->cell});
}

// The frame's task has `count` values for its wait on top of its stack.
HOT_INLINE void resume_task(Host *host, Frame *frame, int count) {
  Thread thread = {frame->task->thread, frame->task->cell};
  if (UNLIKELY(host->is_debugged)) thread_follow_debugger(host, thread.state);
  int results = 0;
  int status = thread_resume(host, frame, thread.state, count, &results);
  thread_settle(host, frame, thread, status, results);
}

// ---- Batches ----

typedef struct Batch {
  Frame *frame;
  void *cursor;
  const Arguments *arguments;
} Batch;

// A callback that waited returns here in the end. Its batch is long over.
static int after_wait(lua_State *L, int status, lua_KContext context) {
  (void)L, (void)status, (void)context;
  return 0;
}

// Scripts can reach a drain through the debug library, but have no batch to give it.
HOT_INLINE const Batch *take_batch(lua_State *L, Host *host) {
  const Batch *batch = host->batch;
  if (UNLIKELY(!batch || batch->frame->thread != L)) raise_error(L, "this is not for scripts");
  host->batch = NULL;
  return batch;
}

static int drain_ticks(lua_State *L) {
  enum { CELLS = 1, FUNCTION };
  Host *host = host_of(L);
  const Batch *batch = take_batch(L, host);
  Frame *frame = batch->frame;
  lua_pushvalue(L, CELLS_UPVALUE);
  const Class *cls = NULL;
  uint64_t epoch = 0;
  double delta = 0;
  for (const Tick *tick = NULL; (tick = ticks_next(&host->engine, frame, batch->cursor, &delta));) {
    if (UNLIKELY(tick->cls != cls || epoch != host->epoch)) {
      cls = tick->cls;
      epoch = host->epoch;
      lua_settop(L, CELLS);
      push_class_part(L, host, cls, CLASS_HOOKS + ON_TICK);
    }
    lua_pushvalue(L, FUNCTION);
    lua_rawgeti(L, CELLS, tick->cell);
    lua_pushnumber(L, delta);
    lua_callk(L, 2, 0, 0, after_wait);
    call_end(&host->engine, frame);
  }
  return 0;
}

// The callable and then the object are on top of the stack.
static void resolve_named_callable(lua_State *L) {
  lua_pushvalue(L, -2);
  resolve_method(L, lua_gettop(L) - 1);
  lua_replace(L, -3);
}

// This loop is bound by cache misses, so the function or coroutine that comes soon is fetched
// ahead. A coroutine's stack and call frames have no public address, but the built-in allocator put
// them right after it. A wrong guess only wastes the fetch.
HOT_INLINE void prefetch_callback(const DueList *due) {
  enum { DISTANCE = 4, FRAMES_OFFSET = 960 };
  const Alarm *alarm = due_ahead(due, DISTANCE);
  if (!alarm) return;
  if (alarm->kind == ALARM_TIMER) {
    __builtin_prefetch(alarm->memory_hint);
    return;
  }
  prefetch_around((uintptr_t)alarm->memory_hint, 1, 5);
  prefetch_around((uintptr_t)alarm->memory_hint + FRAMES_OFFSET, 0, 1);
}

static int drain_timers(lua_State *L) {
  enum { CELLS = 1 };
  Host *host = host_of(L);
  const Batch *batch = take_batch(L, host);
  Frame *frame = batch->frame;
  lua_pushvalue(L, CELLS_UPVALUE);
  Game *game = batch->cursor;
  for (Firing firing; timers_next(&host->engine, frame, game, &firing);) {
    prefetch_callback(&game->clock.due);
    if (firing.task) {
      resume_task(host, frame, 0);
    } else {
      int type = lua_rawgeti(L, CELLS, firing.callable);
      if (UNLIKELY(lua_rawgeti(L, CELLS, frame->object->cell) != LUA_TTABLE)) {
        lua_pop(L, 1);
        push_object(L, host, frame->object);
      }
      if (firing.is_last) cell_release(host, firing.callable);
      if (type == LUA_TSTRING) resolve_named_callable(L);
      lua_callk(L, 1, 0, 0, after_wait);
    }
    call_end(&host->engine, frame);
  }
  return 0;
}

// The broadcast's arguments are the first `count` values of the stack.
static void wake_waiter(lua_State *L, Host *host, Frame *frame, int count) {
  lua_State *waiter = frame->task->thread;
  bool has_room = lua_checkstack(waiter, count + 1);
  if (has_room) {
    lua_pushboolean(L, true);
    for (int i = 1; i <= count; i++) lua_pushvalue(L, i);
    lua_xmove(L, waiter, count + 1);
    resume_task(host, frame, count + 1);
    return;
  }
  call_fail(&host->engine, frame, OUT_OF_MEMORY, "");
  close_task(&host->engine, frame, frame->task);
}

// Puts the listener's function in the slot on top of the stack, above the table of listeners.
static void fetch_function(lua_State *L, const Listener *listener, int listeners) {
  lua_settop(L, listeners);
  if (lua_rawgeti(L, listeners, listener_callable_key(listener->slot)) != LUA_TSTRING) return;
  lua_rawgeti(L, listeners, listener_object_key(listener->slot));
  resolve_named_callable(L);
  lua_pop(L, 1);
}

// Listeners in a row often share their function, which is then fetched once.
static int drain_event(lua_State *L) {
  Host *host = host_of(L);
  const Batch *batch = take_batch(L, host);
  Frame *frame = batch->frame;
  EventCursor *cursor = batch->cursor;
  int most = batch->arguments->count + 2;
  if (most > CALL_SLOTS / 2) luaL_checkstack(L, most * 2 + CALL_SLOTS, "too many arguments");
  int count = push_arguments(L, host, batch->arguments);
  if (cell_push(L, host, cursor->event->cell) != LUA_TUSERDATA) return 0;
  if (lua_getiuservalue(L, -1, 1) != LUA_TTABLE) return 0;
  int listeners = count + 2;
  const Class *cls = NULL;
  uint64_t key = 0;
  uint64_t epoch = 0;
  for (Listener *found = NULL; event_next(&host->engine, frame, cursor, &found);) {
    if (UNLIKELY(!found)) {
      wake_waiter(L, host, frame, count);
      call_end(&host->engine, frame);
      continue;
    }
    Listener listener = *found;
    bool shadows = listener.object->flags & OBJECT_SHADOWS;
    if (UNLIKELY(listener.key != key || listener.object->cls != cls || epoch != host->epoch ||
                 shadows)) {
      cls = shadows ? NULL : listener.object->cls;
      key = listener.key;
      epoch = host->epoch;
      fetch_function(L, &listener, listeners);
    }
    lua_pushvalue(L, listeners + 1);
    lua_rawgeti(L, listeners, listener_object_key(listener.slot));
    for (int i = 1; i <= count; i++) lua_pushvalue(L, i);
    lua_callk(L, count + 1, 0, 0, after_wait);
    call_end(&host->engine, frame);
  }
  return 0;
}

// An error outside any call is a lack of memory to begin with, and ends the batch.
static void run_batch(Engine *engine, Shelved drain, Batch batch) {
  Host *host = engine_host(engine);
  Frame *frame = batch.frame;
  for (Thread thread; take_for_call(host, frame, &thread, 0);) {
    host_push(thread.state, host, (int)drain);
    host->batch = &batch;
    int results = 0;
    int status = thread_resume(host, frame, thread.state, 0, &results);
    host->batch = NULL;
    thread_settle(host, frame, thread, status, results);
    if (!frame->object) return;
    call_end(engine, frame);
  }
}

static void run_ticks(Engine *engine, Frame *frame, TickCursor *cursor) {
  run_batch(engine, FUNCTION_DRAIN_TICKS, (Batch){frame, cursor, NULL});
}

static void run_timers(Engine *engine, Frame *frame, Game *game) {
  run_batch(engine, FUNCTION_DRAIN_TIMERS, (Batch){frame, game, NULL});
}

static void run_event(Engine *engine, Frame *frame, EventCursor *cursor,
                      const Arguments *arguments) {
  run_batch(engine, FUNCTION_DRAIN_EVENT, (Batch){frame, cursor, arguments});
}

// ---- The rest of the seam ----

static void pin(Engine *engine, Cell cell, bool pinned) {
  cell_pin(engine_host(engine), cell, pinned);
}

static void release(Engine *engine, Cell cell) { cell_release(engine_host(engine), cell); }

static void add_location(Engine *engine, Text *text) {
  lua_Debug call;
  if (find_running_script(engine_host(engine)->caller, &call)) {
    text_format(text, "%s:%d: ", call.short_src, call.currentline);
  }
}

static int read_dependencies(lua_State *L) {
  class_read_dependencies(L, host_of(L), lua_touserdata(L, 1));
  return 0;
}

static bool prepare_class(Engine *engine, Class *cls) {
  return host_protect(engine_host(engine), read_dependencies, cls);
}

static int check_game_settings(lua_State *L) {
  settings_check(L, host_of(L), lua_touserdata(L, 1));
  return 0;
}

static bool check_settings(Engine *engine, Game *game) {
  return host_protect(engine_host(engine), check_game_settings, game);
}

static int apply_settings(lua_State *L) {
  settings_apply(L, host_of(L), lua_touserdata(L, 1), false);
  return 0;
}

static bool configure(Engine *engine, Manager *manager) {
  return host_protect(engine_host(engine), apply_settings, manager);
}

const Runner LUA_RUNNER = {.attach = instance_attach,
                           .detach = instance_detach,
                           .pin = pin,
                           .release = release,
                           .forget_listener = event_forget_listener,
                           .prepare_class = prepare_class,
                           .check_settings = check_settings,
                           .configure = configure,
                           .add_location = add_location,
                           .has_own_hook = has_own_hook,
                           .run_hook = run_hook,
                           .run_task = run_task,
                           .close_task = close_task,
                           .run_ticks = run_ticks,
                           .run_timers = run_timers,
                           .run_event = run_event};

void open_runner(lua_State *L, Host *host) {
  static const lua_CFunction DRAINS[] = {drain_ticks, drain_timers, drain_event};
  for (int i = 0; i < (int)COUNT_OF(DRAINS); i++) {
    push_function(L, host, NULL, DRAINS[i], 0);
    host_shelve(L, host, FUNCTION_DRAIN_TICKS + i);
  }
  for (Callback hook = ON_CREATE; hook < HOOK_COUNT; hook++) {
    lua_pushstring(L, callback_name(hook));
    host_shelve(L, host, FIRST_HOOK_NAME + (int)hook);
  }
  for (EndReason reason = END_NONE; reason <= END_QUIT; reason++) {
    lua_pushstring(L, end_reason_name(reason));
    host_shelve(L, host, FIRST_REASON_NAME + (int)reason);
  }
}
