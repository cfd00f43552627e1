// Managers' settings, from their declaration to what a player has stored.
//
// A game reads its INI files and its overrides once, into two layers (GAME_FILE_LAYER and
// GAME_OVERRIDE_LAYER). A layer maps a section in lower case to a table that maps a key in lower
// case to its entry: a table of `where` it was given, its `section` and `key` as spelt, and its
// `text` or its `value`. Text gets its type only when it meets a class's declaration. A manager's
// `config` is that declaration with the file layer, the stored settings and the overrides laid over
// it in turn.
#include "bindings/persist/settings.h"

#include "base/spelling.h"
#include "bindings/persist/storage.h"
#include "store/ini_file.h"

#include <errno.h>
#include <math.h>
#include <string.h>

// ---- Types and values ----

typedef enum SettingType {
  SETTING_NONE,
  SETTING_BOOLEAN,
  SETTING_INTEGER,
  SETTING_FLOAT,
  SETTING_STRING,
} SettingType;

// ASCII only, so that no locale changes it.
static const char *push_lower_case(lua_State *L, const char *text) {
  luaL_Buffer buffer;
  luaL_buffinit(L, &buffer);
  for (; *text; text++) {
    luaL_addchar(&buffer, *text >= 'A' && *text <= 'Z' ? (char)(*text - 'A' + 'a') : *text);
  }
  luaL_pushresult(&buffer);
  return lua_tostring(L, -1);
}

static SettingType setting_type(lua_State *L, int index) {
  switch (lua_type(L, index)) {
  case LUA_TBOOLEAN: return SETTING_BOOLEAN;
  case LUA_TSTRING: return SETTING_STRING;
  case LUA_TNUMBER: return lua_isinteger(L, index) ? SETTING_INTEGER : SETTING_FLOAT;
  default: return SETTING_NONE;
  }
}

static const char *setting_type_name(SettingType type) {
  static const char *const NAMES[] = {"nothing", "a boolean (true or false)", "an integer",
                                      "a number", "a string"};
  return NAMES[type];
}

// Replaces the value on top of the stack with the same as that type, if it can be.
static bool convert_setting(lua_State *L, SettingType type) {
  SettingType given = setting_type(L, -1);
  int is_whole = 0;
  lua_Integer whole = given == SETTING_FLOAT ? lua_tointegerx(L, -1, &is_whole) : 0;
  if (given == SETTING_INTEGER && type == SETTING_FLOAT) {
    lua_pushnumber(L, lua_tonumber(L, -1));
  } else if (is_whole && type == SETTING_INTEGER) {
    lua_pushinteger(L, whole);
  } else {
    return given == type;
  }
  lua_replace(L, -2);
  return true;
}

static bool push_boolean(lua_State *L, const char *text) {
  static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
  const char *word = push_lower_case(L, text);
  for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
    if (strcmp(word, WORDS[i]) != 0) continue;
    lua_pushboolean(L, (int)(i % 2));
    return true;
  }
  return false;
}

// Plain decimals only: Lua would also take hexadecimal, which wraps, and the locale's comma.
static bool push_number(lua_State *L, const char *text, SettingType type) {
  if (text[strspn(text, "0123456789+-.eE")] || !lua_stringtonumber(L, text)) return false;
  bool has_overflowed = !lua_isinteger(L, -1) && type == SETTING_INTEGER && !strpbrk(text, ".eE");
  return !has_overflowed && isfinite(lua_tonumber(L, -1)) && convert_setting(L, type);
}

static bool push_parsed(lua_State *L, const char *text, SettingType type) {
  if (type == SETTING_STRING) return lua_pushstring(L, text);
  size_t length = strcspn(text, "#;");
  while (length && (text[length - 1] == ' ' || text[length - 1] == '\t')) length--;
  const char *word = lua_pushlstring(L, text, length);
  word += strspn(word, " \t");
  return type == SETTING_BOOLEAN ? push_boolean(L, word) : push_number(L, word, type);
}

static void push_type_fault(lua_State *L, Vm *vm, int entry, SettingType type) {
  lua_getfield(L, entry, "text");
  const char *text = lua_tostring(L, -1);
  lua_getfield(L, entry, "value");
  const char *given = text ? lua_pushfstring(L, "'%s'", text) : push_description(L, vm, -1);
  bool has_comma = text && strchr(text, ',') && (type == SETTING_FLOAT || type == SETTING_INTEGER);
  lua_getfield(L, entry, "where");
  lua_getfield(L, entry, "section");
  lua_getfield(L, entry, "key");
  lua_pushfstring(L, "%s: %s.%s must be %s, not %s%s", lua_tostring(L, -3), lua_tostring(L, -2),
                  lua_tostring(L, -1), setting_type_name(type), given,
                  has_comma ? "; write numbers with no comma, and a point for decimals" : "");
}

