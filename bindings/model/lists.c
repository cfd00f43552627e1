// Lua lists, built an item at a time.
#include "bindings/model/vm.h"

#include <string.h>

void append(lua_State *L, int list) { lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1); }

void append_all(lua_State *L, int list) {
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) append(L, list);
  lua_pop(L, 2);
}

void insert_in_order(lua_State *L, int list) {
  lua_Integer place = (lua_Integer)lua_rawlen(L, list);
  for (; place; place--) {
    lua_rawgeti(L, list, place);
    if (strcmp(lua_tostring(L, -2), lua_tostring(L, -1)) >= 0) {
      lua_pop(L, 1);
      break;
    }
    lua_rawseti(L, list, place + 1);
  }
  lua_rawseti(L, list, place + 1);
}

const char *push_lines(lua_State *L, int list) {
  list = lua_absindex(L, list);
  luaL_Buffer lines;
  luaL_buffinit(L, &lines);
  for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, list); i++) {
    if (i > 1) luaL_addchar(&lines, '\n');
    lua_rawgeti(L, list, i);
    luaL_addvalue(&lines);
  }
  luaL_pushresult(&lines);
  return lua_tostring(L, -1);
}

void push_subtable(lua_State *L, int table, lua_Integer key) {
  if (lua_rawgeti(L, table, key) == LUA_TTABLE) return;
  lua_newtable(L);
  lua_copy(L, -1, -2);
  lua_rawseti(L, table, key);
}

bool has_key(lua_State *L, int table, int key) {
  lua_pushvalue(L, key);
  bool has = lua_rawget(L, table) != LUA_TNIL;
  lua_pop(L, 1);
  return has;
}
