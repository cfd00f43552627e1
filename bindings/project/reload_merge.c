// Making the changes that the edit has made.
//
// For each pair of twins, each field of the old image is compared with the new one's. Where they
// are the same, the live value is not even looked at. A field that links to twins is the same: what
// differs inside them is their own business.
#include "bindings/model/instances.h"
#include "bindings/project/project.h"
#include "bindings/project/reload_steps.h"

typedef struct Merger {
  lua_State *L;
  Reload *reload;
  int known;     // the set of the live tables that have been given a node's changes
  int stand_ins; // a list of pairs: a new node, and a table that the game has put in its place
} Merger;

// One pair of twins, and the indices of their fields and of what they stand for.
typedef struct Twins {
  Node node; // the old one
  int old, new, live;
} Twins;

static NodeKind new_kind(lua_State *L, const Reload *reload, NodeId id) {
  return image_node(L, &reload->new.image, id).kind;
}

// Pushes the value of a new node's twin and returns true, or pushes nothing.
static bool push_twin(lua_State *L, const Reload *reload, NodeId id) {
  if (lua_rawgeti(L, reload->old.image.values, reload->new.matches[id].twin)) return true;
  lua_pop(L, 1);
  return false;
}

// Replaces a key or value of the new image, on top of the stack, with what the live state must get.
static void decode(lua_State *L, const Reload *reload) {
  NodeId id = link_at(L, -1);
  if (!id) return;
  lua_pop(L, 1);
  if (new_kind(L, reload, id) == NODE_FUNCTION || !push_twin(L, reload, id))
    lua_rawgeti(L, reload->new.image.values, id);
  unwrap_nil(L);
}

static bool is_replaced(lua_State *L, int index) {
  lua_pushvalue(L, index);
  bool is = lua_rawget(L, SLOT_REPLACEMENTS) == LUA_TFUNCTION;
  lua_pop(L, 1);
  return is;
}

// A file that wraps a function where no assignment was noticed finds its own last wrapper there. To
// take that would make the new wrapper call itself.
static bool is_same(lua_State *L, const Reload *reload, int old, int new) {
  NodeId before = link_at(L, old);
  NodeId now = link_at(L, new);
  if (!before || !now) return !before && !now && is_same_plain_value(L, old, new);
  if (reload->old.matches[before].twin == now) return true;
  lua_rawgeti(L, reload->old.image.values, before);
  lua_rawgeti(L, reload->new.image.values, now);
  bool is = lua_rawequal(L, -1, -2) || is_replaced(L, -1);
  lua_pop(L, 2);
  return is;
}

// Pushes the holder and the key of the live field under the key at that index.
static void push_place(const Merger *merger, const Twins *twins, int key) {
  lua_State *L = merger->L;
  bool is_root = twins->node.kind == NODE_ROOT;
  lua_pushvalue(L, is_root ? SLOT_ENTRY : twins->live);
  if (is_root || twins->node.kind == NODE_LOCAL) {
    lua_pushinteger(L, is_root ? FILE_VALUE : twins->node.upvalue);
    return;
  }
  lua_pushvalue(L, key);
  resolve_member(L, merger->reload->vm);
}

static bool have_one_metatable(lua_State *L, int a, int b) {
  int top = lua_gettop(L);
  bool has = lua_getmetatable(L, a);
  has = has == lua_getmetatable(L, b) && (!has || lua_rawequal(L, -1, -2));
  lua_settop(L, top);
  return has;
}

// After `settings = load()`, an edit of the file's `settings` is meant for the table that is there.
static void note_stand_in(const Merger *merger, const Twins *twins, int key, NodeId id) {
  lua_State *L = merger->L;
  if (!id || !merger->reload->new.matches[id].twin || new_kind(L, merger->reload, id) != NODE_TABLE)
    return;
  push_place(merger, twins, key);
  read_place(L);
  int live = lua_gettop(L);
  lua_pushvalue(L, live);
  if (lua_rawget(L, merger->known) != LUA_TNIL || !is_plain_table(L, merger->reload->vm, live))
    return;
  if (!push_twin(L, merger->reload, id)) lua_rawgeti(L, merger->reload->new.image.values, id);
  if (!have_one_metatable(L, live, live + 2)) return;
  lua_pushvalue(L, live);
  lua_pushboolean(L, true);
  lua_rawset(L, merger->known);
  lua_pushinteger(L, id);
  append(L, merger->stand_ins);
  lua_pushvalue(L, live);
  append(L, merger->stand_ins);
}

// Pops a place and a value. A class is a draft, which needs no log and must be whole for its
// refresh.
static void change_field(const Merger *merger, const Twins *twins) {
  if (to_class(merger->L, merger->reload->vm, twins->live)) {
    write_place(merger->L);
  } else {
    change_place(merger->L, merger->reload);
  }
}

