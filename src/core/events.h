// Event dispatchers. The core keeps the order; the runner keeps each listener's values in a
// numbered slot of the event's own value, so that they are collected with it.
#pragma once

#include "core/tasks.h"

struct Listener {
  uint64_t serial;
  Event *event;
  Object *object;
  uint64_t key;     // tells the object's callables apart
  uint64_t variant; // tells the same callable's fixed arguments apart; 0 for none
  bool is_head;     // of its family
  bool is_transient;
  bool is_founding; // an on_init made it, which each start of its game runs again
  Link family;      // a ring of the listeners that differ only in their variants
  size_t place;
  Link link; // in the object's listeners
  HashNode node;
};

// A place in the order of a broadcast. It is one of four things:
// - a listener, with its `object`. The entry repeats what a broadcast reads, which spares a cache
// miss;
// - a wait, with its `arm` and `waiter`;
// - the trace of a wait that ended during a broadcast, with its `waiter`, and a serial from then as
// `key`;
// - a gap, which is all zeroes.
typedef struct EventEntry {
  Object *object;
  union {
    Listener *listener;
    Arm *arm;
  };
  uint64_t key; // equal keys mean the same function
  union {
    uint32_t slot;
    Task *waiter;
  };
} EventEntry;

struct Event {
  uint64_t serial;
  ARRAY_OF(EventEntry) entries;
  ARRAY_OF(uint32_t) free_slots;
  size_t count; // listeners, without waits
  size_t gaps;
  const EventCursor *broadcast; // the innermost
  Ref last_traced;              // the task of the latest trace, until it waits again
  bool is_closed;
  bool is_orphan; // its owner has ended
  Cell cell;
  Ref owner;
  Link owned; // in its owner's events
};

struct EventCursor {
  Event *event;
  size_t next, end;
  uint64_t began; // a serial
  const Arguments *arguments;
};

// What follows the owner's name in the cause of a stranded wait.
#define ORPHANED_EVENT_WORDS ", the owner of its event, was destroyed"

Event *event_new(Engine *engine, Cell cell);
// Drops the listeners and frees the event, without calling the runner. Its waits lose that arm.
void event_close(Engine *engine, Event *event);
// The owner must be valid. An event with no cell, which no script can hold, ends with it.
bool event_set_owner(Engine *engine, Event *event, Object *owner);
// The owner, which has an extra, has ended and can broadcast no more.
void events_lose_owner(Engine *engine, Object *owner);
void event_free_parts(Engine *engine, Event *event);

// The slot, from 0, that the next listener will get.
uint32_t event_next_slot(const Event *event);
Listener *event_find(Engine *engine, Event *event, Object *object, uint64_t key, uint64_t variant);
// The object must be live, and event_find must have found nothing.
Listener *event_bind(Engine *engine, Event *event, Object *object, uint64_t key, uint64_t variant);
// Ends every variant.
void event_unbind(Engine *engine, Event *event, Object *object, uint64_t key);
bool event_add_wait(Engine *engine, Event *event, Arm *arm);
void event_remove_wait(Engine *engine, Arm *arm);
void listener_end(Engine *engine, Listener *listener);
// Gives the key to the listener's whole family.
void listener_set_key(Engine *engine, Listener *listener, uint64_t key);
void event_unbind_object(Engine *engine, Event *event, Object *object);
void event_broadcast(Engine *engine, Event *event, const Arguments *arguments);

// True if that has begun the call that resumes a task.
bool event_reach_wait(Engine *engine, Call *call, const EventCursor *cursor, EventEntry entry);

// Begins the next call: a listener, good until the runner makes the call, or else call->task.
HOT_INLINE bool event_next(Engine *engine, Call *call, EventCursor *cursor, EventEntry **found) {
  while (cursor->next < cursor->end && LIKELY(!engine->abandoning)) {
    EventEntry *entry = &cursor->event->entries.items[cursor->next++];
    if (LIKELY(entry->object)) {
      call->callback = CALL_EVENT;
      call->listener = entry->listener;
      call_begin(engine, call, entry->object);
      *found = entry;
      return true;
    }
    if (entry->waiter && event_reach_wait(engine, call, cursor, *entry)) {
      *found = NULL;
      return true;
    }
  }
  return false;
}
