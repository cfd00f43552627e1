// The nodes that wait. Each registers its wait with the core and yields the callback's coroutine.
// The core's verdict then says whether it returns or raises.
//
// A wait keeps a known number of values on its stack. What its arms have given lies above those
// (run/tasks.c).
#include "bindings/model/order.h"
#include "bindings/nodes/nodes.h"
#include "bindings/run/tasks.h"
#include "core/delays.h"

// delay, wait_for and wait_until keep their arguments. wait_until's timeout becomes its deadline.
enum { SELF = 1, AWAITED, TIMEOUT, OPTIONS, KEPT_VALUES = OPTIONS };

// wait_any and wait_all keep each arm's key and value from here on, and wait_all then its results.
enum { FIRST_ARM = KEPT_VALUES + 1, FEW_ARMS = 16 };

// ---- Suspending and resuming ----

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

static bool is_real_time(lua_State *L, int options) {
  static const char *const KEYS[] = {"real_time", NULL};
  return check_options(L, options, KEYS) && boolean_option(L, options, "real_time", false);
}

static int conclude(lua_State *L, Vm *vm, Task *task, int kept);

// The task that the core is resuming in this coroutine. NULL for any other resume.
HOT_INLINE Task *resumed_task(lua_State *L, const Vm *vm) {
  const Call *call = vm->engine.call;
  return LIKELY(call && call->thread == L && !vm->is_closing_task) ? call->task : NULL;
}

// If a script has resumed the coroutine itself, that ends no wait.
static int resumed(lua_State *L, int status, lua_KContext kept) {
  (void)status;
  Vm *vm = vm_of(L);
  Task *task = resumed_task(L, vm);
  if (LIKELY(task)) return conclude(L, vm, task, (int)kept);
  if (vm->is_closing_task) return drop_error_handler(L, vm);
  lua_settop(L, (int)kept);
  return lua_yieldk(L, 0, kept, resumed);
}

// The usual end of a delay is the hottest path here, so its context is the vm itself.
static int delay_resumed(lua_State *L, int status, lua_KContext context) {
  const Task *task = resumed_task(L, (const Vm *)context); // NOLINT(performance-no-int-to-ptr)
  return LIKELY(task && !task->verdict) ? 0 : resumed(L, status, KEPT_VALUES);
}

HOT_INLINE Task *begin_wait(lua_State *L, Vm *vm, const Wait *wait) {
  Call *call = check_can_wait(L, vm);
  if (!task_wait(&vm->engine, call, wait)) raise_failure(L, vm);
  return call->task;
}

static int suspend(lua_State *L, Vm *vm, Task *task, int kept) {
  if (!task_may_go_on(task)) return lua_yieldk(L, 0, kept, resumed);
  task->is_waiting = false;
  return conclude(L, vm, task, kept);
}

// ---- delay and wait_until ----

// check_seconds, inlined for the usual case.
HOT_INLINE double quick_seconds(lua_State *L, int index) {
  double seconds = LIKELY(lua_type(L, index) == LUA_TNUMBER) ? lua_tonumber(L, index) : -1;
  return LIKELY(is_duration(seconds)) ? seconds : check_seconds(L, index);
}

static int delay(lua_State *L) {
  Vm *vm = vm_of(L);
  bool real_time = false;
  if (UNLIKELY(lua_gettop(L) != 2)) {
    check_object(L, vm, SELF, KIND_OBJECT);
    real_time = is_real_time(L, 3);
  }
  Object *self = NULL;
  Game *game = quick_game(L, vm, &self);
  int64_t units = to_units(quick_seconds(L, 2));
  Call *call = check_can_wait(L, vm);
  if (LIKELY(!real_time && self == call->object) &&
      LIKELY(task_delay_quickly(&vm->engine, call, game, units)))
    return lua_yieldk(L, 0, (lua_KContext)vm, delay_resumed);
  Wait wait = {WAIT_DELAY, self, &game->clock, units, .real_time = real_time};
  return suspend(L, vm, begin_wait(L, vm, &wait), KEPT_VALUES);
}

