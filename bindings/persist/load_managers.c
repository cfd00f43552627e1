// A load has two halves. The first decodes each taker's data, runs on_migrate, and only writes down
// what is to change, so an error there changes nothing. The second sets the fields and the streams.
//
// A taker is the game or one of its managers. One whose turn has not come is left out, and the game
// keeps the load, a table of LoadParts, for it. After its on_init it goes through the same two
// halves alone. Its data is decoded only then, so it may name what that on_init registers, and it
// still shares tables with the takers before it.
#include "bindings/model/order.h"
#include "bindings/persist/class_names.h"
#include "bindings/persist/decoder.h"
#include "bindings/persist/saved_fields.h"

#include <stdlib.h>

typedef enum LoadPart {
  LOAD_FILE = 1,
  LOAD_PATH,
  LOAD_DATA,   // stored name -> the Saved of its fields
  LOAD_NOTES,  // stored name -> the Saved of its note
  LOAD_MADE,   // the shared values that takers have got so far
  LOAD_DONE,   // the set of the names of the classes that have had their data
  LOAD_CLAIMS, // stored name -> the set of the fields that some class takes
} LoadPart;

// A change to a field is this many items of a list. Nil is stored as a light userdata.
enum { CHANGE_TAKER = 1, CHANGE_FIELD, CHANGE_NEW, CHANGE_OLD, CHANGE_SIZE = CHANGE_OLD };
enum { STREAM_DIGITS = 16 };

typedef struct Loading {
  Decoder decoder;
  Ref game;
  // Stack indices. The last two are lists, and `streams` maps each taker to its state, or false.
  int load, streams, changes, warnings;
} Loading;

static void begin_loading(lua_State *L, Loading *loading, Ref game, int load) {
  luaL_checkstack(L, 3 * LUA_MINSTACK, NULL);
  lua_rawgeti(L, load, LOAD_PATH);
  lua_rawgeti(L, load, LOAD_MADE);
  int top = lua_gettop(L);
  *loading = (Loading){{L, vm_of(L), lua_tostring(L, -2), game, .earlier = top},
                       game,
                       load,
                       top + 1,
                       top + 2,
                       top + 3};
  for (int i = 0; i < 3; i++) lua_newtable(L);
  push_decoder(&loading->decoder);
}

// ---- What the save holds for a class ----

static void index_section(Loading *loading, const Saved *section, LoadPart part) {
  lua_State *L = loading->decoder.L;
  const Saved *map = saved_map(section);
  if (section && !map) raise_unloadable(&loading->decoder, "it is not a table of managers");
  push_subtable(L, loading->load, part);
  if (map) {
    SAVED_EACH_KEY(key, map) {
      if (key->type != SAVED_STRING) continue;
      lua_pushlstring(L, key->bytes, key->length);
      lua_pushlightuserdata(L, (void *)(key + 1));
      lua_rawset(L, -3);
    }
  }
  lua_pop(L, 1);
}

static const Saved *find_stored(const Loading *loading, LoadPart part, const char *name) {
  lua_State *L = loading->decoder.L;
  lua_rawgeti(L, loading->load, part);
  lua_getfield(L, -1, name);
  const Saved *stored = lua_touserdata(L, -1);
  lua_pop(L, 2);
  return stored;
}

// The first of the class's names that the part has, or NULL. It leaves values on the stack.
static const char *find_name(const Loading *loading, LoadPart part, const Class *cls) {
  lua_State *L = loading->decoder.L;
  push_stored_names(L, loading->decoder.vm, cls);
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    if (find_stored(loading, part, lua_tostring(L, -1))) return lua_tostring(L, -1);
  }
  return NULL;
}

static int push_claims(const Loading *loading, const char *name) {
  push_subtable(loading->decoder.L, loading->load, LOAD_CLAIMS);
  luaL_getsubtable(loading->decoder.L, -1, name);
  return lua_gettop(loading->decoder.L);
}

