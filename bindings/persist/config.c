// A manager's `config`: its class's declaration with the file layer, the stored settings and the
// overrides laid over it in turn.
//
// The game also keeps a baseline for each manager: its settings as they were given to it, or last
// stored. What differs from that is what this game has changed, and save_config stores only that.
#include "bindings/model/order.h"
#include "bindings/persist/class_names.h"
#include "bindings/persist/decoder.h"
#include "bindings/persist/setting_values.h"
#include "bindings/persist/settings.h"
#include "bindings/persist/storage.h"

#include <string.h>

// ---- The layers of one class ----

// The ints are stack indices. A manager with no game has only the declaration.
typedef struct Settings {
  lua_State *L;
  Vm *vm;
  const Class *cls;
  Ref game;
  int declared, parts, stored, baselines;
  Slots *slots;
} Settings;

// A class's name may be anything, and a file's may not.
static const char *push_slot_name(lua_State *L, const char *name) {
  size_t length = strlen(name);
  if (!slot_name_fault(name, length) && !strchr(name, '%')) return lua_pushstring(L, name);
  return lua_pushfstring(L, "%%%I", (lua_Integer)(hash_bytes(name, length) >> 1));
}

// The storage is on top.
static int push_baselines(lua_State *L, Vm *vm) {
  if (lua_getiuservalue(L, -1, STORAGE_BASELINES) == LUA_TNIL) {
    lua_newtable(L);
    vm_push(L, vm, META_WEAK_KEYS);
    lua_setmetatable(L, -2);
    lua_copy(L, -1, -2);
    lua_setiuservalue(L, -3, STORAGE_BASELINES);
  }
  return lua_gettop(L);
}

// Pushes the declaration, and false if there is none.
static bool open_settings_of(Settings *settings) {
  lua_State *L = settings->L;
  luaL_checkstack(L, 3 * LUA_MINSTACK, NULL);
  if (!push_declared_settings(L, settings->vm, settings->cls)) return false;
  settings->declared = lua_gettop(L);
  if (!ref_get(settings->game)) return true;
  push_game_parts(L, settings->vm, settings->game.record);
  settings->parts = lua_gettop(L);
  settings_read_once(L, settings->vm, settings->parts);
  if (!ref_get(settings->game)) return true;
  settings->slots = &push_storage(L, settings->vm, settings->game.record)->settings;
  settings->baselines = push_baselines(L, settings->vm);
  return true;
}

// Pushes the slot of the first of the class's names, present or former, that has one. Else NULL.
static const char *find_stored_slot(const Settings *settings) {
  lua_State *L = settings->L;
  push_stored_names(L, settings->vm, settings->cls);
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 2)) {
    const char *slot = push_slot_name(L, lua_tostring(L, -1));
    if (slots_has(settings->slots, slot)) return slot;
  }
  return NULL;
}

// If the layer gives the key for the class or a parent, the nearest, replaces the value on top.
static bool overlay(const Settings *settings, GamePart layer, const char *key) {
  lua_State *L = settings->L;
  int value = lua_gettop(L);
  bool has_layer = settings->parts && lua_rawgeti(L, settings->parts, layer) == LUA_TTABLE;
  const char *lower_key = has_layer ? push_lower_case(L, key) : NULL;
  bool is_given = false;
  for (const Class *cls = settings->cls; has_layer && cls && !is_given; cls = cls->parent) {
    lua_settop(L, value + 2);
    is_given = lua_getfield(L, value + 1, push_lower_case(L, cls->name->text)) == LUA_TTABLE &&
               lua_getfield(L, -1, lower_key) == LUA_TTABLE;
  }
  if (is_given) {
    if (!push_entry_value(L, settings->vm, -1, setting_type(L, value))) {
      raise_error(L, "%s", lua_tostring(L, -1));
    }
    lua_replace(L, value);
  }
  lua_settop(L, value);
  return is_given;
}

// ---- Filling ----

// A value that no setting could have is not decoded, and an empty table stands for it.
static int push_stored_values(const Settings *settings, const Document *document) {
  lua_State *L = settings->L;
  Decoder decoder = {L, settings->vm, .source = settings->cls->name->text};
  const Saved *data = saved_map(document_section(document, "data"));
  if (!data) return 0;
  push_decoder(&decoder);
  lua_newtable(L);
  SAVED_EACH_KEY(key, data) {
    decode_value(&decoder, key);
    if (key[1].type <= SAVED_STRING) decode_value(&decoder, key + 1);
    if (key[1].type > SAVED_STRING) lua_newtable(L);
    lua_rawset(L, -3);
  }
  return lua_gettop(L);
}

// What cannot be read must not stop the game. The next save_config moves it aside.
static void read_stored(Settings *settings, Manager *manager) {
  lua_State *L = settings->L;
  if (!settings->slots) return;
  const char *slot = find_stored_slot(settings);
  if (!slot) slot = push_slot_name(L, settings->cls->name->text);
  SlotFile *file = push_slot_file(L, settings->vm, settings->slots, slot);
  if (!file) {
    log_warn(&settings->vm->engine, ref_get(manager->game), &manager->object,
             "%s; the stored settings are not used", lua_tostring(L, -1));
    return;
  }
  if (file->document.version) settings->stored = push_stored_values(settings, &file->document);
  release_owner(&file->owner);
}

