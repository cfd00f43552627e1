// Values and functions between C and Lua.
#include "bindings/api/embed.h"

#include <limits.h>

enum { USUAL_ARGUMENTS = 8 };

void push_value(lua_State *L, Host *host, wh_value value) {
  const Event *event = value.type == WH_EVENT ? ref_get(REF_OF(value.event)) : NULL;
  switch (value.type) {
  case WH_BOOLEAN: lua_pushboolean(L, value.boolean); break;
  case WH_INTEGER: lua_pushinteger(L, value.integer); break;
  case WH_NUMBER: lua_pushnumber(L, value.number); break;
  case WH_STRING: lua_pushlstring(L, value.string, value.length); break;
  case WH_OBJECT: push_object(L, host, ref_get(REF_OF(value.object))); break;
  case WH_EVENT: cell_push(L, host, event ? event->cell : 0); break;
  case WH_CLASS: push_class_part(L, host, value.cls, CLASS_TABLE); break;
  case WH_NIL: lua_pushnil(L); break;
  default: raise_error(L, "%s cannot be passed back", type_name(value.type));
  }
}

void push_values(lua_State *L, Host *host, const wh_value *values, size_t count) {
  luaL_checkstack(L, count < INT_MAX / 2 ? (int)count + LUA_MINSTACK : INT_MAX / 2,
                  "too many values");
  for (size_t i = 0; i < count; i++) push_value(L, host, values[i]);
}

// A destroyed object is nil. A class is kept for good, as the header promises.
static wh_value table_value(lua_State *L, Host *host, int index) {
  Class *cls = to_class(L, host, index);
  if (cls && !cls->is_given_to_c) class_pin(&host->engine, cls)->is_given_to_c = true;
  if (cls) return wh_class_value(cls);
  if (!class_of_instance(L, host, index)) return (wh_value){.type = WH_OTHER};
  return wh_object_value(handle_of(to_object(L, host, index)));
}

wh_value to_value(lua_State *L, Host *host, int index) {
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
  case LUA_TTABLE: return table_value(L, host, index);
  default:
    return is_event(L, index) ? wh_event_value(event_handle(check_event(L, host, index))) : value;
  }
}

// ---- For embedders' own Lua code ----

static int push_given(lua_State *L) {
  push_value(L, lua_touserdata(L, 1), *(wh_value *)lua_touserdata(L, 2));
  return 1;
}

static int read_given(lua_State *L) {
  *(wh_value *)lua_touserdata(L, 2) = to_value(L, lua_touserdata(L, 1), 3);
  return 0;
}

static bool convert(Engine *engine, lua_State *L, wh_value *value, int index) {
  Host *host = embed_host(engine);
  if (!host) return false;
  if (!lua_checkstack(L, 4)) return engine_fail_memory(engine);
  lua_pushcfunction(L, index ? read_given : push_given);
  lua_pushlightuserdata(L, host);
  lua_pushlightuserdata(L, value);
  if (index) lua_pushvalue(L, index);
  if (lua_pcall(L, index ? 3 : 2, !index, 0) == LUA_OK) return true;
  engine_fail(engine, "%s", lua_tostring(L, -1));
  lua_pop(L, 1);
  return false;
}

bool wh_push_value(wh_engine *engine, struct lua_State *L, wh_value value) {
  return convert(engine, L, &value, 0);
}

bool wh_to_value(wh_engine *engine, struct lua_State *L, int index, wh_value *value) {
  return convert(engine, L, value, lua_absindex(L, index));
}

// ---- C functions ----

typedef struct Native {
  Callable callable;
  const Class *cls;
} Native;

static int call_native(lua_State *L) {
  Host *host = host_of(L);
  const Native *native = lua_touserdata(L, EXTRA_UPVALUE(1));
  size_t count = lua_gettop(L) ? (size_t)lua_gettop(L) - 1 : 0;
  wh_value usual[USUAL_ARGUMENTS];
  wh_value *args = count > USUAL_ARGUMENTS ? lua_newuserdatauv(L, count * sizeof *args, 0) : usual;
  for (size_t i = 0; i < count; i++) args[i] = to_value(L, host, (int)i + 2);
  Object *self = check_object(L, host, 1, KIND_OBJECT);
  if (native->cls && !class_is_a(self->cls, native->cls)) {
    raise_self(L, lua_pushfstring(L, "an instance of %s", native->cls->name->text));
  }
  wh_value result = wh_nil();
  lua_State *previous = host_enter(L, host);
  bool succeeded = call_function(&host->engine, native->callable, self, args, count, &result);
  bool is_text = succeeded && result.type == WH_STRING;
  Text text = is_text ? text_take(&host->engine.returned) : (Text){0};
  bool has_errors = engine_leave(&host->engine);
  host->caller = previous;
  if (is_text) push_text(L, &text);
  if (has_errors || !succeeded || host->engine.abandoning) host_raise(L, host, succeeded);
  if (!is_text) push_value(L, host, result);
  return 1;
}

void push_callable(lua_State *L, Host *host, const char *name, Callable callable,
                   const Class *cls) {
  *(Native *)lua_newuserdatauv(L, sizeof(Native), 0) = (Native){callable, cls};
  push_function(L, host, name, call_native, 1);
}
