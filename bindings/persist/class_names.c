#include "bindings/persist/class_names.h"

#include "bindings/model/arguments.h"

#include <string.h>

bool push_own_names(lua_State *L, Vm *vm, const Class *cls, const char *key) {
  int names = lua_gettop(L) + 1, given = names + 1;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (push_class_part(L, vm, cls, CLASS_OWN) == LUA_TNIL) return false;
  bool is_declared = lua_getfield(L, names, key) != LUA_TNIL;
  lua_copy(L, given, names);
  if (is_declared) {
    const char *place = push_class_location(L, cls);
    const char *what = lua_pushfstring(L, "%s%s.%s", place, cls->name->text, key);
    lua_Integer count = check_list(L, given, what);
    lua_newtable(L);
    lua_replace(L, names);
    for (lua_Integer i = 1; i <= count; i++) {
      lua_rawgeti(L, given, i);
      if (!to_text(L, -1))
        raise_error(L, "%s must be a list of names, but item %I is none", what, i);
      lua_rawseti(L, names, i);
    }
  }
  lua_settop(L, names);
  return is_declared;
}

void push_stored_names(lua_State *L, Vm *vm, const Class *cls) {
  lua_createtable(L, 1, 0);
  int names = lua_gettop(L);
  lua_pushstring(L, cls->name->text);
  append(L, names);
  if (push_own_names(L, vm, cls, "former_names")) append_all(L, names);
  lua_settop(L, names);
}

// No finalizer runs while the engine's list is walked, and then the Lua list keeps the classes.
static void push_all_classes(lua_State *L, Vm *vm) {
  lua_newtable(L);
  int classes = lua_gettop(L);
  LIST_EACH (link, &vm->engine.classes) {
    const Class *cls = CONTAINER_OF(link, Class, link);
    if (push_class_part(L, vm, cls, CLASS_TABLE) != LUA_TNIL) append(L, classes);
    lua_settop(L, classes);
  }
}

bool are_of_one_file(const Class *a, const Class *b) {
  return a->file && b->file &&
         (!strcmp(a->file, b->file) || is_same_file(file_info(a->file), file_info(b->file)));
}

// Pops a name, which the class at that index claims.
static void claim_name(lua_State *L, Vm *vm, int holders, int claimant) {
  const Class *cls = to_class(L, vm, claimant);
  lua_pushvalue(L, -1);
  bool is_free = lua_rawget(L, holders) == LUA_TNIL;
  const Class *holder = to_class(L, vm, -1);
  if (holder && !are_of_one_file(holder, cls)) {
    lua_pushboolean(L, false);
  } else {
    lua_pushvalue(L, is_free || (holder && holder->serial < cls->serial) ? claimant : -1);
  }
  lua_remove(L, -2);
  lua_rawset(L, holders);
}

// Pushes a table from present names to classes, which holds one from former names under the key 1.
static void push_class_index(lua_State *L, Vm *vm) {
  int present = lua_gettop(L) + 1, former = present + 1, classes = former + 1;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  lua_newtable(L);
  push_all_classes(L, vm);
  for (lua_Integer i = 1; lua_rawgeti(L, classes, i) != LUA_TNIL; i++) {
    push_stored_names(L, vm, to_class(L, vm, -1));
    for (lua_Integer j = 1; lua_rawgeti(L, classes + 2, j) != LUA_TNIL; j++) {
      claim_name(L, vm, j == 1 ? present : former, classes + 1);
    }
    lua_settop(L, classes);
  }
  lua_settop(L, former);
  lua_rawseti(L, present, 1);
}

int push_class_named(lua_State *L, Vm *vm, int cache) {
  if (lua_isnil(L, cache)) {
    push_class_index(L, vm);
    lua_replace(L, cache);
  }
  lua_pushvalue(L, -1);
  if (lua_rawget(L, cache) != LUA_TNIL) return lua_type(L, -1);
  lua_rawgeti(L, cache, 1);
  lua_pushvalue(L, -3);
  int type = lua_rawget(L, -2);
  lua_replace(L, -3);
  lua_pop(L, 1);
  return type;
}