// Pushes the entry's value as that type, or else "where: cause".
static bool push_entry_value(lua_State *L, Vm *vm, int entry, SettingType type) {
  entry = lua_absindex(L, entry);
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  bool is_good = lua_getfield(L, entry, "text") == LUA_TSTRING
                     ? push_parsed(L, lua_tostring(L, -1), type)
                     : lua_getfield(L, entry, "value") != LUA_TNIL && convert_setting(L, type);
  if (!is_good) push_type_fault(L, vm, entry, type);
  lua_copy(L, -1, top + 1);
  lua_settop(L, top + 1);
  return is_good;
}

static void add_own_settings(lua_State *L, const Class *cls, int declared) {
  if (!lua_istable(L, -1)) {
    raise_error(L, "%s%s.config must be a table", push_class_location(L, cls), cls->name->text);
  }
  int own = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, own); lua_settop(L, own + 1)) {
    const char *key = to_text(L, -2);
    if (!key || !setting_type(L, -1)) {
      raise_error(L, "%s%s.config must map names to booleans, numbers or strings, but %s does not",
                  push_class_location(L, cls), cls->name->text, key ? key : "a key");
    }
    if (lua_getfield(L, declared, key) != LUA_TNIL) continue;
    lua_pop(L, 1);
    lua_setfield(L, declared, key);
  }
}

bool push_declared_settings(lua_State *L, Vm *vm, const Class *cls) {
  if (push_member(L, vm, cls, "config") == LUA_TNIL) return false;
  int declared = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  lua_replace(L, declared);
  for (; cls; cls = cls->parent) {
    push_class_part(L, vm, cls, CLASS_OWN);
    if (lua_getfield(L, -1, "config") != LUA_TNIL) add_own_settings(L, cls, declared);
    lua_settop(L, declared);
  }
  return true;
}

// ---- Reading the layers ----

typedef struct Layer {
  lua_State *L;
  Vm *vm;
  int table, entries, faults;
  bool allows_repeats;
} Layer;

static void file_entry(const Layer *layer, int entry, const char *section, const char *key) {
  lua_State *L = layer->L;
  luaL_getsubtable(L, layer->table, push_lower_case(L, section));
  int keys = lua_gettop(L);
  const char *lower_key = push_lower_case(L, key);
  if (lua_getfield(L, keys, lower_key) != LUA_TNIL && !layer->allows_repeats) {
    lua_getfield(L, -1, "where");
    lua_getfield(L, entry, "where");
    lua_pushfstring(L, "%s: %s.%s is repeated: it is already set at %s", lua_tostring(L, -1),
                    section, key, lua_tostring(L, -2));
    append(L, layer->faults);
  }
  lua_pushvalue(L, entry);
  lua_setfield(L, keys, lower_key);
}

// Pops the entry's `field`, "text" or "value". A section's own entry has a NULL key.
static void add_entry(const Layer *layer, const char *where, const char *section, const char *key,
                      const char *field) {
  lua_State *L = layer->L;
  int entry = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_createtable(L, 0, 4);
  lua_insert(L, entry);
  lua_setfield(L, entry, field);
  const char *parts[][2] = {{"where", where}, {"section", section}, {"key", key}};
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    lua_pushstring(L, parts[i][1]);
    lua_setfield(L, entry, parts[i][0]);
  }
  if (key) file_entry(layer, entry, section, key);
  lua_settop(L, entry);
  append(L, layer->entries);
}

static const char *push_span(lua_State *L, Span span) {
  return lua_pushlstring(L, span.bytes, span.length);
}

// The slot `section` holds the current section's name, or nil.
static void add_ini_line(const Layer *layer, const char *where, const IniLine *line, int section) {
  lua_State *L = layer->L;
  const char *name = push_span(L, line->name);
  if (line->kind == INI_SECTION) {
    lua_replace(L, section);
    lua_pushnil(L);
    add_entry(layer, where, name, NULL, "text");
  } else if (line->kind == INI_SETTING && !lua_isnil(L, section)) {
    push_span(L, line->value);
    add_entry(layer, where, lua_tostring(L, section), name, "text");
  } else {
    lua_pushfstring(L, line->kind == INI_FAULT ? "%s: %s" : "%s: %s comes before any [Section]",
                    where, name);
    append(L, layer->faults);
  }
}

