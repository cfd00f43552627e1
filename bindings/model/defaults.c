// Copying a class's defaults onto an instance. Events are made afresh and tables are copied, but
// for those whose identity matters: objects, classes of any class library, rows of data tables
// and registered values.
//
// A class that has declared no defaults still shows a table under that name, so that
// `Boss.defaults.hp = 99` works. The table is empty. Its metatable reads the ancestors' defaults,
// and writes to the class's edits, which then count as its declaration.
#include "bindings/model/defaults.h"
#include "bindings/model/events.h"
#include "bindings/model/instances.h"
#include "bindings/model/pairs.h"
#include "bindings/model/registered.h"

enum { MAX_DEFAULTS_DEPTH = 200, COPY_SLOTS = 10 };

// As a light userdata among the edits, it stands for a default that was set to nil.
static const char REMOVED = 0;

// The key of the class's record in the metatable of its inherited defaults.
enum { VIEWED_RECORD = 1 };

typedef struct Copier {
  lua_State *L;
  Vm *vm;
  const Class *cls;
  int seen; // a slot for the table from originals to copies, which keeps shared parts shared
  int depth;
  int owner; // the index of the instance, or 0
} Copier;

static void copy_into(Copier *copier, int from, int to, int old_keys);

static bool is_removal(lua_State *L, int index) { return lua_touserdata(L, index) == &REMOVED; }

static bool has_own_field(lua_State *L, int table, const char *key) {
  lua_pushstring(L, key);
  bool has = lua_rawget(L, table) != LUA_TNIL;
  lua_pop(L, 1);
  return has;
}

static bool needs_copy(const Copier *copier, int index) {
  lua_State *L = copier->L;
  int type = lua_type(L, index);
  if (LIKELY(type != LUA_TTABLE && type != LUA_TUSERDATA)) return false;
  index = lua_absindex(L, index);
  if (is_registered(L, copier->vm, index)) return false;
  if (type == LUA_TUSERDATA) return is_event(L, index);
  return is_plain_table(L, copier->vm, index) && !has_own_field(L, index, "__index") &&
         !has_own_field(L, index, "__instanceDict");
}

static void push_first_copy(Copier *copier, int original) {
  lua_State *L = copier->L;
  bool is_table = lua_istable(L, original);
  if (is_table) {
    lua_createtable(L, (int)lua_rawlen(L, original), 0);
  } else {
    push_new_event(L, copier->vm, copier->owner);
  }
  lua_pushvalue(L, original);
  lua_pushvalue(L, -2);
  lua_rawset(L, copier->seen);
  if (!is_table) return;
  if (++copier->depth > MAX_DEFAULTS_DEPTH) {
    raise_error(L, "%s.defaults nests more than %d deep, which is the limit",
                copier->cls->name->text, MAX_DEFAULTS_DEPTH);
  }
  copy_into(copier, original, lua_gettop(L), 0);
  copier->depth--;
  if (lua_getmetatable(L, original)) lua_setmetatable(L, -2);
}

static void replace_with_copy(Copier *copier) {
  lua_State *L = copier->L;
  int original = lua_gettop(L);
  if (lua_isnil(L, copier->seen)) {
    lua_createtable(L, 0, 4);
    lua_replace(L, copier->seen);
  }
  lua_pushvalue(L, original);
  if (lua_rawget(L, copier->seen) == LUA_TNIL) push_first_copy(copier, original);
  lua_replace(L, original);
  lua_settop(L, original);
}

static void copy_into(Copier *copier, int from, int to, int old_keys) {
  lua_State *L = copier->L;
  luaL_checkstack(L, COPY_SLOTS, NULL);
  for (lua_pushnil(L); lua_next(L, from); lua_pop(L, 1)) {
    if (old_keys && (has_key(L, to, -2) || has_key(L, old_keys, -2))) continue;
    if (needs_copy(copier, -1)) replace_with_copy(copier);
    if (UNLIKELY(is_removal(L, -1))) {
      lua_pop(L, 1);
      lua_pushnil(L);
    }
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, to);
  }
}

int push_own_defaults(lua_State *L, Vm *vm, const Class *cls) {
  push_class_part(L, vm, cls, CLASS_OWN);
  int type = lua_getfield(L, -1, "defaults");
  lua_replace(L, -2);
  if (type == LUA_TTABLE) return type;
  lua_pop(L, 1);
  return push_class_part(L, vm, cls, CLASS_DEFAULT_EDITS);
}

lua_Integer push_default_tables(lua_State *L, Vm *vm, const Class *cls) {
  lua_newtable(L);
  int list = lua_gettop(L);
  for (; cls; cls = cls->parent) {
    luaL_checkstack(L, COPY_SLOTS, NULL);
    if (push_own_defaults(L, vm, cls) == LUA_TNIL) lua_pop(L, 1);
  }
  while (lua_gettop(L) > list) append(L, list);
  return (lua_Integer)lua_rawlen(L, list);
}

static void copy_all(lua_State *L, Vm *vm, Class *cls, int instance, int to, int old_keys) {
  int top = lua_gettop(L);
  lua_pushnil(L);
  Copier copier = {L, vm, cls, top + 1, 0, instance};
  push_class_part(L, vm, cls, CLASS_DEFAULTS);
  lua_Integer count = (lua_Integer)lua_rawlen(L, -1);
  for (lua_Integer i = 0; i < count; i++) {
    lua_rawgeti(L, top + 2, old_keys ? count - i : i + 1);
    copy_into(&copier, top + 3, to, old_keys);
    lua_pop(L, 1);
  }
  lua_settop(L, top);
}

void copy_defaults(lua_State *L, Vm *vm, Class *cls, int instance, int old_keys) {
  copy_all(L, vm, cls, instance, instance, old_keys);
}

