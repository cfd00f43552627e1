// Hints for GCC and Clang.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
#define HOT_INLINE static inline __attribute__((always_inline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, Type, member)                                                        \
  ((Type *)(void *)((char *)(pointer)-offsetof(Type, member)))

// Starts loading the cache line at an address, which may be anything, and lines beside it.
HOT_INLINE void prefetch_around(uintptr_t address, int lines_before, int lines_after) {
#pragma GCC unroll 16
  for (int line = -lines_before; line <= lines_after; line++) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never read
    __builtin_prefetch((const void *)(address + (uintptr_t)line * 64));
  }
}
