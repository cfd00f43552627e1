#include "core/levels.h"

bool levels_add(Engine *engine, Levels *levels, Class *level) {
  MapEntry *entry = map_add(&levels->by_name, engine->memory, level->name->serial);
  const Class *twin = entry ? entry->pointer : NULL;
  if (twin) {
    return twin == level ||
           engine_fail(engine, "%s:%d: two levels are named %s: this one and the one in %s:%d",
                       level->file ? level->file : "C", level->line, level->name->text,
                       twin->file ? twin->file : "C", twin->line);
  }
  if (!entry || !ARRAY_PUSH(engine->memory, &levels->classes, level))
    return engine_fail_memory(engine);
  entry->pointer = class_pin(engine, level);
  return true;
}

Class *levels_find(Engine *engine, const Levels *levels, const char *name) {
  const Name *known = name_find(engine, name);
  const MapEntry *entry = known ? map_find(&levels->by_name, known->serial) : NULL;
  if (entry && entry->pointer) return entry->pointer;
  Text names = {.memory = engine->memory};
  for (size_t i = 0; i < levels->classes.count; i++) {
    text_format(&names, "%s%s", i ? ", " : "", levels->classes.items[i]->name->text);
  }
  engine_fail(engine, "there is no level %s (the game's levels are: %s)", name,
              levels->classes.count ? text_string(&names) : "none");
  text_free(&names);
  return NULL;
}

void levels_free(Engine *engine, Levels *levels, bool unpin) {
  for (size_t i = 0; unpin && i < levels->classes.count; i++)
    class_unpin(engine, levels->classes.items[i]);
  ARRAY_FREE(engine->memory, &levels->classes);
  map_free(&levels->by_name, engine->memory);
}
