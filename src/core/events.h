// Event dispatchers. The core keeps the order; the runner keeps each listener's values in a
// numbered slot of the event's own value, so that they are collected with it.
#pragma once

#include "core/tasks.h"

struct Listener {
  uint64_t serial;
  Event *event;
  Object *object;
  Task *task;       // for a wait
  uint64_t key;     // tells the object's callables apart
  uint64_t variant; // tells the same callable's fixed arguments apart; 0 for none
  bool is_head;     // of its family
  Link family;      // a ring of the listeners that differ only in their variants
  size_t place;
  Link link; // in the object's listeners
  HashNode node;
};

// A listener's place in the order. It repeats what a broadcast reads, which spares a cache miss.
typedef struct EventEntry {
  Object *object; // NULL for a gap or a wait
  Listener *listener;
  uint64_t key; // the listener's
  uint32_t slot;
} EventEntry;

struct Event {
  uint64_t serial;
  ARRAY_OF(EventEntry) entries;
  ARRAY_OF(uint32_t) free_slots;
  size_t count; // listeners, without waits
  size_t gaps;
  int broadcasts;
  bool is_closed;
  bool is_orphan; // its owner has ended
  Cell cell;
  Ref owner;
  Link owned; // in its owner's events
};

struct EventCursor {
  Event *event;
  size_t next, end;
};

Event *event_new(Engine *engine, Cell cell);
// Drops the listeners and frees the event, without calling the runner. Waits go on to their
// timeout.
void event_close(Engine *engine, Event *event);
// The owner must be valid. An event with no cell, which no script can hold, ends with it.
bool event_set_owner(Engine *engine, Event *event, Object *owner);
// For an owner's end.
void events_lose_owner(Engine *engine, Link *events);
void event_free_parts(Engine *engine, Event *event);

// The slot, from 0, that the next listener will get.
uint32_t event_next_slot(const Event *event);
Listener *event_find(Engine *engine, Event *event, Object *object, uint64_t key, uint64_t variant);
// The object must be live, and event_find must have found nothing.
Listener *event_bind(Engine *engine, Event *event, Object *object, uint64_t key, uint64_t variant);
// Ends every variant.
void event_unbind(Engine *engine, Event *event, Object *object, uint64_t key);
Listener *event_bind_wait(Engine *engine, Event *event, Task *task);
void listener_end(Engine *engine, Listener *listener);
// Gives the key to the listener's whole family.
void listener_set_key(Engine *engine, Listener *listener, uint64_t key);
void event_unbind_object(Engine *engine, Event *event, Object *object);
void event_broadcast(Engine *engine, Event *event, const Arguments *arguments);

// Begins the next call: a listener, good until the runner makes the call, or else call->task.
HOT_INLINE bool event_next(Engine *engine, Call *call, EventCursor *cursor, EventEntry **found) {
  while (cursor->next < cursor->end && LIKELY(!engine->abandoning)) {
    EventEntry *entry = &cursor->event->entries.items[cursor->next++];
    if (LIKELY(entry->object)) {
      call->callback = CALL_EVENT;
      call_begin(engine, call, entry->object);
      *found = entry;
      return true;
    }
    if (entry->listener) {
      task_wake(engine, call, entry->listener->task);
      *found = NULL;
      return true;
    }
  }
  return false;
}