// A class that was split in two shares its data with the one that has its name as a former one.
static void claim_fields(const Loading *loading, const Class *cls) {
  lua_State *L = loading->decoder.L;
  int top = lua_gettop(L);
  push_stored_names(L, loading->decoder.vm, cls);
  for (lua_Integer i = 1; lua_rawgeti(L, top + 1, i) != LUA_TNIL; i++, lua_settop(L, top + 1)) {
    push_claims(loading, lua_tostring(L, -1));
  }
  const char *name = find_name(loading, LOAD_DATA, cls);
  if (name) {
    int claims = push_claims(loading, name);
    push_saved_fields(L, loading->decoder.vm, cls);
    copy_fields(L, claims + 1, claims);
  }
  lua_settop(L, top);
}

// ---- Planning one taker ----

// Stack indices, and what is stored for it.
typedef struct Taker {
  int object, fields, data;
  const Class *cls;
  const char *name;
  const Saved *note;
} Taker;

static void plan_stream(Loading *loading, const Taker *taker) {
  lua_State *L = loading->decoder.L;
  Vm *vm = loading->decoder.vm;
  const char *name = find_name(loading, LOAD_NOTES, taker->cls);
  if (!name) return;
  const Saved *state = saved_member(find_stored(loading, LOAD_NOTES, name), NOTE_RANDOM);
  if (state && (state->type != SAVED_STRING || state->length != STREAM_DIGITS ||
                strspn(state->bytes, HEX_DIGITS) != STREAM_DIGITS)) {
    raise_unloadable(&loading->decoder, "it is damaged: the random stream of %s is bad", name);
  }
  Object *object = to_object(L, vm, taker->object);
  if (object && state && !object_extra(&vm->engine, object)) raise_memory(L);
  lua_pushvalue(L, taker->object);
  if (state) lua_pushinteger(L, (lua_Integer)strtoull(state->bytes, NULL, 16));
  if (!state) lua_pushboolean(L, false);
  lua_rawset(L, loading->streams);
}

// Unless a migration wants them, fields that the class does not list are only marked, so a name
// that is gone with its field fails no load.
static void decode_fields(Loading *loading, const Taker *taker, bool wants_all) {
  Decoder *decoder = &loading->decoder;
  lua_State *L = decoder->L;
  const Saved *stored = saved_map(find_stored(loading, LOAD_DATA, taker->name));
  if (!stored) raise_unloadable(decoder, "its %s is not a table of fields", taker->name);
  SAVED_EACH_KEY(key, stored) {
    decode_value(decoder, key);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, taker->fields) != LUA_TNIL || wants_all) {
      decode_value(decoder, key + 1);
    } else {
      lua_pushboolean(L, true);
    }
    lua_remove(L, -2);
    lua_rawset(L, taker->data);
  }
  decode_rest(decoder);
}

// Pushes the set of the fields that were nil.
static void push_nil_fields(Loading *loading, const Taker *taker) {
  const Saved *nils = saved_member(taker->note, NOTE_NIL_FIELDS);
  lua_newtable(loading->decoder.L);
  if (nils) decode_into(&loading->decoder, nils, -1);
  decode_rest(&loading->decoder);
}

static void push_or_mark(lua_State *L, int index) {
  if (lua_isnil(L, index)) {
    lua_pushlightuserdata(L, NULL);
  } else {
    lua_pushvalue(L, index);
  }
}

static void plan_changes(Loading *loading, const Taker *taker) {
  lua_State *L = loading->decoder.L;
  push_nil_fields(loading, taker);
  int nils = lua_gettop(L), field = nils + 2;
  push_ordered_keys(L, loading->decoder.vm, taker->fields);
  for (lua_Integer i = 1; lua_rawgeti(L, nils + 1, i) != LUA_TNIL; i++, lua_settop(L, nils + 1)) {
    lua_pushvalue(L, field);
    bool has_value = lua_rawget(L, taker->data) != LUA_TNIL;
    if (!has_value && lua_getfield(L, nils, lua_tostring(L, field)) == LUA_TNIL) continue;
    const int items[] = {taker->object, field, field + 1, field + 1};
    for (size_t j = 0; j < COUNT_OF(items); j++) {
      push_or_mark(L, items[j]);
      append(L, loading->changes);
    }
  }
}

