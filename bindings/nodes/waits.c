// Waiting and tasks. A wait registers with the core and yields the callback's coroutine.
#include "bindings/nodes/nodes.h"

typedef enum WaitKind { WAIT_DELAY, WAIT_FOR, WAIT_UNTIL } WaitKind;

// wait_for and wait_until keep this many values, so what a broadcast adds can be counted.
enum { KEPT_VALUES = 3 };

static int resumed(lua_State *L, int status, lua_KContext context);

// The context is the vm's address, with the kind in its low bits.
HOT_INLINE int yield_as(lua_State *L, const Vm *vm, WaitKind kind) {
  return lua_yieldk(L, 0, (lua_KContext)vm | kind, resumed);
}

static bool can_wait_in(Callback callback) {
  const unsigned refused = 1U << ON_CREATE | 1U << ON_SHUTDOWN | 1U << ON_END_PLAY |
                           1U << ON_MIGRATE | 1U << GET_WORLD | 1U << CALL_CLOSE | 1U << CALL_FILE;
  return !(refused >> callback & 1);
}

static COLD _Noreturn void refuse_wait(lua_State *L, const Call *call) {
  const char *place = "where Lua cannot yield, as under table.sort, string.gsub, require or a C "
                      "function";
  if (call && call->callback == CALL_FILE) {
    place = "at a file's top level or under require, where Lua cannot yield";
  } else if (!call || !call->object) {
    place = "outside any callback";
  } else if (call->callback == CALL_CLOSE) {
    place = "while a cancelled wait closes its variables";
  } else if (!can_wait_in(call->callback)) {
    place = lua_pushfstring(L, "in %s, which must finish at once", callback_name(call->callback));
  } else if (call->thread != L) {
    place = "in a script's own coroutine";
  }
  raise_error(L, "cannot wait %s; use start_task to run code that waits", place);
}

HOT_INLINE Call *check_can_wait(lua_State *L, Vm *vm) {
  Call *call = vm->engine.call;
  if (UNLIKELY(!call || call->thread != L || !call->object || !can_wait_in(call->callback) ||
               !lua_isyieldable(L))) {
    refuse_wait(L, call);
  }
  return call;
}

HOT_INLINE int suspend(lua_State *L, Vm *vm, const Wait *wait, WaitKind kind) {
  if (!task_wait(&vm->engine, check_can_wait(L, vm), wait)) raise_failure(L, vm);
  return yield_as(L, vm, kind);
}

static int delay(lua_State *L) {
  static const char *const OPTIONS[] = {"real_time", NULL};
  Vm *vm = vm_of(L);
  Wait wait = {0};
  if (UNLIKELY(lua_gettop(L) != 2)) {
    check_object(L, vm, 1, KIND_OBJECT);
    wait.real_time = check_options(L, 3, OPTIONS) && boolean_option(L, 3, "real_time", false);
  }
  wait.clock = &quick_game(L, vm, &wait.waiter)->clock;
  wait.units = to_units(check_seconds(L, 2));
  return suspend(L, vm, &wait, WAIT_DELAY);
}

static int wait_for(lua_State *L) {
  Vm *vm = vm_of(L);
  check_object(L, vm, 1, KIND_OBJECT);
  Ref event = ref_to(check_event(L, vm, 2));
  lua_settop(L, KEPT_VALUES);
  Wait wait = {0};
  if (lua_isnil(L, 3)) {
    check_world(L, vm, &wait.waiter);
  } else {
    wait.units = to_units(check_seconds(L, 3));
    wait.clock = &check_game(L, vm, &wait.waiter)->clock;
  }
  wait.event = ref_get(event);
  return suspend(L, vm, &wait, WAIT_FOR);
}

// The third value is the deadline, in game time. The polling goes on in a pause.
static int poll(lua_State *L, Vm *vm) {
  Ref self = ref_to(to_object(L, vm, 1));
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  if (lua_toboolean(L, -1)) {
    lua_pushboolean(L, true);
    return 1;
  }
  lua_settop(L, KEPT_VALUES);
  Wait wait = {.real_time = true};
  if (!valid_object(self)) { // the condition destroyed it, which cancels the wait
    Call *call = check_can_wait(L, vm);
    wait.waiter = call->object;
    if (!task_wait(&vm->engine, call, &wait)) raise_failure(L, vm);
    call->task->is_cancelled = true;
    return yield_as(L, vm, WAIT_UNTIL);
  }
  wait.clock = &check_game(L, vm, &wait.waiter)->clock;
  if (wait.clock->game.now < lua_tointeger(L, 3)) return suspend(L, vm, &wait, WAIT_UNTIL);
  lua_pushboolean(L, false);
  return 1;
}

