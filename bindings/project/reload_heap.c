// Finding every place that holds something which a reload replaces.
//
// Lua cannot give a function new code, so its holders must get the new function. The walk goes
// where the collector would: through tables, metatables, upvalues, user values and coroutines'
// stacks. It only lists those places, since that can run out of memory; changing them cannot.
#include "bindings/model/events.h"
#include "bindings/project/reload_steps.h"

// Deeper values wait in a list, so the C stack stays small.
enum { MAX_DEPTH = 24, SLOTS_PER_LEVEL = 6 };

// What has been visited is a bit for each 16 bytes, in blocks of one for each 32 KiB. Values that
// are met together were mostly made together, so the last block is usually the right one.
enum { GRAIN_SHIFT = 4, BLOCK_SHIFT = 15, BLOCK_WORDS = 1 << (BLOCK_SHIFT - GRAIN_SHIFT - 6) };

// The reload's own frames, which hold the log and the old image, are not part of the game.
enum { OWN_FRAMES = 2 };

typedef struct Walk {
  lua_State *L;
  Reload *reload;
  int later;   // a list of the values that were too deep
  int renamed; // a list of pairs: a table, and a key of it that is replaced
  lua_Integer later_count, site_count;
  uintptr_t last_block;
  uint64_t *last_bits;
} Walk;

static COLD uint64_t *find_block(Walk *walk, uintptr_t block) {
  Memory *memory = walk->reload->vm->engine.memory;
  MapEntry *entry = map_add(&walk->reload->visited, memory, block + 1);
  if (entry && !entry->pointer)
    entry->pointer = memory_alloc_zeroed(memory, BLOCK_WORDS * sizeof(uint64_t));
  if (!entry || !entry->pointer) raise_memory(walk->L);
  walk->last_block = block;
  return walk->last_bits = entry->pointer;
}

void free_walk(Reload *reload) {
  Memory *memory = reload->vm->engine.memory;
  for (size_t i = 0; reload->visited.entries && i <= reload->visited.mask; i++) {
    void *bits = reload->visited.entries[i].pointer;
    if (bits) memory_free(memory, bits, BLOCK_WORDS * sizeof(uint64_t));
  }
  map_free(&reload->visited, memory);
  map_free(&reload->replaced, memory);
  reload->visited = reload->replaced = (Map){0};
}

// Marks the address, and says whether it was new.
HOT_INLINE bool mark(Walk *walk, uintptr_t address) {
  uintptr_t block = address >> BLOCK_SHIFT;
  uint64_t *bits = LIKELY(block == walk->last_block) ? walk->last_bits : find_block(walk, block);
  uint64_t *word = &bits[address >> (GRAIN_SHIFT + 6) & (BLOCK_WORDS - 1)];
  uint64_t bit = UINT64_C(1) << (address >> GRAIN_SHIFT & 63);
  bool is_new = !(*word & bit);
  *word |= bit;
  return is_new;
}

HOT_INLINE bool is_listed(const Walk *walk, const void *address) {
  return map_probe(&walk->reload->replaced, (uintptr_t)address)->key;
}

static void visit(Walk *walk, int value, int type, int depth);

// Visits the value at that index. True if it is replaced. An empty userdata's address is its end,
// which may be another value's start, so each userdata is known by a byte of its header.
HOT_INLINE bool reach(Walk *walk, int value, int depth) {
  int type = lua_type(walk->L, value);
  if (type < LUA_TTABLE) return false;
  const void *address = lua_topointer(walk->L, value);
  if (type <= LUA_TFUNCTION && is_listed(walk, address)) return true;
  if (mark(walk, (uintptr_t)address - (type == LUA_TUSERDATA ? 1 << GRAIN_SHIFT : 0)))
    visit(walk, value, type, depth + 1);
  return false;
}

// Pops the key.
static void add_site(Walk *walk, int holder) {
  lua_pushvalue(walk->L, holder);
  lua_rawseti(walk->L, SLOT_SITES, ++walk->site_count);
  lua_rawseti(walk->L, SLOT_SITES, ++walk->site_count);
}

static void add_numbered_site(Walk *walk, int holder, lua_Integer number) {
  lua_pushinteger(walk->L, number);
  add_site(walk, holder);
}

HOT_INLINE void visit_metatable(Walk *walk, int holder, int top, int depth) {
  if (!lua_getmetatable(walk->L, holder)) return;
  if (reach(walk, top + 1, depth)) {
    lua_pushlightuserdata(walk->L, (void *)&METATABLE_KEY);
    add_site(walk, holder);
  }
  lua_settop(walk->L, top);
}

