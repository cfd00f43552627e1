// The nodes for save slots.
#include "bindings/storage.h"
#include "bindings/topics.h"

#include <string.h>

static const char *check_slot(lua_State *L, Host *host) {
  check_object(L, host, 1, KIND_OBJECT);
  if (lua_type(L, 2) != LUA_TSTRING) raise_argument(L, 2, "a slot's name");
  size_t length = 0;
  const char *name = lua_tolstring(L, 2, &length);
  const char *fault = slot_name_fault(name, length);
  if (fault) raise_error(L, "that cannot be a slot's name: %s", fault);
  return name;
}

static Storage *push_own_storage(lua_State *L, Host *host) {
  Object *self = NULL;
  return push_storage(L, host, check_game(L, host, &self));
}

static int save_game_to_slot(lua_State *L) {
  Host *host = host_of(L);
  const char *slot = check_slot(L, host);
  if (!lua_istable(L, 3)) raise_argument(L, 3, "a table");
  Storage *storage = push_own_storage(L, host);
  check_saveable(L, host, 3, "data", 0);
  storage->data = encode_value(L, 3, &storage->scratch);
  return write_slot(L, storage, &storage->saves, slot, 0);
}

static int load_game_from_slot(lua_State *L) {
  Host *host = host_of(L);
  const char *slot = check_slot(L, host);
  Storage *storage = push_own_storage(L, host);
  if (!push_slot(L, host, storage, &storage->saves, slot))
    raise_error(L, "%s", lua_tostring(L, -1));
  return 1;
}

static int does_save_game_exist(lua_State *L) {
  Host *host = host_of(L);
  const char *slot = check_slot(L, host);
  lua_pushboolean(L, slots_has(&push_own_storage(L, host)->saves, slot));
  return 1;
}

static int delete_game_in_slot(lua_State *L) {
  Host *host = host_of(L);
  const char *slot = check_slot(L, host);
  Storage *storage = push_own_storage(L, host);
  bool existed = false;
  if (slots_delete(&storage->saves, slot, &existed, &storage->error)) {
    lua_pushboolean(L, existed);
    return 1;
  }
  lua_pushnil(L);
  push_text(L, &storage->error);
  return 2;
}