bool find_poll_deadline(lua_State *thread, int64_t *deadline, bool *real_time) {
  if (lua_gettop(thread) < KEPT_VALUES || !lua_isinteger(thread, TIMEOUT)) return false;
  *deadline = lua_tointeger(thread, TIMEOUT);
  *real_time = lua_toboolean(thread, OPTIONS);
  return true;
}

// If the callback's own object has ended too, the wait is cancelled in silence.
static int wait_on_destroyed(lua_State *L, Vm *vm) {
  Object *caller = check_can_wait(L, vm)->object;
  if (object_is_live(caller)) raise_error(L, "%s is destroyed", push_object_name(L, vm, SELF));
  return suspend(L, vm, begin_wait(L, vm, &(Wait){WAIT_UNTIL, .waiter = caller}), KEPT_VALUES);
}

// It asks again each frame, also in a pause.
static int poll(lua_State *L, Vm *vm) {
  Ref self = ref_to(to_object(L, vm, SELF));
  lua_settop(L, KEPT_VALUES);
  lua_pushvalue(L, AWAITED);
  lua_pushvalue(L, SELF);
  lua_call(L, 1, 1);
  bool holds = lua_toboolean(L, -1);
  lua_pop(L, 1);
  if (!holds && !valid_object(self)) return wait_on_destroyed(L, vm);
  Wait wait = {WAIT_UNTIL, .real_time = true};
  int64_t deadline = 0;
  bool real_time = false;
  if (!holds) wait.clock = &check_game(L, vm, &wait.waiter)->clock;
  if (!holds && (!find_poll_deadline(L, &deadline, &real_time) ||
                 clock_timeline(wait.clock, real_time)->now < deadline)) {
    return suspend(L, vm, begin_wait(L, vm, &wait), KEPT_VALUES);
  }
  lua_pushboolean(L, holds);
  return 1;
}

static int wait_until(lua_State *L) {
  Vm *vm = vm_of(L);
  check_object(L, vm, SELF, KIND_OBJECT);
  check_callable(L, AWAITED, SELF);
  lua_settop(L, KEPT_VALUES);
  bool real_time = is_real_time(L, OPTIONS);
  lua_pushboolean(L, real_time);
  lua_replace(L, OPTIONS);
  lua_pushvalue(L, AWAITED);
  if (lua_type(L, -1) == LUA_TSTRING) resolve_method(L, SELF);
  lua_replace(L, AWAITED);
  Object *self = NULL;
  int64_t now = clock_timeline(&check_game(L, vm, &self)->clock, real_time)->now;
  if (!lua_isnil(L, TIMEOUT)) {
    lua_pushinteger(L, now + to_units(check_seconds(L, TIMEOUT)));
    lua_replace(L, TIMEOUT);
  }
  check_can_wait(L, vm);
  return poll(L, vm);
}

// ---- Arms that are only watched ----

// Does all that may allocate, since nothing may once the wait has begun. An event that can never be
// broadcast again is replaced with the words for that. False for a value that is no event or task.
static bool prepare_watched(lua_State *L, Vm *vm, int index) {
  if (!is_event(L, index)) return to_handle(L, index, &TASK);
  if (!check_event(L, vm, index)->is_orphan) return true;
  lua_getiuservalue(L, index, EVENT_OWNER);
  lua_pushfstring(L, "%s" ORPHANED_EVENT_WORDS, push_object_name(L, vm, -1));
  lua_replace(L, index);
  lua_pop(L, 2);
  return true;
}

static bool watch_task(lua_State *L, Engine *engine, Task *task, uint32_t arm, int index) {
  const TaskHandle *handle = lua_touserdata(L, index);
  TaskFate fate = fate_of(handle);
  if (fate == TASK_UNFINISHED && ref_get(handle->task))
    return task_watch(engine, task, arm, handle->task.record);
  if (fate != TASK_RETURNED) {
    task_lose_arm(engine, task, "the task that it waits for %s",
                  fate == TASK_CANCELLED ? "was cancelled" : "failed");
    return true;
  }
  int top = lua_gettop(L);
  if (!lua_checkstack(L, handle->result_count + LUA_MINSTACK)) return engine_fail_memory(engine);
  push_results(L, index);
  if (task->kind == WAIT_ALL) {
    lua_settop(L, top + 1);
    lua_rawseti(L, top, arm + 1);
  }
  task_finish_arm(engine, task, arm, NULL);
  return true;
}

