// An event's entries are one array, in the order they were bound. A broadcast walks it by index up
// to the length that it had at the start, so one that is bound meanwhile is left out. Unbinding
// leaves a gap, and gaps are closed only when no broadcast is running. One index for the whole
// engine finds a listener from its event, its object and its key. Listeners that share those three,
// and differ in their fixed arguments, are a family. Its head is indexed without its variant, so
// that unbinding finds it.
#include "core/events.h"

Event *event_new(Engine *engine, Cell cell) {
  Event *event = pool_take(&engine->events, engine->memory);
  if (!event) {
    engine_fail_memory(engine);
    return NULL;
  }
  *event = (Event){.serial = engine_serial(engine), .cell = cell};
  list_init(&event->owned);
  return event;
}

bool event_set_owner(Engine *engine, Event *event, Object *owner) {
  if (!object_extra(engine, owner)) return false;
  event->owner = ref_to(owner);
  list_move(&owner->extra->events, &event->owned);
  return true;
}

void events_lose_owner(Engine *engine, Link *events) {
  while (!list_is_empty(events)) {
    Event *event = CONTAINER_OF(events->next, Event, owned);
    list_remove(&event->owned);
    event->is_orphan = true;
    if (!event->cell) event_close(engine, event);
  }
}

void event_free_parts(Engine *engine, Event *event) {
  ARRAY_FREE(engine->memory, &event->entries);
  ARRAY_FREE(engine->memory, &event->free_slots);
}

static void free_if_closed(Engine *engine, Event *event) {
  if (!event->is_closed || event->broadcasts) return;
  event_free_parts(engine, event);
  pool_give(&engine->events, event);
}

void event_close(Engine *engine, Event *event) {
  event->is_closed = true;
  list_remove(&event->owned);
  for (size_t i = 0; i < event->entries.count; i++) {
    if (event->entries.items[i].listener) listener_end(engine, event->entries.items[i].listener);
  }
  free_if_closed(engine, event);
}

// Places stay as they are during a broadcast.
static void close_gaps(Event *event) {
  if (event->broadcasts || event->gaps * 2 <= event->entries.count) return;
  size_t kept = 0;
  for (size_t i = 0; i < event->entries.count; i++) {
    EventEntry entry = event->entries.items[i];
    if (!entry.listener) continue;
    entry.listener->place = kept;
    event->entries.items[kept++] = entry;
  }
  event->entries.count = kept;
  event->gaps = 0;
}

static uint64_t hash_of(const Event *event, const Object *object, uint64_t key, uint64_t variant) {
  return hash_mix(hash_mix(event->serial * 31 + key) + object->serial) + variant;
}

// Putting a listener back after taking it out never fails.
static bool index_listener(Engine *engine, Listener *listener) {
  uint64_t variant = listener->is_head ? 0 : listener->variant + 1;
  return hash_set_add(&engine->listener_index, engine->memory, &listener->node,
                      hash_of(listener->event, listener->object, listener->key, variant));
}

static Listener *next_of_family(const Listener *listener) {
  return CONTAINER_OF(listener->family.next, Listener, family);
}

uint32_t event_next_slot(const Event *event) {
  size_t free_count = event->free_slots.count;
  return free_count ? event->free_slots.items[free_count - 1] : (uint32_t)event->count;
}

static Listener *find_indexed(Engine *engine, Event *event, Object *object, uint64_t key,
                              uint64_t variant) {
  HashNode *node = hash_set_first(&engine->listener_index, hash_of(event, object, key, variant));
  for (; node; node = hash_set_next(node)) {
    Listener *listener = CONTAINER_OF(node, Listener, node);
    if (listener->event == event && listener->object == object && listener->key == key)
      return listener;
  }
  return NULL;
}

Listener *event_find(Engine *engine, Event *event, Object *object, uint64_t key, uint64_t variant) {
  Listener *head = find_indexed(engine, event, object, key, 0);
  return !head || head->variant == variant ? head
                                           : find_indexed(engine, event, object, key, variant + 1);
}

void event_unbind(Engine *engine, Event *event, Object *object, uint64_t key) {
  for (Listener *head = NULL; (head = find_indexed(engine, event, object, key, 0));)
    listener_end(engine, head);
}

