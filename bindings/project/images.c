// Making an image. Nodes are numbered as they are met and filled in that order, so each one's
// fields are a stretch of one flat list, and nothing recurses.
#include "bindings/project/images.h"

#include "bindings/model/instances.h"
#include "bindings/model/views.h"
#include "bindings/project/project.h"

#include <string.h>

const char ONLY_KEY = 0, METATABLE_KEY = 0, DEFAULT_EDITS_KEY = 0;

enum { MOST_EXPECTED_NODES = 256 };

enum { IMAGE_VALUES = 1, IMAGE_HEADS, IMAGE_FIELDS };

// A node's head is one integer: its first field, then its upvalue's number, then these.
enum { KIND_MASK = 7, OWN_BIT = 8, UPVALUE_SHIFT = 4, UPVALUE_MASK = 255, FIRST_SHIFT = 12 };

// ---- Reading ----

Image open_image(lua_State *L, int image) {
  image = lua_absindex(L, image);
  for (int part = IMAGE_VALUES; part <= IMAGE_FIELDS; part++) lua_rawgeti(L, image, part);
  int top = lua_gettop(L);
  return (Image){top - 2, top - 1, top, (NodeId)lua_rawlen(L, top - 1) - 1};
}

static lua_Integer head_of(lua_State *L, const Image *image, NodeId id) {
  lua_rawgeti(L, image->heads, id);
  lua_Integer head = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return head;
}

// One more head follows the last node's, to end its fields.
Node image_node(lua_State *L, const Image *image, NodeId id) {
  lua_Integer head = head_of(L, image, id);
  lua_Integer first = head >> FIRST_SHIFT;
  return (Node){(NodeKind)(head & KIND_MASK), head & OWN_BIT,
                (int)(head >> UPVALUE_SHIFT & UPVALUE_MASK), first,
                (head_of(L, image, id + 1) >> FIRST_SHIFT) - first};
}

void image_move_local(lua_State *L, const Image *image, NodeId id, int upvalue) {
  lua_Integer rest = head_of(L, image, id) & ~(lua_Integer)(UPVALUE_MASK << UPVALUE_SHIFT);
  lua_pushinteger(L, rest | upvalue << UPVALUE_SHIFT);
  lua_rawseti(L, image->heads, id);
}

void push_field(lua_State *L, const Image *image, lua_Integer field) {
  lua_rawgeti(L, image->fields, field * 2 + 1);
  lua_rawgeti(L, image->fields, field * 2 + 2);
}

void image_weaken(lua_State *L, Vm *vm, int image) {
  lua_rawgeti(L, image, IMAGE_VALUES);
  vm_push(L, vm, TABLE_WATCHED);
  lua_getmetatable(L, -1); // that of a table with weak values
  lua_setmetatable(L, -3);
  lua_pop(L, 2);
}

int upvalue_named(lua_State *L, int function, const char *name) {
  const char *found = NULL;
  for (int n = 1; (found = lua_getupvalue(L, function, n)); n++) {
    lua_pop(L, 1);
    if (!strcmp(found, name)) return n;
  }
  return 0;
}

uint64_t hash_plain_value(lua_State *L, int index) {
  int type = lua_type(L, index);
  if (type == LUA_TSTRING) return hash_bytes(lua_tostring(L, index), lua_rawlen(L, index));
  if (type != LUA_TNUMBER) return (uint64_t)type * 2 + (uint64_t)lua_toboolean(L, index);
  lua_Number number = lua_tonumber(L, index);
  return hash_bytes((const char *)&number, sizeof number);
}

uint64_t hash_field(uint64_t key, uint64_t value) {
  return hash_bytes((const char *)(uint64_t[]){key, value}, 2 * sizeof(uint64_t));
}

void resolve_member(lua_State *L, Vm *vm) {
  const Class *cls = to_class(L, vm, -2);
  if (!cls) return;
  if (lua_touserdata(L, -1) == &DEFAULT_EDITS_KEY) {
    lua_pop(L, 2);
    push_class_record(L, vm, cls);
    lua_pushinteger(L, CLASS_DEFAULT_EDITS);
  } else {
    push_class_part(L, vm, cls, CLASS_OWN);
    lua_replace(L, -3);
  }
}

// ---- Making ----

typedef struct Maker {
  lua_State *L;
  Vm *vm;
  const Births *births;
  Image image;
  int run, ids; // ids: a value, or a local's address -> the link to its node
  const char *chunk_name;
  size_t fields, limit;
} Maker;

// Pops the node's value, and pushes a link to it.
static void add_node(Maker *maker, lua_Integer head) {
  lua_State *L = maker->L;
  NodeId id = ++maker->image.count;
  lua_rawseti(L, maker->image.values, id);
  lua_pushinteger(L, head);
  lua_rawseti(L, maker->image.heads, id);
  lua_pushlightuserdata(L, (void *)(uintptr_t)id); // NOLINT(performance-no-int-to-ptr)
}

