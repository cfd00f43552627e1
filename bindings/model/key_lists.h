// Sorted lists of keys, shared between loops and between tables that have the same keys.
#pragma once

#include "bindings/model/vm.h"

// Tells one key from every other without touching what it points to. Two long strings that are
// equal may still have different ids.
typedef struct KeyId {
  uint64_t bits;
  uint64_t type; // Lua's, or KEY_INTEGER
} KeyId;

enum { KEY_INTEGER = LUA_NUMTYPES };

HOT_INLINE KeyId key_id_of_type(lua_State *L, int index, int type) {
  if (LIKELY(type > LUA_TNUMBER || type == LUA_TLIGHTUSERDATA)) {
    return (KeyId){(uintptr_t)lua_topointer(L, index), (uint64_t)type};
  }
  if (lua_isinteger(L, index)) return (KeyId){(uint64_t)lua_tointeger(L, index), KEY_INTEGER};
  union {
    double number;
    uint64_t bits;
  } value = {type == LUA_TNUMBER ? lua_tonumber(L, index) : lua_toboolean(L, index)};
  return (KeyId){value.bits, (uint64_t)type};
}

HOT_INLINE KeyId key_id(lua_State *L, int index) {
  return key_id_of_type(L, index, lua_type(L, index));
}

HOT_INLINE bool is_same_id(KeyId a, KeyId b) { return a.bits == b.bits && a.type == b.type; }

// As push_ordered_keys, but the caller must not change the list. If the table's keys are weak, so
// are the list's items. `table` is an absolute index.
lua_Integer push_shared_keys(lua_State *L, Vm *vm, int table);
