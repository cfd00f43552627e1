// Values as a person would want to read them.
#include "bindings/model/arguments.h"
#include "bindings/model/instances.h"
#include "bindings/model/order.h"
#include "bindings/model/views.h"

#include <ctype.h>
#include <string.h>

enum { SHOWN_DEPTH = 4, SHOWN_ITEMS = 50, SHOWN_IN_ALL = 1000, ONE_LINE = 72 };

typedef struct Printer {
  lua_State *L;
  Vm *vm;
  const void *open[SHOWN_DEPTH]; // the tables being shown
  int depth, shown;
} Printer;

static const char *push_shown(Printer *printer, int index);

static bool is_identifier(const char *text) {
  if (!text || isdigit((unsigned char)*text)) return false;
  while (isalnum((unsigned char)*text) || *text == '_') text++;
  return !*text;
}

static void push_field(Printer *printer, int key) {
  lua_State *L = printer->L;
  bool is_name = is_identifier(to_text(L, key));
  const char *name = is_name ? lua_tostring(L, key) : push_shown(printer, key);
  lua_pushfstring(L, is_name ? "%s = %s" : "[%s] = %s", name, push_shown(printer, key + 1));
}

// Pushes a list of texts: the list part in order, and then the other fields by key.
static int push_items(Printer *printer, int table) {
  lua_State *L = printer->L;
  lua_newtable(L);
  int items = lua_gettop(L);
  lua_Integer length = (lua_Integer)lua_rawlen(L, table);
  lua_Integer count = 0;
  for (; count < length && count < SHOWN_ITEMS; count++) {
    lua_rawgeti(L, table, count + 1);
    push_shown(printer, items + 1);
    append(L, items);
    lua_pop(L, 1);
  }
  lua_Integer hidden = length - count;
  for (OrderedLoop loop = ordered_loop(L, printer->vm, table); ordered_step(L, &loop);) {
    lua_Integer place = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
    if (place >= 1 && place <= length) continue;
    if (count++ >= SHOWN_ITEMS) {
      hidden++;
      continue;
    }
    push_field(printer, loop.keys + 1);
    append(L, items);
  }
  if (hidden) lua_pushfstring(L, "... %I more", hidden);
  if (hidden) append(L, items);
  return items;
}

static void push_joined(lua_State *L, int items) {
  lua_Integer count = (lua_Integer)lua_rawlen(L, items);
  size_t width = 0;
  for (lua_Integer i = 1; i <= count; i++) {
    lua_rawgeti(L, items, i);
    width += lua_rawlen(L, -1) + 2;
    lua_pop(L, 1);
  }
  const char *gap = width <= ONE_LINE ? " " : "\n  ";
  lua_pushliteral(L, "{");
  for (lua_Integer i = 1; i <= count; i++) {
    lua_rawgeti(L, items, i);
    const char *item = luaL_gsub(L, lua_tostring(L, -1), "\n", "\n  ");
    lua_pushfstring(L, "%s%s%s%s", lua_tostring(L, -3), gap, item, i < count ? "," : "");
    lua_replace(L, -4);
    lua_pop(L, 2);
  }
  lua_pushstring(L, !count ? "}" : width <= ONE_LINE ? " }" : "\n}");
  lua_concat(L, 2);
}

static void push_table(Printer *printer, int index) {
  lua_State *L = printer->L;
  const void *table = lua_topointer(L, index);
  bool is_open = false;
  for (int i = 0; i < printer->depth; i++) is_open |= printer->open[i] == table;
  if (is_open || printer->depth == SHOWN_DEPTH || printer->shown > SHOWN_IN_ALL) {
    lua_pushstring(L, is_open ? "<cycle>" : "{...}");
    return;
  }
  printer->open[printer->depth++] = table;
  push_joined(L, push_items(printer, index));
  printer->depth--;
}

// tostring would give its address, which differs in each run.
static void push_opaque(lua_State *L, int index) {
  lua_Debug info = {.linedefined = -1};
  lua_pushvalue(L, index);
  if (lua_isfunction(L, index)) lua_getinfo(L, ">S", &info);
  if (info.linedefined >= 0) {
    lua_pushfstring(L, "<function %s:%d>", info.short_src, info.linedefined);
  } else {
    bool is_named = luaL_getmetafield(L, index, "__name") == LUA_TSTRING;
    lua_pushfstring(L, "<%s>", is_named ? lua_tostring(L, -1) : luaL_typename(L, index));
  }
}

// An object or a row shows its fields only at the top, or one would lead to the whole game.
static const char *push_shown(Printer *printer, int index) {
  lua_State *L = printer->L;
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  printer->shown++;
  int type = lua_type(L, index);
  bool has_own_text = luaL_getmetafield(L, index, "__tostring") != LUA_TNIL;
  if (type == LUA_TSTRING) {
    lua_pushvalue(L, index);
    lua_pushfstring(L, "\"%s\"", luaL_gsub(L, escape_nuls(L), "\n", "\\n"));
  } else if (type == LUA_TTABLE && !has_own_text) {
    push_table(printer, index);
  } else if ((type > LUA_TTABLE || type == LUA_TLIGHTUSERDATA) && !has_own_text) {
    push_opaque(L, index);
  } else {
    const char *name = luaL_tolstring(L, index, NULL);
    ViewKind view = view_kind(L, index);
    if (view == VIEW_LIST ||
        (!printer->depth && (view || class_of_instance(L, printer->vm, index)))) {
      lua_pushvalue(L, index);
      unwrap_view(L, -1);
      push_table(printer, lua_gettop(L));
      if (view != VIEW_LIST) lua_pushfstring(L, "%s %s", name, lua_tostring(L, -1));
    }
  }
  lua_copy(L, -1, top + 1);
  lua_settop(L, top + 1);
  return lua_tostring(L, -1);
}

const char *push_readable(lua_State *L, Vm *vm, int index) {
  return push_shown(&(Printer){.L = L, .vm = vm}, lua_absindex(L, index));
}

const char *push_key_text(lua_State *L, Vm *vm, int index) {
  bool is_text = lua_isstring(L, index) || lua_isboolean(L, index);
  return is_text ? luaL_tolstring(L, index, NULL) : push_description(L, vm, index);
}

const char *escape_nuls(lua_State *L) {
  size_t length = 0;
  const char *text = lua_tolstring(L, -1, &length);
  if (strlen(text) == length) return text;
  luaL_Buffer escaped;
  luaL_buffinit(L, &escaped);
  for (const char *end = text + length; text <= end; text += strlen(text) + 1) {
    luaL_addstring(&escaped, text);
    if (text + strlen(text) < end) luaL_addstring(&escaped, "\\x00");
  }
  luaL_pushresult(&escaped);
  lua_replace(L, -2);
  return lua_tostring(L, -1);
}
