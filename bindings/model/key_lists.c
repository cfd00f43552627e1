// Sorting a table's keys costs several times what a loop over them does, and most loops meet keys
// that an earlier one has sorted. So each sorted list is remembered with the ids of its keys, in
// the order that lua_next gave them. A table that gives the same ids again can use the same list.
//
// TABLE_KEY_LISTS holds these memos weakly, so a collection drops them all, and they keep no key
// alive. While a memo lasts, its list holds the keys, so no other value can take one's address.
#include "bindings/model/key_lists.h"

#include "bindings/model/order.h"

#include <string.h>

// A memo is found by a hash of the first keys, and replaces any other with that hash.
enum { HASHED_KEYS = 64, HASH_BITS = 12 };

// A userdata, whose user value is the sorted list.
typedef struct Memo {
  uint64_t names_given; // a value moves when it gets a name
  size_t count;
  KeyId ids[];
} Memo;

typedef struct FirstKeys {
  size_t count;
  lua_Integer hash;
  KeyId ids[HASHED_KEYS];
} FirstKeys;

HOT_INLINE uint64_t add_to_hash(uint64_t hash, uint64_t word) {
  return (hash + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

// Leaves the last key that it read on the stack if there may be more, and else nil.
static void read_first_keys(lua_State *L, int table, FirstKeys *first) {
  uint64_t hash = 0;
  size_t count = 0;
  lua_pushnil(L);
  for (; count < HASHED_KEYS && lua_next(L, table); count++) {
    lua_pop(L, 1);
    first->ids[count] = key_id(L, -1);
    hash = add_to_hash(hash, first->ids[count].bits);
  }
  if (count < HASHED_KEYS) {
    lua_pushnil(L);
  } else {
    hash = add_to_hash(hash, lua_rawlen(L, table)); // all long lists start alike
  }
  first->count = count;
  first->hash = (lua_Integer)(hash >> (64 - HASH_BITS));
}

// Goes on from the key on top of the stack, if the first keys are not all.
static bool has_keys_of(lua_State *L, int table, const FirstKeys *first, const Memo *memo) {
  size_t count = first->count;
  if (memo->count < count || memcmp(memo->ids, first->ids, count * sizeof(KeyId)) != 0)
    return false;
  for (; count >= HASHED_KEYS && lua_next(L, table); count++) {
    lua_pop(L, 1);
    if (count == memo->count || !is_same_id(key_id(L, -1), memo->ids[count])) return false;
  }
  return count == memo->count;
}

// The list is on top of the stack, and not yet sorted. Says whether a collection could take a key.
static bool fill_memo(lua_State *L, Memo *memo) {
  bool has_collectable_key = false;
  for (size_t i = 0; i < memo->count; i++, lua_pop(L, 1)) {
    has_collectable_key |= lua_rawgeti(L, -1, (lua_Integer)i + 1) > LUA_TSTRING;
    memo->ids[i] = key_id(L, -1);
  }
  return has_collectable_key;
}

static bool has_weak_keys(lua_State *L, int table) {
  int type = luaL_getmetafield(L, table, "__mode");
  bool is_weak = type == LUA_TSTRING && strchr(lua_tostring(L, -1), 'k');
  if (type != LUA_TNIL) lua_pop(L, 1);
  return is_weak;
}

// A list that lets its keys go cannot be remembered, since their addresses may be used again.
static lua_Integer push_new_list(lua_State *L, Vm *vm, int table, lua_Integer hash, size_t hint) {
  size_t count = push_unsorted_keys(L, table, hint);
  int list = lua_gettop(L);
  Memo *memo = lua_newuserdatauv(L, sizeof *memo + count * sizeof(KeyId), 1);
  *memo = (Memo){vm->names_given, count};
  lua_pushvalue(L, list);
  bool is_weak = fill_memo(L, memo) && has_weak_keys(L, table);
  lua_setiuservalue(L, list + 1, 1);
  sort_list_of_keys(L, vm, list, count);
  vm_push(L, vm, TABLE_KEY_LISTS);
  if (!is_weak) {
    lua_pushvalue(L, list + 1);
    lua_rawseti(L, -2, hash);
  } else if (lua_getmetatable(L, -1)) {
    lua_setmetatable(L, list);
  }
  lua_settop(L, list);
  return (lua_Integer)count;
}

lua_Integer push_shared_keys(lua_State *L, Vm *vm, int table) {
  int top = lua_gettop(L);
  FirstKeys first;
  read_first_keys(L, table, &first);
  // Nothing allocates while the memo is used, so it can stay on the shelf.
  lua_rawgeti(vm->shelf, TABLE_KEY_LISTS, first.hash);
  const Memo *memo = lua_touserdata(vm->shelf, -1);
  bool fits = memo && memo->names_given == vm->names_given && has_keys_of(L, table, &first, memo);
  size_t count = memo && first.count == HASHED_KEYS ? memo->count : first.count;
  lua_settop(L, top);
  if (fits) {
    lua_getiuservalue(vm->shelf, -1, 1);
    lua_xmove(vm->shelf, L, 1);
  }
  lua_pop(vm->shelf, 1);
  return fits ? (lua_Integer)count : push_new_list(L, vm, table, first.hash, count);
}
