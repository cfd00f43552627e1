// set_timer and its handle, which keeps the callable so that an ended timer can be revived.
#include "bindings/model/callables.h"
#include "bindings/nodes/nodes.h"

const HandleType TIMER = {"a timer", sizeof(TimerValue), META_TIMER, 1};

static TimerOptions check_timer_options(lua_State *L, int index, int callable) {
  static const char *const KEYS[] = {"loop", "first_delay", "real_time", "args", "transient", NULL};
  TimerOptions options = {0};
  if (!check_options(L, index, KEYS)) return options;
  options.loop = boolean_option(L, index, "loop", false);
  options.real_time = boolean_option(L, index, "real_time", false);
  options.is_transient = boolean_option(L, index, "transient", false);
  options.has_first_delay = push_option(L, index, "first_delay", LUA_TNUMBER);
  if (options.has_first_delay) options.first_delay = lua_tonumber(L, -1);
  if (push_option(L, index, "args", LUA_TTABLE)) fix_arguments(L, vm_of(L), callable);
  return options;
}

static int set_timer(lua_State *L) {
  Vm *vm = vm_of(L);
  check_object(L, vm, 1, KIND_OBJECT);
  double seconds = check_number(L, 2);
  check_callable(L, 3, 1);
  TimerOptions options = check_timer_options(L, 4, 3);
  TimerValue *value = push_handle(L, vm, &TIMER);
  Object *self = NULL;
  Game *game = quick_game(L, vm, &self);
  lua_pushvalue(L, 3);
  Cell callable = cell_hold(L, vm, -1);
  lua_setiuservalue(L, -2, 1);
  if (!timer_set(&vm->engine, &value->handle, self, game, seconds, options, callable)) {
    raise_failure(L, vm);
  }
  Timer *timer = ref_get(value->handle.timer);
  if (timer) timer->alarm.memory_hint = lua_topointer(L, 3);
  return 1;
}

static TimerHandle *check_timer(lua_State *L) {
  open_vm_of(L);
  return &((TimerValue *)check_handle(L, 1, &TIMER))->handle;
}

static int arm_again(lua_State *L, bool (*arm)(Engine *, TimerHandle *, Cell)) {
  Vm *vm = vm_of(L);
  TimerHandle *handle = check_timer(L);
  if (lua_getiuservalue(L, 1, 1) == LUA_TNIL)
    raise_error(L, "the timer came from a checkpoint, which could not hold its function");
  if (!arm(&vm->engine, handle, cell_hold(L, vm, -1))) raise_failure(L, vm);
  return 0;
}

static int resume(lua_State *L) { return arm_again(L, timer_resume); }

static int restart(lua_State *L) { return arm_again(L, timer_restart); }

static int clear(lua_State *L) {
  timer_clear(&vm_of(L)->engine, check_timer(L));
  return 0;
}

static int pause_timer(lua_State *L) {
  timer_pause(&vm_of(L)->engine, check_timer(L));
  return 0;
}

static int is_active(lua_State *L) {
  lua_pushboolean(L, timer_is_active(check_timer(L)));
  return 1;
}

static int get_remaining(lua_State *L) {
  lua_pushnumber(L, timer_remaining(check_timer(L)));
  return 1;
}

static int describe_timer(lua_State *L) {
  Vm *vm = vm_of(L);
  const TimerHandle *handle = check_timer(L);
  const Object *owner = valid_object(handle->owner);
  Text line = {.memory = vm->engine.memory};
  if (owner && (timer_is_active(handle) || handle->is_paused)) {
    object_add_name(owner, &line);
    text_add(&line, ":");
    lua_getiuservalue(L, 1, 1);
    add_callable_name(L, vm, owner->cls, &line);
    text_format(&line, " is a %s%stimer, %g s left", handle->is_paused ? "paused " : "",
                handle->loop ? "looping " : "", timer_remaining(handle));
  } else {
    text_add(&line, "a timer that has ended");
  }
  push_text(L, &line);
  return 1;
}

void open_timers(lua_State *L, Vm *vm) {
  static const luaL_Reg METHODS[] = {
      {"clear", clear},     {"pause", pause_timer},   {"resume", resume},
      {"restart", restart}, {"is_active", is_active}, {"get_remaining", get_remaining},
      {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, (const luaL_Reg[]){{"set_timer", set_timer}, {NULL, NULL}});
  push_handle_methods(L, vm, &TIMER, "Timer", METHODS);
  lua_pop(L, 1);
  add_metamethods(
      L, vm, &TIMER,
      (const luaL_Reg[]){{"__close", clear}, {"__tostring", describe_timer}, {NULL, NULL}});
}
