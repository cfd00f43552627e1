// Each class's members are flattened into one table, so a method call is one lookup however deep
// the class is. This file keeps those tables, and the core's view of the hooks, up to date.
//
// Flattening makes an assignment visit every subclass, which would be slow for a counter on a base
// class. So data that is assigned to a class that already has subclasses becomes a variable: the
// subclasses drop their copies, and reach it through a metatable on their members.
#include "bindings/model/native.h"

#include <string.h>

enum { MEMBER_SLOTS = 16 };

// CLASS_VARIABLES has its __index under this key too.
enum { VARIABLE_VALUES = 1 };

int hook_no_op(lua_State *L) {
  (void)L;
  return 0;
}

void add_methods(lua_State *L, Vm *vm, Kind kind, const luaL_Reg *methods) {
  push_class_part(L, vm, vm->engine.builtin[kind], CLASS_OWN);
  set_functions(L, vm, methods);
  lua_pop(L, 1);
}

static const char *key_text(lua_State *L, int key) {
  return lua_type(L, key) == LUA_TSTRING ? lua_tostring(L, key) : "";
}

static int push_from_part(lua_State *L, int record, int part, int key) {
  lua_rawgeti(L, record, part);
  lua_pushvalue(L, key);
  int type = lua_rawget(L, -2);
  lua_replace(L, -2);
  return type;
}

// What a class inherits: its parent's members, or for the root, the libraries' nodes.
static bool is_variable(lua_State *L, int record, int key) {
  int top = lua_gettop(L);
  bool is = lua_rawgeti(L, record, CLASS_VARIABLES) != LUA_TNIL &&
            push_from_part(L, top + 1, VARIABLE_VALUES, key) != LUA_TNIL;
  lua_settop(L, top);
  return is;
}

// Lets the members reach the variables of the nearest ancestor that has any, and so on from there.
static void link_to_variables(lua_State *L, int record, int table) {
  int top = lua_gettop(L);
  if (lua_rawgeti(L, record, CLASS_PARENT) != LUA_TNIL &&
      lua_rawgeti(L, top + 1, CLASS_VARIABLES) == LUA_TNIL) {
    lua_rawgeti(L, top + 1, CLASS_MEMBERS);
    if (!lua_getmetatable(L, -1)) lua_pushnil(L);
  }
  lua_setmetatable(L, table);
  lua_settop(L, top);
}

// Pushes the value that the class's members must have under the key. A library's node gives way to
// what a script has put on a class, but not to a built-in node.
static void push_flattened(lua_State *L, Vm *vm, const Class *cls, int record, int key) {
  int top = lua_gettop(L);
  const char *text = key_text(L, key);
  bool is_own = push_from_part(L, record, CLASS_OWN, key) != LUA_TNIL;
  if (cls == vm->engine.builtin[cls->kind]) {
    bool gives_way = !is_own || lua_iscfunction(L, -1);
    if (gives_way && vm_push_entry(L, vm, TABLE_NODES, key) == LUA_TNIL) lua_pop(L, 1);
  } else if (!is_own && !strcmp(text, "defaults")) {
    lua_rawgeti(L, record, CLASS_INHERITED_DEFAULTS);
  }
  if (lua_isnil(L, -1) && cls->parent && strcmp(text, "abstract") != 0) {
    lua_rawgeti(L, record, CLASS_PARENT);
    int parent = lua_gettop(L);
    if (is_variable(L, parent, key)) {
      lua_pushnil(L);
    } else {
      push_from_part(L, parent, CLASS_MEMBERS, key);
    }
  }
  lua_copy(L, -1, top + 1);
  lua_settop(L, top + 1);
}

static bool is_metamethod(const char *key) {
  static const char *const RESERVED[] = {"__index", "__newindex", "__metatable", "__mode"};
  if (key[0] != '_' || key[1] != '_') return false;
  for (size_t i = 0; i < COUNT_OF(RESERVED); i++) {
    if (!strcmp(key, RESERVED[i])) return false;
  }
  return true;
}

// Gives the instances' metatables the value on top of the stack, which stays there.
static void store_metamethod(lua_State *L, int record, int key) {
  lua_pushvalue(L, key);
  lua_pushvalue(L, -2);
  lua_rawset(L, record);
  if (lua_rawgeti(L, record, CLASS_WATCHING) == LUA_TTABLE) {
    lua_pushvalue(L, key);
    lua_pushvalue(L, -3);
    lua_rawset(L, -3);
  }
  lua_pop(L, 1);
}

