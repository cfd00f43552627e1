#pragma once

enum { HUGE_PAGE_BYTES = 2 << 20 };

// A block for free(), which the system may back with one huge page. NULL when memory is refused.
void *huge_page_alloc(void);
