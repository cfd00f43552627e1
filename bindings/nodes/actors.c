// Actors and components: making them, tagging them and finding them.
#include "bindings/nodes/nodes.h"

static int spawn_actor(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *self = quick_self(L, vm);
  World *world = quick_world(self);
  if (UNLIKELY(!world)) world = check_world(L, vm, &self);
  Ref home = ref_to(world);
  Class *cls = check_class(L, vm, 2, KIND_ACTOR);
  push_instance(L, vm, cls, check_fields(L, 3), NULL, world->game);
  if (UNLIKELY(!ref_get(home))) raise_error(L, "the world has just ended");
  create_instance(L, vm, adopt_instance(L, vm, cls, &world->object, NULL, false));
  return 1;
}

static int add_component(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *actor = check_object(L, vm, 1, KIND_ACTOR);
  Class *cls = check_class(L, vm, 2, KIND_COMPONENT);
  push_instance(L, vm, cls, check_fields(L, 3), NULL,
                actor->outer ? ((World *)actor->outer)->game : NULL);
  actor = check_object(L, vm, 1, KIND_ACTOR);
  if (!object_is_live(actor)) {
    raise_error(L, "%s is being destroyed, so it takes no components", push_object_name(L, vm, 1));
  }
  create_instance(L, vm, adopt_instance(L, vm, cls, actor, NULL, false));
  return 1;
}

static const Object *first_component(const Object *actor, const Class *cls) {
  if (!actor->extra) return NULL;
  LIST_EACH (link, &actor->extra->components) {
    const Object *child = CONTAINER_OF(link, Object, sibling);
    if (object_is_live(child) && class_is_a(child->cls, cls)) return child;
  }
  return NULL;
}

static int get_component(lua_State *L) {
  Vm *vm = vm_of(L);
  const Object *actor = check_object(L, vm, 1, KIND_ACTOR);
  push_object(L, vm, first_component(actor, check_class(L, vm, 2, KIND_COMPONENT)));
  return 1;
}

static int get_owner(lua_State *L) {
  Vm *vm = vm_of(L);
  push_object(L, vm, check_object(L, vm, 1, KIND_COMPONENT)->outer);
  return 1;
}

void set_destroyed_event(lua_State *L, Vm *vm, int actor, int index) {
  Ref event = ref_to(check_event(L, vm, index));
  tie(L, vm, actor, index);
  Extra *extra = object_extra(&vm->engine, check_object(L, vm, actor, KIND_ACTOR));
  if (!extra) raise_failure(L, vm);
  extra->destroyed_event = event;
}

static int get_destroyed_event(lua_State *L) {
  Vm *vm = vm_of(L);
  const Extra *known = check_object(L, vm, 1, KIND_ACTOR)->extra;
  const Event *existing = known ? ref_get(known->destroyed_event) : NULL;
  if (existing && cell_push(L, vm, existing->cell) != LUA_TNIL) return 1;
  push_new_event(L, vm, 1);
  set_destroyed_event(L, vm, 1, lua_gettop(L));
  return 1;
}

// ---- Tags ----

static int add_tag(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *actor = check_object(L, vm, 1, KIND_ACTOR);
  if (!actor_add_tag(&vm->engine, actor, check_text(L, 2))) raise_failure(L, vm);
  return 0;
}

static int remove_tag(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *actor = check_object(L, vm, 1, KIND_ACTOR);
  actor_remove_tag(&vm->engine, actor, check_text(L, 2));
  return 0;
}

static int has_tag(lua_State *L) {
  Vm *vm = vm_of(L);
  const Object *actor = check_object(L, vm, 1, KIND_ACTOR);
  lua_pushboolean(L, actor_has_tag(&vm->engine, actor, check_text(L, 2)));
  return 1;
}

// ---- Queries ----

static const ActorList *run_query(lua_State *L, Vm *vm, World *world, bool by_tag) {
  const ActorList *actors =
      by_tag ? actors_with_tag(&vm->engine, world, check_text(L, 2))
             : actors_of_class(&vm->engine, world, check_class(L, vm, 2, KIND_ACTOR));
  if (!actors) raise_failure(L, vm);
  return actors;
}

// Making the table can run a finalizer, whose own query would change the answer.
static int push_query(lua_State *L, bool by_tag) {
  Vm *vm = vm_of(L);
  Object *self = NULL;
  World *world = check_world(L, vm, &self);
  Ref home = ref_to(world);
  const ActorList *actors = run_query(L, vm, world, by_tag);
  uint64_t query = world->queries.count;
  lua_createtable(L, (int)actors->count, 0);
  if (!ref_get(home)) return 1;
  if (query != world->queries.count) actors = run_query(L, vm, world, by_tag);
  fill_object_list(L, vm, actors->items, actors->count);
  return 1;
}

static int get_all_actors_of_class(lua_State *L) { return push_query(L, false); }

static int get_all_actors_with_tag(lua_State *L) { return push_query(L, true); }

static int get_actor_of_class(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *self = NULL;
  World *world = check_world(L, vm, &self);
  Object *found = NULL;
  if (!actors_first_of_class(&vm->engine, world, check_class(L, vm, 2, KIND_ACTOR), &found)) {
    raise_failure(L, vm);
  }
  push_object(L, vm, found);
  return 1;
}

void open_actors(lua_State *L, Vm *vm) {
  static const luaL_Reg NODES[] = {{"spawn_actor", spawn_actor},
                                   {"get_all_actors_of_class", get_all_actors_of_class},
                                   {"get_all_actors_with_tag", get_all_actors_with_tag},
                                   {"get_actor_of_class", get_actor_of_class},
                                   {NULL, NULL}};
  static const luaL_Reg METHODS[] = {{"add_component", add_component},
                                     {"get_component", get_component},
                                     {"get_destroyed_event", get_destroyed_event},
                                     {"add_tag", add_tag},
                                     {"remove_tag", remove_tag},
                                     {"has_tag", has_tag},
                                     {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, NODES);
  add_methods(L, vm, KIND_ACTOR, METHODS);
  add_methods(L, vm, KIND_COMPONENT, (const luaL_Reg[]){{"get_owner", get_owner}, {NULL, NULL}});
}