void remove_stale_metamethods(lua_State *L, int record) {
  int key = lua_gettop(L) + 1;
  for (lua_pushnil(L); lua_next(L, record); lua_settop(L, key)) {
    if (is_metamethod(key_text(L, key)) && !push_from_part(L, record, CLASS_MEMBERS, key))
      store_metamethod(L, record, key);
  }
}

static bool is_draft(lua_State *L, int record) {
  bool is = lua_rawgeti(L, record, CLASS_DRAFT) != LUA_TNIL;
  lua_pop(L, 1);
  return is;
}

// Pops a value into the members, and into the instances' metatable if Lua would look there. A
// draft's metatables lose nothing yet.
static void store_member(lua_State *L, int record, int members, int key) {
  if (is_metamethod(key_text(L, key)) && !(lua_isnil(L, -1) && is_draft(L, record)))
    store_metamethod(L, record, key);
  lua_pushvalue(L, key);
  lua_insert(L, -2);
  lua_rawset(L, members);
}

// ---- Hooks ----

bool is_real_hook(lua_State *L, int index) {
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
  script_class(cls)->new_hooks = (HookSet){hooks, rule};
  if (!script_class(cls)->is_draft || !cls->instances)
    class_set_hooks(&vm->engine, cls, hooks, rule);
}

// ---- Refreshing ----

void copy_metamethods(lua_State *L, int from, int to) {
  for (lua_pushnil(L); lua_next(L, from); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING) continue;
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, to);
  }
}

// The members are above the record.
static void refresh_variables(lua_State *L, int record, int key) {
  link_to_variables(L, record, record + 1);
  if (lua_rawgeti(L, record, CLASS_VARIABLES) != LUA_TNIL) {
    lua_rawgeti(L, -1, VARIABLE_VALUES);
    link_to_variables(L, record, record + 3);
    lua_pushvalue(L, key);
    push_from_part(L, record, CLASS_MEMBERS, key);
    if (is_variable(L, record, key)) lua_rawset(L, record + 3);
  }
  lua_settop(L, record + 1);
}

static void refresh_one(lua_State *L, Vm *vm, Class *cls, int record, int key) {
  const char *text = key_text(L, key);
  push_flattened(L, vm, cls, record, key);
  if (lua_isfunction(L, -1) || is_like_declaration(text)) script_class(cls)->is_prepared = false;
  vm->epoch++;
  store_member(L, record, record + 1, key);
  refresh_variables(L, record, key);
  if (is_metamethod(text)) refresh_tied_instances(L, vm, cls, record);
  if (hook_named(text) != HOOK_COUNT || !strncmp(text, "tick_", 5)) sync_hooks(L, vm, cls, record);
}

// Pops a table, and stores the member under each of its keys.
static void store_keys_of(lua_State *L, Vm *vm, const Class *cls, int record) {
  int from = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, from);) {
    lua_pop(L, 1);
    push_flattened(L, vm, cls, record, from + 1);
    store_member(L, record, record + 1, from + 1);
  }
  lua_pop(L, 1);
}

// Most of a new class's members are its parent's, which are copied as they are.
static void inherit_members(lua_State *L, Vm *vm, const Class *cls, int record) {
  lua_rawgeti(L, record, CLASS_PARENT);
  lua_rawgeti(L, -1, CLASS_MEMBERS);
  for (lua_pushnil(L); lua_next(L, record + 3);) store_member(L, record, record + 1, record + 4);
  if (lua_rawgeti(L, record + 2, CLASS_VARIABLES) != LUA_TNIL) {
    lua_rawgeti(L, -1, VARIABLE_VALUES);
    store_keys_of(L, vm, cls, record);
  }
  static const char *const UNINHERITED[] = {"abstract", "defaults"};
  for (size_t i = 0; i < COUNT_OF(UNINHERITED); i++) {
    lua_settop(L, record + 1);
    lua_pushstring(L, UNINHERITED[i]);
    push_flattened(L, vm, cls, record, record + 2);
    store_member(L, record, record + 1, record + 2);
  }
  lua_settop(L, record + 1);
}

