#include "core/alarms.h"

#include <string.h>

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
