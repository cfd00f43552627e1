// An iterator here does what `next` does, for any table and any key: it gives the next key in order
// that still has a value. To be quick it keeps a Walk, which has the table's sorted keys as they
// were when the loop began, and its place in them. A call that does not follow on from the last one
// starts the walk again, and looks for its key.
//
// Since a walk only saves time, an iterator whose loop has ended can be lent to the next loop, even
// if a script still holds it. So a loop that runs to its end makes no garbage.
#include "bindings/model/pairs.h"

#include "bindings/model/key_lists.h"
#include "bindings/model/order.h"

// An iterator's arguments, and its upvalues. Holding the table keeps its address from being reused.
enum { TABLE = 1, KEY };
enum { WALK = 1, WALKED_TABLE, SORTED_KEYS, ITSELF, SPARES };

// The second upvalue of `pairs`. The first is the vm.
enum { SPARES_OF_PAIRS = 2 };

typedef struct PairsWalk {
  const void *table; // NULL between loops
  KeyId last;        // the key that was given last
  lua_Integer place; // that key's place
  lua_Integer count;
  bool is_array; // the keys are the places, and there is no list of them
  bool is_lent;  // by pairs, which wants it back
  Vm *vm;
} Walk;

// ---- Lists ----

// The start of Lua's own record of a table. Its API can only show that a table is a list by going
// through every key, which would add half to the cost of a loop.
typedef struct TableHead {
  void *next;
  unsigned char type, marked, flags, hash_bits;
  unsigned array_size;
  void *array, *hash;
  void *last_free; // NULL while there is no hash part
} TableHead;

// Then all its keys are positive integers, and lua_next gives them in order.
HOT_INLINE bool is_array(const void *table) { return !((const TableHead *)table)->last_free; }

// An array with holes can have items past its length.
HOT_INLINE lua_Integer last_index(lua_State *L) {
  lua_Integer last = (lua_Integer)lua_rawlen(L, TABLE);
  if (last) {
    lua_pushinteger(L, last);
  } else {
    lua_pushnil(L);
  }
  for (; lua_next(L, TABLE); lua_pop(L, 1)) last = lua_tointeger(L, -2);
  return last;
}

// ---- Starting and ending a walk ----

// The walk is set last, since a finalizer may call this iterator while the keys are sorted.
HOT_INLINE void start(lua_State *L, Walk *walk, const void *table) {
  bool needs_no_list = is_array(table);
  lua_Integer count = needs_no_list ? last_index(L) : push_shared_keys(L, walk->vm, TABLE);
  if (!needs_no_list) lua_replace(L, lua_upvalueindex(SORTED_KEYS));
  lua_copy(L, TABLE, lua_upvalueindex(WALKED_TABLE));
  walk->table = table;
  walk->place = 0;
  walk->count = count;
  walk->is_array = needs_no_list;
}

// Spare iterators have the negative places of TABLE_KEY_LISTS, which holds them weakly.
HOT_INLINE lua_Integer spare_place(int number) { return -1 - number; }

static int finish(lua_State *L, Walk *walk) {
  Vm *vm = walk->vm;
  walk->table = NULL;
  lua_pushnil(L);
  lua_copy(L, -1, lua_upvalueindex(WALKED_TABLE));
  if (!walk->is_array) lua_copy(L, -1, lua_upvalueindex(SORTED_KEYS));
  if (walk->is_lent && vm->spare_walk_count < MAX_SPARE_WALKS) {
    lua_pushvalue(L, lua_upvalueindex(ITSELF));
    lua_rawseti(L, lua_upvalueindex(SPARES), spare_place(vm->spare_walk_count));
    vm->spare_walks[vm->spare_walk_count++] = walk;
  }
  walk->is_lent = false;
  return 1;
}

// Moves to the key's place, or to the place before where it would be. Says whether it is there.
static bool seek(lua_State *L, Walk *walk) {
  if (!walk->is_array) {
    return find_key(L, walk->vm, lua_upvalueindex(SORTED_KEYS), walk->count, KEY, &walk->place);
  }
  walk->place = lua_isinteger(L, KEY) ? lua_tointeger(L, KEY) : 0;
  return walk->place >= 1 && walk->place <= walk->count;
}

