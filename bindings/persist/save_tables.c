// Lua tables to JSON and back.
#include "bindings/persist/storage.h"

#include <ctype.h>

// The least that a value adds to the file besides its indentation, so the estimate is never high.
enum { LEAST_BYTES = 2, LEVEL_SLOTS = 6, MAX_SHOWN_STEPS = 12 };

// ---- Checking ----

typedef struct Checker {
  lua_State *L;
  Vm *vm;
  const char *name;
  int outer_depth, depth;
  size_t bytes;
  const void *tables[MAX_SAVE_DEPTH + 1];
  int keys[MAX_SAVE_DEPTH + 1]; // their stack indices
} Checker;

static void push_step(lua_State *L, int key) {
  const char *text = to_text(L, key);
  if (lua_isinteger(L, key)) {
    lua_pushfstring(L, "[%I]", lua_tointeger(L, key));
  } else {
    lua_pushfstring(L, text && isalpha((unsigned char)*text) ? ".%s" : "[\"%s\"]",
                    lua_tostring(L, key));
  }
}

static _Noreturn void refuse(const Checker *checker, int steps, const char *cause) {
  lua_State *L = checker->L;
  luaL_checkstack(L, LEVEL_SLOTS, NULL);
  lua_pushstring(L, checker->name);
  for (int i = 0; i < steps; i++) {
    push_step(L, checker->keys[i]);
    lua_concat(L, 2);
  }
  raise_error(L, "cannot save %s: %s", lua_tostring(L, -1), cause);
}

static _Noreturn void refuse_value(const Checker *checker, const char *role, int index) {
  lua_State *L = checker->L;
  const char *given = push_description(L, checker->vm, index);
  bool is_plain = is_plain_table(L, checker->vm, index);
  refuse(checker, checker->depth,
         lua_pushfstring(L,
                         "%s %s%s, and a save holds only booleans, numbers, strings and plain "
                         "tables with string or integer keys",
                         role, given, is_plain && *role == 'i' ? " with a metatable" : ""));
}

static void count_bytes(Checker *checker, int index) {
  lua_State *L = checker->L;
  checker->bytes += lua_type(L, index) == LUA_TSTRING ? lua_rawlen(L, index) : 0;
  if (checker->bytes <= MAX_SAVE_BYTES) return;
  refuse(checker, 0,
         lua_pushfstring(L, "it would be larger than %d MiB, which is the limit",
                         MAX_SAVE_BYTES >> 20));
}

static void check_value(Checker *checker, int index);

static void enter_table(Checker *checker, int index) {
  lua_State *L = checker->L;
  const void *table = lua_topointer(L, index);
  for (int i = 0; i < checker->depth; i++) {
    if (checker->tables[i] == table) refuse(checker, checker->depth, "it is a cycle");
  }
  if (checker->outer_depth + checker->depth >= MAX_SAVE_DEPTH) {
    refuse(checker, MAX_SHOWN_STEPS,
           lua_pushfstring(L, "tables nest more than %d deep, which is the limit", MAX_SAVE_DEPTH));
  }
  checker->tables[checker->depth] = table;
}

static void check_table(Checker *checker, int index) {
  lua_State *L = checker->L;
  luaL_checkstack(L, LEVEL_SLOTS, NULL);
  if (lua_getmetatable(L, index)) refuse_value(checker, "it is", index);
  enter_table(checker, index);
  int key = checker->keys[checker->depth] = lua_gettop(L) + 1;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, key) != LUA_TSTRING && !lua_isinteger(L, key)) {
      refuse_value(checker, "one of its keys is", key);
    }
    checker->depth++;
    checker->bytes += LEAST_BYTES + 2 * (size_t)checker->depth;
    count_bytes(checker, key);
    check_value(checker, key + 1);
    checker->depth--;
  }
}

static void check_value(Checker *checker, int index) {
  int type = lua_type(checker->L, index);
  if (type == LUA_TTABLE) {
    check_table(checker, index);
  } else if (type == LUA_TSTRING) {
    count_bytes(checker, index);
  } else if (type != LUA_TNUMBER && type != LUA_TBOOLEAN) {
    refuse_value(checker, "it is", index);
  }
}

