#include "core/actor_queries.h"

#include "core/world.h"

#include <stdlib.h>

// Once there are this many more than were in use, all are made again. So classes that are made on
// the fly leave nothing behind.
enum { SPARE_CLASS_INDEXES = 4096 };

typedef struct ClassIndex {
  ActorList actors; // some may have ended
  size_t first;     // those before it have
} ClassIndex;

// The actors of one world that have one tag. It lasts while there are any.
typedef struct TagGroup {
  HashNode node; // its hash stands for the name
  HashSet *set;
  Link members;
  bool is_sorted;
} TagGroup;

typedef struct Tag {
  HashNode node; // in engine->tags
  Link in_actor, in_group;
  Object *actor;
  Name *name;
  TagGroup *group; // NULL once the world is gone
} Tag;

static Object *live_actor(Ref ref) {
  Object *actor = ref_get(ref);
  return actor && object_is_live(actor) ? actor : NULL;
}

// ---- By class ----

static void free_class_indexes(Memory *memory, Map *indexes) {
  for (size_t i = 0; indexes->entries && i <= indexes->mask; i++) {
    ClassIndex *index = indexes->entries[i].pointer;
    if (index) ARRAY_FREE(memory, &index->actors);
    memory_free(memory, index, sizeof *index);
  }
  map_free(indexes, memory);
}

static void drop_ended(ClassIndex *index) {
  ActorList *actors = &index->actors;
  size_t kept = 0;
  for (size_t i = index->first; i < actors->count; i++) {
    if (live_actor(actors->items[i])) actors->items[kept++] = actors->items[i];
  }
  actors->count = kept;
  index->first = 0;
}

static bool index_add(Memory *memory, ClassIndex *index, Object *actor) {
  ActorList *actors = &index->actors;
  if (actors->count == actors->capacity) {
    drop_ended(index);
    if (!ARRAY_RESERVE(memory, actors, actors->count * 2)) return false;
  }
  return ARRAY_PUSH(memory, actors, ref_to(actor));
}

static Object *actor_at(Link *link) { return CONTAINER_OF(link, Object, sibling); }

static ClassIndex *index_of(Memory *memory, Map *indexes, const Class *cls) {
  MapEntry *entry = map_add(indexes, memory, cls->serial);
  if (entry && !entry->pointer) entry->pointer = memory_alloc_zeroed(memory, sizeof(ClassIndex));
  return entry ? entry->pointer : NULL;
}

// Enters each actor that is new since the last query under its class and every ancestor.
static bool catch_up(Memory *memory, World *world) {
  ActorQueries *queries = &world->queries;
  Link *head = &world->actors;
  Link *link = queries->seen ? head->previous : head;
  while (link != head && actor_at(link)->serial > queries->seen) link = link->previous;
  for (link = link->next; link != head; link = link->next) {
    Object *actor = actor_at(link);
    for (const Class *cls = actor->cls; cls->kind == KIND_ACTOR; cls = cls->parent) {
      ClassIndex *index = index_of(memory, &queries->class_indexes, cls);
      if (!index || !index_add(memory, index, actor)) return false;
    }
    queries->seen = actor->serial;
  }
  return true;
}

static void forget_indexes(Memory *memory, ActorQueries *queries) {
  free_class_indexes(memory, &queries->class_indexes);
  queries->seen = 0;
}

static ClassIndex *current_index(Engine *engine, World *world, const Class *cls) {
  ActorQueries *queries = &world->queries;
  queries->count++;
  if (queries->class_indexes.count > 2 * queries->first_indexes + SPARE_CLASS_INDEXES)
    forget_indexes(engine->memory, queries);
  bool is_first = !queries->seen;
  ClassIndex *index = catch_up(engine->memory, world)
                          ? index_of(engine->memory, &queries->class_indexes, cls)
                          : NULL;
  if (is_first) queries->first_indexes = queries->class_indexes.count;
  if (index) return index;
  forget_indexes(engine->memory, queries);
  engine_fail_memory(engine);
  return NULL;
}

const ActorList *actors_of_class(Engine *engine, World *world, const Class *cls) {
  ClassIndex *index = current_index(engine, world, cls);
  if (!index) return NULL;
  drop_ended(index);
  return &index->actors;
}

bool actors_first_of_class(Engine *engine, World *world, const Class *cls, Object **found) {
  ClassIndex *index = current_index(engine, world, cls);
  *found = NULL;
  if (!index) return false;
  for (; index->first < index->actors.count; index->first++) {
    *found = live_actor(index->actors.items[index->first]);
    if (*found) break;
  }
  return true;
}

// ---- By tag ----

// hash_mix is one-to-one, so an equal hash means the same name.
static TagGroup *find_group(const HashSet *groups, const Name *name) {
  return (TagGroup *)hash_set_first(groups, hash_mix(name->serial));
}

static TagGroup *group_for(Memory *memory, HashSet *groups, const Name *name) {
  TagGroup *group = find_group(groups, name);
  if (group) return group;
  group = memory_alloc(memory, sizeof *group);
  if (!group) return NULL;
  *group = (TagGroup){.set = groups, .is_sorted = true};
  list_init(&group->members);
  if (hash_set_add(groups, memory, &group->node, hash_mix(name->serial))) return group;
  memory_free(memory, group, sizeof *group);
  return NULL;
}

