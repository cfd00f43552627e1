// An engine with no Lua, whose classes and callbacks are all C. It is the core's runner and the
// API's backend at once. No C function can wait, so there are no tasks to resume or close.
#include "api/api.h"

#include <string.h>

// A timer's callable, or a message's colour.
typedef struct PlainCell {
  Callable callable;
  wh_value color;
  Cell next_free;
} PlainCell;

typedef struct PlainLibrary {
  const char *name;
  const wh_method *nodes;
  void *user;
} PlainLibrary;

typedef struct Plain {
  Api api;
  Engine engine;
  ARRAY_OF(PlainCell) cells;
  Cell first_free;
  ARRAY_OF(PlainLibrary) libraries;
} Plain;

static Plain *plain_of(Engine *engine) { return engine->runner_state; }
static PlainCell *plain_cell(Engine *engine, Cell cell) {
  return &plain_of(engine)->cells.items[cell - 1];
}

// What a task is given as its `values`.
typedef struct PlainTask {
  Callable callable;
  const wh_value *args;
} PlainTask;

typedef struct PlainListener {
  Listener core;
  Callable callable;
} PlainListener;

// ---- The runner ----

static bool plain_hold(Engine *engine, PlainCell contents, Cell *cell) {
  Plain *plain = plain_of(engine);
  if (plain->first_free) {
    *cell = plain->first_free;
    plain->first_free = plain_cell(engine, *cell)->next_free;
    *plain_cell(engine, *cell) = contents;
    return true;
  }
  if (!ARRAY_PUSH(engine->memory, &plain->cells, contents)) return engine_fail_memory(engine);
  *cell = (Cell)plain->cells.count;
  return true;
}

static void plain_release(Engine *engine, Cell cell) {
  PlainCell *held = plain_cell(engine, cell);
  if (held->color.type == WH_STRING) memory_free_string(engine->memory, (char *)held->color.string);
  *held = (PlainCell){.next_free = plain_of(engine)->first_free};
  plain_of(engine)->first_free = cell;
}

// The nearest version of a method, from the class up. Its function is NULL if there is none.
static Callable plain_find_method(const Class *cls, const char *name) {
  for (; cls; cls = cls->parent) {
    const wh_class_spec *spec = class_own_spec(cls);
    for (const wh_method *at = spec ? spec->methods : NULL; at && at->name; at++) {
      if (!strcmp(at->name, name)) return (Callable){at->function, spec->user};
    }
  }
  return (Callable){0};
}

static bool run(Engine *engine, Call *call, Callable callable, const wh_value *args, size_t count,
                wh_value *result) {
  Text unused = {.memory = engine->memory};
  bool succeeded = call_function(engine, callable, call->object, args, count, result, &unused);
  if (unused.bytes) text_free(&unused);
  if (succeeded) return true;
  Text failure = text_take(&engine->failure);
  call_fail(engine, call, text_string(&failure), "");
  text_free(&failure);
  return false;
}

static void run_hook(Engine *engine, Call *call, const Arguments *arguments) {
  Callable hook = plain_find_method(call->object->cls, callback_name(call->callback));
  wh_value argument = wh_nil();
  if (arguments && arguments->object) argument = wh_object_value(handle_of(arguments->object));
  if (arguments && arguments->reason) argument = wh_string(end_reason_name(arguments->reason));
  wh_value result = wh_nil();
  if (!run(engine, call, hook, &argument, arguments != NULL, &result)) return;
  if (call->callback != GET_WORLD || result.type == WH_NIL) return;
  if (result.type == WH_OBJECT && wh_is_a(result.object, engine->builtin[KIND_WORLD])) {
    call->answer = result.object.record;
  } else {
    call_fail(engine, call, "get_world must return a world or nil", "");
  }
}

static void run_task(Engine *engine, Call *call, const Arguments *arguments) {
  const PlainTask *task = arguments->values;
  run(engine, call, task->callable, task->args, (size_t)arguments->count, NULL);
}

static void run_ticks(Engine *engine, Call *call, TickCursor *cursor) {
  const Class *cls = NULL;
  Callable on_tick = {0};
  wh_value delta = wh_number(0);
  for (const Tick *tick = NULL; (tick = ticks_next(engine, call, cursor, &delta.number));) {
    if (tick->cls != cls) on_tick = plain_find_method(cls = tick->cls, callback_name(ON_TICK));
    run(engine, call, on_tick, &delta, 1, NULL);
    call_end(engine, call);
  }
}

static void run_timers(Engine *engine, Call *call, Game *game) {
  for (Firing firing; timers_next(engine, call, game, &firing);) {
    Callable callable = plain_cell(engine, firing.callable)->callable;
    if (firing.is_last) plain_release(engine, firing.callable);
    run(engine, call, callable, NULL, 0, NULL);
    call_end(engine, call);
  }
}

