// The log of a reload's changes.
//
// To undo them must need no memory, and Lua may allocate to bring back a key that was cleared. So
// additions and overwrites are made at once, and removals wait until nothing can fail.
#include "bindings/project/reload_steps.h"

static bool is_metatable_key(lua_State *L, int key) {
  return lua_touserdata(L, key) == &METATABLE_KEY;
}

void read_place(lua_State *L) {
  int holder = lua_gettop(L) - 1;
  if (is_metatable_key(L, -1)) {
    if (!lua_getmetatable(L, holder)) lua_pushnil(L);
  } else if (lua_istable(L, holder)) {
    lua_rawget(L, holder);
  } else if (lua_isfunction(L, holder)) {
    lua_getupvalue(L, holder, (int)lua_tointeger(L, -1));
  } else {
    lua_getiuservalue(L, holder, (int)lua_tointeger(L, -1));
  }
  lua_copy(L, -1, holder);
  lua_settop(L, holder);
}

void write_place(lua_State *L) {
  int holder = lua_gettop(L) - 2;
  if (is_metatable_key(L, -2)) {
    if (lua_istable(L, -1) || lua_isnil(L, -1)) lua_setmetatable(L, holder);
  } else if (lua_istable(L, holder)) {
    lua_rawset(L, holder);
  } else if (lua_isfunction(L, holder)) {
    lua_setupvalue(L, holder, (int)lua_tointeger(L, -2));
  } else {
    lua_setiuservalue(L, holder, (int)lua_tointeger(L, -2));
  }
  lua_settop(L, holder - 1);
}

void change_place(lua_State *L, Reload *reload) {
  int holder = lua_gettop(L) - 2;
  if (lua_isnil(L, -1) && lua_istable(L, holder) && !is_metatable_key(L, -2)) {
    lua_pop(L, 1);
    append(L, SLOT_REMOVALS);
    append(L, SLOT_REMOVALS);
    return;
  }
  for (int i = 0; i < 4; i++) lua_pushvalue(L, holder + i % 2);
  read_place(L);
  for (int i = 3; i; i--) lua_rawseti(L, SLOT_LOG, reload->logged * 3 + i);
  reload->logged++;
  write_place(L);
}

void undo_changes(lua_State *L, const Reload *reload) {
  for (lua_Integer change = reload->logged; change--;) {
    for (int i = 1; i <= 3; i++) lua_rawgeti(L, SLOT_LOG, change * 3 + i);
    write_place(L);
  }
}

void finish_removals(lua_State *L) {
  for (lua_Integer i = (lua_Integer)lua_rawlen(L, SLOT_REMOVALS); i; i -= 2) {
    lua_rawgeti(L, SLOT_REMOVALS, i);
    lua_rawgeti(L, SLOT_REMOVALS, i - 1);
    lua_pushnil(L);
    write_place(L);
  }
}
