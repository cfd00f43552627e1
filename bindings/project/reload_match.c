// Finding which node of the new image is the same thing as which of the old.
//
// The file's locals are twins by name, and what twins hold under one key are candidates. A value
// can have several: after `M.default = M.easy` becomes `M.default = M.hard`, the old `easy` is in
// the place of both. So the surest candidates go first: those that are in no other place, then
// those that are unchanged, then those in the fewest places. A list's items go by their contents,
// since an insertion moves them.
#include "bindings/model/instances.h"
#include "bindings/project/reload_steps.h"

#include <string.h>

enum { DOUBTS = 4, RANKS = 2 * DOUBTS };

typedef struct Matcher {
  lua_State *L;
  Reload *reload;
  int ranks; // the first of the lists of candidates, the surest first
  lua_Integer taken[RANKS];
  int waiting; // a list of the new nodes with a key that had no twin yet
} Matcher;

static NodeKind kind_of(lua_State *L, const Side *side, NodeId id) {
  return image_node(L, &side->image, id).kind;
}

// ---- Fields ----

// Replaces a key with the one in the live state, or nil if that is gone.
static void find_live_key(lua_State *L, const Reload *reload, const Side *side, int key) {
  NodeId id = link_at(L, key);
  if (!id) return;
  NodeId twin = side == &reload->new ? side->matches[id].twin : 0;
  if (!twin || lua_rawgeti(L, reload->old.image.values, twin) == LUA_TNIL) {
    if (twin) lua_pop(L, 1);
    lua_rawgeti(L, side->image.values, id);
  }
  lua_replace(L, key);
}

void push_fields(lua_State *L, const Reload *reload, const Side *side, NodeId id) {
  Node node = image_node(L, &side->image, id);
  lua_createtable(L, 0, (int)node.count);
  int fields = lua_gettop(L);
  for (lua_Integer i = 0; i < node.count; i++, lua_settop(L, fields)) {
    push_field(L, &side->image, node.first + i);
    find_live_key(L, reload, side, fields + 1);
    if (!lua_isnil(L, fields + 1)) lua_rawset(L, fields);
  }
}

lua_Integer list_length(lua_State *L, int fields) {
  lua_Integer count = 0;
  lua_Integer highest = 0;
  bool has_low_key = false;
  for (lua_pushnil(L); lua_next(L, fields); lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2)) continue;
    lua_Integer key = lua_tointeger(L, -2);
    count++;
    has_low_key |= key < 1;
    if (key > highest) highest = key;
  }
  return has_low_key || highest != count ? -1 : count;
}

bool is_same_plain_value(lua_State *L, int a, int b) {
  if (lua_type(L, a) != lua_type(L, b) || lua_isinteger(L, a) != lua_isinteger(L, b)) return false;
  bool are_nans = !lua_rawequal(L, a, a) && !lua_rawequal(L, b, b);
  return are_nans || lua_compare(L, a, b, LUA_OPEQ);
}

// ---- Measuring ----

static uint64_t hash_code(lua_State *L, const Image *image, NodeId id) {
  if (lua_rawgeti(L, image->values, id) != LUA_TFUNCTION) {
    lua_pop(L, 1);
    return 0;
  }
  lua_Debug info;
  lua_getinfo(L, ">Su", &info);
  return hash_field((uint64_t)(info.lastlinedefined - info.linedefined), info.nparams);
}

// A local stands for any live function that uses it, since the first may have been collected.
static void adopt_local(lua_State *L, const Image *image, NodeId function, NodeId local) {
  int name = lua_gettop(L) - 1;
  if (lua_rawgeti(L, image->values, function) != LUA_TFUNCTION) return;
  int upvalue = upvalue_named(L, name + 2, lua_tostring(L, name));
  if (!upvalue) return;
  image_move_local(L, image, local, upvalue);
  lua_rawseti(L, image->values, local);
}