static void run_event(Engine *engine, Call *call, EventCursor *cursor, const Arguments *arguments) {
  for (EventEntry *entry = NULL; event_next(engine, call, cursor, &entry) && entry;) {
    Callable callable = ((const PlainListener *)entry->listener)->callable;
    run(engine, call, callable, arguments->values, (size_t)arguments->count, NULL);
    call_end(engine, call);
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

static const Runner PLAIN_RUNNER = {.listener_size = sizeof(PlainListener),
                                    .attach = attach,
                                    .release = plain_release,
                                    .forget_listener = forget_listener,
                                    .has_own_hook = has_own_hook,
                                    .run_hook = run_hook,
                                    .run_task = run_task,
                                    .run_ticks = run_ticks,
                                    .run_timers = run_timers,
                                    .run_event = run_event};

// ---- The backend ----

static Class *extend(Engine *engine, Class *parent, const wh_class_spec *spec) {
  Class *cls = class_new(engine, parent, spec->name, NULL, 0);
  if (!cls || class_set_spec(engine, cls, spec)) return cls;
  class_release(engine, cls);
  return NULL;
}

static const PlainLibrary *find_node(Engine *engine, const char *name, Callable *node) {
  const Plain *plain = plain_of(engine);
  for (size_t i = 0; i < plain->libraries.count; i++) {
    const PlainLibrary *library = &plain->libraries.items[i];
    for (const wh_method *at = library->nodes; at->name; at++) {
      if (strcmp(at->name, name) != 0) continue;
      *node = (Callable){at->function, library->user};
      return library;
    }
  }
  return NULL;
}

static bool add_library(Engine *engine, const char *name, const wh_method *nodes, void *user) {
  Plain *plain = plain_of(engine);
  for (const wh_method *at = nodes; at->name; at++) {
    const PlainLibrary *other = find_node(engine, at->name, &(Callable){0});
    if (!library_may_have(engine, name, at->name, other ? other->name : NULL)) return false;
  }
  PlainLibrary library = {name, nodes, user};
  for (size_t i = 0; i < plain->libraries.count; i++) {
    if (strcmp(plain->libraries.items[i].name, name) != 0) continue;
    plain->libraries.items[i] = library;
    return true;
  }
  return ARRAY_PUSH(engine->memory, &plain->libraries, library) || engine_fail_memory(engine);
}

static bool do_nothing(wh_call *call) { return call != NULL; }

static bool resolve(Engine *engine, const Invocation *invocation, Callable *callable) {
  *callable = plain_find_method(invocation->cls ? invocation->cls : invocation->object->cls,
                                invocation->method);
  if (callable->function) return true;
  if (find_node(engine, invocation->method, callable))
    return search_required_world(engine, invocation->object);
  if (hook_named(invocation->method) < GET_WORLD) callable->function = do_nothing;
  return callable->function ||
         object_fail(engine, invocation->object, " has no method '%s'", invocation->method);
}

static bool invoke(Engine *engine, const Invocation *invocation) {
  Callable callable;
  return resolve(engine, invocation, &callable) &&
         call_function(engine, callable, invocation->object, invocation->args, invocation->count,
                       invocation->result, &engine->returned);
}

static bool start_task(Engine *engine, const Invocation *invocation) {
  PlainTask task = {.args = invocation->args};
  Arguments arguments = {.values = &task, .count = (int)invocation->count};
  return resolve(engine, invocation, &task.callable) &&
         task_start(engine, invocation->object, &arguments, 0, &(Ref){0});
}

static bool set_save_dir(Engine *engine, Game *game, const char *folder) {
  (void)game, (void)folder;
  return engine_fail(engine, "saves need an engine with Lua");
}

static bool get_field(Engine *engine, Object *object, const char *name, wh_value *value) {
  (void)value;
  return object_fail(engine, object, " has no property '%s'", name);
}

static bool set_field(Engine *engine, Object *object, const char *name, wh_value value) {
  const wh_property *property = class_find_property(object->cls, name);
  return property ? property_write(engine, property, object->extra->data, value)
                  : get_field(engine, object, name, NULL);
}

static bool hold_callable(Engine *engine, Callable callable, Cell *cell) {
  return plain_hold(engine, (PlainCell){.callable = callable}, cell);
}

static bool hold_color(Engine *engine, wh_value color, Cell *cell) {
  if (!plain_hold(engine, (PlainCell){0}, cell)) return false;
  if (color.type == WH_STRING) color = wh_string(memory_copy_string(engine->memory, color.string));
  plain_cell(engine, *cell)->color = color;
  if (color.type != WH_NIL) return true;
  plain_release(engine, *cell);
  return engine_fail_memory(engine);
}

static wh_value read_color(Engine *engine, Cell cell) { return plain_cell(engine, cell)->color; }

static Event *new_event(Engine *engine, Object *owner) {
  Event *event = event_new(engine, 0);
  if (!event || event_set_owner(engine, event, owner)) return event;
  event_close(engine, event);
  return NULL;
}

static bool bind(Engine *engine, Event *event, Object *object, Callable callable) {
  Listener *listener = event_bind(engine, event, object, callable_key(callable), 0);
  if (listener) ((PlainListener *)listener)->callable = callable;
  return listener;
}

static bool broadcast(Engine *engine, Event *event, const wh_value *args, size_t count) {
  event_broadcast(engine, event, &(Arguments){.values = (void *)args, .count = (int)count});
  return true;
}

static void close_plain(Engine *engine) {
  Plain *plain = plain_of(engine);
  for (size_t cell = 1; cell <= plain->cells.count; cell++) plain_release(engine, (Cell)cell);
  ARRAY_FREE(engine->memory, &plain->cells);
  ARRAY_FREE(engine->memory, &plain->libraries);
  engine_close(engine);
  api_free(&plain->api, sizeof *plain);
}

wh_engine *wh_open_without_lua(const wh_config *config) {
  static const Backend BACKEND = {extend,    add_library, set_save_dir,  get_field,  set_field,
                                  invoke,    start_task,  hold_callable, hold_color, read_color,
                                  new_event, event_close, bind,          broadcast,  close_plain};
  Plain *plain = (Plain *)api_new(config, sizeof *plain);
  if (!plain) return NULL;
  if (!engine_open(&plain->engine, &plain->api.memory, &PLAIN_RUNNER, plain)) {
    api_free(&plain->api, sizeof *plain);
    return NULL;
  }
  api_attach(&plain->api, &plain->engine, &BACKEND);
  return &plain->engine;
}
