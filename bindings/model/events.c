#include "bindings/model/events.h"

#include "bindings/model/callables.h"
#include "bindings/model/instances.h"
#include "core/checkpoints.h"

const HandleType EVENT = {"an event", sizeof(EventHandle), META_EVENT, EVENT_OWNER};

bool is_event(lua_State *L, int index) { return to_handle(L, index, &EVENT); }

void push_new_event(lua_State *L, Vm *vm, int owner) {
  push_handle(L, vm, &EVENT);
  if (!owner) return;
  lua_pushvalue(L, owner);
  lua_setiuservalue(L, -2, EVENT_OWNER);
}

static bool follow_owner(lua_State *L, Vm *vm, int index, Event *event) {
  bool has_owner = lua_getiuservalue(L, index, EVENT_OWNER) != LUA_TNIL;
  Object *owner = to_object(L, vm, -1);
  lua_pop(L, 1);
  if (owner && object_is_usable(&vm->engine, owner))
    return event_set_owner(&vm->engine, event, owner);
  event->is_orphan = has_owner;
  return true;
}

static Event *open_event(lua_State *L, Vm *vm, int index, EventHandle *handle) {
  if (handle->is_destroyed) raise_error(L, "the event is destroyed");
  vm_charge(L, vm, sizeof(Event) + 2 * sizeof(Listener) + sizeof(Watch));
  lua_newtable(L);
  if (ref_get(handle->event)) { // a finalizer came first
    lua_pop(L, 1);
    return handle->event.record;
  }
  lua_setiuservalue(L, index, EVENT_LISTENERS);
  Cell cell = cell_hold_weakly(L, vm, index);
  Event *event = event_new(&vm->engine, cell);
  if (!event || !follow_owner(L, vm, index, event)) {
    if (event) event_close(&vm->engine, event);
    cell_release_weak(vm, cell);
    raise_failure(L, vm);
  }
  handle->event = ref_to(event);
  vm_watch(vm, WATCH_EVENT, cell, handle->event);
  return event;
}

Event *check_event(lua_State *L, Vm *vm, int index) {
  EventHandle *handle = check_handle(L, index, &EVENT);
  Event *event = ref_get(handle->event);
  return event ? event : open_event(L, vm, lua_absindex(L, index), handle);
}

// Pushes the event and its listeners on the shelf. False, and nothing pushed, once it is collected.
static bool shelve_listeners(lua_State *shelf, const Event *event) {
  if (lua_rawgeti(shelf, TABLE_WATCHED, event->cell) == LUA_TUSERDATA &&
      lua_getiuservalue(shelf, -1, EVENT_LISTENERS) == LUA_TTABLE) {
    return true;
  }
  lua_settop(shelf, SHELF_END);
  return false;
}

void event_forget_listener(Engine *engine, Event *event, uint32_t slot) {
  lua_State *shelf = engine_vm(engine)->shelf;
  if (!shelve_listeners(shelf, event)) return;
  for (lua_Integer key = listener_object_key(slot); key <= listener_callable_key(slot); key++) {
    lua_pushboolean(shelf, false);
    lua_rawseti(shelf, -2, key);
  }
  lua_settop(shelf, SHELF_END);
}

void event_destroy(Engine *engine, Event *event) {
  Vm *vm = engine_vm(engine);
  lua_State *shelf = vm->shelf;
  const Object *owner = ref_get(event->owner);
  if (cell_push(shelf, vm, event->cell) == LUA_TUSERDATA) {
    *(EventHandle *)lua_touserdata(shelf, -1) = (EventHandle){&EVENT, .is_destroyed = true};
    push_object(shelf, vm, owner);
    untie(shelf, -1, -2);
  }
  lua_settop(shelf, SHELF_END);
  cell_release_weak(vm, event->cell);
  event->cell = 0;
  event_close(engine, event);
}

// Functions are aligned, so an odd key is a name's.
uint64_t listener_key(lua_State *L, int callable) {
  lua_pushvalue(L, callable);
  strip_arguments(L);
  uint64_t key = lua_type(L, -1) == LUA_TSTRING
                     ? hash_bytes(lua_tostring(L, -1), lua_rawlen(L, -1)) | 1
                     : (uintptr_t)lua_topointer(L, -1);
  lua_pop(L, 1);
  return key;
}

void push_listener_callable(lua_State *L, Vm *vm, const Listener *listener) {
  int top = lua_gettop(L);
  const Event *event = listener->event;
  if (cell_push(L, vm, event->cell) == LUA_TUSERDATA &&
      lua_getiuservalue(L, -1, EVENT_LISTENERS) == LUA_TTABLE) {
    lua_rawgeti(L, -1, listener_callable_key(event->entries.items[listener->place].slot));
  }
  lua_copy(L, -1, top + 1);
  lua_settop(L, top + 1);
}

// So that unbinding a method by its value can find the names that it was bound by.
static void note_bound_name(lua_State *L, int index, int callable) {
  int top = lua_gettop(L);
  lua_pushvalue(L, callable);
  strip_arguments(L);
  if (lua_type(L, -1) == LUA_TSTRING) {
    if (lua_getiuservalue(L, index, EVENT_NAMES) != LUA_TTABLE) {
      lua_newtable(L);
      lua_pushvalue(L, -1);
      lua_setiuservalue(L, index, EVENT_NAMES);
    }
    lua_pushvalue(L, top + 1);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  lua_settop(L, top);
}

Listener *bind_listener(lua_State *L, Vm *vm, int index, int object, int callable, uint64_t key,
                        uint64_t variant) {
  if (key & 1) note_bound_name(L, index, callable);
  Event *event = check_event(L, vm, index);
  Object *listener = check_object(L, vm, object, KIND_OBJECT);
  if (!object_is_live(listener) || event_find(&vm->engine, event, listener, key, variant))
    return NULL;
  uint32_t slot = event_next_slot(event);
  if (lua_getiuservalue(L, index, EVENT_LISTENERS) != LUA_TTABLE)
    raise_error(L, "the event is damaged");
  lua_pushvalue(L, object);
  lua_rawseti(L, -2, listener_object_key(slot));
  lua_pushvalue(L, callable);
  lua_rawseti(L, -2, listener_callable_key(slot));
  lua_pop(L, 1);
  Listener *bound = event_bind(&vm->engine, event, listener, key, variant);
  if (bound) bound->is_founding = engine_is_founding(&vm->engine);
  if (bound) return bound;
  event_forget_listener(&vm->engine, event, slot);
  raise_failure(L, vm);
}