static void read_file(const Layer *layer, const char *path) {
  lua_State *L = layer->L;
  Text contents = {.memory = layer->vm->engine.memory};
  int error = file_read(path, MAX_INI_BYTES, &contents);
  size_t length = contents.length;
  IniReader reader = {.rest = {push_text(L, &contents), length}};
  if (error) {
    lua_pushfstring(L, "%s:1: cannot read it: %s", path, strerror(error));
    append(L, layer->faults);
    return;
  }
  lua_pushnil(L);
  int section = lua_gettop(L);
  for (IniLine line; ini_next(&reader, &line); lua_settop(L, section)) {
    add_ini_line(layer, lua_pushfstring(L, "%s:%d", path, reader.number), &line, section);
  }
}

static void read_files(const Layer *layer, const char *root) {
  lua_State *L = layer->L;
  push_found_files(L, layer->vm, root, "config", ".ini");
  int files = lua_gettop(L);
  for (lua_Integer i = 1; lua_rawgeti(L, files, i) != LUA_TNIL; i++) {
    read_file(layer, push_joined_path(L, root, lua_tostring(L, -1)));
    lua_settop(L, files);
  }
}

static void read_config_option(const Layer *layer, int config) {
  lua_State *L = layer->L;
  for (lua_pushnil(L); lua_next(L, config); lua_pop(L, 1)) {
    const char *section = to_text(L, -2);
    bool is_sound = section && lua_istable(L, -1);
    if (is_sound) {
      lua_pushnil(L);
      add_entry(layer, "config", section, NULL, "value");
      lua_pushnil(L);
    }
    while (is_sound && lua_next(L, -2)) {
      is_sound = to_text(L, -2);
      if (is_sound) add_entry(layer, "config", section, lua_tostring(L, -2), "value");
    }
    if (!is_sound) raise_error(L, "the option config must look like { Class = { key = value } }");
  }
}

static void read_assignment(const Layer *layer, const char *text) {
  lua_State *L = layer->L;
  const char *sign = strchr(text, '=');
  const char *dot = sign ? memchr(text, '.', (size_t)(sign - text)) : NULL;
  if (!dot) raise_error(L, "--set %s: expected Class.key=value", text);
  const char *where = lua_pushfstring(L, "--set %s", text);
  const char *section = push_span(L, (Span){text, (size_t)(dot - text)});
  const char *key = push_span(L, (Span){dot + 1, (size_t)(sign - dot - 1)});
  lua_pushnil(L);
  add_entry(layer, where, section, NULL, "text");
  lua_pushstring(L, sign + 1);
  add_entry(layer, where, section, key, "text");
}

static void begin_layer(Layer *layer, int parts, GamePart part) {
  lua_settop(layer->L, layer->entries);
  lua_newtable(layer->L);
  lua_pushvalue(layer->L, -1);
  lua_rawseti(layer->L, parts, part);
}

// Reads the layers, and pushes a list of all entries, in the order given. A section's has no key.
static void push_setting_entries(lua_State *L, Vm *vm, int parts, int faults) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  lua_newtable(L);
  Layer layer = {L, vm, .entries = lua_gettop(L), .table = lua_gettop(L) + 1, .faults = faults};
  begin_layer(&layer, parts, GAME_FILE_LAYER);
  if (lua_rawgeti(L, parts, GAME_ROOT) == LUA_TSTRING) read_files(&layer, lua_tostring(L, -1));
  begin_layer(&layer, parts, GAME_OVERRIDE_LAYER);
  if (lua_rawgeti(L, parts, GAME_CONFIG) == LUA_TTABLE) read_config_option(&layer, lua_gettop(L));
  layer.allows_repeats = true;
  int set = lua_rawgeti(L, parts, GAME_SET) == LUA_TTABLE ? lua_gettop(L) : 0;
  for (lua_Integer i = 1; set && lua_rawgeti(L, set, i) == LUA_TSTRING; i++) {
    read_assignment(&layer, lua_tostring(L, -1));
    lua_settop(L, set);
  }
  lua_settop(L, layer.entries);
}

// ---- Checking them against the declarations ----

static void add_lineage(lua_State *L, Vm *vm, int classes, const Class *cls) {
  for (; cls && cls->kind == KIND_MANAGER; cls = cls->parent) {
    if (push_class_part(L, vm, cls, CLASS_TABLE) == LUA_TNIL) {
      lua_pop(L, 1);
      return;
    }
    append(L, classes);
  }
}

