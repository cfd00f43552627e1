// Runs source_slips.lua, and tells it the names that only the engine knows.
#include "bindings/embed/source_slips.h"

#include "bindings/embed/embed.h"

#include <limits.h>
#include <string.h>

// The Lua files of this folder, from src/cmake/embed.cmake.
extern const unsigned char SHEET_CALLS_LUA[], SOURCE_SLIPS_LUA[], TOKENS_LUA[], VOCABULARY_LUA[];

static void push_embedded_chunk(lua_State *L, const unsigned char *bytes, const char *name) {
  const char *source = (const char *)bytes;
  if (luaL_loadbufferx(L, source, strlen(source), name, "t") != LUA_OK) lua_error(L);
}

static void push_finder(lua_State *L) {
  push_embedded_chunk(L, SOURCE_SLIPS_LUA, "=source_slips.lua");
  push_embedded_chunk(L, TOKENS_LUA, "=tokens.lua");
  lua_call(L, 0, 1);
  push_embedded_chunk(L, VOCABULARY_LUA, "=vocabulary.lua");
  lua_call(L, 0, 1);
  lua_call(L, 2, 1);
}

// The file has just been compiled, so its size is within the limit.
static int read_source(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  Text source = {.memory = vm_of(L)->engine.memory};
  int error = file_read(path, INT_MAX, &source);
  push_text(L, &source);
  if (error) raise_error(L, "cannot read %s: %s", path, strerror(error));
  return 1;
}

static void add_to_set(lua_State *L, const char *name) {
  lua_pushboolean(L, true);
  lua_setfield(L, -2, name);
}

// Pushes a LoadedClass of source_slips.lua.
static void push_loaded_class(lua_State *L, Vm *vm, const Class *cls) {
  lua_createtable(L, 0, 4);
  lua_pushstring(L, cls->name->text);
  lua_setfield(L, -2, "name");
  lua_pushboolean(L, cls == vm->engine.builtin[cls->kind]);
  lua_setfield(L, -2, "is_builtin");
  push_class_part(L, vm, cls, CLASS_OWN);
  lua_setfield(L, -2, "members");
  lua_newtable(L);
  const wh_class_spec *spec = cls->native;
  for (const wh_property *at = spec ? spec->properties : NULL; at && at->name; at++) {
    add_to_set(L, at->name);
  }
  lua_setfield(L, -2, "properties");
}

void push_source_slips(lua_State *L, Vm *vm, int paths, int classes) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_finder(L);
  lua_pushvalue(L, paths);
  push_function(L, vm, NULL, read_source, 0);
  lua_newtable(L);
  int loaded = lua_gettop(L);
  for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, classes); i++, lua_pop(L, 1)) {
    lua_rawgeti(L, classes, i);
    push_loaded_class(L, vm, to_class(L, vm, -1));
    append(L, loaded);
  }
  vm_push(L, vm, TABLE_NODES);
  lua_newtable(L);
  for (Callback hook = ON_CREATE; hook < HOOK_COUNT; hook++) add_to_set(L, callback_name(hook));
  lua_call(L, 5, 1);
}

void push_unloaded_sheet_faults(lua_State *L, Vm *vm, int paths, int trier) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_embedded_chunk(L, SHEET_CALLS_LUA, "=sheet_calls.lua");
  push_embedded_chunk(L, TOKENS_LUA, "=tokens.lua");
  lua_call(L, 0, 1);
  lua_call(L, 1, 1);
  lua_pushvalue(L, paths);
  push_function(L, vm, NULL, read_source, 0);
  lua_pushvalue(L, trier);
  lua_call(L, 3, 1);
}
