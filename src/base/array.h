// A growable array of any type. A zeroed one is empty.
#pragma once

#include "base/memory.h"

#include <stdbool.h>

#define ARRAY_OF(Type)                                                                             \
  struct {                                                                                         \
    Type *items; /* NOLINT(bugprone-macro-parentheses) */                                          \
    size_t count, capacity;                                                                        \
  }

// NOLINTNEXTLINE(bugprone-sizeof-expression): arrays of pointers are meant
#define ARRAY_ITEM_SIZE(array) sizeof(*(array)->items)

// These two are false when memory is refused.
#define ARRAY_RESERVE(memory, array, wanted)                                                       \
  ((wanted) <= (array)->capacity ||                                                                \
   array_grow((memory), &(array)->items, &(array)->capacity, (wanted), ARRAY_ITEM_SIZE(array)))
#define ARRAY_PUSH(memory, array, item)                                                            \
  (ARRAY_RESERVE(memory, array, (array)->count + 1) &&                                             \
   ((array)->items[(array)->count++] = (item), true))

#define ARRAY_FREE(memory, array)                                                                  \
  (memory_free((memory), (array)->items, ARRAY_ITEM_SIZE(array) * (array)->capacity),              \
   (array)->items = NULL, (array)->count = (array)->capacity = 0)

bool array_grow(Memory *memory, void *items_pointer, size_t *capacity, size_t wanted,
                size_t item_size);