// Lists every manager class, since one may be made by hand or added late. The game's own come
// last, so that they win over others of the same name. It runs no finalizer.
static void list_classes(lua_State *L, Vm *vm, int parts, const Roster *roster, int classes) {
  LIST_EACH (link, &vm->engine.classes) {
    const Class *cls = CONTAINER_OF(link, Class, link);
    if (cls->kind != KIND_MANAGER) continue;
    if (push_class_part(L, vm, cls, CLASS_TABLE) != LUA_TNIL) append(L, classes);
    lua_settop(L, classes);
  }
  int known = lua_rawgeti(L, parts, GAME_KNOWN) == LUA_TTABLE ? lua_gettop(L) : 0;
  for (lua_Integer i = 1; known && lua_rawgeti(L, known, i) != LUA_TNIL; i++) {
    add_lineage(L, vm, classes, to_class(L, vm, -1));
    lua_pop(L, 1);
  }
  for (size_t i = 0; i < roster->entries.count; i++) {
    add_lineage(L, vm, classes, roster->entries.items[i].cls);
  }
  lua_settop(L, classes);
}

// Pushes a table from names in lower case to classes.
static int push_sections(lua_State *L, Vm *vm, int parts, const Roster *roster) {
  lua_newtable(L);
  int sections = lua_gettop(L);
  lua_newtable(L);
  list_classes(L, vm, parts, roster, sections + 1);
  for (lua_Integer i = 1; lua_rawgeti(L, sections + 1, i) != LUA_TNIL; i++) {
    push_lower_case(L, to_class(L, vm, -1)->name->text);
    lua_insert(L, -2);
    lua_rawset(L, sections);
  }
  lua_settop(L, sections);
  return sections;
}

// Pushes the value of the table's key that equals `lower` in lower case, or nil. `near` gets
// a key that is one slip from it.
static int push_by_any_case(lua_State *L, int table, const char *lower, const char **near) {
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 2)) {
    const char *key = lua_tostring(L, -2);
    const char *candidate = push_lower_case(L, key);
    if (!strcmp(candidate, lower)) {
      lua_pop(L, 1);
      return lua_type(L, -1);
    }
    if (is_one_slip_from(lower, candidate) && (!*near || strcmp(key, *near) < 0)) *near = key;
  }
  lua_pushnil(L);
  return LUA_TNIL;
}

static const char *push_hint(lua_State *L, const char *near) {
  return near ? lua_pushfstring(L, "; did you mean %s?", near) : "";
}

// Pushes the entry's fault, if it has one.
static bool push_fault(lua_State *L, Vm *vm, int entry, int sections) {
  lua_getfield(L, entry, "where");
  lua_getfield(L, entry, "section");
  lua_getfield(L, entry, "key");
  const char *where = lua_tostring(L, -3);
  const char *section = lua_tostring(L, -2);
  const char *key = lua_tostring(L, -1);
  const char *near = NULL;
  const char *lower = push_lower_case(L, section);
  if (lua_getfield(L, sections, lower) == LUA_TNIL) {
    if (key) return false;
    push_by_any_case(L, sections, lower, &near);
    if (near && lua_getfield(L, sections, near)) near = to_class(L, vm, -1)->name->text;
    return lua_pushfstring(L, "%s: unknown section [%s]: no manager has that name%s", where,
                           section, push_hint(L, near));
  }
  if (!key) return false;
  int declared = push_declared_settings(L, vm, to_class(L, vm, -1)) ? lua_gettop(L) : 0;
  if (declared && push_by_any_case(L, declared, push_lower_case(L, key), &near) != LUA_TNIL) {
    return !push_entry_value(L, vm, entry, setting_type(L, -1));
  }
  return lua_pushfstring(L, "%s: unknown key '%s': %s.config does not declare it%s", where, key,
                         section, push_hint(L, near));
}

static int find_fault(lua_State *L) { return push_fault(L, vm_of(L), 1, 2); }

// A class whose declaration is itself at fault raises, which must not hide the other entries.
void settings_find_faults(lua_State *L, Vm *vm, int parts, const Roster *roster, int faults) {
  push_setting_entries(L, vm, parts, faults);
  int entries = lua_gettop(L);
  int sections = lua_rawlen(L, entries) ? push_sections(L, vm, parts, roster) : 0;
  for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, entries); i++) {
    push_function(L, vm, NULL, find_fault, 0);
    lua_rawgeti(L, entries, i);
    lua_pushvalue(L, sections);
    lua_pcall(L, 2, 1, 0);
    if (lua_isstring(L, -1)) append(L, faults);
    lua_settop(L, sections);
  }
  lua_settop(L, entries - 1);
}