// Gives the task the prepared arm at that index. Never raises.
static bool watch(lua_State *L, Engine *engine, Task *task, uint32_t arm, int index) {
  const EventHandle *handle = to_handle(L, index, &EVENT);
  if (!handle && to_handle(L, index, &TASK)) return watch_task(L, engine, task, arm, index);
  Event *event = handle ? ref_get(handle->event) : NULL;
  if (event && !event->is_orphan) return task_add_event(engine, task, arm, event);
  task_lose_arm(engine, task, "%s", handle ? "its event was destroyed" : lua_tostring(L, index));
  return true;
}

static _Noreturn void abandon(lua_State *L, Vm *vm, Task *task) {
  task_abandon_wait(&vm->engine, task);
  raise_failure(L, vm);
}

static int wait_for(lua_State *L) {
  Vm *vm = vm_of(L);
  check_object(L, vm, SELF, KIND_OBJECT);
  if (!prepare_watched(L, vm, AWAITED)) raise_argument(L, AWAITED, "an event or a task");
  lua_settop(L, KEPT_VALUES);
  Wait wait = {WAIT_FOR, .real_time = is_real_time(L, OPTIONS), .arm_count = 1, .timed_arm = 1};
  if (lua_isnil(L, TIMEOUT)) {
    check_world(L, vm, &wait.waiter);
  } else {
    wait.units = to_units(check_seconds(L, TIMEOUT));
    wait.clock = &check_game(L, vm, &wait.waiter)->clock;
    wait.arm_count++;
  }
  Task *task = begin_wait(L, vm, &wait);
  if (task_is_open(task) && !watch(L, &vm->engine, task, 0, AWAITED)) abandon(L, vm, task);
  return suspend(L, vm, task, KEPT_VALUES);
}

// ---- wait_any and wait_all ----

typedef enum ArmKind { ARM_TIME, ARM_WATCHED, ARM_FUNCTION, ARM_KIND_COUNT } ArmKind;

typedef struct Arms {
  uint32_t count, count_of[ARM_KIND_COUNT];
  SortKey *order; // each one's place is its index; as many again follow, for sorting
  uint8_t *kinds; // by index
  Wait wait;
  SortKey few_keys[2 * FEW_ARMS];
  uint8_t few_kinds[FEW_ARMS];
} Arms;

static int key_slot(uint32_t arm) { return FIRST_ARM + 2 * (int)arm; }

static int value_slot(uint32_t arm) { return key_slot(arm) + 1; }

// Copies the table onto the stack, since an arm may change it.
static uint32_t push_arms(lua_State *L) {
  uint32_t count = 0;
  for (lua_pushnil(L); lua_next(L, AWAITED); lua_pushvalue(L, -2)) {
    if (++count > MAX_ARMS)
      raise_error(L, "it has more than %d arms, which is the limit", MAX_ARMS);
    if (count % 4 == 0) luaL_checkstack(L, 2 * LUA_MINSTACK, "too many arms");
  }
  return count;
}

static void make_room(lua_State *L, Arms *arms) {
  arms->order = arms->few_keys;
  arms->kinds = arms->few_kinds;
  if (arms->count <= FEW_ARMS) return;
  arms->order = lua_newuserdatauv(L, (2 * sizeof(SortKey) + 1) * arms->count, 0);
  arms->kinds = (uint8_t *)(arms->order + 2 * (size_t)arms->count);
  lua_replace(L, TIMEOUT);
}

// A value that is no arm at all counts as watched, and prepare_arms refuses it.
static ArmKind kind_of(lua_State *L, Vm *vm, int index) {
  int type = lua_type(L, index);
  if (type == LUA_TNUMBER) return ARM_TIME;
  if (type == LUA_TFUNCTION) return ARM_FUNCTION;
  return !to_handle(L, index, &EVENT) && is_callable(L, vm, index) ? ARM_FUNCTION : ARM_WATCHED;
}

