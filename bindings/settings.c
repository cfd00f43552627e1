// A manager's `config`: laying its layers over each other, and storing what a player changed.
#include "bindings/settings.h"

#include "bindings/storage.h"
#include "bindings/topics.h"

#include <string.h>

// Stack indices. Those of a manager with no game are nil.
typedef struct Settings {
  lua_State *L;
  Host *host;
  const Class *cls;
  int declared, options, stored;
  Storage *storage;
  const char *slot;
} Settings;

// A class's name may be anything, and a file's may not.
static const char *push_slot_name(lua_State *L, const char *name) {
  size_t length = strlen(name);
  if (!slot_name_fault(name, length) && !strchr(name, '%')) return lua_pushstring(L, name);
  return lua_pushfstring(L, "%%%I", (lua_Integer)(hash_bytes(name, length) >> 1));
}

// The game may be NULL. Pushes the declaration, and false if there is none.
static bool open_settings_of(Settings *settings, Game *game) {
  lua_State *L = settings->L;
  Ref home = ref_to(game);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  if (!push_declared_settings(L, settings->host, settings->cls)) return false;
  settings->declared = lua_gettop(L);
  if (!ref_get(home)) return true;
  push_game_options(L, settings->host, game);
  settings->options = lua_gettop(L);
  settings->slot = push_slot_name(L, settings->cls->name->text);
  if (ref_get(home)) settings->storage = push_storage(L, settings->host, game);
  return true;
}

// If the layer gives the key for the class or a parent, the nearest, replaces the value on top.
static bool overlay(const Settings *settings, const char *layer, const char *key) {
  lua_State *L = settings->L;
  int value = lua_gettop(L);
  bool has_layer = settings->options && lua_getfield(L, settings->options, layer) == LUA_TTABLE;
  const char *lower_key = has_layer ? push_lower_case(L, key) : NULL;
  bool is_given = false;
  for (const Class *cls = settings->cls; has_layer && cls && !is_given; cls = cls->parent) {
    lua_settop(L, value + 2);
    is_given = lua_getfield(L, value + 1, push_lower_case(L, cls->name->text)) == LUA_TTABLE &&
               lua_getfield(L, -1, lower_key) == LUA_TTABLE;
  }
  if (is_given) {
    if (!push_entry_value(L, settings->host, -1, setting_type(L, value))) {
      raise_error(L, "%s", lua_tostring(L, -1));
    }
    lua_replace(L, value);
  }
  lua_settop(L, value);
  return is_given;
}

// What cannot be read must not stop the game. The next save_config moves it aside.
static void read_stored(Settings *settings, Manager *manager) {
  lua_State *L = settings->L;
  Storage *storage = settings->storage;
  if (!storage) return;
  if (!push_slot(L, settings->host, storage, &storage->settings, settings->slot)) {
    if (strstr(lua_tostring(L, -1), OUT_OF_MEMORY)) raise_memory(L);
    log_warn(&settings->host->engine, ref_get(manager->game), &manager->object,
             "%s; the stored settings are not used", lua_tostring(L, -1));
  } else if (lua_istable(L, -1)) {
    settings->stored = lua_gettop(L);
  }
}

static void overlay_stored(const Settings *settings, Manager *manager, const char *key) {
  lua_State *L = settings->L;
  if (!settings->stored) return;
  SettingType type = setting_type(L, -1);
  bool is_stored = lua_getfield(L, settings->stored, key) != LUA_TNIL;
  if (is_stored && convert_setting(L, type)) {
    lua_copy(L, -1, -2);
  } else if (is_stored) {
    log_warn(&settings->host->engine, ref_get(manager->game), &manager->object,
             "the stored setting %s is not used, since it must now be %s", key,
             setting_type_name(type));
  }
  lua_pop(L, 1);
}

// Pushes the table to fill, which is then the manager's field.
static int push_config(lua_State *L, Host *host, const Manager *manager, bool only_new) {
  push_object(L, host, &manager->object);
  lua_pushliteral(L, "config");
  if (!only_new || lua_rawget(L, -2) != LUA_TTABLE) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushliteral(L, "config");
    lua_pushvalue(L, -2);
    if (lua_istable(L, -4)) lua_rawset(L, -4);
  }
  return lua_gettop(L);
}

