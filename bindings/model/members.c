// Each class's members are flattened into one table, so a method call is one lookup however deep
// the class is. This file keeps those tables, and the core's view of the hooks, up to date.
#include "bindings/model/native.h"

#include <string.h>

enum { MEMBER_SLOTS = 12 };

int hook_no_op(lua_State *L) {
  (void)L;
  return 0;
}

void add_methods(lua_State *L, Vm *vm, Kind kind, const luaL_Reg *methods) {
  push_class_part(L, vm, vm->engine.builtin[kind], CLASS_OWN);
  set_functions(L, vm, methods);
  lua_pop(L, 1);
}

static int push_from_part(lua_State *L, int record, ClassPart part, int key) {
  lua_rawgeti(L, record, part);
  lua_pushvalue(L, key);
  int type = lua_rawget(L, -2);
  lua_replace(L, -2);
  return type;
}

// What a class inherits: its parent's members, or for the root, the libraries' nodes.
static void push_inherited(lua_State *L, Vm *vm, int record) {
  if (lua_rawgeti(L, record, CLASS_PARENT) == LUA_TNIL) {
    vm_push(L, vm, TABLE_NODES);
  } else {
    lua_rawgeti(L, -1, CLASS_MEMBERS);
  }
  lua_replace(L, -2);
}

static const char *key_text(lua_State *L, int key) {
  return lua_type(L, key) == LUA_TSTRING ? lua_tostring(L, key) : "";
}

static bool is_metamethod(const char *key) {
  static const char *const RESERVED[] = {"__index", "__newindex", "__metatable", "__mode"};
  if (key[0] != '_' || key[1] != '_') return false;
  for (size_t i = 0; i < COUNT_OF(RESERVED); i++) {
    if (!strcmp(key, RESERVED[i])) return false;
  }
  return true;
}

// Pops a value into the members, and into the instances' metatable if Lua would look there.
static void store_member(lua_State *L, int record, int members, int key) {
  if (is_metamethod(key_text(L, key))) {
    lua_pushvalue(L, key);
    lua_pushvalue(L, -2);
    lua_rawset(L, record);
    if (lua_rawgeti(L, record, CLASS_LISTENING) == LUA_TTABLE) {
      lua_pushvalue(L, key);
      lua_pushvalue(L, -3);
      lua_rawset(L, -3);
    }
    lua_pop(L, 1);
  }
  lua_pushvalue(L, key);
  lua_insert(L, -2);
  lua_rawset(L, members);
}

// ---- Hooks ----

static bool is_real_hook(lua_State *L, int index) {
  lua_CFunction function = lua_tocfunction(L, index);
  return lua_toboolean(L, index) && function != hook_no_op && function != inherited_get_world;
}

static uint32_t store_hooks(lua_State *L, Vm *vm, int record) {
  uint32_t hooks = 0;
  for (int hook = 0; hook < HOOK_COUNT; hook++) {
    vm_push(L, vm, FIRST_HOOK_NAME + hook);
    if (push_from_part(L, record, CLASS_OWN, lua_gettop(L)) == LUA_TNIL &&
        lua_rawgeti(L, record, CLASS_PARENT) != LUA_TNIL) {
      lua_rawgeti(L, -1, CLASS_HOOKS + hook);
    }
    hooks |= (uint32_t)is_real_hook(L, -1) << hook;
    lua_rawseti(L, record, CLASS_HOOKS + hook);
    lua_settop(L, record + 1);
  }
  return hooks;
}

// An instance's get_world goes through the core, which notices a circle of overrides even when they
// are tail calls. The class's stays the override itself, for `super`.
static void route_get_world(lua_State *L, Vm *vm, int record, bool is_overridden) {
  int members = record + 1;
  lua_rawgeti(L, record, CLASS_META);
  lua_rawgeti(L, record, CLASS_HOOKS + GET_WORLD);
  if (is_overridden) {
    lua_createtable(L, 0, 1);
    lua_insert(L, -2);
    lua_setfield(L, -2, "get_world");
    lua_createtable(L, 0, 1);
    lua_pushvalue(L, members);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    vm_push(L, vm, FUNCTION_FOLLOW_OVERRIDE);
    lua_setfield(L, members, "get_world");
  } else {
    lua_setfield(L, members, "get_world");
    lua_pushvalue(L, members);
  }
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

static TickRule read_tick_rule(lua_State *L, int members) {
  lua_getfield(L, members, "tick_interval");
  lua_getfield(L, members, "tick_when_paused");
  double interval = lua_tonumber(L, -2);
  TickRule rule = {is_duration(interval) ? to_units(interval) : 0, lua_toboolean(L, -1)};
  lua_pop(L, 2);
  return rule;
}

// The record and its members are the two top values. A reload tells the core only once it is whole.
static void sync_hooks(lua_State *L, Vm *vm, Class *cls, int record) {
  uint32_t hooks = store_hooks(L, vm, record);
  route_get_world(L, vm, record, hooks >> GET_WORLD & 1);
  TickRule rule = read_tick_rule(L, record + 1);
  vm->epoch++;
  script_class(cls)->awaits_sync = vm->reloading && cls->instances;
  if (!script_class(cls)->awaits_sync) class_set_hooks(&vm->engine, cls, hooks, rule);
}

// ---- Refreshing ----

static void refresh_one(lua_State *L, Vm *vm, Class *cls, int record, int key) {
  const char *text = key_text(L, key);
  if (push_from_part(L, record, CLASS_OWN, key) == LUA_TNIL && strcmp(text, "abstract") != 0) {
    push_inherited(L, vm, record);
    lua_pushvalue(L, key);
    lua_rawget(L, -2);
  }
  bool is_hook = !strncmp(text, "on_", 3);
  if (lua_isfunction(L, -1) || !strcmp(text, "defaults")) script_class(cls)->is_prepared = false;
  if (is_hook) script_class(cls)->has_warned = false;
  vm->epoch++;
  store_member(L, record, record + 1, key);
  lua_settop(L, record + 1);
  if (is_hook || !strncmp(text, "tick_", 5) || !strcmp(text, "get_world")) {
    sync_hooks(L, vm, cls, record);
  }
}

static void store_all(lua_State *L, int record) {
  int from = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, from);) store_member(L, record, record + 1, from + 1);
  lua_pop(L, 1);
}

