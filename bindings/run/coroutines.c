// The functions of the coroutine library that run Lua code, with the running thread on record.
#include "bindings/run/guard.h"

#include <lualib.h>

static Resumed *volatile *innermost_of(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(1));
}

// Nothing may raise until end_running.
static void begin_running(lua_State *L, Resumed *record, lua_State *thread, bool closes) {
  Resumed *outer = *innermost_of(L);
  *record = (Resumed){thread, outer, (outer ? outer->closes : 0) + closes};
  atomic_signal_fence(memory_order_release);
  *innermost_of(L) = record;
}

static void end_running(lua_State *L, const Resumed *record) { *innermost_of(L) = record->outer; }

static lua_State *check_thread(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTHREAD);
  return lua_tothread(L, 1);
}

static int refuse(lua_State *L, const char *message) {
  lua_pushstring(L, message);
  return -1;
}

// Replaces the arguments with the results and counts them, or with an error and returns -1.
static int run_thread(lua_State *L, lua_State *thread, int arguments) {
  if (!lua_checkstack(thread, arguments)) return refuse(L, "too many arguments to resume");
  lua_xmove(L, thread, arguments);
  Resumed record;
  int results = 0;
  begin_running(L, &record, thread, false);
  int status = lua_resume(thread, L, arguments, &results);
  end_running(L, &record);
  if (status != LUA_OK && status != LUA_YIELD) {
    lua_xmove(thread, L, 1);
    return -1;
  }
  if (!lua_checkstack(L, results + 1)) {
    lua_pop(thread, results);
    return refuse(L, "too many results to resume");
  }
  lua_xmove(thread, L, results);
  return results;
}

// Before 5.4.6, each coroutine that is being closed counts its C calls anew, so Lua's own limit
// does not stop a chain of them.
static void check_room_to_close(lua_State *L) {
  enum { MAX_NESTED_CLOSES = 195, LEAST_ROOM = 256 << 10 };
  const Resumed *outer = *innermost_of(L);
  if (!outer || !outer->closes) return;
  if (outer->closes >= MAX_NESTED_CLOSES || engine_stack_room(&vm_find(L)->engine) < LEAST_ROOM)
    luaL_error(L, "C stack overflow");
}

// Closes the thread's variables. Unless that gives LUA_OK, the error is pushed.
static int close_thread(lua_State *L, lua_State *thread) {
  check_room_to_close(L);
  Resumed record;
  begin_running(L, &record, thread, true);
  int status = reset_thread(thread, L);
  end_running(L, &record);
  if (status != LUA_OK) lua_xmove(thread, L, 1);
  return status;
}

static int return_with_verdict(lua_State *L, bool succeeded, int values) {
  lua_pushboolean(L, succeeded);
  lua_insert(L, -(values + 1));
  return values + 1;
}

static int tracked_resume(lua_State *L) {
  int results = run_thread(L, check_thread(L), lua_gettop(L) - 1);
  return return_with_verdict(L, results >= 0, results >= 0 ? results : 1);
}

static int call_wrapped(lua_State *L) {
  lua_State *thread = lua_tothread(L, lua_upvalueindex(2));
  int results = run_thread(L, thread, lua_gettop(L));
  if (results >= 0) return results;
  int status = lua_status(thread);
  if (status != LUA_OK && status != LUA_YIELD) status = close_thread(L, thread);
  if (status != LUA_ERRMEM && lua_type(L, -1) == LUA_TSTRING) {
    luaL_where(L, 1);
    lua_insert(L, -2);
    lua_concat(L, 2);
  }
  return lua_error(L);
}

static int tracked_wrap(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_State *thread = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, thread, 1);
  lua_pushcclosure(L, call_wrapped, 2);
  return 1;
}

static int tracked_close(lua_State *L) {
  lua_State *thread = check_thread(L);
  lua_Debug info;
  if (lua_status(thread) == LUA_OK && lua_getstack(thread, 0, &info)) {
    return luaL_error(L, "cannot close a %s coroutine", thread == L ? "running" : "normal");
  }
  bool closed = close_thread(L, thread) == LUA_OK;
  return return_with_verdict(L, closed, closed ? 0 : 1);
}

void coroutines_track(lua_State *L, Resumed *volatile *innermost) {
  static const luaL_Reg FUNCTIONS[] = {
      {"resume", tracked_resume}, {"wrap", tracked_wrap}, {"close", tracked_close}, {NULL, NULL}};
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, LUA_COLIBNAME) == LUA_TTABLE) {
    lua_pushlightuserdata(L, (void *)innermost);
    luaL_setfuncs(L, FUNCTIONS, 1);
  }
  lua_pop(L, 2);
}