static const char *chunk_name_of(lua_State *L, int function) {
  lua_Debug info;
  lua_pushvalue(L, function);
  lua_getinfo(L, ">S", &info);
  return info.source;
}

static bool is_own_function(const Maker *maker, int function) {
  const char *source = chunk_name_of(maker->L, function);
  if (!strcmp(source, maker->chunk_name)) return true;
  return !maker->births && *source == '@' &&
         is_same_file(file_info(source + 1), file_info(maker->chunk_name + 1));
}

static bool is_made(const Maker *maker, int index) {
  if (maker->births) return has_made_value(maker->L, maker->births, index);
  if (lua_isfunction(maker->L, index)) return is_own_function(maker, index);
  return !lua_islightuserdata(maker->L, index);
}

static NodeKind kind_of(const Maker *maker, int index) {
  lua_State *L = maker->L;
  if (!is_made(maker, index) || to_class(L, maker->vm, index) || view_kind(L, index))
    return NODE_FOREIGN;
  if (is_plain_table(L, maker->vm, index)) return NODE_TABLE;
  return lua_isfunction(L, index) && !lua_iscfunction(L, index) ? NODE_FUNCTION : NODE_OPAQUE;
}

// A userdata that can be compared, such as a vector, is a value as a number is.
static bool is_plain_value(lua_State *L, int index) {
  int type = lua_type(L, index);
  if (type != LUA_TUSERDATA) return type < LUA_TTABLE && type != LUA_TLIGHTUSERDATA;
  if (luaL_getmetafield(L, index, "__eq") == LUA_TNIL) return false;
  lua_pop(L, 1);
  return true;
}

static void remember_link(const Maker *maker, int key) {
  lua_pushvalue(maker->L, key);
  lua_pushvalue(maker->L, -2);
  lua_rawset(maker->L, maker->ids);
}

// Replaces the value at that index with a link, unless it is plain.
static void encode(Maker *maker, int index) {
  lua_State *L = maker->L;
  if (is_plain_value(L, index)) return;
  index = lua_absindex(L, index);
  lua_pushvalue(L, index);
  if (lua_rawget(L, maker->ids) == LUA_TNIL) {
    lua_copy(L, index, -1);
    add_node(maker, kind_of(maker, index));
    remember_link(maker, index);
  }
  lua_replace(L, index);
}

// Pops a key, and a value that is already encoded.
static void add_encoded_field(Maker *maker) {
  encode(maker, -2);
  lua_Integer field = (lua_Integer)maker->fields++;
  lua_rawseti(maker->L, maker->image.fields, field * 2 + 2);
  lua_rawseti(maker->L, maker->image.fields, field * 2 + 1);
}

// Pops a key and a value.
static void add_field(Maker *maker) {
  if (lua_isnil(maker->L, -1)) {
    lua_pop(maker->L, 2);
    return;
  }
  encode(maker, -1);
  add_encoded_field(maker);
}

// Pops a value.
static void add_special_field(Maker *maker, const char *key) {
  lua_pushlightuserdata(maker->L, (void *)key);
  lua_insert(maker->L, -2);
  add_field(maker);
}

static void fill_table(Maker *maker, int table) {
  lua_State *L = maker->L;
  for (lua_pushnil(L); maker->fields <= maker->limit && lua_next(L, table); add_field(maker)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
  if (lua_getmetatable(L, table)) add_special_field(maker, &METATABLE_KEY);
}

static bool holds_globals(lua_State *L, const char *name) {
  if (strcmp(name, "_ENV") != 0) return false;
  lua_pushglobaltable(L);
  bool holds = lua_rawequal(L, -1, -2);
  lua_pop(L, 1);
  return holds;
}

static void fill_function(Maker *maker, int function) {
  lua_State *L = maker->L;
  const char *name = NULL;
  for (int n = 1; (name = lua_getupvalue(L, function, n)); n++, lua_settop(L, function)) {
    void *local = lua_upvalueid(L, function, n);
    if (holds_globals(L, name) || (maker->births && !has_made_local(maker->births, local)))
      continue;
    lua_pushlightuserdata(L, local);
    lua_pushstring(L, name);
    if (lua_rawgetp(L, maker->ids, local) == LUA_TNIL) {
      lua_copy(L, function, -1);
      add_node(maker,
               NODE_LOCAL | (is_own_function(maker, function) ? OWN_BIT : 0) | n << UPVALUE_SHIFT);
      remember_link(maker, function + 2);
    }
    add_encoded_field(maker);
  }
}

// Pushes the holder's entry in a part of the run.
static int push_from_run(const Maker *maker, RunPart part, int holder) {
  lua_State *L = maker->L;
  if (lua_rawgeti(L, maker->run, part) == LUA_TNIL) return LUA_TNIL;
  lua_pushvalue(L, holder);
  return lua_rawget(L, -2);
}

// To clear another file's member is to give something, so there a nil is kept.
static void fill_members(Maker *maker, int holder) {
  lua_State *L = maker->L;
  bool is_own = push_from_run(maker, RUN_CLASSES, holder) != LUA_TNIL;
  if (is_own) {
    const Class *cls = to_class(L, maker->vm, holder);
    push_class_part(L, maker->vm, cls, CLASS_DEFAULT_EDITS);
    add_special_field(maker, &DEFAULT_EDITS_KEY);
    push_class_part(L, maker->vm, cls, CLASS_DECLARED);
  } else {
    push_from_run(maker, RUN_ASSIGNED, holder);
  }
  int keys = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, keys); add_field(maker)) {
    lua_copy(L, -2, -1);
    lua_pushvalue(L, holder);
    lua_pushvalue(L, -2);
    resolve_member(L, maker->vm);
    lua_rawget(L, -2);
    lua_replace(L, -2);
    if (!is_own) wrap_nil(L);
  }
}

