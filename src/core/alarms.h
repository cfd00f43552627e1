// Deadlines. A timing wheel holds them, so setting and cancelling take constant time and distant
// ones cost nothing per frame. Those that come due are sorted once a frame.
#pragma once

#include "base/list.h"
#include "base/memory.h"

#include <stdint.h>

// Lives inside a timer or a task, and must stay readable while a DueList names it.
typedef struct Alarm {
  Link link;
  int64_t deadline;
  uint64_t order;          // breaks ties; unique and nonzero while the alarm is set
  const void *memory_hint; // what the runner will touch first, so that it can fetch it ahead
  uint8_t kind;
  bool is_queued;
} Alarm;

// A slot of the lowest ring spans 6 ms, and a slot of each other ring the whole ring below it.
enum {
  WHEEL_RINGS = 3,
  WHEEL_FIRST_SHIFT = 22,
  RING_BITS = 8,
  RING_SLOTS = 1 << RING_BITS,
  RING_WORDS = RING_SLOTS / 64,
};

typedef struct Wheel {
  uint64_t used[WHEEL_RINGS][RING_WORDS];
  Link slots[WHEEL_RINGS][RING_SLOTS]; // garbage unless used, which makes a new wheel cheap
} Wheel;

// A zeroed queue is empty. Its time starts at 0 and never goes back.
typedef struct AlarmQueue {
  Wheel *wheel;
  int64_t now;
  int64_t wake; // there is nothing to do before this
  size_t count;
} AlarmQueue;

typedef struct Due {
  int64_t key;
  uint64_t order;
  Alarm *alarm;
} Due;

// A zeroed list is empty.
typedef struct DueList {
  Due *items;
  size_t count, next;
  Due *scratch; // the sort's second buffer, then a heap of the late entries
  size_t late;
  size_t capacity, scratch_capacity;
} DueList;

// Needed once before alarms_add. False when memory is refused.
bool alarms_prepare(AlarmQueue *queue, Memory *memory);
// Moves every alarm to the end of the list `out`. Cancel each, which also takes it off that list.
void alarms_take_all(AlarmQueue *queue, Link *out);
void alarms_free(AlarmQueue *queue, Memory *memory);
void alarms_collect_slowly(AlarmQueue *queue, int64_t now, uint64_t order_limit, DueList *list);

HOT_INLINE int ring_shift(int ring) { return WHEEL_FIRST_SHIFT + ring * RING_BITS; }

// An alarm beyond the highest ring waits in its last slot, and is placed again from there.
HOT_INLINE void alarms_place(AlarmQueue *queue, Alarm *alarm) {
  int64_t time = alarm->deadline > queue->now ? alarm->deadline : queue->now;
  int ring = 0;
  int shift = ring_shift(0);
  while (UNLIKELY((time >> shift) - (queue->now >> shift) >= RING_SLOTS)) {
    if (ring + 1 < WHEEL_RINGS) {
      shift = ring_shift(++ring);
      time = time >> shift << shift;
    } else {
      time = ((queue->now >> shift) + RING_SLOTS - 1) << shift;
    }
  }
  if (time < queue->wake) queue->wake = time;
  size_t slot = (size_t)(time >> shift) % RING_SLOTS;
  uint64_t *used = &queue->wheel->used[ring][slot / 64];
  uint64_t bit = UINT64_C(1) << slot % 64;
  Link *head = &queue->wheel->slots[ring][slot];
  if (!(*used & bit)) {
    *used |= bit;
    list_init(head);
  }
  list_append(head, &alarm->link);
}

HOT_INLINE void alarms_add(AlarmQueue *queue, Alarm *alarm) {
  alarm->is_queued = true;
  queue->count++;
  alarms_place(queue, alarm);
}

// Also for an alarm that was never added, or is on a DueList.
HOT_INLINE void alarms_cancel(AlarmQueue *queue, Alarm *alarm) {
  alarm->order = 0;
  if (!alarm->is_queued) return;
  alarm->is_queued = false;
  queue->count--;
  list_remove(&alarm->link);
}

// Unqueues the alarms that `now` has reached and whose order is below the limit, and appends them
// with their deadlines as keys. The list must have room.
HOT_INLINE void alarms_collect(AlarmQueue *queue, int64_t now, uint64_t order_limit,
                               DueList *list) {
  if (now >= queue->wake && queue->count) alarms_collect_slowly(queue, now, order_limit, list);
  queue->now = now;
}

// Makes room for `count` alarms, also in the middle of a pass. False when memory is refused.
bool due_reserve(DueList *list, Memory *memory, size_t count);
void due_free(DueList *list, Memory *memory);
void due_sort_slowly(DueList *list);
// Lists again an alarm that this pass has given out.
void due_add_late(DueList *list, Due due);
Due due_take_late(DueList *list);

HOT_INLINE void due_clear(DueList *list) { list->count = list->next = list->late = 0; }

// Begins a pass, in order of key and then order.
HOT_INLINE void due_sort(DueList *list) {
  list->next = list->late = 0;
  if (list->count > 1) due_sort_slowly(list);
}

HOT_INLINE bool due_is_before(const Due *a, const Due *b) {
  return a->key < b->key || (a->key == b->key && a->order < b->order);
}

// An alarm that is listed that far ahead, or NULL. It may have been cancelled.
HOT_INLINE const Alarm *due_ahead(const DueList *list, size_t distance) {
  return list->next + distance < list->count ? list->items[list->next + distance].alarm : NULL;
}

// Skips alarms that were cancelled or set anew. The end of a pass leaves the list empty.
HOT_INLINE bool due_next(DueList *list, Due *out) {
  enum { LOOKAHEAD = 10 };
  do {
    size_t left = list->count - list->next;
    if (UNLIKELY(list->late) && (!left || due_is_before(list->scratch, list->items + list->next))) {
      *out = due_take_late(list);
    } else if (LIKELY(left)) {
      if (left > LOOKAHEAD) prefetch_around((uintptr_t)due_ahead(list, LOOKAHEAD), 0, 1);
      *out = list->items[list->next++];
    } else {
      due_clear(list);
      return false;
    }
  } while (UNLIKELY(out->alarm->order != out->order));
  return true;
}
