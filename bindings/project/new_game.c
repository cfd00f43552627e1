// wh.new_game: from an options table to a running game.
#include "bindings/model/native.h"
#include "bindings/model/order.h"
#include "bindings/project/project.h"

#include <string.h>

static const char *const OPTIONS[] = {
    "class", "managers",   "levels",   "level",  "root",  "only", "replace",  "fps",
    "seed",  "world_type", "save_dir", "config", "quiet", "name", "on_error", NULL};

// The plan points into values that these functions leave on the stack.

// A zeroed array with room for an item after the last.
static void *push_array(lua_State *L, size_t count, size_t item_size) {
  return memset(lua_newuserdatauv(L, (count + 1) * item_size, 0), 0, (count + 1) * item_size);
}

// The project's classes come first. Pushes their list and then the array.
static Class **push_classes(lua_State *L, int options, int project, const char *key, Kind kind) {
  lua_getfield(L, project, key);
  int list = lua_gettop(L);
  if (lua_getfield(L, options, key) != LUA_TNIL) {
    push_class_list(L, vm_of(L), -1, kind, key, false);
    append_all(L, list);
  }
  lua_settop(L, list);
  Class **classes = push_array(L, lua_rawlen(L, list), sizeof *classes);
  for (lua_Integer i = 0; i < (lua_Integer)lua_rawlen(L, list); i++, lua_pop(L, 1)) {
    lua_rawgeti(L, list, i + 1);
    classes[i] = to_class(L, vm_of(L), -1);
  }
  return classes;
}

static Class *read_class(lua_State *L, Vm *vm, int options, int project) {
  bool is_given = lua_getfield(L, options, "class") != LUA_TNIL ||
                  lua_getfield(L, project, "class") != LUA_TNIL;
  Class *cls = is_given ? to_class(L, vm, -1) : vm->engine.builtin[KIND_GAME];
  if (cls && cls->kind == KIND_GAME) return cls;
  raise_error(L, "the option class must be a class that extends wh.GameInstance, not %s",
              push_description(L, vm, -1));
}

// A copy of the option is read, since a script could change its table while the plan is in use.
static size_t push_copied_option(lua_State *L, int options, const char *key) {
  if (!push_option(L, options, key, LUA_TTABLE)) return SIZE_MAX;
  lua_newtable(L);
  copy_fields(L, lua_gettop(L) - 1, lua_gettop(L));
  size_t count = 0;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) count++;
  return count;
}

static const Replacement *read_replacements(lua_State *L, Vm *vm, int options) {
  size_t count = push_copied_option(L, options, "replace");
  if (count == SIZE_MAX) return NULL;
  Replacement *all = push_array(L, count, sizeof *all);
  Replacement *next = all;
  for (OrderedLoop loop = ordered_loop(L, vm, -2); ordered_step(L, &loop); next++) {
    *next = (Replacement){to_text(L, -2), to_class(L, vm, -1)};
    if (next->name && next->cls && next->cls->kind == KIND_MANAGER) continue;
    raise_error(L, "the option replace must map class names to manager classes, as in "
                   "{ Economy = FakeEconomy }");
  }
  return all;
}

static const char *const *read_only(lua_State *L, Vm *vm, int options) {
  if (push_copied_option(L, options, "only") == SIZE_MAX) return NULL;
  lua_Integer count = check_list(L, -1, "the option only");
  const char **names = push_array(L, (size_t)count, sizeof *names);
  for (lua_Integer i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -2, i + 1);
    const Class *cls = to_class(L, vm, -1);
    names[i] = cls ? cls->name->text : to_text(L, -1);
    if (!names[i]) raise_error(L, "the option only must list the names of managers");
  }
  return names;
}

static GamePlan read_plan(lua_State *L, Vm *vm, int options) {
  GamePlan plan = {WORLD_GAME, vm->default_seed, vm->default_fps,
                   boolean_option(L, options, "quiet", false),
                   .replacements = read_replacements(L, vm, options)};
  plan.only = read_only(L, vm, options);
  if (push_option(L, options, "world_type", LUA_TSTRING))
    plan.type = check_world_type(L, lua_gettop(L));
  if (push_option(L, options, "fps", LUA_TNUMBER)) plan.fps = lua_tonumber(L, -1);
  int is_whole = 1;
  if (push_option(L, options, "seed", LUA_TNUMBER))
    plan.seed = (uint64_t)lua_tointegerx(L, -1, &is_whole);
  if (!is_whole) raise_error(L, "the option seed must be a whole number");
  if (lua_getfield(L, options, "level") != LUA_TNIL && !(plan.first_level_name = to_text(L, -1))) {
    plan.first_level = check_level(L, vm, NULL, lua_gettop(L), "the option level");
  }
  return plan;
}

