#include "core/class.h"

#include "core/ticks.h"

static void inherit(Class *cls, Class *parent) {
  parent->references++;
  cls->parent = parent;
  cls->kind = parent->kind;
  cls->depth = parent->depth + 1;
  cls->hooks = parent->hooks;
  cls->tick = parent->tick;
  cls->is_world_scoped = parent->is_world_scoped;
  cls->native = parent->native;
  cls->initial_data = parent->initial_data;
  cls->initial_size = parent->initial_size;
  cls->data_size = parent->data_size;
  cls->release_data = parent->release_data;
}

static size_t class_size(const Engine *engine) {
  return LARGER(sizeof(Class), engine->runner->class_size);
}

Class *class_new(Engine *engine, Class *parent, const char *name, const char *file, int line) {
  if (parent && parent->depth > MAX_CLASS_DEPTH) {
    engine_fail(engine, "%s would be more than %d classes deep, which is the limit", name,
                MAX_CLASS_DEPTH);
    return NULL;
  }
  Class *cls = memory_alloc_zeroed(engine->memory, class_size(engine));
  if (cls) {
    *cls = (Class){.name = name_acquire(engine, name),
                   .serial = engine_serial(engine),
                   .references = 1,
                   .file = file ? memory_copy_string(engine->memory, file) : NULL,
                   .line = line};
    list_append(&engine->classes, &cls->link);
    if (cls->name && (cls->file || !file)) {
      if (parent) inherit(cls, parent);
      return cls;
    }
    class_free(engine, cls);
  }
  engine_fail_memory(engine);
  return NULL;
}

void class_free(Engine *engine, Class *cls) {
  list_remove(&cls->link);
  class_clear_dependencies(engine, cls);
  ARRAY_FREE(engine->memory, &cls->dependencies);
  name_release(engine, cls->name);
  memory_free_string(engine->memory, cls->file);
  memory_free(engine->memory, cls, class_size(engine));
}

void class_release(Engine *engine, Class *cls) {
  while (cls && !--cls->references) {
    Class *parent = cls->parent;
    class_free(engine, cls);
    cls = parent;
  }
}

Class *class_pin(Engine *engine, Class *cls) {
  if (!cls) return NULL;
  cls->references++;
  if (!cls->pins++ && cls->cell) engine->runner->pin(engine, cls->cell, true);
  return cls;
}

void class_unpin(Engine *engine, Class *cls) {
  if (!cls) return;
  if (!--cls->pins && cls->cell) engine->runner->pin(engine, cls->cell, false);
  class_release(engine, cls);
}

void class_set_hooks(Engine *engine, Class *cls, uint32_t hooks, TickRule tick) {
  bool ticks_differ = ((cls->hooks ^ hooks) >> ON_TICK & 1) ||
                      cls->tick.interval != tick.interval ||
                      cls->tick.when_paused != tick.when_paused;
  cls->hooks = hooks;
  cls->tick = tick;
  if (!ticks_differ || !cls->instances) return;
  POOL_EACH (Object, object, &engine->objects[cls->kind]) {
    if (object->cls == cls) ticks_update(engine, object);
  }
}

void class_clear_dependencies(Engine *engine, Class *cls) {
  while (cls->dependencies.count) {
    name_release(engine, cls->dependencies.items[--cls->dependencies.count].name);
  }
}

bool class_add_dependency(Engine *engine, Class *cls, Class *needed, const char *or_name) {
  Dependency dependency = {needed, needed ? NULL : name_acquire(engine, or_name)};
  if ((needed || dependency.name) && ARRAY_PUSH(engine->memory, &cls->dependencies, dependency)) {
    return true;
  }
  name_release(engine, dependency.name);
  return engine_fail_memory(engine);
}

void class_add_location(const Class *cls, Text *text) {
  if (cls->file) text_format(text, "%s:%d: ", cls->file, cls->line);
}

bool kind_has_hook(Kind kind, Callback hook) {
  switch (hook) {
  case ON_INIT:
  case ON_START:
  case ON_SHUTDOWN: return kind == KIND_MANAGER || kind == KIND_GAME;
  case ON_WORLD_CHANGED: return kind == KIND_MANAGER;
  case ON_TICK: return kind != KIND_OBJECT && kind != KIND_GAME;
  case ON_BEGIN_PLAY:
  case ON_END_PLAY: return kind == KIND_WORLD || kind == KIND_ACTOR || kind == KIND_COMPONENT;
  default: return hook < HOOK_COUNT;
  }
}
