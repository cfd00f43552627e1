// The levels that a game knows by name. It makes no objects, so tools can use it without a game.
#pragma once

#include "core/class.h"

// A zeroed list is empty.
typedef struct Levels {
  ARRAY_OF(Class *) classes;
  Map by_name; // a name's serial -> the class
} Levels;

// Adding a class again does nothing. Another class of the same name is refused.
bool levels_add(Engine *engine, Levels *levels, Class *level);
Class *levels_find(Engine *engine, const Levels *levels, const char *name);
// `unpin` is false only while the engine closes.
void levels_free(Engine *engine, Levels *levels, bool unpin);
