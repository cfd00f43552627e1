#include "bindings/persist/storage.h"

#include <string.h>

// The user values keep the two folders' paths.
static const HandleType STORAGE = {"a game's storage", sizeof(Storage), META_STORAGE, 2};

static void clear(Storage *storage) {
  json_decref(storage->data);
  storage->data = NULL;
  text_free(&storage->scratch);
  text_free(&storage->error);
}

static int close_storage(lua_State *L) {
  Storage *storage = to_handle(L, 1, &STORAGE);
  if (!storage || !vm_of(L)->is_open) return 0;
  clear(storage);
  slots_close(&storage->saves);
  slots_close(&storage->settings);
  return 0;
}

static void add_storage(lua_State *L, Vm *vm, int parts) {
  Memory *memory = vm->engine.memory;
  Storage *storage = push_handle(L, vm, &STORAGE);
  storage->saves.memory = storage->settings.memory = memory;
  storage->scratch.memory = storage->error.memory = memory;
  if (lua_rawgeti(L, parts, GAME_SAVE_DIR) == LUA_TSTRING) {
    storage->saves.folder = lua_tostring(L, -1);
    storage->settings.folder = push_joined_path(L, storage->saves.folder, "settings");
    lua_setiuservalue(L, -3, 2);
  }
  lua_setiuservalue(L, -2, 1);
  lua_rawseti(L, parts, GAME_STORAGE);
}

Storage *push_storage(lua_State *L, Vm *vm, Game *game) {
  push_game_parts(L, vm, game);
  int parts = lua_gettop(L);
  if (lua_rawgeti(L, parts, GAME_STORAGE) == LUA_TNIL) {
    add_storage(L, vm, parts);
    lua_rawgeti(L, parts, GAME_STORAGE);
  }
  lua_replace(L, parts);
  lua_settop(L, parts);
  Storage *storage = check_handle(L, parts, &STORAGE);
  clear(storage);
  return storage;
}

void put_encoded(lua_State *L, Storage *storage, json_t *object, const char *key, json_t *value) {
  Saved name = {.type = SAVED_STRING, .bytes = key, .length = strlen(key)};
  if (json_object_set_new(object, save_encode_key(name, &storage->scratch), value)) raise_memory(L);
}

bool push_slot(lua_State *L, Vm *vm, Storage *storage, Slots *slots, const char *name) {
  clear(storage);
  if (!slots_read(slots, name, &storage->data, &storage->error)) {
    push_text(L, &storage->error);
    return false;
  }
  if (storage->data) {
    call_without_collector(L, vm, decode_storage, storage);
  } else {
    lua_pushnil(L);
  }
  clear(storage);
  return true;
}

int write_slot(lua_State *L, Storage *storage, Slots *slots, const char *name, int merge_depth) {
  if (!storage->data) raise_memory(L);
  bool is_saved = slots_write(slots, name, storage->data, merge_depth, &storage->error);
  Text error = text_take(&storage->error);
  clear(storage);
  if (is_saved) {
    lua_pushboolean(L, true);
    return 1;
  }
  lua_pushnil(L);
  push_text(L, &error);
  return 2;
}

void open_storage(lua_State *L, Vm *vm) {
  lua_createtable(L, 0, 1);
  set_functions(L, vm, (const luaL_Reg[]){{"__gc", close_storage}, {NULL, NULL}});
  vm_shelve(L, vm, META_STORAGE);
}
