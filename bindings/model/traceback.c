// luaL_traceback names a function by the first place where it finds it in package.loaded, so one
// that two modules export gets either name, by chance. This takes the first name in byte order, and
// otherwise writes the same text, which editors and other tools know how to read.
#include "bindings/model/traceback.h"

#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

// A deeper stack shows only its two ends.
enum { FIRST_LEVELS = 10, LAST_LEVELS = 11 };

// Pops a name, which takes the place of the one at `best` if it goes before it.
static void offer_name(lua_State *L, int best) {
  if (lua_isnil(L, best) || strcmp(lua_tostring(L, -1), lua_tostring(L, best)) < 0) {
    lua_copy(L, -1, best);
  }
  lua_pop(L, 1);
}

// The module's name and value are on top of the stack.
static void search_module(lua_State *L, int function, int best) {
  const char *module = lua_tostring(L, -2);
  if (lua_rawequal(L, -1, function)) {
    lua_pushvalue(L, -2);
    offer_name(L, best);
  }
  if (!lua_istable(L, -1)) return;
  bool is_global = !strcmp(module, LUA_GNAME);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (!lua_rawequal(L, -1, function) || lua_type(L, -2) != LUA_TSTRING) continue;
    lua_pushfstring(L, "%s%s%s", is_global ? "" : module, is_global ? "" : ".",
                    lua_tostring(L, -2));
    offer_name(L, best);
  }
}

// Replaces the function on top of the stack with its name among the modules, or with nil.
static const char *replace_with_loaded_name(lua_State *L) {
  int function = lua_gettop(L), best = function + 1, loaded = function + 2;
  lua_pushnil(L);
  bool has_modules = lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) == LUA_TTABLE;
  for (lua_pushnil(L); has_modules && lua_next(L, loaded); lua_pop(L, 1)) {
    if (lua_type(L, -2) == LUA_TSTRING) search_module(L, function, best);
  }
  lua_copy(L, best, function);
  lua_settop(L, function);
  return lua_tostring(L, -1);
}

static const char *push_function_words(lua_State *L, const lua_Debug *info) {
  const char *name = replace_with_loaded_name(L);
  if (name) return lua_pushfstring(L, "function '%s'", name);
  if (*info->namewhat) return lua_pushfstring(L, "%s '%s'", info->namewhat, info->name);
  if (!strcmp(info->what, "main")) return "main chunk";
  if (!strcmp(info->what, "C")) return "?";
  return lua_pushfstring(L, "function <%s:%d>", info->short_src, info->linedefined);
}

// Adds a line to the text on top of the stack.
static void add_level(lua_State *L, lua_State *thread, int level) {
  int text = lua_gettop(L);
  lua_Debug info;
  if (!lua_getstack(thread, level, &info)) return;
  lua_getinfo(thread, "Slntf", &info);
  lua_xmove(thread, L, 1);
  const char *function = push_function_words(L, &info);
  const char *line = info.currentline > 0 ? lua_pushfstring(L, "%d:", info.currentline) : "";
  lua_pushfstring(L, "%s\n\t%s:%s in %s%s", lua_tostring(L, text), info.short_src, line, function,
                  info.istailcall ? "\n\t(...tail calls...)" : "");
  lua_copy(L, -1, text);
  lua_settop(L, text);
}

// Finding a level takes time in proportion to its depth, so the count is found a bit at a time.
static int count_levels(lua_State *thread) {
  lua_Debug info;
  int count = 0;
  for (int bit = 1 << 20; bit; bit /= 2) {
    if (lua_getstack(thread, count + bit - 1, &info)) count += bit;
  }
  return count;
}

const char *push_stack_traceback(lua_State *L, lua_State *thread, int level) {
  int end = count_levels(thread), gap = level + FIRST_LEVELS, skipped = end - gap - LAST_LEVELS;
  lua_pushliteral(L, "stack traceback:");
  for (; level < end; level++) {
    if (level == gap && skipped > 1) {
      lua_pushfstring(L, "\n\t...\t(skipping %d levels)", skipped);
      lua_concat(L, 2);
      level += skipped;
    }
    add_level(L, thread, level);
  }
  return lua_tostring(L, -1);
}
