// A setting's type, and reading its value from text.
#include "bindings/settings.h"
#include "bindings/topics.h"

#include <math.h>
#include <string.h>

// ASCII only, so that no locale changes it.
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

static void push_type_fault(lua_State *L, Host *host, int entry, SettingType type) {
  lua_getfield(L, entry, "text");
  const char *text = lua_tostring(L, -1);
  lua_getfield(L, entry, "value");
  const char *given = text ? lua_pushfstring(L, "'%s'", text) : push_description(L, host, -1);
  bool has_comma = text && strchr(text, ',') && (type == SETTING_FLOAT || type == SETTING_INTEGER);
  lua_getfield(L, entry, "where");
  lua_getfield(L, entry, "section");
  lua_getfield(L, entry, "key");
  lua_pushfstring(L, "%s: %s.%s must be %s, not %s%s", lua_tostring(L, -3), lua_tostring(L, -2),
                  lua_tostring(L, -1), setting_type_name(type), given,
                  has_comma ? "; write numbers with no comma, and a point for decimals" : "");
}

bool push_entry_value(lua_State *L, Host *host, int entry, SettingType type) {
  entry = lua_absindex(L, entry);
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  bool is_good = lua_getfield(L, entry, "text") == LUA_TSTRING
                     ? push_parsed(L, lua_tostring(L, -1), type)
                     : lua_getfield(L, entry, "value") != LUA_TNIL && convert_setting(L, type);
  if (!is_good) push_type_fault(L, host, entry, type);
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

bool push_declared_settings(lua_State *L, Host *host, const Class *cls) {
  if (push_member(L, host, cls, "config") == LUA_TNIL) return false;
  int declared = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  lua_replace(L, declared);
  for (; cls; cls = cls->parent) {
    push_class_part(L, host, cls, CLASS_OWN);
    if (lua_getfield(L, -1, "config") != LUA_TNIL) add_own_settings(L, cls, declared);
    lua_settop(L, declared);
  }
  return true;
}
