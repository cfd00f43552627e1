// Paths and lists of files, as Lua strings.
#include "bindings/model/vm.h"

#include <errno.h>
#include <string.h>

const char *push_joined_path(lua_State *L, const char *folder, const char *name) {
  if (!strcmp(folder, ".")) return lua_pushstring(L, name);
  bool has_slash = folder[strlen(folder) - 1] == '/';
  return lua_pushfstring(L, has_slash ? "%s%s" : "%s/%s", folder, name);
}

const char *push_real_path(lua_State *L, Vm *vm, const char *path) {
  Text real = {.memory = vm->engine.memory};
  if (file_real_path(path, &real)) text_add(&real, path);
  return push_text(L, &real);
}

static int list_names(lua_State *L) {
  const NameList *names = lua_touserdata(L, 1);
  const char *folder = lua_touserdata(L, 2);
  lua_createtable(L, (int)names->count, 0);
  for (size_t i = 0; i < names->count; i++) {
    lua_pushfstring(L, "%s%s%s", folder ? folder : "", folder ? "/" : "", names->items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

void push_names(lua_State *L, Vm *vm, NameList *names, const char *folder) {
  lua_pushcfunction(L, list_names);
  lua_pushlightuserdata(L, names);
  lua_pushlightuserdata(L, (void *)folder);
  int status = lua_pcall(L, 2, 1, 0);
  name_list_free(vm->engine.memory, names);
  if (status != LUA_OK) raise_memory(L);
}

void push_found_files(lua_State *L, Vm *vm, const char *root, const char *folder,
                      const char *suffix) {
  const char *path = push_joined_path(L, root, folder);
  NameList names = {0};
  bool is_there = file_info(path).kind == FILE_FOLDER;
  int error = is_there ? folder_find(vm->engine.memory, path, suffix, &names) : 0;
  push_names(L, vm, &names, folder);
  if (error == ENOMEM) raise_memory(L);
  if (error) raise_error(L, "cannot read %s: %s", path, strerror(error));
  lua_replace(L, -2);
}
