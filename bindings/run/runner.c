// Carries out the core's calls in Lua.
//
// Any callback may wait, so each must run in a coroutine, but a resume for each would cost twice
// what the call does. So a batch (a frame's ticks, its timers, or one broadcast) is drained by one
// C loop inside one coroutine, with a plain call for each callback. When a callback waits, the
// whole coroutine is suspended and becomes that callback's task, and run_batch goes on with the
// rest of the batch in another. An error ends the coroutine in the same way, and its stack gives
// the traceback.
// When a callback that waited returns to its loop, the batch is long over, so the loop just ends.
#include "bindings/run/runner.h"
#include "bindings/model/events.h"
#include "bindings/model/instances.h"
#include "bindings/run/tasks.h"

enum { CALL_SLOTS = 8 };

// ---- Single calls ----

HOT_INLINE bool take_for_call(Vm *vm, Call *call, Thread *thread, int count) {
  if (thread_take(vm, thread)) {
    if (LIKELY(count < CALL_SLOTS) || lua_checkstack(thread->state, count + CALL_SLOTS))
      return true;
    thread_give(vm, *thread);
  }
  call_fail(&vm->engine, call, OUT_OF_MEMORY, "");
  return false;
}

static bool is_class_only(Callback hook) { return hook == ON_CREATE || hook == GET_WORLD; }

bool has_own_hook(Engine *engine, Object *object, Callback hook) {
  lua_State *shelf = engine_vm(engine)->shelf;
  bool is_collectable = object->flags & OBJECT_COLLECTABLE;
  bool has = false;
  if (lua_rawgeti(shelf, is_collectable ? TABLE_WATCHED : TABLE_CELLS, object->cell) ==
      LUA_TTABLE) {
    lua_pushvalue(shelf, FIRST_HOOK_NAME + (int)hook);
    has = lua_rawget(shelf, -2) >= LUA_TTABLE && is_callable(shelf, engine_vm(engine), -1);
  }
  lua_settop(shelf, SHELF_END);
  return has;
}