void check_saveable(lua_State *L, Vm *vm, int index, const char *name, int depth) {
  Checker checker = {.L = L, .vm = vm, .name = name, .outer_depth = depth};
  check_value(&checker, lua_absindex(L, index));
}

// ---- Encoding ----

static lua_Integer list_length(lua_State *L, int index) {
  lua_Integer length = (lua_Integer)lua_rawlen(L, index);
  lua_Integer count = 0;
  if (!length) return 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), count++) {
    lua_Integer key = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
    if (key >= 1 && key <= length) continue;
    lua_pop(L, 2);
    return 0;
  }
  return count == length ? length : 0;
}

static bool fill_list(lua_State *L, int index, lua_Integer length, json_t *list, Text *scratch) {
  for (lua_Integer i = 1; i <= length; i++) {
    lua_rawgeti(L, index, i);
    if (json_array_append_new(list, encode_value(L, lua_gettop(L), scratch))) return false;
    lua_pop(L, 1);
  }
  return true;
}

static bool fill_map(lua_State *L, int index, json_t *map, Text *scratch) {
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    Saved key = {.type = lua_isinteger(L, -2) ? SAVED_INTEGER : SAVED_STRING};
    if (key.type == SAVED_INTEGER) key.integer = lua_tointeger(L, -2);
    if (key.type == SAVED_STRING) key.bytes = lua_tolstring(L, -2, &key.length);
    json_t *value = encode_value(L, lua_gettop(L), scratch);
    if (json_object_set_new_nocheck(map, save_encode_key(key, scratch), value)) return false;
  }
  return true;
}

static json_t *encode_table(lua_State *L, int index, Text *scratch) {
  if (!lua_checkstack(L, LEVEL_SLOTS)) return NULL;
  int top = lua_gettop(L);
  lua_Integer length = list_length(L, index);
  json_t *table = length ? json_array() : json_object();
  bool is_filled =
      length ? fill_list(L, index, length, table, scratch) : fill_map(L, index, table, scratch);
  lua_settop(L, top);
  if (is_filled) return table;
  json_decref(table);
  return NULL;
}

json_t *encode_value(lua_State *L, int index, Text *scratch) {
  int type = lua_type(L, index);
  if (type == LUA_TTABLE) return encode_table(L, lua_absindex(L, index), scratch);
  if (type == LUA_TBOOLEAN) return json_boolean(lua_toboolean(L, index));
  if (lua_isinteger(L, index)) return json_integer(lua_tointeger(L, index));
  if (type == LUA_TNUMBER) return save_encode_float(lua_tonumber(L, index));
  size_t length = 0;
  const char *bytes = lua_tolstring(L, index, &length);
  return bytes ? save_encode_string(bytes, length, scratch) : json_null();
}

// ---- Decoding ----

static void push_decoded(lua_State *L, json_t *json, Text *scratch);

static void push_scalar(lua_State *L, Saved value) {
  switch (value.type) {
  case SAVED_BOOLEAN: lua_pushboolean(L, (int)value.integer); break;
  case SAVED_INTEGER: lua_pushinteger(L, value.integer); break;
  case SAVED_FLOAT: lua_pushnumber(L, value.number); break;
  case SAVED_STRING: lua_pushlstring(L, value.bytes, value.length); break;
  default: raise_memory(L); // the data has been checked, so only the scratch text can fail
  }
}

static void push_table(lua_State *L, json_t *json, Text *scratch) {
  luaL_checkstack(L, LEVEL_SLOTS, NULL);
  size_t length = json_array_size(json);
  lua_createtable(L, (int)length, (int)json_object_size(json));
  for (size_t i = 0; i < length; i++) {
    push_decoded(L, json_array_get(json, i), scratch);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
    push_scalar(L, save_decode_key(json_object_iter_key(at), scratch));
    push_decoded(L, json_object_iter_value(at), scratch);
    lua_rawset(L, -3);
  }
}

static void push_decoded(lua_State *L, json_t *json, Text *scratch) {
  Saved value = save_decode(json, scratch);
  if (value.type >= SAVED_LIST) {
    push_table(L, json, scratch);
  } else {
    push_scalar(L, value);
  }
}

int decode_storage(lua_State *L) {
  Storage *storage = lua_touserdata(L, 1);
  push_decoded(L, storage->data, &storage->scratch);
  return 1;
}