static int list_names(lua_State *L) {
  const NameList *names = lua_touserdata(L, 1);
  lua_createtable(L, (int)names->count, 0);
  for (size_t i = 0; i < names->count; i++) {
    lua_pushstring(L, names->items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int get_save_slots(lua_State *L) {
  Host *host = host_of(L);
  Storage *storage = push_own_storage(L, host);
  if (!slots_list(&storage->saves, &storage->names, &storage->error)) {
    raise_error(L, "%s", push_text(L, &storage->error));
  }
  return call_without_collector(L, host, list_names, &storage->names);
}

// ---- Managers' fields ----

// The game manager on top of the stack, with the list of its saved fields pushed. Else NULL.
static Manager *push_saved_fields(lua_State *L, Host *host) {
  Object *manager = to_object(L, host, -1);
  if (!manager || !manager->outer || manager->outer->kind != KIND_GAME) return NULL;
  const Class *cls = manager->cls;
  if (push_member(L, host, cls, "saved") == LUA_TNIL) {
    lua_newtable(L);
    lua_replace(L, -2);
  }
  const char *what = lua_pushfstring(L, "%s.saved", cls->name->text);
  lua_Integer count = check_list(L, -2, what);
  lua_pop(L, 1);
  for (lua_Integer i = 1; i <= count; i++) {
    lua_rawgeti(L, -1, i);
    if (!to_text(L, -1)) raise_error(L, "%s.saved must list the names of fields", cls->name->text);
    lua_pop(L, 1);
  }
  return (Manager *)to_object(L, host, -2);
}

// Adds {class name, field, path, value} to the list for each field. The manager and its fields are
// on top.
static void gather_fields(lua_State *L, int gathered, const char *class_name) {
  int fields = lua_gettop(L);
  lua_Integer length = (lua_Integer)lua_rawlen(L, gathered);
  for (lua_Integer i = 1; lua_rawgeti(L, fields, i) == LUA_TSTRING; i++) {
    lua_createtable(L, 4, 0);
    lua_pushstring(L, class_name);
    lua_rawseti(L, -2, 1);
    lua_pushvalue(L, fields + 1);
    lua_rawseti(L, -2, 2);
    lua_pushfstring(L, "%s.%s", class_name, lua_tostring(L, fields + 1));
    lua_rawseti(L, -2, 3);
    lua_getfield(L, fields - 1, lua_tostring(L, fields + 1));
    lua_rawseti(L, -2, 4);
    lua_rawseti(L, gathered, ++length);
    lua_pop(L, 1);
  }
}

// The top four values are a class's name, a field, its path and its value. A nil removes the field.
static void encode_field(lua_State *L, Host *host, Storage *storage, json_t **part,
                         const char **part_name) {
  if (!lua_isnil(L, -1)) check_saveable(L, host, -1, lua_tostring(L, -2), 2);
  if (!*part_name || strcmp(*part_name, lua_tostring(L, -4)) != 0) {
    *part_name = lua_tostring(L, -4);
    put_encoded(L, storage, storage->data, *part_name, *part = json_object());
  }
  put_encoded(L, storage, *part, lua_tostring(L, -3), encode_value(L, -1, &storage->scratch));
}

// Every value is read before any is encoded, since reading one can run a finalizer that saves.
static int save_managers(lua_State *L) {
  enum { MANAGERS = 3, GATHERED, STORAGE };
  Host *host = host_of(L);
  const char *slot = check_slot(L, host);
  lua_settop(L, 2);
  Object *self = NULL;
  push_managers(L, host, check_game(L, host, &self));
  lua_newtable(L);
  for (lua_Integer i = 1; lua_rawgeti(L, MANAGERS, i) != LUA_TNIL; i++) {
    const Manager *manager = push_saved_fields(L, host);
    if (manager && manager->ran_init && manager->stage != MANAGER_FAILED) {
      gather_fields(L, GATHERED, manager->object.cls->name->text);
    }
    lua_settop(L, GATHERED);
  }
  lua_settop(L, GATHERED);
  Storage *storage = push_own_storage(L, host);
  storage->data = json_object();
  json_t *part = NULL;
  const char *part_name = NULL;
  for (lua_Integer i = 1; lua_rawgeti(L, GATHERED, i) != LUA_TNIL; i++) {
    for (int item = 1; item <= 4; item++) lua_rawgeti(L, STORAGE + 1, item);
    encode_field(L, host, storage, &part, &part_name);
    lua_settop(L, STORAGE);
  }
  return write_slot(L, storage, &storage->saves, slot, 2);
}

// The manager and its fields are on top.
static void restore_fields(lua_State *L, int data, const char *class_name, bool only_checks) {
  int fields = lua_gettop(L);
  int type = lua_getfield(L, data, class_name);
  if (type != LUA_TNIL && type != LUA_TTABLE) {
    raise_error(L, "the save's %s is not a table of fields", class_name);
  }
  if (type == LUA_TNIL || only_checks) return;
  for (lua_Integer i = 1; lua_rawgeti(L, fields, i) == LUA_TSTRING; i++) {
    lua_pushvalue(L, -1);
    if (lua_rawget(L, fields + 1) != LUA_TNIL) lua_settable(L, fields - 1);
    lua_settop(L, fields + 1);
  }
}

static void restore_managers(lua_State *L, Host *host, int data, int managers, bool only_checks) {
  for (lua_Integer i = 1; lua_rawgeti(L, managers, i) != LUA_TNIL; i++) {
    const Manager *manager = push_saved_fields(L, host);
    if (manager) restore_fields(L, data, manager->object.cls->name->text, only_checks);
    lua_settop(L, managers);
  }
  lua_settop(L, managers);
}

static void notify_loaded(lua_State *L, Host *host, int managers) {
  lua_State *previous = host_enter(L, host);
  for (lua_Integer i = 1; lua_rawgeti(L, managers, i) != LUA_TNIL; i++) {
    Object *object = to_object(L, host, -1);
    lua_pop(L, 1);
    if (!object || !object_is_live(object) || object->outer->kind != KIND_GAME) continue;
    Manager *manager = (Manager *)object;
    manager->owes_on_loaded = !manager->ran_init;
    if (manager->ran_init) call_hook(&host->engine, object, ON_LOADED, NULL);
  }
  host_leave(L, host, previous, true);
}

static int load_managers(lua_State *L) {
  Host *host = host_of(L);
  load_game_from_slot(L);
  int data = lua_gettop(L);
  if (!lua_isnil(L, data)) {
    Object *self = NULL;
    push_managers(L, host, check_game(L, host, &self));
    restore_managers(L, host, data, data + 1, true);
    restore_managers(L, host, data, data + 1, false);
    notify_loaded(L, host, data + 1);
  }
  lua_pushboolean(L, !lua_isnil(L, data));
  return 1;
}

void open_saves(lua_State *L, Host *host) {
  static const luaL_Reg NODES[] = {{"save_game_to_slot", save_game_to_slot},
                                   {"load_game_from_slot", load_game_from_slot},
                                   {"does_save_game_exist", does_save_game_exist},
                                   {"delete_game_in_slot", delete_game_in_slot},
                                   {"get_save_slots", get_save_slots},
                                   {"save_managers", save_managers},
                                   {"load_managers", load_managers},
                                   {NULL, NULL}};
  add_methods(L, host, KIND_OBJECT, NODES);
}
