// The errors that scripts get.
#include "bindings/model/events.h"
#include "bindings/model/instances.h"
#include "bindings/model/views.h"

enum { ERROR_SLOTS = 10 };

static _Noreturn void raise_top(lua_State *L) {
  lua_error(L);
  __builtin_unreachable();
}

// Lua knows this text, and raises it as its own memory error.
void raise_memory(lua_State *L) {
  lua_pushliteral(L, OUT_OF_MEMORY);
  raise_top(L);
}

bool find_running_script(lua_State *L, lua_Debug *info) {
  for (int level = 0; lua_getstack(L, level, info); level++) {
    lua_getinfo(L, "Sl", info);
    if (info->currentline > 0) return true;
  }
  return false;
}

static void push_script_location(lua_State *L) {
  lua_Debug info;
  if (find_running_script(L, &info)) {
    lua_pushfstring(L, "%s:%d: ", info.short_src, info.currentline);
  } else {
    lua_pushliteral(L, "");
  }
}

// A function with no name works for another call, which adds its own place and name.
static _Noreturn void raise_cause_on_top(lua_State *L) {
  const char *name = lua_tostring(L, lua_upvalueindex(UPVALUE_NAME));
  if (name) {
    push_script_location(L);
    lua_pushfstring(L, "%s: ", name);
    lua_rotate(L, -3, -1);
    lua_concat(L, 3);
  }
  raise_top(L);
}

void raise_error(lua_State *L, const char *format, ...) {
  luaL_checkstack(L, ERROR_SLOTS, NULL);
  va_list arguments;
  va_start(arguments, format);
  lua_pushvfstring(L, format, arguments);
  va_end(arguments);
  raise_cause_on_top(L);
}

static int push_given_text(lua_State *L) {
  const Text *text = lua_touserdata(L, 1);
  lua_pushlstring(L, text_string(text), text->length);
  return 1;
}

const char *push_text(lua_State *L, Text *text) {
  lua_pushcfunction(L, push_given_text);
  lua_pushlightuserdata(L, text);
  bool is_pushed = !text->failed && lua_pcall(L, 1, 1, 0) == LUA_OK;
  bool is_refused = text->failed;
  text_free(text);
  if (is_refused) raise_memory(L);
  if (!is_pushed) raise_top(L);
  return lua_tostring(L, -1);
}

void raise_failure(lua_State *L, Vm *vm) {
  luaL_checkstack(L, ERROR_SLOTS, NULL);
  Text failure = text_take(&vm->engine.failure);
  push_text(L, &failure);
  raise_cause_on_top(L);
}

void vm_raise(lua_State *L, Vm *vm, bool succeeded) {
  Engine *engine = &vm->engine;
  if (engine->entries || !engine->pending_errors) {
    if (succeeded) raise_error(L, "callbacks are nested more than %d deep", MAX_NESTING);
    raise_failure(L, vm);
  }
  if (!succeeded && !engine->reported_nesting) engine_report_failure(engine, NULL, CALL_FILE);
  Text errors = {.memory = engine->memory};
  engine->memory->reserve_users++;
  engine_take_errors(engine, &errors);
  engine->memory->reserve_users--;
  push_text(L, &errors);
  raise_top(L);
}

const char *push_description(lua_State *L, Vm *vm, int index) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, ERROR_SLOTS, NULL);
  const Class *cls = to_class(L, vm, index);
  if (cls) return lua_pushfstring(L, "the class %s", cls->name->text);
  if (class_of_instance(L, vm, index)) {
    lua_pushliteral(L, "the object ");
    push_object_name(L, vm, index);
    lua_concat(L, 2);
    return lua_tostring(L, -1);
  }
  if (view_kind(L, index)) return push_view_name(L, index);
  if (is_event(L, index)) return lua_pushliteral(L, "an event");
  if (lua_isnoneornil(L, index)) return lua_pushliteral(L, "nil");
  return lua_pushfstring(L, "a %s", luaL_typename(L, index));
}

// Scripts count a method's arguments from after self.
static int argument_number(lua_State *L, Vm *vm, int index) {
  const char *name = lua_tostring(L, lua_upvalueindex(UPVALUE_NAME));
  vm_push(L, vm, TABLE_MODULE);
  lua_pushstring(L, name ? name : "");
  bool is_method = lua_rawget(L, -2) == LUA_TNIL;
  lua_pop(L, 2);
  return index - is_method;
}

void raise_argument(lua_State *L, int index, const char *expected) {
  Vm *vm = open_vm_of(L);
  if (lua_isnone(L, index)) {
    raise_error(L, "argument %d must be %s, but is missing (did you write '.' for ':'?)",
                argument_number(L, vm, index), expected);
  }
  const char *given = push_description(L, vm, index);
  raise_error(L, "argument %d must be %s, not %s", argument_number(L, vm, index), expected, given);
}

void raise_self(lua_State *L, const char *expected) {
  const char *name = lua_tostring(L, lua_upvalueindex(UPVALUE_NAME));
  raise_error(L, "self must be %s, not %s; call it with ':' as in x:%s(...), not with '.'",
              expected, push_description(L, open_vm_of(L), 1), name ? name : "method");
}

const char *push_error_text(lua_State *L, int index) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, ERROR_SLOTS, NULL);
  Vm *vm = vm_find(L);
  if (lua_isstring(L, index)) {
    luaL_tolstring(L, index, NULL);
  } else if (!luaL_callmeta(L, index, "__tostring") || lua_type(L, -1) != LUA_TSTRING) {
    bool is_plain =
        lua_istable(L, index) && vm && luaL_getmetafield(L, index, "__tostring") == LUA_TNIL;
    const char *contents = is_plain ? push_readable(L, vm, index) : "";
    lua_pushfstring(L, "an error whose value is a %s%s%s", luaL_typename(L, index),
                    is_plain ? ": " : "", contents);
  }
  return escape_nuls(L);
}

int error_as_text(lua_State *L) {
  push_error_text(L, 1);
  return 1;
}
