// What a reload does to the running games: their instances, and their managers and levels.
#include "bindings/model/defaults.h"
#include "bindings/persist/settings.h"
#include "bindings/project/project.h"
#include "bindings/project/reload.h"

#include <stdlib.h>
#include <string.h>

// ---- Instances ----

static bool is_reloaded(lua_State *L, Vm *vm, int classes, const Class *cls) {
  bool is_in_set = false;
  for (; cls && !is_in_set; cls = cls->parent) {
    push_class_part(L, vm, cls, CLASS_TABLE);
    is_in_set = lua_rawget(L, classes) != LUA_TNIL;
    lua_pop(L, 1);
  }
  return is_in_set;
}

static int compare_ages(const void *a, const void *b) {
  return ((const Ref *)a)->serial < ((const Ref *)b)->serial ? -1 : 1;
}

// Fills `refs`, if given, and counts. It runs no finalizer.
static size_t find_instances(lua_State *L, Vm *vm, int classes, Ref *refs, size_t room) {
  size_t count = 0;
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    POOL_EACH (Object, object, &vm->engine.objects[kind]) {
      if (!object_is_live(object) || !is_reloaded(L, vm, classes, object->cls)) continue;
      if (refs && count == room) return count;
      if (refs) refs[count] = ref_to(object);
      count++;
    }
  }
  return count;
}

// Pushes the set of keys that the class's defaults had, which `known` keeps for each class. An
// instance that has cleared such a field does not get it back.
static void push_old_default_keys(lua_State *L, Vm *vm, Class *cls, int known) {
  if (lua_rawgetp(L, known, cls) != LUA_TNIL) return;
  int keys = lua_gettop(L);
  lua_newtable(L);
  lua_replace(L, keys);
  push_class_part(L, vm, cls, CLASS_DEFAULTS);
  for (lua_Integer i = 1; lua_istable(L, keys + 1) && lua_rawgeti(L, keys + 1, i); i++) {
    copy_fields(L, keys + 2, keys);
    lua_pop(L, 1);
  }
  lua_settop(L, keys);
  lua_pushvalue(L, keys);
  lua_rawsetp(L, known, cls);
  class_prepare(L, vm, cls, NULL);
}

static void update_instance(lua_State *L, Vm *vm, Ref ref, int known) {
  Object *object = valid_object(ref);
  push_object(L, vm, object);
  int instance = lua_gettop(L);
  if (lua_isnil(L, instance)) return;
  Class *cls = object->cls;
  push_old_default_keys(L, vm, cls, known);
  if (script_class(cls)->has_defaults) copy_defaults(L, vm, cls, instance, instance + 1);
  if (!valid_object(ref) || cls->kind != KIND_MANAGER || !((Manager *)object)->ran_init) return;
  object_hold(object);
  if (!settings_add_new(&vm->engine, (Manager *)object)) {
    engine_report_failure(&vm->engine, object, ON_RELOAD);
  }
  object_release(&vm->engine, object);
}

void reload_instances(lua_State *L, Vm *vm, int classes) {
  size_t count = find_instances(L, vm, classes, NULL, 0);
  Ref *refs = lua_newuserdatauv(L, count * sizeof(Ref), 0);
  count = find_instances(L, vm, classes, refs, count);
  qsort(refs, count, sizeof(Ref), compare_ages);
  lua_newtable(L);
  int known = lua_gettop(L);
  for (size_t i = 0; i < count; i++) {
    update_instance(L, vm, refs[i], known);
    lua_settop(L, known);
  }
  for (size_t i = 0; i < count; i++) {
    Object *object = ref_get(refs[i]);
    if (object && object_is_live(object) && object->flags & OBJECT_CREATED)
      call_hook(&vm->engine, object, ON_RELOAD, NULL);
  }
}

// ---- New files ----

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

// The oldest game that is newer than `serial`, since adding a manager can end any of them.
static Game *game_after(Engine *engine, uint64_t serial) {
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
