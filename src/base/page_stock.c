#include "base/page_stock.h"

#include "base/compiler.h"

#include <stdint.h>
#include <stdlib.h>

enum {
  LEAST_LOAN_BYTES = 2 * PAGE_BYTES,
  ALWAYS_KEPT_BYTES = 16 << 20,
  BATCH_PAGES = 256,
  BATCH_BYTES = BATCH_PAGES * PAGE_BYTES,
};

// ---- Taking ----

static bool borrow_pages(PageStock *stock, size_t bytes) {
  StockPage *loan = aligned_alloc(PAGE_BYTES, bytes);
  if (!loan) return false;
  loan->next_loan = stock->loans;
  stock->loans = loan;
  stock->fresh = (char *)loan;
  stock->fresh_bytes = bytes;
  stock->is_fresh_borrowed = true;
  return true;
}

// Huge pages spare the processor's TLB.
static bool map_pages(PageStock *stock) {
  stock->fresh = huge_page_map();
  stock->fresh_bytes = stock->fresh ? HUGE_PAGE_BYTES : 0;
  stock->is_fresh_borrowed = false;
  return stock->fresh;
}

// When the system maps no more, as under `ulimit -v`, malloc may still have freed memory.
static bool add_fresh_pages(PageStock *stock) {
  if (stock->taken_bytes < HUGE_PAGE_BYTES)
    return borrow_pages(stock, LARGER(stock->taken_bytes, (size_t)LEAST_LOAN_BYTES));
  bool is_added = map_pages(stock);
  for (size_t bytes = HUGE_PAGE_BYTES; !is_added && bytes >= LEAST_LOAN_BYTES; bytes /= 2)
    is_added = borrow_pages(stock, bytes);
  return is_added;
}

static StockPage *pop_fresh(PageStock *stock) {
  StockPage *page = (void *)stock->fresh;
  page->is_borrowed = stock->is_fresh_borrowed;
  stock->fresh += PAGE_BYTES;
  stock->fresh_bytes -= PAGE_BYTES;
  return page;
}

static StockPage *pop_spare(PageStock *stock, StockPage **spares) {
  StockPage *page = *spares;
  *spares = page->next_spare;
  if (!page->is_borrowed) stock->spare_bytes -= PAGE_BYTES;
  return page;
}

StockPage *page_stock_take(PageStock *stock) {
  if (!page_stock_has_spare(stock) && !stock->fresh_bytes && !add_fresh_pages(stock)) return NULL;
  stock->taken_bytes += PAGE_BYTES;
  if (!page_stock_has_spare(stock)) return pop_fresh(stock);
  return pop_spare(stock, stock->borrowed_spares ? &stock->borrowed_spares : &stock->mapped_spares);
}

// ---- Giving back ----

static void push_spare(PageStock *stock, StockPage *page) {
  StockPage **spares = page->is_borrowed ? &stock->borrowed_spares : &stock->mapped_spares;
  page->next_spare = *spares;
  *spares = page;
  if (!page->is_borrowed) stock->spare_bytes += PAGE_BYTES;
}

// Lua's heap doubles between collections, so a steady game never has this many spares.
void page_stock_give(PageStock *stock, StockPage *page) {
  push_spare(stock, page);
  stock->taken_bytes -= PAGE_BYTES;
  size_t kept = ALWAYS_KEPT_BYTES + 2 * stock->taken_bytes;
  if (stock->spare_bytes >= kept + BATCH_BYTES) page_stock_shrink(stock, kept);
}

static int compare_addresses(const void *first, const void *second) {
  uintptr_t a = (uintptr_t) * (char *const *)first;
  uintptr_t b = (uintptr_t) * (char *const *)second;
  return (a > b) - (a < b);
}

// Neighbours go in one call. Pages that the system will not take stay spares.
static bool unmap_batch(PageStock *stock, char **pages, size_t count) {
  qsort(pages, count, sizeof *pages, compare_addresses);
  size_t first = 0;
  for (size_t end = 1; end <= count; end++) {
    if (end < count && pages[end] == pages[end - 1] + PAGE_BYTES) continue;
    if (!pages_unmap(pages[first], (end - first) * PAGE_BYTES)) break;
    first = end;
  }
  for (size_t i = first; i < count; i++) push_spare(stock, (void *)pages[i]);
  return first == count;
}

void page_stock_shrink(PageStock *stock, size_t kept_bytes) {
  while (stock->spare_bytes > kept_bytes) {
    char *pages[BATCH_PAGES];
    size_t count = 0;
    while (count < BATCH_PAGES && stock->spare_bytes > kept_bytes)
      pages[count++] = (char *)pop_spare(stock, &stock->mapped_spares);
    if (!unmap_batch(stock, pages, count)) return;
  }
}

void page_stock_close(PageStock *stock) {
  page_stock_shrink(stock, 0);
  if (stock->fresh_bytes && !stock->is_fresh_borrowed)
    pages_unmap(stock->fresh, stock->fresh_bytes);
  while (stock->loans) {
    StockPage *loan = stock->loans;
    stock->loans = loan->next_loan;
    free(loan);
  }
  *stock = (PageStock){0};
}
