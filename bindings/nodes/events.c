// An event's methods.
#include "bindings/model/callables.h"
#include "bindings/nodes/nodes.h"

// NULL for an event that nothing has listened to.
static Event *check_used_self(lua_State *L) {
  return ref_get(((EventHandle *)check_handle(L, 1, &EVENT))->event);
}

static int new_event(lua_State *L) {
  Vm *vm = open_vm_of(L);
  bool is_dot_call = class_of_instance(L, vm, 1) != NULL;
  if (is_dot_call) raise_self(L, "wh.Event");
  bool has_owner = !lua_isnoneornil(L, 2);
  if (has_owner) check_object(L, vm, 2, KIND_OBJECT);
  push_new_event(L, vm, has_owner ? 2 : 0);
  return 1;
}

static void unbind_callable(lua_State *L, Vm *vm, int callable) {
  Event *event = check_used_self(L);
  Object *object = to_object(L, vm, 2);
  if (event && object) event_unbind(&vm->engine, event, object, listener_key(L, callable));
}

// A method is one listener to a script, whether it is given by its name or by its value.
static void unbind_other_spelling(lua_State *L, Vm *vm) {
  enum { OBJECT = 2, GIVEN, NAMES };
  if (lua_type(L, GIVEN) == LUA_TSTRING) {
    lua_pushvalue(L, GIVEN);
    if (lua_gettable(L, OBJECT) != LUA_TSTRING && is_callable(L, vm, -1))
      unbind_callable(L, vm, -1);
  } else if (lua_getiuservalue(L, 1, EVENT_NAMES) == LUA_TTABLE) {
    for (lua_pushnil(L); lua_next(L, NAMES); lua_pop(L, 1)) {
      lua_copy(L, -2, -1);
      lua_gettable(L, OBJECT);
      if (lua_rawequal(L, -1, GIVEN)) unbind_callable(L, vm, -2);
    }
  }
}

static int bind(lua_State *L) {
  enum { OBJECT = 2, CALLABLE, OPTIONS };
  static const char *const KEYS[] = {"args", "transient", NULL};
  Vm *vm = open_vm_of(L);
  check_handle(L, 1, &EVENT);
  check_object(L, vm, OBJECT, KIND_OBJECT);
  check_callable(L, CALLABLE, OBJECT);
  bool has_options = check_options(L, OPTIONS, KEYS);
  lua_settop(L, OPTIONS);
  uint64_t variant = has_options && push_option(L, OPTIONS, "args", LUA_TTABLE)
                         ? fix_arguments(L, vm, CALLABLE)
                         : 0;
  bool is_transient = has_options && boolean_option(L, OPTIONS, "transient", false);
  Listener *listener =
      bind_listener(L, vm, 1, OBJECT, CALLABLE, listener_key(L, CALLABLE), variant);
  if (listener) listener->is_transient = is_transient;
  return 0;
}

static int unbind(lua_State *L) {
  Vm *vm = open_vm_of(L);
  Event *event = check_used_self(L);
  Object *object = check_any_object(L, vm, 2, KIND_OBJECT);
  lua_settop(L, 3);
  int type = lua_type(L, 3);
  if (type != LUA_TNIL && type != LUA_TSTRING && !is_callable(L, vm, 3)) {
    raise_argument(L, 3, "a function or a method's name");
  }
  if (!event || !object) return 0;
  if (type == LUA_TNIL) {
    event_unbind_object(&vm->engine, event, object);
    return 0;
  }
  unbind_callable(L, vm, 3);
  unbind_other_spelling(L, vm);
  return 0;
}

static int broadcast(lua_State *L) {
  Vm *vm = open_vm_of(L);
  Event *event = check_used_self(L);
  if (!event) return 0;
  Arguments arguments = {.values = L, .count = lua_gettop(L) - 1};
  lua_State *previous = vm_enter(L, vm);
  event_broadcast(&vm->engine, event, &arguments);
  vm_leave(L, vm, previous, true);
  return 0;
}

static int count(lua_State *L) {
  open_vm_of(L);
  const Event *event = check_used_self(L);
  lua_pushinteger(L, event ? (lua_Integer)event->count : 0);
  return 1;
}

void open_events(lua_State *L, Vm *vm) {
  static const luaL_Reg METHODS[] = {{"new", new_event},       {"bind", bind},   {"unbind", unbind},
                                     {"broadcast", broadcast}, {"count", count}, {NULL, NULL}};
  push_handle_methods(L, vm, &EVENT, "Event", METHODS);
  lua_setfield(L, -2, "Event");
}
