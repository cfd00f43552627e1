// Event dispatchers. Listeners live in the event's own value, so they are collected with it.
#include "bindings/topics.h"

typedef struct EventHandle {
  const HandleType *type;
  Ref event;
} EventHandle;

static const HandleType EVENT = {"an event", sizeof(EventHandle), META_EVENT, 1};

bool is_event(lua_State *L, int index) { return to_handle(L, index, &EVENT); }

void push_new_event(lua_State *L, Host *host) { push_handle(L, host, &EVENT); }

static Event *open_event(lua_State *L, Host *host, int index, EventHandle *handle) {
  host_expect_collections(L, host);
  lua_newtable(L);
  if (ref_get(handle->event)) { // a finalizer came first
    lua_pop(L, 1);
    return handle->event.record;
  }
  lua_setiuservalue(L, index, 1);
  Cell cell = cell_hold_weakly(L, host, index);
  Event *event = event_new(&host->engine, cell);
  if (!event) {
    cell_release_weak(host, cell);
    raise_failure(L, host);
  }
  handle->event = ref_to(event);
  host_watch(host, WATCH_EVENT, cell, handle->event);
  return event;
}

Event *check_event(lua_State *L, Host *host, int index) {
  EventHandle *handle = check_handle(L, index, &EVENT);
  Event *event = ref_get(handle->event);
  return event ? event : open_event(L, host, lua_absindex(L, index), handle);
}

// NULL for an event that nothing has listened to.
static Event *check_used_self(lua_State *L) {
  return ref_get(((EventHandle *)check_handle(L, 1, &EVENT))->event);
}

// Pushes the event and its listeners on the shelf. False, and nothing pushed, once it is collected.
static bool shelve_listeners(lua_State *shelf, const Event *event) {
  if (lua_rawgeti(shelf, TABLE_WATCHED, event->cell) == LUA_TUSERDATA &&
      lua_getiuservalue(shelf, -1, 1) == LUA_TTABLE) {
    return true;
  }
  lua_settop(shelf, SHELF_END);
  return false;
}

void event_forget_listener(Engine *engine, Event *event, uint32_t slot) {
  lua_State *shelf = engine_host(engine)->shelf;
  if (!shelve_listeners(shelf, event)) return;
  for (lua_Integer key = listener_object_key(slot); key <= listener_callable_key(slot); key++) {
    lua_pushboolean(shelf, false);
    lua_rawseti(shelf, -2, key);
  }
  lua_settop(shelf, SHELF_END);
}

// Functions are aligned, so an odd key is a name's.
static uint64_t key_of(lua_State *L, int callable) {
  if (lua_type(L, callable) != LUA_TSTRING) return (uintptr_t)lua_topointer(L, callable);
  size_t length = 0;
  const char *name = lua_tolstring(L, callable, &length);
  return hash_bytes(name, length) | 1;
}

void bind_listener(lua_State *L, Host *host, int index, int object, int callable, uint64_t key) {
  Event *event = check_event(L, host, index);
  Object *listener = check_object(L, host, object, KIND_OBJECT);
  if (!object_is_live(listener) || event_find(&host->engine, event, listener, key)) return;
  uint32_t slot = event_next_slot(event);
  if (lua_getiuservalue(L, index, 1) != LUA_TTABLE) raise_error(L, "the event is damaged");
  lua_pushvalue(L, object);
  lua_rawseti(L, -2, listener_object_key(slot));
  lua_pushvalue(L, callable);
  lua_rawseti(L, -2, listener_callable_key(slot));
  lua_pop(L, 1);
  if (event_bind(&host->engine, event, listener, key)) return;
  event_forget_listener(&host->engine, event, slot);
  raise_failure(L, host);
}

static int new_event(lua_State *L) {
  push_new_event(L, open_host_of(L));
  return 1;
}

static void follow_callable(lua_State *L, Host *host) {
  lua_settop(L, 3);
  if (lua_isfunction(L, 3)) follow_replacements(L, host);
}

static int bind(lua_State *L) {
  Host *host = open_host_of(L);
  check_handle(L, 1, &EVENT);
  check_object(L, host, 2, KIND_OBJECT);
  check_callable(L, 3, 2);
  if (lua_type(L, 3) == LUA_TSTRING) notice_shadowing(L, host, 2, 3);
  follow_callable(L, host);
  bind_listener(L, host, 1, 2, 3, key_of(L, 3));
  return 0;
}

static int unbind(lua_State *L) {
  Host *host = open_host_of(L);
  Event *event = check_used_self(L);
  Object *object = check_any_object(L, host, 2, KIND_OBJECT);
  follow_callable(L, host);
  int type = lua_type(L, 3);
  if (type != LUA_TNIL && type != LUA_TFUNCTION && type != LUA_TSTRING) {
    raise_argument(L, 3, "a function or a method's name");
  }
  if (!event || !object) return 0;
  if (type == LUA_TNIL) {
    event_unbind_object(&host->engine, event, object);
    return 0;
  }
  Binding *binding = event_find(&host->engine, event, object, key_of(L, 3));
  if (binding) binding_end(&host->engine, binding);
  return 0;
}

static int broadcast(lua_State *L) {
  Host *host = open_host_of(L);
  Event *event = check_used_self(L);
  if (!event) return 0;
  Arguments arguments = {.values = L, .count = lua_gettop(L) - 1};
  lua_State *previous = host_enter(L, host);
  event_broadcast(&host->engine, event, &arguments);
  host_leave(L, host, previous, true);
  return 0;
}

static int count(lua_State *L) {
  open_host_of(L);
  const Event *event = check_used_self(L);
  lua_pushinteger(L, event ? (lua_Integer)event->count : 0);
  return 1;
}

static void follow_listeners(lua_State *L, Host *host, Event *event) {
  for (size_t i = 0; i < event->listeners.count; i++) {
    const Listener *listener = &event->listeners.items[i];
    if (!listener->object) continue;
    lua_Integer key = listener_callable_key(listener->slot);
    if (lua_rawgeti(L, -1, key) == LUA_TFUNCTION && follow_replacements(L, host)) {
      binding_set_key(&host->engine, listener->binding, key_of(L, -1));
    }
    lua_rawseti(L, -2, key);
  }
}

void events_follow_reload(lua_State *L, Host *host) {
  POOL_EACH (Event, event, &host->engine.events) {
    if (!event->count || !shelve_listeners(host->shelf, event)) continue;
    lua_xmove(host->shelf, L, 2);
    follow_listeners(L, host, event);
    lua_pop(L, 2);
  }
}

void open_events(lua_State *L, Host *host) {
  static const luaL_Reg METHODS[] = {{"new", new_event},       {"bind", bind},   {"unbind", unbind},
                                     {"broadcast", broadcast}, {"count", count}, {NULL, NULL}};
  push_handle_methods(L, host, &EVENT, "Event", METHODS);
  lua_setfield(L, -2, "Event");
}