static void overlay_stored(const Settings *settings, Manager *manager, const char *key) {
  lua_State *L = settings->L;
  if (!settings->stored) return;
  SettingType type = setting_type(L, -1);
  bool is_stored = lua_getfield(L, settings->stored, key) != LUA_TNIL;
  if (is_stored && convert_setting(L, type)) {
    lua_copy(L, -1, -2);
  } else if (is_stored) {
    log_warn(&settings->vm->engine, ref_get(manager->game), &manager->object,
             "the stored setting %s is not used, since it must now be %s", key,
             setting_type_name(type));
  }
  lua_pop(L, 1);
}

// Pushes the table to fill, which is then the manager's field.
static int push_config(lua_State *L, int manager, bool only_new) {
  lua_pushliteral(L, "config");
  if (!only_new || lua_rawget(L, manager) != LUA_TTABLE) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushliteral(L, "config");
    lua_pushvalue(L, -2);
    lua_rawset(L, manager);
  }
  return lua_gettop(L);
}

// Pushes the baseline of the manager at that index, and says if this game had given it one.
static bool push_baseline(const Settings *settings, int manager) {
  lua_State *L = settings->L;
  lua_pushvalue(L, manager);
  if (settings->baselines && lua_rawget(L, settings->baselines) == LUA_TTABLE) return true;
  lua_pop(L, 1);
  lua_newtable(L);
  return false;
}

static void keep_baseline(const Settings *settings, int manager, int baseline) {
  if (!settings->baselines) return;
  lua_pushvalue(settings->L, manager);
  lua_pushvalue(settings->L, baseline);
  lua_rawset(settings->L, settings->baselines);
}

// Replaces the declared value on top with what the layers make of it.
static void overlay_all(const Settings *settings, Manager *manager, const char *key) {
  overlay(settings, GAME_FILE_LAYER, key);
  overlay_stored(settings, manager, key);
  overlay(settings, GAME_OVERRIDE_LAYER, key);
}

// The core asks before on_create, and again before on_init. What on_create has changed stays,
// unless the manager's game turns out to be another.
static void fill_config(lua_State *L, Vm *vm, Manager *manager, bool only_new) {
  Settings settings = {L, vm, manager->object.cls, .game = manager->game};
  if (!open_settings_of(&settings)) return;
  push_object(L, vm, &manager->object);
  int self = lua_gettop(L), baseline = self + 1;
  if (lua_isnil(L, self)) return;
  bool is_filled = push_baseline(&settings, self) ||
                   (!settings.baselines && manager->object.flags & OBJECT_CREATED);
  if (is_filled && !only_new) return;
  read_stored(&settings, manager);
  int config = push_config(L, self, only_new);
  for (OrderedLoop loop = ordered_loop(L, settings.vm, settings.declared);
       ordered_step(L, &loop);) {
    const char *key = lua_tostring(L, -2);
    if (lua_getfield(L, config, key) != LUA_TNIL) continue;
    lua_pop(L, 1);
    overlay_all(&settings, manager, key);
    lua_pushvalue(L, -1);
    lua_setfield(L, baseline, key);
    lua_setfield(L, config, key);
  }
  keep_baseline(&settings, self, baseline);
}

static int apply_all(lua_State *L) {
  fill_config(L, vm_of(L), lua_touserdata(L, 1), false);
  return 0;
}

static int apply_new(lua_State *L) {
  fill_config(L, vm_of(L), lua_touserdata(L, 1), true);
  return 0;
}

bool settings_apply(Engine *engine, Manager *manager) {
  return vm_protect(engine_vm(engine), apply_all, manager);
}

bool settings_add_new(Engine *engine, Manager *manager) {
  return vm_protect(engine_vm(engine), apply_new, manager);
}

// ---- Reloading ----

// Pushes what the layers make of the declared value at that index, whose key is below it.
static void push_layered(const Settings *settings, Manager *manager, int declared) {
  lua_pushvalue(settings->L, declared);
  overlay_all(settings, manager, lua_tostring(settings->L, declared - 1));
}