// Order matters only between arms of one kind, so the usual wait needs no sort.
static void order_arms(lua_State *L, Vm *vm, Arms *arms) {
  bool has_rivals = false;
  memset(arms->count_of, 0, sizeof arms->count_of);
  for (uint32_t arm = 0; arm < arms->count; arm++) {
    ArmKind kind = kind_of(L, vm, value_slot(arm));
    arms->kinds[arm] = (uint8_t)kind;
    arms->order[arm].place = arm;
    if (arms->count_of[kind]++) has_rivals = true;
  }
  if (!has_rivals) return;
  for (uint32_t arm = 0; arm < arms->count; arm++)
    arms->order[arm] = sort_key_of(L, vm, key_slot(arm), arm);
  sort_keys(arms->order, arms->count, arms->order + arms->count);
}

// Only one of the times can matter: wait_any's shortest, or wait_all's longest.
static void prepare_time(lua_State *L, Wait *wait, uint32_t arm, bool is_first) {
  int64_t units = to_units(check_seconds(L, value_slot(arm)));
  if (!is_first) wait->arm_count--;
  if (!is_first && (wait->kind == WAIT_ANY ? units >= wait->units : units <= wait->units)) return;
  wait->units = units;
  wait->timed_arm = arm;
}

static COLD _Noreturn void refuse_arm(lua_State *L, Vm *vm, uint32_t arm) {
  const char *given = push_description(L, vm, value_slot(arm));
  raise_error(L, "the arm %s must be a function, an event, a task or a number of seconds, not %s",
              push_key_text(L, vm, key_slot(arm)), given);
}

static void prepare_arms(lua_State *L, Vm *vm, Arms *arms) {
  uint32_t times = 0;
  for (uint32_t i = 0; i < arms->count; i++) {
    uint32_t arm = arms->order[i].place;
    if (arms->kinds[arm] == ARM_TIME) prepare_time(L, &arms->wait, arm, !times++);
    if (arms->kinds[arm] == ARM_WATCHED && !prepare_watched(L, vm, value_slot(arm)))
      refuse_arm(L, vm, arm);
  }
}

static bool watch_arms(lua_State *L, Vm *vm, Task *task, const Arms *arms) {
  for (uint32_t i = 0; i < arms->count && task_is_open(task); i++) {
    uint32_t arm = arms->order[i].place;
    if (arms->kinds[arm] == ARM_WATCHED && !watch(L, &vm->engine, task, arm, value_slot(arm)))
      return false;
  }
  return true;
}

// What the arms give meanwhile goes to the inbox, and is moved here afterwards. Never raises.
static bool start_functions(lua_State *L, Vm *vm, Task *task, const Arms *arms, lua_State *inbox) {
  Engine *engine = &vm->engine;
  bool is_sound = true;
  if (task->kind == WAIT_ALL) lua_xmove(L, inbox, 1);
  thread_of(task)->state = inbox;
  lua_State *previous = vm_enter(L, vm);
  for (uint32_t i = 0; is_sound && i < arms->count && task_is_open(task); i++) {
    uint32_t arm = arms->order[i].place;
    if (arms->kinds[arm] != ARM_FUNCTION) continue;
    lua_pushvalue(L, value_slot(arm));
    lua_pushvalue(L, SELF);
    is_sound = task_start_arm(engine, task, arm, arms->wait.waiter,
                              &(Arguments){.values = L, .count = 2}) &&
               !engine->abandoning;
    lua_pop(L, 2);
  }
  if (!is_sound) task_abandon_wait(engine, task);
  Text failure = text_take(&engine->failure);
  tasks_settle(engine);
  text_put_back(&engine->failure, failure);
  engine_leave(engine);
  vm->caller = previous;
  int count = lua_gettop(inbox);
  if (!count) return is_sound;
  if (is_sound && !lua_checkstack(L, count + LUA_MINSTACK)) {
    task_abandon_wait(engine, task);
    is_sound = engine_fail_memory(engine);
  }
  if (is_sound) lua_xmove(inbox, L, count);
  lua_settop(inbox, 0);
  return is_sound;
}

