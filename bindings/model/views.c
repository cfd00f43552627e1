// A view is an empty table, so that every assignment is noticed. Each has a metatable of its own,
// whose __index is a plain table of its contents, so reading a field calls no function. A reload
// swaps that table, and the view keeps its identity.
#include "bindings/model/views.h"

#include "base/hash_set.h"
#include "bindings/model/instances.h"
#include "bindings/model/order.h"

#include <string.h>

enum { VIEW_SLOTS = 8, METAMETHODS = 6 };

// A view's VIEW_MARK is the address of the item for its kind.
static const char MARKS[VIEW_LIST + 1] = {0};
// In the registry: name -> a list of the data tables that have it.
static const char NAMES_KEY = 0;

ViewKind view_kind(lua_State *L, int index) {
  if (!lua_istable(L, index) || !lua_getmetatable(L, index)) return VIEW_NONE;
  lua_rawgeti(L, -1, VIEW_MARK);
  uintptr_t kind = (uintptr_t)lua_touserdata(L, -1) - (uintptr_t)MARKS;
  lua_pop(L, 2);
  return kind <= VIEW_LIST ? (ViewKind)kind : VIEW_NONE;
}

int push_view_part(lua_State *L, int view, ViewPart part) {
  if (!lua_getmetatable(L, view)) return lua_pushnil(L), LUA_TNIL;
  int type = lua_rawgeti(L, -1, part);
  lua_remove(L, -2);
  return type;
}

void set_view_part(lua_State *L, int view, ViewPart part) {
  if (lua_getmetatable(L, view)) {
    lua_insert(L, -2);
    lua_rawseti(L, -2, part);
  }
  lua_pop(L, 1);
}

int push_view_contents(lua_State *L, int view) {
  if (!lua_getmetatable(L, view)) return lua_pushnil(L), LUA_TNIL;
  int type = lua_getfield(L, -1, "__index");
  lua_remove(L, -2);
  return type;
}

void unwrap_view(lua_State *L, int index) {
  if (!view_kind(L, index)) return;
  index = lua_absindex(L, index);
  int top = lua_gettop(L);
  luaL_checkstack(L, VIEW_SLOTS, NULL);
  if (push_view_contents(L, index) == LUA_TTABLE) {
    lua_newtable(L);
    copy_fields(L, top + 1, top + 2);
    lua_replace(L, index);
  }
  lua_settop(L, top);
}

const char *push_view_name(lua_State *L, int view) {
  luaL_checkstack(L, VIEW_SLOTS, NULL);
  ViewKind kind = view_kind(L, view);
  lua_pushvalue(L, view);
  int next = lua_gettop(L);
  push_view_part(L, next, VIEW_NAME);
  for (; kind > VIEW_TABLE; kind--) {
    push_view_part(L, next, VIEW_OWNER);
    lua_replace(L, next);
    push_view_part(L, next, VIEW_NAME);
    lua_pushstring(L, kind == VIEW_LIST ? "." : ":");
    lua_rotate(L, -3, -1);
    lua_concat(L, 3);
  }
  lua_remove(L, next);
  return lua_tostring(L, -1);
}

