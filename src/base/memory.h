// One engine's memory: every allocation is counted here and can be refused.
#pragma once

#include "base/heap.h"

#include <stdbool.h>
#include <stddef.h>

#define OUT_OF_MEMORY "not enough memory"

// The shape of lua_Alloc: a new size of 0 frees, and a NULL block has an old size of 0.
typedef void *(*AllocateFn)(void *user, void *block, size_t old_size, size_t new_size);

// A zeroed Memory is ready to use, with the built-in allocator and no limit.
typedef struct Memory {
  AllocateFn allocate;
  void *user;
  size_t used;
  size_t limit;      // 0 for none
  size_t reserve;    // the part of the limit that is kept for reporting errors and shutting down
  int reserve_users; // the reserve is open while this is above 0
  size_t refusals;
  Heap heap;
} Memory;

void memory_set_limit(Memory *memory, size_t limit);
// Returns the built-in allocator's pages. Every block must have been freed.
void memory_close(Memory *memory);

// These return NULL when refused, and leave the old block as it was.
void *memory_resize(Memory *memory, void *block, size_t old_size, size_t new_size);
void *memory_alloc(Memory *memory, size_t size);
void *memory_alloc_zeroed(Memory *memory, size_t size);
void memory_free(Memory *memory, void *block, size_t size);

// memory_resize as a lua_Alloc, whose old size is a type tag when the block is NULL.
void *memory_resize_tagged(void *user, void *block, size_t old_size, size_t new_size);

char *memory_copy_string(Memory *memory, const char *string);
void memory_free_string(Memory *memory, char *string);