static void warn_of_untaken(const Loading *loading, const Taker *taker) {
  lua_State *L = loading->decoder.L;
  int claims = push_claims(loading, taker->name), field = claims + 2;
  push_ordered_keys(L, loading->decoder.vm, taker->data);
  for (lua_Integer i = 1; lua_rawgeti(L, claims + 1, i) != LUA_TNIL;
       i++, lua_settop(L, claims + 1)) {
    lua_pushvalue(L, field);
    if (lua_rawget(L, claims) != LUA_TNIL) continue;
    lua_pushfstring(L, "%s holds %s.%s, which no class lists in `saved`, so it is not loaded",
                    loading->decoder.source, taker->name,
                    push_key_text(L, loading->decoder.vm, field));
    append(L, loading->warnings);
    lua_pushvalue(L, field);
    lua_pushboolean(L, true);
    lua_rawset(L, claims);
  }
}

static void plan_fields(Loading *loading, Taker *taker) {
  lua_State *L = loading->decoder.L;
  taker->name = find_name(loading, LOAD_DATA, taker->cls);
  if (!taker->name) return;
  taker->note = find_stored(loading, LOAD_NOTES, taker->name);
  push_saved_fields(L, loading->decoder.vm, taker->cls);
  lua_newtable(L);
  taker->data = lua_gettop(L);
  taker->fields = taker->data - 1;
  lua_Integer from =
      check_versions(&loading->decoder, taker->object, taker->cls, note_version(taker->note));
  decode_fields(loading, taker, from);
  if (from) migrate(L, loading->decoder.vm, taker->object, taker->data, from);
  plan_changes(loading, taker);
  warn_of_untaken(loading, taker);
}

// The taker is on top of the stack. False if its class has had its data already.
static bool plan(Loading *loading, const Class *cls) {
  lua_State *L = loading->decoder.L;
  Taker taker = {.object = lua_gettop(L), .cls = cls};
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  push_subtable(L, loading->load, LOAD_DONE);
  bool is_new = lua_getfield(L, -1, cls->name->text) == LUA_TNIL;
  if (is_new) {
    plan_stream(loading, &taker);
    plan_fields(loading, &taker);
    lua_pushboolean(L, true);
    lua_setfield(L, taker.object + 1, cls->name->text);
  }
  lua_settop(L, taker.object);
  return is_new;
}

// ---- Changing ----

// Takes the list of changes, which of each one's values to set, and a count. Going forward it notes
// the old values and counts the changes made. Going back it undoes that many.
static int set_fields(lua_State *L) {
  enum { CHANGES = 1, WANTED, COUNT, TAKER, FIELD, VALUE };
  lua_Integer wanted = lua_tointeger(L, WANTED), *count = lua_touserdata(L, COUNT);
  lua_Integer end = wanted == CHANGE_NEW ? (lua_Integer)lua_rawlen(L, CHANGES) : *count;
  for (lua_Integer at = 0; at < end; at += CHANGE_SIZE, *count = at, lua_settop(L, COUNT)) {
    lua_rawgeti(L, CHANGES, at + CHANGE_TAKER);
    lua_rawgeti(L, CHANGES, at + CHANGE_FIELD);
    bool is_nil = lua_rawgeti(L, CHANGES, at + wanted) == LUA_TLIGHTUSERDATA;
    lua_getfield(L, TAKER, lua_tostring(L, FIELD));
    push_or_mark(L, -1);
    lua_rawseti(L, CHANGES, at + CHANGE_OLD);
    lua_pushnil(L);
    if (!is_nil) lua_copy(L, VALUE, -1);
    lua_setfield(L, TAKER, lua_tostring(L, FIELD));
  }
  return 0;
}

