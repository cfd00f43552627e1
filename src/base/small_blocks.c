// Sizes here are in steps of SMALL_BLOCK_STEP, so a size's lists are at `steps - 1`.
#include "base/small_blocks.h"

#include "base/bits.h"

#include <string.h>

enum {
  HEADER_STEPS = sizeof(Page) / SMALL_BLOCK_STEP,
  USABLE_STEPS = PAGE_STEPS - HEADER_STEPS,
  LEAST_REFILL_STEPS = 16,
};

static size_t steps_of(size_t size) { return size_index(size) + 1; }

static FreeBlock *block_at(Page *page, size_t step) {
  return (void *)((char *)page + step * SMALL_BLOCK_STEP);
}

// Links neighbouring blocks in the order of their addresses, in front of `rest`.
static FreeBlock *link_blocks(Page *page, size_t first, size_t steps, size_t count,
                              FreeBlock *rest) {
  size_t last = first + (count - 1) * steps;
  for (size_t at = first; at < last; at += steps)
    block_at(page, at)->next = block_at(page, at + steps);
  block_at(page, last)->next = rest;
  return block_at(page, first);
}

// ---- Lists of pages ----

static void unlist(Page *page) {
  if (page->place) *page->place = page->next;
  if (page->next) page->next->place = page->place;
}

static void move_to(Page **list, Page *page) {
  if (*list == page) return;
  unlist(page);
  page->next = *list;
  page->place = list;
  if (page->next) page->next->place = &page->next;
  *list = page;
}

static void retire(SmallBlocks *blocks, Page *page) {
  unlist(page);
  page_stock_give(&blocks->stock, &page->stock);
}

// ---- Uniform pages ----

static uint32_t capacity_for(size_t steps) { return USABLE_STEPS / (uint32_t)steps; }

static uint32_t worth_a_refill(size_t steps) { return capacity_for(steps) / 8; }

static void refill_from_uniform(SmallBlocks *blocks, Page *page, size_t steps) {
  blocks->ready[steps - 1] = page->free;
  page->free = NULL;
  page->kind = PAGE_FULL;
  page->countdown = worth_a_refill(steps);
  move_to(&blocks->full, page);
}

// From here on the countdown is the number of blocks that are taken.
static void reopen(SmallBlocks *blocks, Page *page, size_t steps) {
  page->kind = PAGE_UNIFORM;
  page->countdown = capacity_for(steps) - worth_a_refill(steps);
  move_to(&blocks->uniform[steps - 1], page);
}

// ---- Mixed pages ----

static void add_hole(Page *page, size_t first, size_t steps) {
  bits_flip(page->holes, first, steps);
  page->free_steps += steps;
}

// The free list becomes holes. How large they are is only learned when they are next wanted.
static void absorb_free_list(SmallBlocks *blocks, Page *page, size_t steps) {
  for (; page->free; page->free = page->free->next)
    add_hole(page, (uintptr_t)page->free % PAGE_BYTES / SMALL_BLOCK_STEP, steps);
  page->countdown = 1;
  move_to(&blocks->mixed[SMALL_BLOCK_SIZES - 1], page);
}

static void make_mixed(SmallBlocks *blocks, Page *page, size_t steps) {
  page->kind = PAGE_MIXED;
  page->free_steps = 0;
  memset(page->holes, 0, sizeof page->holes);
  absorb_free_list(blocks, page, steps);
}

static bool is_new_size(const SmallBlocks *blocks, size_t steps) {
  return blocks->first_steps[steps - 1] < PAGE_STEPS;
}

// A new size's refills grow with what it has had, so that few of its blocks lie idle.
static size_t blocks_wanted(const SmallBlocks *blocks, size_t steps) {
  if (!is_new_size(blocks, steps)) return PAGE_STEPS;
  return (blocks->first_steps[steps - 1] / 6U + LEAST_REFILL_STEPS) / steps + 1;
}

static void cut_blocks(SmallBlocks *blocks, Page *page, size_t first, size_t steps, size_t count) {
  bits_flip(page->holes, first, count * steps);
  page->free_steps -= count * steps;
  blocks->ready[steps - 1] = link_blocks(page, first, steps, count, blocks->ready[steps - 1]);
  if (is_new_size(blocks, steps)) blocks->first_steps[steps - 1] += (uint16_t)(count * steps);
}

