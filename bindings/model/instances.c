// An instance's table, from its making to the end of its record.
//
// The table is made first, since that can raise or run a finalizer, and then adopts a record of the
// core, which can do neither. Actors, components, worlds and a game's managers are kept in strong
// cells until they are destroyed. What `new` makes is in a weak cell, and lives as long as a script
// can reach it or it has work.
#include "bindings/model/defaults.h"
#include "bindings/model/games.h"
#include "bindings/model/native.h"

enum { MAX_FIELD_HINT = 64 };

// About what an object takes in the identity map, the watches and the tables of cells.
enum { BOOKKEEPING_BYTES = 200 };

static void add_side_tables(lua_State *L, Vm *vm, const Class *cls, const char *name) {
  if (name) {
    lua_pushstring(L, name);
    vm_set_entry(L, vm, TABLE_NAMES, -2);
  }
  if (cls->kind == KIND_GAME) {
    push_handle(L, vm, &RECORD_BOX);
    vm_set_entry(L, vm, TABLE_RECORDS, -2);
  }
  if (cls->data_size) native_prepare_instance(L, vm, cls);
}

void push_instance(lua_State *L, Vm *vm, Class *cls, int fields, const char *name, Game *game) {
  if (UNLIKELY(!script_class(cls)->is_prepared)) class_prepare(L, vm, cls, game);
  lua_createtable(L, 0, script_class(cls)->field_hint);
  if (script_class(cls)->has_defaults) copy_defaults(L, vm, cls, lua_gettop(L), 0);
  if (fields) copy_fields(L, fields, lua_gettop(L));
  push_class_record(L, vm, cls);
  lua_setmetatable(L, -2);
  if (UNLIKELY(name || cls->kind == KIND_GAME || cls->data_size)) {
    add_side_tables(L, vm, cls, name);
  }
}

HOT_INLINE MapEntry *reserve_identity(lua_State *L, Vm *vm, const void *address) {
  MapEntry *identity = map_add(&vm->identities, vm->engine.memory, (uintptr_t)address);
  if (!identity) raise_memory(L);
  return identity;
}

Object *adopt_instance(lua_State *L, Vm *vm, Class *cls, Object *outer, const char *name,
                       bool collectable) {
  const void *address = lua_topointer(L, -1);
  if (collectable) {
    push_class_record(L, vm, cls);
    vm_set_entry(L, vm, TABLE_ANCHORS, -2);
  }
  MapEntry *identity = reserve_identity(L, vm, address);
  Cell cell = collectable ? cell_hold_weakly(L, vm, -1) : cell_hold(L, vm, -1);
  Object *object = object_new(&vm->engine, cls, outer, name);
  if (UNLIKELY(!object || (collectable && !object_extra(&vm->engine, object)))) {
    if (object) object_discard(&vm->engine, object);
    cell_release_weak(vm, cell);
    raise_failure(L, vm);
  }
  object->cell = cell;
  object->address = address;
  identity->pointer = object;
  if (!collectable) {
    class_pin(&vm->engine, cls);
    return object;
  }
  object->flags |= OBJECT_COLLECTABLE;
  vm_watch(vm, WATCH_OBJECT, cell, ref_to(object));
  return object;
}

// A table that is made at its final size is never rehashed. The size is learnt from the first
// instance, the second, the fourth and so on.
static void learn_size(lua_State *L, Class *cls) {
  int count = 0;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) count += lua_type(L, -2) == LUA_TSTRING;
  script_class(cls)->field_hint = count < MAX_FIELD_HINT ? count : MAX_FIELD_HINT;
}

HOT_INLINE bool needs_watching(const Class *cls) {
  return !class_has_hook(cls, ON_TICK) && cls->kind != KIND_OBJECT;
}

void create_instance(lua_State *L, Vm *vm, Object *object) {
  Class *cls = object->cls;
  Ref ref = ref_to(object);
  lua_State *previous = vm_enter(L, vm);
  bool created = (LIKELY(!cls->data_size) || native_adopt_fields(vm, object)) &&
                 object_create(&vm->engine, object);
  vm_leave(L, vm, previous, created);
  if (needs_watching(cls) && ref_get(ref)) watch_for_tick(L, vm, object);
  size_t made = ++script_class(cls)->made;
  if (UNLIKELY(!(made & (made - 1)))) learn_size(L, cls);
}