// A property of a C class may refuse its value, and memory may run out.
static void set_all_fields_or_none(lua_State *L, int changes) {
  lua_Integer count = 0;
  int top = lua_gettop(L);
  for (int wanted = CHANGE_NEW; wanted <= CHANGE_OLD; wanted++) {
    lua_pushcfunction(L, set_fields);
    lua_pushvalue(L, changes);
    lua_pushinteger(L, wanted);
    lua_pushlightuserdata(L, &count);
    if (lua_pcall(L, 3, 0, 0) == LUA_OK && wanted == CHANGE_NEW) return;
  }
  lua_settop(L, top + 1);
  lua_error(L);
}

static void set_streams(lua_State *L, Vm *vm, int streams) {
  for (lua_pushnil(L); lua_next(L, streams); lua_pop(L, 1)) {
    const Object *object = to_object(L, vm, -2);
    if (!object || !object->extra) continue;
    object->extra->has_random_state = lua_isinteger(L, -1);
    object->extra->random_state = (uint64_t)lua_tointeger(L, -1);
  }
}

static void carry_out(const Loading *loading) {
  lua_State *L = loading->decoder.L;
  Vm *vm = loading->decoder.vm;
  set_all_fields_or_none(L, loading->changes);
  set_streams(L, vm, loading->streams);
  for (lua_Integer i = 1; lua_rawgeti(L, loading->warnings, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    log_warn(&vm->engine, ref_get(loading->game), NULL, "%s", lua_tostring(L, -1));
  }
}

// ---- The node ----

static Game *check_still_there(lua_State *L, Ref game) {
  if (!valid_object(game)) raise_error(L, "the game has ended meanwhile");
  return game.record;
}

// Plans every taker whose turn has come, which an on_migrate may add to, and pushes the takers.
// Says whether any is left for later.
static bool plan_all(Loading *loading) {
  lua_State *L = loading->decoder.L;
  Vm *vm = loading->decoder.vm;
  int takers = lua_gettop(L) + 1;
  bool has_latecomers = false;
  for (bool has_planned = true; has_planned;) {
    has_planned = has_latecomers = false;
    lua_settop(L, takers - 1);
    push_savers(L, vm, check_still_there(L, loading->game));
    for (lua_Integer i = 1; lua_rawgeti(L, takers, i) != LUA_TNIL; i++, lua_settop(L, takers)) {
      claim_fields(loading, class_of_instance(L, vm, -1));
    }
    lua_settop(L, takers);
    for (lua_Integer i = 1; lua_rawgeti(L, takers, i) != LUA_TNIL; i++, lua_settop(L, takers)) {
      const Object *object = to_object(L, vm, -1);
      if (object && has_had_its_turn(object)) {
        has_planned |= plan(loading, object->cls);
      } else {
        has_latecomers = true;
      }
    }
  }
  lua_settop(L, takers);
  return has_latecomers;
}

// Says whether the part has a name that no class of the game has or had. With `warns`, each gets a
// warning.
static bool has_strangers(const Loading *loading, LoadPart part, bool warns) {
  lua_State *L = loading->decoder.L;
  int claims = lua_gettop(L) + 1, names = claims + 2;
  bool has_any = false;
  push_subtable(L, loading->load, LOAD_CLAIMS);
  lua_rawgeti(L, loading->load, part);
  push_ordered_keys(L, loading->decoder.vm, -1);
  for (lua_Integer i = 1; lua_rawgeti(L, names, i) != LUA_TNIL; i++, lua_settop(L, names)) {
    lua_pushvalue(L, -1);
    if (lua_rawget(L, claims) != LUA_TNIL) continue;
    has_any = true;
    if (!warns) break;
    lua_pushfstring(L, "%s holds data of %s, which is not one of the game's managers; it is kept",
                    loading->decoder.source, lua_tostring(L, names + 1));
    append(L, loading->warnings);
  }
  lua_settop(L, claims - 1);
  return has_any;
}

// Before the first on_loaded, which may save: all that have their fields must count as loaded.
static void mark_as_loaded(lua_State *L, Vm *vm, int takers, const Game *game) {
  for (lua_Integer i = 1; lua_rawgeti(L, takers, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    Object *object = to_object(L, vm, -1);
    if (object && has_had_its_turn(object)) *loads_seen_by(object) = game->loads + 1;
  }
}

// For use_slot. Returns the game.
static int load_file(lua_State *L) {
  enum { SLOT_FILE = 2, PATH, STORAGE, LOAD };
  Vm *vm = vm_of(L);
  SlotFile *file = lua_touserdata(L, SLOT_FILE);
  Ref game = ref_to(check_own_game(L, vm));
  push_storage(L, vm, game.record);
  lua_createtable(L, LOAD_CLAIMS, 0);
  lua_pushvalue(L, SLOT_FILE);
  lua_rawseti(L, LOAD, LOAD_FILE);
  lua_pushvalue(L, PATH);
  lua_rawseti(L, LOAD, LOAD_PATH);
  push_subtable(L, LOAD, LOAD_MADE);
  Loading loading;
  begin_loading(L, &loading, game, LOAD);
  if (document_section(&file->document, CHECKPOINT_SECTION))
    raise_unloadable(&loading.decoder, "it is a checkpoint; use load_checkpoint");
  index_section(&loading, document_section(&file->document, "data"), LOAD_DATA);
  index_section(&loading, document_section(&file->document, NOTES_SECTION), LOAD_NOTES);
  bool is_wanted_later = plan_all(&loading);
  int takers = lua_gettop(L);
  bool warns = !check_still_there(L, game)->roster.is_narrowed;
  is_wanted_later |= has_strangers(&loading, LOAD_DATA, warns);
  is_wanted_later |= has_strangers(&loading, LOAD_NOTES, false);
  carry_out(&loading);
  lua_pushvalue(L, loading.decoder.made);
  lua_rawseti(L, LOAD, LOAD_MADE);
  file->is_kept = is_wanted_later;
  lua_pushnil(L);
  if (is_wanted_later) lua_copy(L, LOAD, -1);
  lua_setiuservalue(L, STORAGE, STORAGE_LOAD);
  mark_as_loaded(L, vm, takers, check_still_there(L, game));
  push_object(L, vm, game.record);
  return 1;
}

int load_managers(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  Storage *storage = push_storage(L, vm, check_own_game(L, vm));
  bool exists = use_slot(L, vm, &storage->saves, slot, load_file);
  Game *game = exists ? (Game *)to_object(L, vm, -1) : NULL;
  if (game) CALL_CORE(L, vm, managers_notify_loaded(&vm->engine, game));
  lua_pushboolean(L, exists);
  return 1;
}

// ---- A taker that comes later ----

typedef struct Latecomer {
  Game *game;
  Object *object;
} Latecomer;

static int restore(lua_State *L) {
  Vm *vm = vm_of(L);
  const Latecomer *late = lua_touserdata(L, 1);
  push_storage(L, vm, late->game);
  if (lua_getiuservalue(L, -1, STORAGE_LOAD) == LUA_TNIL) return 0;
  Loading loading;
  begin_loading(L, &loading, ref_to(late->game), lua_gettop(L));
  push_object(L, vm, late->object);
  claim_fields(&loading, late->object->cls);
  plan(&loading, late->object->cls);
  copy_fields(L, loading.decoder.made, loading.decoder.earlier);
  carry_out(&loading);
  return 0;
}

bool restore_saved_fields(Engine *engine, Game *game, Object *object) {
  return vm_protect(engine_vm(engine), restore, &(Latecomer){game, object});
}
