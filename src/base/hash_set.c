#include "base/hash_set.h"

enum { FIRST_CAPACITY = 8 };

// SplitMix64's finalizer.
uint64_t hash_mix(uint64_t word) {
  word = (word ^ (word >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
  word = (word ^ (word >> 27)) * UINT64_C(0x94d049bb133111eb);
  return word ^ (word >> 31);
}

// FNV-1a. Random streams are seeded from it, so changing it changes every seeded run.
uint64_t hash_bytes(const void *bytes, size_t length) {
  uint64_t hash = UINT64_C(0xcbf29ce484222325);
  for (size_t i = 0; i < length; i++) {
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
  }
  return hash_mix(hash);
}

static HashNode **bucket_of(const HashSet *set, uint64_t hash) {
  return &set->buckets[hash & (set->capacity - 1)];
}

static void insert(HashSet *set, HashNode *node) {
  HashNode **bucket = bucket_of(set, node->hash);
  node->next = *bucket;
  *bucket = node;
  set->count++;
}

static bool grow(HashSet *set, Memory *memory) {
  size_t capacity = set->capacity ? set->capacity * 2 : FIRST_CAPACITY;
  HashSet grown = {memory_alloc_zeroed(memory, capacity * sizeof(HashNode *)), capacity, 0};
  if (!grown.buckets) return false;
  for (size_t i = 0; i < set->capacity; i++) {
    for (HashNode *node = set->buckets[i], *next = NULL; node; node = next) {
      next = node->next;
      insert(&grown, node);
    }
  }
  hash_set_free(set, memory);
  *set = grown;
  return true;
}

bool hash_set_add(HashSet *set, Memory *memory, HashNode *node, uint64_t hash) {
  if (set->count == set->capacity && !grow(set, memory)) return false;
  node->hash = hash;
  insert(set, node);
  return true;
}

void hash_set_remove(HashSet *set, HashNode *node) {
  HashNode **at = bucket_of(set, node->hash);
  while (*at != node) at = &(*at)->next;
  *at = node->next;
  set->count--;
}

static HashNode *first_with_hash(HashNode *node, uint64_t hash) {
  while (node && node->hash != hash) node = node->next;
  return node;
}

HashNode *hash_set_first(const HashSet *set, uint64_t hash) {
  return set->count ? first_with_hash(*bucket_of(set, hash), hash) : NULL;
}

HashNode *hash_set_next(const HashNode *node) { return first_with_hash(node->next, node->hash); }

void hash_set_free(HashSet *set, Memory *memory) {
  memory_free(memory, set->buckets, set->capacity * sizeof(HashNode *));
  *set = (HashSet){0};
}
