// The core cannot hold a Lua value, so it holds a cell: a number under which a table keeps the
// value.
//
// A weak cell has its value in a second table, whose values are weak, and in the first only while
// it is pinned. The core must learn when such a value has been collected, but a finalizer on each
// object would be slow. So each weak cell has a watch, and one sentinel's finalizer sweeps all the
// watches after each cycle of the collector.
#include "bindings/model/classes.h"

#include <limits.h>

enum { KEPT_IDLE_THREADS = 64, BYTES_PER_STEP = 16 << 10 };

// Its key in TABLE_WATCHED, which no cell has.
enum { SENTINEL = -1 };

// The free list has room for every cell, so releasing one cannot fail.
static void add_free_cell(lua_State *L, Vm *vm) {
  Cell cell = vm->last_cell + 1;
  if (!cell || !ARRAY_RESERVE(vm->engine.memory, &vm->free_cells, cell)) raise_memory(L);
  vm_push(L, vm, TABLE_CELLS);
  lua_pushboolean(L, false);
  lua_rawseti(L, -2, cell);
  lua_pop(L, 1);
  vm->free_cells.items[vm->free_cells.count++] = vm->last_cell = cell;
}

HOT_INLINE Cell hold_top(lua_State *L, Vm *vm) {
  if (UNLIKELY(!vm->free_cells.count)) add_free_cell(L, vm);
  Cell cell = vm->free_cells.items[--vm->free_cells.count];
  lua_xmove(L, vm->shelf, 1);
  lua_rawseti(vm->shelf, TABLE_CELLS, cell);
  return cell;
}

Cell cell_hold(lua_State *L, Vm *vm, int index) {
  lua_pushvalue(L, index);
  return hold_top(L, vm);
}

Cell cell_hold_weakly(lua_State *L, Vm *vm, int index) {
  index = lua_absindex(L, index);
  if (!ARRAY_RESERVE(vm->engine.memory, &vm->watches, vm->watches.count + 1)) raise_memory(L);
  lua_pushboolean(L, false);
  Cell cell = hold_top(L, vm);
  vm_push(L, vm, TABLE_WATCHED);
  lua_pushvalue(L, index);
  lua_rawseti(L, -2, cell);
  lua_pop(L, 1);
  return cell;
}

// A cell is never nil, so setting one allocates nothing.
void cell_pin(Vm *vm, Cell cell, bool pinned) {
  lua_State *shelf = vm->shelf;
  if (pinned && lua_rawgeti(shelf, TABLE_WATCHED, cell) == LUA_TNIL) {
    lua_pop(shelf, 1);
    return;
  }
  if (!pinned) lua_pushboolean(shelf, false);
  lua_rawseti(shelf, TABLE_CELLS, cell);
}

void cell_release(Vm *vm, Cell cell) {
  cell_pin(vm, cell, false);
  vm->free_cells.items[vm->free_cells.count++] = cell;
}

static bool is_collected(Vm *vm, Cell cell) {
  bool is_nil = lua_rawgeti(vm->shelf, TABLE_WATCHED, cell) == LUA_TNIL;
  lua_pop(vm->shelf, 1);
  return is_nil;
}

void cell_release_weak(Vm *vm, Cell cell) {
  if (!is_collected(vm, cell)) {
    lua_pushnil(vm->shelf);
    lua_rawseti(vm->shelf, TABLE_WATCHED, cell);
  }
  cell_release(vm, cell);
}

int cell_push(lua_State *L, Vm *vm, Cell cell) {
  int type = lua_rawgeti(vm->shelf, TABLE_CELLS, cell);
  if (type == LUA_TBOOLEAN) {
    lua_pop(vm->shelf, 1);
    type = lua_rawgeti(vm->shelf, TABLE_WATCHED, cell);
  }
  lua_xmove(vm->shelf, L, 1);
  return type;
}

// True when there is nothing left to watch.
static bool settle_watch(Vm *vm, const Watch *watch) {
  void *record = watch->kind == WATCH_CLASS ? watch->ref.record : ref_get(watch->ref);
  if (!record) return true;
  if (!is_collected(vm, watch->cell)) return false;
  if (watch->kind == WATCH_OBJECT) return object_lose(&vm->engine, record);
  if (watch->kind == WATCH_CLASS) {
    class_lose(vm, record);
  } else {
    ((Event *)record)->cell = 0;
    event_close(&vm->engine, record);
  }
  cell_release(vm, watch->cell);
  return true;
}

// Newest first, since an object outlasts the objects in it.
static void sweep(Vm *vm) {
  Watch *watches = vm->watches.items;
  for (size_t i = vm->watches.count; i--;) {
    if (settle_watch(vm, &watches[i])) watches[i].cell = 0;
  }
  size_t kept = 0;
  for (size_t i = 0; i < vm->watches.count; i++) {
    if (watches[i].cell) watches[kept++] = watches[i];
  }
  vm->watches.count = kept;
  vm->engine.is_unsettled |= vm->engine.has_queued_tasks; // no wait may go on from here
}

// Each sentinel is new, because a generational collector seldom looks at an old one.
static int notice_collection(lua_State *L) {
  Vm *vm = vm_of(L);
  if (!vm->is_open) return 0;
  sweep(vm);
  while (vm->idle_threads.count > KEPT_IDLE_THREADS) {
    cell_release(vm, vm->idle_threads.items[--vm->idle_threads.count].cell);
  }
  vm_expect_collections(L, vm);
  return 0;
}

// The sentinel is held weakly too, so one whose finalizer could not run, as in a stack overflow, is
// seen to be gone.
void vm_expect_collections(lua_State *L, Vm *vm) {
  vm_push(L, vm, TABLE_WATCHED);
  if (lua_rawgeti(L, -1, SENTINEL) == LUA_TNIL && vm->is_open) {
    lua_newuserdatauv(L, 0, 0);
    vm_push(L, vm, META_SENTINEL);
    lua_setmetatable(L, -2);
    lua_rawseti(L, -3, SENTINEL);
  }
  lua_pop(L, 2);
}

// The collector paces itself by Lua's own allocations. A value that is small in Lua and large in
// the core would pile up, so the core's share is added to the collector's debt.
void vm_charge(lua_State *L, Vm *vm, size_t bytes) {
  vm->unseen_bytes += bytes;
  if (LIKELY(vm->unseen_bytes < BYTES_PER_STEP)) return;
  size_t kilobytes = vm->unseen_bytes >> 10;
  vm->unseen_bytes = 0;
  vm_expect_collections(L, vm);
  if (lua_gc(L, LUA_GCISRUNNING) == 1)
    lua_gc(L, LUA_GCSTEP, kilobytes < INT_MAX ? (int)kilobytes : INT_MAX);
}

void open_cells(lua_State *L, Vm *vm) {
  lua_createtable(L, 0, 1);
  set_functions(L, vm, (const luaL_Reg[]){{"__gc", notice_collection}, {NULL, NULL}});
  vm_shelve(L, vm, META_SENTINEL);
}
