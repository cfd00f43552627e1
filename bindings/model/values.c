// Values and functions between C and Lua.
#include "bindings/model/native.h"

#include <limits.h>

enum { USUAL_ARGUMENTS = 8 };

void push_value(lua_State *L, Vm *vm, wh_value value) {
  const Event *event = value.type == WH_EVENT ? ref_get(REF_OF(value.event)) : NULL;
  switch (value.type) {
  case WH_BOOLEAN: lua_pushboolean(L, value.boolean); break;
  case WH_INTEGER: lua_pushinteger(L, value.integer); break;
  case WH_NUMBER: lua_pushnumber(L, value.number); break;
  case WH_STRING: lua_pushlstring(L, value.string, value.length); break;
  case WH_OBJECT: push_object(L, vm, ref_get(REF_OF(value.object))); break;
  case WH_EVENT: cell_push(L, vm, event ? event->cell : 0); break;
  case WH_CLASS: push_class_part(L, vm, value.cls, CLASS_TABLE); break;
  case WH_NIL: lua_pushnil(L); break;
  default: raise_error(L, "%s cannot be passed back", type_name(value.type));
  }
}

void push_values(lua_State *L, Vm *vm, const wh_value *values, size_t count) {
  luaL_checkstack(L, count < INT_MAX / 2 ? (int)count + LUA_MINSTACK : INT_MAX / 2,
                  "too many values");
  for (size_t i = 0; i < count; i++) push_value(L, vm, values[i]);
}

// A destroyed object is nil. A class is kept for good, as the header promises.
static wh_value table_value(lua_State *L, Vm *vm, int index) {
  Class *cls = to_class(L, vm, index);
  if (cls && !script_class(cls)->is_given_to_c)
    script_class(class_pin(&vm->engine, cls))->is_given_to_c = true;
  if (cls) return wh_class_value(cls);
  if (!class_of_instance(L, vm, index)) return (wh_value){.type = WH_OTHER};
  return wh_object_value(handle_of(to_object(L, vm, index)));
}

wh_value to_value(lua_State *L, Vm *vm, int index) {
  wh_value value = {.type = WH_OTHER};
  switch (lua_type(L, index)) {
  case LUA_TNONE:
  case LUA_TNIL: return wh_nil();
  case LUA_TBOOLEAN: return wh_boolean(lua_toboolean(L, index));
  case LUA_TNUMBER:
    return lua_isinteger(L, index) ? wh_integer(lua_tointeger(L, index))
                                   : wh_number(lua_tonumber(L, index));
  case LUA_TSTRING:
    value.type = WH_STRING;
    value.string = lua_tolstring(L, index, &value.length);
    return value;
  case LUA_TTABLE: return table_value(L, vm, index);
  default:
    return is_event(L, index) ? wh_event_value(event_handle(check_event(L, vm, index))) : value;
  }
}

// ---- C functions ----

typedef struct Native {
  Callable callable;
  const Class *cls;
} Native;

static int call_native(lua_State *L) {
  Vm *vm = vm_of(L);
  const Native *native = lua_touserdata(L, EXTRA_UPVALUE(1));
  size_t count = lua_gettop(L) ? (size_t)lua_gettop(L) - 1 : 0;
  wh_value usual[USUAL_ARGUMENTS];
  wh_value *args = count > USUAL_ARGUMENTS ? lua_newuserdatauv(L, count * sizeof *args, 0) : usual;
  for (size_t i = 0; i < count; i++) args[i] = to_value(L, vm, (int)i + 2);
  Object *self = check_object(L, vm, 1, KIND_OBJECT);
  if (native->cls && !class_is_a(self->cls, native->cls)) {
    raise_self(L, lua_pushfstring(L, "an instance of %s", native->cls->name->text));
  }
  wh_value result = wh_nil();
  lua_State *previous = vm_enter(L, vm);
  Text text = {.memory = vm->engine.memory};
  bool succeeded = call_function(&vm->engine, native->callable, self, args, count, &result, &text);
  bool is_text = succeeded && result.type == WH_STRING;
  bool has_errors = engine_leave(&vm->engine);
  vm->caller = previous;
  if (is_text) push_text(L, &text);
  if (has_errors || !succeeded || vm->engine.abandoning) vm_raise(L, vm, succeeded);
  if (!is_text) push_value(L, vm, result);
  return 1;
}

void push_callable(lua_State *L, Vm *vm, const char *name, Callable callable, const Class *cls) {
  *(Native *)lua_newuserdatauv(L, sizeof(Native), 0) = (Native){callable, cls};
  push_function(L, vm, name, call_native, 1);
}
