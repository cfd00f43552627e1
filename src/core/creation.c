// From a new record to a living object. on_create runs first, and a failure there discards the
// object. Then an actor's components begin play, before the actor does, and a manager with an outer
// is initialized. Each hook may destroy anything, so the state is checked again after each.
#include "core/managers.h"
#include "core/search.h"
#include "core/teardown.h"
#include "core/ticks.h"

Object *object_make(Engine *engine, Class *cls, Object *outer, const char *name, Cell fields) {
  Object *object = object_new(engine, cls, outer, name);
  if (!object) return NULL;
  object_hold(object);
  bool attached = engine->runner->attach(engine, object, fields);
  if (attached && !object_is_live(object)) {
    attached = object_fail(engine, object, " was destroyed while it was being made");
  }
  if (!attached) object_discard(engine, object);
  object_release(engine, object);
  return attached ? object : NULL;
}

HOT_INLINE void begin(Engine *engine, Object *object) {
  object->began = engine_serial(engine);
  if (object_has_tick(object)) ticks_update(engine, object);
  call_hook(engine, object, ON_BEGIN_PLAY, NULL);
}

void object_begin_play(Engine *engine, Object *object) { begin(engine, object); }

static bool awaits_begin(const Object *child) {
  return object_is_live(child) && !child->began && child->flags & OBJECT_CREATED;
}

// A hook may destroy the component that the walk stands on; the walk then starts over.
static void begin_components(Engine *engine, Object *actor) {
  Link *children = &actor->extra->components;
  for (Link *link = children->next; link != children && object_is_live(actor);) {
    Object *child = CONTAINER_OF(link, Object, sibling);
    object_hold(child);
    if (awaits_begin(child)) begin(engine, child);
    link = child->outer ? link->next : children->next;
    object_release(engine, child);
  }
}

HOT_INLINE bool come_to_life(Engine *engine, Object *object) {
  if (object->kind == KIND_ACTOR) {
    if (object->extra) begin_components(engine, object);
    if (object_is_live(object)) begin(engine, object);
  } else if (object->kind == KIND_COMPONENT) {
    if (object->outer->flags & OBJECT_CREATED && object_is_live(object->outer)) {
      begin(engine, object);
    }
  } else if (object->kind == KIND_MANAGER && object->outer) {
    Manager *manager = (Manager *)object;
    if (!manager->is_listed && manager->stage == MANAGER_NEW) {
      return manager_initialize(engine, manager, object->outer);
    }
  }
  return true;
}

// Settings come before on_create. For a manager made by hand, they are those of the game that it
// would find now; `initialize` reads them again if it finds another.
static bool configure(Engine *engine, Manager *manager) {
  Object *outer = manager->object.outer;
  if (!manager->is_listed) {
    World *world = search_without_overrides(engine, &manager->object);
    bool is_in_game = outer && outer->kind == KIND_GAME;
    manager->game = ref_to(is_in_game ? (Game *)outer : world ? world->game : NULL);
  }
  return !engine->runner->configure || engine->runner->configure(engine, manager);
}

bool object_create(Engine *engine, Object *object) {
  object_hold(object);
  bool created = (object->kind != KIND_MANAGER || configure(engine, (Manager *)object)) &&
                 call_hook(engine, object, ON_CREATE, NULL) != OUTCOME_FAILED;
  object->flags |= OBJECT_CREATED;
  if (!created) {
    object_discard(engine, object);
  } else if (object_is_live(object)) {
    created = come_to_life(engine, object);
  }
  object_release(engine, object);
  return created;
}