// A page that runs out of fitting holes is listed by its largest, and not searched in vain again.
static void refill_from_mixed(SmallBlocks *blocks, Page *page, size_t steps) {
  size_t wanted = blocks_wanted(blocks, steps);
  size_t largest = 0;
  for (size_t first = 0, end = 0; end < PAGE_STEPS;) {
    first = bits_find(page->holes, end, PAGE_STEPS, true);
    size_t enough = first + wanted * steps;
    end = bits_find(page->holes, first, enough < PAGE_STEPS ? enough : PAGE_STEPS, false);
    size_t count = (end - first) / steps;
    if (count >= wanted) {
      cut_blocks(blocks, page, first, steps, wanted);
      return;
    }
    if (count) cut_blocks(blocks, page, first, steps, count);
    wanted -= count;
    largest = LARGER(largest, (end - first) % steps);
  }
  move_to(largest ? &blocks->mixed[largest - 1] : &blocks->full, page);
}

static bool refill_from_holes(SmallBlocks *blocks, size_t steps) {
  for (size_t index = SMALL_BLOCK_SIZES; index >= steps; index--) {
    while (blocks->mixed[index - 1]) {
      refill_from_mixed(blocks, blocks->mixed[index - 1], steps);
      if (blocks->ready[steps - 1]) return true;
    }
  }
  return false;
}

// ---- Refilling and freeing ----

bool small_blocks_refill(SmallBlocks *blocks, size_t size) {
  size_t steps = steps_of(size);
  Page *page = blocks->uniform[steps - 1];
  if (!page) return is_new_size(blocks, steps) && refill_from_holes(blocks, steps);
  refill_from_uniform(blocks, page, steps);
  return true;
}

bool small_blocks_refill_from_stock(SmallBlocks *blocks, size_t size) {
  size_t steps = steps_of(size);
  Page *page = (Page *)page_stock_take(&blocks->stock);
  if (!page) return false;
  page->free = NULL;
  page->next = NULL;
  page->place = NULL;
  if (is_new_size(blocks, steps)) {
    make_mixed(blocks, page, steps);
    add_hole(page, HEADER_STEPS, USABLE_STEPS);
    refill_from_mixed(blocks, page, steps);
  } else {
    page->free = link_blocks(page, HEADER_STEPS, steps, capacity_for(steps), NULL);
    refill_from_uniform(blocks, page, steps);
  }
  return true;
}

bool small_blocks_refill_from_others(SmallBlocks *blocks, size_t size) {
  if (refill_from_holes(blocks, steps_of(size))) return true;
  for (size_t steps = SMALL_BLOCK_SIZES; steps; steps--) {
    while (blocks->uniform[steps - 1]) {
      Page *page = blocks->uniform[steps - 1];
      size_t tail = USABLE_STEPS % steps;
      make_mixed(blocks, page, steps);
      add_hole(page, PAGE_STEPS - tail, tail);
      if (refill_from_holes(blocks, steps_of(size))) return true;
    }
  }
  return false;
}

void *small_blocks_review(SmallBlocks *blocks, Page *page, size_t size) {
  if (page->kind == PAGE_MIXED) absorb_free_list(blocks, page, steps_of(size));
  if (page->kind == PAGE_FULL) {
    reopen(blocks, page, steps_of(size));
  } else if (page->kind == PAGE_UNIFORM || page->free_steps == USABLE_STEPS) {
    retire(blocks, page);
  }
  return NULL;
}

void small_blocks_close(SmallBlocks *blocks) {
  while (blocks->full) retire(blocks, blocks->full);
  for (size_t i = 0; i < SMALL_BLOCK_SIZES; i++) {
    while (blocks->uniform[i]) retire(blocks, blocks->uniform[i]);
    while (blocks->mixed[i]) retire(blocks, blocks->mixed[i]);
  }
  page_stock_close(&blocks->stock);
  *blocks = (SmallBlocks){0};
}