static int wait_until(lua_State *L) {
  Vm *vm = vm_of(L);
  check_object(L, vm, 1, KIND_OBJECT);
  check_callable(L, 2, 1);
  if (lua_type(L, 2) == LUA_TSTRING) {
    lua_pushvalue(L, 2);
    resolve_method(L, 1);
    lua_replace(L, 2);
  }
  Object *self = NULL;
  int64_t now = check_game(L, vm, &self)->clock.game.now;
  int64_t deadline = lua_isnoneornil(L, 3) ? INT64_MAX : now + to_units(check_seconds(L, 3));
  check_can_wait(L, vm);
  lua_settop(L, 2);
  lua_pushinteger(L, deadline);
  return poll(L, vm);
}

static int stay_suspended(lua_State *L, int status, lua_KContext context) {
  (void)status;
  return lua_yieldk(L, 0, context, stay_suspended);
}

static int yield_at_once(lua_State *L) { return stay_suspended(L, LUA_OK, 0); }

// A protected call with no handler replaces the one that an xpcall further down has set.
static int drop_error_handler(lua_State *L, Vm *vm) {
  vm->is_closing_task = false;
  lua_pushcfunction(L, yield_at_once);
  return stay_suspended(L, lua_pcallk(L, 0, 0, 0, 0, stay_suspended), 0);
}

static int resumed(lua_State *L, int status, lua_KContext context) {
  (void)status;
  WaitKind kind = (WaitKind)(context & 3);
  Vm *vm = (Vm *)(context - kind); // NOLINT(performance-no-int-to-ptr)
  const Call *call = vm->engine.call;
  if (UNLIKELY(!call || call->thread != L || !call->task)) {
    if (vm->is_closing_task) return drop_error_handler(L, vm);
    lua_settop(L, KEPT_VALUES); // a script resumed the coroutine itself, which ends no wait
    return yield_as(L, vm, kind);
  }
  if (UNLIKELY(vm->is_closing_task)) return drop_error_handler(L, vm);
  if (kind == WAIT_DELAY) return 0;
  if (kind == WAIT_UNTIL) return poll(L, vm);
  if (lua_gettop(L) == KEPT_VALUES) lua_pushboolean(L, false);
  return lua_gettop(L) - KEPT_VALUES;
}

// ---- Tasks ----

typedef struct TaskHandle {
  const HandleType *type;
  Ref task;
} TaskHandle;

static const HandleType TASK = {"a task", sizeof(TaskHandle), META_TASK, 0};

// The stack becomes: self, the handle, the function, self, the arguments.
static int start_task(lua_State *L) {
  Vm *vm = vm_of(L);
  check_object(L, vm, 1, KIND_OBJECT);
  check_callable(L, 2, 1);
  TaskHandle *handle = push_handle(L, vm, &TASK);
  lua_pushvalue(L, 2);
  if (lua_type(L, -1) == LUA_TSTRING) resolve_method(L, 1);
  lua_copy(L, 1, 2);
  lua_rotate(L, 2, 2);
  Object *self = NULL;
  check_world(L, vm, &self);
  Arguments arguments = {.values = L, .count = lua_gettop(L) - 2};
  CALL_CORE(L, vm, task_start(&vm->engine, self, &arguments, &handle->task));
  lua_settop(L, 2);
  return 1;
}

static int cancel(lua_State *L) {
  Vm *vm = open_vm_of(L);
  Task *task = ref_get(((TaskHandle *)check_handle(L, 1, &TASK))->task);
  if (!task) return 0;
  lua_State *previous = vm_enter(L, vm);
  task_cancel(&vm->engine, task);
  tasks_close_cancelled(&vm->engine);
  vm_leave(L, vm, previous, true);
  return 0;
}

static int is_running(lua_State *L) {
  open_vm_of(L);
  lua_pushboolean(L, task_is_running(((TaskHandle *)check_handle(L, 1, &TASK))->task));
  return 1;
}

void open_waits(lua_State *L, Vm *vm) {
  static const luaL_Reg NODES[] = {{"delay", delay},
                                   {"wait_for", wait_for},
                                   {"wait_until", wait_until},
                                   {"start_task", start_task},
                                   {NULL, NULL}};
  static const luaL_Reg METHODS[] = {{"cancel", cancel}, {"is_running", is_running}, {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, NODES);
  push_handle_methods(L, vm, &TASK, "Task", METHODS);
  lua_pop(L, 1);
}
