#include "core/object.h"

#include "core/game.h"
#include "core/search.h"

#include <string.h>

Extra *object_extra(Engine *engine, Object *object) {
  if (object->extra) return object->extra;
  Extra *extra = pool_take(&engine->extras, engine->memory);
  if (!extra) {
    engine_fail_memory(engine);
    return NULL;
  }
  *extra = (Extra){.serial = object->serial};
  list_init(&extra->components);
  list_init(&extra->children);
  list_init(&extra->events);
  list_init(&extra->work);
  list_init(&extra->listeners);
  list_init(&extra->tags);
  return object->extra = extra;
}

static bool accepts_child(Engine *engine, Object *outer) {
  if (!object_is_valid(outer) || outer->flags & OBJECT_SEALED) {
    return object_fail(engine, outer, " is destroyed, so nothing can be made in it");
  }
  int depth = 0;
  for (const Object *above = outer; above; above = above->outer) depth++;
  if (depth > MAX_OUTER_DEPTH) {
    return engine_fail(engine, "outers nest more than %d deep, which is the limit",
                       MAX_OUTER_DEPTH);
  }
  return object_extra(engine, outer);
}

// Counts are keyed by the name's hash, which outlasts the classes that have the name.
HOT_INLINE bool take_number(Engine *engine, Object *object) {
  World *world = object->kind == KIND_ACTOR ? (World *)object->outer
                                            : search_without_overrides(engine, object);
  Game *game = world ? world->game : NULL;
  if (!game && object->outer && object->outer->kind == KIND_GAME) game = (Game *)object->outer;
  MapEntry *count = map_add(game ? &game->name_counts : &engine->name_counts, engine->memory,
                            object->cls->name->node.hash | 1);
  if (count) object->number = count->number++;
  return count;
}

static bool take_name(Engine *engine, Object *object, const char *name) {
  object->flags |= OBJECT_NAMED;
  object->name = memory_copy_string(engine->memory, name);
  return object->name;
}

static bool add_data(Engine *engine, Object *object) {
  Extra *extra = object_extra(engine, object);
  const Class *cls = object->cls;
  if (!extra || !(extra->data = memory_alloc_zeroed(engine->memory, cls->data_size))) return false;
  if (cls->initial_data) memcpy(extra->data, cls->initial_data, cls->initial_size);
  return true;
}

static bool open_kind(Engine *engine, Object *object) {
  memset(object + 1, 0, engine->objects[object->kind].record_size - sizeof(Object));
  if (object->kind == KIND_GAME) return game_open(engine, (Game *)object);
  if (object->kind == KIND_WORLD) world_open(engine, (World *)object);
  if (object->kind == KIND_MANAGER) {
    list_init(&((Manager *)object)->turn);
    list_init(&((Manager *)object)->seeking);
    ((Manager *)object)->owner = ref_to(object->outer);
  }
  return true;
}

HOT_INLINE bool fill_in(Engine *engine, Object *object, const char *name) {
  if (object->kind != KIND_ACTOR && !open_kind(engine, object)) return false;
  if (object->cls->data_size && !add_data(engine, object)) return false;
  if (name) return take_name(engine, object, name);
  return object->kind == KIND_GAME || take_number(engine, object);
}

Object *object_new(Engine *engine, Class *cls, Object *outer, const char *name) {
  bool is_actor = cls->kind == KIND_ACTOR;
  if (is_actor ? !world_accepts_actors(engine, (World *)outer)
               : outer && !accepts_child(engine, outer)) {
    return NULL;
  }
  Object *object = pool_take(&engine->objects[cls->kind], engine->memory);
  if (object) {
    *object = (Object){
        .serial = engine_serial(engine), .outer = outer, .cls = cls, .kind = (uint8_t)cls->kind};
    cls->references++;
    cls->instances++;
    list_init(&object->sibling);
    if (outer) {
      list_append(is_actor                      ? &((World *)outer)->actors
                  : cls->kind == KIND_COMPONENT ? &outer->extra->components
                                                : &outer->extra->children,
                  &object->sibling);
    }
    if (LIKELY(fill_in(engine, object, name))) return object;
    object_free(engine, object);
  }
  engine_fail_memory(engine);
  return NULL;
}

void object_free_parts(Engine *engine, Object *object) {
  if (object->flags & OBJECT_NAMED) memory_free_string(engine->memory, object->name);
  if (object->kind == KIND_GAME) game_close(engine, (Game *)object);
  if (object->kind == KIND_WORLD) world_close(engine, (World *)object);
  Extra *extra = object->extra;
  if (!extra) return;
  actor_free_tags(engine, object);
  if (extra->data && object->cls->release_data) object->cls->release_data(object->cls, extra->data);
  memory_free(engine->memory, extra->data, object->cls->data_size);
  pool_give(&engine->extras, extra);
}

void object_free(Engine *engine, Object *object) {
  list_remove(&object->sibling);
  if (object->cell) engine->runner->detach(engine, object);
  if (object->kind != KIND_ACTOR || object->extra) object_free_parts(engine, object);
  Class *cls = object->cls;
  Game *game = object->kind == KIND_WORLD ? ((World *)object)->game : NULL;
  pool_give(&engine->objects[object->kind], object);
  if (UNLIKELY(game)) object_release(engine, &game->object);
  cls->instances--;
  if (LIKELY(cls->references > 1)) {
    cls->references--;
  } else {
    class_release(engine, cls);
  }
}

void add_numbered_name(const Class *cls, uint64_t number, Text *text) {
  char suffix[24];
  char *first = suffix + sizeof suffix;
  do {
    *--first = (char)('0' + number % 10);
  } while (number /= 10);
  *--first = '_';
  text_add(text, cls->name->text);
  text_add_bytes(text, first, (size_t)(suffix + sizeof suffix - first));
}

void object_add_name(const Object *object, Text *text) {
  if (object->flags & OBJECT_NAMED) {
    text_add(text, object->name);
  } else {
    add_numbered_name(object->cls, object->number, text);
  }
}

void object_add_path(const Object *object, Text *text) {
  if (object->outer) {
    object_add_path(object->outer, text);
    text_add(text, ".");
  }
  object_add_name(object, text);
}

bool object_fail(Engine *engine, const Object *object, const char *format, ...) {
  Text failure = {.memory = engine->memory};
  object_add_name(object, &failure);
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&failure, format, arguments);
  va_end(arguments);
  text_put_back(&engine->failure, failure);
  return false;
}

// SplitMix64, seeded from the game's seed and the object's name. A draw past `most` is thrown
// away, since folding it into the range would favour some numbers.
bool object_random(Engine *engine, Object *object, uint64_t seed, uint64_t most, uint64_t *drawn) {
  Extra *extra = object_extra(engine, object);
  if (!extra) return false;
  if (!extra->has_random_state) {
    Text *name = &engine->scratch;
    text_clear(name);
    object_add_name(object, name);
    if (name->failed) return engine_fail_memory(engine);
    extra->random_state = hash_mix(hash_mix(seed) ^ hash_bytes(name->bytes, name->length));
    if (object->kind == KIND_WORLD) extra->random_state ^= hash_mix(((World *)object)->visit);
    extra->has_random_state = true;
  }
  uint64_t mask = most ? UINT64_MAX >> __builtin_clzll(most) : 0;
  do {
    *drawn = hash_mix(extra->random_state += UINT64_C(0x9e3779b97f4a7c15)) & mask;
  } while (*drawn > most);
  return true;
}
