// From a Lua value to its object and its world, and back.
#include "bindings/instances.h"

#include "bindings/arguments.h"

void push_object(lua_State *L, Host *host, const Object *object) {
  if (object) {
    cell_push(L, host, object->cell);
  } else {
    lua_pushnil(L);
  }
}

// Until the sweep, another table may have the address of an object that was collected.
Object *to_object(lua_State *L, Host *host, int index) {
  const MapEntry *entry = identity_of(L, host, index);
  Object *object = entry->number & IDENTITY_TAGS ? NULL : entry->pointer;
  if (!object || !(object->flags & OBJECT_COLLECTABLE)) return object;
  bool is_alive = lua_rawgeti(host->shelf, TABLE_WATCHED, object->cell) != LUA_TNIL;
  lua_pop(host->shelf, 1);
  return is_alive ? object : NULL;
}

// A dead object's mark stays in the map when its table is collected, so the metatable must agree.
Class *class_of_instance(lua_State *L, Host *host, int index) {
  uint64_t identity = identity_of(L, host, index)->number;
  if (!identity || identity & IDENTITY_CLASS) return NULL;
  const Object *object = to_object(L, host, index);
  if (object) return object->cls;
  if (!lua_istable(L, index) || !lua_getmetatable(L, index)) return NULL;
  Class *cls = class_of_record(L, host, -1);
  lua_pop(L, 1);
  return cls;
}

bool is_plain_table(lua_State *L, Host *host, int index) {
  return lua_istable(L, index) && !to_class(L, host, index) && !class_of_instance(L, host, index);
}

const char *push_object_name(lua_State *L, Host *host, int index) {
  index = lua_absindex(L, index);
  if (host_push_entry(L, host, TABLE_NAMES, index) == LUA_TSTRING) return lua_tostring(L, -1);
  lua_pop(L, 1);
  const MapEntry *entry = identity_of(L, host, index);
  const Class *cls = class_of_instance(L, host, index);
  if (!cls) return lua_pushliteral(L, "a table");
  uint64_t number =
      entry->number & IDENTITY_DEAD ? entry->number >> 2 : ((const Object *)entry->pointer)->number;
  return lua_pushfstring(L, "%s_%I", cls->name->text, (lua_Integer)number);
}

Object *check_any_object(lua_State *L, Host *host, int index, Kind kind) {
  Object *object = to_object(L, host, index);
  const Class *cls = object ? object->cls : class_of_instance(L, host, index);
  if (LIKELY(cls && (kind == KIND_OBJECT || cls->kind == kind))) {
    return object && object_is_usable(&host->engine, object) ? object : NULL;
  }
  static const char *const WANTED[KIND_COUNT] = {"an object", "a manager", "a game instance",
                                                 "a world",   "an actor",  "a component"};
  if (index == 1) raise_self(L, WANTED[kind]);
  raise_argument(L, index, WANTED[kind]);
}

Object *check_object(lua_State *L, Host *host, int index, Kind kind) {
  Object *object = check_any_object(L, host, index, kind);
  if (!object) raise_error(L, "%s is destroyed", push_object_name(L, host, index));
  return object;
}

World *check_world(lua_State *L, Host *host, Object **self) {
  *self = check_object(L, host, 1, KIND_OBJECT);
  World *world = object_is_valid(*self) ? quick_world(*self) : NULL;
  if (LIKELY(world)) return world;
  lua_State *previous = host_enter(L, host);
  Ref found = ref_to(search_required_world(&host->engine, *self));
  host_leave(L, host, previous, found.record);
  *self = check_object(L, host, 1, KIND_OBJECT);
  world = ref_get(found);
  if (!world) raise_error(L, "%s has no world: it has just ended", push_object_name(L, host, 1));
  return world;
}

Game *check_game(lua_State *L, Host *host, Object **self) {
  Game *game = world_required_game(&host->engine, check_world(L, host, self));
  if (!game) raise_failure(L, host);
  return game;
}

void fill_object_list(lua_State *L, Host *host, const Ref *refs, size_t count) {
  int list = lua_gettop(L);
  host_push(L, host, TABLE_CELLS);
  lua_Integer length = 0;
  for (size_t i = 0; i < count; i++) {
    const Object *object = valid_object(refs[i]);
    if (!object) continue;
    lua_rawgeti(L, list + 1, object->cell);
    lua_rawseti(L, list, ++length);
  }
  lua_pop(L, 1);
}
