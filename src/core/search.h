// How an object finds its world.
#pragma once

#include "core/managers.h"
#include "core/world.h"

// The searches give false for an error in an override, a cycle or a chain past the limit. Finding
// no world is a success. They can run overrides, so they go between engine_enter and engine_leave.

// Follows every get_world override. `explanation`, if given, gets a line for each step.
bool search_world(Engine *engine, Object *object, World **world, Text *explanation);
// What the built-in get_world answers: the object's own override is not asked.
bool search_inherited_world(Engine *engine, Object *object, World **world);
// The world for a node. Having none is an error that says how to mend it.
World *search_required_world(Engine *engine, Object *object);
// The world that the built-in rules alone give. Runs nothing.
World *search_without_overrides(Engine *engine, Object *object);
// The game that an object belongs to, by those rules, or NULL.
Game *search_game(Engine *engine, Object *object);
// Whether `manager` may have `owner`: the search must not come back to it, or be too long.
bool search_accepts_owner(Engine *engine, Manager *manager, Object *owner);

World *game_world(const Game *game);

// The answer when it lies straight up the chain of a valid object. NULL means: do the full search.
HOT_INLINE World *search_quickly(const Object *object) {
  for (int steps = 0; steps < 8; steps++) {
    if (object->kind == KIND_ACTOR) return (World *)object->outer;
    if (object->kind == KIND_MANAGER) {
      object = valid_object(((const Manager *)object)->owner);
    } else if (object->kind == KIND_GAME) {
      return game_world((const Game *)object);
    } else if (object->kind == KIND_WORLD) {
      return (World *)object;
    } else {
      object = object->outer;
    }
    if (!object || class_has_hook(object->cls, GET_WORLD)) break;
  }
  return NULL;
}