// An ended game keeps its log and its saves until it is collected, and only new games can make
// those pile up. So each new one is charged with all that the core has grown by.
static size_t growth_since_last_game(lua_State *L, Vm *vm) {
  void *user = NULL;
  lua_getallocf(L, &user);
  size_t used = vm->engine.memory->used;
  int kilobytes = user == vm->engine.memory ? lua_gc(L, LUA_GCCOUNT) : 0;
  if (kilobytes < 0) return 0; // in a finalizer
  size_t lua_bytes = (size_t)kilobytes << 10;
  size_t before = vm->bytes_at_last_game;
  vm->bytes_at_last_game = used > lua_bytes ? used - lua_bytes : 0;
  return vm->bytes_at_last_game > before ? vm->bytes_at_last_game - before : 0;
}

// An outer keeps a manager, which it must shut down. Anything keeps its outer, for its world.
Object *push_new_object(lua_State *L, Vm *vm, Class *cls, int outer, const char *name,
                        bool collectable) {
  vm_charge(L, vm,
            cls->kind == KIND_GAME ? growth_since_last_game(L, vm)
                                   : vm->engine.objects[cls->kind].record_size + sizeof(Extra) +
                                         cls->data_size + BOOKKEEPING_BYTES);
  Object *above = outer ? check_object(L, vm, outer, KIND_OBJECT) : NULL;
  bool is_tied = above && (above->flags & OBJECT_COLLECTABLE || cls->kind == KIND_MANAGER);
  World *world = above ? search_without_overrides(&vm->engine, above) : NULL;
  push_instance(L, vm, cls, 0, name, world ? world->game : NULL);
  if (is_tied) tie(L, vm, -1, outer);
  if (is_tied && cls->kind == KIND_MANAGER) tie(L, vm, outer, -1);
  above = outer ? check_object(L, vm, outer, KIND_OBJECT) : NULL;
  Object *object = adopt_instance(L, vm, cls, above, name, collectable);
  if (is_tied) object->flags |= OBJECT_TIED;
  return object;
}

// ---- For the runner ----

typedef struct Attachment {
  Object *object;
  Cell fields;
} Attachment;

static int attach(lua_State *L) {
  Vm *vm = vm_of(L);
  const Attachment *attachment = lua_touserdata(L, 1);
  Object *object = attachment->object;
  if (attachment->fields) cell_push(L, vm, attachment->fields);
  World *world = search_without_overrides(&vm->engine, object);
  push_instance(L, vm, object->cls, attachment->fields ? 2 : 0,
                object->flags & OBJECT_NAMED ? object->name : NULL, world ? world->game : NULL);
  object->address = lua_topointer(L, -1);
  MapEntry *identity = reserve_identity(L, vm, object->address);
  object->cell = cell_hold(L, vm, -1);
  identity->pointer = object;
  class_pin(&vm->engine, object->cls);
  if (needs_watching(object->cls)) watch_for_tick(L, vm, object);
  return 0;
}

bool instance_attach(Engine *engine, Object *object, Cell fields) {
  Vm *vm = engine_vm(engine);
  return vm_protect(vm, attach, &(Attachment){object, fields}) &&
         (!object->cls->data_size || native_adopt_fields(vm, object));
}

static void keep_game_record(Vm *vm, Game *game) {
  lua_pushvalue(vm->shelf, -1);
  lua_rawget(vm->shelf, TABLE_RECORDS);
  RecordBox *box = to_handle(vm->shelf, -1, &RECORD_BOX);
  lua_pop(vm->shelf, 1);
  if (!box) return;
  box->record = game->record;
  game->record = NULL;
}

static void detach_side_tables(Vm *vm, Object *object) {
  if (cell_push(vm->shelf, vm, object->cell) == LUA_TTABLE) {
    if (object->flags & OBJECT_TIED) untie_all(vm->shelf, vm, object->cls);
    if (object->kind == KIND_GAME) keep_game_record(vm, (Game *)object);
    if (object->cls->data_size) native_detach(vm, object);
  }
  lua_pop(vm->shelf, 1);
}

void instance_detach(Engine *engine, Object *object) {
  Vm *vm = engine_vm(engine);
  MapEntry *identity = map_probe(&vm->identities, (uintptr_t)object->address);
  if (identity->pointer == object) {
    identity->number = make_dead_mark(vm, object->address, object->number, object->serial);
  }
  if (object->flags & OBJECT_TIED || object->kind == KIND_GAME || object->cls->data_size) {
    detach_side_tables(vm, object);
  }
  if (object->kind == KIND_GAME && script_game((Game *)object)->parts) {
    cell_release(vm, script_game((Game *)object)->parts);
  }
  if (object->flags & OBJECT_COLLECTABLE) {
    cell_release_weak(vm, object->cell);
  } else {
    cell_release(vm, object->cell);
    class_unpin(engine, object->cls);
  }
}
