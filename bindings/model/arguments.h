// Checked arguments and option tables. Each check raises an error that names the call.
#pragma once

#include "bindings/model/vm.h"

double check_number(lua_State *L, int index);
double check_seconds(lua_State *L, int index);
lua_Integer check_integer(lua_State *L, int index);
bool check_boolean(lua_State *L, int index);
// A string that is not empty and has no NUL in it.
const char *check_text(lua_State *L, int index);
// The same rule for any value: NULL if it does not hold.
const char *to_text(lua_State *L, int index);
// Whether it could be the second value of `require`: a file's path, or ":preload:".
bool is_require_path(lua_State *L, int index);
// The index if there is a plain table there. 0 for nil, and for a class's path from `require`.
int check_fields(lua_State *L, int index);
// Checks that the value is nil or a table with only these keys (NULL-terminated). False for nil.
bool check_options(lua_State *L, int index, const char *const *keys);
// Pushes an option and returns true, or pushes nothing if it is nil. Another type is an error.
bool push_option(lua_State *L, int options, const char *key, int type);
bool boolean_option(lua_State *L, int options, const char *key, bool fallback);
// The length of the table, which must have no other keys than 1 to that.
lua_Integer check_list(lua_State *L, int index, const char *what);
// A function, or a value with a __call. Allocates nothing.
bool is_callable(lua_State *L, Vm *vm, int index);
// A callable, or the name of a method that the object at `object` has.
void check_callable(lua_State *L, int index, int object);
// Replaces a method's name on top of the stack with the method of the object at `object`.
void resolve_method(lua_State *L, int object);

// A userdata that starts with a pointer to its type, so a swapped metatable deceives nothing.
typedef struct HandleType {
  const char *description;
  size_t size;
  Shelved metatable;
  int user_values;
} HandleType;

// Its bytes after the type are zero.
void *push_handle(lua_State *L, Vm *vm, const HandleType *type);
void *check_handle(lua_State *L, int index, const HandleType *type);
// Pushes the table of methods, for the metatable that it shelves.
void push_handle_methods(lua_State *L, Vm *vm, const HandleType *type, const char *name,
                         const luaL_Reg *methods);

void add_metamethods(lua_State *L, Vm *vm, const HandleType *type, const luaL_Reg *metamethods);

HOT_INLINE void *to_handle(lua_State *L, int index, const HandleType *type) {
  const HandleType **handle = lua_touserdata(L, index);
  return handle && lua_rawlen(L, index) == type->size && *handle == type ? handle : NULL;
}