// `locals` gets each name of the file's own locals -> its node, or false if several have it.
static void note_local(lua_State *L, const Image *image, NodeId local, int name, int locals) {
  if (!image_node(L, image, local).is_own) return;
  lua_pushvalue(L, name);
  lua_pushvalue(L, name);
  if (lua_rawget(L, locals) == LUA_TNIL || lua_tointeger(L, -1) == local) {
    lua_pushinteger(L, local);
  } else {
    lua_pushboolean(L, false);
  }
  lua_replace(L, -2);
  lua_rawset(L, locals);
}

// The old image must outlast a failure as it is. The copy also keeps its values from being
// collected.
static void copy_to_work_on(lua_State *L, const Image *image) {
  for (int part = image->values; part <= image->heads; part++) {
    lua_newtable(L);
    copy_fields(L, part, lua_gettop(L));
    lua_replace(L, part);
  }
}

// Pushes the image's parts, its matches, and the table of its locals.
static void open_side(lua_State *L, Side *side, int run) {
  lua_rawgeti(L, run, RUN_IMAGE);
  side->image = open_image(L, -1);
  if (run == SLOT_OLD_RUN) copy_to_work_on(L, &side->image);
  size_t size = (side->image.count + (size_t)1) * sizeof(Match);
  side->matches = memset(lua_newuserdatauv(L, size, 0), 0, size);
  lua_newtable(L);
  int locals = lua_gettop(L);
  for (NodeId id = ROOT_NODE; id <= side->image.count; id++) {
    Node node = image_node(L, &side->image, id);
    uint64_t hash = node.kind == NODE_FUNCTION ? hash_code(L, &side->image, id) : 0;
    for (lua_Integer i = 0; i < node.count; i++, lua_settop(L, locals)) {
      push_field(L, &side->image, node.first + i);
      hash += hash_field(hash_plain_value(L, -2), hash_plain_value(L, -1));
      NodeId child = link_at(L, -1);
      side->matches[child].degree++;
      if (node.kind != NODE_FUNCTION) continue;
      adopt_local(L, &side->image, id, child);
      note_local(L, &side->image, child, locals + 1, locals);
    }
    side->matches[id].hash = hash;
  }
}

// ---- Candidates ----

// An event cannot stand for a coroutine, nor an object for one of another class.
static bool are_of_one_type(const Matcher *matcher, NodeId old, NodeId new) {
  lua_State *L = matcher->L;
  Vm *vm = matcher->reload->vm;
  int top = lua_gettop(L);
  int type = lua_rawgeti(L, matcher->reload->old.image.values, old);
  bool is_alike = lua_rawgeti(L, matcher->reload->new.image.values, new) == type &&
                  class_of_instance(L, vm, top + 1) == class_of_instance(L, vm, top + 2);
  if (is_alike && type == LUA_TUSERDATA && lua_getmetatable(L, top + 1))
    is_alike = lua_getmetatable(L, top + 2) && lua_rawequal(L, -1, -2);
  lua_settop(L, top);
  return is_alike || type == LUA_TNIL;
}

static void propose(const Matcher *matcher, NodeId old, NodeId new) {
  lua_State *L = matcher->L;
  const Match *a = &matcher->reload->old.matches[old];
  const Match *b = &matcher->reload->new.matches[new];
  if (!old || !new || a->twin || b->twin) return;
  Node before = image_node(L, &matcher->reload->old.image, old);
  Node now = image_node(L, &matcher->reload->new.image, new);
  if (before.kind != now.kind || now.kind == NODE_FOREIGN || before.is_own != now.is_own) return;
  if (now.kind == NODE_OPAQUE && !are_of_one_type(matcher, old, new)) return;
  uint32_t doubt = now.kind == NODE_LOCAL ? 0 : a->degree + b->degree - 2;
  int rank =
      (doubt < DOUBTS ? (int)doubt : DOUBTS - 1) + (doubt && a->hash != b->hash ? DOUBTS : 0);
  lua_pushinteger(L, (lua_Integer)((uint64_t)old << 32 | new));
  append(L, matcher->ranks + rank);
}

