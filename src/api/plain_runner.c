// Carries out the core's calls with C functions, none of which can wait.
#include "api/plain.h"

#include <string.h>

bool plain_hold(Engine *engine, PlainCell contents, Cell *cell) {
  Plain *plain = plain_of(engine);
  if (plain->first_free) {
    *cell = plain->first_free;
    plain->first_free = plain_cell(engine, *cell)->next;
    *plain_cell(engine, *cell) = contents;
    return true;
  }
  if (!ARRAY_PUSH(engine->memory, &plain->cells, contents)) return engine_fail_memory(engine);
  *cell = (Cell)plain->cells.count;
  return true;
}

void plain_release(Engine *engine, Cell cell) {
  PlainCell *held = plain_cell(engine, cell);
  if (held->color.type == WH_STRING) memory_free_string(engine->memory, (char *)held->color.string);
  *held = (PlainCell){.next = plain_of(engine)->first_free};
  plain_of(engine)->first_free = cell;
}

Callable plain_find_method(const Class *cls, const char *name) {
  for (; cls; cls = cls->parent) {
    const wh_class_spec *spec = class_own_spec(cls);
    for (const wh_method *at = spec ? spec->methods : NULL; at && at->name; at++) {
      if (!strcmp(at->name, name)) return (Callable){at->function, spec->user};
    }
  }
  return (Callable){0};
}

static bool run(Engine *engine, Frame *frame, Callable callable, const wh_value *args, size_t count,
                wh_value *result) {
  if (call_function(engine, callable, frame->object, args, count, result)) return true;
  Text failure = text_take(&engine->failure);
  call_fail(engine, frame, text_string(&failure), "");
  text_free(&failure);
  return false;
}

static void run_hook(Engine *engine, Frame *frame, const Arguments *arguments) {
  Callable hook = plain_find_method(frame->object->cls, callback_name(frame->callback));
  wh_value argument = wh_nil();
  if (arguments && arguments->object) argument = wh_object_value(handle_of(arguments->object));
  if (arguments && arguments->reason) argument = wh_string(end_reason_name(arguments->reason));
  wh_value result = wh_nil();
  if (!run(engine, frame, hook, &argument, arguments != NULL, &result)) return;
  if (frame->callback != GET_WORLD || result.type == WH_NIL) return;
  if (result.type == WH_OBJECT && wh_is_a(result.object, engine->builtin[KIND_WORLD])) {
    frame->answer = result.object.record;
  } else {
    call_fail(engine, frame, "get_world must return a world or nil", "");
  }
}

static void run_task(Engine *engine, Frame *frame, const Arguments *arguments) {
  const PlainTask *task = arguments->values;
  run(engine, frame, task->callable, task->args, (size_t)arguments->count, NULL);
}

static void run_ticks(Engine *engine, Frame *frame, TickCursor *cursor) {
  const Class *cls = NULL;
  Callable on_tick = {0};
  wh_value delta = wh_number(0);
  for (const Tick *tick = NULL; (tick = ticks_next(engine, frame, cursor, &delta.number));) {
    if (tick->cls != cls) on_tick = plain_find_method(cls = tick->cls, callback_name(ON_TICK));
    run(engine, frame, on_tick, &delta, 1, NULL);
    call_end(engine, frame);
  }
}

static void run_timers(Engine *engine, Frame *frame, Game *game) {
  for (Firing firing; timers_next(engine, frame, game, &firing);) {
    Callable callable = plain_cell(engine, firing.callable)->callable;
    if (firing.is_last) plain_release(engine, firing.callable);
    run(engine, frame, callable, NULL, 0, NULL);
    call_end(engine, frame);
  }
}

static void run_event(Engine *engine, Frame *frame, EventCursor *cursor,
                      const Arguments *arguments) {
  for (Listener *listener = NULL; event_next(engine, frame, cursor, &listener) && listener;) {
    Callable callable = {(wh_function)listener->binding->function, listener->binding->user};
    run(engine, frame, callable, arguments->values, (size_t)arguments->count, NULL);
    call_end(engine, frame);
  }
}

// An object has a cell only if it owns events.
static void detach(Engine *engine, Object *object) {
  for (Cell cell = object->cell; cell;) {
    PlainCell held = *plain_cell(engine, cell);
    event_close(engine, held.event.record);
    plain_release(engine, cell);
    cell = held.next;
  }
}

// With no Lua there is no value to make or forget, and no instance has a hook of its own.
static bool attach(Engine *engine, Object *object, Cell fields) {
  (void)engine, (void)object, (void)fields;
  return true;
}

static void forget_listener(Engine *engine, Event *event, uint32_t slot) {
  (void)engine, (void)event, (void)slot;
}

static bool has_own_hook(Engine *engine, Object *object, Callback hook) {
  (void)engine, (void)object, (void)hook;
  return false;
}

const Runner PLAIN_RUNNER = {.attach = attach,
                             .detach = detach,
                             .release = plain_release,
                             .forget_listener = forget_listener,
                             .has_own_hook = has_own_hook,
                             .run_hook = run_hook,
                             .run_task = run_task,
                             .run_ticks = run_ticks,
                             .run_timers = run_timers,
                             .run_event = run_event};
