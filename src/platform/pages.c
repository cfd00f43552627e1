#include "platform/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

// The system fills its addresses downwards, so keeping the upper end lets mappings join up.
void *huge_page_map(void) {
  if (sysconf(_SC_PAGESIZE) > PAGE_BYTES) return NULL; // unmapping a page would take its neighbour
  const size_t bytes = HUGE_PAGE_BYTES;
  char *mapped = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return NULL;
  size_t after = (uintptr_t)mapped % bytes;
  char *page = mapped + bytes - after;
  pages_unmap(mapped, bytes - after);
  if (after) pages_unmap(page + bytes, after);
  (void)madvise(page, bytes, MADV_HUGEPAGE);
  return page;
}

bool pages_unmap(void *start, size_t bytes) { return !munmap(start, bytes); }

// Other C libraries have no such call.
void pages_trim_malloc(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}
