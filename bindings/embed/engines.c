// Engines with Lua: on a new state, or on the embedder's.
#include "bindings/embed/embed.h"
#include "bindings/run/guard.h"

#include <lualib.h>
#include <string.h>

typedef struct LuaApi {
  Api api;
  bool owns_state;
} LuaApi;

typedef struct Opening {
  LuaApi *api; // NULL for one that the state is to keep
  const wh_config *config;
  Vm *vm;
} Opening;

Vm *embed_vm(Engine *engine) {
  if (engine->runner == &LUA_RUNNER) return engine_vm(engine);
  engine_fail(engine, "this needs an engine with Lua");
  return NULL;
}

bool embed_run(Engine *engine, lua_CFunction function, void *context) {
  Vm *vm = embed_vm(engine);
  if (!vm) return false;
  api_enter(engine);
  return api_leave(engine, vm_protect(vm, function, context));
}

struct lua_State *wh_lua_state(const wh_engine *engine) {
  return engine->runner == &LUA_RUNNER ? ((const Vm *)engine->runner_state)->main_thread : NULL;
}

// A userdata that the registry keeps is freed only after the last finalizer, the vm's included.
static LuaApi *keep_api_in_state(lua_State *L, const wh_config *config) {
  LuaApi *api = memset(lua_newuserdatauv(L, sizeof *api, 0), 0, sizeof *api);
  lua_rawsetp(L, LUA_REGISTRYINDEX, api);
  api_configure(&api->api, config);
  return api;
}

static int open_module(lua_State *L) {
  Opening *opening = lua_touserdata(L, 1);
  if (opening->api) luaL_openlibs(L);
  LuaApi *api = opening->api ? opening->api : keep_api_in_state(L, opening->config);
  bool has_memory = api->owns_state || api->api.config.allocate;
  Vm *vm = vm_open(L, has_memory ? &api->api.memory : NULL);
  memory_set_limit(vm->engine.memory, api->api.config.memory_limit);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, luaopen_worldhost);
  lua_setfield(L, -2, "worldhost");
  vm->keeps_lua_order = api->api.config.keep_lua_order;
  make_order_repeat(L, vm);
  guard_open(L, vm, api->api.config.track_coroutines);
  api_attach(&api->api, &vm->engine, &LUA_BACKEND);
  opening->vm = vm;
  return 0;
}

static wh_engine *open_in(lua_State *L, Opening opening) {
  if (!lua_checkstack(L, 2)) return NULL;
  lua_pushcfunction(L, open_module);
  lua_pushlightuserdata(L, &opening);
  if (lua_pcall(L, 1, 0, 0) != LUA_OK) lua_pop(L, 1);
  return opening.vm ? &opening.vm->engine : NULL;
}

// Lua's own warnings, such as an error in a __gc, come in pieces.
static void log_lua_warning(void *user, const char *piece, int is_unfinished) {
  Vm *vm = user;
  if (!vm->is_open || (*piece == '@' && !is_unfinished && !vm->warning.length)) return;
  vm->warning.memory = vm->engine.memory;
  text_add(&vm->warning, piece);
  if (is_unfinished) return;
  log_warn(&vm->engine, NULL, NULL, "%s", text_string(&vm->warning));
  text_free(&vm->warning);
}

wh_engine *wh_open(const wh_config *config) {
  LuaApi *api = (LuaApi *)api_new(config, sizeof *api);
  if (!api) return NULL;
  api->owns_state = true;
  lua_State *L = lua_newstate(memory_resize_tagged, &api->api.memory);
  wh_engine *engine = L ? open_in(L, (Opening){.api = api}) : NULL;
  if (engine) {
    lua_setwarnf(L, log_lua_warning, engine_vm(engine));
    return engine;
  }
  if (L) lua_close(L);
  api_free(&api->api, sizeof *api);
  return NULL;
}

wh_engine *wh_open_in(struct lua_State *L, const wh_config *config) {
  const Vm *vm = lua_checkstack(L, 1) ? vm_find(L) : NULL;
  if (vm && (vm->engine.sinks.error || (config && config->allocate))) return NULL;
  if (vm && config && config->keep_lua_order && !vm->keeps_lua_order) return NULL;
  return open_in(L, (Opening){.config = config});
}

void embed_close(Engine *engine) {
  LuaApi *api = engine->api;
  if (!api->owns_state) {
    engine->sinks = (Sinks){0};
    return;
  }
  lua_close(wh_lua_state(engine));
  api_free(&api->api, sizeof *api);
}
