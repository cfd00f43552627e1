// An event's methods.
#include "bindings/nodes/nodes.h"

// NULL for an event that nothing has listened to.
static Event *check_used_self(lua_State *L) {
  return ref_get(((EventHandle *)check_handle(L, 1, &EVENT))->event);
}

static int new_event(lua_State *L) {
  push_new_event(L, open_vm_of(L));
  return 1;
}

static void follow_callable(lua_State *L, Vm *vm) {
  lua_settop(L, 3);
  if (lua_isfunction(L, 3)) follow_replacements(L, vm);
}

static int bind(lua_State *L) {
  Vm *vm = open_vm_of(L);
  check_handle(L, 1, &EVENT);
  check_object(L, vm, 2, KIND_OBJECT);
  check_callable(L, 3, 2);
  if (lua_type(L, 3) == LUA_TSTRING) notice_shadowing(L, vm, 2, 3);
  follow_callable(L, vm);
  bind_listener(L, vm, 1, 2, 3, listener_key(L, 3));
  return 0;
}

static int unbind(lua_State *L) {
  Vm *vm = open_vm_of(L);
  Event *event = check_used_self(L);
  Object *object = check_any_object(L, vm, 2, KIND_OBJECT);
  follow_callable(L, vm);
  int type = lua_type(L, 3);
  if (type != LUA_TNIL && type != LUA_TFUNCTION && type != LUA_TSTRING) {
    raise_argument(L, 3, "a function or a method's name");
  }
  if (!event || !object) return 0;
  if (type == LUA_TNIL) {
    event_unbind_object(&vm->engine, event, object);
    return 0;
  }
  Listener *listener = event_find(&vm->engine, event, object, listener_key(L, 3));
  if (listener) listener_end(&vm->engine, listener);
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
