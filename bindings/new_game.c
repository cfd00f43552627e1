// wh.new_game: from an options table to a running game.
#include "bindings/project.h"
#include "bindings/topics.h"

static const char *const OPTIONS[] = {"class",    "managers", "levels", "level", "root",
                                      "only",     "replace",  "fps",    "seed",  "world_type",
                                      "save_dir", "config",   "quiet",  NULL};

// Stack indices of the checked options. A list is empty, and anything else nil, when not given.
typedef struct Plan {
  lua_State *L;
  Host *host;
  int options, managers, levels, level, only, replace, kept;
  Class *cls;
  WorldType type;
  Game *game;
} Plan;

// The project's classes come first.
static int push_classes(const Plan *plan, int project, const char *key, Kind kind) {
  lua_State *L = plan->L;
  if (lua_getfield(L, project, key) == LUA_TNIL) {
    lua_newtable(L);
    lua_replace(L, -2);
  }
  int list = lua_gettop(L);
  if (lua_getfield(L, plan->options, key) != LUA_TNIL) {
    push_class_list(L, plan->host, -1, kind, key, false);
    append_all(L, list);
  }
  lua_settop(L, list);
  return list;
}

static void read_class(Plan *plan, int project) {
  lua_State *L = plan->L;
  bool is_given = lua_getfield(L, plan->options, "class") != LUA_TNIL ||
                  lua_getfield(L, project, "class") != LUA_TNIL;
  plan->cls = is_given ? to_class(L, plan->host, -1) : plan->host->engine.builtin[KIND_GAME];
  if (!plan->cls || plan->cls->kind != KIND_GAME) {
    raise_error(L, "the option class must be a class that extends wh.GameInstance, not %s",
                push_description(L, plan->host, -1));
  }
}

static int push_table_option(const Plan *plan, const char *key) {
  if (!push_option(plan->L, plan->options, key, LUA_TTABLE)) lua_pushnil(plan->L);
  return lua_gettop(plan->L);
}

static const char *keep_path(const Plan *plan, const char *key) {
  lua_State *L = plan->L;
  if (!push_option(L, plan->options, key, LUA_TSTRING)) return NULL;
  const char *path = to_text(L, -1);
  if (!path) raise_error(L, "the option %s must be a folder's path", key);
  lua_setfield(L, plan->kept, key);
  return path;
}

static void read_plan(Plan *plan, int set) {
  lua_State *L = plan->L;
  lua_newtable(L);
  plan->kept = lua_gettop(L);
  keep_path(plan, "save_dir");
  const char *root = keep_path(plan, "root");
  push_table_option(plan, "config");
  lua_setfield(L, plan->kept, "config");
  if (set) {
    lua_pushvalue(L, set);
    lua_setfield(L, plan->kept, "set");
  }
  if (root) {
    push_sound_project(L, plan->host, root);
  } else {
    lua_newtable(L);
  }
  int project = lua_gettop(L);
  plan->managers = push_classes(plan, project, "managers", KIND_MANAGER);
  plan->levels = push_classes(plan, project, "levels", KIND_WORLD);
  plan->only = push_table_option(plan, "only");
  plan->replace = push_table_option(plan, "replace");
  lua_getfield(L, plan->options, "level");
  plan->level = lua_gettop(L);
  read_class(plan, project);
  bool has_type = push_option(L, plan->options, "world_type", LUA_TSTRING);
  plan->type = has_type ? check_world_type(L, lua_gettop(L)) : WORLD_GAME;
}

// ---- Filling in the game, which is held meanwhile ----

static void set_numbers(lua_State *L, const Plan *plan) {
  Host *host = plan->host;
  Game *game = plan->game;
  game->quiet = boolean_option(L, plan->options, "quiet", false);
  apply_host_defaults(host, game);
  if (push_option(L, plan->options, "seed", LUA_TNUMBER)) {
    int is_whole = 0;
    game->seed = (uint64_t)lua_tointegerx(L, -1, &is_whole);
    if (!is_whole) raise_error(L, "the option seed must be a whole number");
  }
  if (push_option(L, plan->options, "fps", LUA_TNUMBER) &&
      !game_set_fps(&host->engine, game, lua_tonumber(L, -1))) {
    raise_failure(L, host);
  }
}

static void set_levels(lua_State *L, const Plan *plan) {
  Host *host = plan->host;
  for (lua_Integer i = 1; lua_rawgeti(L, plan->levels, i) != LUA_TNIL; i++) {
    if (!game_add_level(&host->engine, plan->game, to_class(L, host, -1))) raise_failure(L, host);
    lua_pop(L, 1);
  }
  if (lua_isnil(L, plan->level)) return;
  game_set_first_level(&host->engine, plan->game,
                       check_level(L, host, plan->game, plan->level, "the option level"));
}

