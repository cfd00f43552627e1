#include "core/events.h"

Event *event_new(Engine *engine, Cell cell) {
  Event *event = pool_take(&engine->events, engine->memory);
  if (!event) {
    engine_fail_memory(engine);
    return NULL;
  }
  *event = (Event){.serial = engine_serial(engine), .cell = cell};
  return event;
}

void event_free_parts(Engine *engine, Event *event) {
  ARRAY_FREE(engine->memory, &event->listeners);
  ARRAY_FREE(engine->memory, &event->free_slots);
}

static void free_if_closed(Engine *engine, Event *event) {
  if (!event->is_closed || event->broadcasts) return;
  event_free_parts(engine, event);
  pool_give(&engine->events, event);
}

void event_close(Engine *engine, Event *event) {
  event->is_closed = true;
  for (size_t i = 0; i < event->listeners.count; i++) {
    if (event->listeners.items[i].binding) binding_end(engine, event->listeners.items[i].binding);
  }
  free_if_closed(engine, event);
}

// Places stay as they are during a broadcast.
static void close_gaps(Event *event) {
  if (event->broadcasts || event->gaps * 2 <= event->listeners.count) return;
  size_t kept = 0;
  for (size_t i = 0; i < event->listeners.count; i++) {
    Listener listener = event->listeners.items[i];
    if (!listener.binding) continue;
    listener.binding->place = kept;
    event->listeners.items[kept++] = listener;
  }
  event->listeners.count = kept;
  event->gaps = 0;
}

static uint64_t hash_of(const Event *event, const Object *object, uint64_t key) {
  return hash_mix(hash_mix(event->serial * 31 + key) + object->serial);
}

uint32_t event_next_slot(const Event *event) {
  size_t free_count = event->free_slots.count;
  return free_count ? event->free_slots.items[free_count - 1] : (uint32_t)event->count;
}

Binding *event_find(Engine *engine, Event *event, Object *object, uint64_t key) {
  HashNode *node = hash_set_first(&engine->binding_index, hash_of(event, object, key));
  for (; node; node = hash_set_next(node)) {
    Binding *binding = CONTAINER_OF(node, Binding, node);
    if (binding->event == event && binding->object == object && binding->key == key) return binding;
  }
  return NULL;
}

// The listener's place is reserved, and filled by `append`.
static Binding *take_binding(Engine *engine, Event *event, Object *object) {
  close_gaps(event);
  Binding *binding = NULL;
  if (object_extra(engine, object) &&
      ARRAY_RESERVE(engine->memory, &event->listeners, event->listeners.count + 1)) {
    binding = pool_take(&engine->bindings, engine->memory);
  }
  if (!binding) {
    engine_fail_memory(engine);
    return NULL;
  }
  *binding = (Binding){.serial = engine_serial(engine), .event = event, .object = object};
  return binding;
}

static void append(Event *event, Listener listener) {
  listener.binding->place = event->listeners.count;
  event->listeners.items[event->listeners.count++] = listener;
  list_append(&listener.binding->object->extra->bindings, &listener.binding->link);
}

Binding *event_bind(Engine *engine, Event *event, Object *object, uint64_t key) {
  Binding *binding = take_binding(engine, event, object);
  if (!binding) return NULL;
  if (!ARRAY_RESERVE(engine->memory, &event->free_slots, event->count + 1) ||
      !hash_set_add(&engine->binding_index, engine->memory, &binding->node,
                    hash_of(event, object, key))) {
    pool_give(&engine->bindings, binding);
    engine_fail_memory(engine);
    return NULL;
  }
  binding->key = key;
  append(
      event,
      (Listener){.object = object, .binding = binding, .key = key, .slot = event_next_slot(event)});
  if (event->free_slots.count) event->free_slots.count--;
  event->count++;
  return binding;
}

Binding *event_bind_wait(Engine *engine, Event *event, Task *task) {
  Binding *binding = take_binding(engine, event, task->work.owner);
  if (!binding) return NULL;
  binding->task = task;
  append(event, (Listener){.binding = binding});
  return task->binding = binding;
}

void binding_end(Engine *engine, Binding *binding) {
  Event *event = binding->event;
  Listener *listener = &event->listeners.items[binding->place];
  if (binding->task) {
    binding->task->binding = NULL;
  } else {
    hash_set_remove(&engine->binding_index, &binding->node);
    event->count--;
    event->free_slots.items[event->free_slots.count++] = listener->slot;
    if (!event->is_closed) engine->runner->forget_listener(engine, event, listener->slot);
  }
  *listener = (Listener){0};
  event->gaps++;
  list_remove(&binding->link);
  pool_give(&engine->bindings, binding);
}

void binding_set_key(Engine *engine, Binding *binding, uint64_t key) {
  hash_set_remove(&engine->binding_index, &binding->node);
  binding->key = binding->event->listeners.items[binding->place].key = key;
  hash_set_add(&engine->binding_index, engine->memory, &binding->node,
               hash_of(binding->event, binding->object, key));
}

// Either list holds all of the pair's bindings, so the cost is that of the shorter one.
void event_unbind_object(Engine *engine, Event *event, Object *object) {
  if (!object->extra) return;
  Link *head = &object->extra->bindings;
  size_t steps = 0;
  for (Link *link = head->next; link != head && steps <= event->listeners.count; steps++) {
    Binding *binding = CONTAINER_OF(link, Binding, link);
    link = link->next;
    if (binding->event == event && !binding->task) binding_end(engine, binding);
  }
  if (steps <= event->listeners.count) return;
  for (size_t i = 0; i < event->listeners.count; i++) {
    Listener *listener = &event->listeners.items[i];
    if (listener->object == object) binding_end(engine, listener->binding);
  }
}

void event_broadcast(Engine *engine, Event *event, const Arguments *arguments) {
  close_gaps(event);
  Frame frame;
  if (!event->listeners.count || !frame_push(engine, &frame, CALL_EVENT)) return;
  EventCursor cursor = {event, 0, event->listeners.count};
  event->broadcasts++;
  engine->runner->run_event(engine, &frame, &cursor, arguments);
  event->broadcasts--;
  frame_pop(engine, &frame);
  free_if_closed(engine, event);
}
