// wh_on_exit: an os.exit that ends the games in order first.
#include "bindings/embed/embed.h"
#include "bindings/run/guard.h"

#include <lualib.h>

// The registry has it under this address. Its user value is Lua's own os.exit.
typedef struct Exit {
  wh_exit_hook hook;
  void *user;
  int status;
  bool closes_state, is_asked;
} Exit;

static const char EXIT_KEY = 0;

static Exit *push_exit(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &EXIT_KEY);
  return lua_touserdata(L, -1);
}

// No caller is left to take errors, so they go to the sink.
static void end_games(Engine *engine) {
  Text errors = {.memory = engine->memory};
  engine_take_errors(engine, &errors);
  engine->caller = CALLER_C;
  engine->abandoning = false;
  if (!text_is_empty(&errors))
    engine_report_call(engine, NULL, CALL_FILE, text_string(&errors), "");
  text_free(&errors);
  wh_reset(engine);
  engine_deliver_faults(engine);
}

static int finish(lua_State *L) {
  Vm *vm = vm_of(L);
  const Exit *request = push_exit(L);
  lua_getiuservalue(L, -1, 1);
  vm->caller = L;
  if (vm->is_open) end_games(&vm->engine);
  lua_pushinteger(L, vm->is_open ? request->hook(request->user, request->status) : request->status);
  lua_pushboolean(L, request->closes_state);
  // A state that is closed here uses the API's allocator to the last, and takes with it the only
  // other pointer to that. This one tells a leak checker that it is not lost.
  void *volatile api = vm->engine.api;
  lua_call(L, 2, 0);
  (void)api;
  return 0;
}

static void finish_after_teardown(Engine *engine) { vm_protect(engine_vm(engine), finish, NULL); }

// In an ending hook the games cannot be ended yet. That hook is cut short, and the others still
// run.
static int exit_in_order(lua_State *L) {
  Vm *vm = vm_of(L);
  int status = lua_isboolean(L, 1) ? !lua_toboolean(L, 1) : (int)luaL_optinteger(L, 1, 0);
  bool closes_state = lua_toboolean(L, 2);
  Exit *request = push_exit(L);
  if (!request->is_asked || !request->status) request->status = status;
  request->closes_state |= closes_state;
  request->is_asked = true;
  if (!vm->is_open || !vm->engine.teardowns) return finish(L);
  vm->engine.after_teardown = finish_after_teardown;
  guard_stop_quietly(vm);
  raise_memory(L);
}

static int replace_exit(lua_State *L) {
  const Exit *given = lua_touserdata(L, 1);
  if (push_exit(L)) raise_error(L, "os.exit already has a hook");
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, LUA_OSLIBNAME) != LUA_TTABLE)
    raise_error(L, "the state has no os library");
  *(Exit *)lua_newuserdatauv(L, sizeof(Exit), 1) = *given;
  lua_getfield(L, -2, "exit");
  lua_setiuservalue(L, -2, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &EXIT_KEY);
  push_function(L, vm_of(L), "exit", exit_in_order, 0);
  lua_setfield(L, -2, "exit");
  return 0;
}

bool wh_on_exit(wh_engine *engine, wh_exit_hook hook, void *user) {
  return embed_run(engine, replace_exit, &(Exit){.hook = hook, .user = user});
}
