// The walk goes straight from Lua's tables to the writer. It recurses only INLINE_DEPTH deep: a
// table below that is postponed, and starts again at the top. Keys go in the order of order.h, so
// the same values give the same bytes in any process.
//
// A finalizer may run, and change a table, whenever Lua allocates. So a table's keys are gathered
// before any of its values is encoded, and whatever the writer knows by its address is held.
#include "bindings/persist/encoder.h"

#include "bindings/model/arguments.h"
#include "bindings/model/instances.h"
#include "bindings/model/order.h"
#include "bindings/model/registered.h"
#include "bindings/model/views.h"
#include "bindings/persist/class_names.h"
#include "bindings/persist/saved_rows.h"
#include "store/numbers.h"

#include <ctype.h>

enum { FEW_KEYS = 32, LEVEL_SLOTS = 2 * FEW_KEYS + LUA_MINSTACK, PATH_END_BYTES = 80 };

static void release_encoder(Owner *owner) {
  writer_free(&((Encoder *)owner)->writer);
  text_free(&((Encoder *)owner)->paths);
}

Encoder *push_encoder(lua_State *L, Vm *vm) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  Encoder *encoder = push_owner(L, vm, sizeof *encoder, 0, release_encoder);
  encoder->writer.text.memory = encoder->paths.memory = vm->engine.memory;
  encoder->L = L;
  encoder->vm = vm;
  lua_toclose(L, -1);
  lua_newtable(L);
  encoder->held = lua_gettop(L);
  encoder->classes = encoder->held + 1;
  vm_push(L, vm, TABLE_REGISTERED);
  lua_pushnil(L);
  encoder->has_registered = lua_next(L, -2);
  lua_settop(L, encoder->held);
  lua_pushnil(L);
  return encoder;
}

// ---- Paths and refusals ----

static void add_position(lua_Integer position, Text *path) {
  char spelling[MAX_NUMBER_LENGTH + 2] = "[";
  char *end = spell_integer(spelling + 1, position);
  *end++ = ']';
  text_add_bytes(path, spelling, (size_t)(end - spelling));
}

static void add_step(const Encoder *encoder, const PathStep *step, bool is_first, Text *path) {
  lua_State *L = encoder->L;
  if (step->name) {
    text_add(path, step->name);
  } else if (!step->key) {
    if (step->position) add_position(step->position, path);
  } else if (lua_isinteger(L, step->key)) {
    add_position(lua_tointeger(L, step->key), path);
  } else if (lua_type(L, step->key) == LUA_TSTRING) {
    size_t length = 0;
    const char *key = lua_tolstring(L, step->key, &length);
    bool is_word = isalpha((unsigned char)*key) || *key == '_';
    text_add(path, !is_word ? "[\"" : is_first ? "" : ".");
    text_add_printable(path, key, length < PATH_END_BYTES ? length : PATH_END_BYTES, "\\n");
    text_add(path, is_word ? "" : "\"]");
  } else {
    const Object *object = to_object(L, encoder->vm, step->key);
    text_add(path, "[");
    if (object) object_add_name(object, path);
    if (!object) text_format(path, "a %s", luaL_typename(L, step->key));
    text_add(path, "]");
  }
}

static bool is_inside_character(char byte) { return (byte & 0xc0) == 0x80; }

// A long path loses its middle, or those of a chain would take room in the square of its length.
static void add_path(const Encoder *encoder, Text *text) {
  size_t start = text->length;
  int first = LARGER(encoder->step_count - 1, 0);
  while (first && !encoder->steps[first].name) first--;
  for (int i = first; i < encoder->step_count; i++) {
    add_step(encoder, &encoder->steps[i], text->length == start, text);
  }
  if (text->failed || text->length - start <= (size_t)3 * PATH_END_BYTES) return;
  char *cut = text->bytes + start + PATH_END_BYTES;
  char *tail = text->bytes + text->length - PATH_END_BYTES;
  for (int i = 0; i < 3 && is_inside_character(*cut); i++) cut--;
  while (is_inside_character(*tail)) tail++;
  cut = stpcpy(cut, "...");
  memmove(cut, tail, strlen(tail) + 1);
  text->length -= (size_t)(tail - cut);
}

