// What a class declares in its fields, and the slips in it that Lua alone would not notice.
#include "base/spelling.h"
#include "bindings/model/arguments.h"
#include "bindings/model/classes.h"

#include <string.h>

// Finds the ancestors' `defaults` tables, and pushes them as a list, eldest first.
static lua_Integer push_defaults(lua_State *L, Vm *vm, const Class *cls) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (; cls; cls = cls->parent) {
    push_class_part(L, vm, cls, CLASS_OWN);
    if (lua_getfield(L, -1, "defaults") == LUA_TTABLE) {
      lua_rawseti(L, -3, ++count);
    } else {
      lua_pop(L, 1);
    }
    lua_pop(L, 1);
  }
  for (lua_Integer low = 1, high = count; low < high; low++, high--) {
    lua_rawgeti(L, -1, low);
    lua_rawgeti(L, -2, high);
    lua_rawseti(L, -3, low);
    lua_rawseti(L, -2, high);
  }
  return count;
}

void push_default_slips(lua_State *L, Vm *vm, Class *cls) {
  lua_newtable(L);
  int slips = lua_gettop(L);
  const char *location = push_class_location(L, cls);
  lua_Integer count = push_defaults(L, vm, cls);
  for (lua_Integer i = 1; i <= count; i++) {
    lua_rawgeti(L, slips + 2, i);
    for (lua_pushnil(L); lua_next(L, slips + 3); lua_settop(L, slips + 4)) {
      const char *key = to_text(L, -2);
      if (!key || push_member(L, vm, cls, key) != LUA_TFUNCTION) continue;
      lua_pushfstring(L, "%s%s.defaults.%s would hide the method '%s'; give the field another name",
                      location, cls->name->text, key, key);
      insert_in_order(L, slips);
    }
    lua_pop(L, 1);
  }
  lua_settop(L, slips);
}

static void push_function_location(lua_State *L, const Class *cls, int function) {
  lua_Debug info;
  lua_pushvalue(L, function);
  lua_getinfo(L, ">S", &info);
  if (info.source[0] == '@') {
    lua_pushfstring(L, "%s:%d: ", info.source + 1, info.linedefined);
  } else {
    push_class_location(L, cls);
  }
}

static bool push_hook_slip(lua_State *L, const Class *cls, const char *key) {
  const char *meant = NULL;
  if (*key != 'o' && strcspn(key, "n") > 2) return false; // more than one slip from "on_"
  for (Callback hook = ON_CREATE; hook < GET_WORLD; hook++) {
    bool fits = kind_has_hook(cls->kind, hook);
    if (!strcmp(key, callback_name(hook))) {
      return !fits && lua_pushfstring(L, "%s:%s will never run: it is no hook of wh.%s",
                                      cls->name->text, key, kind_name(cls->kind));
    }
    if (fits && is_one_slip_from(key, callback_name(hook))) meant = callback_name(hook);
  }
  return meant &&
         lua_pushfstring(L, "%s:%s is not a hook; did you mean %s?", cls->name->text, key, meant);
}

void push_hook_slips(lua_State *L, Vm *vm, Class *cls) {
  lua_newtable(L);
  int slips = lua_gettop(L);
  push_class_part(L, vm, cls, CLASS_MEMBERS);
  for (lua_pushnil(L); lua_next(L, slips + 1); lua_settop(L, slips + 2)) {
    if (!lua_isfunction(L, -1) || lua_tocfunction(L, -1) == hook_no_op) continue;
    const char *key = to_text(L, -2);
    if (!key || !push_hook_slip(L, cls, key)) continue;
    push_function_location(L, cls, slips + 3);
    lua_insert(L, -2);
    lua_concat(L, 2);
    insert_in_order(L, slips);
  }
  lua_settop(L, slips);
}

static void warn_of_hook_slips(lua_State *L, Vm *vm, Class *cls, Ref game) {
  script_class(cls)->has_warned = true;
  push_hook_slips(L, vm, cls);
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
    log_warn(&vm->engine, ref_get(game), NULL, "%s", lua_tostring(L, -1));
    lua_pop(L, 1);
  }
  lua_pop(L, 2);
}

void class_prepare(lua_State *L, Vm *vm, Class *cls, Game *game) {
  Ref game_ref = ref_to(game);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_default_slips(L, vm, cls);
  if (lua_rawgeti(L, -1, 1) != LUA_TNIL) raise_error(L, "%s", lua_tostring(L, -1));
  push_class_record(L, vm, cls);
  script_class(cls)->has_defaults = push_defaults(L, vm, cls) > 0;
  lua_rawseti(L, -2, CLASS_DEFAULTS);
  lua_pop(L, 3);
  if (!script_class(cls)->has_warned) warn_of_hook_slips(L, vm, cls, game_ref);
  script_class(cls)->is_prepared = true;
}

// ---- Managers ----

static bool read_scope(lua_State *L, Vm *vm, const Class *cls) {
  const char *scope = push_member(L, vm, cls, "scope") == LUA_TNIL ? "game" : to_text(L, -1);
  if (!scope || (strcmp(scope, "game") != 0 && strcmp(scope, "world") != 0)) {
    raise_error(L, "%s%s.scope must be \"game\" or \"world\", not %s", push_class_location(L, cls),
                cls->name->text, scope ? scope : "another type");
  }
  return !strcmp(scope, "world");
}

static int read_dependencies(lua_State *L) {
  Vm *vm = vm_of(L);
  Class *cls = lua_touserdata(L, 1);
  int top = lua_gettop(L);
  push_class_record(L, vm, cls);
  cls->is_world_scoped = read_scope(L, vm, cls);
  if (push_member(L, vm, cls, "depends_on") == LUA_TNIL) {
    lua_newtable(L);
  } else {
    int given = lua_gettop(L);
    const char *what =
        lua_pushfstring(L, "%s%s.depends_on", push_class_location(L, cls), cls->name->text);
    push_class_list(L, vm, given, KIND_MANAGER, what, true);
  }
  class_clear_dependencies(&vm->engine, cls);
  lua_pushvalue(L, -1);
  lua_rawseti(L, top + 1, CLASS_NEEDS);
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
    if (!class_add_dependency(&vm->engine, cls, to_class(L, vm, -1), to_text(L, -1))) {
      raise_failure(L, vm);
    }
    lua_pop(L, 1);
  }
  return 0;
}

bool class_read_dependencies(Engine *engine, Class *cls) {
  return vm_protect(engine_vm(engine), read_dependencies, cls);
}
