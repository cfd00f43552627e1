#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for pthread_getattr_np
#include "platform/stack.h"

#include <pthread.h>

StackBounds stack_bounds(void) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes)) return (StackBounds){0};
  void *low = NULL;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return (StackBounds){(uintptr_t)low, (uintptr_t)low + size};
}