static void refresh_all(lua_State *L, Vm *vm, Class *cls, int record) {
  int members = record + 1;
  for (lua_pushnil(L); lua_next(L, members);) {
    lua_pop(L, 1);
    lua_pushnil(L);
    store_member(L, record, members, members + 1);
  }
  push_inherited(L, vm, record);
  store_all(L, record);
  lua_pushnil(L);
  lua_setfield(L, members, "abstract");
  lua_rawgeti(L, record, CLASS_OWN);
  store_all(L, record);
  if (cls->native) native_extend_record(L, vm, cls, record);
  script_class(cls)->is_prepared = script_class(cls)->has_warned = false;
  sync_hooks(L, vm, cls, record);
}

// Pops a record. A key of 0 means every member.
static void refresh_tree(lua_State *L, Vm *vm, int key) {
  luaL_checkstack(L, MEMBER_SLOTS, NULL);
  int record = lua_gettop(L);
  Class *cls = class_of_record(L, vm, record);
  lua_rawgeti(L, record, CLASS_MEMBERS);
  if (cls && key) refresh_one(L, vm, cls, record, key);
  if (cls && !key) refresh_all(L, vm, cls, record);
  lua_rawgeti(L, record, CLASS_CHILDREN);
  for (lua_pushnil(L); lua_next(L, record + 2);) {
    lua_copy(L, -2, -1);
    refresh_tree(L, vm, key);
  }
  lua_settop(L, record - 1);
}

void class_refresh_member(lua_State *L, Vm *vm, Class *cls, int key) {
  key = lua_absindex(L, key);
  push_class_record(L, vm, cls);
  refresh_tree(L, vm, key);
}

void class_refresh(lua_State *L, Vm *vm, Class *cls) {
  push_class_record(L, vm, cls);
  refresh_tree(L, vm, 0);
}

void class_assign(lua_State *L, Vm *vm, Class *cls, int key, int value) {
  key = lua_absindex(L, key);
  value = lua_absindex(L, value);
  push_class_part(L, vm, cls, CLASS_OWN);
  lua_pushvalue(L, key);
  lua_pushvalue(L, value);
  lua_rawset(L, -3);
  lua_pop(L, 1);
  class_refresh_member(L, vm, cls, key);
}

// ---- Fields that hide methods ----

// Its further upvalue is the class's members.
static int add_listener_field(lua_State *L) {
  lua_settop(L, 3);
  if (!lua_istable(L, 1)) raise_self(L, "an object");
  lua_pushvalue(L, 2);
  if (lua_rawget(L, EXTRA_UPVALUE(1)) != LUA_TNIL || lua_isfunction(L, 3)) {
    Object *object = to_object(L, vm_of(L), 1);
    if (object) object->flags |= OBJECT_SHADOWS;
  }
  lua_pop(L, 1);
  lua_rawset(L, 1);
  return 0;
}

static void push_listening_metatable(lua_State *L, Vm *vm, int record) {
  if (lua_rawgeti(L, record, CLASS_LISTENING) != LUA_TNIL) return;
  lua_newtable(L);
  copy_fields(L, record, lua_gettop(L));
  lua_rawgeti(L, record, CLASS_MEMBERS);
  push_function(L, vm, "field", add_listener_field, 1);
  lua_setfield(L, -2, "__newindex");
  lua_pushvalue(L, -1);
  lua_rawseti(L, record, CLASS_LISTENING);
}

void notice_shadowing(lua_State *L, Vm *vm, int instance, int name) {
  int top = lua_gettop(L);
  Object *object = to_object(L, vm, instance);
  lua_pushvalue(L, name);
  if (lua_rawget(L, instance) != LUA_TNIL || object->cls->native) {
    object->flags |= OBJECT_SHADOWS;
  } else if (!(object->flags & OBJECT_LISTENS)) {
    Ref ref = ref_to(object);
    push_class_record(L, vm, object->cls);
    push_listening_metatable(L, vm, top + 2);
    lua_setmetatable(L, instance);
    if (ref_get(ref)) object->flags |= OBJECT_LISTENS;
  }
  lua_settop(L, top);
}
