// A flat hash map from a nonzero word to a word. Keys are overwritten, never removed, which keeps a
// lookup to one short probe. A zeroed map is empty.
#pragma once

#include "base/compiler.h"
#include "base/memory.h"

#include <stdint.h>

enum { SPARSE_MAP_ENTRIES = 1 << 15 };

typedef struct MapEntry {
  uint64_t key;
  union {
    uint64_t number;
    void *pointer;
  };
} MapEntry;

typedef struct Map {
  MapEntry *entries;
  size_t mask; // capacity - 1
  size_t count;
} Map;

// Makes room for one more key. False when memory is refused.
bool map_grow(Map *map, Memory *memory);
void map_free(Map *map, Memory *memory);

// The key's entry, or the empty one (key and value 0) where it would go. The map must have entries.
HOT_INLINE MapEntry *map_probe(const Map *map, uint64_t key) {
  size_t at = (size_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & map->mask;
  while (UNLIKELY(map->entries[at].key != key) && map->entries[at].key) at = (at + 1) & map->mask;
  return &map->entries[at];
}

static inline MapEntry *map_find(const Map *map, uint64_t key) {
  MapEntry *entry = map->entries ? map_probe(map, key) : NULL;
  return entry && entry->key ? entry : NULL;
}

// The key's entry, added with value 0 if it is new. NULL when memory is refused. The pointer is
// good until the next addition.
static inline MapEntry *map_add(Map *map, Memory *memory, uint64_t key) {
  MapEntry *entry = map_find(map, key);
  if (entry) return entry;
  // A sparse map seldom collides, which matters while it is small enough to be in the cache.
  size_t limit = map->mask < SPARSE_MAP_ENTRIES ? map->mask / 4 : map->mask / 5 * 4;
  if (map->count >= limit && !map_grow(map, memory)) return NULL;
  entry = map_probe(map, key);
  entry->key = key;
  map->count++;
  return entry;
}
