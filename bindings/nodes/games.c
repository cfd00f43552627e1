// Game instances: starting, stepping and ending them.
#include "bindings/nodes/nodes.h"

static int free_record(lua_State *L) {
  Vm *vm = vm_of(L);
  RecordBox *box = to_handle(L, 1, &RECORD_BOX);
  if (!box || !vm->is_open) return 0;
  game_record_free(&vm->engine, box->record);
  box->record = NULL;
  return 0;
}

static int initialize_as(lua_State *L, WorldType type) {
  Vm *vm = vm_of(L);
  Game *game = (Game *)check_object(L, vm, 1, KIND_GAME);
  const char *name = type == WORLD_GAME && lua_isnoneornil(L, 2) ? NULL : check_text(L, 2);
  if (game->stage == GAME_NEW) {
    game->seed = vm->default_seed;
    game->clock.fps = vm->default_fps;
  }
  CALL_CORE(L, vm, game_start(&vm->engine, game, type, name));
  return 0;
}

static int initialize_standalone(lua_State *L) { return initialize_as(L, WORLD_GAME); }

static int initialize_for_minimal_net_rpc(lua_State *L) { return initialize_as(L, WORLD_GAME_RPC); }

static int step(lua_State *L) {
  Vm *vm = vm_of(L);
  Game *game = (Game *)check_object(L, vm, 1, KIND_GAME);
  double seconds = lua_isnoneornil(L, 2) ? 1 / game->clock.fps : check_number(L, 2);
  CALL_CORE(L, vm, game_step(&vm->engine, game, seconds));
  return 0;
}

static int advance(lua_State *L) {
  Vm *vm = vm_of(L);
  Game *game = (Game *)check_object(L, vm, 1, KIND_GAME);
  double seconds = check_number(L, 2);
  CALL_CORE(L, vm, game_advance(&vm->engine, game, seconds));
  return 0;
}

static int shut_down(lua_State *L) { return destroy_self(L, KIND_GAME); }

static int quit_game(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *self = NULL;
  Game *game = check_game(L, vm, &self);
  lua_Integer code = lua_isnoneornil(L, 2) ? 0 : check_integer(L, 2);
  CALL_CORE(L, vm, game_quit(&vm->engine, game, code));
  return 0;
}

static int get_exit_code(lua_State *L) {
  lua_pushinteger(L, check_game_record(L, vm_of(L))->exit_code);
  return 1;
}

static int has_started(lua_State *L) {
  lua_pushboolean(L, check_game_record(L, vm_of(L))->has_started);
  return 1;
}

static int reset(lua_State *L) {
  Vm *vm = open_vm_of(L);
  CALL_CORE(L, vm, engine_reset(&vm->engine));
  return 0;
}

void open_games(lua_State *L, Vm *vm) {
  static const luaL_Reg METHODS[] = {
      {"initialize_standalone", initialize_standalone},
      {"initialize_for_minimal_net_rpc", initialize_for_minimal_net_rpc},
      {"step", step},
      {"advance", advance},
      {"shutdown", shut_down},
      {"get_exit_code", get_exit_code},
      {"has_started", has_started},
      {NULL, NULL}};
  add_methods(L, vm, KIND_GAME, METHODS);
  add_methods(L, vm, KIND_OBJECT, (const luaL_Reg[]){{"quit_game", quit_game}, {NULL, NULL}});
  set_functions(L, vm, (const luaL_Reg[]){{"reset", reset}, {NULL, NULL}});
  lua_createtable(L, 0, 1);
  set_functions(L, vm, (const luaL_Reg[]){{"__gc", free_record}, {NULL, NULL}});
  vm_shelve(L, vm, META_RECORD);
}
