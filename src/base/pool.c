#include "base/pool.h"

#include <stdlib.h>

enum { FIRST_CHUNK_RECORDS = 4, LARGEST_CHUNK_RECORDS = 1024 };

static size_t chunk_bytes(const Pool *pool, size_t records) {
  return sizeof(PoolChunk) + records * pool->record_size;
}

static PoolRecord *record_at(const Pool *pool, PoolChunk *chunk, size_t index) {
  return (PoolRecord *)(void *)((char *)chunk + chunk_bytes(pool, index));
}

static bool add_chunk(Pool *pool, Memory *memory) {
  size_t capacity = pool->last ? pool->last->capacity * 2 : FIRST_CHUNK_RECORDS;
  if (capacity > LARGEST_CHUNK_RECORDS) capacity = LARGEST_CHUNK_RECORDS;
  PoolChunk *chunk = memory_alloc(memory, chunk_bytes(pool, capacity));
  if (!chunk) return false;
  *chunk = (PoolChunk){.capacity = capacity};
  *(pool->last ? &pool->last->next : &pool->first) = chunk;
  pool->last = chunk;
  return true;
}

void *pool_take_fresh(Pool *pool, Memory *memory) {
  bool full = !pool->last || pool->last->used == pool->last->capacity;
  if (full && !add_chunk(pool, memory)) return NULL;
  return record_at(pool, pool->last, pool->last->used++);
}

void *pool_next(const Pool *pool, PoolCursor *cursor) {
  for (; cursor->chunk; *cursor = (PoolCursor){cursor->chunk->next, 0}) {
    while (cursor->index < cursor->chunk->used) {
      PoolRecord *record = record_at(pool, cursor->chunk, cursor->index++);
      if (record->serial) return record;
    }
  }
  return NULL;
}

void pool_close(Pool *pool, Memory *memory) {
  while (pool->first) {
    PoolChunk *chunk = pool->first;
    pool->first = chunk->next;
    memory_free(memory, chunk, chunk_bytes(pool, chunk->capacity));
  }
  *pool = (Pool){.record_size = pool->record_size};
}

static int compare_ages(const void *a, const void *b) {
  uint64_t first = ((const Ref *)a)->serial;
  uint64_t second = ((const Ref *)b)->serial;
  return (first > second) - (first < second);
}

void sort_by_age(Ref *refs, size_t count) {
  size_t sorted = 1;
  while (sorted < count && refs[sorted - 1].serial <= refs[sorted].serial) sorted++;
  if (sorted < count) qsort(refs, count, sizeof *refs, compare_ages);
}
