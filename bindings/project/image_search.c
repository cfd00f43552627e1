// A file that kept only its text gets its image by running that text once more. The image then
// stands for copies, and this file finds the live value of each: the one in the same place.
//
// The game may have moved things, as by sorting a list. So a table that is exactly like its copy is
// taken first, wherever in its holder it is, and the others wait until no such table is left.
#include "bindings/model/instances.h"
#include "bindings/project/images.h"

#include <string.h>

typedef struct Search {
  lua_State *L;
  Vm *vm;
  Image image;  // its values become the live ones
  int copies;   // the values that it had
  int taken;    // the set of the live values that have a node
  int found;    // a list of the nodes that have one
  int doubtful; // a list of pairs: a node, and the value in its place
} Search;

static uint64_t hash_table(lua_State *L, int table) {
  uint64_t hash = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    hash += hash_field(hash_plain_value(L, -2), hash_plain_value(L, -1));
  return hash;
}

static bool has_value(const Search *search, NodeId id) {
  bool has = lua_rawgeti(search->L, search->image.values, id) != LUA_TNIL;
  lua_pop(search->L, 1);
  return has;
}

// Pops the node's live value.
static void settle(const Search *search, NodeId id) {
  lua_rawseti(search->L, search->image.values, id);
  lua_pushinteger(search->L, id);
  append(search->L, search->found);
}

// Pops a value, which becomes the node's if both are free.
static bool take(const Search *search, NodeId id) {
  lua_State *L = search->L;
  lua_pushvalue(L, -1);
  if (lua_rawget(L, search->taken) != LUA_TNIL || has_value(search, id)) {
    lua_pop(L, 2);
    return false;
  }
  lua_copy(L, -2, -1);
  lua_pushboolean(L, true);
  lua_rawset(L, search->taken);
  settle(search, id);
  return true;
}

static bool is_same_code(lua_State *L, int a, int b) {
  lua_Debug info[2];
  for (int i = 0; i < 2; i++) {
    lua_pushvalue(L, i ? b : a);
    lua_getinfo(L, ">Su", &info[i]);
  }
  return info[0].linedefined == info[1].linedefined && info[0].nups == info[1].nups &&
         info[0].lastlinedefined == info[1].lastlinedefined &&
         !strcmp(info[0].source, info[1].source);
}

// `items` is a slot for the holder's listed tables by their hashes.
static bool take_moved_item(const Search *search, NodeId id, uint64_t hash, int holder, int items) {
  lua_State *L = search->L;
  if (lua_isnil(L, items)) {
    lua_newtable(L);
    lua_replace(L, items);
    for (lua_Integer i = 1; lua_rawgeti(L, holder, i) != LUA_TNIL; i++) {
      bool is_table = is_plain_table(L, search->vm, -1);
      lua_rawseti(L, items, is_table ? (lua_Integer)hash_table(L, lua_gettop(L)) : 0);
    }
  }
  return lua_rawgeti(L, items, (lua_Integer)hash) == LUA_TTABLE && take(search, id);
}

// The value in the node's place is on top of the stack. `list` is its holder if it is an item.
static void consider(const Search *search, NodeId id, int list, int items) {
  lua_State *L = search->L;
  int live = lua_gettop(L);
  NodeKind kind = image_node(L, &search->image, id).kind;
  bool is_alike = lua_rawgeti(L, search->copies, id) == lua_type(L, live);
  if (kind == NODE_TABLE) {
    uint64_t hash = hash_table(L, live + 1);
    bool is_table = is_plain_table(L, search->vm, live);
    is_alike = is_table && hash_table(L, live) == hash;
    if (!is_alike && list && take_moved_item(search, id, hash, list, items)) return;
    if (!is_alike && is_table) {
      lua_pushinteger(L, id);
      append(L, search->doubtful);
      lua_pushvalue(L, live);
      append(L, search->doubtful);
    }
  }
  if (!is_alike || (kind == NODE_FUNCTION && !is_same_code(L, live, live + 1))) return;
  lua_pushvalue(L, live);
  take(search, id);
}

// Pushes what the live holder has under the key on top of the stack.
static void push_live_field(const Search *search, Node node, int holder, int value) {
  lua_State *L = search->L;
  int key = lua_gettop(L);
  if (node.kind == NODE_ROOT) {
    lua_pushvalue(L, lua_touserdata(L, key) == &ONLY_KEY ? value : key);
  } else if (node.kind == NODE_LOCAL) {
    lua_getupvalue(L, holder, node.upvalue);
  } else if (lua_touserdata(L, key) == &METATABLE_KEY) {
    if (!lua_getmetatable(L, holder)) lua_pushnil(L);
  } else {
    lua_pushvalue(L, holder);
    lua_pushvalue(L, key);
    resolve_member(L, search->vm);
    lua_rawget(L, -2);
  }
}

// A local's node knows its number only in the function that first led to it.
static void take_local(const Search *search, NodeId id, int function, const char *name) {
  lua_State *L = search->L;
  int upvalue = upvalue_named(L, function, name);
  if (!upvalue) return;
  image_move_local(L, &search->image, id, upvalue);
  lua_pushvalue(L, function);
  settle(search, id);
}

static void search_fields(const Search *search, NodeId id, int value) {
  lua_State *L = search->L;
  Node node = image_node(L, &search->image, id);
  lua_rawgeti(L, search->image.values, id);
  int holder = lua_gettop(L);
  lua_pushnil(L);
  for (lua_Integer i = 0; i < node.count; i++, lua_settop(L, holder + 1)) {
    push_field(L, &search->image, node.first + i);
    NodeId child = link_at(L, -1);
    lua_pop(L, 1);
    if (!child || has_value(search, child)) continue;
    if (node.kind == NODE_FUNCTION) {
      take_local(search, child, holder, lua_tostring(L, -1));
      continue;
    }
    if (link_at(L, -1)) lua_rawgeti(L, search->image.values, link_at(L, -1));
    bool is_item = node.kind == NODE_TABLE && lua_isinteger(L, -1);
    push_live_field(search, node, holder, value);
    consider(search, child, is_item ? holder : 0, holder + 1);
  }
  lua_settop(L, holder - 1);
}

// What the file did not make is the same in every run.
static void forget_copies(const Search *search) {
  lua_State *L = search->L;
  for (NodeId id = ROOT_NODE; id <= search->image.count; id++) {
    lua_rawgeti(L, search->image.values, id);
    if (image_node(L, &search->image, id).kind <= NODE_MEMBERS) {
      settle(search, id);
      continue;
    }
    lua_rawseti(L, search->copies, id);
    lua_pushnil(L);
    lua_rawseti(L, search->image.values, id);
  }
}

void image_find_live_values(lua_State *L, Vm *vm, int image, int value) {
  int top = lua_gettop(L);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  Search search = {L, vm, open_image(L, image), top + 4, top + 5, top + 6, top + 7};
  while (lua_gettop(L) < search.doubtful) lua_newtable(L);
  forget_copies(&search);
  for (lua_Integer next = 1, doubt = 1;; lua_settop(L, search.doubtful)) {
    if (lua_rawgeti(L, search.found, next) != LUA_TNIL) {
      search_fields(&search, (NodeId)lua_tointeger(L, -1), value);
      next++;
    } else if (lua_rawgeti(L, search.doubtful, doubt++) != LUA_TNIL) {
      lua_rawgeti(L, search.doubtful, doubt++);
      take(&search, (NodeId)lua_tointeger(L, -2));
    } else {
      break;
    }
  }
  lua_settop(L, top);
}
