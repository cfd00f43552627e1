#include "bindings/persist/setting_values.h"

#include "bindings/persist/scalars.h"

#include <string.h>

const char *push_lower_case(lua_State *L, const char *text) {
  luaL_Buffer buffer;
  luaL_buffinit(L, &buffer);
  for (; *text; text++) {
    luaL_addchar(&buffer, *text >= 'A' && *text <= 'Z' ? (char)(*text - 'A' + 'a') : *text);
  }
  luaL_pushresult(&buffer);
  return lua_tostring(L, -1);
}

SettingType setting_type(lua_State *L, int index) {
  switch (lua_type(L, index)) {
  case LUA_TBOOLEAN: return SETTING_BOOLEAN;
  case LUA_TSTRING: return SETTING_STRING;
  case LUA_TNUMBER: return lua_isinteger(L, index) ? SETTING_INTEGER : SETTING_FLOAT;
  default: return SETTING_NONE;
  }
}

const char *setting_type_name(SettingType type) {
  static const char *const NAMES[] = {"nothing", "a boolean (true or false)", "an integer",
                                      "a number", "a string"};
  return NAMES[type];
}

bool convert_setting(lua_State *L, SettingType type) {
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

// Pushes the number or boolean that comes before any comment mark.
static bool push_first_item(lua_State *L, const char *text, SettingType type) {
  size_t length = strcspn(text, "#;");
  while (length && (text[length - 1] == ' ' || text[length - 1] == '\t')) length--;
  size_t indent = length ? strspn(text, " \t") : 0;
  Span word = {text + indent, length - indent};
  return type == SETTING_BOOLEAN ? push_typed_boolean(L, word)
                                 : push_typed_number(L, word, type == SETTING_INTEGER, '.');
}

// "1;note" has a comment, but "1;2" is a list.
static bool is_list(lua_State *L, const char *text, SettingType type) {
  const char *mark = type == SETTING_STRING ? NULL : strpbrk(text, "#;");
  int top = lua_gettop(L);
  bool has_second = mark && *mark == ';' &&
                    push_first_item(L, mark + 1, type == SETTING_BOOLEAN ? type : SETTING_FLOAT);
  lua_settop(L, top);
  return has_second;
}

static bool push_parsed(lua_State *L, const char *text, SettingType type) {
  if (type == SETTING_STRING) return lua_pushstring(L, text);
  return !is_list(L, text, type) && push_first_item(L, text, type);
}

static const char *type_advice(lua_State *L, const char *text, SettingType type) {
  if (text && is_list(L, text, type)) return "; " NO_LISTS;
  bool has_comma = text && strchr(text, ',') && (type == SETTING_FLOAT || type == SETTING_INTEGER);
  return has_comma ? "; write numbers with no comma, and a point for decimals" : "";
}

static void push_type_fault(lua_State *L, Vm *vm, int entry, SettingType type) {
  lua_getfield(L, entry, "text");
  const char *text = lua_tostring(L, -1);
  lua_getfield(L, entry, "value");
  const char *given = text ? lua_pushfstring(L, "'%s'", text) : push_description(L, vm, -1);
  const char *advice = type_advice(L, text, type);
  lua_getfield(L, entry, "where");
  lua_getfield(L, entry, "section");
  lua_getfield(L, entry, "key");
  lua_pushfstring(L, "%s: %s.%s must be %s, not %s%s", lua_tostring(L, -3), lua_tostring(L, -2),
                  lua_tostring(L, -1), setting_type_name(type), given, advice);
}

bool push_entry_value(lua_State *L, Vm *vm, int entry, SettingType type) {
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
