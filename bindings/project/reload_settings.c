// Reloading an INI file. Each game that reads it reads all of its files again, into a copy of its
// parts. The changes are listed first and made last, when nothing can fail.
#include "bindings/persist/settings.h"
#include "bindings/project/project.h"
#include "bindings/project/reload.h"

#include <string.h>

typedef struct Request {
  const char *path;
  bool has_changed;
} Request;

// CHANGES lists a table, a key and a value for each, and CHANGED is a set of managers' addresses.
enum { CHANGES = 2, CHANGED, PARTS, NEW_PARTS, FAULTS };

bool is_settings_path(const char *path) {
  size_t length = strlen(path);
  if (length < strlen(".ini")) return false;
  const char *suffix = path + length - strlen(".ini");
  return suffix[0] == '.' && (suffix[1] | ' ') == 'i' && (suffix[2] | ' ') == 'n' &&
         (suffix[3] | ' ') == 'i';
}

void push_settings_files(lua_State *L, Vm *vm, Game *game) {
  lua_newtable(L);
  int paths = lua_gettop(L);
  if (!script_game(game)->parts) return;
  push_game_parts(L, vm, game);
  if (lua_rawgeti(L, -1, GAME_ROOT) == LUA_TSTRING) {
    const char *root = lua_tostring(L, -1);
    push_found_files(L, vm, root, "config", ".ini");
    for (lua_Integer i = 1; lua_rawgeti(L, paths + 3, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
      push_joined_path(L, root, lua_tostring(L, -1));
      append(L, paths);
    }
  }
  lua_settop(L, paths);
}

static bool reads_file(lua_State *L, Vm *vm, Game *game, FileInfo file) {
  push_settings_files(L, vm, game);
  int paths = lua_gettop(L);
  bool reads = false;
  for (lua_Integer i = 1; !reads && lua_rawgeti(L, paths, i) != LUA_TNIL; i++, lua_pop(L, 1))
    reads = is_same_file(file_info(lua_tostring(L, -1)), file);
  lua_settop(L, paths - 1);
  return reads;
}

static void list_changes(lua_State *L, Vm *vm, Ref game) {
  lua_settop(L, CHANGED);
  if (!valid_object(game)) return;
  push_game_parts(L, vm, game.record);
  settings_read_once(L, vm, PARTS);
  lua_pushvalue(L, PARTS);
  replace_with_shallow_copy(L);
  lua_newtable(L);
  if (!valid_object(game)) return;
  settings_find_faults(L, vm, NEW_PARTS, &((Game *)game.record)->roster, FAULTS);
  if (lua_rawlen(L, FAULTS)) {
    push_lines(L, FAULTS);
    lua_error(L);
  }
  const Ref *managers = push_live_managers(L, vm);
  for (; managers->record; managers++, lua_settop(L, FAULTS + 1)) {
    Manager *manager = (Manager *)valid_object(*managers);
    if (!manager || ref_get(manager->game) != game.record) continue;
    if (!settings_list_changes(L, vm, manager, NEW_PARTS, CHANGES)) continue;
    lua_pushboolean(L, true);
    lua_rawsetp(L, CHANGED, managers->record);
  }
  lua_pushvalue(L, PARTS);
  append(L, CHANGES);
  lua_pushinteger(L, GAME_FILE_LAYER);
  append(L, CHANGES);
  lua_rawgeti(L, NEW_PARTS, GAME_FILE_LAYER);
  append(L, CHANGES);
}

static void make_changes(lua_State *L, Vm *vm, Request *request) {
  Ref *managers = push_live_managers(L, vm);
  for (lua_Integer i = 1; lua_rawgeti(L, CHANGES, i) != LUA_TNIL; i += 3, lua_pop(L, 1)) {
    lua_rawgeti(L, CHANGES, i + 1);
    lua_rawgeti(L, CHANGES, i + 2);
    lua_rawset(L, -3);
  }
  size_t count = 0;
  for (const Ref *ref = managers; ref->record; ref++, lua_pop(L, 1)) {
    if (lua_rawgetp(L, CHANGED, ref->record) != LUA_TNIL) managers[count++] = *ref;
  }
  managers[count] = (Ref){0};
  request->has_changed = count;
  call_on_reload(vm, managers);
}

static int reload_settings(lua_State *L) {
  Vm *vm = vm_of(L);
  Request *request = lua_touserdata(L, 1);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  FileInfo file = file_info(request->path);
  LoadedFile *entry = push_file_entry(L, vm, request->path);
  entry->seen = entry->loaded = file;
  if (file.kind == FILE_MISSING)
    raise_error(L, "cannot read %s: %s", request->path, strerror(file.error));
  lua_settop(L, 1);
  lua_newtable(L);
  lua_newtable(L);
  uint64_t serial = 0;
  for (Game *game = NULL; (game = game_after(&vm->engine, serial));) {
    serial = game->object.serial;
    Ref ref = ref_to(game);
    if (reads_file(L, vm, game, file)) list_changes(L, vm, ref);
  }
  if (!lua_rawlen(L, CHANGES))
    raise_error(L, "%s is not in the config folder of a running game", request->path);
  make_changes(L, vm, request);
  return 0;
}

bool reload_settings_file(Vm *vm, const char *path, bool *has_changed) {
  Request request = {path, false};
  bool is_reloaded = vm_protect(vm, reload_settings, &request);
  *has_changed = request.has_changed;
  return is_reloaded;
}
