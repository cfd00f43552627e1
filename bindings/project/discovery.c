// Discovering a project's files, and checking what each returns.
#include "bindings/project/data_tables.h"
#include "bindings/project/project.h"

#include <errno.h>
#include <string.h>

typedef struct Role {
  const char *prefix; // of the file's path
  const char *key;    // in the project's table
  Kind kind;          // KIND_OBJECT for a library
} Role;

// Libraries come first, so that their nodes are known when a class's defaults are checked.
static const Role ROLES[] = {{"libraries", NULL, KIND_OBJECT},
                             {"levels", "levels", KIND_WORLD},
                             {"managers", "managers", KIND_MANAGER},
                             {"game.lua", "class", KIND_GAME}};

void push_project_files(lua_State *L, Vm *vm, const char *root) {
  lua_newtable(L);
  int files = lua_gettop(L);
  for (const Role *role = ROLES; role->kind != KIND_GAME; role++) {
    push_found_files(L, vm, root, role->prefix, ".lua");
    append_all(L, files);
  }
  if (file_info(push_joined_path(L, root, "game.lua")).kind != FILE_MISSING) {
    lua_pushliteral(L, "game.lua");
    append(L, files);
  }
  lua_settop(L, files);
}

static const char *push_module_name(lua_State *L, const char *file) {
  lua_pushlstring(L, file, strlen(file) - strlen(".lua"));
  return luaL_gsub(L, lua_tostring(L, -1), "/", ".");
}

// Pushes what Lua's own searcher loaded under that name, unless it is another project's class.
static bool push_required(lua_State *L, Vm *vm, const char *path, const char *file,
                          const char *name) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, name) != LUA_TTABLE) return false;
  const Class *cls = to_class(L, vm, -1);
  if (!cls || !cls->file) return true;
  size_t length = strlen(cls->file);
  bool is_namesake = length >= strlen(file) && !strcmp(cls->file + length - strlen(file), file);
  return !is_namesake || is_same_file(file_info(cls->file), file_info(path));
}

// A message that does not name the file, as from a module that it requires, gets it in front.
void project_add_fault(lua_State *L, int project, const char *path) {
  const char *message = lua_tostring(L, -1);
  size_t length = strlen(path);
  if (strncmp(message, path, length) != 0 || message[length] != ':') {
    const char *tail = !strncmp(message, "...", 3) ? message + 3 : NULL;
    size_t kept = tail ? strcspn(tail, ":") : 0;
    bool is_shortened = kept && kept <= length && !strncmp(path + length - kept, tail, kept);
    lua_pushfstring(L, is_shortened ? "%s%s" : "%s:1: %s", path,
                    is_shortened ? tail + kept : message);
  }
  lua_getfield(L, project, "faults");
  lua_insert(L, -2);
  append(L, lua_gettop(L) - 1);
}

static bool check_value(lua_State *L, Vm *vm, const Role *role, const char *path) {
  const Class *cls = to_class(L, vm, -1);
  if (role->key ? cls && cls->kind == role->kind : is_library(L, vm, -1)) return true;
  const char *given = lua_isboolean(L, -1) ? "nothing" : push_description(L, vm, -1);
  const char *wanted = role->key
                           ? lua_pushfstring(L, "a class that extends wh.%s", kind_name(role->kind))
                           : "what wh.library returned";
  lua_pushfstring(L, "%s:1: the file must return %s, but it returns %s", path, wanted, given);
  return false;
}

static void keep_class(lua_State *L, Vm *vm, int project, const Role *role) {
  int value = lua_gettop(L);
  if (role->kind == KIND_GAME) {
    lua_setfield(L, project, role->key);
    return;
  }
  push_member(L, vm, to_class(L, vm, value), "abstract");
  if (lua_toboolean(L, -1)) return;
  lua_getfield(L, project, role->key);
  lua_pushvalue(L, value);
  append(L, lua_gettop(L) - 1);
}

void project_add_file(lua_State *L, Vm *vm, int project, const char *root, const char *file) {
  int top = lua_gettop(L);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  const Role *role = ROLES;
  while (strncmp(file, role->prefix, strlen(role->prefix)) != 0) role++;
  const char *path = push_joined_path(L, root, file);
  const char *name = push_module_name(L, file);
  bool is_loaded = push_required(L, vm, path, file, name) || push_module(L, vm, path, name);
  if (!is_loaded || !check_value(L, vm, role, path)) {
    project_add_fault(L, project, path);
  } else if (role->key) {
    keep_class(L, vm, project, role);
  }
  lua_settop(L, top);
}

int push_empty_project(lua_State *L) {
  static const char *const LISTS[] = {"managers", "levels", "faults"};
  lua_createtable(L, 0, 4);
  for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
    lua_newtable(L);
    lua_setfield(L, -2, LISTS[i]);
  }
  return lua_gettop(L);
}

bool check_project_folder(Engine *engine, const char *root) {
  FileInfo info = file_info(root);
  return info.kind == FILE_FOLDER ||
         engine_fail(engine, "cannot read the project %s: %s", root,
                     strerror(info.kind == FILE_MISSING ? info.error : ENOTDIR));
}

void push_project(lua_State *L, Vm *vm, const char *root) {
  if (!check_project_folder(&vm->engine, root)) raise_failure(L, vm);
  int project = push_empty_project(L);
  push_real_path(L, vm, root);
  lua_pushstring(L, root);
  vm_set_entry(L, vm, TABLE_PROJECTS, -2);
  lua_pop(L, 1);
  modules_use_folder(L, vm, root, true);
  push_project_files(L, vm, root);
  for (lua_Integer i = 1; lua_rawgeti(L, project + 1, i) != LUA_TNIL; i++) {
    project_add_file(L, vm, project, root, lua_tostring(L, -1));
    lua_pop(L, 1);
  }
  lua_getfield(L, project, "faults");
  add_sheet_faults(L, vm, root, lua_gettop(L));
  lua_settop(L, project);
}

void push_sound_project(lua_State *L, Vm *vm, const char *root) {
  push_project(L, vm, root);
  lua_getfield(L, -1, "faults");
  if (lua_rawlen(L, -1)) raise_error(L, "%s", push_lines(L, -1));
  lua_pop(L, 1);
}
