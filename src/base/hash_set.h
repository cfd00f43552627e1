// A hash set whose nodes live inside its items. The caller compares items that share a hash.
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef struct HashNode {
  struct HashNode *next;
  uint64_t hash;
} HashNode;

// A zeroed set is empty.
typedef struct HashSet {
  HashNode **buckets;
  size_t capacity, count;
} HashSet;

uint64_t hash_mix(uint64_t word);
uint64_t hash_bytes(const void *bytes, size_t length);

// False when memory is refused. Putting a node back after removing one never fails.
bool hash_set_add(HashSet *set, Memory *memory, HashNode *node, uint64_t hash);
void hash_set_remove(HashSet *set, HashNode *node);
HashNode *hash_set_first(const HashSet *set, uint64_t hash);
HashNode *hash_set_next(const HashNode *node);
void hash_set_free(HashSet *set, Memory *memory);