static void set_stand_ins(lua_State *L, const Plan *plan) {
  if (lua_isnil(L, plan->replace)) return;
  for (lua_pushnil(L); lua_next(L, plan->replace); lua_pop(L, 1)) {
    Replacement replacement = {to_text(L, -2), to_class(L, plan->host, -1)};
    if (!replacement.name || !replacement.cls || replacement.cls->kind != KIND_MANAGER) {
      raise_error(L, "the option replace must map class names to manager classes, as in "
                     "{ Economy = FakeEconomy }");
    }
    if (!roster_replace(&plan->host->engine, &plan->game->roster, replacement)) {
      raise_failure(L, plan->host);
    }
  }
}

static const char **push_only_names(lua_State *L, const Plan *plan, size_t *count) {
  *count = (size_t)check_list(L, plan->only, "the option only");
  const char **names = lua_newuserdatauv(L, *count * sizeof *names, 0);
  for (size_t i = 0; i < *count; i++) {
    lua_rawgeti(L, plan->only, (lua_Integer)i + 1);
    const Class *cls = to_class(L, plan->host, -1);
    names[i] = cls ? cls->name->text : to_text(L, -1);
    if (!names[i]) raise_error(L, "the option only must list the names of managers");
    lua_pop(L, 1);
  }
  return names;
}

static void set_roster(lua_State *L, const Plan *plan) {
  Host *host = plan->host;
  Roster *roster = &plan->game->roster;
  size_t count = 0;
  const char **only = lua_isnil(L, plan->only) ? NULL : push_only_names(L, plan, &count);
  Text faults = {.memory = host->engine.memory};
  for (lua_Integer i = 1; lua_rawgeti(L, plan->managers, i) != LUA_TNIL; i++) {
    roster_add(&host->engine, roster, to_class(L, host, -1), &faults);
    lua_pop(L, 1);
  }
  if (only && text_is_empty(&faults)) roster_keep_only(&host->engine, roster, only, count, &faults);
  if (text_is_empty(&faults)) return;
  engine_fail_with_lines(&host->engine, &faults);
  text_free(&faults);
  raise_failure(L, host);
}

// Its stack is a copy of the plan's, so the indices hold.
static int fill_game(lua_State *L) {
  const Plan *plan = lua_touserdata(L, -1);
  lua_pushvalue(L, plan->managers);
  lua_setfield(L, plan->kept, "known");
  plan->game->options = cell_hold(L, plan->host, plan->kept);
  set_numbers(L, plan);
  set_levels(L, plan);
  set_stand_ins(L, plan);
  set_roster(L, plan);
  return 0;
}

static bool fill(lua_State *L, Plan *plan, int filler) {
  lua_pushvalue(L, filler);
  for (int i = 1; i < filler; i++) lua_pushvalue(L, i);
  lua_pushlightuserdata(L, plan);
  if (lua_pcall(L, filler, 0, 0) == LUA_OK) return true;
  engine_fail(&plan->host->engine, "%s",
              lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "an option raised an error");
  lua_pop(L, 1);
  return false;
}

void push_new_game(lua_State *L, Host *host, int options, int set) {
  int top = lua_gettop(L);
  luaL_checkstack(L, 2 * top + 4 * LUA_MINSTACK, NULL);
  Plan plan = {.L = L, .host = host, .options = options};
  read_plan(&plan, set);
  push_function(L, host, NULL, fill_game, 0);
  int filler = lua_gettop(L);
  Object *game = push_new_object(L, host, plan.cls, 0, NULL, true);
  plan.game = (Game *)game;

  Engine *engine = &host->engine;
  lua_State *previous = host_enter(L, host);
  object_hold(game);
  bool started = fill(L, &plan, filler) &&
                 (!game->cls->data_size || native_adopt_fields(host, game)) &&
                 object_create(engine, game) &&
                 (!object_is_live(game) || start_game(host, plan.game, plan.type, NULL));
  bool will_raise = engine->abandoning || (engine->entries == 1 && engine->pending_errors);
  if (!started || will_raise) object_discard(engine, game);
  object_release(engine, game);
  host_leave(L, host, previous, started);
  lua_replace(L, top + 1);
  lua_settop(L, top + 1);
}

int new_game(lua_State *L) {
  Host *host = open_host_of(L);
  host_push(L, host, TABLE_MODULE);
  if (lua_gettop(L) > 1 && lua_rawequal(L, 1, -1)) raise_error(L, "call it with '.', not with ':'");
  lua_pop(L, 1);
  lua_settop(L, 1);
  if (!check_options(L, 1, OPTIONS)) {
    lua_newtable(L);
    lua_replace(L, 1);
  }
  push_new_game(L, host, 1, 0);
  return 1;
}
