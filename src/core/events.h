// Event dispatchers. The core keeps the order; the runner keeps each listener's values in a
// numbered slot of the event's own value, so that they are collected with it.
#pragma once

#include "core/tasks.h"

struct Binding {
  uint64_t serial;
  Event *event;
  Object *object;
  Task *task;   // for a wait
  uint64_t key; // tells the object's callables apart
  size_t place;
  Link link; // in the object's bindings
  HashNode node;
  void (*function)(void); // these two are the runner's own
  void *user;
};

typedef struct Listener {
  Object *object; // NULL for a gap or a wait
  Binding *binding;
  uint64_t key; // the binding's
  uint32_t slot;
} Listener;

struct Event {
  uint64_t serial;
  ARRAY_OF(Listener) listeners;
  ARRAY_OF(uint32_t) free_slots;
  size_t count; // bindings, without waits
  size_t gaps;
  int broadcasts;
  bool is_closed;
  Cell cell;
};

struct EventCursor {
  Event *event;
  size_t next, end;
};

Event *event_new(Engine *engine, Cell cell);
// Drops the bindings and frees the event, without calling the runner. Waits go on to their timeout.
void event_close(Engine *engine, Event *event);
void event_free_parts(Engine *engine, Event *event);

// The slot, from 0, that the next binding will get.
uint32_t event_next_slot(const Event *event);
Binding *event_find(Engine *engine, Event *event, Object *object, uint64_t key);
// The object must be live, and the pair not yet bound.
Binding *event_bind(Engine *engine, Event *event, Object *object, uint64_t key);
Binding *event_bind_wait(Engine *engine, Event *event, Task *task);
void binding_end(Engine *engine, Binding *binding);
void binding_set_key(Engine *engine, Binding *binding, uint64_t key);
void event_unbind_object(Engine *engine, Event *event, Object *object);
void event_broadcast(Engine *engine, Event *event, const Arguments *arguments);

// Begins the next call: a listener, good until the runner makes the call, or else frame->task.
HOT_INLINE bool event_next(Engine *engine, Frame *frame, EventCursor *cursor, Listener **found) {
  while (cursor->next < cursor->end && LIKELY(!engine->abandoning)) {
    Listener *listener = &cursor->event->listeners.items[cursor->next++];
    if (LIKELY(listener->object)) {
      frame->callback = CALL_EVENT;
      call_begin(engine, frame, listener->object);
      *found = listener;
      return true;
    }
    if (listener->binding) {
      task_wake(engine, frame, listener->binding->task);
      *found = NULL;
      return true;
    }
  }
  return false;
}
