// Each key is turned once into a SortKey, so that sorting calls no Lua, and most comparisons are of
// one word: a number's bits, an object's serial, or a string's first eight bytes.
#include "bindings/model/order.h"

#include "bindings/model/instances.h"
#include "bindings/model/registered.h"
#include "bindings/model/views.h"

#include <limits.h>
#include <string.h>

enum { SHORT_RUN = 8, KEYS_ON_STACK = 32, ORDER_SLOTS = 12 };

#define SIGN_BIT (UINT64_C(1) << 63)

static const char SCRATCH_KEY = 0;

// ---- One key ----

HOT_INLINE SortKey text_key(KeyRank rank, const char *bytes, size_t length, uint64_t minor) {
  uint64_t major = 0;
  for (size_t i = 0; i < length && i < sizeof major; i++) {
    major |= (uint64_t)(unsigned char)bytes[i] << (56 - 8 * i);
  }
  return (SortKey){major, minor, bytes, length, rank, 0};
}

// Large integers that round to one float are told apart by `minor`. The only float key that an
// integer rounds to is 2^63, so the floats from there on move up by one.
static SortKey number_key(lua_State *L, int index) {
  double number = lua_tonumber(L, index);
  uint64_t bits = 0;
  memcpy(&bits, &number, sizeof bits);
  SortKey key = {.major = bits & SIGN_BIT ? ~bits : bits | SIGN_BIT, .rank = RANK_NUMBER};
  if (lua_isinteger(L, index)) {
    key.minor = (uint64_t)lua_tointeger(L, index) ^ SIGN_BIT;
  } else if (number >= 0x1p63) {
    key.major++;
  }
  return key;
}

// Pops the name, which the table that it came from keeps alive.
static SortKey pop_name_key(lua_State *L, KeyRank rank) {
  size_t length = 0;
  const char *name = lua_tolstring(L, -1, &length);
  lua_pop(L, 1);
  return text_key(rank, name, length, 0);
}

// A row goes by its key, and a data table by its path.
static SortKey view_key(lua_State *L, int index) {
  uint64_t lineage = view_lineage_hash(L, index);
  push_view_part(L, index, VIEW_NAME);
  SortKey key = pop_name_key(L, RANK_NAMED);
  key.minor = lineage;
  return key;
}

static SortKey reference_key(lua_State *L, Vm *vm, int index) {
  uint64_t serial = serial_of_instance(L, vm, index);
  if (serial) return (SortKey){.major = serial, .rank = RANK_OBJECT};
  const Class *cls = to_class(L, vm, index);
  if (cls) return text_key(RANK_NAMED, cls->name->text, strlen(cls->name->text), cls->serial);
  if (push_registered_name(L, vm, index)) return pop_name_key(L, RANK_NAMED);
  if (view_kind(L, index)) return view_key(L, index);
  return (SortKey){.major = (uintptr_t)lua_topointer(L, index), .rank = RANK_OTHER};
}

SortKey sort_key_of(lua_State *L, Vm *vm, int index, uint32_t place) {
  SortKey key;
  int type = lua_type(L, index);
  if (type == LUA_TSTRING) {
    size_t length = 0;
    const char *bytes = lua_tolstring(L, index, &length);
    key = text_key(RANK_STRING, bytes, length, 0);
  } else if (type == LUA_TNUMBER) {
    key = number_key(L, index);
  } else if (type == LUA_TBOOLEAN) {
    key = (SortKey){.major = (uint64_t)lua_toboolean(L, index), .rank = RANK_BOOLEAN};
  } else {
    key = reference_key(L, vm, lua_absindex(L, index));
  }
  key.place = place;
  return key;
}

// ---- Sorting ----

HOT_INLINE bool goes_before(const SortKey *a, const SortKey *b) {
  if (a->rank != b->rank) return a->rank < b->rank;
  if (LIKELY(a->major != b->major)) return a->major < b->major;
  size_t shared = a->length < b->length ? a->length : b->length;
  int order = shared ? memcmp(a->bytes, b->bytes, shared) : 0;
  if (order) return order < 0;
  return a->length != b->length ? a->length < b->length : a->minor < b->minor;
}

static void sort_short_run(SortKey *keys, size_t count) {
  for (size_t i = 1; i < count; i++) {
    SortKey key = keys[i];
    size_t at = i;
    for (; at && goes_before(&key, &keys[at - 1]); at--) keys[at] = keys[at - 1];
    keys[at] = key;
  }
}

// A merge sort, since qsort may allocate outside the engine's memory, and calls out to compare.
void sort_keys(SortKey *keys, size_t count, SortKey *spare) {
  if (count <= SHORT_RUN) {
    sort_short_run(keys, count);
    return;
  }
  size_t half = count / 2;
  sort_keys(keys, half, spare);
  sort_keys(keys + half, count - half, spare);
  if (!goes_before(&keys[half], &keys[half - 1])) return;
  memcpy(spare, keys, half * sizeof *keys);
  for (size_t left = 0, right = half, to = 0; left < half; to++) {
    bool takes_right = right < count && goes_before(&keys[right], &spare[left]);
    keys[to] = takes_right ? keys[right++] : spare[left++];
  }
}

// ---- A table's keys ----