bool settings_list_changes(lua_State *L, Vm *vm, Manager *manager, int new_parts, int changes) {
  Settings old = {L, vm, manager->object.cls, .game = manager->game};
  if (!open_settings_of(&old)) return false;
  push_object(L, vm, &manager->object);
  int self = lua_gettop(L), baseline = self + 1;
  if (lua_isnil(L, self) || !push_baseline(&old, self)) return false;
  lua_pushliteral(L, "config");
  if (lua_rawget(L, self) != LUA_TTABLE) return false;
  int config = baseline + 1;
  read_stored(&old, manager);
  Settings new = old;
  new.parts = new_parts;
  int key = lua_gettop(L) + 1, value = key + 3;
  bool has_changed = false;
  for (lua_pushnil(L); lua_next(L, old.declared); lua_settop(L, key)) {
    push_layered(&old, manager, key + 1);
    push_layered(&new, manager, key + 1);
    for (int table = baseline; table <= config; table++) {
      lua_pushvalue(L, key);
      lua_rawget(L, table);
    }
    bool is_untouched = !lua_isnil(L, -1) && lua_rawequal(L, -1, -2);
    if (!is_untouched || lua_rawequal(L, value - 1, value) || lua_rawequal(L, -1, value)) continue;
    has_changed = true;
    const int parts[] = {baseline, key, value, config, key, value};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
      lua_pushvalue(L, parts[i]);
      append(L, changes);
    }
  }
  return has_changed;
}

// ---- Storing ----

static void check_config_keys(const Settings *settings, int config) {
  lua_State *L = settings->L;
  for (OrderedLoop loop = ordered_loop(L, settings->vm, config); ordered_step(L, &loop);) {
    lua_pushvalue(L, -2);
    if (lua_rawget(L, settings->declared) != LUA_TNIL) continue;
    raise_error(L, "self.config.%s is not declared in %s.config",
                push_key_text(L, settings->vm, -3), settings->cls->name->text);
  }
}

// Stack indices of tables by key.
typedef struct Changes {
  int baseline, present; // every setting, as it was and as it is
  int stored, removed;   // those that differ; a removed one is back at what the files give
} Changes;

// The key and its declared value are on top. A manager that had no game at its start has no
// baseline but that value.
static void sort_out_setting(const Settings *settings, const Changes *changes, int config) {
  lua_State *L = settings->L;
  const char *key = lua_tostring(L, -2);
  int declared = lua_gettop(L), given = declared + 1, value = given + 1;
  SettingType type = setting_type(L, declared);
  lua_pushvalue(L, declared);
  overlay(settings, GAME_FILE_LAYER, key);
  lua_getfield(L, config, key);
  if (!convert_setting(L, type)) {
    raise_error(L, "self.config.%s must be %s, not %s", key, setting_type_name(type),
                push_description(L, settings->vm, -1));
  }
  if (lua_getfield(L, changes->baseline, key) == LUA_TNIL) lua_copy(L, declared, -1);
  if (!lua_rawequal(L, value, -1)) {
    lua_pushvalue(L, value);
    lua_setfield(L, lua_rawequal(L, value, given) ? changes->removed : changes->stored, key);
  }
  lua_settop(L, value);
  lua_setfield(L, changes->present, key);
}

static Changes push_changes(const Settings *settings, int config) {
  lua_State *L = settings->L;
  push_baseline(settings, 1);
  int top = lua_gettop(L);
  Changes changes = {top, top + 1, top + 2, top + 3};
  for (int i = 0; i < 3; i++) lua_newtable(L);
  for (OrderedLoop loop = ordered_loop(L, settings->vm, settings->declared);
       ordered_step(L, &loop);) {
    sort_out_setting(settings, &changes, config);
  }
  return changes;
}

// It stays with the game whose settings it was given, also when that game has no world just now.
static Game *check_settings_game(lua_State *L, Vm *vm, const Manager *manager) {
  Ref home = manager->game;
  if (manager->is_listed && valid_object(home)) return home.record;
  Game *found = check_own_game(L, vm);
  return valid_object(home) ? home.record : found;
}

static int save_config(lua_State *L) {
  Vm *vm = vm_of(L);
  const Manager *manager = (Manager *)check_object(L, vm, 1, KIND_MANAGER);
  Settings settings = {L, vm, .cls = manager->object.cls};
  settings.game = ref_to(check_settings_game(L, vm, manager));
  if (!open_settings_of(&settings)) {
    raise_error(L, "%s declares no config", settings.cls->name->text);
  }
  lua_pushliteral(L, "config");
  if (lua_rawget(L, 1) != LUA_TTABLE) raise_error(L, "self.config is not a table");
  if (!settings.slots) raise_error(L, "the game has ended meanwhile");
  int config = lua_gettop(L);
  check_config_keys(&settings, config);
  Changes changes = push_changes(&settings, config);
  Merging merging = {merge_settings, .former_slot = find_stored_slot(&settings)};
  const char *slot = push_slot_name(L, settings.cls->name->text);
  Encoder *encoder = push_encoder(L, vm);
  write_section(&encoder->writer, "data");
  encode_contents(encoder, changes.stored, "self.config", 0);
  write_section(&encoder->writer, REMOVED_SECTION);
  encode_contents(encoder, changes.removed, "self.config", 0);
  int results = finish_save(encoder, settings.game, settings.slots, slot, merging);
  if (results == 1) keep_baseline(&settings, 1, changes.present);
  return results;
}

void open_settings(lua_State *L, Vm *vm) {
  add_methods(L, vm, KIND_MANAGER, (const luaL_Reg[]){{"save_config", save_config}, {NULL, NULL}});
}
