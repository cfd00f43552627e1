// A process can hold several projects, and a spec may require a project's file before any game has
// said where the project is. So the folder is worked out from the file that asks.
#include "bindings/project/sheet_paths.h"

#include "bindings/model/arguments.h"
#include "bindings/project/project.h"

#include <string.h>

// What follows the folder in the path, or NULL if it is not below it. Both are real paths.
static const char *path_below(const char *folder, const char *path) {
  size_t length = strcmp(folder, "/") ? strlen(folder) : 0;
  return !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1 : NULL;
}

// Adds the innermost project that holds the running file. A discovered file that is a link may
// really be anywhere, so its path counts as it was given, too.
static bool add_callers_project(lua_State *L, Vm *vm, int folders) {
  lua_Debug info;
  if (!find_running_script(L, &info) || info.source[0] != '@') return false;
  int top = lua_gettop(L);
  const char *real = push_real_path(L, vm, info.source + 1);
  size_t longest = 0;
  vm_push(L, vm, TABLE_PROJECTS);
  for (lua_pushnil(L); lua_next(L, top + 2); lua_settop(L, top + 3)) {
    bool holds_it =
        path_below(lua_tostring(L, -2), real) || path_below(lua_tostring(L, -1), info.source + 1);
    if (!holds_it || lua_rawlen(L, -2) <= longest) continue;
    longest = lua_rawlen(L, -2);
    lua_rawseti(L, folders, 1);
  }
  lua_settop(L, top);
  return longest;
}

// What `arg` says was started: a script under lua5.4, a project under the command, or NULL.
static const char *push_started_path(lua_State *L) {
  lua_pushglobaltable(L);
  lua_pushliteral(L, "arg");
  return lua_rawget(L, -2) == LUA_TTABLE && lua_rawgeti(L, -1, 0) ? to_text(L, -1) : NULL;
}

static void add_folder_of(lua_State *L, int folders, const char *script) {
  const char *slash = strrchr(script, '/');
  if (slash) {
    lua_pushlstring(L, script, (size_t)(slash - script) + (slash == script));
  } else {
    lua_pushliteral(L, ".");
  }
  append(L, folders);
}

static bool add_module_folder(lua_State *L, int folders, bool is_project) {
  bool is_known = push_module_folder(L, is_project);
  if (is_known) append(L, folders);
  return is_known;
}

void push_sheet_folders(lua_State *L, Vm *vm) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  int folders = lua_gettop(L);
  if (add_callers_project(L, vm, folders)) return;
  const char *started = push_started_path(L);
  bool is_hosted =
      add_module_folder(L, folders, false) || (started && file_info(started).kind == FILE_FOLDER);
  if (!is_hosted && started) add_folder_of(L, folders, started);
  add_module_folder(L, folders, true);
  lua_pushliteral(L, ".");
  if (!is_hosted || !lua_rawlen(L, folders)) append(L, folders);
  lua_settop(L, folders);
}

const char *push_sheet_path(lua_State *L, int folders, const char *given) {
  lua_pushliteral(L, "");
  int result = lua_gettop(L);
  lua_Integer count = *given == '/' ? 1 : (lua_Integer)lua_rawlen(L, folders);
  for (lua_Integer i = 1; i <= count; i++, lua_settop(L, result)) {
    lua_rawgeti(L, folders, i);
    const char *path = push_joined_path(L, *given == '/' ? "." : lua_tostring(L, -1), given);
    FileInfo info = file_info(path);
    if (info.kind == FILE_REGULAR) {
      lua_replace(L, result);
      lua_settop(L, result);
      return path;
    }
    lua_pushfstring(L, "%s%scannot read %s: %s", lua_tostring(L, result), i > 1 ? "; " : "", path,
                    info.kind == FILE_MISSING ? strerror(info.error) : "it is not a file");
    lua_replace(L, result);
  }
  return NULL;
}

void push_sheet_name(lua_State *L, Vm *vm, int folders, const char *given, const char *real) {
  int top = lua_gettop(L);
  // The folder is the one that the path was found from, or for a full path one that holds it.
  for (lua_Integer i = 1; lua_rawgeti(L, folders, i) != LUA_TNIL; i++, lua_settop(L, top)) {
    const char *folder = push_real_path(L, vm, lua_tostring(L, -1));
    const char *name = path_below(folder, real);
    if (*given == '/' ? !name
                      : file_info(push_joined_path(L, folder, given)).kind != FILE_REGULAR) {
      continue;
    }
    lua_copy(L, top + 2, top + 1);
    lua_pushstring(L, name ? name : given);
    lua_replace(L, top + 2);
    lua_settop(L, top + 2);
    return;
  }
  lua_settop(L, top);
  lua_pushliteral(L, "");
  lua_pushstring(L, real);
}
