#include "base/memory.h"

#include "base/compiler.h"

#include <string.h>

enum { LARGEST_RESERVE = 64 << 20 };

void memory_set_limit(Memory *memory, size_t limit) {
  memory->limit = limit;
  memory->reserve = limit / 8 < LARGEST_RESERVE ? limit / 8 : LARGEST_RESERVE;
}

void memory_close(Memory *memory) { small_blocks_close(&memory->small); }

HOT_INLINE bool has_room(const Memory *memory, size_t growth) {
  if (!memory->limit) return true;
  size_t ceiling = memory->limit - (memory->reserve_users ? 0 : memory->reserve);
  return growth <= ceiling && memory->used <= ceiling - growth;
}

HOT_INLINE void *resize(Memory *memory, void *block, size_t old_size, size_t new_size) {
  void *result = NULL;
  if (new_size <= old_size || LIKELY(has_room(memory, new_size - old_size))) {
    result = UNLIKELY(memory->allocate)
                 ? memory->allocate(memory->user, block, old_size, new_size)
                 : small_blocks_resize(&memory->small, block, old_size, new_size);
  }
  if (LIKELY(result || !new_size)) {
    memory->used += new_size - old_size;
  } else {
    memory->refusals++;
  }
  return result;
}

__attribute__((noinline)) void *memory_resize(Memory *memory, void *block, size_t old_size,
                                              size_t new_size) {
  return resize(memory, block, old_size, new_size);
}

// Most of Lua's calls take or give a small block, which needs no call and no saved register.
void *memory_resize_tagged(void *user, void *block, size_t old_size, size_t new_size) {
  Memory *memory = user;
  if (UNLIKELY(memory->allocate))
    return memory_resize(memory, block, block ? old_size : 0, new_size);
  if (block) {
    if (new_size || !is_small_block(old_size))
      return memory_resize(memory, block, old_size, new_size);
    return resize(memory, block, old_size, 0);
  }
  if (!is_small_block(new_size) || !*small_blocks_list(&memory->small, new_size)) {
    return new_size ? memory_resize(memory, NULL, 0, new_size) : NULL;
  }
  return resize(memory, NULL, 0, new_size);
}

void *memory_alloc(Memory *memory, size_t size) { return resize(memory, NULL, 0, size); }

void *memory_alloc_zeroed(Memory *memory, size_t size) {
  void *block = memory_alloc(memory, size);
  return block ? memset(block, 0, size) : NULL;
}

void memory_free(Memory *memory, void *block, size_t size) {
  if (block) resize(memory, block, size, 0);
}

char *memory_copy_string(Memory *memory, const char *string) {
  size_t size = strlen(string) + 1;
  char *copy = memory_alloc(memory, size);
  return copy ? memcpy(copy, string, size) : NULL;
}

void memory_free_string(Memory *memory, char *string) {
  if (string) memory_free(memory, string, strlen(string) + 1);
}
