#include "base/small_blocks.h"

#include "platform/pages.h"

#include <stdlib.h>
#include <string.h>

// A heap that has outgrown its first pages takes huge ones, which spare the processor's TLB.
enum { FIRST_PAGE_BYTES = 64 << 10, FIRST_PAGES = 32 };

static void *carve(SmallBlocks *blocks, size_t size) {
  size = (size + SMALL_BLOCK_STEP - 1) / SMALL_BLOCK_STEP * SMALL_BLOCK_STEP;
  if (!blocks->pages || (size_t)(blocks->page_end - blocks->unused) < size) {
    size_t bytes = blocks->page_count < FIRST_PAGES ? FIRST_PAGE_BYTES : HUGE_PAGE_BYTES;
    FreeBlock *page = bytes == HUGE_PAGE_BYTES ? huge_page_alloc() : malloc(bytes);
    if (!page) return NULL;
    page->next = blocks->pages;
    blocks->pages = page;
    blocks->unused = (char *)(page + 1);
    blocks->page_end = (char *)page + bytes;
    blocks->page_count++;
  }
  blocks->unused += size;
  return blocks->unused - size;
}

static void *take(SmallBlocks *blocks, size_t size) {
  if (!is_small_block(size)) return malloc(size);
  return *small_blocks_list(blocks, size) ? small_blocks_resize(blocks, NULL, 0, size)
                                          : carve(blocks, size);
}

static void give(SmallBlocks *blocks, void *block, size_t size) {
  if (is_small_block(size)) {
    small_blocks_give(blocks, block, size);
  } else {
    free(block);
  }
}

void *small_blocks_resize_slowly(SmallBlocks *blocks, void *block, size_t old_size,
                                 size_t new_size) {
  if (old_size > LARGEST_SMALL_BLOCK && new_size > LARGEST_SMALL_BLOCK) {
    return realloc(block, new_size);
  }
  void *moved = new_size ? take(blocks, new_size) : NULL;
  if (!block || (new_size && !moved)) return moved;
  if (moved) memcpy(moved, block, old_size < new_size ? old_size : new_size);
  give(blocks, block, old_size);
  return moved;
}

void small_blocks_close(SmallBlocks *blocks) {
  while (blocks->pages) {
    FreeBlock *page = blocks->pages;
    blocks->pages = page->next;
    free(page);
  }
  *blocks = (SmallBlocks){0};
}