static const char *keep_path(lua_State *L, int options, const char *key, int parts, GamePart part) {
  if (!push_option(L, options, key, LUA_TSTRING)) return NULL;
  const char *path = to_text(L, -1);
  if (!path) raise_error(L, "the option %s must be a folder's path", key);
  lua_rawseti(L, parts, part);
  return path;
}

static const char *read_name(lua_State *L, int options) {
  if (!push_option(L, options, "name", LUA_TSTRING)) return NULL;
  return check_text(L, lua_gettop(L));
}

static bool keep_handler(lua_State *L, Vm *vm, int options, int parts) {
  if (lua_getfield(L, options, "on_error") == LUA_TNIL) return false;
  if (!is_callable(L, vm, -1))
    raise_error(L, "the option on_error must be a function, not %s", push_description(L, vm, -1));
  lua_rawseti(L, parts, GAME_ON_ERROR);
  return true;
}

// Pushes the game's parts, and then its project.
static void push_parts_and_project(lua_State *L, Vm *vm, int options, int set) {
  lua_newtable(L);
  int parts = lua_gettop(L);
  keep_path(L, options, "save_dir", parts, GAME_SAVE_DIR);
  const char *root = keep_path(L, options, "root", parts, GAME_ROOT);
  if (push_option(L, options, "config", LUA_TTABLE)) lua_rawseti(L, parts, GAME_CONFIG);
  if (set) lua_pushvalue(L, set);
  if (set) lua_rawseti(L, parts, GAME_SET);
  if (root) push_sound_project(L, vm, root);
  if (!root) push_empty_project(L);
}

void push_new_game(lua_State *L, Vm *vm, int options, int set) {
  luaL_checkstack(L, 3 * LUA_MINSTACK, NULL);
  push_parts_and_project(L, vm, options, set);
  int project = lua_gettop(L);
  int parts = project - 1;
  GamePlan plan = read_plan(L, vm, options);
  plan.levels = push_classes(L, options, project, "levels", KIND_WORLD);
  plan.managers = push_classes(L, options, project, "managers", KIND_MANAGER);
  lua_pushvalue(L, -2);
  lua_rawseti(L, parts, GAME_KNOWN);
  const char *name = read_name(L, options);
  plan.shows_name = name;
  plan.handles_errors = keep_handler(L, vm, options, parts);
  Object *game = push_new_object(L, vm, read_class(L, vm, options, project), 0, name, true);
  if (!class_has_hook(game->cls, ON_TICK)) watch_for_tick(L, vm, game);
  script_game((Game *)game)->parts = cell_hold(L, vm, parts);

  Engine *engine = &vm->engine;
  lua_State *previous = vm_enter(L, vm);
  object_hold(game);
  bool started = (!game->cls->data_size || native_adopt_fields(vm, game)) &&
                 game_launch(engine, (Game *)game, &plan);
  // The caller of a new_game that raises never gets the game, so nobody could end it.
  if (engine->abandoning || (engine->entries == 1 && engine->pending_errors))
    object_discard(engine, game);
  object_release(engine, game);
  vm_leave(L, vm, previous, started);
  lua_replace(L, parts);
  lua_settop(L, parts);
}

static int new_game(lua_State *L) {
  Vm *vm = open_vm_of(L);
  vm_push(L, vm, TABLE_MODULE);
  if (lua_gettop(L) > 1 && lua_rawequal(L, 1, -1)) raise_error(L, "call it with '.', not with ':'");
  lua_pop(L, 1);
  lua_settop(L, 1);
  if (!check_options(L, 1, OPTIONS)) {
    lua_newtable(L);
    lua_replace(L, 1);
  }
  push_new_game(L, vm, 1, 0);
  return 1;
}

void open_new_game(lua_State *L, Vm *vm) {
  set_functions(L, vm, (const luaL_Reg[]){{"new_game", new_game}, {NULL, NULL}});
}