// Pushes the hook and then the object, with no metamethod run. False if either is gone.
HOT_INLINE bool push_hook(lua_State *L, Vm *vm, const Object *object, Callback hook) {
  lua_State *shelf = vm->shelf;
  bool is_collectable = object->flags & OBJECT_COLLECTABLE;
  bool is_found =
      lua_rawgeti(shelf, is_collectable ? TABLE_WATCHED : TABLE_CELLS, object->cell) == LUA_TTABLE;
  if (is_found) {
    lua_pushvalue(shelf, FIRST_HOOK_NAME + (int)hook);
    if (is_class_only(hook) || lua_rawget(shelf, -2) < LUA_TTABLE || !is_callable(shelf, vm, -1)) {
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

static void take_answer(Vm *vm, Call *call, lua_State *thread) {
  if (lua_isnoneornil(thread, 1)) return;
  Object *answer = to_object(thread, vm, 1);
  const Class *cls = lua_checkstack(thread, 2) ? class_of_instance(thread, vm, 1) : NULL;
  if (cls && cls->kind == KIND_WORLD) {
    call->answer = (World *)answer;
    return;
  }
  Text message = {.memory = vm->engine.memory};
  class_add_location(call->object->cls, &message);
  text_format(&message, "get_world must return a world or nil, not %s%s",
              cls ? "an instance of " : "a ", cls ? cls->name->text : luaL_typename(thread, 1));
  call_fail(&vm->engine, call, text_string(&message), "");
  text_free(&message);
}

void run_hook(Engine *engine, Call *call, const Arguments *arguments) {
  Vm *vm = engine_vm(engine);
  Thread thread;
  if (!take_for_call(vm, call, &thread, arguments ? arguments->count : 0)) return;
  if (!push_hook(thread.state, vm, call->object, call->callback)) {
    thread_give(vm, thread);
    return;
  }
  int count = push_arguments(thread.state, vm, arguments) + 1;
  int results = 0;
  int status = thread_resume(vm, call, thread.state, count, &results);
  if (call->callback == GET_WORLD && status == LUA_OK) take_answer(vm, call, thread.state);
  thread_settle(vm, call, thread, status, results);
}

// The values are the function and all of its arguments.
void run_task(Engine *engine, Call *call, const Arguments *arguments) {
  Vm *vm = engine_vm(engine);
  Thread thread;
  if (!take_for_call(vm, call, &thread, arguments->count)) return;
  int count = push_arguments(thread.state, vm, arguments) - 1;
  int results = 0;
  int status = thread_resume(vm, call, thread.state, count, &results);
  thread_settle(vm, call, thread, status, results);
}

void close_task(Engine *engine, Call *call, Task *task) {
  thread_close(engine_vm(engine), call, task);
}

// What its wait returns is on its stack already.
HOT_INLINE void resume(Vm *vm, Call *call) {
  Thread thread = *thread_of(call->task);
  if (UNLIKELY(vm->is_debugged)) thread_follow_debugger(vm, thread.state);
  int results = 0;
  int status = thread_resume(vm, call, thread.state, 0, &results);
  thread_settle(vm, call, thread, status, results);
}

void resume_task(Engine *engine, Call *call) { resume(engine_vm(engine), call); }

// ---- Batches ----

typedef struct Batch {
  Call *call;
  void *cursor;
  const Arguments *arguments;
} Batch;

// Scripts can reach a drain through the debug library, but have no batch to give it.
HOT_INLINE const Batch *take_batch(lua_State *L, Vm *vm) {
  const Batch *batch = vm->batch;
  if (UNLIKELY(!batch || batch->call->thread != L)) raise_error(L, "this is not for scripts");
  vm->batch = NULL;
  return batch;
}

// The class's function, the object and the object's own on_tick are on top of the stack. A stub
// that is taken back leaves the built-in hook there.
static COLD void take_own_tick(lua_State *L, Vm *vm, Object *object) {
  bool is_own = is_callable(L, vm, -1);
  if (is_own) lua_copy(L, -1, -3);
  if (!is_own || !is_real_hook(L, -1)) ticks_set_flag(&vm->engine, object, OBJECT_OWN_TICK, false);
}

// Ticks in a row often share their class, whose function is then fetched once.
static int drain_ticks(lua_State *L) {
  enum { CELLS = 1, NAME, DELTA, FUNCTION };
  Vm *vm = vm_of(L);
  const Batch *batch = take_batch(L, vm);
  Call *call = batch->call;
  TickCursor *cursor = batch->cursor;
  lua_pushvalue(L, CELLS_UPVALUE);
  vm_push(L, vm, FIRST_HOOK_NAME + ON_TICK);
  lua_pushnumber(L, cursor->delta);
  const Class *cls = NULL;
  uint64_t epoch = 0;
  double delta = 0;
  for (const Tick *tick = NULL; (tick = ticks_next(&vm->engine, call, cursor, &delta));) {
    if (UNLIKELY(tick->cls != cls || epoch != vm->epoch)) {
      cls = class_has_hook(tick->cls, ON_TICK) ? tick->cls : NULL;
      epoch = vm->epoch;
      lua_settop(L, DELTA);
      push_class_part(L, vm, tick->cls, CLASS_HOOKS + ON_TICK);
    }
    lua_pushvalue(L, FUNCTION);
    lua_rawgeti(L, CELLS, tick->cell);
    lua_pushvalue(L, NAME);
    if (UNLIKELY(lua_rawget(L, -2) != LUA_TNIL || !cls)) take_own_tick(L, vm, tick->object);
    if (LIKELY(delta == cursor->delta)) {
      lua_copy(L, DELTA, -1);
    } else {
      lua_pop(L, 1);
      lua_pushnumber(L, delta);
    }
    lua_callk(L, 2, 0, 0, return_nothing);
    call_end(&vm->engine, call);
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
// ahead. A listed alarm may have been cancelled, but its record stays readable.
HOT_INLINE void prefetch_callback(const DueList *due) {
  enum { DISTANCE = 4, HINTS_OFFSET = offsetof(ScriptTask, frame_hint) - offsetof(Task, alarm) };
  const Alarm *alarm = due_ahead(due, DISTANCE);
  if (!alarm) return;
  if (alarm->kind == ALARM_TIMER) {
    __builtin_prefetch(alarm->memory_hint);
    return;
  }
  prefetch_around((uintptr_t)due_ahead(due, 2 * (size_t)DISTANCE) + HINTS_OFFSET, 0, 0);
  const ScriptTask *task = CONTAINER_OF(alarm, ScriptTask, core.alarm);
  prefetch_around((uintptr_t)task->thread.state, 0, 3);
  prefetch_around(task->stack_hint, 2, 0);
  prefetch_around(task->frame_hint, 2, 1);
}

static int drain_timers(lua_State *L) {
  enum { CELLS = 1 };
  Vm *vm = vm_of(L);
  const Batch *batch = take_batch(L, vm);
  Call *call = batch->call;
  lua_pushvalue(L, CELLS_UPVALUE);
  Game *game = batch->cursor;
  for (Firing firing; timers_next(&vm->engine, call, game, &firing);) {
    prefetch_callback(&game->clock.due);
    if (firing.task) {
      resume(vm, call);
    } else {
      int type = lua_rawgeti(L, CELLS, firing.callable);
      if (UNLIKELY(lua_rawgeti(L, CELLS, call->object->cell) != LUA_TTABLE)) {
        lua_pop(L, 1);
        push_object(L, vm, call->object);
      }
      if (firing.is_last) cell_release(vm, firing.callable);
      if (type == LUA_TSTRING) resolve_named_callable(L);
      lua_callk(L, 1, 0, 0, return_nothing);
    }
    call_end(&vm->engine, call);
  }
  return 0;
}

// Puts two values above the table of listeners: the entry's callable, and then for a name, the
// class's member of that name. True for a name.
static bool fetch_callable(lua_State *L, Vm *vm, const EventEntry *entry, int listeners) {
  lua_settop(L, listeners);
  bool is_name = lua_rawgeti(L, listeners, listener_callable_key(entry->slot)) == LUA_TSTRING;
  if (is_name) push_class_part(L, vm, entry->object->cls, CLASS_MEMBERS);
  lua_pushvalue(L, listeners + 1);
  if (is_name) lua_gettable(L, -2);
  if (is_name) lua_replace(L, -2);
  return is_name;
}

// The class's member, the object and a value to drop are on top of the stack.
static COLD void take_own_method(lua_State *L, int name) {
  lua_copy(L, name, -1);
  resolve_method(L, lua_gettop(L) - 1);
  lua_copy(L, -1, -3);
}

// Listeners in a row often share their function, which is then fetched once.
static int drain_event(lua_State *L) {
  Vm *vm = vm_of(L);
  const Batch *batch = take_batch(L, vm);
  Call *call = batch->call;
  EventCursor *cursor = batch->cursor;
  int most = batch->arguments->count + 2;
  if (most > CALL_SLOTS / 2) luaL_checkstack(L, most * 2 + CALL_SLOTS, "too many arguments");
  int count = push_arguments(L, vm, batch->arguments);
  if (cell_push(L, vm, cursor->event->cell) != LUA_TUSERDATA) return 0;
  if (lua_getiuservalue(L, -1, 1) != LUA_TTABLE) return 0;
  int listeners = count + 2;
  const Class *cls = NULL;
  uint64_t key = 0;
  uint64_t epoch = 0;
  bool is_name = false;
  bool is_function = false;
  for (EventEntry *found = NULL; event_next(&vm->engine, call, cursor, &found);) {
    if (UNLIKELY(!found)) {
      resume(vm, call);
      call_end(&vm->engine, call);
      continue;
    }
    EventEntry entry = *found;
    if (UNLIKELY(entry.key != key || entry.object->cls != cls || epoch != vm->epoch)) {
      cls = entry.object->cls;
      key = entry.key;
      epoch = vm->epoch;
      is_name = fetch_callable(L, vm, &entry, listeners);
      is_function = lua_isfunction(L, -1);
    }
    lua_pushvalue(L, listeners + 2);
    lua_rawgeti(L, listeners, listener_object_key(entry.slot));
    int pushed = 0;
    if (is_name) { // the object may have a field of that name, which even rawset can give it
      lua_pushvalue(L, listeners + 1);
      if (UNLIKELY(lua_rawget(L, -2) != LUA_TNIL || !is_function))
        take_own_method(L, listeners + 1);
      if (count) lua_copy(L, ++pushed, -1);
      if (!count) lua_pop(L, 1);
    }
    while (pushed < count) lua_pushvalue(L, ++pushed);
    lua_callk(L, count + 1, 0, 0, return_nothing);
    call_end(&vm->engine, call);
  }
  return 0;
}

// An error outside any call is a lack of memory to begin with, and ends the batch.
static void run_batch(Engine *engine, Shelved drain, Batch batch) {
  Vm *vm = engine_vm(engine);
  Call *call = batch.call;
  for (Thread thread; take_for_call(vm, call, &thread, 0);) {
    vm_push(thread.state, vm, (int)drain);
    vm->batch = &batch;
    int results = 0;
    int status = thread_resume(vm, call, thread.state, 0, &results);
    vm->batch = NULL;
    thread_settle(vm, call, thread, status, results);
    if (!call->object) return;
    call_end(engine, call);
  }
}

void run_ticks(Engine *engine, Call *call, TickCursor *cursor) {
  run_batch(engine, FUNCTION_DRAIN_TICKS, (Batch){call, cursor, NULL});
}

void run_timers(Engine *engine, Call *call, Game *game) {
  run_batch(engine, FUNCTION_DRAIN_TIMERS, (Batch){call, game, NULL});
}

void run_event(Engine *engine, Call *call, EventCursor *cursor, const Arguments *arguments) {
  run_batch(engine, FUNCTION_DRAIN_EVENT, (Batch){call, cursor, arguments});
}

void open_runner(lua_State *L, Vm *vm) {
  static const lua_CFunction DRAINS[] = {drain_ticks, drain_timers, drain_event};
  for (int i = 0; i < (int)COUNT_OF(DRAINS); i++) {
    push_function(L, vm, NULL, DRAINS[i], 0);
    vm_shelve(L, vm, FUNCTION_DRAIN_TICKS + i);
  }
}
