#pragma once

#include <stdint.h>

// A stack grows down, from `high` to `low`.
typedef struct StackBounds {
  uintptr_t low, high;
} StackBounds;

// The calling thread's. Both are 0 if the system does not say. It is slow, so keep the answer.
StackBounds stack_bounds(void);