static Tag *member_at(Link *link) { return CONTAINER_OF(link, Tag, in_group); }

static bool join_group(Memory *memory, Tag *tag, World *world) {
  TagGroup *group = group_for(memory, &world->queries.tag_groups, tag->name);
  if (!group) return false;
  if (!list_is_empty(&group->members) &&
      member_at(group->members.previous)->actor->serial > tag->actor->serial) {
    group->is_sorted = false;
  }
  list_append(&group->members, &tag->in_group);
  tag->group = group;
  return true;
}

static void free_group(Memory *memory, TagGroup *group) {
  LIST_EACH (link, &group->members) member_at(link)->group = NULL;
  hash_set_remove(group->set, &group->node);
  memory_free(memory, group, sizeof *group);
}

static void free_tag(Engine *engine, Tag *tag) {
  if (tag->group) {
    list_remove(&tag->in_group);
    if (list_is_empty(&tag->group->members)) free_group(engine->memory, tag->group);
  }
  list_remove(&tag->in_actor);
  hash_set_remove(&engine->tags, &tag->node);
  name_release(engine, tag->name);
  memory_free(engine->memory, tag, sizeof *tag);
}

static uint64_t tag_hash(const Object *actor, const Name *name) {
  return hash_mix(hash_mix(actor->serial) + name->serial);
}

static Tag *find_tag(const Engine *engine, const Object *actor, const Name *name) {
  for (HashNode *node = name ? hash_set_first(&engine->tags, tag_hash(actor, name)) : NULL; node;
       node = hash_set_next(node)) {
    Tag *tag = CONTAINER_OF(node, Tag, node);
    if (tag->actor == actor && tag->name == name) return tag;
  }
  return NULL;
}

bool actor_has_tag(Engine *engine, const Object *actor, const char *text) {
  return find_tag(engine, actor, name_find(engine, text)) != NULL;
}

bool actor_add_tag(Engine *engine, Object *actor, const char *text) {
  if (actor_has_tag(engine, actor, text)) return true;
  Extra *extra = object_extra(engine, actor);
  Tag *tag = extra ? memory_alloc(engine->memory, sizeof *tag) : NULL;
  if (!tag) return engine_fail_memory(engine);
  *tag = (Tag){.actor = actor, .name = name_acquire(engine, text)};
  if (!tag->name ||
      !hash_set_add(&engine->tags, engine->memory, &tag->node, tag_hash(actor, tag->name))) {
    name_release(engine, tag->name);
    memory_free(engine->memory, tag, sizeof *tag);
    return engine_fail_memory(engine);
  }
  list_append(&extra->tags, &tag->in_actor);
  if (!object_is_live(actor) || join_group(engine->memory, tag, (World *)actor->outer)) return true;
  free_tag(engine, tag);
  return engine_fail_memory(engine);
}

void actor_remove_tag(Engine *engine, Object *actor, const char *text) {
  Tag *tag = find_tag(engine, actor, name_find(engine, text));
  if (tag) free_tag(engine, tag);
}

const char *actor_tag_at(const Link *link) { return CONTAINER_OF(link, Tag, in_actor)->name->text; }

void actor_free_tags(Engine *engine, Object *actor) {
  if (!actor->extra) return;
  LIST_EACH (link, &actor->extra->tags) free_tag(engine, CONTAINER_OF(link, Tag, in_actor));
}

// Sorts the answer, and the group to match so that the next query need not.
static void sort_group(Engine *engine, TagGroup *group, const Name *name, ActorList *actors) {
  sort_by_age(actors->items, actors->count);
  for (size_t i = 0; i < actors->count; i++) {
    list_move(&group->members, &find_tag(engine, actors->items[i].record, name)->in_group);
  }
  group->is_sorted = true;
}

const ActorList *actors_with_tag(Engine *engine, World *world, const char *tag) {
  ActorList *actors = &world->queries.tagged;
  actors->count = 0;
  world->queries.count++;
  const Name *name = name_find(engine, tag);
  TagGroup *group = name ? find_group(&world->queries.tag_groups, name) : NULL;
  if (!group) return actors;
  LIST_EACH (link, &group->members) {
    Object *actor = member_at(link)->actor;
    if (object_is_live(actor) && !ARRAY_PUSH(engine->memory, actors, ref_to(actor))) {
      engine_fail_memory(engine);
      return NULL;
    }
  }
  if (!group->is_sorted) sort_group(engine, group, name, actors);
  return actors;
}

void actor_queries_free(Engine *engine, ActorQueries *queries) {
  free_class_indexes(engine->memory, &queries->class_indexes);
  HashSet *groups = &queries->tag_groups;
  for (size_t i = 0; i < groups->capacity; i++) {
    while (groups->buckets[i]) free_group(engine->memory, (TagGroup *)groups->buckets[i]);
  }
  hash_set_free(groups, engine->memory);
  ARRAY_FREE(engine->memory, &queries->tagged);
}