static int check_layers(lua_State *L) {
  enum { PARTS = 2, FAULTS };
  Game *game = lua_touserdata(L, 1);
  push_game_parts(L, vm_of(L), game);
  lua_newtable(L);
  settings_find_faults(L, vm_of(L), PARTS, &game->roster, FAULTS);
  if (lua_rawlen(L, FAULTS)) raise_error(L, "%s", push_lines(L, FAULTS));
  return 0;
}

bool settings_check(Engine *engine, Game *game) {
  return !script_game(game)->parts || vm_protect(engine_vm(engine), check_layers, game);
}

// ---- A manager's config ----

// Stack indices. Those of a manager with no game are nil.
typedef struct Settings {
  lua_State *L;
  Vm *vm;
  const Class *cls;
  int declared, parts, stored;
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
  if (!push_declared_settings(L, settings->vm, settings->cls)) return false;
  settings->declared = lua_gettop(L);
  if (!ref_get(home)) return true;
  push_game_parts(L, settings->vm, game);
  settings->parts = lua_gettop(L);
  settings->slot = push_slot_name(L, settings->cls->name->text);
  if (ref_get(home)) settings->storage = push_storage(L, settings->vm, game);
  return true;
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

// What cannot be read must not stop the game. The next save_config moves it aside.
static void read_stored(Settings *settings, Manager *manager) {
  lua_State *L = settings->L;
  Storage *storage = settings->storage;
  if (!storage) return;
  if (!push_slot(L, settings->vm, storage, &storage->settings, settings->slot)) {
    if (strstr(lua_tostring(L, -1), OUT_OF_MEMORY)) raise_memory(L);
    log_warn(&settings->vm->engine, ref_get(manager->game), &manager->object,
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
    log_warn(&settings->vm->engine, ref_get(manager->game), &manager->object,
             "the stored setting %s is not used, since it must now be %s", key,
             setting_type_name(type));
  }
  lua_pop(L, 1);
}

// Pushes the table to fill, which is then the manager's field.
static int push_config(lua_State *L, Vm *vm, const Manager *manager, bool only_new) {
  push_object(L, vm, &manager->object);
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

static void fill_config(lua_State *L, Vm *vm, Manager *manager, bool only_new) {
  Settings settings = {L, vm, .cls = manager->object.cls};
  if (!open_settings_of(&settings, ref_get(manager->game))) return;
  read_stored(&settings, manager);
  int config = push_config(L, vm, manager, only_new);
  for (lua_pushnil(L); lua_istable(L, config) && lua_next(L, settings.declared);) {
    const char *key = lua_tostring(L, -2);
    if (lua_getfield(L, config, key) == LUA_TNIL) {
      lua_pop(L, 1);
      overlay(&settings, GAME_FILE_LAYER, key);
      overlay_stored(&settings, manager, key);
      overlay(&settings, GAME_OVERRIDE_LAYER, key);
      lua_setfield(L, config, key);
    }
    lua_settop(L, config + 1);
  }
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
  bool is_untouched = overlay(settings, GAME_OVERRIDE_LAYER, key);
  if (is_untouched) {
    is_untouched = lua_rawequal(L, value, -1);
    push_subtable(L, settings->parts, GAME_TOUCHED);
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
    overlay(settings, GAME_FILE_LAYER, key);
    lua_getfield(L, config, key);
    if (!convert_setting(L, type)) {
      raise_error(L, "self.config.%s must be %s, not %s", key, setting_type_name(type),
                  push_description(L, settings->vm, -1));
    }
    if (is_untouched_override(settings, key)) continue;
    if (lua_rawequal(L, -1, -2)) lua_newtable(L);
    lua_setfield(L, changes, key);
  }
  return changes;
}

static int save_config(lua_State *L) {
  Vm *vm = vm_of(L);
  const Manager *manager = (Manager *)check_object(L, vm, 1, KIND_MANAGER);
  Settings settings = {L, vm, .cls = manager->object.cls};
  Object *self = NULL;
  Game *game = valid_object(manager->game) ? manager->game.record : check_game(L, vm, &self);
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

void open_settings(lua_State *L, Vm *vm) {
  add_methods(L, vm, KIND_MANAGER, (const luaL_Reg[]){{"save_config", save_config}, {NULL, NULL}});
}
