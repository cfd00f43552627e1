// What every object has: a class, a name, an outer, and the work that it owns.
#pragma once

#include "core/class.h"

typedef enum ObjectState {
  OBJECT_LIVE,
  OBJECT_ENDING, // still valid, but in no query and given no callback but its ending hook
  OBJECT_LOST,   // its value was collected; it ends without hooks
  OBJECT_DEAD,   // the record lasts while it is held
} ObjectState;

enum ObjectFlag {
  OBJECT_NAMED = 1 << 0,
  OBJECT_COLLECTABLE = 1 << 1, // its value is kept only while it is pinned; it has an extra
  OBJECT_DOOMED = 1 << 2,
  OBJECT_TICK_OFF = 1 << 3,
  OBJECT_TICK_WAITING = 1 << 4,
  OBJECT_TICK_STALLED = 1 << 5,
  OBJECT_CREATED = 1 << 6,          // on_create has returned
  OBJECT_SEALED = 1 << 7,           // its children are ending, and it takes no more
  OBJECT_OWN_TICK = 1 << 8,         // the instance has an on_tick, though its class has none
  OBJECT_SILENT = 1 << 9,           // it ends with no callback, which breaks a Chain
  OBJECT_FIRST_FREE_FLAG = 1 << 12, // a runner may give this bit and the next three a meaning
};

typedef enum WorkKind { WORK_TIMER, WORK_TASK, WORK_WAIT } WorkKind;

// A link in its owner's list of work.
typedef struct Work {
  Link link;
  Object *owner;
  WorkKind kind;
} Work;

// The parts that most actors never need.
typedef struct Extra {
  uint64_t serial;
  Link components, children; // a world's actors are in its own list
  Link work, listeners, tags;
  Link events; // those that it owns
  Ref destroyed_event;
  void *data;
  size_t pins;
  uint64_t random_state;
  bool has_random_state;
  int64_t tick_elapsed, tick_phase; // since its last tick, and since that was due
} Extra;

struct Object {
  uint64_t serial; // grows with each object made
  Object *outer;   // an actor's world, a component's actor; NULL once dead
  Class *cls;
  Cell cell;
  uint8_t kind, state;
  uint16_t flags;
  Extra *extra;
  Link sibling;
  union {
    char *name; // if OBJECT_NAMED
    uint64_t number;
  };
  uint64_t began;      // a serial: when it began play or finished on_init, or 0
  uint32_t tick_index; // 1 + its place in the tick list, or 0
  uint32_t holds;
  const void *address; // of its value, which the runner must forget even once it is collected
};

// Makes a record with no value yet, and runs nothing. `name` may be NULL. The caller gives it a
// cell and calls object_create, or else object_discard.
Object *object_new(Engine *engine, Class *cls, Object *outer, const char *name);
// object_new, with the value made by the runner.
Object *object_make(Engine *engine, Class *cls, Object *outer, const char *name, Cell fields);
// Runs on_create, then what the kind needs: an actor or component begins play, and a manager with
// an outer is initialized. A failed on_create discards the object. It may be dead after success
// too.
bool object_create(Engine *engine, Object *object);

void object_begin_play(Engine *engine, Object *object);

// A hold keeps the record readable across callbacks. It does not keep the object valid.
static inline void object_hold(Object *object) { object->holds++; }
void object_free(Engine *engine, Object *object);
static inline void object_release(Engine *engine, Object *object) {
  if (!--object->holds && object->state == OBJECT_DEAD) object_free(engine, object);
}
// Frees what the record owns, for object_free and engine_close.
void object_free_parts(Engine *engine, Object *object);

// A pin keeps a collectable object's value alive.
static inline void object_pin(Engine *engine, Object *object) {
  if (object->flags & OBJECT_COLLECTABLE && !object->extra->pins++) {
    engine->runner->pin(engine, object->cell, true);
  }
}
static inline void object_unpin(Engine *engine, Object *object) {
  if (object->flags & OBJECT_COLLECTABLE && !--object->extra->pins) {
    engine->runner->pin(engine, object->cell, false);
  }
}

static inline bool object_is_valid(const Object *object) { return object->state <= OBJECT_ENDING; }
static inline bool object_is_live(const Object *object) { return object->state == OBJECT_LIVE; }
static inline bool object_has_tick(const Object *object) {
  return class_has_hook(object->cls, ON_TICK) || object->flags & OBJECT_OWN_TICK;
}
static inline Object *valid_object(Ref ref) {
  Object *object = ref_get(ref);
  return object && object_is_valid(object) ? object : NULL;
}

Extra *object_extra(Engine *engine, Object *object);
void add_numbered_name(const Class *cls, uint64_t number, Text *text);
void object_add_name(const Object *object, Text *text);
void object_add_path(const Object *object, Text *text);
// Sets engine->failure to the object's name followed by the formatted text, and returns false.
PRINTF_LIKE(3, 4)
COLD bool object_fail(Engine *engine, const Object *object, const char *format, ...);

// Draws a number from 0 to `most` from the object's own stream, with no number favoured.
bool object_random(Engine *engine, Object *object, uint64_t seed, uint64_t most, uint64_t *drawn);

// The owner must have its extra. Work pins its owner.
static inline void work_add(Engine *engine, Work *work, Object *owner, WorkKind kind) {
  work->owner = owner;
  work->kind = kind;
  list_append(&owner->extra->work, &work->link);
  object_pin(engine, owner);
}
static inline void work_remove(Engine *engine, Work *work) {
  if (!work->owner) return;
  list_remove(&work->link);
  object_unpin(engine, work->owner);
  work->owner = NULL;
}