// Getting the inbox can run a finalizer, so the waiter is looked up again afterwards.
static Task *begin_arms(lua_State *L, Vm *vm, Arms *arms) {
  Wait *wait = &arms->wait;
  bool has_time = arms->count_of[ARM_TIME];
  Game *game =
      has_time ? quick_game(L, vm, &wait->waiter) : check_world(L, vm, &wait->waiter)->game;
  if (has_time) wait->clock = &game->clock;
  Call *call = check_can_wait(L, vm);
  Ref refs[] = {ref_to(wait->waiter), ref_to(game)};
  Thread inbox = {0};
  bool is_sound = (!arms->count_of[ARM_FUNCTION] || thread_take(vm, &inbox)) &&
                  ((ref_get(refs[0]) && ref_get(refs[1]) == game) ||
                   engine_fail(&vm->engine, "its object is destroyed")) &&
                  task_wait(&vm->engine, call, wait);
  Task *task = call->task;
  if (is_sound && !watch_arms(L, vm, task, arms)) {
    task_abandon_wait(&vm->engine, task);
    is_sound = false;
  }
  if (is_sound && inbox.state && task_is_open(task))
    is_sound = start_functions(L, vm, task, arms, inbox.state);
  if (inbox.state) thread_give(vm, inbox);
  if (!is_sound) raise_failure(L, vm);
  return task;
}

static int wait_for_arms(lua_State *L, WaitKind kind) {
  Vm *vm = vm_of(L);
  check_object(L, vm, SELF, KIND_OBJECT);
  if (!check_fields(L, AWAITED)) raise_argument(L, AWAITED, "a table of arms");
  Arms arms; // not cleared, since it is large
  arms.wait = (Wait){kind, .real_time = lua_gettop(L) > 2 && is_real_time(L, 3)};
  lua_settop(L, KEPT_VALUES);
  arms.wait.arm_count = arms.count = push_arms(L);
  if (!arms.count && kind == WAIT_ANY) raise_error(L, "it has no arms, so it could never end");
  make_room(L, &arms);
  order_arms(L, vm, &arms);
  prepare_arms(L, vm, &arms);
  if (kind == WAIT_ALL) lua_createtable(L, (int)arms.count, 0);
  int kept = lua_gettop(L);
  if (!arms.count) return check_can_wait(L, vm) ? 1 : 0;
  return suspend(L, vm, begin_arms(L, vm, &arms), kept);
}

static int wait_any(lua_State *L) { return wait_for_arms(L, WAIT_ANY); }

static int wait_all(lua_State *L) { return wait_for_arms(L, WAIT_ALL); }

// ---- The verdict ----

// The list of results, by arm, is on top of the stack.
static int return_by_key(lua_State *L, int results) {
  uint32_t count = (uint32_t)(results - FIRST_ARM) / 2;
  lua_createtable(L, 0, (int)count);
  for (uint32_t arm = 0; arm < count && lua_istable(L, results); arm++) {
    lua_pushvalue(L, key_slot(arm));
    lua_rawgeti(L, results, arm + 1);
    lua_rawset(L, -3);
  }
  return 1;
}

static int conclude(lua_State *L, Vm *vm, Task *task, int kept) {
  Verdict verdict = task->verdict;
  task->verdict = VERDICT_OPEN;
  if (verdict == VERDICT_FAILED) return lua_error(L);
  if (verdict == VERDICT_STRANDED && !task->cause) raise_memory(L);
  if (verdict == VERDICT_STRANDED) raise_error(L, "the wait can never end: %s", task->cause);
  if (task->kind == WAIT_DELAY) return 0;
  if (task->kind == WAIT_UNTIL) return poll(L, vm);
  if (task->kind == WAIT_ALL) return return_by_key(L, kept);
  if (task->kind == WAIT_ANY) lua_copy(L, key_slot(task->winner), kept);
  if (task->kind == WAIT_FOR) {
    lua_pushboolean(L, task->winner == 0);
    lua_replace(L, kept);
  }
  return lua_gettop(L) - kept + 1;
}

void open_waits(lua_State *L, Vm *vm) {
  static const luaL_Reg NODES[] = {{"delay", delay},           {"wait_for", wait_for},
                                   {"wait_until", wait_until}, {"wait_any", wait_any},
                                   {"wait_all", wait_all},     {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, NODES);
}
