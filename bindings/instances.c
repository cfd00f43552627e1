// An instance's table, from its making to the end of its record.
#include "bindings/topics.h"

enum { MAX_FIELD_HINT = 64 };

void tie(lua_State *L, Host *host, int holder, int kept) {
  holder = lua_absindex(L, holder);
  kept = lua_absindex(L, kept);
  if (host_push_entry(L, host, TABLE_TIES, holder) == LUA_TNIL) {
    lua_newtable(L);
    lua_copy(L, -1, -2);
    host_set_entry(L, host, TABLE_TIES, holder);
  }
  lua_pushvalue(L, kept);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
  Object *object = to_object(L, host, holder);
  if (object) object->flags |= OBJECT_TIED;
}

static void add_side_tables(lua_State *L, Host *host, const Class *cls, const char *name) {
  if (name) {
    lua_pushstring(L, name);
    host_set_entry(L, host, TABLE_NAMES, -2);
  }
  if (cls->kind == KIND_GAME) {
    push_handle(L, host, &RECORD_BOX);
    host_set_entry(L, host, TABLE_RECORDS, -2);
  }
  if (cls->data_size) native_prepare_instance(L, host, cls);
}

void push_instance(lua_State *L, Host *host, Class *cls, int fields, const char *name, Game *game) {
  if (UNLIKELY(!cls->is_prepared)) class_prepare(L, host, cls, game);
  lua_createtable(L, 0, cls->field_hint);
  if (cls->has_defaults) copy_defaults(L, host, cls, lua_gettop(L), 0);
  if (fields) copy_fields(L, fields, lua_gettop(L));
  push_class_record(L, host, cls);
  lua_setmetatable(L, -2);
  if (UNLIKELY(name || cls->kind == KIND_GAME || cls->data_size)) {
    add_side_tables(L, host, cls, name);
  }
}

HOT_INLINE MapEntry *reserve_identity(lua_State *L, Host *host, const void *address) {
  MapEntry *identity = map_add(&host->identities, host->engine.memory, (uintptr_t)address);
  if (!identity) raise_memory(L);
  return identity;
}

Object *adopt_instance(lua_State *L, Host *host, Class *cls, Object *outer, const char *name,
                       bool collectable) {
  const void *address = lua_topointer(L, -1);
  if (collectable) {
    push_class_record(L, host, cls);
    host_set_entry(L, host, TABLE_ANCHORS, -2);
  }
  MapEntry *identity = reserve_identity(L, host, address);
  Cell cell = collectable ? cell_hold_weakly(L, host, -1) : cell_hold(L, host, -1);
  Object *object = object_new(&host->engine, cls, outer, name);
  if (UNLIKELY(!object || (collectable && !object_extra(&host->engine, object)))) {
    if (object) object_discard(&host->engine, object);
    cell_release_weak(host, cell);
    raise_failure(L, host);
  }
  object->cell = cell;
  object->address = address;
  identity->pointer = object;
  if (!collectable) {
    class_pin(&host->engine, cls);
    return object;
  }
  object->flags |= OBJECT_COLLECTABLE;
  host_watch(host, WATCH_OBJECT, cell, ref_to(object));
  return object;
}

// A table that is made at its final size is never rehashed. The size is learnt from the first
// instance, the second, the fourth and so on.
static void learn_size(lua_State *L, Class *cls) {
  int count = 0;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) count += lua_type(L, -2) == LUA_TSTRING;
  cls->field_hint = count < MAX_FIELD_HINT ? count : MAX_FIELD_HINT;
}

void create_instance(lua_State *L, Host *host, Object *object) {
  Class *cls = object->cls;
  lua_State *previous = host_enter(L, host);
  bool created = (LIKELY(!cls->data_size) || native_adopt_fields(host, object)) &&
                 object_create(&host->engine, object);
  host_leave(L, host, previous, created);
  size_t made = ++cls->made;
  if (UNLIKELY(!(made & (made - 1)))) learn_size(L, cls);
}

