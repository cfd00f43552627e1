// Records of one type whose addresses stay readable until the pool closes.
//
// Each record starts with a 64-bit serial number that is never used twice and is 0 while the record
// is free. A pointer with its serial is therefore a weak reference that is always safe to check.
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef struct PoolRecord {
  uint64_t serial;
  struct PoolRecord *next_free;
} __attribute__((may_alias)) PoolRecord;

typedef struct PoolChunk {
  struct PoolChunk *next;
  size_t used, capacity;
} PoolChunk;

typedef struct Pool {
  size_t record_size;
  PoolRecord *free;
  PoolChunk *first, *last;
} Pool;

typedef struct PoolCursor {
  PoolChunk *chunk;
  size_t index;
} PoolCursor;

// Visits each record in use. The body may take and give records.
#define POOL_EACH(Type, record, pool)                                                              \
  for (PoolCursor record##_at = {(pool)->first, 0}; record##_at.chunk;)                            \
    for (__typeof__(Type) *(record) = NULL; ((record) = pool_next((pool), &record##_at));)

void *pool_take_fresh(Pool *pool, Memory *memory);
void *pool_next(const Pool *pool, PoolCursor *cursor);
void pool_close(Pool *pool, Memory *memory);

// The caller fills in the whole record, serial included. NULL when memory is refused.
static inline void *pool_take(Pool *pool, Memory *memory) {
  PoolRecord *record = pool->free;
  if (!record) return pool_take_fresh(pool, memory);
  pool->free = record->next_free;
  return record;
}

static inline void pool_give(Pool *pool, void *record) {
  *(PoolRecord *)record = (PoolRecord){.next_free = pool->free};
  pool->free = record;
}

typedef struct Ref {
  void *record;
  uint64_t serial;
} Ref;

static inline Ref ref_to(void *record) {
  return (Ref){record, record ? ((PoolRecord *)record)->serial : 0};
}

// Oldest first.
void sort_by_age(Ref *refs, size_t count);

// The record, or NULL once it has been given back.
static inline void *ref_get(Ref ref) {
  return ref.record && ((PoolRecord *)ref.record)->serial == ref.serial ? ref.record : NULL;
}
