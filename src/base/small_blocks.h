// The built-in allocator of small blocks. Callers know each block's size, so blocks have no header.
// They are aligned to 8 bytes.
//
// Each size has a list of ready blocks, which is refilled a page at a time. A freed block goes back
// to its page, which is found from its address, so a page knows when it is empty and can then serve
// any size. To a page, a ready block is as good as taken.
//
// Most pages are *uniform*: they have one size, and a free list. A *mixed* page has any sizes, and
// a bitmap in which freed neighbours join into holes. That is slower, and is used where a page for
// each size would be wasteful: for a size's first blocks, so that a tiny heap stays tiny, and when
// memory is short while a few survivors keep many pages from emptying.
#pragma once

#include "base/compiler.h"
#include "base/page_stock.h"

#include <stdbool.h>

// The largest size holds a coroutine's first stack.
enum { SMALL_BLOCK_STEP = 8, SMALL_BLOCK_SIZES = 96, PAGE_STEPS = PAGE_BYTES / SMALL_BLOCK_STEP };

// Sanitizer builds set this to 0, so that each block is checked on its own.
#ifndef LARGEST_SMALL_BLOCK
#define LARGEST_SMALL_BLOCK ((size_t)SMALL_BLOCK_STEP * SMALL_BLOCK_SIZES)
#endif

typedef struct FreeBlock {
  struct FreeBlock *next;
} FreeBlock;

typedef enum PageKind { PAGE_FULL, PAGE_UNIFORM, PAGE_MIXED } PageKind;

// The start of a page. A full page is a uniform one with too few free blocks to be worth a refill.
typedef struct Page {
  StockPage stock;
  FreeBlock *free;
  uint32_t countdown; // of the frees until small_blocks_review must see the page
  PageKind kind;
  struct Page *next, **place; // its list, and the pointer to it there
  size_t free_steps;          // if it is mixed, with a set bit in `holes` for each
  uint64_t holes[PAGE_STEPS / 64];
} Page;

// A zeroed SmallBlocks is ready to use. The arrays go by size_index.
typedef struct SmallBlocks {
  FreeBlock *ready[SMALL_BLOCK_SIZES];
  Page *uniform[SMALL_BLOCK_SIZES];
  Page *mixed[SMALL_BLOCK_SIZES];          // by the largest block that may still fit
  Page *full;                              // and mixed pages with no hole
  uint16_t first_steps[SMALL_BLOCK_SIZES]; // how much the size has had, up to a page
  PageStock stock;
} SmallBlocks;

// The ways to refill a size that has no ready block, cheapest first. Each is false if it cannot.
// This one uses what is free for that size in the pages that are taken.
bool small_blocks_refill(SmallBlocks *blocks, size_t size);
// This one takes a page from the stock.
bool small_blocks_refill_from_stock(SmallBlocks *blocks, size_t size);
// This one cuts up what is free in pages of other sizes.
bool small_blocks_refill_from_others(SmallBlocks *blocks, size_t size);

// For small_blocks_give. Returns NULL.
void *small_blocks_review(SmallBlocks *blocks, Page *page, size_t size);
// Frees every page, with any block that is still on it.
void small_blocks_close(SmallBlocks *blocks);

HOT_INLINE bool is_small_block(size_t size) { return size && size <= LARGEST_SMALL_BLOCK; }

HOT_INLINE size_t size_index(size_t size) { return (size - 1) / SMALL_BLOCK_STEP; }

HOT_INLINE bool small_blocks_has_ready(const SmallBlocks *blocks, size_t size) {
  return blocks->ready[size_index(size)];
}

// The size must have a ready block.
HOT_INLINE void *small_blocks_take(SmallBlocks *blocks, size_t size) {
  FreeBlock *block = blocks->ready[size_index(size)];
  blocks->ready[size_index(size)] = block->next;
  return block;
}

// Returns NULL, so that an allocator function can end with it and save no register.
HOT_INLINE void *small_blocks_give(SmallBlocks *blocks, void *block, size_t size) {
  Page *page = (void *)((char *)block - (uintptr_t)block % PAGE_BYTES);
  ((FreeBlock *)block)->next = page->free;
  page->free = block;
  return LIKELY(--page->countdown) ? NULL : small_blocks_review(blocks, page, size);
}
