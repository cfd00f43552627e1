// The built-in allocator: a free list for each small size, and malloc for the rest. Callers know
// each block's size, so blocks have no header. They are aligned to 8 bytes.
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

// A coroutine's first stack is a small block too, so it lies beside the rest of the coroutine.
enum { SMALL_BLOCK_STEP = 8, SMALL_BLOCK_SIZES = 96 };

// Sanitizer builds set this to 0, so that each block is checked on its own.
#ifndef LARGEST_SMALL_BLOCK
#define LARGEST_SMALL_BLOCK ((size_t)SMALL_BLOCK_STEP * SMALL_BLOCK_SIZES)
#endif

typedef struct FreeBlock {
  struct FreeBlock *next;
} FreeBlock;

typedef struct SmallBlocks {
  FreeBlock *free[SMALL_BLOCK_SIZES];
  FreeBlock *pages;
  char *unused, *page_end;
  size_t page_count;
} SmallBlocks;

void *small_blocks_resize_slowly(SmallBlocks *blocks, void *block, size_t old_size,
                                 size_t new_size);
void small_blocks_close(SmallBlocks *blocks);

HOT_INLINE bool is_small_block(size_t size) { return size && size <= LARGEST_SMALL_BLOCK; }

HOT_INLINE FreeBlock **small_blocks_list(SmallBlocks *blocks, size_t size) {
  return &blocks->free[(size - 1) / SMALL_BLOCK_STEP];
}

HOT_INLINE void small_blocks_give(SmallBlocks *blocks, void *block, size_t size) {
  FreeBlock **list = small_blocks_list(blocks, size);
  ((FreeBlock *)block)->next = *list;
  *list = block;
}

HOT_INLINE void *small_blocks_resize(SmallBlocks *blocks, void *block, size_t old_size,
                                     size_t new_size) {
  if (!block && is_small_block(new_size)) {
    FreeBlock **list = small_blocks_list(blocks, new_size);
    FreeBlock *taken = *list;
    if (LIKELY(taken)) {
      *list = taken->next;
      return taken;
    }
  } else if (block && !new_size && is_small_block(old_size)) {
    small_blocks_give(blocks, block, old_size);
    return NULL;
  }
  return small_blocks_resize_slowly(blocks, block, old_size, new_size);
}
