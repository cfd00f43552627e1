// Memory straight from the system.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { PAGE_BYTES = 32 << 10, HUGE_PAGE_BYTES = 2 << 20 };

// HUGE_PAGE_BYTES at a multiple of that size, which the system may back with one huge page. NULL
// when memory is refused.
void *huge_page_map(void);
// Takes any whole pages, of PAGE_BYTES each, from what huge_page_map gave. False if they are still
// mapped.
bool pages_unmap(void *start, size_t bytes);
// Makes malloc give the system the pages that hold only freed blocks.
void pages_trim_malloc(void);
