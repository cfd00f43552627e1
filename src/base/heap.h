// The built-in allocator: small blocks from pages of its own, and large ones from malloc. It
// decides when freed memory is used again for other sizes or goes back to the system, so that what
// the process really holds stays near a budget.
#pragma once

#include "base/small_blocks.h"

// How far a heap may pass its budget in any case: each size may hold a page for its ready blocks.
enum { HEAP_SLACK_BYTES = 4 << 20 };

// A zeroed Heap is ready to use.
typedef struct Heap {
  SmallBlocks small;
  size_t large_bytes;
  size_t large_peak, large_freed; // since malloc was last trimmed
} Heap;

typedef struct Budget {
  size_t limit; // 0 for none
  size_t used;  // the sizes of all blocks, as they were asked for
  bool is_firm; // refuses to hold over twice the limit, which only scattered survivors can cause
} Budget;

// As lua_Alloc, but a NULL block has an old size of 0.
void *heap_resize(Heap *heap, const Budget *budget, void *block, size_t old_size, size_t new_size);
void heap_close(Heap *heap);
