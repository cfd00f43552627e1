#include "platform/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

void *huge_page_alloc(void) {
  void *page = aligned_alloc(HUGE_PAGE_BYTES, HUGE_PAGE_BYTES);
  if (page) (void)madvise(page, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
  return page;
}
