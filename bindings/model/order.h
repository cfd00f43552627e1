// The one order of a table's keys: numbers ascending, strings in byte order, false, true, objects
// by age (destroyed or not), classes, rows and registered values by name, and then the rest.
#pragma once

#include "bindings/model/vm.h"

// Pushes a list of the table's own keys in that order, and returns its length. May raise.
lua_Integer push_ordered_keys(lua_State *L, Vm *vm, int table);

// In place of lua_next, wherever the order can show, as in which of two faults is reported:
//
//   for (OrderedLoop loop = ordered_loop(L, vm, table); ordered_step(L, &loop);)
//
// Each step leaves just a list, the key and the value above what the stack had. The end pops them.
typedef struct OrderedLoop {
  int table, keys;
  lua_Integer place;
} OrderedLoop;

OrderedLoop ordered_loop(lua_State *L, Vm *vm, int table);
bool ordered_step(lua_State *L, OrderedLoop *loop);

// The two halves of push_ordered_keys, for absolute indices. Both may raise.
size_t push_unsorted_keys(lua_State *L, int table, size_t expected);
void sort_list_of_keys(lua_State *L, Vm *vm, int list, size_t count);
// Says whether a sorted list, which may have holes, has the key. `place` gets the key's place, or
// the one before where it would go. Allocates nothing.
bool find_key(lua_State *L, Vm *vm, int list, lua_Integer count, int key, lua_Integer *place);

// ---- For a caller that gathers the keys itself ----

typedef enum KeyRank {
  RANK_NUMBER,
  RANK_STRING,
  RANK_BOOLEAN,
  RANK_OBJECT,
  RANK_NAMED,
  RANK_OTHER, // these go by address, so their order differs between processes
} KeyRank;

// Keys compare by rank, `major`, their bytes, and then `minor`.
typedef struct SortKey {
  uint64_t major, minor;
  const char *bytes; // good until Lua next allocates, but a string's own last as long as it does
  size_t length;
  KeyRank rank;
  uint32_t place; // the caller's own
} SortKey;

// Neither allocates. The first needs three free stack slots, and the second room for `count` keys
// in `spare`.
SortKey sort_key_of(lua_State *L, Vm *vm, int index, uint32_t place);
void sort_keys(SortKey *keys, size_t count, SortKey *spare);
