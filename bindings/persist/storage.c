#include "bindings/persist/storage.h"

#include <string.h>

Game *check_own_game(lua_State *L, Vm *vm) {
  const Engine *engine = &vm->engine;
  uint64_t fallbacks = engine->fallbacks;
  Object *self = NULL;
  Game *game = check_game(L, vm, &self);
  bool are_several = engine->games.next != engine->games.previous;
  if (engine->fallbacks == fallbacks || !are_several) return game;
  raise_error(L,
              "%s found its world by the fallback, and several games are alive, so it could use "
              "another game's saves; give %s an owner, with initialize(owner)",
              push_object_name(L, vm, 1), self->kind == KIND_MANAGER ? "it" : "its manager");
}

const char *check_slot(lua_State *L, Vm *vm) {
  check_object(L, vm, 1, KIND_OBJECT);
  if (lua_type(L, 2) != LUA_TSTRING) raise_argument(L, 2, "a slot's name");
  size_t length = 0;
  const char *name = lua_tolstring(L, 2, &length);
  const char *fault = slot_name_fault(name, length);
  if (fault) raise_error(L, "that cannot be a slot's name: %s", fault);
  return name;
}

static void release_storage(Owner *owner) {
  slots_close(&((Storage *)owner)->saves);
  slots_close(&((Storage *)owner)->settings);
}

static void add_storage(lua_State *L, Vm *vm, int parts, bool is_made_by_script) {
  Storage *storage = push_owner(L, vm, sizeof *storage, STORAGE_PARTS, release_storage);
  storage->saves.memory = storage->settings.memory = vm->engine.memory;
  if (lua_rawgeti(L, parts, GAME_SAVE_DIR) == LUA_TNIL && is_made_by_script) {
    lua_pop(L, 1);
    vm_push(L, vm, DEFAULT_SAVE_DIR);
  }
  if (lua_isstring(L, -1)) {
    storage->saves.folder = lua_tostring(L, -1);
    storage->settings.folder = push_joined_path(L, storage->saves.folder, "settings");
    lua_setiuservalue(L, -3, STORAGE_SETTINGS_DIR);
  }
  lua_setiuservalue(L, -2, STORAGE_SAVE_DIR);
  lua_rawseti(L, parts, GAME_STORAGE);
}

Storage *push_storage(lua_State *L, Vm *vm, Game *game) {
  bool is_made_by_script = game->object.flags & OBJECT_COLLECTABLE;
  push_game_parts(L, vm, game);
  int parts = lua_gettop(L);
  if (lua_rawgeti(L, parts, GAME_STORAGE) == LUA_TNIL) {
    add_storage(L, vm, parts, is_made_by_script);
    lua_rawgeti(L, parts, GAME_STORAGE);
  }
  lua_replace(L, parts);
  lua_settop(L, parts);
  return lua_touserdata(L, parts);
}

// ---- Reading ----

static void release_file(Owner *owner) { document_free(&((SlotFile *)owner)->document); }

// Such a message may come from any depth, with more words around it.
static bool tells_of_memory(const char *message) { return strstr(message, OUT_OF_MEMORY); }

SlotFile *push_slot_file(lua_State *L, Vm *vm, Slots *slots, const char *name) {
  SlotFile *file = push_owner(L, vm, sizeof *file, 0, release_file);
  Text error = {.memory = vm->engine.memory};
  file->document.text.memory = vm->engine.memory;
  if (slots_read(slots, name, &file->document, &error)) return file;
  if (tells_of_memory(push_text(L, &error))) raise_memory(L);
  return NULL;
}

bool use_slot(lua_State *L, Vm *vm, Slots *slots, const char *name, lua_CFunction use) {
  int result = lua_gettop(L) + 1;
  Text path = {.memory = vm->engine.memory};
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  slots_add_path(slots, name, &path);
  push_text(L, &path);
  push_function(L, vm, lua_tostring(L, lua_upvalueindex(UPVALUE_NAME)), use, 0);
  SlotFile *file = push_slot_file(L, vm, slots, name);
  if (!file) raise_error(L, "%s", lua_tostring(L, -1));
  if (!file->document.version) {
    lua_settop(L, result - 1);
    return false;
  }
  lua_pushvalue(L, result + 1);
  lua_pushvalue(L, 1);
  lua_pushvalue(L, result + 2);
  lua_pushvalue(L, result);
  int status = lua_pcall(L, 3, 1, 0);
  bool is_unloadable = status == LUA_ERRRUN && !(to_text(L, -1) && tells_of_memory(to_text(L, -1)));
  bool is_noted = slots_note_load(slots, &file->document, is_unloadable);
  if (!file->is_kept) release_owner(&file->owner);
  if (!is_noted) raise_memory(L);
  if (status != LUA_OK) lua_error(L);
  lua_replace(L, result);
  lua_settop(L, result);
  return true;
}

// ---- Writing ----

int fail_save(lua_State *L, Vm *vm, Ref game, Text *message) {
  lua_pushnil(L);
  const char *text = push_text(L, message);
  log_warn(&vm->engine, ref_get(game), to_object(L, vm, 1), "%s", text);
  return 2;
}

int finish_save(Encoder *encoder, Ref game, Slots *slots, const char *name, Merging merging) {
  Text error = {.memory = slots->memory};
  encode_postponed(encoder);
  bool is_saved = slots_write(slots, name, &encoder->writer, merging, &error);
  release_owner(&encoder->owner);
  if (!is_saved) return fail_save(encoder->L, encoder->vm, game, &error);
  lua_pushboolean(encoder->L, true);
  return 1;
}