uint64_t view_lineage_hash(lua_State *L, int view) {
  uint64_t hash = 0;
  ViewKind kind = view_kind(L, view);
  lua_pushvalue(L, view);
  for (; kind > VIEW_TABLE; kind--) {
    push_view_part(L, -1, VIEW_OWNER);
    lua_remove(L, -2);
    if (push_view_part(L, -1, VIEW_NAME) == LUA_TSTRING) {
      hash = hash_mix(hash) ^ hash_bytes(lua_tostring(L, -1), lua_rawlen(L, -1));
    }
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  return hash;
}

// ---- Metamethods ----

static ViewKind check_view(lua_State *L) {
  ViewKind kind = view_kind(L, 1);
  luaL_argexpected(L, kind, 1, "a data table or a part of one");
  return kind;
}

static int refuse_assignment(lua_State *L) {
  check_view(L);
  return luaL_error(L, "%s is read-only; edit the sheet, or change a copy", push_view_name(L, 1));
}

static int show(lua_State *L) {
  check_view(L);
  push_view_name(L, 1);
  return 1;
}

static int count(lua_State *L) {
  if (check_view(L) == VIEW_TABLE) {
    push_view_part(L, 1, SHEET_ORDER);
  } else {
    push_view_contents(L, 1);
  }
  lua_pushinteger(L, (lua_Integer)lua_rawlen(L, -1));
  return 1;
}

// An iterator's upvalues. A loop goes on over what it began with, whatever is reloaded meanwhile.
enum { STEPS_TAKEN = 1, STEPS, CONTENTS };

static bool push_next_step(lua_State *L) {
  lua_Integer step = lua_tointeger(L, lua_upvalueindex(STEPS_TAKEN)) + 1;
  lua_pushinteger(L, step);
  lua_replace(L, lua_upvalueindex(STEPS_TAKEN));
  return lua_geti(L, lua_upvalueindex(STEPS), step) != LUA_TNIL;
}

static int next_row(lua_State *L) {
  if (!push_next_step(L)) return 1;
  push_view_part(L, -1, VIEW_NAME);
  lua_insert(L, -2);
  return 2;
}

static int next_field(lua_State *L) {
  if (!push_next_step(L)) return 1;
  lua_pushvalue(L, -1);
  lua_gettable(L, lua_upvalueindex(CONTENTS));
  return 2;
}

static int iterate(lua_State *L) {
  bool is_table = check_view(L) == VIEW_TABLE;
  lua_pushinteger(L, 0);
  if (is_table) push_view_part(L, 1, SHEET_ORDER);
  luaL_argexpected(L, push_view_contents(L, 1) == LUA_TTABLE, 1, "a data table or a part of one");
  if (!is_table) {
    push_ordered_keys(L, vm_find(L), -1);
    lua_insert(L, -2);
  }
  lua_pushcclosure(L, is_table ? next_row : next_field, CONTENTS);
  lua_pushvalue(L, 1);
  return 2;
}

void push_view(lua_State *L, ViewKind kind, int owner, int name) {
  static const luaL_Reg FUNCTIONS[] = {{"__newindex", refuse_assignment},
                                       {"__tostring", show},
                                       {"__len", count},
                                       {"__pairs", iterate}};
  lua_newtable(L);
  lua_createtable(L, kind == VIEW_TABLE ? SHEET_PART_COUNT : VIEW_NAME, METAMETHODS);
  // This one goes in first, so that no other key stands in the way of each read.
  lua_pushboolean(L, false);
  lua_setfield(L, -2, "__index");
  lua_pushboolean(L, false);
  lua_setfield(L, -2, "__metatable");
  for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
    lua_pushcfunction(L, FUNCTIONS[i].func);
    lua_setfield(L, -2, FUNCTIONS[i].name);
  }
  lua_pushlightuserdata(L, (void *)&MARKS[kind]);
  lua_rawseti(L, -2, VIEW_MARK);
  lua_pushvalue(L, owner);
  lua_rawseti(L, -2, VIEW_OWNER);
  lua_pushvalue(L, name);
  lua_rawseti(L, -2, VIEW_NAME);
  lua_setmetatable(L, -2);
}

// ---- By name ----

void push_registry_table(lua_State *L, const void *key) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, key) == LUA_TTABLE) return;
  lua_newtable(L);
  lua_copy(L, -1, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

void name_data_table(lua_State *L, int table) {
  int top = lua_gettop(L);
  push_registry_table(L, &NAMES_KEY);
  push_view_part(L, table, VIEW_NAME);
  luaL_getsubtable(L, top + 1, lua_tostring(L, -1));
  lua_pushvalue(L, table);
  append(L, top + 3);
  lua_settop(L, top);
}

int push_data_table_named(lua_State *L, int name, const char *folder) {
  name = lua_absindex(L, name);
  luaL_checkstack(L, VIEW_SLOTS, NULL);
  push_registry_table(L, &NAMES_KEY);
  int found = lua_gettop(L), namesakes = found + 1;
  lua_pushvalue(L, name);
  lua_Integer total = lua_rawget(L, found) == LUA_TTABLE ? (lua_Integer)lua_rawlen(L, -1) : 0;
  if (total) lua_pushboolean(L, false);
  lua_copy(L, -1, found);
  for (lua_Integer i = 1; i <= total; i++, lua_settop(L, namesakes)) {
    lua_rawgeti(L, namesakes, i);
    push_view_part(L, -1, SHEET_FOLDER);
    if (total == 1 || (folder && !strcmp(folder, lua_tostring(L, -1)))) lua_copy(L, -2, found);
  }
  lua_settop(L, found);
  return lua_type(L, found);
}
