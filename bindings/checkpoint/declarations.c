// What a class says about its place in a checkpoint.
#include "bindings/checkpoint/checkpoint.h"
#include "bindings/model/native.h"
#include "bindings/persist/class_names.h"

static int own_transient_type(lua_State *L, Vm *vm, const Class *cls, bool *is_true) {
  push_class_part(L, vm, cls, CLASS_OWN);
  int type = lua_getfield(L, -1, "transient");
  *is_true = type == LUA_TBOOLEAN && lua_toboolean(L, -1);
  lua_pop(L, 2);
  if (type == LUA_TNIL || type == LUA_TBOOLEAN || type == LUA_TTABLE) return type;
  raise_error(L, "%s%s.transient must be true, or a list of the names of fields",
              push_class_location(L, cls), cls->name->text);
}

// A subclass's list adds fields, and only `false` undoes a parent's `true`.
bool is_transient_class(lua_State *L, Vm *vm, const Class *cls) {
  bool is_true = false;
  while (cls && own_transient_type(L, vm, cls, &is_true) != LUA_TBOOLEAN) cls = cls->parent;
  return is_true;
}

bool push_unsaved_fields(lua_State *L, Vm *vm, const Class *cls) {
  lua_newtable(L);
  int fields = lua_gettop(L);
  bool has_any = cls->kind == KIND_MANAGER && push_member(L, vm, cls, "config") != LUA_TNIL;
  if (has_any) {
    lua_pushboolean(L, true);
    lua_setfield(L, fields, "config");
  }
  for (bool is_true = false; cls; cls = cls->parent, lua_settop(L, fields)) {
    if (own_transient_type(L, vm, cls, &is_true) != LUA_TTABLE) continue;
    push_own_names(L, vm, cls, "transient");
    for (lua_Integer i = 1, names = lua_gettop(L); lua_rawgeti(L, (int)names, i) != LUA_TNIL; i++) {
      lua_pushboolean(L, has_any = true);
      lua_rawset(L, fields);
    }
  }
  return has_any;
}

void push_property_list(lua_State *L, const Class *cls) {
  lua_newtable(L);
  for (const Class *at = cls; at; at = at->parent) {
    const wh_class_spec *spec = class_own_spec(at);
    for (const wh_property *own = spec ? spec->properties : NULL; own && own->name; own++) {
      lua_pushlightuserdata(L, (void *)class_find_property(cls, own->name));
      append(L, lua_gettop(L) - 1);
    }
  }
}