// For a call that is not the next step of the walk. A key that the table lacks is fine if it has
// just been set to nil, which only Lua knows, so lua_next is left to raise the error.
static void jump(lua_State *L, Walk *walk, const void *table) {
  luaL_checktype(L, TABLE, LUA_TTABLE);
  lua_settop(L, KEY);
  bool has_key = !lua_isnil(L, KEY);
  if (has_key && table == walk->table && seek(L, walk)) return;
  walk->table = NULL;
  lua_pushvalue(L, KEY);
  lua_next(L, TABLE);
  lua_settop(L, KEY);
  start(L, walk, table);
  if (has_key) seek(L, walk);
}

// ---- Steps ----

HOT_INLINE int step_in_array(lua_State *L, Walk *walk) {
  for (; walk->place < walk->count; lua_pop(L, 2)) {
    lua_pushinteger(L, ++walk->place);
    if (LIKELY(lua_rawgeti(L, TABLE, walk->place) != LUA_TNIL)) return 2;
  }
  return finish(L, walk);
}

// A weak key that has been collected is nil in the list, and no table has a value for nil.
HOT_INLINE int step_in_keys(lua_State *L, Walk *walk) {
  for (; walk->place < walk->count; lua_pop(L, 2)) {
    int type = lua_rawgeti(L, lua_upvalueindex(SORTED_KEYS), ++walk->place);
    lua_pushvalue(L, -1);
    if (UNLIKELY(lua_rawget(L, TABLE) == LUA_TNIL)) continue;
    walk->last = key_id_of_type(L, -2, type);
    return 2;
  }
  return finish(L, walk);
}

HOT_INLINE bool is_last_key(lua_State *L, const Walk *walk) {
  if (!walk->is_array) return is_same_id(key_id(L, KEY), walk->last);
  return lua_isinteger(L, KEY) && lua_tointeger(L, KEY) == walk->place;
}

static int ordered_next(lua_State *L) {
  Walk *walk = lua_touserdata(L, lua_upvalueindex(WALK));
  const void *table = lua_topointer(L, TABLE);
  if (!walk->table && lua_istable(L, TABLE) && lua_isnil(L, KEY)) {
    start(L, walk, table);
  } else if (UNLIKELY(!table || table != walk->table || !is_last_key(L, walk))) {
    jump(L, walk, table);
  }
  return walk->is_array ? step_in_array(L, walk) : step_in_keys(L, walk);
}

static Walk *push_iterator(lua_State *L, Vm *vm) {
  Walk *walk = lua_newuserdatauv(L, sizeof *walk, 0);
  *walk = (Walk){.vm = vm};
  lua_settop(L, lua_gettop(L) + ITSELF - WALK);
  vm_push(L, vm, TABLE_KEY_LISTS);
  lua_pushcclosure(L, ordered_next, SPARES);
  lua_pushvalue(L, -1);
  lua_setupvalue(L, -2, ITSELF);
  return walk;
}

void push_ordered_next(lua_State *L, Vm *vm) { push_iterator(L, vm); }

// ---- pairs ----

// A spare may have been collected, or be in use by a script that kept it.
HOT_INLINE Walk *push_idle_iterator(lua_State *L, Vm *vm) {
  for (; vm->spare_walk_count; lua_pop(L, 1)) {
    Walk *walk = vm->spare_walks[--vm->spare_walk_count];
    int type = lua_rawgeti(L, lua_upvalueindex(SPARES_OF_PAIRS), spare_place(vm->spare_walk_count));
    if (LIKELY(type != LUA_TNIL && !walk->table)) return walk;
  }
  return push_iterator(L, vm);
}

static int return_three(lua_State *L, int status, lua_KContext context) {
  (void)L, (void)status, (void)context;
  return 3;
}

static int ordered_pairs(lua_State *L) {
  luaL_checkany(L, 1);
  if (luaL_getmetafield(L, 1, "__pairs") != LUA_TNIL) {
    lua_pushvalue(L, 1);
    lua_callk(L, 1, 3, 0, return_three);
    return 3;
  }
  push_idle_iterator(L, vm_of(L))->is_lent = true;
  lua_pushvalue(L, 1);
  lua_pushnil(L);
  return 3;
}

void push_ordered_pairs(lua_State *L, Vm *vm) {
  lua_pushlightuserdata(L, vm);
  vm_push(L, vm, TABLE_KEY_LISTS);
  lua_pushcclosure(L, ordered_pairs, SPARES_OF_PAIRS);
}
