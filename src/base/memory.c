#include "base/memory.h"

#include "base/compiler.h"

#include <string.h>

enum { LARGEST_RESERVE = 64 << 20 };

void memory_set_limit(Memory *memory, size_t limit) {
  memory->limit = limit;
  memory->reserve = limit / 8 < LARGEST_RESERVE ? limit / 8 : LARGEST_RESERVE;
}

void memory_close(Memory *memory) { heap_close(&memory->heap); }

HOT_INLINE bool has_room(const Memory *memory, size_t growth) {
  if (!memory->limit) return true;
  size_t ceiling = memory->limit - (memory->reserve_users ? 0 : memory->reserve);
  return growth <= ceiling && memory->used <= ceiling - growth;
}

static void *resize_in_heap(Memory *memory, void *block, size_t old_size, size_t new_size) {
  Budget budget = {memory->limit, memory->used, new_size > old_size && !memory->reserve_users};
  return heap_resize(&memory->heap, &budget, block, old_size, new_size);
}

__attribute__((noinline)) void *memory_resize(Memory *memory, void *block, size_t old_size,
                                              size_t new_size) {
  void *result = NULL;
  if (new_size <= old_size || LIKELY(has_room(memory, new_size - old_size))) {
    result = UNLIKELY(memory->allocate) ? memory->allocate(memory->user, block, old_size, new_size)
                                        : resize_in_heap(memory, block, old_size, new_size);
  }
  if (LIKELY(result || !new_size)) {
    memory->used += new_size - old_size;
  } else {
    memory->refusals++;
  }
  return result;
}

// Most calls take or give a small block, which needs no further call and no saved register. With an
// embedder's allocator no block is ever ready.
HOT_INLINE void *take(Memory *memory, size_t size) {
  SmallBlocks *small = &memory->heap.small;
  if (LIKELY(is_small_block(size) && small_blocks_has_ready(small, size) &&
             has_room(memory, size))) {
    memory->used += size;
    return small_blocks_take(small, size);
  }
  return size ? memory_resize(memory, NULL, 0, size) : NULL;
}

HOT_INLINE void *give(Memory *memory, void *block, size_t size) {
  if (UNLIKELY(memory->allocate || !is_small_block(size)))
    return memory_resize(memory, block, size, 0);
  memory->used -= size;
  return small_blocks_give(&memory->heap.small, block, size);
}

void *memory_resize_tagged(void *user, void *block, size_t old_size, size_t new_size) {
  if (!block) return take(user, new_size);
  return new_size ? memory_resize(user, block, old_size, new_size) : give(user, block, old_size);
}

void *memory_alloc(Memory *memory, size_t size) { return take(memory, size); }

void *memory_alloc_zeroed(Memory *memory, size_t size) {
  void *block = memory_alloc(memory, size);
  return block ? memset(block, 0, size) : NULL;
}

void memory_free(Memory *memory, void *block, size_t size) {
  if (block) give(memory, block, size);
}

char *memory_copy_string(Memory *memory, const char *string) {
  size_t size = strlen(string) + 1;
  char *copy = memory_alloc(memory, size);
  return copy ? memcpy(copy, string, size) : NULL;
}

void memory_free_string(Memory *memory, char *string) {
  if (string) memory_free(memory, string, strlen(string) + 1);
}
