// save_managers gathers two plain tables, each by class name: the fields, and a note on each class.
// They are encoded like any data, and store/merge.c lays them over what the slot holds.
#include "bindings/persist/saved_fields.h"

#include <inttypes.h>
#include <stdio.h>

enum { STORAGE = 3, SAVERS, DATA, NOTES };

static uint64_t hash_text(const char *text) { return hash_bytes(text, strlen(text)); }

static void note_stream(lua_State *L, const Object *object, int note) {
  if (!object->extra || !object->extra->has_random_state) return;
  char digits[17];
  (void)snprintf(digits, sizeof digits, "%016" PRIx64, object->extra->random_state);
  lua_pushstring(L, digits);
  lua_setfield(L, note, NOTE_RANDOM);
}

// Gives a hash of the names of the fields.
static uint64_t gather_fields(lua_State *L, Vm *vm, int saver, const Class *cls, int note) {
  uint64_t outline = 0;
  if (!push_saved_fields(L, vm, cls)) return outline;
  int fields = lua_gettop(L);
  luaL_getsubtable(L, DATA, cls->name->text);
  for (lua_pushnil(L); lua_next(L, fields); lua_settop(L, fields + 2)) {
    const char *field = lua_tostring(L, -2);
    outline += hash_text(field);
    if (lua_getfield(L, saver, field) != LUA_TNIL) {
      lua_setfield(L, fields + 1, field);
    } else {
      luaL_getsubtable(L, note, NOTE_NIL_FIELDS);
      lua_pushboolean(L, true);
      lua_setfield(L, -2, field);
    }
  }
  return outline;
}

// Gives its part of the outline: a hash of the class's name and of the fields that it lists.
static uint64_t gather(lua_State *L, Vm *vm, int saver, const Object *object) {
  const Class *cls = object->cls;
  Ref ref = ref_to((void *)object);
  bool is_game = object->kind == KIND_GAME;
  if (lua_getfield(L, NOTES, cls->name->text) != LUA_TNIL) {
    if (is_game && !push_saved_fields(L, vm, cls)) return 0;
    raise_error(L, "the game and one of its managers are both named %s; rename one",
                cls->name->text);
  }
  luaL_getsubtable(L, NOTES, cls->name->text);
  int note = lua_gettop(L);
  if (ref_get(ref)) note_stream(L, object, note);
  lua_pushinteger(L, check_save_version(L, vm, cls));
  lua_setfield(L, note, NOTE_VERSION);
  return hash_mix(hash_text(cls->name->text) ^ hash_mix(gather_fields(L, vm, saver, cls, note)));
}

// One that a load has yet to reach still has its defaults, which must not replace its data.
static uint64_t gather_all(lua_State *L, Vm *vm, uint64_t loads) {
  uint64_t outline = 0;
  for (lua_Integer i = 1; lua_rawgeti(L, SAVERS, i) != LUA_TNIL; i++, lua_settop(L, NOTES)) {
    Object *object = to_object(L, vm, -1);
    if (!object || !has_had_its_turn(object) || *loads_seen_by(object) != loads) continue;
    outline += gather(L, vm, NOTES + 1, object);
  }
  return outline | 1;
}

int save_managers(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  lua_settop(L, 2);
  Game *game = check_own_game(L, vm);
  Ref ref = ref_to(game);
  if (!game_is_live(game) && !game->has_started) {
    Text message = {.memory = vm->engine.memory};
    text_format(&message,
                "cannot save %s: the game is ending without having started, so its defaults "
                "could replace progress",
                slot);
    return fail_save(L, vm, ref, &message);
  }
  uint64_t loads = game->loads;
  push_savers(L, vm, game);
  Storage *storage = push_storage(L, vm, check_own_game(L, vm));
  lua_insert(L, STORAGE);
  lua_newtable(L);
  lua_newtable(L);
  Merging merging = {merge_managers, .outline = gather_all(L, vm, loads)};
  Encoder *encoder = push_encoder(L, vm);
  write_section(&encoder->writer, "data");
  encode_contents(encoder, DATA, "", 0);
  write_section(&encoder->writer, NOTES_SECTION);
  encode_contents(encoder, NOTES, "", 0);
  return finish_save(encoder, ref, &storage->saves, slot, merging);
}