static void take_field(const Merger *merger, const Twins *twins, int key, int value) {
  push_place(merger, twins, key);
  lua_pushvalue(merger->L, value);
  decode(merger->L, merger->reload);
  change_field(merger, twins);
}

// Another file's member goes back to what it was. If that was a function, then whoever has since
// wrapped this file's version now wraps it.
static void remove_field(const Merger *merger, const Twins *twins, int key, int old) {
  lua_State *L = merger->L;
  const Reload *reload = merger->reload;
  int before = lua_gettop(L) + 2;
  NodeId id = link_at(L, old);
  bool is_function = id && image_node(L, &reload->old.image, id).kind == NODE_FUNCTION;
  if (reload->is_guess && !is_function && twins->node.kind != NODE_MEMBERS) return;
  push_run_part(L, reload->vm, SLOT_OLD_RUN, RUN_ASSIGNED);
  lua_pushvalue(L, twins->live);
  if (lua_rawget(L, -2) != LUA_TNIL && twins->node.kind == NODE_MEMBERS) {
    lua_pushvalue(L, key);
    lua_rawget(L, before);
    unwrap_nil(L);
  } else {
    lua_pushnil(L);
  }
  lua_replace(L, before);
  if (is_function && lua_isfunction(L, before) && !reload->old.matches[id].twin &&
      lua_rawgeti(L, reload->old.image.values, id) == LUA_TFUNCTION) {
    lua_pushvalue(L, before);
    lua_rawset(L, SLOT_REPLACEMENTS);
    return;
  }
  push_place(merger, twins, key);
  lua_pushvalue(L, before);
  change_field(merger, twins);
}

static bool is_same_list(lua_State *L, const Reload *reload, int old, int new) {
  lua_Integer length = list_length(L, new);
  bool is = length == list_length(L, old);
  for (lua_Integer i = 1; is && i <= length; i++, lua_pop(L, 2)) {
    lua_rawgeti(L, old, i);
    lua_rawgeti(L, new, i);
    is = is_same(L, reload, lua_gettop(L) - 1, lua_gettop(L));
  }
  return is;
}

static void take_list(const Merger *merger, const Twins *twins) {
  lua_State *L = merger->L;
  int top = lua_gettop(L);
  for (lua_Integer i = 1;; i++, lua_settop(L, top)) {
    lua_pushinteger(L, i);
    int given = lua_rawgeti(L, twins->new, i) | lua_rawgeti(L, twins->old, i);
    if (given == LUA_TNIL && lua_rawgeti(L, twins->live, i) == LUA_TNIL) break;
    take_field(merger, twins, top + 1, top + 2);
  }
  lua_settop(L, top);
}

static void warn_if_changed(lua_State *L, const Reload *reload, const Twins *twins,
                            const Class *cls, const char *key) {
  int top = lua_gettop(L);
  lua_getfield(L, twins->old, key);
  lua_getfield(L, twins->new, key);
  bool is_changed = !is_same(L, reload, top + 1, top + 2);
  if (!is_changed && link_at(L, top + 1) && link_at(L, top + 2)) {
    push_fields(L, reload, &reload->old, link_at(L, top + 1));
    push_fields(L, reload, &reload->new, link_at(L, top + 2));
    is_changed = new_kind(L, reload, link_at(L, top + 2)) == NODE_TABLE &&
                 !is_same_list(L, reload, top + 3, top + 4);
  }
  if (is_changed) {
    lua_pushfstring(L, "%s: %s.%s has changed; restart the game for that to take effect",
                    reload->path, cls->name->text, key);
    append(L, SLOT_WARNINGS);
  }
  lua_settop(L, top);
}

// The root's other fields only lead to nodes.
static bool is_place(lua_State *L, const Twins *twins, int key, bool skips_items) {
  if (twins->node.kind == NODE_ROOT) return lua_touserdata(L, key) == &ONLY_KEY;
  return !skips_items || !lua_isinteger(L, key);
}

// Pops what the twins stand for.
static void merge_fields(const Merger *merger, NodeId id) {
  lua_State *L = merger->L;
  const Reload *reload = merger->reload;
  NodeId twin = reload->new.matches[id].twin;
  int live = lua_gettop(L);
  Twins twins = {image_node(L, &reload->old.image, twin), live + 1, live + 2, live};
  push_fields(L, reload, &reload->old, twin);
  push_fields(L, reload, &reload->new, id);
  bool takes_list = twins.node.kind == NODE_TABLE && list_length(L, twins.old) >= 0 &&
                    list_length(L, twins.new) >= (reload->is_guess ? 1 : 0) &&
                    !is_same_list(L, reload, twins.old, twins.new);
  if (takes_list) take_list(merger, &twins);
  int key = live + 3;
  for (lua_pushnil(L); lua_next(L, twins.new); lua_settop(L, key)) {
    if (!is_place(L, &twins, key, takes_list)) continue;
    lua_pushvalue(L, key);
    lua_rawget(L, twins.old);
    if (!is_same(L, reload, key + 2, key + 1)) {
      take_field(merger, &twins, key, key + 1);
    } else if (!lua_isinteger(L, key)) {
      note_stand_in(merger, &twins, key, link_at(L, key + 1));
    }
  }
  for (lua_pushnil(L); lua_next(L, twins.old); lua_settop(L, key)) {
    lua_pushvalue(L, key);
    if (is_place(L, &twins, key, takes_list) && lua_rawget(L, twins.new) == LUA_TNIL)
      remove_field(merger, &twins, key, key + 1);
  }
  const Class *cls = to_class(L, reload->vm, live);
  if (cls && cls->kind == KIND_MANAGER) {
    warn_if_changed(L, reload, &twins, cls, "scope");
    warn_if_changed(L, reload, &twins, cls, "depends_on");
  }
  lua_settop(L, live - 1);
}

