#include "base/array.h"

#include <stdint.h>
#include <string.h>

bool array_grow(Memory *memory, void *items_pointer, size_t *capacity, size_t wanted,
                size_t item_size) {
  if (wanted > SIZE_MAX / 4 / item_size) return false;
  size_t grown = *capacity ? *capacity * 2 : 4;
  if (grown < wanted) grown = wanted;
  void *items = NULL;
  memcpy(&items, items_pointer, sizeof items);
  items = memory_resize(memory, items, *capacity * item_size, grown * item_size);
  if (!items) return false;
  memcpy(items_pointer, &items, sizeof items);
  *capacity = grown;
  return true;
}
