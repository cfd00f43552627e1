#include "base/heap.h"

#include "platform/pages.h"

#include <stdlib.h>
#include <string.h>

enum { ALWAYS_KEPT_LARGE_BYTES = 32 << 20 };

// ---- The budget ----

static size_t needed_bytes(const Heap *heap) {
  return heap->small.stock.taken_bytes + heap->large_bytes;
}

static void trim_malloc(Heap *heap) {
  pages_trim_malloc();
  heap->large_peak = heap->large_bytes;
  heap->large_freed = 0;
}

// Comes before the heap takes more from the system, and gives back what would then be over the
// limit. Malloc does not tell what it has used again, so all that was freed counts as kept.
static bool make_room(Heap *heap, const Budget *budget, size_t growth) {
  if (!budget->limit) return true;
  size_t needed = needed_bytes(heap) + growth;
  if (budget->is_firm && needed / 2 > budget->limit && needed > HEAP_SLACK_BYTES) return false;
  size_t room = needed < budget->limit ? budget->limit - needed : 0;
  PageStock *stock = &heap->small.stock;
  if (stock->spare_bytes > HEAP_SLACK_BYTES && stock->spare_bytes - HEAP_SLACK_BYTES > room)
    page_stock_shrink(stock, room);
  room -= room < stock->spare_bytes ? room : stock->spare_bytes;
  if (heap->large_freed > LARGER(room, budget->limit / 4 + HEAP_SLACK_BYTES)) trim_malloc(heap);
  return true;
}

static bool is_scattered(const Heap *heap, const Budget *budget) {
  return budget->limit && needed_bytes(heap) > budget->used + budget->limit / 4;
}

// ---- Small blocks ----

static bool refill(Heap *heap, const Budget *budget, size_t size) {
  SmallBlocks *small = &heap->small;
  if (small_blocks_refill(small, size)) return true;
  if (page_stock_has_spare(&small->stock)) return small_blocks_refill_from_stock(small, size);
  if (is_scattered(heap, budget) && small_blocks_refill_from_others(small, size)) return true;
  return (make_room(heap, budget, PAGE_BYTES) && small_blocks_refill_from_stock(small, size)) ||
         small_blocks_refill_from_others(small, size);
}

// ---- Large blocks ----

static void count_large(Heap *heap, size_t old_size, size_t new_size) {
  heap->large_bytes += new_size - old_size;
  heap->large_freed += old_size;
  heap->large_peak = LARGER(heap->large_peak, heap->large_bytes);
  if (heap->large_peak > 3 * heap->large_bytes + ALWAYS_KEPT_LARGE_BYTES) trim_malloc(heap);
}

// The system may have a limit of its own, such as `ulimit -v`, which spare pages use up.
static void *resize_large(Heap *heap, const Budget *budget, void *block, size_t old_size,
                          size_t new_size) {
  if (new_size > old_size && !make_room(heap, budget, new_size - old_size)) return NULL;
  void *moved = realloc(block, new_size);
  if (!moved) {
    page_stock_shrink(&heap->small.stock, 0);
    moved = realloc(block, new_size);
  }
  if (moved) count_large(heap, old_size, new_size);
  return moved;
}

// ---- Any block ----

static void *take(Heap *heap, const Budget *budget, size_t size) {
  if (!is_small_block(size)) return resize_large(heap, budget, NULL, 0, size);
  if (!small_blocks_has_ready(&heap->small, size) && !refill(heap, budget, size)) return NULL;
  return small_blocks_take(&heap->small, size);
}

static void give(Heap *heap, void *block, size_t size) {
  if (is_small_block(size)) {
    small_blocks_give(&heap->small, block, size);
  } else {
    free(block);
    count_large(heap, size, 0);
  }
}

void *heap_resize(Heap *heap, const Budget *budget, void *block, size_t old_size, size_t new_size) {
  if (old_size > LARGEST_SMALL_BLOCK && new_size > LARGEST_SMALL_BLOCK)
    return resize_large(heap, budget, block, old_size, new_size);
  void *moved = new_size ? take(heap, budget, new_size) : NULL;
  if (!block || (new_size && !moved)) return moved;
  if (moved) memcpy(moved, block, old_size < new_size ? old_size : new_size);
  give(heap, block, old_size);
  return moved;
}

void heap_close(Heap *heap) {
  small_blocks_close(&heap->small);
  *heap = (Heap){0};
}
