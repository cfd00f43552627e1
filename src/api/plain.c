// The API's backend for an engine with no Lua.
#include "api/plain.h"

#include <string.h>

static bool inherit_dependencies(Engine *engine, Class *cls, const wh_class_spec *spec) {
  bool are_added = true;
  for (const char *const *name = spec->depends_on; are_added && name && *name; name++) {
    are_added = class_add_dependency(engine, cls, NULL, *name);
  }
  const Class *parent = cls->parent;
  for (size_t i = 0; are_added && !spec->depends_on && i < parent->dependencies.count; i++) {
    are_added =
        class_add_dependency(engine, cls, NULL, dependency_name(parent->dependencies.items[i]));
  }
  return are_added;
}

static Class *extend(Engine *engine, Class *parent, const wh_class_spec *spec) {
  Class *cls = class_new(engine, parent, spec->name, NULL, 0);
  if (!cls) return NULL;
  class_set_spec(cls, spec);
  cls->is_world_scoped = spec->world_scoped || parent->is_world_scoped;
  cls->tick.when_paused |= spec->tick_when_paused;
  if (spec->tick_interval > 0) cls->tick.interval = to_units(spec->tick_interval);
  for (Callback hook = ON_CREATE; hook < HOOK_COUNT; hook++) {
    if (plain_find_method(cls, callback_name(hook)).function) cls->hooks |= 1U << hook;
  }
  if (inherit_dependencies(engine, cls, spec)) return cls;
  class_release(engine, cls);
  return NULL;
}

// ---- Libraries and calls ----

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
    if (!other || !strcmp(other->name, name)) continue;
    return engine_fail(engine, "the library %s cannot have '%s': the library %s has that name",
                       name, at->name, other->name);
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

static bool resolve(Engine *engine, const Invocation *call, Callable *callable) {
  *callable = plain_find_method(call->cls ? call->cls : call->object->cls, call->method);
  if (callable->function) return true;
  if (find_node(engine, call->method, callable)) return search_required_world(engine, call->object);
  for (Callback hook = ON_CREATE; hook < GET_WORLD; hook++) {
    if (!strcmp(call->method, callback_name(hook))) callable->function = do_nothing;
  }
  return callable->function ||
         object_fail(engine, call->object, " has no method '%s'", call->method);
}

static bool invoke(Engine *engine, const Invocation *call) {
  Callable callable;
  return resolve(engine, call, &callable) &&
         call_function(engine, callable, call->object, call->args, call->count, call->result);
}

static bool start_task(Engine *engine, const Invocation *call) {
  PlainTask task = {.args = call->args};
  Arguments arguments = {.values = &task, .count = (int)call->count};
  return resolve(engine, call, &task.callable) &&
         task_start(engine, call->object, &arguments, &(Ref){0});
}

// ---- The rest ----

static bool set_save_dir(Engine *engine, Game *game, const char *folder) {
  (void)game, (void)folder;
  return engine_fail(engine, "saves need an engine with Lua");
}

static bool start_game(Engine *engine, Game *game) {
  return game_start(engine, game, WORLD_GAME, NULL);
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
  Cell cell = 0;
  if (!event) return NULL;
  if (plain_hold(engine, (PlainCell){.event = ref_to(event), .next = owner->cell}, &cell)) {
    owner->cell = cell;
    return event;
  }
  event_close(engine, event);
  return NULL;
}

static bool bind(Engine *engine, Event *event, Object *object, Callable callable) {
  Binding *binding = event_bind(engine, event, object, callable_key(callable));
  if (!binding) return false;
  binding->function = (void (*)(void))callable.function;
  binding->user = callable.user;
  return true;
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
  static const Backend BACKEND = {extend,        add_library, set_save_dir, start_game,
                                  get_field,     set_field,   invoke,       start_task,
                                  hold_callable, hold_color,  read_color,   new_event,
                                  bind,          broadcast,   close_plain};
  Plain *plain = (Plain *)api_new(config, sizeof *plain);
  if (!plain) return NULL;
  if (!engine_open(&plain->engine, &plain->api.memory, &PLAIN_RUNNER, plain)) {
    api_free(&plain->api, sizeof *plain);
    return NULL;
  }
  api_attach(&plain->api, &plain->engine, &BACKEND);
  return &plain->engine;
}