// The heap walk leaves objects and userdata alone, since worldhost and C libraries know them by
// their addresses. So a table or local that is new is given the live ones here.
static void give_live_opaques(lua_State *L, Reload *reload, NodeId id, Node node) {
  int top = lua_gettop(L);
  for (lua_Integer i = 0; i < node.count; i++, lua_settop(L, top)) {
    lua_rawgeti(L, reload->new.image.values, id);
    push_field(L, &reload->new.image, node.first + i);
    NodeId value = link_at(L, -1);
    if (!value || new_kind(L, reload, value) != NODE_OPAQUE || !push_twin(L, reload, value))
      continue;
    if (node.kind == NODE_LOCAL) {
      lua_pushinteger(L, node.upvalue);
    } else if (link_at(L, top + 2)) {
      lua_rawgeti(L, reload->new.image.values, link_at(L, top + 2));
    } else {
      lua_pushvalue(L, top + 2);
    }
    lua_replace(L, top + 2);
    lua_replace(L, top + 3);
    change_place(L, reload);
  }
}

// The old value is on top of the stack.
static void note_replacement(const Merger *merger, NodeId id) {
  lua_State *L = merger->L;
  const Reload *reload = merger->reload;
  int old = lua_gettop(L);
  Node node = image_node(L, &reload->new.image, id);
  lua_rawgeti(L, reload->new.image.values, id);
  if (node.kind == NODE_FUNCTION) {
    lua_rawset(L, SLOT_REPLACEMENTS);
  } else if (node.kind == NODE_LOCAL) {
    lua_pushinteger(L, reload->new.matches[id].twin);
    lua_rawsetp(L, SLOT_JOINS, lua_upvalueid(L, old + 1, node.upvalue));
  } else if (node.kind == NODE_TABLE) {
    lua_pushvalue(L, old);
    lua_rawset(L, SLOT_REPLACEMENTS);
  }
}

static void note_known_tables(const Merger *merger, const Image *image) {
  lua_State *L = merger->L;
  for (NodeId id = ROOT_NODE; id <= image->count; id++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, image->values, id) != LUA_TTABLE) continue;
    lua_pushvalue(L, -1);
    lua_pushboolean(L, true);
    lua_rawset(L, merger->known);
  }
}

// The next reload compares with the new image, which must stand for what has stayed.
static void point_at_live_values(lua_State *L, const Reload *reload) {
  for (NodeId id = ROOT_NODE; id <= reload->new.image.count; id++) {
    NodeKind kind = new_kind(L, reload, id);
    if ((kind == NODE_TABLE || kind == NODE_OPAQUE) && push_twin(L, reload, id))
      lua_rawseti(L, reload->new.image.values, id);
  }
}

void merge_images(lua_State *L, Reload *reload) {
  int top = lua_gettop(L);
  lua_newtable(L);
  lua_newtable(L);
  Merger merger = {L, reload, top + 1, top + 2};
  note_known_tables(&merger, &reload->old.image);
  note_known_tables(&merger, &reload->new.image);
  for (NodeId id = ROOT_NODE; id <= reload->new.image.count; id++, lua_settop(L, top + 2)) {
    if (push_twin(L, reload, id)) note_replacement(&merger, id);
  }
  for (NodeId id = ROOT_NODE; id <= reload->new.image.count; id++) {
    Node node = image_node(L, &reload->new.image, id);
    if (node.kind == NODE_FUNCTION || node.kind == NODE_OPAQUE) continue;
    if (push_twin(L, reload, id)) {
      merge_fields(&merger, id);
    } else if (node.kind == NODE_TABLE || node.kind == NODE_LOCAL) {
      give_live_opaques(L, reload, id, node);
    }
  }
  for (lua_Integer i = 1; lua_rawgeti(L, merger.stand_ins, i) != LUA_TNIL; i += 2, lua_pop(L, 1)) {
    lua_rawgeti(L, merger.stand_ins, i + 1);
    merge_fields(&merger, (NodeId)lua_tointeger(L, -2));
  }
  point_at_live_values(L, reload);
  lua_settop(L, top);
}
