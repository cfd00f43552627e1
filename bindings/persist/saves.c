// The nodes for save slots.
#include "bindings/persist/storage.h"

#include <string.h>

static const char *check_slot(lua_State *L, Vm *vm) {
  check_object(L, vm, 1, KIND_OBJECT);
  if (lua_type(L, 2) != LUA_TSTRING) raise_argument(L, 2, "a slot's name");
  size_t length = 0;
  const char *name = lua_tolstring(L, 2, &length);
  const char *fault = slot_name_fault(name, length);
  if (fault) raise_error(L, "that cannot be a slot's name: %s", fault);
  return name;
}

static Storage *push_own_storage(lua_State *L, Vm *vm) {
  Object *self = NULL;
  return push_storage(L, vm, check_game(L, vm, &self));
}

static int save_game_to_slot(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  if (!lua_istable(L, 3)) raise_argument(L, 3, "a table");
  Storage *storage = push_own_storage(L, vm);
  check_saveable(L, vm, 3, "data", 0);
  storage->data = encode_value(L, 3, &storage->scratch);
  return write_slot(L, storage, &storage->saves, slot, 0);
}

static int load_game_from_slot(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  Storage *storage = push_own_storage(L, vm);
  if (!push_slot(L, vm, storage, &storage->saves, slot)) raise_error(L, "%s", lua_tostring(L, -1));
  return 1;
}

static int does_save_game_exist(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  lua_pushboolean(L, slots_has(&push_own_storage(L, vm)->saves, slot));
  return 1;
}

static int delete_game_in_slot(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  Storage *storage = push_own_storage(L, vm);
  bool existed = false;
  if (slots_delete(&storage->saves, slot, &existed, &storage->error)) {
    lua_pushboolean(L, existed);
    return 1;
  }
  lua_pushnil(L);
  push_text(L, &storage->error);
  return 2;
}

static int get_save_slots(lua_State *L) {
  Vm *vm = vm_of(L);
  Storage *storage = push_own_storage(L, vm);
  NameList names = {0};
  Text error = {.memory = vm->engine.memory};
  if (!slots_list(&storage->saves, &names, &error)) raise_error(L, "%s", push_text(L, &error));
  push_names(L, vm, &names, NULL);
  return 1;
}

// ---- Managers' fields ----

// The game manager on top of the stack, with the list of its saved fields pushed. Else NULL.
static Manager *push_saved_fields(lua_State *L, Vm *vm) {
  Object *manager = to_object(L, vm, -1);
  if (!manager || !manager->outer || manager->outer->kind != KIND_GAME) return NULL;
  const Class *cls = manager->cls;
  if (push_member(L, vm, cls, "saved") == LUA_TNIL) {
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
  return (Manager *)to_object(L, vm, -2);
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
static void encode_field(lua_State *L, Vm *vm, Storage *storage, json_t **part,
                         const char **part_name) {
  if (!lua_isnil(L, -1)) check_saveable(L, vm, -1, lua_tostring(L, -2), 2);
  if (!*part_name || strcmp(*part_name, lua_tostring(L, -4)) != 0) {
    *part_name = lua_tostring(L, -4);
    put_encoded(L, storage, storage->data, *part_name, *part = json_object());
  }
  put_encoded(L, storage, *part, lua_tostring(L, -3), encode_value(L, -1, &storage->scratch));
}

// Every value is read before any is encoded, since reading one can run a finalizer that saves.
static int save_managers(lua_State *L) {
  enum { MANAGERS = 3, GATHERED, STORAGE };
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  lua_settop(L, 2);
  Object *self = NULL;
  push_managers(L, vm, check_game(L, vm, &self));
  lua_newtable(L);
  for (lua_Integer i = 1; lua_rawgeti(L, MANAGERS, i) != LUA_TNIL; i++) {
    const Manager *manager = push_saved_fields(L, vm);
    if (manager && manager->ran_init && manager->stage != MANAGER_FAILED) {
      gather_fields(L, GATHERED, manager->object.cls->name->text);
    }
    lua_settop(L, GATHERED);
  }
  lua_settop(L, GATHERED);
  Storage *storage = push_own_storage(L, vm);
  storage->data = json_object();
  json_t *part = NULL;
  const char *part_name = NULL;
  for (lua_Integer i = 1; lua_rawgeti(L, GATHERED, i) != LUA_TNIL; i++) {
    for (int item = 1; item <= 4; item++) lua_rawgeti(L, STORAGE + 1, item);
    encode_field(L, vm, storage, &part, &part_name);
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

static void restore_managers(lua_State *L, Vm *vm, int data, int managers, bool only_checks) {
  for (lua_Integer i = 1; lua_rawgeti(L, managers, i) != LUA_TNIL; i++) {
    const Manager *manager = push_saved_fields(L, vm);
    if (manager) restore_fields(L, data, manager->object.cls->name->text, only_checks);
    lua_settop(L, managers);
  }
  lua_settop(L, managers);
}

static int load_managers(lua_State *L) {
  Vm *vm = vm_of(L);
  load_game_from_slot(L);
  int data = lua_gettop(L);
  if (!lua_isnil(L, data)) {
    Object *self = NULL;
    push_managers(L, vm, check_game(L, vm, &self));
    restore_managers(L, vm, data, data + 1, true);
    restore_managers(L, vm, data, data + 1, false);
    Game *game = check_game(L, vm, &self);
    CALL_CORE(L, vm, managers_notify_loaded(&vm->engine, game));
  }
  lua_pushboolean(L, !lua_isnil(L, data));
  return 1;
}

void open_saves(lua_State *L, Vm *vm) {
  static const luaL_Reg NODES[] = {{"save_game_to_slot", save_game_to_slot},
                                   {"load_game_from_slot", load_game_from_slot},
                                   {"does_save_game_exist", does_save_game_exist},
                                   {"delete_game_in_slot", delete_game_in_slot},
                                   {"get_save_slots", get_save_slots},
                                   {"save_managers", save_managers},
                                   {"load_managers", load_managers},
                                   {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, NODES);
}
