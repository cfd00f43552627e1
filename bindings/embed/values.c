// Values to and from an embedder's own Lua stack.
#include "bindings/embed/embed.h"

static int push_given(lua_State *L) {
  push_value(L, lua_touserdata(L, 1), *(wh_value *)lua_touserdata(L, 2));
  return 1;
}

static int read_given(lua_State *L) {
  *(wh_value *)lua_touserdata(L, 2) = to_value(L, lua_touserdata(L, 1), 3);
  return 0;
}

static bool convert(Engine *engine, lua_State *L, wh_value *value, int index) {
  Vm *vm = embed_vm(engine);
  if (!vm) return false;
  if (!lua_checkstack(L, 4)) return engine_fail_memory(engine);
  lua_pushcfunction(L, index ? read_given : push_given);
  lua_pushlightuserdata(L, vm);
  lua_pushlightuserdata(L, value);
  if (index) lua_pushvalue(L, index);
  if (lua_pcall(L, index ? 3 : 2, !index, 0) == LUA_OK) return true;
  engine_fail(engine, "%s", lua_tostring(L, -1));
  lua_pop(L, 1);
  return false;
}

bool wh_push_value(wh_engine *engine, struct lua_State *L, wh_value value) {
  return convert(engine, L, &value, 0);
}

bool wh_to_value(wh_engine *engine, struct lua_State *L, int index, wh_value *value) {
  return convert(engine, L, value, lua_absindex(L, index));
}
