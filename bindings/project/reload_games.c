// A file that is new to a project gives its manager or its level to the running games.
#include "bindings/project/project.h"
#include "bindings/project/reload.h"

// Pushes the root of the project that discovers the file, and its path from there. Else nothing.
static bool push_discovering_project(lua_State *L, Vm *vm, const char *path) {
  int top = lua_gettop(L);
  FileInfo file = file_info(path);
  vm_push(L, vm, TABLE_PROJECTS);
  for (lua_pushnil(L); lua_next(L, top + 1); lua_settop(L, top + 2)) {
    const char *root = lua_tostring(L, -1);
    push_project_files(L, vm, root);
    for (lua_Integer i = 1; lua_rawgeti(L, top + 4, i) != LUA_TNIL; i++) {
      if (is_same_file(file_info(push_joined_path(L, root, lua_tostring(L, -1))), file)) {
        lua_copy(L, top + 3, top + 1);
        lua_copy(L, -2, top + 2);
        lua_settop(L, top + 2);
        return true;
      }
      lua_pop(L, 2);
    }
  }
  lua_settop(L, top);
  return false;
}

static bool is_game_of(lua_State *L, Vm *vm, Game *game, const char *root) {
  if (!script_game(game)->parts) return false;
  push_game_parts(L, vm, game);
  bool is_its = lua_rawgeti(L, -1, GAME_ROOT) == LUA_TSTRING &&
                is_same_file(file_info(lua_tostring(L, -1)), file_info(root));
  lua_pop(L, 2);
  return is_its;
}

static Class *first_class(lua_State *L, Vm *vm, int project, const char *key) {
  lua_getfield(L, project, key);
  lua_rawgeti(L, -1, 1);
  Class *cls = to_class(L, vm, -1);
  lua_pop(L, 2);
  return cls;
}

Game *game_after(Engine *engine, uint64_t serial) {
  Game *next = NULL;
  LIST_EACH (link, &engine->games) {
    Game *game = CONTAINER_OF(link, Game, link);
    bool is_nearer = !next || game->object.serial < next->object.serial;
    if (game->object.serial > serial && game_is_live(game) && is_nearer) next = game;
  }
  return next;
}

static void join(lua_State *L, Vm *vm, int project, const char *root) {
  Engine *engine = &vm->engine;
  Class *manager = first_class(L, vm, project, "managers");
  Class *level = first_class(L, vm, project, "levels");
  uint64_t serial = 0;
  for (Game *game = NULL; (game = game_after(engine, serial));) {
    serial = game->object.serial;
    Ref ref = ref_to(game);
    if (!is_game_of(L, vm, game, root) || !valid_object(ref)) continue;
    if ((level && !levels_add(engine, &game->levels, level)) ||
        (manager && !game->roster.is_narrowed && !managers_add(engine, game, manager, &ref))) {
      raise_failure(L, vm);
    }
  }
}

bool reload_join_games(lua_State *L, Vm *vm, const char *path) {
  if (!push_discovering_project(L, vm, path)) return false;
  const char *root = lua_tostring(L, -2);
  const char *file = lua_tostring(L, -1);
  LoadedFile *entry = push_file_entry(L, vm, path);
  entry->awaits_games = true;
  int project = push_empty_project(L);
  modules_use_folder(L, vm, root, true);
  project_add_file(L, vm, project, root, file);
  lua_getfield(L, project, "faults");
  if (lua_rawlen(L, -1)) raise_error(L, "%s", push_lines(L, -1));
  join(L, vm, project, root);
  entry->awaits_games = false;
  return true;
}
