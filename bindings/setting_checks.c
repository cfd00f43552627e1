// Whether each given setting is one that a manager declares, with a value of its type.
#include "base/spelling.h"
#include "bindings/project.h"
#include "bindings/settings.h"
#include "bindings/topics.h"

#include <string.h>

static void add_lineage(lua_State *L, Host *host, int classes, const Class *cls) {
  for (; cls && cls->kind == KIND_MANAGER; cls = cls->parent) {
    if (push_class_part(L, host, cls, CLASS_TABLE) == LUA_TNIL) {
      lua_pop(L, 1);
      return;
    }
    append(L, classes);
  }
}

// Lists every manager class, since one may be made by hand or added late. The game's own come
// last, so that they win over others of the same name. It runs no finalizer.
static void list_classes(lua_State *L, Host *host, int options, const Roster *roster, int classes) {
  LIST_EACH (link, &host->engine.classes) {
    const Class *cls = CONTAINER_OF(link, Class, link);
    if (cls->kind != KIND_MANAGER) continue;
    if (push_class_part(L, host, cls, CLASS_TABLE) != LUA_TNIL) append(L, classes);
    lua_settop(L, classes);
  }
  int known = lua_getfield(L, options, "known") == LUA_TTABLE ? lua_gettop(L) : 0;
  for (lua_Integer i = 1; known && lua_rawgeti(L, known, i) != LUA_TNIL; i++) {
    add_lineage(L, host, classes, to_class(L, host, -1));
    lua_pop(L, 1);
  }
  for (size_t i = 0; i < roster->entries.count; i++) {
    add_lineage(L, host, classes, roster->entries.items[i].cls);
  }
  lua_settop(L, classes);
}

// Pushes a table from names in lower case to classes.
static int push_sections(lua_State *L, Host *host, int options, const Roster *roster) {
  lua_newtable(L);
  int sections = lua_gettop(L);
  lua_newtable(L);
  list_classes(L, host, options, roster, sections + 1);
  for (lua_Integer i = 1; lua_rawgeti(L, sections + 1, i) != LUA_TNIL; i++) {
    push_lower_case(L, to_class(L, host, -1)->name->text);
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
static bool push_fault(lua_State *L, Host *host, int entry, int sections) {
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
    if (near && lua_getfield(L, sections, near)) near = to_class(L, host, -1)->name->text;
    return lua_pushfstring(L, "%s: unknown section [%s]: no manager has that name%s", where,
                           section, push_hint(L, near));
  }
  if (!key) return false;
  int declared = push_declared_settings(L, host, to_class(L, host, -1)) ? lua_gettop(L) : 0;
  if (declared && push_by_any_case(L, declared, push_lower_case(L, key), &near) != LUA_TNIL) {
    return !push_entry_value(L, host, entry, setting_type(L, -1));
  }
  return lua_pushfstring(L, "%s: unknown key '%s': %s.config does not declare it%s", where, key,
                         section, push_hint(L, near));
}

static int find_fault(lua_State *L) { return push_fault(L, host_of(L), 1, 2); }

// A class whose declaration is itself at fault raises, which must not hide the other entries.
void settings_find_faults(lua_State *L, Host *host, int options, const Roster *roster, int faults) {
  push_setting_entries(L, host, options, faults);
  int entries = lua_gettop(L);
  int sections = lua_rawlen(L, entries) ? push_sections(L, host, options, roster) : 0;
  for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, entries); i++) {
    push_function(L, host, NULL, find_fault, 0);
    lua_rawgeti(L, entries, i);
    lua_pushvalue(L, sections);
    lua_pcall(L, 2, 1, 0);
    if (lua_isstring(L, -1)) append(L, faults);
    lua_settop(L, sections);
  }
  lua_settop(L, entries - 1);
}

void settings_check(lua_State *L, Host *host, Game *game) {
  if (!game->options) return;
  push_game_options(L, host, game);
  lua_newtable(L);
  int faults = lua_gettop(L);
  settings_find_faults(L, host, faults - 1, &game->roster, faults);
  if (lua_rawlen(L, faults)) raise_error(L, "%s", push_lines(L, faults));
}
