// Finding a world's live actors by class or by tag, in spawn order. A query costs about as much as
// it finds. Spawning and destroying cost nothing here: the indexes are made by the first query,
// and later ones catch up from the end of the world's list.
#pragma once

#include "core/class.h"

typedef ARRAY_OF(Ref) ActorList;

// A zeroed one is empty.
typedef struct ActorQueries {
  Map class_indexes;    // by the class's serial
  size_t first_indexes; // how many there were when they were first made
  uint64_t seen;        // the serial of the latest actor that they have
  HashSet tag_groups;
  ActorList tagged; // the latest answer for a tag
  uint64_t count;   // of the queries so far
} ActorQueries;

// The lists belong to the world, and are good until its next query or its end.
const ActorList *actors_of_class(Engine *engine, World *world, const Class *cls);
const ActorList *actors_with_tag(Engine *engine, World *world, const char *tag);
// Finding none is a success.
bool actors_first_of_class(Engine *engine, World *world, const Class *cls, Object **found);

bool actor_add_tag(Engine *engine, Object *actor, const char *text);
void actor_remove_tag(Engine *engine, Object *actor, const char *text);
bool actor_has_tag(Engine *engine, const Object *actor, const char *text);

// For a link of Extra.tags.
const char *actor_tag_at(const Link *link);

// For freeing an object's record and a world's, in either order.
void actor_free_tags(Engine *engine, Object *actor);
void actor_queries_free(Engine *engine, ActorQueries *queries);