void settings_apply(lua_State *L, Host *host, Manager *manager, bool only_new) {
  Settings settings = {L, host, .cls = manager->object.cls};
  if (!open_settings_of(&settings, ref_get(manager->game))) return;
  read_stored(&settings, manager);
  int config = push_config(L, host, manager, only_new);
  for (lua_pushnil(L); lua_istable(L, config) && lua_next(L, settings.declared);) {
    const char *key = lua_tostring(L, -2);
    if (lua_getfield(L, config, key) == LUA_TNIL) {
      lua_pop(L, 1);
      overlay(&settings, "from_files", key);
      overlay_stored(&settings, manager, key);
      overlay(&settings, "from_overrides", key);
      lua_setfield(L, config, key);
    }
    lua_settop(L, config + 1);
  }
}

// ---- Storing ----

static void check_config_keys(const Settings *settings, int config) {
  lua_State *L = settings->L;
  for (lua_pushnil(L); lua_next(L, config); lua_settop(L, config + 1)) {
    lua_pushvalue(L, -2);
    if (lua_rawget(L, settings->declared) != LUA_TNIL) continue;
    raise_error(L, "self.config.%s is not declared in %s.config", luaL_tolstring(L, -3, NULL),
                settings->cls->name->text);
  }
}

// An override is the player's own value only once it has been changed. The value is on top.
static bool is_untouched_override(const Settings *settings, const char *key) {
  lua_State *L = settings->L;
  int value = lua_gettop(L);
  lua_pushvalue(L, value);
  bool is_untouched = overlay(settings, "from_overrides", key);
  if (is_untouched) {
    is_untouched = lua_rawequal(L, value, -1);
    luaL_getsubtable(L, settings->options, "touched");
    const char *mark = lua_pushfstring(L, "%s.%s", settings->slot, key);
    is_untouched &= lua_getfield(L, value + 2, mark) == LUA_TNIL;
    lua_pushboolean(L, true);
    if (!is_untouched) lua_setfield(L, value + 2, mark);
  }
  lua_settop(L, value);
  return is_untouched;
}

// Pushes a table of the values to store. A setting to take out of the file has an empty table.
static int push_changes(const Settings *settings, int config) {
  lua_State *L = settings->L;
  lua_newtable(L);
  int changes = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, settings->declared); lua_settop(L, changes + 1)) {
    const char *key = lua_tostring(L, -2);
    SettingType type = setting_type(L, -1);
    overlay(settings, "from_files", key);
    lua_getfield(L, config, key);
    if (!convert_setting(L, type)) {
      raise_error(L, "self.config.%s must be %s, not %s", key, setting_type_name(type),
                  push_description(L, settings->host, -1));
    }
    if (is_untouched_override(settings, key)) continue;
    if (lua_rawequal(L, -1, -2)) lua_newtable(L);
    lua_setfield(L, changes, key);
  }
  return changes;
}

static int save_config(lua_State *L) {
  Host *host = host_of(L);
  const Manager *manager = (Manager *)check_object(L, host, 1, KIND_MANAGER);
  Settings settings = {L, host, .cls = manager->object.cls};
  Object *self = NULL;
  Game *game = valid_object(manager->game) ? manager->game.record : check_game(L, host, &self);
  if (!open_settings_of(&settings, game)) {
    raise_error(L, "%s declares no config", settings.cls->name->text);
  }
  lua_pushliteral(L, "config");
  if (lua_rawget(L, 1) != LUA_TTABLE || !settings.storage) {
    raise_error(L, "self.config is not a table; it is set just before on_init");
  }
  int config = lua_gettop(L);
  check_config_keys(&settings, config);
  int changes = push_changes(&settings, config);
  Storage *storage = settings.storage;
  json_decref(storage->data);
  storage->data = json_object();
  for (lua_pushnil(L); lua_next(L, changes); lua_pop(L, 1)) {
    json_t *value = lua_istable(L, -1) ? json_null() : encode_value(L, -1, &storage->scratch);
    put_encoded(L, storage, storage->data, lua_tostring(L, -2), value);
  }
  return write_slot(L, storage, &storage->settings, settings.slot, 1);
}

void open_settings(lua_State *L, Host *host) {
  add_methods(L, host, KIND_MANAGER,
              (const luaL_Reg[]){{"save_config", save_config}, {NULL, NULL}});
}