static NodeId item_of(lua_State *L, int fields, lua_Integer index) {
  lua_rawgeti(L, fields, index);
  NodeId id = link_at(L, -1);
  lua_pop(L, 1);
  return id;
}

// Two lists of fields. An item is taken out of its list when it has its candidate.
typedef struct Lists {
  int old, new;
  lua_Integer old_length, new_length;
} Lists;

static void propose_items(const Matcher *matcher, Lists lists, lua_Integer old, lua_Integer new) {
  lua_State *L = matcher->L;
  propose(matcher, item_of(L, lists.old, old), item_of(L, lists.new, new));
  lua_pushnil(L);
  lua_rawseti(L, lists.old, old);
  lua_pushnil(L);
  lua_rawseti(L, lists.new, new);
}

// An item's hash, or 0 if it is no node or is taken.
static lua_Integer hash_of_item(lua_State *L, const Side *side, int fields, lua_Integer index) {
  NodeId id = item_of(L, fields, index);
  return id && kind_of(L, side, id) != NODE_FOREIGN ? (lua_Integer)(side->matches[id].hash | 1) : 0;
}

static bool propose_if_equal(const Matcher *matcher, Lists lists, lua_Integer old,
                             lua_Integer new) {
  lua_Integer hash = hash_of_item(matcher->L, &matcher->reload->old, lists.old, old);
  if (!hash || hash != hash_of_item(matcher->L, &matcher->reload->new, lists.new, new))
    return false;
  propose_items(matcher, lists, old, new);
  return true;
}

// A function's hash says too little of it to follow it through a list.
static void propose_moved_tables(const Matcher *matcher, Lists lists) {
  lua_State *L = matcher->L;
  const Reload *reload = matcher->reload;
  lua_newtable(L);
  int places = lua_gettop(L); // a hash -> a list of the old items with it, the last first
  for (lua_Integer i = lists.old_length; i; i--, lua_settop(L, places)) {
    lua_Integer hash = hash_of_item(L, &reload->old, lists.old, i);
    if (!hash || kind_of(L, &reload->old, item_of(L, lists.old, i)) != NODE_TABLE) continue;
    push_subtable(L, places, hash);
    lua_pushinteger(L, i);
    append(L, places + 1);
  }
  for (lua_Integer i = 1; i <= lists.new_length; i++, lua_settop(L, places)) {
    if (!lua_rawgeti(L, places, hash_of_item(L, &reload->new, lists.new, i))) continue;
    lua_Integer last = (lua_Integer)lua_rawlen(L, -1);
    if (!lua_rawgeti(L, -1, last)) continue;
    propose_items(matcher, lists, lua_tointeger(L, -1), i);
    lua_pushnil(L);
    lua_rawseti(L, places + 1, last);
  }
  lua_pop(L, 1);
}

// The first item from there that may have been edited, or one past the end.
static lua_Integer next_edited(lua_State *L, const Side *side, int fields, lua_Integer from,
                               lua_Integer length, bool takes_functions) {
  for (; from <= length; from++) {
    if (!hash_of_item(L, side, fields, from)) continue;
    if (takes_functions || kind_of(L, side, item_of(L, fields, from)) != NODE_FUNCTION) break;
  }
  return from;
}

static void propose_list(const Matcher *matcher, Lists lists) {
  lua_State *L = matcher->L;
  const Reload *reload = matcher->reload;
  bool is_as_long = lists.old_length == lists.new_length;
  for (lua_Integer i = 1; is_as_long && i <= lists.new_length; i++)
    propose_if_equal(matcher, lists, i, i);
  propose_moved_tables(matcher, lists);
  for (lua_Integer old = 1, new = 1;; old++, new ++) {
    old = next_edited(L, &reload->old, lists.old, old, lists.old_length, is_as_long);
    new = next_edited(L, &reload->new, lists.new, new, lists.new_length, is_as_long);
    if (old > lists.old_length || new > lists.new_length) return;
    propose_items(matcher, lists, old, new);
  }
}

