#include "bindings/model/file_runs.h"

const char NO_VALUE = 0;

// The registry has the innermost run under this address.
static const char RUN_KEY = 0;

void wrap_nil(lua_State *L) {
  if (!lua_isnil(L, -1)) return;
  lua_pop(L, 1);
  lua_pushlightuserdata(L, (void *)&NO_VALUE);
}

void unwrap_nil(lua_State *L) {
  if (lua_touserdata(L, -1) != &NO_VALUE) return;
  lua_pop(L, 1);
  lua_pushnil(L);
}

bool push_file_run(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &RUN_KEY) == LUA_TTABLE) return true;
  lua_pop(L, 1);
  return false;
}

void swap_file_run(lua_State *L) {
  if (!push_file_run(L)) lua_pushboolean(L, false);
  lua_insert(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &RUN_KEY);
}

void push_run_part(lua_State *L, Vm *vm, int run, RunPart part) {
  push_subtable(L, lua_absindex(L, run), part);
  if (part != RUN_CLASSES && part != RUN_ASSIGNED) return;
  vm_push(L, vm, META_WEAK_KEYS);
  lua_setmetatable(L, -2);
}

void push_inner_table(lua_State *L, int table, int key) {
  table = lua_absindex(L, table);
  key = lua_absindex(L, key);
  lua_pushvalue(L, key);
  if (lua_rawget(L, table) != LUA_TNIL) return;
  lua_newtable(L);
  lua_copy(L, -1, -2);
  lua_pushvalue(L, key);
  lua_insert(L, -2);
  lua_rawset(L, table);
}

void note_assignment(lua_State *L, Vm *vm, int run, int holder, int key) {
  int before = lua_gettop(L);
  wrap_nil(L);
  push_run_part(L, vm, run, RUN_ASSIGNED);
  push_inner_table(L, -1, holder);
  lua_pushvalue(L, key);
  if (lua_rawget(L, before + 2) == LUA_TNIL) {
    lua_pushvalue(L, key);
    lua_pushvalue(L, before);
    lua_rawset(L, before + 2);
  }
  lua_settop(L, before - 1);
}

void note_named_value(lua_State *L, Vm *vm, const char *kind, const char *name, int value) {
  if (!push_file_run(L)) return;
  push_run_part(L, vm, -1, RUN_NAMED);
  lua_pushfstring(L, "%s %s", kind, name);
  lua_pushvalue(L, value);
  lua_rawset(L, -3);
  lua_pop(L, 2);
}
