// Lua's own sort is a quicksort that takes its pivots from the clock once a split has gone badly,
// and from then on equal items land differently in each run. This one makes the same comparisons up
// to that point, so a list that Lua sorts one way is sorted that way here. After a bad split it
// turns to a heapsort, which needs no luck.
//
// Items only ever move by swaps, so a comparison that raises loses none.
#include "bindings/model/table_sort.h"

#include "base/compiler.h"

#include <lauxlib.h>
#include <limits.h>
#include <stdbool.h>

// Places on the stack: the arguments, and the items that are being compared.
enum { LIST = 1, COMPARISON, PIVOT, LEFT, RIGHT };

// A split is bad when one side is this many times the other.
enum { LOPSIDED = 128 };

typedef struct Sorter {
  lua_State *L;
  bool has_comparison;
} Sorter;

HOT_INLINE bool is_less(Sorter sorter, int a, int b) {
  lua_State *L = sorter.L;
  if (!sorter.has_comparison) return lua_compare(L, a, b, LUA_OPLT);
  lua_pushvalue(L, COMPARISON);
  lua_pushvalue(L, a);
  lua_pushvalue(L, b);
  lua_call(L, 2, 1);
  bool is_true = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return is_true;
}

// The two items are on top of the stack, in that order. Each is popped into the other's place.
HOT_INLINE void store_swapped(lua_State *L, lua_Integer first, lua_Integer second) {
  lua_seti(L, LIST, first);
  lua_seti(L, LIST, second);
}

HOT_INLINE void push_two(lua_State *L, lua_Integer first, lua_Integer second) {
  lua_geti(L, LIST, first);
  lua_geti(L, LIST, second);
}

// Swaps the two if the second goes before the first, and says whether it did.
static bool put_in_order(Sorter sorter, lua_Integer first, lua_Integer second) {
  push_two(sorter.L, first, second);
  bool is_reversed = is_less(sorter, COMPARISON + 2, COMPARISON + 1);
  if (is_reversed) {
    store_swapped(sorter.L, first, second);
  } else {
    lua_pop(sorter.L, 2);
  }
  return is_reversed;
}

// ---- Heapsort ----

// The heap's nodes count from 1, and node n is at base + n.
static void sink(Sorter sorter, lua_Integer base, lua_Integer node, lua_Integer size) {
  for (lua_Integer child = 2 * node; child <= size; node = child, child *= 2) {
    if (child < size) {
      push_two(sorter.L, base + child, base + child + 1);
      child += is_less(sorter, COMPARISON + 1, COMPARISON + 2);
      lua_pop(sorter.L, 2);
    }
    if (!put_in_order(sorter, base + child, base + node)) return;
  }
}

static void heapsort_range(Sorter sorter, lua_Integer low, lua_Integer high) {
  lua_Integer base = low - 1, size = high - base;
  for (lua_Integer node = size / 2; node >= 1; node--) sink(sorter, base, node, size);
  for (; size > 1; size--) {
    push_two(sorter.L, low, base + size);
    store_swapped(sorter.L, low, base + size);
    sink(sorter, base, 1, size - 1);
  }
}

// ---- Quicksort ----

static void raise_invalid_order(lua_State *L) {
  luaL_error(L, "invalid order function for sorting");
}

// The pivot waits next to the last item, and then takes its place between the two sides, which is
// returned. The ends are already on their sides, so only an invalid comparison can run past one.
static lua_Integer split(Sorter sorter, lua_Integer low, lua_Integer middle, lua_Integer high) {
  lua_State *L = sorter.L;
  lua_Integer waiting = high - 1, left = low, right = waiting;
  lua_geti(L, LIST, middle);
  lua_pushvalue(L, PIVOT);
  lua_geti(L, LIST, waiting);
  store_swapped(L, middle, waiting);
  for (;; store_swapped(L, left, right)) {
    for (; lua_geti(L, LIST, ++left), is_less(sorter, LEFT, PIVOT); lua_pop(L, 1)) {
      if (UNLIKELY(left >= waiting)) raise_invalid_order(L);
    }
    for (; lua_geti(L, LIST, --right), is_less(sorter, PIVOT, RIGHT); lua_pop(L, 1)) {
      if (UNLIKELY(right < left)) raise_invalid_order(L);
    }
    if (right < left) break;
  }
  lua_pop(L, 1);
  store_swapped(L, waiting, left);
  return left;
}

// Only the smaller side is a recursive call, so the depth is at most 31.
static void quicksort_range(Sorter sorter, lua_Integer low, lua_Integer high) {
  while (low < high) {
    put_in_order(sorter, low, high);
    if (high - low == 1) return;
    lua_Integer middle = (low + high) / 2;
    if (!put_in_order(sorter, low, middle)) put_in_order(sorter, middle, high);
    if (high - low == 2) return;
    lua_Integer pivot = split(sorter, low, middle, high);
    lua_Integer before = pivot - low, after = high - pivot;
    if (before < after) {
      quicksort_range(sorter, low, pivot - 1);
      low = pivot + 1;
    } else {
      quicksort_range(sorter, pivot + 1, high);
      high = pivot - 1;
    }
    if ((high - low) / LOPSIDED > (before < after ? before : after)) {
      heapsort_range(sorter, low, high);
      return;
    }
  }
}

// ---- Arguments ----

static bool has_metamethod(lua_State *L, const char *name) {
  bool has = luaL_getmetafield(L, LIST, name) != LUA_TNIL;
  if (has) lua_pop(L, 1);
  return has;
}

static bool acts_as_table(lua_State *L) {
  return lua_istable(L, LIST) || (has_metamethod(L, "__index") && has_metamethod(L, "__newindex") &&
                                  has_metamethod(L, "__len"));
}

int repeatable_sort(lua_State *L) {
  if (!acts_as_table(L)) luaL_checktype(L, LIST, LUA_TTABLE);
  lua_Integer length = luaL_len(L, LIST);
  if (length <= 1) return 0;
  luaL_argcheck(L, length < INT_MAX, LIST, "array too big");
  Sorter sorter = {L, !lua_isnoneornil(L, COMPARISON)};
  if (sorter.has_comparison) luaL_checktype(L, COMPARISON, LUA_TFUNCTION);
  lua_settop(L, COMPARISON);
  quicksort_range(sorter, 1, length);
  return 0;
}
