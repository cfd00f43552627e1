// The wheel has three rings of 256 slots, and a slot is a list of the alarms whose deadlines fall
// in its span. Near deadlines go in the finest ring and far ones in a coarser one. A frame empties
// the slots that time has reached. The alarms that are due go on the frame's list, and the others
// are placed again, now in a finer ring. That list is then sorted: roughly, by dealing it into
// buckets, and exactly, by one insertion sort over the result.
#include "core/alarms.h"

#include "base/array.h"

#include <string.h>

// ---- The wheel ----

bool alarms_prepare(AlarmQueue *queue, Memory *memory) {
  if (queue->wheel) return true;
  queue->wheel = memory_alloc(memory, sizeof(Wheel));
  if (!queue->wheel) return false;
  memset(queue->wheel->used, 0, sizeof queue->wheel->used);
  return true;
}

void alarms_free(AlarmQueue *queue, Memory *memory) {
  memory_free(memory, queue->wheel, sizeof(Wheel));
  *queue = (AlarmQueue){0};
}

// Slots are numbered from time 0 and wrap around their ring. Gives the first used one from `number`
// on, or something past `last`.
static int64_t next_used_slot(const uint64_t *used, int64_t number, int64_t last) {
  while (number <= last) {
    size_t slot = (size_t)number % RING_SLOTS;
    uint64_t ahead = used[slot / 64] >> slot % 64;
    if (ahead) return number + __builtin_ctzll(ahead);
    number += (int64_t)(64 - slot % 64);
  }
  return number;
}

// Empties the ring's slots from the queue's time up to `until`.
static void take_slots(AlarmQueue *queue, int ring, int64_t until, Link *out) {
  uint64_t *used = queue->wheel->used[ring];
  int64_t number = queue->now >> ring_shift(ring);
  int64_t last = until >> ring_shift(ring);
  if (last >= number + RING_SLOTS) last = number + RING_SLOTS - 1;
  while ((number = next_used_slot(used, number, last)) <= last) {
    size_t slot = (size_t)number % RING_SLOTS;
    used[slot / 64] &= ~(UINT64_C(1) << slot % 64);
    list_splice(out, &queue->wheel->slots[ring][slot]);
  }
}

// The highest ring goes first: its alarms were set earliest, so ties tend to come out sorted.
static void take_until(AlarmQueue *queue, int64_t until, Link *out) {
  for (int ring = WHEEL_RINGS - 1; ring >= 0; ring--) take_slots(queue, ring, until, out);
}

void alarms_take_all(AlarmQueue *queue, Link *out) {
  if (queue->count) take_until(queue, INT64_MAX, out);
}

static int64_t start_of_next_used_slot(const AlarmQueue *queue) {
  int64_t earliest = INT64_MAX;
  for (int ring = 0; ring < WHEEL_RINGS; ring++) {
    int shift = ring_shift(ring);
    int64_t first = queue->now >> shift;
    int64_t last = first + RING_SLOTS - 1;
    int64_t number = next_used_slot(queue->wheel->used[ring], first, last);
    if (number <= last && number <= earliest >> shift) earliest = number << shift;
  }
  return earliest;
}

// Appends the alarm if it is due, and else puts it back.
HOT_INLINE void sift(AlarmQueue *queue, Link *link, uint64_t order_limit, Due *items,
                     size_t *count) {
  Alarm *alarm = CONTAINER_OF(link, Alarm, link);
  if (alarm->deadline <= queue->now && alarm->order < order_limit) {
    alarm->is_queued = false;
    items[(*count)++] = (Due){alarm->deadline, alarm->order, alarm};
  } else {
    alarms_place(queue, alarm);
  }
}

// The list is walked from both ends at once, which halves the wait for its cache misses.
void alarms_collect_slowly(AlarmQueue *queue, int64_t now, uint64_t order_limit, DueList *list) {
  Link reached;
  list_init(&reached);
  take_until(queue, now, &reached);
  queue->now = now;
  queue->wake = start_of_next_used_slot(queue);
  size_t count = list->count;
  size_t from_back = 0;
  for (Link *front = reached.next, *back = reached.previous; front != &reached;) {
    Link *after = front->next;
    Link *before = back->previous;
    sift(queue, front, order_limit, list->items, &count);
    if (front != back) sift(queue, back, order_limit, list->scratch, &from_back);
    if (front == back || after == back) break;
    front = after;
    back = before;
  }
  while (from_back) list->items[count++] = list->scratch[--from_back];
  queue->count -= count - list->count;
  list->count = count;
}

// ---- The order of a frame's due alarms ----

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
