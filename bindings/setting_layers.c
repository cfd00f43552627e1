// Reading settings from a project's files, from --set and from new_game's `config`.
#include "bindings/project.h"
#include "bindings/settings.h"
#include "bindings/topics.h"
#include "store/ini_file.h"

#include <errno.h>
#include <string.h>

typedef struct Layer {
  lua_State *L;
  Host *host;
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

// ---- Files ----

static const char *push_span(lua_State *L, Span span) {
  return lua_pushlstring(L, span.bytes, span.length);
}

// The slot `section` holds the current section's name, or nil.
static void add_ini_line(const Layer *layer, const char *path, const IniLine *line, int section) {
  lua_State *L = layer->L;
  const char *where = lua_pushfstring(L, "%s:%d", path, line->number);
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

static int copy_lines(lua_State *L) {
  const IniLines *lines = lua_touserdata(L, 1);
  void *copy = lua_newuserdatauv(L, lines->count * sizeof(IniLine), 0);
  if (lines->count) memcpy(copy, lines->items, lines->count * sizeof(IniLine));
  return 1;
}

// The lines go into a userdata, so that an error while they are read loses nothing.
static const IniLine *push_ini_lines(lua_State *L, Host *host, Span file, size_t *count) {
  IniLines lines = {0};
  bool is_read = ini_read_lines(host->engine.memory, file, &lines);
  lua_pushcfunction(L, copy_lines);
  lua_pushlightuserdata(L, &lines);
  is_read &= lua_pcall(L, 1, 1, 0) == LUA_OK;
  *count = lines.count;
  ARRAY_FREE(host->engine.memory, &lines);
  if (!is_read) raise_memory(L);
  return lua_touserdata(L, -1);
}

static void read_file(const Layer *layer, const char *path) {
  lua_State *L = layer->L;
  Text contents = {.memory = layer->host->engine.memory};
  int error = file_read(path, MAX_INI_BYTES, &contents);
  size_t length = contents.length;
  Span file = {push_text(L, &contents), length};
  if (error) {
    lua_pushfstring(L, "%s:1: cannot read it: %s", path, strerror(error));
    append(L, layer->faults);
    return;
  }
  size_t count = 0;
  const IniLine *lines = push_ini_lines(L, layer->host, file, &count);
  lua_pushnil(L);
  int section = lua_gettop(L);
  for (size_t i = 0; i < count; i++) {
    add_ini_line(layer, path, &lines[i], section);
    lua_settop(L, section);
  }
}

static void read_files(const Layer *layer, const char *root) {
  lua_State *L = layer->L;
  push_found_files(L, layer->host, root, "config", ".ini");
  int files = lua_gettop(L);
  for (lua_Integer i = 1; lua_rawgeti(L, files, i) != LUA_TNIL; i++) {
    read_file(layer, push_joined_path(L, root, lua_tostring(L, -1)));
    lua_settop(L, files);
  }
}

// ---- Overrides ----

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

static void begin_layer(Layer *layer, int options, const char *name) {
  lua_settop(layer->L, layer->entries);
  lua_newtable(layer->L);
  lua_pushvalue(layer->L, -1);
  lua_setfield(layer->L, options, name);
}

void push_setting_entries(lua_State *L, Host *host, int options, int faults) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  lua_newtable(L);
  Layer layer = {L, host, .entries = lua_gettop(L), .table = lua_gettop(L) + 1, .faults = faults};
  begin_layer(&layer, options, "from_files");
  if (lua_getfield(L, options, "root") == LUA_TSTRING) read_files(&layer, lua_tostring(L, -1));
  begin_layer(&layer, options, "from_overrides");
  if (lua_getfield(L, options, "config") == LUA_TTABLE) read_config_option(&layer, lua_gettop(L));
  layer.allows_repeats = true;
  int set = lua_getfield(L, options, "set") == LUA_TTABLE ? lua_gettop(L) : 0;
  for (lua_Integer i = 1; set && lua_rawgeti(L, set, i) == LUA_TSTRING; i++) {
    read_assignment(&layer, lua_tostring(L, -1));
    lua_settop(L, set);
  }
  lua_settop(L, layer.entries);
}