static void visit_table(Walk *walk, int table, int top, int depth) {
  lua_State *L = walk->L;
  int key = top + 1;
  for (lua_pushnil(L); lua_next(L, table); lua_settop(L, key)) {
    if (UNLIKELY(reach(walk, key + 1, depth))) {
      lua_pushvalue(L, key);
      add_site(walk, table);
    }
    if (UNLIKELY(reach(walk, key, depth))) {
      lua_pushvalue(L, table);
      append(L, walk->renamed);
      lua_pushvalue(L, key);
      append(L, walk->renamed);
    }
  }
}

// A new local that gives way to an old one is a site with a negative number. A closure that ran out
// of memory while it was being made can stay on a stack, with upvalues that have no id yet.
static void visit_function(Walk *walk, int function, int top, int depth) {
  lua_State *L = walk->L;
  for (int n = 1; lua_upvalueid(L, function, n); n++, lua_settop(L, top)) {
    lua_getupvalue(L, function, n);
    if (is_listed(walk, lua_upvalueid(L, function, n))) {
      add_numbered_site(walk, function, -n);
    } else if (reach(walk, top + 1, depth)) {
      add_numbered_site(walk, function, n);
    }
  }
}

static void visit_userdata(Walk *walk, int userdata, int top, int depth) {
  lua_State *L = walk->L;
  for (int n = 1; lua_getiuservalue(L, userdata, n) != LUA_TNONE; n++, lua_settop(L, top)) {
    if (reach(walk, top + 1, depth)) add_numbered_site(walk, userdata, n);
  }
  lua_settop(L, top);
}

// A coroutine's key holds a frame's level and a local's number, or, below 0, a slot of its stack.
static lua_Integer local_key(int level, int n) { return (lua_Integer)level << 32 | (uint32_t)n; }

// A C function may have pointers into its values, so those stay.
static void visit_frame(Walk *walk, int holder, lua_Debug *frame, int level, int depth) {
  lua_State *L = walk->L;
  lua_State *thread = lua_tothread(L, holder);
  int top = lua_gettop(L);
  lua_getinfo(thread, "f", frame);
  lua_xmove(thread, L, 1);
  bool is_lua = !lua_iscfunction(L, top + 1);
  reach(walk, top + 1, depth);
  for (int step = 1; step >= (is_lua ? -1 : 1); step -= 2) {
    lua_settop(L, top);
    for (int n = step; lua_getlocal(thread, frame, n); n += step, lua_settop(L, top)) {
      lua_xmove(thread, L, 1);
      if (reach(walk, top + 1, depth) && is_lua)
        add_numbered_site(walk, holder, local_key(level, n));
    }
  }
}

static void visit_thread(Walk *walk, int holder, int top, int depth) {
  lua_State *L = walk->L;
  lua_State *thread = lua_tothread(L, holder);
  if (lua_status(thread) > LUA_YIELD) return; // it has failed, and will never run again
  if (!lua_checkstack(thread, 1)) raise_memory(L);
  lua_Debug frame;
  int level = thread == L ? OWN_FRAMES : 0;
  for (; lua_getstack(thread, level, &frame); level++)
    visit_frame(walk, holder, &frame, level, depth);
  for (int slot = 1; !level && slot <= lua_gettop(thread); slot++, lua_settop(L, top)) {
    lua_pushvalue(thread, slot);
    lua_xmove(thread, L, 1);
    if (reach(walk, top + 1, depth)) add_numbered_site(walk, holder, -slot);
  }
}

static void visit(Walk *walk, int value, int type, int depth) {
  lua_State *L = walk->L;
  if (UNLIKELY(depth > MAX_DEPTH)) {
    lua_pushvalue(L, value);
    lua_rawseti(L, walk->later, ++walk->later_count);
    return;
  }
  int top = lua_gettop(L);
  if (LIKELY(type == LUA_TTABLE)) visit_table(walk, value, top, depth);
  if (type == LUA_TFUNCTION) visit_function(walk, value, top, depth);
  if (type == LUA_TUSERDATA) visit_userdata(walk, value, top, depth);
  if (type == LUA_TTHREAD) visit_thread(walk, value, top, depth);
  if (type == LUA_TTABLE || type == LUA_TUSERDATA) visit_metatable(walk, value, top, depth);
}

static void list_keys(const Walk *walk, int table) {
  lua_State *L = walk->L;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    uintptr_t address = (uintptr_t)lua_topointer(L, -2);
    if (!map_add(&walk->reload->replaced, walk->reload->vm->engine.memory, address))
      raise_memory(L);
  }
}

// An old function may still be running, and a new one is not yet held anywhere.
static void visit_roots(Walk *walk) {
  lua_State *L = walk->L;
  int top = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, SLOT_REPLACEMENTS); lua_pop(L, 1)) {
    if (lua_isfunction(L, top + 1)) visit(walk, top + 1, LUA_TFUNCTION, 0);
    reach(walk, top + 2, 0);
  }
  lua_pushvalue(L, LUA_REGISTRYINDEX);
  lua_pushthread(L);
  vm_push(L, walk->reload->vm, STRING_CALL); // any string, for their metatable
  if (!lua_getmetatable(L, -1)) lua_pushnil(L);
  for (int root = top + 1; root <= top + 4; root++) reach(walk, root, 0);
  lua_settop(L, top);
}

