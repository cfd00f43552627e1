// Game instances: starting, stepping and ending them.
#include "bindings/topics.h"

const HandleType RECORD_BOX = {"a game's record", sizeof(RecordBox), META_RECORD, 0};

static int free_record(lua_State *L) {
  Host *host = host_of(L);
  RecordBox *box = to_handle(L, 1, &RECORD_BOX);
  if (!box || !host->is_open) return 0;
  game_record_free(&host->engine, box->record);
  box->record = NULL;
  return 0;
}

GameRecord *check_game_record(lua_State *L, Host *host) {
  check_any_object(L, host, 1, KIND_GAME);
  const Game *game = (Game *)to_object(L, host, 1);
  if (game) return game->record;
  host_push_entry(L, host, TABLE_RECORDS, 1);
  const RecordBox *box = to_handle(L, -1, &RECORD_BOX);
  lua_pop(L, 1);
  if (!box || !box->record) raise_error(L, "%s is destroyed", push_object_name(L, host, 1));
  return box->record;
}

void push_game_options(lua_State *L, Host *host, Game *game) {
  if (game->options) {
    cell_push(L, host, game->options);
    return;
  }
  Ref ref = ref_to(game);
  lua_newtable(L);
  if (ref_get(ref) && !game->options) game->options = cell_hold(L, host, -1);
}

Class *check_level(lua_State *L, Host *host, Game *game, int index, const char *what) {
  const char *name = to_text(L, index);
  Class *level = name ? game_find_level(&host->engine, game, name) : to_class(L, host, index);
  if (name && !level) raise_failure(L, host);
  if (!level || level->kind != KIND_WORLD) {
    raise_error(L, "%s must be a class that extends wh.World, or a level's name, not %s", what,
                push_description(L, host, index));
  }
  return level;
}

static int read_start_level(lua_State *L) {
  Host *host = host_of(L);
  Game *game = lua_touserdata(L, 1);
  push_object(L, host, &game->object);
  if (lua_getfield(L, -1, "start_level") == LUA_TNIL || !game_is_live(game)) return 0;
  game_set_first_level(&host->engine, game, check_level(L, host, game, 3, "start_level"));
  return 0;
}

bool start_game(Host *host, Game *game, WorldType type, const char *world_name) {
  object_hold(&game->object);
  bool is_planned =
      game->stage != GAME_NEW || game->first_level || host_protect(host, read_start_level, game);
  bool started = is_planned && game_start(&host->engine, game, type, world_name);
  object_release(&host->engine, &game->object);
  return started;
}

void apply_host_defaults(const Host *host, Game *game) {
  game->seed = host->default_seed;
  if (host->default_fps > 0) game->clock.fps = host->default_fps;
}

static int initialize_as(lua_State *L, WorldType type) {
  Host *host = host_of(L);
  Game *game = (Game *)check_object(L, host, 1, KIND_GAME);
  const char *name = type == WORLD_GAME && lua_isnoneornil(L, 2) ? NULL : check_text(L, 2);
  if (game->stage == GAME_NEW) apply_host_defaults(host, game);
  lua_State *previous = host_enter(L, host);
  host_leave(L, host, previous, start_game(host, game, type, name));
  return 0;
}

static int initialize_standalone(lua_State *L) { return initialize_as(L, WORLD_GAME); }

static int initialize_for_minimal_net_rpc(lua_State *L) { return initialize_as(L, WORLD_GAME_RPC); }

static int step(lua_State *L) {
  Host *host = host_of(L);
  Game *game = (Game *)check_object(L, host, 1, KIND_GAME);
  double seconds = lua_isnoneornil(L, 2) ? 1 / game->clock.fps : check_number(L, 2);
  lua_State *previous = host_enter(L, host);
  host_leave(L, host, previous, game_step(&host->engine, game, seconds));
  return 0;
}

static int advance(lua_State *L) {
  Host *host = host_of(L);
  Game *game = (Game *)check_object(L, host, 1, KIND_GAME);
  double seconds = check_number(L, 2);
  lua_State *previous = host_enter(L, host);
  host_leave(L, host, previous, game_advance(&host->engine, game, seconds));
  return 0;
}

static int shut_down(lua_State *L) { return destroy_self(L, KIND_GAME); }

static int quit_game(lua_State *L) {
  Host *host = host_of(L);
  Object *self = NULL;
  Game *game = check_game(L, host, &self);
  lua_Integer code = lua_isnoneornil(L, 2) ? 0 : check_integer(L, 2);
  lua_State *previous = host_enter(L, host);
  host_leave(L, host, previous, game_quit(&host->engine, game, code));
  return 0;
}

static int get_exit_code(lua_State *L) {
  lua_pushinteger(L, check_game_record(L, host_of(L))->exit_code);
  return 1;
}

static int reset(lua_State *L) {
  Host *host = open_host_of(L);
  lua_State *previous = host_enter(L, host);
  host_leave(L, host, previous, engine_reset(&host->engine));
  return 0;
}

void open_games(lua_State *L, Host *host) {
  static const luaL_Reg METHODS[] = {
      {"initialize_standalone", initialize_standalone},
      {"initialize_for_minimal_net_rpc", initialize_for_minimal_net_rpc},
      {"step", step},
      {"advance", advance},
      {"shutdown", shut_down},
      {"get_exit_code", get_exit_code},
      {NULL, NULL}};
  add_methods(L, host, KIND_GAME, METHODS);
  add_methods(L, host, KIND_OBJECT, (const luaL_Reg[]){{"quit_game", quit_game}, {NULL, NULL}});
  set_functions(L, host,
                (const luaL_Reg[]){{"new_game", new_game}, {"reset", reset}, {NULL, NULL}});
  lua_createtable(L, 0, 1);
  set_functions(L, host, (const luaL_Reg[]){{"__gc", free_record}, {NULL, NULL}});
  host_shelve(L, host, META_RECORD);
}
