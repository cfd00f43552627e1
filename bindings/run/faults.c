// A game's on_error. A fault comes about in the middle of the core's work, where a handler could
// not be allowed to do anything. So it is kept, and delivered when the frame or the outermost call
// is over.
#include "bindings/model/games.h"
#include "bindings/run/guard.h"
#include "bindings/run/runner.h"

typedef struct Kept {
  Game *game;
  const Fault *fault;
} Kept;

static int keep(lua_State *L) {
  Vm *vm = vm_of(L);
  const Kept *kept = lua_touserdata(L, 1);
  const Fault *fault = kept->fault;
  push_game_parts(L, vm, kept->game);
  lua_createtable(L, 2, 0);
  lua_rawgeti(L, -2, GAME_ON_ERROR);
  lua_rawseti(L, -2, 1);
  lua_createtable(L, 0, 8);
  const char *texts[][2] = {{"message", fault->message},
                            {"traceback", fault->traceback},
                            {"object", fault->object},
                            {"callback", fault->callback},
                            {"game", fault->moment.game}};
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    lua_pushstring(L, texts[i][1]);
    lua_setfield(L, -2, texts[i][0]);
  }
  lua_pushnumber(L, fault->moment.time);
  lua_setfield(L, -2, "time");
  lua_pushinteger(L, (lua_Integer)fault->moment.frame);
  lua_setfield(L, -2, "frame");
  lua_pushinteger(L, (lua_Integer)fault->moment.seed);
  lua_setfield(L, -2, "seed");
  lua_rawseti(L, -2, 2);
  vm_push(L, vm, TABLE_FAULTS);
  lua_insert(L, -2);
  append(L, lua_gettop(L) - 1);
  return 0;
}

// What a handler itself causes is not given back to it, since that might never end.
bool keep_fault(Engine *engine, Game *game, const Fault *fault) {
  Vm *vm = engine_vm(engine);
  Text failure = text_take(&engine->failure);
  bool is_kept = !vm->is_delivering_faults && vm_protect(vm, keep, &(Kept){game, fault});
  text_put_back(&engine->failure, failure);
  return is_kept;
}

static int deliver(lua_State *L) {
  enum { FAULTS = 2 };
  Vm *vm = vm_of(L);
  vm_push(L, vm, TABLE_FAULTS);
  lua_newtable(L);
  vm_shelve(L, vm, TABLE_FAULTS);
  for (lua_Integer i = 1; lua_rawgeti(L, FAULTS, i) != LUA_TNIL; i++, lua_settop(L, FAULTS)) {
    lua_rawgeti(L, -1, 1);
    lua_rawgeti(L, -2, 2);
    if (run_chunk(L, vm, 1) != LUA_OK)
      engine_report_call(&vm->engine, NULL, CALL_FILE, lua_tostring(L, -1), "");
  }
  return 0;
}

void deliver_faults(Engine *engine) {
  Vm *vm = engine_vm(engine);
  if (vm->is_delivering_faults || !lua_rawlen(vm->shelf, TABLE_FAULTS)) return;
  vm->is_delivering_faults = true;
  if (!vm_protect(vm, deliver, NULL)) engine_report_failure(engine, NULL, CALL_FILE);
  vm->is_delivering_faults = false;
}
