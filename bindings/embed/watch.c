// wh_reload, and finding the files that have changed.
#include "bindings/embed/embed.h"
#include "bindings/project/recording.h"
#include "bindings/project/reload.h"

typedef struct Watcher {
  wh_change_sink report;
  void *user;
} Watcher;

bool wh_reload(wh_engine *engine, const char *path) {
  Vm *vm = embed_vm(engine);
  if (!vm) return false;
  api_enter(engine);
  return api_leave(engine, reload_file(vm, path, &(bool){false}));
}

static bool is_same_version(FileInfo a, FileInfo b) {
  return is_same_file(a, b) && a.size == b.size && a.changed_ns == b.changed_ns;
}

// A project's file that has never been read gets an entry, which then differs from the file.
static void note_new_files(lua_State *L, Vm *vm) {
  vm_push(L, vm, TABLE_PROJECTS);
  int projects = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, projects); lua_settop(L, projects + 1)) {
    const char *root = lua_tostring(L, -1);
    push_project_files(L, vm, root);
    for (lua_Integer i = 1; lua_rawgeti(L, projects + 3, i) != LUA_TNIL; i++) {
      LoadedFile *file = push_file_entry(L, vm, push_joined_path(L, root, lua_tostring(L, -1)));
      file->awaits_games |= file->loaded.kind == FILE_MISSING;
      lua_settop(L, projects + 3);
    }
  }
  lua_settop(L, projects - 1);
}

// A game does not note which version of an INI file it read. So a file that is met for the first
// time is reloaded, which is news only if that changes a setting.
static void note_settings_files(lua_State *L, Vm *vm, const Watcher *watcher) {
  int files = lua_gettop(L) + 1;
  uint64_t serial = 0;
  for (Game *game = NULL; (game = game_after(&vm->engine, serial)); lua_settop(L, files - 1)) {
    serial = game->object.serial;
    push_settings_files(L, vm, game);
    for (lua_Integer i = 1; lua_rawgeti(L, files, i) != LUA_TNIL; i++, lua_settop(L, files)) {
      const char *path = lua_tostring(L, -1);
      LoadedFile *file = push_file_entry(L, vm, path);
      if (file->is_settings) continue;
      file->is_settings = true;
      bool has_changed = false;
      if (!reload_settings_file(vm, path, &has_changed)) {
        watcher->report(watcher->user, WH_FILE_FAILED, path, wh_error(&vm->engine));
      } else if (has_changed) {
        watcher->report(watcher->user, WH_FILE_RELOADED, path, NULL);
      }
    }
  }
}

// Fills the list with the paths of the files that have changed and then stayed as they were.
static void find_changed(lua_State *L, Vm *vm, int changed) {
  vm_push(L, vm, TABLE_FILES);
  for (lua_pushnil(L); lua_next(L, changed + 1); lua_settop(L, changed + 2)) {
    LoadedFile *file = lua_touserdata(L, -1);
    bool has_value = lua_getiuservalue(L, -1, FILE_VALUE) != LUA_TNIL;
    if (!has_value && !file->awaits_games && !file->is_settings) continue;
    lua_getiuservalue(L, -2, FILE_PATH);
    FileInfo now = file_info(lua_tostring(L, -1));
    bool is_steady = is_same_version(now, file->seen);
    file->seen = now;
    if (!is_steady || is_same_version(now, file->loaded)) continue;
    file->loaded = now;
    insert_in_order(L, changed);
  }
  lua_settop(L, changed);
}

static int reload_changed(lua_State *L) {
  Vm *vm = vm_of(L);
  const Watcher *watcher = lua_touserdata(L, 1);
  expect_reloads(L);
  note_new_files(L, vm);
  note_settings_files(L, vm, watcher);
  lua_newtable(L);
  find_changed(L, vm, 2);
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++) {
    const char *path = lua_tostring(L, -1);
    bool was_new = false;
    if (reload_file(vm, path, &was_new)) {
      watcher->report(watcher->user, was_new ? WH_FILE_ADDED : WH_FILE_RELOADED, path, NULL);
    } else {
      watcher->report(watcher->user, WH_FILE_FAILED, path, wh_error(&vm->engine));
    }
    lua_pop(L, 1);
  }
  return 0;
}

bool wh_reload_changed(wh_engine *engine, wh_change_sink report, void *user) {
  return embed_run(engine, reload_changed, &(Watcher){report, user});
}