void encode_refusal(Encoder *encoder, const char *cause) {
  lua_State *L = encoder->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  Text refusal = {.memory = encoder->vm->engine.memory};
  add_path(encoder, &refusal);
  text_format(&refusal, ": %s", cause);
  push_text(L, &refusal);
  if (!encoder->refusals) raise_error(L, "cannot save %s", lua_tostring(L, -1));
  append(L, encoder->refusals);
  write_null(&encoder->writer);
}

static void refuse_value(Encoder *encoder, int index, const char *role) {
  lua_State *L = encoder->L;
  const char *advice = ", which a save cannot hold";
  if (is_plain_table(L, encoder->vm, index)) {
    advice = " with a metatable; give that metatable a name with wh.register";
  } else if (lua_isfunction(L, index)) {
    advice = ", which a save can hold only by a name from wh.register";
  } else if (!encoder->extension && class_of_instance(L, encoder->vm, index)) {
    advice = ", which only a checkpoint can hold";
  }
  const char *given = push_description(L, encoder->vm, index);
  encode_refusal(encoder, lua_pushfstring(L, "%s %s%s", role, given, advice));
}

// ---- A table's contents ----

static void encode_reference(Encoder *encoder, int index, const char *role);

HOT_INLINE void encode_typed(Encoder *encoder, int index, int type, const char *role) {
  lua_State *L = encoder->L;
  if (type == LUA_TNUMBER && lua_isinteger(L, index)) {
    write_integer(&encoder->writer, lua_tointeger(L, index));
  } else if (type == LUA_TNUMBER) {
    write_float(&encoder->writer, lua_tonumber(L, index));
  } else if (type == LUA_TSTRING) {
    size_t length = 0;
    const char *bytes = lua_tolstring(L, index, &length);
    write_string(&encoder->writer, bytes, length);
  } else if (type == LUA_TBOOLEAN) {
    write_boolean(&encoder->writer, lua_toboolean(L, index));
  } else if (type == LUA_TNIL) {
    encode_refusal(encoder, "it was removed while the save was being made");
  } else {
    encode_reference(encoder, index, role);
  }
}

// The caller takes it off again, by lowering step_count.
HOT_INLINE PathStep *begin_step(Encoder *encoder) {
  if (UNLIKELY(encoder->step_count == MAX_PATH_STEPS)) {
    raise_error(encoder->L, "cannot save values that nest more than %d deep", MAX_PATH_STEPS);
  }
  PathStep *step = &encoder->steps[encoder->step_count++];
  *step = (PathStep){0};
  return step;
}

// The table's length if its keys are 1 to that, else 0.
static lua_Integer list_length(lua_State *L, int table) {
  lua_Integer length = (lua_Integer)lua_rawlen(L, table), count = 0;
  if (!length) return 0;
  for (lua_pushnil(L); lua_next(L, table); count++) {
    lua_pop(L, 1);
    lua_Integer key = lua_isinteger(L, -1) ? lua_tointeger(L, -1) : 0;
    if (key < 1 || key > length) return 0;
  }
  return count == length ? length : 0;
}

static void encode_list(Encoder *encoder, int table, lua_Integer length) {
  lua_State *L = encoder->L;
  int top = lua_gettop(L);
  PathStep *step = begin_step(encoder);
  write_list_start(&encoder->writer);
  for (step->position = 1; step->position <= length; step->position++) {
    encode_typed(encoder, top + 1, lua_rawgeti(L, table, step->position), "it is");
    lua_settop(L, top);
  }
  write_list_end(&encoder->writer);
  encoder->step_count--;
}

HOT_INLINE bool is_skipped(lua_State *L, int skipped, int key) {
  if (!skipped) return false;
  lua_pushvalue(L, key);
  bool is_there = lua_rawget(L, skipped) != LUA_TNIL;
  lua_pop(L, 1);
  return is_there;
}

HOT_INLINE bool is_plain_key(lua_State *L, int key) {
  return lua_type(L, key) == LUA_TSTRING || lua_isinteger(L, key);
}

