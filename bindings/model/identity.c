// From a Lua value to its object and its world, and back.
//
// An instance is a plain table with nothing hidden in it. vm->identities maps the table's address
// to its record. When the object dies the entry becomes a mark that holds its number and serial, so
// the table still knows its name and age. Lua reuses the address of a collected table, so an entry
// that may be stale is checked before it is believed.
#include "bindings/model/instances.h"

#include "bindings/model/arguments.h"
#include "bindings/model/views.h"

void push_object(lua_State *L, Vm *vm, const Object *object) {
  if (object) {
    cell_push(L, vm, object->cell);
  } else {
    lua_pushnil(L);
  }
}

// Until the sweep, another table may have the address of an object that was collected.
Object *to_object(lua_State *L, Vm *vm, int index) {
  const MapEntry *entry = identity_of(L, vm, index);
  Object *object = entry->number & IDENTITY_TAGS ? NULL : entry->pointer;
  if (!object || !(object->flags & OBJECT_COLLECTABLE)) return object;
  bool is_alive = lua_rawgeti(vm->shelf, TABLE_WATCHED, object->cell) != LUA_TNIL;
  lua_pop(vm->shelf, 1);
  return is_alive ? object : NULL;
}

// A dead object's mark stays in the map when its table is collected, so the metatable must agree.
Class *class_of_instance(lua_State *L, Vm *vm, int index) {
  uint64_t identity = identity_of(L, vm, index)->number;
  if (!identity || identity & IDENTITY_CLASS) return NULL;
  const Object *object = to_object(L, vm, index);
  if (object) return object->cls;
  if (!lua_istable(L, index) || !lua_getmetatable(L, index)) return NULL;
  Class *cls = class_of_record(L, vm, -1);
  lua_pop(L, 1);
  return cls;
}

bool is_plain_table(lua_State *L, Vm *vm, int index) {
  return lua_istable(L, index) && !to_class(L, vm, index) && !class_of_instance(L, vm, index) &&
         !view_kind(L, index);
}

// Above a mark's tags are a flag, the number and the serial. If those two do not fit, the flag is
// set, the number takes all the room, and the serial goes in vm->late_serials.
enum { MARK_IS_LATE = 4, NUMBER_SHIFT = 3, NUMBER_BITS = 28, SERIAL_SHIFT = 31 };

uint64_t make_dead_mark(Vm *vm, const void *address, uint64_t number, uint64_t serial) {
  uint64_t mark = number << NUMBER_SHIFT | IDENTITY_DEAD;
  if (LIKELY(!(number >> NUMBER_BITS | serial >> (64 - SERIAL_SHIFT)))) {
    return mark | serial << SERIAL_SHIFT;
  }
  MapEntry *late = map_add(&vm->late_serials, vm->engine.memory, (uintptr_t)address);
  if (late) late->number = serial;
  return mark | MARK_IS_LATE;
}

uint64_t number_of_instance(lua_State *L, Vm *vm, int index) {
  const MapEntry *entry = identity_of(L, vm, index);
  uint64_t mark = entry->number;
  if (!(mark & IDENTITY_DEAD)) return ((const Object *)entry->pointer)->number;
  return mark >> NUMBER_SHIFT & (mark & MARK_IS_LATE ? UINT64_MAX : (1U << NUMBER_BITS) - 1);
}

uint64_t serial_of_instance(lua_State *L, Vm *vm, int index) {
  const Object *object = to_object(L, vm, index);
  if (object) return object->serial;
  const MapEntry *entry = identity_of(L, vm, index);
  if (!(entry->number & IDENTITY_DEAD) || !class_of_instance(L, vm, index)) return 0;
  if (!(entry->number & MARK_IS_LATE)) return entry->number >> SERIAL_SHIFT;
  const MapEntry *late = map_find(&vm->late_serials, entry->key);
  return late ? late->number : UINT64_MAX;
}

const char *push_object_name(lua_State *L, Vm *vm, int index) {
  index = lua_absindex(L, index);
  if (vm_push_entry(L, vm, TABLE_NAMES, index) == LUA_TSTRING) return lua_tostring(L, -1);
  lua_pop(L, 1);
  const Class *cls = class_of_instance(L, vm, index);
  if (!cls) return lua_pushliteral(L, "a table");
  uint64_t number = number_of_instance(L, vm, index);
  return lua_pushfstring(L, "%s_%I", cls->name->text, (lua_Integer)number);
}

Object *check_any_object(lua_State *L, Vm *vm, int index, Kind kind) {
  Object *object = to_object(L, vm, index);
  const Class *cls = object ? object->cls : class_of_instance(L, vm, index);
  if (LIKELY(cls && (kind == KIND_OBJECT || cls->kind == kind))) {
    return object && object_is_usable(&vm->engine, object) ? object : NULL;
  }
  static const char *const WANTED[KIND_COUNT] = {"an object", "a manager", "a game instance",
                                                 "a world",   "an actor",  "a component"};
  if (index == 1) raise_self(L, WANTED[kind]);
  raise_argument(L, index, WANTED[kind]);
}

Object *check_object(lua_State *L, Vm *vm, int index, Kind kind) {
  Object *object = check_any_object(L, vm, index, kind);
  if (!object) raise_error(L, "%s is destroyed", push_object_name(L, vm, index));
  return object;
}

World *check_world(lua_State *L, Vm *vm, Object **self) {
  *self = check_object(L, vm, 1, KIND_OBJECT);
  World *world = object_is_valid(*self) ? quick_world(*self) : NULL;
  if (LIKELY(world)) return world;
  lua_State *previous = vm_enter(L, vm);
  Ref found = ref_to(search_required_world(&vm->engine, *self));
  vm_leave(L, vm, previous, found.record);
  *self = check_object(L, vm, 1, KIND_OBJECT);
  world = ref_get(found);
  if (!world) raise_error(L, "%s has no world: it has just ended", push_object_name(L, vm, 1));
  return world;
}

Game *check_game(lua_State *L, Vm *vm, Object **self) {
  Game *game = world_required_game(&vm->engine, check_world(L, vm, self));
  if (!game) raise_failure(L, vm);
  return game;
}

void fill_object_list(lua_State *L, Vm *vm, const Ref *refs, size_t count) {
  int list = lua_gettop(L);
  vm_push(L, vm, TABLE_CELLS);
  lua_Integer length = 0;
  for (size_t i = 0; i < count; i++) {
    const Object *object = valid_object(refs[i]);
    if (!object) continue;
    lua_rawgeti(L, list + 1, object->cell);
    lua_rawseti(L, list, ++length);
  }
  lua_pop(L, 1);
}

int push_found_world(lua_State *L, bool asks_own_override) {
  Vm *vm = vm_of(L);
  Object *self = check_any_object(L, vm, 1, KIND_OBJECT);
  World *world = NULL;
  lua_State *previous = vm_enter(L, vm);
  bool searched = !self || (asks_own_override ? search_world(&vm->engine, self, &world, NULL)
                                              : search_inherited_world(&vm->engine, self, &world));
  Ref found = ref_to(world);
  vm_leave(L, vm, previous, searched);
  push_object(L, vm, valid_object(found));
  return 1;
}

int inherited_get_world(lua_State *L) {
  const Object *self = quick_self(L, vm_of(L));
  const World *world = self ? search_quickly(self) : NULL;
  if (UNLIKELY(!world)) return push_found_world(L, false);
  lua_rawgeti(L, CELLS_UPVALUE, world->object.cell);
  return 1;
}
