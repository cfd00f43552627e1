// Copying a class's defaults onto an instance. Objects and classes are shared, and events are
// fresh.
#include "bindings/model/events.h"
#include "bindings/model/instances.h"

enum { MAX_DEFAULTS_DEPTH = 200, COPY_SLOTS = 10 };

typedef struct Copier {
  lua_State *L;
  Vm *vm;
  const Class *cls;
  int seen; // a slot for the table from originals to copies, which keeps shared parts shared
  int depth;
} Copier;

static void copy_into(Copier *copier, int from, int to, int old_keys);

static bool needs_copy(const Copier *copier, int index) {
  lua_State *L = copier->L;
  int type = lua_type(L, index);
  if (type == LUA_TUSERDATA) return is_event(L, index);
  return type == LUA_TTABLE && is_plain_table(L, copier->vm, index);
}

static void push_first_copy(Copier *copier, int original) {
  lua_State *L = copier->L;
  bool is_table = lua_istable(L, original);
  if (is_table) {
    lua_createtable(L, (int)lua_rawlen(L, original), 0);
  } else {
    push_new_event(L, copier->vm);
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

static bool has_key(lua_State *L, int table, int key) {
  lua_pushvalue(L, key);
  bool has = lua_rawget(L, table) != LUA_TNIL;
  lua_pop(L, 1);
  return has;
}

static void copy_into(Copier *copier, int from, int to, int old_keys) {
  lua_State *L = copier->L;
  luaL_checkstack(L, COPY_SLOTS, NULL);
  for (lua_pushnil(L); lua_next(L, from); lua_pop(L, 1)) {
    if (old_keys && (has_key(L, to, -2) || has_key(L, old_keys, -2))) continue;
    if (needs_copy(copier, -1)) replace_with_copy(copier);
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, to);
  }
}

void copy_defaults(lua_State *L, Vm *vm, Class *cls, int instance, int old_keys) {
  int top = lua_gettop(L);
  lua_pushnil(L);
  Copier copier = {L, vm, cls, top + 1, 0};
  push_class_part(L, vm, cls, CLASS_DEFAULTS);
  lua_Integer count = (lua_Integer)lua_rawlen(L, -1);
  for (lua_Integer i = 0; i < count; i++) {
    lua_rawgeti(L, top + 2, old_keys ? count - i : i + 1);
    copy_into(&copier, top + 3, instance, old_keys);
    lua_pop(L, 1);
  }
  lua_settop(L, top);
}

void copy_fields(lua_State *L, int from, int to) {
  for (lua_pushnil(L); lua_next(L, from);) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, to);
  }
}