static void fill_root(Maker *maker, int value) {
  lua_State *L = maker->L;
  int part = lua_gettop(L) + 1;
  lua_pushvalue(L, value);
  add_special_field(maker, &ONLY_KEY);
  if (lua_rawgeti(L, maker->run, RUN_NAMED) != LUA_TNIL) fill_table(maker, part);
  for (int which = RUN_CLASSES; which <= RUN_ASSIGNED; which++) {
    lua_settop(L, part - 1);
    if (lua_rawgeti(L, maker->run, which) == LUA_TNIL) continue;
    for (lua_pushnil(L); lua_next(L, part); add_encoded_field(maker)) {
      lua_copy(L, -2, -1);
      lua_pushvalue(L, -1);
      add_node(maker, NODE_MEMBERS);
    }
  }
}

// With nothing else to go by, the other modules are what is not the file's.
static void add_other_modules(Maker *maker, int value) {
  lua_State *L = maker->L;
  push_loaded(L);
  int loaded = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, loaded); lua_settop(L, loaded + 1)) {
    if (!lua_istable(L, -1) || lua_rawequal(L, -1, value)) continue;
    lua_pushvalue(L, -1);
    add_node(maker, NODE_FOREIGN);
    remember_link(maker, loaded + 2);
  }
  lua_pop(L, 1);
}

static void fill_node(Maker *maker, NodeId id, int value) {
  lua_State *L = maker->L;
  lua_Integer head = head_of(L, &maker->image, id);
  lua_pushinteger(L, head | (lua_Integer)maker->fields << FIRST_SHIFT);
  lua_rawseti(L, maker->image.heads, id);
  lua_rawgeti(L, maker->image.values, id);
  int own = lua_gettop(L);
  NodeKind kind = (NodeKind)(head & KIND_MASK);
  if (kind == NODE_ROOT) fill_root(maker, value);
  if (kind == NODE_MEMBERS) fill_members(maker, own);
  if (kind == NODE_TABLE) fill_table(maker, own);
  if (kind == NODE_FUNCTION) fill_function(maker, own);
  if (kind == NODE_LOCAL) {
    lua_getupvalue(L, own, (int)(head >> UPVALUE_SHIFT));
    add_special_field(maker, &ONLY_KEY);
  }
  lua_settop(L, own - 1);
}

// The three parts and the maker's ids. Code has about a node and two fields for each value it made.
static void push_empty_parts(lua_State *L, size_t births) {
  int nodes = births < MOST_EXPECTED_NODES ? (int)births : MOST_EXPECTED_NODES;
  lua_createtable(L, nodes, 0);
  lua_createtable(L, nodes, 0);
  lua_createtable(L, 4 * nodes, 0);
  lua_createtable(L, 0, nodes);
}

size_t push_image(lua_State *L, Vm *vm, int run, int value, const Births *births, size_t limit) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  lua_createtable(L, IMAGE_FIELDS, 0);
  int image = lua_gettop(L);
  push_empty_parts(L, births ? births->addresses.count : 0);
  lua_rawgeti(L, run, RUN_CHUNK_NAME);
  Maker maker = {L,
                 vm,
                 births,
                 {image + 1, image + 2, image + 3, 0},
                 run,
                 image + 4,
                 lua_tostring(L, -1),
                 .limit = limit};
  lua_pushboolean(L, true);
  add_node(&maker, NODE_ROOT);
  if (!births) add_other_modules(&maker, value);
  for (NodeId id = ROOT_NODE; id <= maker.image.count && maker.fields <= limit; id++)
    fill_node(&maker, id, value);
  lua_pushinteger(L, (lua_Integer)maker.fields << FIRST_SHIFT);
  lua_rawseti(L, maker.image.heads, maker.image.count + 1);
  lua_settop(L, maker.image.fields);
  for (int part = IMAGE_FIELDS; part >= IMAGE_VALUES; part--) lua_rawseti(L, image, part);
  return maker.fields;
}