size_t push_unsorted_keys(lua_State *L, int table, size_t expected) {
  luaL_checkstack(L, ORDER_SLOTS, NULL);
  lua_createtable(L, (int)expected, 0);
  int list = lua_gettop(L);
  lua_Integer length = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_rawseti(L, list, ++length)) lua_copy(L, -2, -1);
  return (size_t)length;
}

// Moves the list's items to their sorted places, one cycle of moves at a time.
static void rearrange(lua_State *L, int list, SortKey *keys, size_t count) {
  for (uint32_t first = 0; first < count; first++) {
    if (keys[first].place == first) continue;
    lua_rawgeti(L, list, first + 1);
    uint32_t to = first;
    for (uint32_t from = keys[to].place; from != first; to = from, from = keys[to].place) {
      lua_rawgeti(L, list, from + 1);
      lua_rawseti(L, list, to + 1);
      keys[to].place = to;
    }
    lua_rawseti(L, list, to + 1);
    keys[to].place = to;
  }
}

// Many keys often start alike, as "player_1" and "player_2" do, and one word then tells few apart.
static void skip_shared_start(SortKey *keys, size_t count) {
  const char *first = NULL;
  size_t shared = SIZE_MAX;
  for (const SortKey *key = keys; key < keys + count && shared; key++) {
    if (key->rank != RANK_STRING) continue;
    if (!first) first = key->bytes;
    size_t same = 0;
    while (same < shared && same < key->length && key->bytes[same] == first[same]) same++;
    shared = same;
  }
  for (SortKey *key = keys; key < keys + count && shared; key++) {
    if (key->rank != RANK_STRING) continue;
    uint32_t place = key->place;
    *key = text_key(RANK_STRING, key->bytes + shared, key->length - shared, 0);
    key->place = place;
  }
}

// Pushes room for that many keys. The block is used again until a collection takes it.
static SortKey *push_scratch(lua_State *L, Vm *vm, size_t count) {
  vm_push(L, vm, TABLE_KEY_LISTS);
  if (lua_rawgetp(L, -1, &SCRATCH_KEY) == LUA_TNIL || lua_rawlen(L, -1) < count * sizeof(SortKey)) {
    lua_newuserdatauv(L, (count + count / 8) * sizeof(SortKey), 0);
    lua_copy(L, -1, -2);
    lua_rawsetp(L, -3, &SCRATCH_KEY);
  }
  return lua_touserdata(L, -1);
}

void sort_list_of_keys(lua_State *L, Vm *vm, int list, size_t count) {
  int top = lua_gettop(L);
  SortKey few[2 * KEYS_ON_STACK];
  SortKey *keys = count <= KEYS_ON_STACK ? few : push_scratch(L, vm, 2 * count);
  for (uint32_t i = 0; i < count; i++) {
    lua_rawgeti(L, list, i + 1);
    keys[i] = sort_key_of(L, vm, -1, i);
    lua_pop(L, 1);
  }
  if (count > KEYS_ON_STACK) skip_shared_start(keys, count);
  sort_keys(keys, count, keys + count);
  rearrange(L, list, keys, count);
  lua_settop(L, top);
}

static bool counts_from_one(lua_State *L, int list, size_t count) {
  bool does = true;
  for (lua_Integer i = 1; does && i <= (lua_Integer)count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, list, i);
    does = lua_isinteger(L, -1) && lua_tointeger(L, -1) == i;
  }
  return does;
}

lua_Integer push_ordered_keys(lua_State *L, Vm *vm, int table) {
  table = lua_absindex(L, table);
  lua_Unsigned length = lua_rawlen(L, table);
  // A table with holes can have a length far above its size, so that is only a small hint.
  size_t count = push_unsorted_keys(L, table, length && length < USHRT_MAX ? length : SHORT_RUN);
  int list = lua_gettop(L);
  if (!counts_from_one(L, list, count)) sort_list_of_keys(L, vm, list, count);
  return (lua_Integer)count;
}

OrderedLoop ordered_loop(lua_State *L, Vm *vm, int table) {
  table = lua_absindex(L, table);
  push_ordered_keys(L, vm, table);
  return (OrderedLoop){table, lua_gettop(L), 0};
}

bool ordered_step(lua_State *L, OrderedLoop *loop) {
  do {
    lua_settop(L, loop->keys);
    if (lua_rawgeti(L, loop->keys, ++loop->place) == LUA_TNIL) {
      lua_pop(L, 2);
      return false;
    }
    lua_pushvalue(L, -1);
  } while (lua_rawget(L, loop->table) == LUA_TNIL);
  return true;
}

// A binary search, which steps over the holes.
bool find_key(lua_State *L, Vm *vm, int list, lua_Integer count, int key, lua_Integer *place) {
  SortKey wanted = sort_key_of(L, vm, key, 0);
  bool is_found = false;
  *place = 0;
  for (lua_Integer high = count; *place < high && !is_found; lua_pop(L, 1)) {
    lua_Integer middle = (*place + high + 1) / 2, at = middle;
    for (; lua_rawgeti(L, list, at) == LUA_TNIL && at < high; at++) lua_pop(L, 1);
    is_found = lua_rawequal(L, -1, key);
    SortKey item = sort_key_of(L, vm, -1, 0);
    if (is_found || (!lua_isnil(L, -1) && goes_before(&item, &wanted))) {
      *place = at;
    } else {
      high = middle - 1;
    }
  }
  return is_found;
}
