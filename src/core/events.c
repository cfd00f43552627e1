// An event's entries are one array, in the order they were bound. A broadcast walks it by index up
// to the length that it had at the start, so one that is bound meanwhile is left out. Unbinding
// leaves a gap, and gaps are closed only beyond what a running broadcast will walk. One index for
// the whole engine finds a listener from its event, its object and its key. Listeners that share
// those three, and differ in their fixed arguments, are a family. Its head is indexed without its
// variant, so that unbinding finds it.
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

static void lose_waits(Engine *engine, Event *event, const char *cause, const char *name) {
  for (size_t i = 0; i < event->entries.count; i++) {
    EventEntry entry = event->entries.items[i];
    if (entry.object || !entry.arm) continue;
    arm_free(engine, entry.arm);
    task_lose_arm(engine, entry.waiter, "%s%s", name, cause);
  }
}

void events_lose_owner(Engine *engine, Object *owner) {
  Link *events = &owner->extra->events;
  if (list_is_empty(events)) return;
  Text name = {.memory = engine->memory};
  object_add_name(owner, &name);
  while (!list_is_empty(events)) {
    Event *event = CONTAINER_OF(events->next, Event, owned);
    list_remove(&event->owned);
    event->is_orphan = true;
    lose_waits(engine, event, ORPHANED_EVENT_WORDS, text_string(&name));
    if (!event->cell) event_close(engine, event);
  }
  text_free(&name);
}

void event_free_parts(Engine *engine, Event *event) {
  ARRAY_FREE(engine->memory, &event->entries);
  ARRAY_FREE(engine->memory, &event->free_slots);
}

static void free_if_closed(Engine *engine, Event *event) {
  if (!event->is_closed || event->broadcast) return;
  event_free_parts(engine, event);
  pool_give(&engine->events, event);
}

void event_close(Engine *engine, Event *event) {
  event->is_closed = true;
  list_remove(&event->owned);
  for (size_t i = 0; i < event->entries.count; i++) {
    if (event->entries.items[i].object) listener_end(engine, event->entries.items[i].listener);
  }
  lose_waits(engine, event, "its event was destroyed", "");
  free_if_closed(engine, event);
}

// A trace matters only to the broadcasts that were running when it was left, so it is a gap to
// this.
static void close_gaps(Event *event) {
  size_t kept = event->broadcast ? event->broadcast->end : 0;
  if (event->gaps * 2 <= event->entries.count - kept) return;
  for (size_t i = kept; i < event->entries.count; i++) {
    EventEntry entry = event->entries.items[i];
    if (!entry.listener) continue;
    *(entry.object ? &entry.listener->place : &entry.arm->place) = kept;
    event->entries.items[kept++] = entry;
  }
  event->gaps -= event->entries.count - kept;
  event->entries.count = kept;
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
  if (!event->broadcast) close_gaps(event);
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
  append(event, (EventEntry){.object = object,
                             .listener = listener,
                             .key = key + variant,
                             .slot = event_next_slot(event)});
  if (event->free_slots.count) event->free_slots.count--;
  event->count++;
  return listener;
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
  leave_index(engine, listener);
  event->count--;
  event->free_slots.items[event->free_slots.count++] = entry->slot;
  if (!event->is_closed) engine->runner->forget_listener(engine, event, entry->slot);
  *entry = (EventEntry){0};
  event->gaps++;
  list_remove(&listener->link);
  pool_give(&engine->listeners, listener);
}

void listener_set_key(Engine *engine, Listener *listener, uint64_t key) {
  for (; listener->key != key; listener = next_of_family(listener)) {
    hash_set_remove(&engine->listener_index, &listener->node);
    listener->key = key;
    listener->event->entries.items[listener->place].key = key + listener->variant;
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
    if (listener->event == event) listener_end(engine, listener);
  }
  if (steps <= event->entries.count) return;
  for (size_t i = 0; i < event->entries.count; i++) {
    EventEntry *entry = &event->entries.items[i];
    if (entry->object == object) listener_end(engine, entry->listener);
  }
}

// ---- Waits ----

bool event_add_wait(Engine *engine, Event *event, Arm *arm) {
  if (!event->broadcast) close_gaps(event);
  EventEntry entry = {.arm = arm, .waiter = arm->caller};
  if (!ARRAY_PUSH(engine->memory, &event->entries, entry)) return engine_fail_memory(engine);
  arm->event = event;
  arm->place = event->entries.count - 1;
  event->last_traced = (Ref){0};
  return true;
}

// A wait that has the event as several arms leaves one trace, or a broadcast would reach it twice.
void event_remove_wait(Engine *engine, Arm *arm) {
  Event *event = arm->event;
  bool leaves_trace = event->broadcast && ref_get(event->last_traced) != arm->caller;
  event->entries.items[arm->place] =
      leaves_trace ? (EventEntry){.key = engine_serial(engine), .waiter = arm->caller}
                   : (EventEntry){0};
  if (leaves_trace) event->last_traced = ref_to(arm->caller);
  event->gaps++;
}

// A nested broadcast may have woken the task since this one began. If it is waiting for the event
// again, it keeps its turn. A record with a later serial than the trace is another task by now.
static Arm *arm_for_trace(const EventCursor *cursor, EventEntry trace) {
  Task *task = trace.waiter;
  if (trace.key < cursor->began || !task->serial || task->serial > trace.key) return NULL;
  LIST_EACH (link, &task->arms) {
    Arm *arm = CONTAINER_OF(link, Arm, link);
    if (arm->event == cursor->event && arm->place >= cursor->end) return arm;
  }
  return NULL;
}

bool event_reach_wait(Engine *engine, Call *call, const EventCursor *cursor, EventEntry entry) {
  Arm *arm = entry.arm ? entry.arm : arm_for_trace(cursor, entry);
  Task *task = entry.waiter;
  if (!arm || task_has_ending_object(task)) return false;
  uint32_t index = arm->index;
  arm_free(engine, arm);
  task_finish_arm(engine, task, index, cursor->arguments);
  return task_wake_if_ready(engine, call, task);
}

// ---- Broadcasting ----

void event_broadcast(Engine *engine, Event *event, const Arguments *arguments) {
  close_gaps(event);
  Call call;
  if (!event->entries.count || !call_push(engine, &call, CALL_EVENT)) return;
  EventCursor cursor = {event, 0, event->entries.count, engine_serial(engine), arguments};
  const EventCursor *outer = event->broadcast;
  event->broadcast = &cursor;
  engine->runner->run_event(engine, &call, &cursor, arguments);
  event->broadcast = outer;
  call_pop(engine, &call);
  free_if_closed(engine, event);
}
