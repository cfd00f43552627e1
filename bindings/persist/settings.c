// The settings that a project gives its managers: what classes declare, and the layers over that.
//
// A game reads its INI files and its overrides into two layers (GAME_FILE_LAYER and
// GAME_OVERRIDE_LAYER). A layer maps a section in lower case to a table that maps a key in lower
// case to its entry: a table of `where` it was given, its `section` and `key` as spelt, and its
// `text` or its `value`. Text gets its type only when it meets a class's declaration.
#include "bindings/persist/settings.h"

#include "base/spelling.h"
#include "bindings/model/games.h"
#include "bindings/model/instances.h"
#include "bindings/model/order.h"
#include "bindings/persist/setting_values.h"
#include "store/ini_file.h"

#include <string.h>

// ---- Declarations ----

static void add_own_settings(lua_State *L, Vm *vm, const Class *cls, int declared) {
  if (!lua_istable(L, -1)) {
    raise_error(L, "%s%s.config must be a table", push_class_location(L, cls), cls->name->text);
  }
  for (OrderedLoop loop = ordered_loop(L, vm, -1); ordered_step(L, &loop);) {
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
    if (lua_getfield(L, -1, "config") != LUA_TNIL) add_own_settings(L, vm, cls, declared);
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
  for (OrderedLoop loop = ordered_loop(L, layer->vm, config); ordered_step(L, &loop);) {
    const char *section = to_text(L, -2);
    bool is_sound = section && lua_istable(L, -1);
    OrderedLoop inner = {0};
    if (is_sound) {
      lua_pushnil(L);
      add_entry(layer, "config", section, NULL, "value");
      inner = ordered_loop(L, layer->vm, -1);
    }
    while (is_sound && ordered_step(L, &inner)) {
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

void settings_read_once(lua_State *L, Vm *vm, int parts) {
  int top = lua_gettop(L);
  if (lua_rawgeti(L, parts, GAME_FILE_LAYER) == LUA_TNIL) {
    lua_newtable(L);
    push_setting_entries(L, vm, parts, lua_gettop(L));
  }
  lua_settop(L, top);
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
  if (*key && (strchr("+-.!", *key) || key[strlen(key) - 1] == ']')) {
    return lua_pushfstring(L, "%s: '%s' would change a list, as in Unreal, and " NO_LISTS, where,
                           key);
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
