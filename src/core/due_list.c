// The order in which a frame's due alarms run.
#include "core/alarms.h"

#include "base/array.h"

#include <string.h>

enum { LONGEST_UNSORTED_RUN = 16, MAX_BUCKETS = 2048 };

bool due_reserve(DueList *list, Memory *memory, size_t count) {
  if (count > UINT32_MAX) return false; // the sort counts in 32 bits
  return (count <= list->scratch_capacity ||
          array_grow(memory, &list->scratch, &list->scratch_capacity, count, sizeof(Due))) &&
         ARRAY_RESERVE(memory, list, count);
}

void due_free(DueList *list, Memory *memory) {
  memory_free(memory, list->scratch, list->scratch_capacity * sizeof(Due));
  ARRAY_FREE(memory, list);
  *list = (DueList){0};
}

static bool is_sorted(const Due *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    if (due_is_before(&items[i], &items[i - 1])) return false;
  }
  return true;
}

static void insertion_sort(Due *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    Due item = items[i];
    size_t at = i;
    for (; at && due_is_before(&item, &items[at - 1]); at--) items[at] = items[at - 1];
    items[at] = item;
  }
}

// Even buckets over the range of the keys, or of the orders when the keys are all equal.
typedef struct Buckets {
  bool by_order;
  uint64_t lowest;
  int shift;
  size_t count;
} Buckets;

// Flipping the sign bit keeps negative keys first.
static uint64_t rank_of(const Due *item, bool by_order) {
  return by_order ? item->order : (uint64_t)item->key ^ UINT64_C(1) << 63;
}

static size_t bucket_of(const Buckets *buckets, const Due *item) {
  return (size_t)((rank_of(item, buckets->by_order) - buckets->lowest) >> buckets->shift);
}

static Buckets plan_buckets(const Due *items, size_t count, bool by_order) {
  Buckets buckets = {.by_order = by_order, .lowest = UINT64_MAX};
  uint64_t highest = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t rank = rank_of(&items[i], by_order);
    if (rank < buckets.lowest) buckets.lowest = rank;
    if (rank > highest) highest = rank;
  }
  size_t most = count * 2 < MAX_BUCKETS ? count * 2 : MAX_BUCKETS;
  while ((highest - buckets.lowest) >> buckets.shift >= most) buckets.shift++;
  buckets.count = (size_t)((highest - buckets.lowest) >> buckets.shift) + 1;
  return buckets;
}

static void distribute(Due *items, Due *scratch, size_t count, const Buckets *buckets) {
  uint32_t places[MAX_BUCKETS + 1];
  memset(places, 0, (buckets->count + 1) * sizeof *places);
  for (size_t i = 0; i < count; i++) places[bucket_of(buckets, &items[i]) + 1]++;
  for (size_t i = 1; i < buckets->count; i++) places[i] += places[i - 1];
  for (size_t i = 0; i < count; i++) scratch[places[bucket_of(buckets, &items[i])]++] = items[i];
  memcpy(items, scratch, count * sizeof *items);
}

// Leaves only short runs out of order. Each level narrows the range by 4 bits or more, which bounds
// the depth and the time however the deadlines cluster.
// NOLINTNEXTLINE(misc-no-recursion)
static void sort_roughly(Due *items, Due *scratch, size_t count) {
  if (count <= LONGEST_UNSORTED_RUN) return;
  Buckets buckets = plan_buckets(items, count, false);
  if (buckets.count == 1) {
    if (is_sorted(items, count)) return;
    buckets = plan_buckets(items, count, true);
  }
  distribute(items, scratch, count, &buckets);
  for (size_t first = 0; first + LONGEST_UNSORTED_RUN < count;) {
    size_t bucket = bucket_of(&buckets, &items[first]);
    size_t end = first + LONGEST_UNSORTED_RUN;
    if (bucket_of(&buckets, &items[end]) != bucket) {
      first++;
      continue;
    }
    while (end < count && bucket_of(&buckets, &items[end]) == bucket) end++;
    sort_roughly(items + first, scratch, end - first);
    first = end;
  }
}

void due_sort_slowly(DueList *list) {
  if (is_sorted(list->items, list->count)) return;
  sort_roughly(list->items, list->scratch, list->count);
  insertion_sort(list->items, list->count);
}

void due_add_late(DueList *list, Due due) {
  Due *heap = list->scratch;
  size_t at = list->late++;
  for (; at && due_is_before(&due, &heap[(at - 1) / 2]); at = (at - 1) / 2) {
    heap[at] = heap[(at - 1) / 2];
  }
  heap[at] = due;
}

Due due_take_late(DueList *list) {
  Due *heap = list->scratch;
  Due first = heap[0];
  Due last = heap[--list->late];
  size_t at = 0;
  for (size_t child = 1; child < list->late; at = child, child = child * 2 + 1) {
    if (child + 1 < list->late && due_is_before(&heap[child + 1], &heap[child])) child++;
    if (!due_is_before(&heap[child], &last)) break;
    heap[at] = heap[child];
  }
  heap[at] = last;
  return first;
}
