#include "base/map.h"

enum { FIRST_CAPACITY = 8 };

static size_t capacity_of(const Map *map) { return map->entries ? map->mask + 1 : 0; }

bool map_grow(Map *map, Memory *memory) {
  size_t capacity = map->entries ? capacity_of(map) * 2 : FIRST_CAPACITY;
  Map grown = {memory_alloc_zeroed(memory, capacity * sizeof(MapEntry)), capacity - 1, map->count};
  if (!grown.entries) return false;
  for (size_t i = 0; i < capacity_of(map); i++) {
    if (map->entries[i].key) *map_probe(&grown, map->entries[i].key) = map->entries[i];
  }
  map_free(map, memory);
  *map = grown;
  return true;
}

void map_free(Map *map, Memory *memory) {
  memory_free(memory, map->entries, capacity_of(map) * sizeof(MapEntry));
  *map = (Map){0};
}
