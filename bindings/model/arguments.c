#include "bindings/model/arguments.h"

#include "bindings/model/instances.h"
#include "bindings/model/order.h"
#include "bindings/model/views.h"

#include <string.h>

double check_number(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TNUMBER) raise_argument(L, index, "a number");
  return lua_tonumber(L, index);
}

double check_seconds(lua_State *L, int index) {
  double seconds = check_number(L, index);
  if (LIKELY(is_duration(seconds))) return seconds;
  Vm *vm = open_vm_of(L);
  check_range(&vm->engine, "the time in seconds", seconds, 0, LONGEST_SECONDS);
  raise_failure(L, vm);
}

lua_Integer check_integer(lua_State *L, int index) {
  int is_whole = 0;
  lua_Integer integer = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_whole) : 0;
  if (!is_whole) raise_argument(L, index, "a whole number");
  return integer;
}

bool check_boolean(lua_State *L, int index) {
  if (!lua_isboolean(L, index)) raise_argument(L, index, "a boolean");
  return lua_toboolean(L, index);
}

const char *to_text(lua_State *L, int index) {
  size_t length = 0;
  const char *text = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &length) : NULL;
  return length && strlen(text) == length ? text : NULL;
}

const char *check_text(lua_State *L, int index) {
  const char *text = to_text(L, index);
  if (text) return text;
  if (lua_type(L, index) != LUA_TSTRING) raise_argument(L, index, "a string");
  raise_error(L, lua_rawlen(L, index) ? "a name cannot hold a NUL byte" : "a name cannot be empty");
}

bool is_require_path(lua_State *L, int index) {
  const char *text = to_text(L, index);
  size_t length = text ? strlen(text) : 0;
  return text && (strpbrk(text, "/:") || (length > 4 && !strcmp(text + length - 4, ".lua")));
}

int check_fields(lua_State *L, int index) {
  int type = lua_type(L, index);
  if (type <= LUA_TNIL) return 0;
  Vm *vm = vm_of(L);
  if (type == LUA_TSTRING && to_class(L, vm, index - 1) && is_require_path(L, index)) return 0;
  unwrap_view(L, index);
  if (!is_plain_table(L, vm, index)) raise_argument(L, index, "a plain table");
  return index;
}

static bool is_option(lua_State *L, int index, const char *const *keys) {
  const char *given = to_text(L, index);
  while (given && *keys && strcmp(*keys, given) != 0) keys++;
  return given && *keys;
}

// Names the first in order, if there are several.
static _Noreturn void raise_unknown_option(lua_State *L, int options, const char *const *keys) {
  Vm *vm = vm_of(L);
  OrderedLoop loop = ordered_loop(L, vm, options);
  while (ordered_step(L, &loop) && is_option(L, -2, keys)) continue;
  const char *given = push_key_text(L, vm, -2);
  luaL_Buffer known;
  luaL_buffinit(L, &known);
  for (; *keys; keys++) {
    luaL_addstring(&known, *keys);
    if (keys[1]) luaL_addstring(&known, ", ");
  }
  luaL_pushresult(&known);
  raise_error(L, "unknown option '%s' (the options are: %s)", given, lua_tostring(L, -1));
}

bool check_options(lua_State *L, int index, const char *const *keys) {
  if (!check_fields(L, index)) return false;
  for (lua_pushnil(L); lua_next(L, index);) {
    lua_pop(L, 1);
    if (!is_option(L, -1, keys)) raise_unknown_option(L, index, keys);
  }
  return true;
}

bool push_option(lua_State *L, int options, const char *key, int type) {
  int found = lua_getfield(L, options, key);
  if (found == type) return true;
  if (found != LUA_TNIL) {
    raise_error(L, "the option %s must be a %s, not %s", key, lua_typename(L, type),
                push_description(L, vm_of(L), -1));
  }
  lua_pop(L, 1);
  return false;
}

bool boolean_option(lua_State *L, int options, const char *key, bool fallback) {
  if (!push_option(L, options, key, LUA_TBOOLEAN)) return fallback;
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

lua_Integer check_list(lua_State *L, int index, const char *what) {
  index = lua_absindex(L, index);
  Vm *vm = vm_of(L);
  unwrap_view(L, index);
  if (!is_plain_table(L, vm, index)) {
    raise_error(L, "%s must be a list, not %s", what, push_description(L, vm, index));
  }
  lua_Integer count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) count++;
  for (lua_Integer i = 1; i <= count; i++) {
    if (lua_rawgeti(L, index, i) == LUA_TNIL) {
      raise_error(L, "%s must be a list, but its item %I is nil", what, i);
    }
    lua_pop(L, 1);
  }
  return count;
}

// A test runner's spy is a table that can be called.
bool is_callable(lua_State *L, Vm *vm, int index) {
  int type = lua_type(L, index);
  if (type != LUA_TTABLE && type != LUA_TUSERDATA) return type == LUA_TFUNCTION;
  if (!lua_getmetatable(L, index)) return false;
  vm_push(L, vm, STRING_CALL);
  bool has_call = lua_rawget(L, -2) != LUA_TNIL;
  lua_pop(L, 2);
  return has_call;
}

void resolve_method(lua_State *L, int object) {
  lua_pushvalue(L, -1);
  if (lua_gettable(L, object) != LUA_TFUNCTION && !is_callable(L, vm_of(L), -1)) {
    const char *name = lua_tostring(L, -2);
    raise_error(L, "%s has no method '%s'", push_object_name(L, vm_of(L), object), name);
  }
  lua_replace(L, -2);
}

void check_callable(lua_State *L, int index, int object) {
  int type = lua_type(L, index);
  if (type != LUA_TSTRING && is_callable(L, vm_of(L), index)) return;
  if (type != LUA_TSTRING) raise_argument(L, index, "a function or a method's name");
  lua_pushvalue(L, index);
  resolve_method(L, object);
  lua_pop(L, 1);
}

// ---- Handles ----

void *push_handle(lua_State *L, Vm *vm, const HandleType *type) {
  const HandleType **handle =
      memset(lua_newuserdatauv(L, type->size, type->user_values), 0, type->size);
  *handle = type;
  vm_push(L, vm, (int)type->metatable);
  lua_setmetatable(L, -2);
  return handle;
}

void *check_handle(lua_State *L, int index, const HandleType *type) {
  void *handle = to_handle(L, index, type);
  if (handle) return handle;
  if (index == 1) raise_self(L, type->description);
  raise_argument(L, index, type->description);
}

void push_handle_methods(lua_State *L, Vm *vm, const HandleType *type, const char *name,
                         const luaL_Reg *methods) {
  lua_newtable(L);
  set_functions(L, vm, methods);
  lua_createtable(L, 0, 2);
  lua_pushvalue(L, -2);
  lua_setfield(L, -2, "__index");
  lua_pushstring(L, name);
  lua_setfield(L, -2, "__name");
  vm_shelve(L, vm, (int)type->metatable);
}

void add_metamethods(lua_State *L, Vm *vm, const HandleType *type, const luaL_Reg *metamethods) {
  vm_push(L, vm, (int)type->metatable);
  set_functions(L, vm, metamethods);
  lua_pop(L, 1);
}