// The usual table has a few plain keys, which go on the stack with their values and need no
// allocation. False, with nothing written, for any other table.
static bool encode_small_map(Encoder *encoder, int table, int skipped) {
  lua_State *L = encoder->L;
  SortKey keys[FEW_KEYS], spare[FEW_KEYS];
  size_t count = 0;
  int key = lua_gettop(L) + 1;
  for (lua_pushnil(L); lua_next(L, table); key += 2) {
    if (count == FEW_KEYS || !is_plain_key(L, key)) return false;
    if (is_skipped(L, skipped, key)) {
      lua_pop(L, 1);
      key -= 2;
      continue;
    }
    keys[count++] = sort_key_of(L, encoder->vm, key, (uint32_t)key);
    lua_pushvalue(L, key);
  }
  sort_keys(keys, count, spare);
  PathStep *step = begin_step(encoder);
  write_map_start(&encoder->writer);
  for (const SortKey *next = keys; next < keys + count; next++) {
    key = step->key = (int)next->place;
    if (next->bytes) write_string_key(&encoder->writer, next->bytes, next->length);
    if (!next->bytes) write_integer_key(&encoder->writer, lua_tointeger(L, key));
    encode_typed(encoder, key + 1, lua_type(L, key + 1), "it is");
  }
  write_map_end(&encoder->writer);
  encoder->step_count--;
  return true;
}

// ---- Keys that have no order of their own ----

// A number that depends only on what the value holds, `depth` tables deep, and not on addresses.
// Values that have been met count by their turn, and are not looked into.
static uint64_t fingerprint(Encoder *encoder, int index, int depth) {
  lua_State *L = encoder->L;
  SortKey key = sort_key_of(L, encoder->vm, index, 0);
  if (key.rank == RANK_OBJECT) return class_of_instance(L, encoder->vm, index)->name->node.hash;
  if (key.rank != RANK_OTHER)
    return hash_mix(key.major + key.rank) ^ hash_bytes(key.bytes, key.length);
  const MapEntry *met = map_find(&encoder->writer.numbers, (uintptr_t)lua_topointer(L, index));
  if (met) return met->number;
  uint64_t sum = 0;
  if (!depth || !lua_istable(L, index)) return sum;
  int top = lua_gettop(L), count = 0;
  for (lua_pushnil(L); count++ <= FEW_KEYS && lua_next(L, index); lua_pop(L, 1)) {
    sum += hash_mix(hash_mix(fingerprint(encoder, top + 1, depth - 1)) +
                    fingerprint(encoder, top + 2, depth - 1));
  }
  lua_settop(L, top);
  return count > FEW_KEYS ? 0 : sum;
}

static SortKey sort_key_by_contents(Encoder *encoder, int table, int key, uint32_t place) {
  lua_State *L = encoder->L;
  const Extension *extension = encoder->extension;
  uint64_t rank = extension->rank_key ? extension->rank_key(encoder, key) : 0;
  lua_pushvalue(L, key);
  lua_rawget(L, table);
  return (SortKey){rank ? rank : fingerprint(encoder, key, 2),
                   fingerprint(encoder, lua_gettop(L), 2), .place = place};
}

// order.h leaves such keys at the end of the list, by address. Here they go by when they were met
// or else by what they hold, and then by their values.
static void reorder_last_keys(Encoder *encoder, int table, int keys, lua_Integer first) {
  lua_State *L = encoder->L;
  size_t count = lua_rawlen(L, keys) + 1 - (size_t)first;
  SortKey *sorted = lua_newuserdatauv(L, 2 * count * sizeof *sorted, 0);
  lua_createtable(L, (int)count, 0);
  int copy = lua_gettop(L);
  for (uint32_t i = 0; i < count; i++) {
    lua_rawgeti(L, keys, first + i);
    sorted[i] = sort_key_by_contents(encoder, table, copy + 1, i + 1);
    lua_settop(L, copy + 1);
    lua_rawseti(L, copy, i + 1);
  }
  sort_keys(sorted, count, sorted + count);
  for (uint32_t i = 0; i < count; i++) {
    lua_rawgeti(L, copy, sorted[i].place);
    lua_rawseti(L, keys, first + i);
  }
  lua_pop(L, 2);
}

static bool has_no_order(Encoder *encoder, int key) {
  return !is_plain_key(encoder->L, key) &&
         sort_key_of(encoder->L, encoder->vm, key, 0).rank == RANK_OTHER;
}

// ---- Any other table ----

static void encode_plain_key(Encoder *encoder, int key) {
  size_t length = 0;
  if (lua_isinteger(encoder->L, key)) {
    write_integer_key(&encoder->writer, lua_tointeger(encoder->L, key));
  } else {
    const char *bytes = lua_tolstring(encoder->L, key, &length);
    write_string_key(&encoder->writer, bytes, length);
  }
}

