// The module: one host for each Lua state, kept in its registry.
#include "bindings/threads.h"
#include "bindings/topics.h"

#include <string.h>

static const char REGISTRY_KEY = 0;

enum { SHELF_HEADROOM = 10 };

void host_shelve(lua_State *L, Host *host, int shelved) {
  lua_xmove(L, host->shelf, 1);
  lua_replace(host->shelf, shelved);
}

int host_push_entry(lua_State *L, Host *host, Shelved table, int key) {
  lua_pushvalue(L, key);
  lua_xmove(L, host->shelf, 1);
  int type = lua_rawget(host->shelf, (int)table);
  lua_xmove(host->shelf, L, 1);
  return type;
}

void host_set_entry(lua_State *L, Host *host, Shelved table, int key) {
  key = lua_absindex(L, key);
  host_push(L, host, (int)table);
  lua_pushvalue(L, key);
  lua_rotate(L, -3, -1);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

Host *open_host_of(lua_State *L) {
  Host *host = host_of(L);
  if (!host->is_open) raise_error(L, "the Lua state is closing");
  return host;
}

void push_function(lua_State *L, Host *host, const char *name, lua_CFunction function, int extra) {
  lua_pushlightuserdata(L, host);
  host_push(L, host, TABLE_CELLS);
  lua_pushstring(L, name);
  lua_rotate(L, -HOST_UPVALUES - extra, HOST_UPVALUES);
  lua_pushcclosure(L, function, HOST_UPVALUES + extra);
}

void set_functions(lua_State *L, Host *host, const luaL_Reg *functions) {
  for (; functions->name; functions++) {
    push_function(L, host, functions->name, functions->func, 0);
    lua_setfield(L, -2, functions->name);
  }
}

// ---- Protected calls ----

typedef struct Protected {
  lua_CFunction function;
  void *context;
} Protected;

static int run_protected(lua_State *L) {
  const Protected *call = lua_touserdata(L, 1);
  lua_pushlightuserdata(L, call->context);
  lua_replace(L, 1);
  call->function(L);
  return 0;
}

bool host_protect(Host *host, lua_CFunction function, void *context) {
  lua_State *L = host->caller;
  if (!lua_checkstack(L, 3)) return engine_fail_memory(&host->engine);
  Protected call = {function, context};
  host_push(L, host, FUNCTION_PROTECTED);
  lua_pushlightuserdata(L, &call);
  if (lua_pcall(L, 1, 0, 0) == LUA_OK) return true;
  if (lua_type(L, -1) == LUA_TSTRING) {
    engine_fail(&host->engine, "%s", lua_tostring(L, -1));
  } else {
    engine_fail(&host->engine, "an error whose value is a %s", luaL_typename(L, -1));
  }
  lua_pop(L, 1);
  return false;
}

// Inside a finalizer lua_gc answers -1, and no other finalizer can run.
int call_without_collector(lua_State *L, Host *host, lua_CFunction function, void *context) {
  bool was_running = lua_gc(L, LUA_GCISRUNNING) == 1;
  if (was_running) lua_gc(L, LUA_GCSTOP);
  lua_pushcfunction(L, function);
  lua_pushlightuserdata(L, context);
  lua_pushlightuserdata(L, host);
  int status = lua_pcall(L, 2, 1, 0);
  if (was_running) lua_gc(L, LUA_GCRESTART);
  return status == LUA_OK ? 1 : lua_error(L);
}

// ---- Opening and closing ----

// Finalizers that run after this one find no object and no class, so they get errors.
static int close_host(lua_State *L) {
  Host *host = lua_touserdata(L, lua_upvalueindex(1));
  Memory *memory = host->engine.memory;
  if (!memory) return 0;
  host->is_open = false;
  engine_close(&host->engine);
  map_free(&host->identities, memory);
  host->identities = (Map){.entries = host->no_identities};
  ARRAY_FREE(memory, &host->free_cells);
  ARRAY_FREE(memory, &host->watches);
  ARRAY_FREE(memory, &host->listed);
  ARRAY_FREE(memory, &host->idle_threads);
  memory_close(&host->own_memory);
  host->engine.memory = NULL;
  return 0;
}

static void shelve_table(lua_State *L, Host *host, Shelved table, const char *mode) {
  lua_newtable(L);
  if (mode) {
    lua_createtable(L, 0, 1);
    lua_pushstring(L, mode);
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
  }
  host_shelve(L, host, (int)table);
}

static void fill_shelf(lua_State *L, Host *host) {
  if (!lua_checkstack(host->shelf, SHELF_END + SHELF_HEADROOM)) raise_memory(L);
  lua_settop(host->shelf, SHELF_END);
  for (Shelved table = TABLE_CELLS; table <= TABLE_CONSOLE; table++) {
    bool has_weak_keys = table >= TABLE_NAMES && table <= TABLE_REPLACED;
    shelve_table(L, host, table, table == TABLE_WATCHED ? "v" : has_weak_keys ? "k" : NULL);
  }
  host_push(L, host, TABLE_NAMES);
  lua_getmetatable(L, -1);
  host_shelve(L, host, META_WEAK_KEYS);
  lua_pop(L, 1);
  push_function(L, host, NULL, run_protected, 0);
  host_shelve(L, host, FUNCTION_PROTECTED);
}

static Host *push_empty_host(lua_State *L, Memory *memory) {
  Host *host = memset(lua_newuserdatauv(L, sizeof(Host), 1), 0, sizeof(Host));
  host->shelf = lua_newthread(L);
  lua_setiuservalue(L, -2, 1);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  host->caller = host->main_thread = lua_tothread(L, -1);
  lua_pop(L, 1);
  lua_createtable(L, 0, 1);
  lua_pushlightuserdata(L, host);
  lua_pushcclosure(L, close_host, 1);
  lua_setfield(L, -2, "__gc");
  if (!engine_open(&host->engine, memory ? memory : &host->own_memory, &LUA_RUNNER, host)) {
    memory_close(&host->own_memory);
    raise_memory(L);
  }
  lua_setmetatable(L, -2);
  if (!map_grow(&host->identities, host->engine.memory)) raise_memory(L);
  return host;
}

static void open_topics(lua_State *L, Host *host) {
  static void (*const TOPICS[])(lua_State *, Host *) = {
      open_cells,  open_runner,  open_classes, open_objects,   open_managers, open_games,
      open_events, open_waits,   open_worlds,  open_actors,    open_time,     open_timers,
      open_output, open_storage, open_saves,   open_libraries, open_settings, open_reload};
  host_push(L, host, TABLE_MODULE);
  for (size_t i = 0; i < COUNT_OF(TOPICS); i++) TOPICS[i](L, host);
  lua_pop(L, 1);
  class_refresh(L, host, host->engine.builtin[KIND_OBJECT]);
}

Host *host_find(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
  Host *host = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return host;
}

Host *host_open(lua_State *L, Memory *memory) {
  Host *host = host_find(L);
  if (host) return host;
  luaL_checkversion(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  host = push_empty_host(L, memory);
  fill_shelf(L, host);
  open_topics(L, host);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
  host->is_open = true;
  host_expect_collections(L, host);
  return host;
}

int luaopen_worldhost(lua_State *L) {
  host_push(L, host_open(L, NULL), TABLE_MODULE);
  return 1;
}