// The entry is reserved, and filled by `append`.
static Listener *take_listener(Engine *engine, Event *event, Object *object) {
  close_gaps(event);
  Listener *listener = NULL;
  if (object_extra(engine, object) &&
      ARRAY_RESERVE(engine->memory, &event->entries, event->entries.count + 1)) {
    listener = pool_take(&engine->listeners, engine->memory);
  }
  if (!listener) {
    engine_fail_memory(engine);
    return NULL;
  }
  *listener = (Listener){.serial = engine_serial(engine), .event = event, .object = object};
  return listener;
}

static void append(Event *event, EventEntry entry) {
  entry.listener->place = event->entries.count;
  event->entries.items[event->entries.count++] = entry;
  list_append(&entry.listener->object->extra->listeners, &entry.listener->link);
}

Listener *event_bind(Engine *engine, Event *event, Object *object, uint64_t key, uint64_t variant) {
  Listener *listener = take_listener(engine, event, object);
  if (!listener) return NULL;
  Listener *head = find_indexed(engine, event, object, key, 0);
  listener->key = key;
  listener->variant = variant;
  listener->is_head = !head;
  if (!ARRAY_RESERVE(engine->memory, &event->free_slots, event->count + 1) ||
      !index_listener(engine, listener)) {
    pool_give(&engine->listeners, listener);
    engine_fail_memory(engine);
    return NULL;
  }
  list_init(&listener->family);
  if (head) list_append(&head->family, &listener->family);
  append(event,
         (EventEntry){
             .object = object, .listener = listener, .key = key, .slot = event_next_slot(event)});
  if (event->free_slots.count) event->free_slots.count--;
  event->count++;
  return listener;
}

Listener *event_bind_wait(Engine *engine, Event *event, Task *task) {
  Listener *listener = take_listener(engine, event, task->work.owner);
  if (!listener) return NULL;
  listener->task = task;
  append(event, (EventEntry){.listener = listener});
  return task->listener = listener;
}

static void leave_index(Engine *engine, Listener *listener) {
  hash_set_remove(&engine->listener_index, &listener->node);
  Listener *heir = next_of_family(listener);
  list_remove(&listener->family);
  if (heir == listener || !listener->is_head) return;
  hash_set_remove(&engine->listener_index, &heir->node);
  heir->is_head = true;
  index_listener(engine, heir);
}

void listener_end(Engine *engine, Listener *listener) {
  Event *event = listener->event;
  EventEntry *entry = &event->entries.items[listener->place];
  if (listener->task) {
    listener->task->listener = NULL;
  } else {
    leave_index(engine, listener);
    event->count--;
    event->free_slots.items[event->free_slots.count++] = entry->slot;
    if (!event->is_closed) engine->runner->forget_listener(engine, event, entry->slot);
  }
  *entry = (EventEntry){0};
  event->gaps++;
  list_remove(&listener->link);
  pool_give(&engine->listeners, listener);
}

void listener_set_key(Engine *engine, Listener *listener, uint64_t key) {
  for (; listener->key != key; listener = next_of_family(listener)) {
    hash_set_remove(&engine->listener_index, &listener->node);
    listener->key = listener->event->entries.items[listener->place].key = key;
    index_listener(engine, listener);
  }
}

// Either list holds all of the pair's listeners, so the cost is that of the shorter one.
void event_unbind_object(Engine *engine, Event *event, Object *object) {
  if (!object->extra) return;
  Link *head = &object->extra->listeners;
  size_t steps = 0;
  for (Link *link = head->next; link != head && steps <= event->entries.count; steps++) {
    Listener *listener = CONTAINER_OF(link, Listener, link);
    link = link->next;
    if (listener->event == event && !listener->task) listener_end(engine, listener);
  }
  if (steps <= event->entries.count) return;
  for (size_t i = 0; i < event->entries.count; i++) {
    EventEntry *entry = &event->entries.items[i];
    if (entry->object == object) listener_end(engine, entry->listener);
  }
}

void event_broadcast(Engine *engine, Event *event, const Arguments *arguments) {
  close_gaps(event);
  Call call;
  if (!event->entries.count || !call_push(engine, &call, CALL_EVENT)) return;
  EventCursor cursor = {event, 0, event->entries.count};
  event->broadcasts++;
  engine->runner->run_event(engine, &call, &cursor, arguments);
  event->broadcasts--;
  call_pop(engine, &call);
  free_if_closed(engine, event);
}
