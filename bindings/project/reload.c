// wh.reload: what is done with a changed file of each kind.
#include "bindings/project/reload.h"

#include "bindings/project/data_tables.h"
#include "bindings/project/project.h"

#include <lualib.h>
#include <string.h>

typedef struct Request {
  const char *path;
  bool is_sheet, has_been_loaded, awaits_games, was_new;
} Request;

// ---- Files that Lua's own loader ran ----

void add_classes_of_file(lua_State *L, Vm *vm, const char *path, int set) {
  FileInfo file = file_info(path);
  int top = lua_gettop(L);
  lua_newtable(L);
  LIST_EACH (link, &vm->engine.classes) {
    const Class *cls = CONTAINER_OF(link, Class, link);
    if (!cls->file || !is_same_file(file_info(cls->file), file)) continue;
    push_class_part(L, vm, cls, CLASS_TABLE);
    lua_rawsetp(L, top + 1, cls->name); // the newest of each name, if the file has run many times
  }
  for (lua_pushnil(L); lua_next(L, top + 1); lua_rawset(L, set)) lua_pushboolean(L, true);
  lua_settop(L, top);
}

// Gives the entry the module that package.path finds in that file, if one has been required.
static void find_required_module(lua_State *L, int entry, const char *path) {
  int top = lua_gettop(L);
  push_loaded(L);
  if (lua_getfield(L, top + 1, LUA_LOADLIBNAME) != LUA_TTABLE ||
      lua_getfield(L, top + 2, "searchpath") != LUA_TFUNCTION ||
      lua_getfield(L, top + 2, "path") != LUA_TSTRING) {
    return;
  }
  int name = top + 5;
  for (lua_pushnil(L); lua_next(L, top + 1); lua_settop(L, name)) {
    if (!to_text(L, name)) continue;
    lua_pushvalue(L, top + 3);
    lua_pushvalue(L, name);
    lua_pushvalue(L, top + 4);
    lua_call(L, 2, 1);
    if (!to_text(L, -1) || !is_same_file(file_info(lua_tostring(L, -1)), file_info(path))) continue;
    lua_pop(L, 1);
    lua_setiuservalue(L, entry, FILE_VALUE);
    lua_setiuservalue(L, entry, FILE_MODULE);
    return;
  }
}

// ---- Lua files ----

static int look_up_file(lua_State *L) {
  enum { ENTRY = 2, CLASSES };
  Request *request = lua_touserdata(L, 1);
  request->awaits_games = push_file_entry(L, vm_of(L), request->path)->awaits_games;
  lua_newtable(L);
  if (lua_getiuservalue(L, ENTRY, FILE_VALUE) == LUA_TNIL && !request->awaits_games) {
    find_required_module(L, ENTRY, request->path);
    add_classes_of_file(L, vm_of(L), request->path, CLASSES);
  }
  lua_pushnil(L);
  request->has_been_loaded = lua_next(L, CLASSES) || lua_getiuservalue(L, ENTRY, FILE_VALUE);
  return 0;
}

static int join_games(lua_State *L) {
  Request *request = lua_touserdata(L, 1);
  request->was_new = reload_join_games(L, vm_of(L), request->path);
  return 0;
}

static bool reload_or_add_lua_file(Vm *vm, Request *request) {
  if (!vm_protect(vm, look_up_file, request)) return false;
  if (!request->has_been_loaded) {
    if (!vm_protect(vm, join_games, request)) return false;
    if (request->was_new) return true;
  }
  bool has_new_value = false;
  bool is_reloaded = reload_lua_file(vm, request->path, &has_new_value);
  end_sheet_declarations(vm->shelf, is_reloaded);
  if (!is_reloaded) return false;
  return !(has_new_value || request->awaits_games) || vm_protect(vm, join_games, request);
}

// ---- Any file ----

static int try_as_sheet(lua_State *L) {
  Request *request = lua_touserdata(L, 1);
  request->is_sheet = reload_sheet(L, vm_of(L), request->path);
  return 0;
}

bool reload_file(Vm *vm, const char *path, bool *was_new) {
  if (vm->reloading) return engine_fail(&vm->engine, "cannot reload while a file is reloading");
  *was_new = false;
  if (is_settings_path(path)) return reload_settings_file(vm, path, &(bool){false});
  Request request = {.path = path};
  bool is_reloaded = vm_protect(vm, try_as_sheet, &request) &&
                     (request.is_sheet || reload_or_add_lua_file(vm, &request));
  *was_new = request.was_new;
  return is_reloaded;
}

static int reload(lua_State *L) {
  Vm *vm = open_vm_of(L);
  const char *path = check_text(L, 1);
  bool was_new = false;
  lua_State *previous = vm_enter(L, vm);
  bool is_reloaded = reload_file(vm, path, &was_new);
  vm_leave(L, vm, previous, true);
  if (is_reloaded) {
    lua_pushboolean(L, true);
    return 1;
  }
  Text failure = text_take(&vm->engine.failure);
  lua_pushnil(L);
  push_text(L, &failure);
  return 2;
}

void open_reload(lua_State *L, Vm *vm) {
  set_functions(L, vm, (const luaL_Reg[]){{"reload", reload}, {NULL, NULL}});
}