static void refresh_all(lua_State *L, Vm *vm, Class *cls, int record) {
  int members = record + 1;
  for (lua_pushnil(L); lua_next(L, members);) {
    lua_pop(L, 1);
    lua_pushnil(L);
    store_member(L, record, members, members + 1);
  }
  lua_pushnil(L);
  lua_rawseti(L, record, CLASS_VARIABLES);
  link_to_variables(L, record, members);
  if (cls->parent) inherit_members(L, vm, cls, record);
  if (cls == vm->engine.builtin[cls->kind]) {
    vm_push(L, vm, TABLE_NODES);
    store_keys_of(L, vm, cls, record);
  }
  lua_rawgeti(L, record, CLASS_OWN);
  store_keys_of(L, vm, cls, record);
  if (cls->native) native_extend_record(L, vm, cls, record);
  refresh_tied_instances(L, vm, cls, record);
  script_class(cls)->is_prepared = false;
  sync_hooks(L, vm, cls, record);
}

// Refreshes the class whose record is on top of the stack. A key of 0 means every member.
static void refresh_class(lua_State *L, Vm *vm, int key) {
  luaL_checkstack(L, MEMBER_SLOTS, NULL);
  int record = lua_gettop(L);
  Class *cls = class_of_record(L, vm, record);
  lua_rawgeti(L, record, CLASS_MEMBERS);
  if (cls && key) refresh_one(L, vm, cls, record, key);
  if (cls && !key) refresh_all(L, vm, cls, record);
  lua_settop(L, record);
}

// For each class on the way down, the stack holds its set of subclasses and the one being visited.
static void refresh_tree(lua_State *L, Vm *vm, const Class *cls, int key) {
  push_class_record(L, vm, cls);
  int root = lua_gettop(L);
  do {
    refresh_class(L, vm, key);
    lua_rawgeti(L, -1, CLASS_CHILDREN);
    lua_pushnil(L);
    while (lua_gettop(L) > root && !lua_next(L, -2)) lua_pop(L, 1);
    lua_pop(L, 1);
  } while (lua_gettop(L) > root);
}

void class_refresh_member(lua_State *L, Vm *vm, Class *cls, int key) {
  class_draft(L, vm, cls);
  refresh_tree(L, vm, cls, lua_absindex(L, key));
}

void class_refresh(lua_State *L, Vm *vm, Class *cls) { refresh_tree(L, vm, cls, 0); }

// ---- Assigning ----

// What is read from a class's members with no metatable asked, or needs more than a store, stays
// flat.
static bool may_be_variable(const char *key) {
  return strncmp(key, "__", 2) != 0 && hook_named(key) == HOOK_COUNT && !is_like_declaration(key);
}

// Enters the key among the variables of the record on top of the stack. True if the subclasses must
// hear of it: they have copies to drop, or do not yet reach this class's variables.
static bool add_variable(lua_State *L, int key) {
  int record = lua_gettop(L);
  bool is_news =
      push_from_part(L, record, CLASS_MEMBERS, key) != LUA_TNIL && !is_variable(L, record, key);
  if (lua_rawgeti(L, record, CLASS_VARIABLES) == LUA_TNIL) {
    is_news = true;
    lua_createtable(L, 1, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "__index");
    lua_rawseti(L, -2, VARIABLE_VALUES);
    lua_pushvalue(L, -1);
    lua_rawseti(L, record, CLASS_VARIABLES);
  }
  lua_rawgeti(L, -1, VARIABLE_VALUES);
  lua_pushvalue(L, key);
  lua_pushboolean(L, true); // until the refresh puts the value there
  lua_rawset(L, -3);
  lua_settop(L, record);
  return is_news;
}

void class_assign(lua_State *L, Vm *vm, Class *cls, int key, int value) {
  key = lua_absindex(L, key);
  value = lua_absindex(L, value);
  class_draft(L, vm, cls);
  push_class_record(L, vm, cls);
  lua_rawgeti(L, -1, CLASS_OWN);
  lua_pushvalue(L, key);
  lua_pushvalue(L, value);
  lua_rawset(L, -3);
  lua_pop(L, 1);
  bool is_data = script_class(cls)->has_subclasses && !lua_isfunction(L, value) &&
                 may_be_variable(key_text(L, key));
  if (is_data && !add_variable(L, key)) {
    refresh_class(L, vm, key);
  } else {
    refresh_tree(L, vm, cls, key);
  }
  lua_pop(L, 1);
}

bool has_builtin_node(lua_State *L, Vm *vm, const Class *cls, const char *name) {
  int top = lua_gettop(L);
  bool has = false;
  push_member(L, vm, cls, name);
  for (cls = vm->engine.builtin[cls->kind]; cls && !has; cls = cls->parent) {
    push_class_part(L, vm, cls, CLASS_OWN);
    lua_getfield(L, -1, name);
    has = lua_iscfunction(L, -1) && lua_rawequal(L, -1, top + 1);
  }
  lua_settop(L, top);
  return has && !is_reserved_name(name);
}
