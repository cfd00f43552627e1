// Classes, and the names that they share.
#pragma once

#include "core/engine.h"

// Equal names are one record, so they compare by address.
typedef struct Name {
  HashNode node;
  uint64_t serial;
  size_t references;
  char text[];
} Name;

// A class, or only a name. The runner keeps the class alive for as long as the dependent one.
typedef struct Dependency {
  Class *cls;
  Name *name;
} Dependency;

typedef struct TickRule {
  int64_t interval; // 0 for every frame
  bool when_paused;
} TickRule;

struct wh_class {
  uint32_t hooks; // a bit for each hook that the class defines or inherits
  Kind kind;
  Class *parent;
  Name *name;
  uint32_t depth;
  Cell cell;
  uint64_t serial;
  size_t references, pins, instances;
  TickRule tick;
  bool is_world_scoped;
  ARRAY_OF(Dependency) dependencies;
  char *file; // where it was declared; NULL for a C class
  int line;

  // These are inherited. Each instance gets `data_size` bytes: the initial ones, then zeroes.
  const void *native, *initial_data;
  size_t data_size, initial_size;
  void (*release_data)(const Class *cls, void *data);

  Link link;
};

Name *name_find(Engine *engine, const char *text);
Name *name_acquire(Engine *engine, const char *text);
void name_release(Engine *engine, Name *name);

// The caller holds the one reference. Only built-in classes have no parent.
Class *class_new(Engine *engine, Class *parent, const char *name, const char *file, int line);
void class_release(Engine *engine, Class *cls);
void class_free(Engine *engine, Class *cls);

// A reference that also keeps the class's value from being collected. NULL is allowed.
Class *class_pin(Engine *engine, Class *cls);
void class_unpin(Engine *engine, Class *cls);

// Live instances start or stop ticking to match.
void class_set_hooks(Engine *engine, Class *cls, uint32_t hooks, TickRule tick);
void class_clear_dependencies(Engine *engine, Class *cls);
bool class_add_dependency(Engine *engine, Class *cls, Class *needed, const char *or_name);

// Adds "file:line: ", if the class has a file.
void class_add_location(const Class *cls, Text *text);

const char *kind_name(Kind kind);
const char *callback_name(Callback callback);
// HOOK_COUNT if no hook has that name.
Callback hook_named(const char *name);
const char *end_reason_name(EndReason reason);
bool kind_has_hook(Kind kind, Callback hook);
// Whether classes are read under that name, so that a node with it would stand in for a
// declaration.
bool is_reserved_name(const char *name);
// Whether a library may add a node of that name. `holder` is the library that has one now, or NULL.
bool library_may_have(Engine *engine, const char *library, const char *name, const char *holder);

static inline bool class_has_hook(const Class *cls, Callback hook) {
  return cls->hooks >> hook & 1;
}

static inline bool class_is_a(const Class *cls, const Class *ancestor) {
  while (cls->depth > ancestor->depth) cls = cls->parent;
  return cls == ancestor;
}