static bool has_key_without_twin(lua_State *L, const Side *side, NodeId id) {
  Node node = image_node(L, &side->image, id);
  bool has = false;
  for (lua_Integer i = 0; i < node.count && !has; i++, lua_pop(L, 2)) {
    push_field(L, &side->image, node.first + i);
    NodeId key = link_at(L, -2);
    has = key && !side->matches[key].twin && kind_of(L, side, key) != NODE_FOREIGN;
  }
  return has;
}

static void propose_fields(const Matcher *matcher, NodeId old, NodeId new) {
  lua_State *L = matcher->L;
  const Reload *reload = matcher->reload;
  int top = lua_gettop(L);
  push_fields(L, reload, &reload->old, old);
  push_fields(L, reload, &reload->new, new);
  Lists lists = {top + 1, top + 2, list_length(L, top + 1), list_length(L, top + 2)};
  bool is_list = lists.old_length > 0 && lists.new_length > 0;
  if (is_list) propose_list(matcher, lists);
  for (lua_pushnil(L); lua_next(L, lists.new); lua_settop(L, top + 3)) {
    if (!link_at(L, -1) || (is_list && lua_isinteger(L, -2))) continue;
    lua_pushvalue(L, -2);
    lua_rawget(L, lists.old);
    propose(matcher, link_at(L, -1), link_at(L, -2));
  }
  lua_settop(L, top);
  if (!has_key_without_twin(L, &reload->new, new)) return;
  lua_pushinteger(L, new);
  append(L, matcher->waiting);
}

static bool make_twins(const Matcher *matcher, NodeId old, NodeId new) {
  Match *a = &matcher->reload->old.matches[old];
  Match *b = &matcher->reload->new.matches[new];
  if (a->twin || b->twin) return false;
  a->twin = new;
  b->twin = old;
  propose_fields(matcher, old, new);
  return true;
}

// True if any became twins.
static bool take_candidates(Matcher *matcher) {
  lua_State *L = matcher->L;
  bool has_taken = false;
  for (int rank = 0; rank < RANKS; rank++) {
    lua_rawgeti(L, matcher->ranks + rank, matcher->taken[rank] + 1);
    uint64_t both = (uint64_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    if (!both) continue;
    matcher->taken[rank]++;
    has_taken |= make_twins(matcher, (NodeId)(both >> 32), (NodeId)both);
    rank = -1;
  }
  return has_taken;
}

void match_images(lua_State *L, Reload *reload) {
  luaL_checkstack(L, 4 * LUA_MINSTACK, NULL);
  open_side(L, &reload->old, SLOT_OLD_RUN);
  int old_locals = lua_gettop(L);
  open_side(L, &reload->new, SLOT_RUN);
  int top = lua_gettop(L);
  Matcher matcher = {L, reload, .ranks = top + 1, .waiting = top + 1 + RANKS};
  while (lua_gettop(L) < matcher.waiting) lua_newtable(L);
  make_twins(&matcher, ROOT_NODE, ROOT_NODE);
  for (lua_pushnil(L); lua_next(L, top); lua_pop(L, 2)) {
    lua_pushvalue(L, -2);
    lua_rawget(L, old_locals);
    NodeId old = (NodeId)lua_tointeger(L, -1);
    NodeId new = (NodeId)lua_tointeger(L, -2);
    if (old && new) make_twins(&matcher, old, new);
  }
  while (take_candidates(&matcher)) {
    lua_newtable(L);
    lua_rotate(L, matcher.waiting, 1);
    for (lua_Integer i = (lua_Integer)lua_rawlen(L, -1); i; i--) {
      lua_rawgeti(L, -1, i);
      NodeId new = (NodeId)lua_tointeger(L, -1);
      lua_pop(L, 1);
      propose_fields(&matcher, reload->new.matches[new].twin, new);
    }
    lua_pop(L, 1);
  }
  lua_settop(L, top);
}