static bool push_replacement(lua_State *L, int index) {
  lua_pushvalue(L, index);
  if (lua_rawget(L, SLOT_REPLACEMENTS) != LUA_TNIL) return true;
  lua_pop(L, 1);
  return false;
}

// What a live table has under a live key wins over what the run put there under that key's copy.
static void rename_key(lua_State *L, Reload *reload, int table, int key) {
  push_replacement(L, key);
  lua_pushvalue(L, -1);
  if (lua_rawget(L, table) == LUA_TNIL || lua_isfunction(L, key)) {
    lua_pushvalue(L, table);
    lua_pushvalue(L, key + 1);
    lua_pushvalue(L, key);
    lua_rawget(L, table);
    if (push_replacement(L, -1)) lua_replace(L, -2);
    change_place(L, reload);
  }
  lua_settop(L, key);
  lua_pushnil(L);
  change_place(L, reload);
}

void find_sites(lua_State *L, Reload *reload) {
  luaL_checkstack(L, (MAX_DEPTH + 4) * SLOTS_PER_LEVEL, NULL);
  int top = lua_gettop(L);
  lua_newtable(L);
  lua_newtable(L);
  Walk walk = {L, reload, .later = top + 1, .renamed = top + 2};
  walk.last_bits = find_block(&walk, 0);
  list_keys(&walk, SLOT_REPLACEMENTS);
  list_keys(&walk, SLOT_JOINS);
  if (reload->replaced.count) visit_roots(&walk);
  for (; walk.later_count; lua_pop(L, 1))
    visit(&walk, top + 3, lua_rawgeti(L, walk.later, walk.later_count--), 0);
  for (lua_Integer i = 1; lua_rawgeti(L, walk.renamed, i) != LUA_TNIL; i += 2) {
    lua_rawgeti(L, walk.renamed, i + 1);
    rename_key(L, reload, top + 3, top + 4);
  }
  lua_settop(L, top);
}

// ---- Replacing ----

static void replace_in_thread(lua_State *L, lua_State *thread, lua_Integer key) {
  lua_Debug frame;
  int n = (int)(int32_t)(uint32_t)key;
  if (key < 0) {
    lua_pushvalue(thread, -n);
  } else if (!lua_getstack(thread, (int)(key >> 32), &frame) || !lua_getlocal(thread, &frame, n)) {
    return;
  }
  lua_xmove(thread, L, 1);
  if (!push_replacement(L, -1)) return;
  lua_xmove(L, thread, 1);
  if (key < 0) {
    lua_replace(thread, -n);
  } else {
    lua_setlocal(thread, &frame, n);
  }
}

static void join_local(lua_State *L, const Reload *reload, int function, int upvalue) {
  lua_rawgetp(L, SLOT_JOINS, lua_upvalueid(L, function, upvalue));
  NodeId old = (NodeId)lua_tointeger(L, -1);
  if (lua_rawgeti(L, reload->old.image.values, old) != LUA_TFUNCTION) return;
  lua_upvaluejoin(L, function, upvalue, -1, image_node(L, &reload->old.image, old).upvalue);
}

// The core finds a listener by its function's address.
static void rekey_listeners(lua_State *L, const Reload *reload) {
  Engine *engine = &reload->vm->engine;
  POOL_EACH (Event, event, &engine->events) {
    for (size_t i = 0; i < event->entries.count; i++) {
      const EventEntry *entry = &event->entries.items[i];
      if (!entry->object || !map_find(&reload->replaced, entry->listener->key)) continue;
      push_listener_callable(L, reload->vm, entry->listener);
      if (lua_isfunction(L, -1)) listener_set_key(engine, entry->listener, listener_key(L, -1));
      lua_pop(L, 1);
    }
  }
}

void replace_at_sites(lua_State *L, const Reload *reload) {
  int holder = lua_gettop(L) + 1;
  for (lua_Integer i = 1; lua_rawgeti(L, SLOT_SITES, i); i += 2, lua_settop(L, holder - 1)) {
    lua_rawgeti(L, SLOT_SITES, i + 1);
    if (lua_isthread(L, holder)) {
      replace_in_thread(L, lua_tothread(L, holder), lua_tointeger(L, -1));
    } else if (lua_isfunction(L, holder) && lua_tointeger(L, -1) < 0) {
      join_local(L, reload, holder, (int)-lua_tointeger(L, -1));
    } else {
      lua_pushvalue(L, holder);
      lua_pushvalue(L, holder + 1);
      read_place(L);
      if (lua_rawget(L, SLOT_REPLACEMENTS) != LUA_TNIL) write_place(L);
    }
  }
  lua_settop(L, holder - 1);
  rekey_listeners(L, reload);
}
