// The one order of a table's keys: numbers ascending, strings in byte order, false, true, objects
// by age, destroyed objects, classes, rows and registered values by name, and then the
// rest.
#pragma once

#include "bindings/model/vm.h"

// Pushes a list of the table's own keys in that order, and returns its length. May raise.
lua_Integer push_ordered_keys(lua_State *L, Vm *vm, int table);

// ---- For a caller that gathers the keys itself ----

typedef enum KeyRank {
  RANK_NUMBER,
  RANK_STRING,
  RANK_BOOLEAN,
  RANK_OBJECT,
  RANK_DESTROYED,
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
