// The pages of one allocator. The first ones are borrowed from malloc, so that a small engine opens
// and closes with no system call. Later ones are mapped, kept as spares when they come back, and
// unmapped once there are far more spares than the collector's next cycle will need.
#pragma once

#include "platform/pages.h"

// A page has PAGE_BYTES, and its address is a multiple of that. This is its start, which stays the
// stock's while the page is taken.
typedef struct StockPage {
  struct StockPage *next_spare;
  struct StockPage *next_loan; // in the first page of a block from malloc
  bool is_borrowed;
} StockPage;

// A zeroed PageStock is ready to use.
typedef struct PageStock {
  StockPage *mapped_spares, *borrowed_spares, *loans;
  char *fresh; // pages that were never taken
  bool is_fresh_borrowed;
  size_t taken_bytes, fresh_bytes;
  size_t spare_bytes; // of the mapped spares
} PageStock;

// NULL when memory is refused.
StockPage *page_stock_take(PageStock *stock);
void page_stock_give(PageStock *stock, StockPage *page);
// Unmaps all spares but that many bytes of them.
void page_stock_shrink(PageStock *stock, size_t kept_bytes);
// Every page must have been given back.
void page_stock_close(PageStock *stock);

static inline bool page_stock_has_spare(const PageStock *stock) {
  return stock->mapped_spares || stock->borrowed_spares;
}