static void encode_any_key(Encoder *encoder, int key) {
  lua_State *L = encoder->L;
  if (encoder->extension || is_plain_key(L, key) ||
      sort_key_of(L, encoder->vm, key, 0).rank == RANK_NAMED ||
      is_registered(L, encoder->vm, key)) {
    encode_typed(encoder, key, lua_type(L, key), "one of its keys is");
    return;
  }
  encode_refusal(encoder, lua_pushfstring(L,
                                          "one of its keys is %s, and a save's keys are strings, "
                                          "integers, classes, rows and registered values",
                                          push_description(L, encoder->vm, key)));
}

// Pushes the keys in order, and says whether all are plain.
static bool push_keys(Encoder *encoder, int table) {
  lua_State *L = encoder->L;
  lua_Integer count = push_ordered_keys(L, encoder->vm, table), unordered = 0;
  int keys = lua_gettop(L);
  bool are_plain = true;
  for (lua_Integer i = 1; i <= count && !unordered; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, keys, i);
    if (is_plain_key(L, keys + 1)) continue;
    are_plain = false;
    if (has_no_order(encoder, keys + 1)) unordered = i;
  }
  if (unordered && encoder->extension) reorder_last_keys(encoder, table, keys, unordered);
  return are_plain;
}

static void encode_large_map(Encoder *encoder, int table, int skipped) {
  lua_State *L = encoder->L;
  Writer *writer = &encoder->writer;
  bool is_map = push_keys(encoder, table);
  int keys = lua_gettop(L), key = keys + 1;
  if (!is_map) write_special_start(writer, "pairs");
  (is_map ? write_map_start : write_list_start)(writer);
  for (lua_Integer i = 1; lua_rawgeti(L, keys, i) != LUA_TNIL; i++, lua_settop(L, keys)) {
    lua_pushvalue(L, key);
    int type = lua_rawget(L, table);
    if (type == LUA_TNIL || is_skipped(L, skipped, key)) continue;
    (is_map ? encode_plain_key : encode_any_key)(encoder, key);
    begin_step(encoder)->key = key;
    encode_typed(encoder, key + 1, type, "it is");
    encoder->step_count--;
  }
  (is_map ? write_map_end : write_list_end)(writer);
  if (!is_map) write_special_end(writer);
}

static void encode_entries(Encoder *encoder, int table, int skipped) {
  lua_State *L = encoder->L;
  int top = lua_gettop(L);
  luaL_checkstack(L, LEVEL_SLOTS, NULL);
  lua_Integer length = skipped ? 0 : list_length(L, table);
  if (length) {
    encode_list(encoder, table, length);
  } else if (!encode_small_map(encoder, table, skipped)) {
    lua_settop(L, top);
    encode_large_map(encoder, table, skipped);
  }
  lua_settop(L, top);
}

// ---- Values with an identity ----

static uint32_t meet(Encoder *encoder, int index) {
  uint32_t number = writer_meet(&encoder->writer, lua_topointer(encoder->L, index));
  if (!number) return 0;
  lua_pushvalue(encoder->L, index);
  lua_rawseti(encoder->L, encoder->held, number);
  return number;
}

static void postpone(Encoder *encoder, uint32_t number) {
  add_path(encoder, &encoder->paths);
  text_add_bytes(&encoder->paths, "", 1);
  if (encoder->paths.failed) raise_memory(encoder->L);
  writer_postpone(&encoder->writer, number);
}

// Pushes the name of the table's metatable, or nil if it has none. False for any other value, with
// nothing pushed.
static bool push_metatable_name(Encoder *encoder, int index) {
  lua_State *L = encoder->L;
  if (!lua_istable(L, index)) return false;
  if (!lua_getmetatable(L, index)) {
    lua_pushnil(L);
    return true;
  }
  bool has_name = encoder->has_registered && push_registered_name(L, encoder->vm, -1);
  lua_remove(L, has_name ? -2 : -1);
  return has_name;
}

// What push_metatable_name gave is on top.
static void encode_table(Encoder *encoder, int table) {
  size_t length = 0;
  const char *name = lua_tolstring(encoder->L, -1, &length);
  if (name) write_metatable_start(&encoder->writer, name, length);
  encode_entries(encoder, table, 0);
  if (name) write_special_end(&encoder->writer);
}