void copy_defaults_for(lua_State *L, Vm *vm, Class *cls, int instance, int to) {
  copy_all(L, vm, cls, instance, to, 0);
}

void copy_fields(lua_State *L, int from, int to) {
  for (lua_pushnil(L); lua_next(L, from);) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, to);
  }
}

// ---- The defaults of a class that has declared none ----

// The class whose inherited defaults are at that index, or NULL.
static Class *viewed_class(lua_State *L, Vm *vm, int index) {
  int top = lua_gettop(L);
  bool has_record = lua_istable(L, index) && lua_getmetatable(L, index) &&
                    lua_rawgeti(L, -1, VIEWED_RECORD) == LUA_TTABLE &&
                    lua_rawgeti(L, -1, CLASS_INHERITED_DEFAULTS) && lua_rawequal(L, -1, index);
  Class *cls = has_record ? class_of_record(L, vm, top + 2) : NULL;
  lua_settop(L, top);
  return cls;
}

static Class *check_viewed_class(lua_State *L, Vm *vm) {
  Class *cls = viewed_class(L, vm, 1);
  if (!cls) raise_self(L, "a class's defaults");
  return cls;
}

// Pops a value into the class's edits.
static void edit(lua_State *L, Vm *vm, Class *cls, int key) {
  int value = lua_gettop(L);
  push_class_record(L, vm, cls);
  push_subtable(L, value + 1, CLASS_DEFAULT_EDITS);
  lua_pushvalue(L, key);
  lua_pushvalue(L, value);
  lua_rawset(L, -3);
  note_place(L, vm, cls, "defaults");
  lua_pushliteral(L, "defaults");
  class_refresh_member(L, vm, cls, -1);
  lua_settop(L, value - 1);
}

// An ancestor's table is given as a copy that the class keeps, so a change inside it spares them
// too.
static void push_default(lua_State *L, Vm *vm, Class *cls, int key) {
  int top = lua_gettop(L);
  const Class *giver = cls;
  for (; giver; giver = giver->parent, lua_settop(L, top)) {
    if (push_own_defaults(L, vm, giver) == LUA_TNIL) continue;
    lua_pushvalue(L, key);
    if (lua_rawget(L, -2) != LUA_TNIL) break;
  }
  if (!giver || is_removal(L, -1)) {
    lua_settop(L, top);
    lua_pushnil(L);
    return;
  }
  lua_pushnil(L);
  lua_replace(L, top + 1);
  Copier copier = {L, vm, cls, top + 1, 0, 0};
  if (giver != cls && lua_istable(L, -1) && needs_copy(&copier, -1)) {
    replace_with_copy(&copier);
    lua_pushvalue(L, -1);
    edit(L, vm, cls, key);
  }
  lua_replace(L, top + 1);
}

// Pushes a plain table of all the class's defaults.
static void push_all_defaults(lua_State *L, Vm *vm, Class *cls) {
  lua_newtable(L);
  int all = lua_gettop(L);
  push_default_tables(L, vm, cls);
  for (lua_Integer i = 1; lua_rawgeti(L, all + 1, i) != LUA_TNIL; i++, lua_pop(L, 1))
    copy_fields(L, all + 2, all);
  lua_settop(L, all);
  for (lua_pushnil(L); lua_next(L, all); lua_rawset(L, all)) {
    lua_copy(L, -2, -1);
    push_default(L, vm, cls, all + 1);
  }
}

static int read_default(lua_State *L) {
  lua_settop(L, 2);
  push_default(L, vm_of(L), check_viewed_class(L, vm_of(L)), 2);
  return 1;
}

static int write_default(lua_State *L) {
  Class *cls = check_viewed_class(L, vm_of(L));
  lua_settop(L, 3);
  if (lua_isnil(L, 3)) lua_pushlightuserdata(L, (void *)&REMOVED);
  edit(L, vm_of(L), cls, 2);
  return 0;
}

static int list_defaults(lua_State *L) {
  push_ordered_next(L, vm_of(L));
  push_all_defaults(L, vm_of(L), check_viewed_class(L, vm_of(L)));
  return 2;
}

void add_inherited_defaults(lua_State *L, Vm *vm, int record) {
  static const char *const EVENTS[] = {"__index", "__newindex", "__pairs"};
  lua_newtable(L);
  lua_createtable(L, 1, COUNT_OF(EVENTS) + 1);
  lua_pushvalue(L, record);
  lua_rawseti(L, -2, VIEWED_RECORD);
  for (int i = 0; i < (int)COUNT_OF(EVENTS); i++) {
    vm_push(L, vm, FUNCTION_READ_DEFAULT + i);
    lua_setfield(L, -2, EVENTS[i]);
  }
  lua_pushboolean(L, false);
  lua_setfield(L, -2, "__metatable");
  lua_setmetatable(L, -2);
  lua_rawseti(L, record, CLASS_INHERITED_DEFAULTS);
}

bool accept_defaults(lua_State *L, Vm *vm, const Class *cls, int value) {
  Class *viewed = viewed_class(L, vm, value);
  if (viewed == cls) return false;
  if (viewed) {
    push_all_defaults(L, vm, viewed);
    lua_replace(L, value);
  }
  push_class_record(L, vm, cls);
  lua_pushnil(L);
  lua_rawseti(L, -2, CLASS_DEFAULT_EDITS);
  lua_pop(L, 1);
  return true;
}

void open_defaults(lua_State *L, Vm *vm) {
  static const lua_CFunction FUNCTIONS[] = {read_default, write_default, list_defaults};
  for (int i = 0; i < (int)COUNT_OF(FUNCTIONS); i++) {
    push_function(L, vm, "defaults", FUNCTIONS[i], 0);
    vm_shelve(L, vm, FUNCTION_READ_DEFAULT + i);
  }
}