// An outer keeps a manager, which it must shut down. Anything keeps its outer, for its world.
Object *push_new_object(lua_State *L, Host *host, Class *cls, int outer, const char *name,
                        bool collectable) {
  host_expect_collections(L, host);
  Object *above = outer ? check_object(L, host, outer, KIND_OBJECT) : NULL;
  bool is_tied = above && (above->flags & OBJECT_COLLECTABLE || cls->kind == KIND_MANAGER);
  World *world = above ? search_without_overrides(&host->engine, above) : NULL;
  push_instance(L, host, cls, 0, name, world ? world->game : NULL);
  if (is_tied) tie(L, host, -1, outer);
  if (is_tied && cls->kind == KIND_MANAGER) tie(L, host, outer, -1);
  above = outer ? check_object(L, host, outer, KIND_OBJECT) : NULL;
  Object *object = adopt_instance(L, host, cls, above, name, collectable);
  if (is_tied) object->flags |= OBJECT_TIED;
  return object;
}

// ---- For the runner ----

typedef struct Attachment {
  Object *object;
  Cell fields;
} Attachment;

static int attach(lua_State *L) {
  Host *host = host_of(L);
  const Attachment *attachment = lua_touserdata(L, 1);
  Object *object = attachment->object;
  if (attachment->fields) cell_push(L, host, attachment->fields);
  World *world = search_without_overrides(&host->engine, object);
  push_instance(L, host, object->cls, attachment->fields ? 2 : 0,
                object->flags & OBJECT_NAMED ? object->name : NULL, world ? world->game : NULL);
  object->address = lua_topointer(L, -1);
  MapEntry *identity = reserve_identity(L, host, object->address);
  object->cell = cell_hold(L, host, -1);
  identity->pointer = object;
  class_pin(&host->engine, object->cls);
  return 0;
}

bool instance_attach(Engine *engine, Object *object, Cell fields) {
  Host *host = engine_host(engine);
  return host_protect(host, attach, &(Attachment){object, fields}) &&
         (!object->cls->data_size || native_adopt_fields(host, object));
}

// The instance is on top of the shelf. Clearing a key that is there allocates nothing.
static void untie(lua_State *shelf) {
  int instance = lua_gettop(shelf);
  lua_pushvalue(shelf, instance);
  if (lua_rawget(shelf, TABLE_TIES) == LUA_TTABLE) {
    for (lua_pushnil(shelf); lua_next(shelf, instance + 1); lua_settop(shelf, instance + 2)) {
      lua_pushvalue(shelf, -2);
      if (lua_rawget(shelf, TABLE_TIES) != LUA_TTABLE) continue;
      lua_pushvalue(shelf, instance);
      lua_pushnil(shelf);
      lua_rawset(shelf, -3);
    }
    lua_pushvalue(shelf, instance);
    lua_pushnil(shelf);
    lua_rawset(shelf, TABLE_TIES);
  }
  lua_settop(shelf, instance);
}

static void keep_game_record(Host *host, Game *game) {
  lua_pushvalue(host->shelf, -1);
  lua_rawget(host->shelf, TABLE_RECORDS);
  RecordBox *box = to_handle(host->shelf, -1, &RECORD_BOX);
  lua_pop(host->shelf, 1);
  if (!box) return;
  box->record = game->record;
  game->record = NULL;
}

static void detach_side_tables(Host *host, Object *object) {
  if (cell_push(host->shelf, host, object->cell) == LUA_TTABLE) {
    if (object->flags & OBJECT_TIED) untie(host->shelf);
    if (object->kind == KIND_GAME) keep_game_record(host, (Game *)object);
    if (object->cls->data_size) native_detach(host, object);
  }
  lua_pop(host->shelf, 1);
}

void instance_detach(Engine *engine, Object *object) {
  Host *host = engine_host(engine);
  MapEntry *identity = map_probe(&host->identities, (uintptr_t)object->address);
  if (identity->pointer == object) identity->number = object->number << 2 | IDENTITY_DEAD;
  if (object->flags & OBJECT_TIED || object->kind == KIND_GAME || object->cls->data_size) {
    detach_side_tables(host, object);
  }
  if (object->kind == KIND_GAME && ((Game *)object)->options) {
    cell_release(host, ((Game *)object)->options);
  }
  if (object->flags & OBJECT_COLLECTABLE) {
    cell_release_weak(host, object->cell);
  } else {
    cell_release(host, object->cell);
    class_unpin(engine, object->cls);
  }
}