// Keys with no order of their own are best sorted late, once most of them have been met.
static bool is_better_late(Encoder *encoder, int table) {
  lua_State *L = encoder->L;
  if (encoder->step_count > INLINE_DEPTH) return true;
  if (!encoder->extension) return false;
  int top = lua_gettop(L);
  bool is_unordered = false;
  for (lua_pushnil(L); !is_unordered && lua_next(L, table); lua_pop(L, 1)) {
    is_unordered = has_no_order(encoder, top + 1);
  }
  lua_settop(L, top);
  return is_unordered;
}

static void encode_table_once(Encoder *encoder, int table) {
  uint32_t number = meet(encoder, table);
  if (number && is_better_late(encoder, table)) {
    postpone(encoder, number);
  } else if (number) {
    write_met_start(&encoder->writer, number);
    encode_table(encoder, table);
    write_met_end(&encoder->writer, number);
  }
}

// The name is at that index.
static void write_name(Encoder *encoder, const char *kind, int name) {
  write_special_start(&encoder->writer, kind);
  write_text(&encoder->writer, lua_tostring(encoder->L, name));
  write_special_end(&encoder->writer);
}

static void encode_class(Encoder *encoder, int index, const Class *cls) {
  lua_State *L = encoder->L;
  lua_pushstring(L, cls->name->text);
  push_class_named(L, encoder->vm, encoder->classes);
  if (lua_rawequal(L, -1, index)) {
    write_name(encoder, "class", -2);
    return;
  }
  encode_refusal(encoder, lua_pushfstring(L,
                                          "another class is named %s too; rename one, or give this "
                                          "one a name with wh.register",
                                          cls->name->text));
}

static void encode_reference(Encoder *encoder, int index, const char *role) {
  lua_State *L = encoder->L;
  int top = lua_gettop(L);
  if (encoder->has_registered && push_registered_name(L, encoder->vm, index)) {
    write_name(encoder, "registered", -1);
  } else if (push_metatable_name(encoder, index)) {
    encode_table_once(encoder, index);
  } else {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    const Class *cls = encoder->extension ? NULL : to_class(L, encoder->vm, index);
    if (cls) {
      encode_class(encoder, index, cls);
    } else if (view_kind(L, index)) {
      encode_view(encoder, index);
    } else if (!encoder->extension || !encoder->extension->encode(encoder, index)) {
      refuse_value(encoder, index, role);
    }
  }
  lua_settop(L, top);
}

// ---- For callers ----

static void begin_root(Encoder *encoder, const char *name) {
  luaL_checkstack(encoder->L, LUA_MINSTACK, NULL);
  begin_step(encoder)->name = name;
}

void encode_value(Encoder *encoder, int index, const char *name) {
  index = lua_absindex(encoder->L, index);
  begin_root(encoder, name);
  int type = lua_type(encoder->L, index);
  if (type == LUA_TNIL) write_null(&encoder->writer);
  if (type != LUA_TNIL) encode_typed(encoder, index, type, "it is");
  encoder->step_count--;
}

void encode_contents(Encoder *encoder, int index, const char *name, int skipped) {
  lua_State *L = encoder->L;
  begin_root(encoder, name);
  encode_entries(encoder, lua_absindex(L, index), skipped ? lua_absindex(L, skipped) : 0);
  encoder->step_count--;
}

static void encode_met(Encoder *encoder, uint32_t number) {
  lua_State *L = encoder->L;
  int top = lua_gettop(L);
  char path[3 * PATH_END_BYTES + 1];
  encoder->next_path +=
      (size_t)(stpcpy(path, encoder->paths.bytes + encoder->next_path) - path) + 1;
  begin_root(encoder, path);
  lua_rawgeti(L, encoder->held, number);
  write_met_start(&encoder->writer, number);
  if (push_metatable_name(encoder, top + 1)) {
    encode_table(encoder, top + 1);
  } else {
    refuse_value(encoder, top + 1, "it is");
  }
  write_met_end(&encoder->writer, number);
  encoder->step_count--;
  lua_settop(L, top);
}

bool encode_next_postponed(Encoder *encoder) {
  uint32_t number = writer_take_postponed(&encoder->writer);
  if (number) encode_met(encoder, number);
  return number;
}

void encode_postponed(Encoder *encoder) {
  for (uint32_t number = 0; (number = writer_next_postponed(&encoder->writer));)
    encode_met(encoder, number);
}
