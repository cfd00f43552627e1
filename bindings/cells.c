// Lua values that the core refers to by number, and how it learns that one has been collected.
// No object has a finalizer of its own: one sentinel sweeps the weakly held values after each
// cycle.
#include "bindings/threads.h"
#include "bindings/topics.h"

// The free list has room for every cell, so releasing one cannot fail.
static void add_free_cell(lua_State *L, Host *host) {
  Cell cell = host->last_cell + 1;
  if (!cell || !ARRAY_RESERVE(host->engine.memory, &host->free_cells, cell)) raise_memory(L);
  host_push(L, host, TABLE_CELLS);
  lua_pushboolean(L, false);
  lua_rawseti(L, -2, cell);
  lua_pop(L, 1);
  host->free_cells.items[host->free_cells.count++] = host->last_cell = cell;
}

HOT_INLINE Cell hold_top(lua_State *L, Host *host) {
  if (UNLIKELY(!host->free_cells.count)) add_free_cell(L, host);
  Cell cell = host->free_cells.items[--host->free_cells.count];
  lua_xmove(L, host->shelf, 1);
  lua_rawseti(host->shelf, TABLE_CELLS, cell);
  return cell;
}

Cell cell_hold(lua_State *L, Host *host, int index) {
  lua_pushvalue(L, index);
  return hold_top(L, host);
}

Cell cell_hold_weakly(lua_State *L, Host *host, int index) {
  index = lua_absindex(L, index);
  if (!ARRAY_RESERVE(host->engine.memory, &host->watches, host->watches.count + 1)) raise_memory(L);
  lua_pushboolean(L, false);
  Cell cell = hold_top(L, host);
  host_push(L, host, TABLE_WATCHED);
  lua_pushvalue(L, index);
  lua_rawseti(L, -2, cell);
  lua_pop(L, 1);
  return cell;
}

// A cell is never nil, so setting one allocates nothing.
void cell_pin(Host *host, Cell cell, bool pinned) {
  lua_State *shelf = host->shelf;
  if (pinned && lua_rawgeti(shelf, TABLE_WATCHED, cell) == LUA_TNIL) {
    lua_pop(shelf, 1);
    return;
  }
  if (!pinned) lua_pushboolean(shelf, false);
  lua_rawseti(shelf, TABLE_CELLS, cell);
}

void cell_release(Host *host, Cell cell) {
  cell_pin(host, cell, false);
  host->free_cells.items[host->free_cells.count++] = cell;
}

static bool is_collected(Host *host, Cell cell) {
  bool is_nil = lua_rawgeti(host->shelf, TABLE_WATCHED, cell) == LUA_TNIL;
  lua_pop(host->shelf, 1);
  return is_nil;
}

void cell_release_weak(Host *host, Cell cell) {
  if (!is_collected(host, cell)) {
    lua_pushnil(host->shelf);
    lua_rawseti(host->shelf, TABLE_WATCHED, cell);
  }
  cell_release(host, cell);
}

int cell_push(lua_State *L, Host *host, Cell cell) {
  int type = lua_rawgeti(host->shelf, TABLE_CELLS, cell);
  if (type == LUA_TBOOLEAN) {
    lua_pop(host->shelf, 1);
    type = lua_rawgeti(host->shelf, TABLE_WATCHED, cell);
  }
  lua_xmove(host->shelf, L, 1);
  return type;
}

// True when there is nothing left to watch.
static bool settle_watch(Host *host, const Watch *watch) {
  void *record = watch->kind == WATCH_CLASS ? watch->ref.record : ref_get(watch->ref);
  if (!record) return true;
  if (!is_collected(host, watch->cell)) return false;
  if (watch->kind == WATCH_OBJECT) return object_lose(&host->engine, record);
  if (watch->kind == WATCH_CLASS) {
    class_lose(host, record);
  } else {
    ((Event *)record)->cell = 0;
    event_close(&host->engine, record);
  }
  cell_release(host, watch->cell);
  return true;
}

// Newest first, since an object outlasts the objects in it.
static void sweep(Host *host) {
  Watch *watches = host->watches.items;
  for (size_t i = host->watches.count; i--;) {
    if (settle_watch(host, &watches[i])) watches[i].cell = 0;
  }
  size_t kept = 0;
  for (size_t i = 0; i < host->watches.count; i++) {
    if (watches[i].cell) watches[kept++] = watches[i];
  }
  host->watches.count = kept;
}

// Each sentinel is new, because a generational collector seldom looks at an old one.
static int notice_collection(lua_State *L) {
  Host *host = host_of(L);
  if (!host->is_open) return 0;
  host->has_sentinel = false;
  sweep(host);
  threads_trim(host);
  host_expect_collections(L, host);
  return 0;
}

void host_expect_collections(lua_State *L, Host *host) {
  if (host->has_sentinel || !host->is_open) return;
  lua_newuserdatauv(L, 0, 0);
  host_push(L, host, META_SENTINEL);
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  host->has_sentinel = true;
}

void open_cells(lua_State *L, Host *host) {
  lua_createtable(L, 0, 1);
  set_functions(L, host, (const luaL_Reg[]){{"__gc", notice_collection}, {NULL, NULL}});
  host_shelve(L, host, META_SENTINEL);
}
