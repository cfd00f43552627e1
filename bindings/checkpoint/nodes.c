// save_checkpoint and load_checkpoint. In a callback the game is in the middle of something, so the
// request waits in GAME_CHECKPOINTS until the core finds the game at rest.
#include "bindings/checkpoint/checkpoint.h"

// A request, both as the node's stack and as a list.
enum { SELF = 1, SLOT, DONE, IS_SAVE, REQUEST_SIZE = IS_SAVE };

// Pushes the node's two results, for the request from that index on.
static void carry_out(lua_State *L, Vm *vm, Game *game, int request) {
  bool is_save = lua_toboolean(L, request + IS_SAVE);
  push_function(L, vm, is_save ? "save_checkpoint" : "load_checkpoint",
                is_save ? save_checkpoint_now : load_checkpoint_now, 0);
  push_object(L, vm, &game->object);
  lua_pushvalue(L, request + SLOT);
  bool has_failed = lua_pcall(L, 2, 1, 0) != LUA_OK;
  lua_pushnil(L);
  if (has_failed) lua_insert(L, -2);
}

// Calls `done` with the results on top of the stack, which stay. False if there is no one to tell.
static bool tell(lua_State *L, Vm *vm, int request) {
  int top = lua_gettop(L), self = request + SELF;
  Object *object = to_object(L, vm, self);
  if (!object || !object_is_live(object) || lua_isnil(L, request + DONE)) return false;
  lua_pushvalue(L, request + DONE);
  if (lua_type(L, -1) == LUA_TSTRING) resolve_method(L, self);
  lua_pushvalue(L, self);
  lua_pushvalue(L, top - 1);
  lua_pushvalue(L, top);
  Arguments arguments = {.values = L, .count = 4};
  CALL_CORE(
      L, vm,
      task_start(&vm->engine, check_object(L, vm, self, KIND_OBJECT), &arguments, 0, &(Ref){0}));
  lua_settop(L, top);
  return true;
}

static void warn_of_failed_save(lua_State *L, Vm *vm, Game *game, int request) {
  if (lua_isnil(L, -2) && lua_toboolean(L, request + IS_SAVE) && to_text(L, -1))
    log_warn(&vm->engine, game, to_object(L, vm, request + SELF), "%s", lua_tostring(L, -1));
}

// ---- Requests that have waited ----

typedef struct Turn {
  Game *game;
  lua_Integer place;
  bool refuses;
} Turn;

static int take_turn(lua_State *L) {
  enum { PARTS = 2, LIST, REQUEST };
  Vm *vm = vm_of(L);
  Turn *turn = lua_touserdata(L, 1);
  push_game_parts(L, vm, turn->game);
  push_subtable(L, PARTS, GAME_CHECKPOINTS);
  if (lua_rawgeti(L, LIST, turn->place) == LUA_TNIL) return 0;
  lua_pushboolean(L, false);
  lua_rawseti(L, LIST, turn->place);
  for (int i = SELF; i <= REQUEST_SIZE; i++) lua_rawgeti(L, REQUEST, i);
  if (turn->refuses)
    raise_error(L, "stopped as a runaway: each checkpoint's hooks ask for another");
  carry_out(L, vm, turn->game, REQUEST);
  if (!lua_isnil(L, REQUEST + DONE)) warn_of_failed_save(L, vm, turn->game, REQUEST);
  return tell(L, vm, REQUEST) || !lua_isnil(L, -2) ? 0 : lua_error(L);
}

static int forget_requests(lua_State *L) {
  Turn *turn = lua_touserdata(L, 1);
  push_game_parts(L, vm_of(L), turn->game);
  lua_pushnil(L);
  lua_rawseti(L, -2, GAME_CHECKPOINTS);
  return 0;
}

void run_checkpoints(Engine *engine, Game *game, bool refuses) {
  Vm *vm = engine_vm(engine);
  ScriptGame *self = script_game(game);
  Turn turn = {game, .refuses = refuses};
  for (size_t last = self->checkpoints_listed; self->checkpoints_taken < last;) {
    turn.place = (lua_Integer)++self->checkpoints_taken;
    bool is_done = game_is_live(game) ? vm_protect(vm, take_turn, &turn)
                                      : engine_fail(engine, "the game has ended before its turn");
    if (!is_done) engine_report_failure(engine, &game->object, CALL_CHECKPOINT);
  }
  if (self->checkpoints_taken < self->checkpoints_listed || !game_is_live(game)) return;
  self->checkpoints_taken = self->checkpoints_listed = 0;
  vm_protect(vm, forget_requests, &turn);
}

// ---- The nodes ----

static const Call *innermost_callback(const Engine *engine) {
  const Call *call = engine->call;
  while (call && !call->object) call = call->parent;
  return call;
}

static int put_off(lua_State *L, Vm *vm) {
  lua_createtable(L, REQUEST_SIZE, 0);
  for (int i = SELF; i <= REQUEST_SIZE; i++) {
    lua_pushvalue(L, i);
    lua_rawseti(L, -2, i);
  }
  push_game_parts(L, vm, check_own_game(L, vm));
  push_subtable(L, lua_gettop(L), GAME_CHECKPOINTS);
  Game *game = check_own_game(L, vm);
  lua_pushvalue(L, REQUEST_SIZE + 1);
  lua_rawseti(L, -2, (lua_Integer)script_game(game)->checkpoints_listed + 1);
  script_game(game)->checkpoints_listed++;
  game_ask_checkpoint(&vm->engine, game);
  return 0;
}

static int act_now(lua_State *L) {
  Vm *vm = vm_of(L);
  Game *game = lua_touserdata(L, REQUEST_SIZE + 1);
  carry_out(L, vm, game, 0);
  warn_of_failed_save(L, vm, game, 0);
  tell(L, vm, 0);
  return 2;
}

static int request(lua_State *L, bool is_save) {
  Vm *vm = vm_of(L);
  Engine *engine = &vm->engine;
  check_slot(L, vm);
  lua_settop(L, DONE);
  if (!lua_isnil(L, DONE)) check_callable(L, DONE, SELF);
  lua_pushboolean(L, is_save);
  push_function(L, vm, NULL, act_now, 0);
  Game *game = check_own_game(L, vm);
  const Call *call = innermost_callback(engine);
  if (!game_is_live(game) ||
      (call && (call->callback == ON_END_PLAY || call->callback == ON_SHUTDOWN))) {
    raise_error(L, "an ending hook cannot do this, since its world is half gone; ask before "
                   "quit_game or open_level, or use save_managers");
  }
  if (call || !game_is_at_rest(engine, game)) {
    lua_pop(L, 1);
    return put_off(L, vm);
  }
  lua_insert(L, 1);
  lua_pushlightuserdata(L, game);
  lua_State *previous = vm_enter(L, vm);
  object_hold(&game->object);
  game->is_busy = true;
  int status = lua_pcall(L, REQUEST_SIZE + 1, 2, 0);
  game->is_busy = false;
  engine->is_unsettled |= game_is_asking(game);
  object_release(engine, &game->object);
  vm_leave(L, vm, previous, true);
  if (status != LUA_OK) return lua_error(L);
  if (!lua_isnil(L, -1)) return 2;
  lua_pop(L, 1);
  return 1;
}

static int save_checkpoint(lua_State *L) { return request(L, true); }
static int load_checkpoint(lua_State *L) { return request(L, false); }

void open_checkpoints(lua_State *L, Vm *vm) {
  static const luaL_Reg NODES[] = {
      {"save_checkpoint", save_checkpoint}, {"load_checkpoint", load_checkpoint}, {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, NODES);
}
