// Fixed arguments are a C closure around the callable, so the loops that call timers and listeners
// need not know of them.
#include "bindings/model/callables.h"

#include "bindings/model/arguments.h"
#include "bindings/model/instances.h"

#include <string.h>

enum { MAX_FIXED_ARGUMENTS = 250 };
enum { CALLABLE = 1, ARGUMENTS, COUNT }; // the closure's further upvalues

static int call_with_arguments(lua_State *L) {
  int count = (int)lua_tointeger(L, EXTRA_UPVALUE(COUNT));
  luaL_checkany(L, 1);
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  for (int i = 1; i <= count; i++) lua_rawgeti(L, EXTRA_UPVALUE(ARGUMENTS), i);
  lua_rotate(L, 2, count);
  lua_pushvalue(L, EXTRA_UPVALUE(CALLABLE));
  if (lua_type(L, -1) == LUA_TSTRING) resolve_method(L, 1);
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, 0, 0, return_nothing);
  return 0;
}

// Equal for values that are raw equal, as 1 and 1.0 are.
static uint64_t hash_of_value(lua_State *L) {
  int type = lua_type(L, -1);
  int is_whole = 0;
  lua_Integer whole = type == LUA_TNUMBER ? lua_tointegerx(L, -1, &is_whole) : 0;
  double number = type == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
  uint64_t parts[] = {(uint64_t)type, (uint64_t)is_whole, (uint64_t)whole};
  if (type == LUA_TSTRING)
    parts[2] = hash_bytes(lua_tostring(L, -1), lua_rawlen(L, -1));
  else if (type != LUA_TNUMBER)
    parts[2] = (uintptr_t)lua_topointer(L, -1) + (uint64_t)lua_toboolean(L, -1);
  else if (!is_whole)
    parts[2] = hash_bytes(&number, sizeof number);
  return hash_bytes(parts, sizeof parts);
}

// A list may have gaps, or an `n` as table.pack gives it.
static int count_arguments(lua_State *L, int list) {
  lua_Integer count = 0;
  for (lua_pushnil(L); lua_next(L, list); lua_pop(L, 1)) {
    const char *name = to_text(L, -2);
    int place = name && !strcmp(name, "n") ? -1 : -2;
    if (!lua_isinteger(L, place) || lua_tointeger(L, place) < (place == -2))
      raise_error(L, "the option args must be a list, as in args = { target }");
    count = LARGER(count, lua_tointeger(L, place));
  }
  if (count > MAX_FIXED_ARGUMENTS)
    raise_error(L, "the option args has more than %d items, which is the limit",
                MAX_FIXED_ARGUMENTS);
  return (int)count;
}

uint64_t fix_arguments(lua_State *L, Vm *vm, int callable) {
  int list = lua_gettop(L);
  if (!is_plain_table(L, vm, list))
    raise_error(L, "the option args must be a list, as in args = { target }");
  int count = count_arguments(L, list);
  uint64_t hash = 0;
  if (count) {
    lua_pushvalue(L, callable);
    lua_createtable(L, count, 0);
    for (int i = 1; i <= count; i++) {
      lua_rawgeti(L, list, i);
      hash = hash_mix(hash + 1) ^ hash_of_value(L);
      lua_rawseti(L, -2, i);
    }
    lua_pushinteger(L, count);
    push_function(L, vm, NULL, call_with_arguments, COUNT);
    lua_replace(L, callable);
  }
  lua_pop(L, 1);
  return count ? hash >> 1 | 1 : 0;
}

void strip_arguments(lua_State *L) {
  if (lua_tocfunction(L, -1) != call_with_arguments) return;
  lua_getupvalue(L, -1, COMMON_UPVALUES + CALLABLE);
  lua_replace(L, -2);
}

int push_fixed_arguments(lua_State *L, int callable) {
  if (lua_tocfunction(L, callable) != call_with_arguments) return 0;
  lua_getupvalue(L, callable, COMMON_UPVALUES + COUNT);
  int count = (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  lua_getupvalue(L, callable, COMMON_UPVALUES + ARGUMENTS);
  return count;
}

// Of two names for one function, the first in byte order is taken, so that every run says the same.
const char *method_name_of(lua_State *L, Vm *vm, const Class *cls, int index) {
  index = lua_absindex(L, index);
  const char *found = NULL;
  for (; cls && !found; cls = cls->parent) {
    if (cls == vm->engine.builtin[cls->kind] && !lua_iscfunction(L, index)) break;
    int type = push_class_part(L, vm, cls,
                               cls == vm->engine.builtin[cls->kind] ? CLASS_MEMBERS : CLASS_OWN);
    for (lua_pushnil(L); type == LUA_TTABLE && lua_next(L, -2); lua_pop(L, 1)) {
      const char *name = lua_rawequal(L, -1, index) ? to_text(L, -2) : NULL;
      if (name && (!found || strcmp(name, found) < 0)) found = name;
    }
    lua_pop(L, type == LUA_TTABLE ? 1 : 2);
  }
  return found;
}

void add_callable_name(lua_State *L, Vm *vm, const Class *cls, Text *text) {
  strip_arguments(L);
  const char *name =
      lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : method_name_of(L, vm, cls, -1);
  lua_Debug info = {.linedefined = -1};
  if (!name && lua_isfunction(L, -1)) {
    lua_pushvalue(L, -1);
    lua_getinfo(L, ">S", &info);
  }
  if (name) text_add(text, name);
  if (info.linedefined >= 0) text_format(text, "%s:%d", source_of(&info), info.linedefined);
  lua_pop(L, 1);
}
