// Objects as Lua values: plain tables, which the vm knows by their addresses.
#pragma once

#include "bindings/model/classes.h"

// The record behind a value, which may be dead but held; NULL for anything else. Never raises.
Object *to_object(lua_State *L, Vm *vm, int index);
// The class of a value that is or was an object, else NULL.
Class *class_of_instance(lua_State *L, Vm *vm, int index);
// The number in such a value's name.
uint64_t number_of_instance(lua_State *L, Vm *vm, int index);
// The serial that such a value's object has or had, else 0.
uint64_t serial_of_instance(lua_State *L, Vm *vm, int index);
// What stands in vm->identities for an object that has died. Never raises.
uint64_t make_dead_mark(Vm *vm, const void *address, uint64_t number, uint64_t serial);
// A table that is no class, object, data table or part of one.
bool is_plain_table(lua_State *L, Vm *vm, int index);
// Pushes the name of a value that is or was an object.
const char *push_object_name(lua_State *L, Vm *vm, int index);
// Pushes nil for NULL. Allocates nothing.
void push_object(lua_State *L, Vm *vm, const Object *object);
// A usable object of that kind (KIND_OBJECT for any), or an error. Index 1 is reported as self.
Object *check_object(lua_State *L, Vm *vm, int index, Kind kind);
// The same, but NULL for one that is destroyed.
Object *check_any_object(lua_State *L, Vm *vm, int index, Kind kind);
// These check self and find its world or game, or raise. They can run get_world overrides.
World *check_world(lua_State *L, Vm *vm, Object **self);
Game *check_game(lua_State *L, Vm *vm, Object **self);
// The body of get_world, when the quick search has no answer. Returns 1.
int push_found_world(lua_State *L, bool asks_own_override);
// Puts the actors or listed managers that are still valid into the empty table on top of the stack.
// May raise, but runs no finalizer.
void fill_object_list(lua_State *L, Vm *vm, const Ref *refs, size_t count);

// Self if it is plainly valid, else NULL.
HOT_INLINE Object *quick_self(lua_State *L, Vm *vm) {
  const MapEntry *entry = identity_of(L, vm, 1);
  Object *object = entry->number & IDENTITY_TAGS ? NULL : entry->pointer;
  return LIKELY(object && object_is_valid(object)) ? object : NULL;
}

HOT_INLINE World *quick_world(const Object *self) {
  return self && !class_has_hook(self->cls, GET_WORLD) ? search_quickly(self) : NULL;
}

// check_game, inlined for the usual case.
HOT_INLINE Game *quick_game(lua_State *L, Vm *vm, Object **self) {
  *self = quick_self(L, vm);
  World *world = quick_world(*self);
  return LIKELY(world && world->game) ? world->game : check_game(L, vm, self);
}

// ---- Making them ----

// Pushes a new instance's table, with its defaults and the fields at that index (0 for none). The
// class's value must be kept alive meanwhile. `game` gets the warnings, and may be NULL.
void push_instance(lua_State *L, Vm *vm, Class *cls, int fields, const char *name, Game *game);
// Gives the table on top of the stack its record. Runs no finalizer.
Object *adopt_instance(lua_State *L, Vm *vm, Class *cls, Object *outer, const char *name,
                       bool collectable);
// Runs object_create for the instance on top of the stack, which stays there.
void create_instance(lua_State *L, Vm *vm, Object *object);
// Makes an Object, Manager or GameInstance, with the outer at that index (0 for none), and pushes
// it. on_create has not run.
Object *push_new_object(lua_State *L, Vm *vm, Class *cls, int outer, const char *name,
                        bool collectable);
// Copies a table's fields, but not what they refer to.
void copy_fields(lua_State *L, int from, int to);
// For the runner.
bool instance_attach(Engine *engine, Object *object, Cell fields);
void instance_detach(Engine *engine, Object *object);

// ---- Their metatables ----

// The object at `holder` keeps the value at `kept` alive, until either is destroyed. May raise.
void tie(lua_State *L, Vm *vm, int holder, int kept);
// These two allocate nothing. The second is for the instance on top of the stack, which has ended.
void untie(lua_State *L, int holder, int kept);
void untie_all(lua_State *L, Vm *vm, const Class *cls);
// The class's metamethods have changed. Runs no finalizer.
void refresh_tied_instances(lua_State *L, Vm *vm, const Class *cls, int record);
// For the new instance on top of the stack, whose class has no on_tick: it ticks if it has one, or
// gets one later.
void watch_for_tick(lua_State *L, Vm *vm, Object *object);
// The end of an instance's __newindex.
int set_new_field(lua_State *L);
void open_metatables(lua_State *L, Vm *vm);
