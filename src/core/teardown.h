// Ending objects, worlds and games. One teardown runs at a time; others wait their turn.
#pragma once

#include "core/object.h"

// Does nothing to an object that is already ending. Refused for a live game's world.
bool object_destroy(Engine *engine, Object *object);
// Ends an object that never came to life, at once, even during a teardown. Keeps engine->failure.
void object_discard(Engine *engine, Object *object);
// Its value was collected. Runs nothing, so a finalizer may call it. False: ask again later.
bool object_lose(Engine *engine, Object *object);

// Ends a game's world for travel, and leaves `next` in its place.
void world_replace(Engine *engine, World *world, World *next);
void teardown_run_doomed(Engine *engine);
