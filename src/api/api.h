// What the files of the public API share. The API is the same with Lua and without; what differs
// is behind a Backend.
#pragma once

#include "core/events.h"
#include "core/search.h"
#include "core/teardown.h"
#include "core/timers.h"

#include <worldhost/tools.h>

// A C function as a callback.
typedef struct Callable {
  wh_function function;
  void *user;
} Callable;

typedef struct Invocation {
  const Class *cls; // whose version to call; NULL for the object's own
  Object *object;
  const char *method;
  const wh_value *args;
  size_t count;
  wh_value *result; // may be NULL
} Invocation;

// Each runs between api_enter and api_leave, with its objects held, and fails as the core does.
typedef struct Backend {
  // The new class is pinned for good, and has had class_set_spec.
  Class *(*extend)(Engine *engine, Class *parent, const wh_class_spec *spec);
  bool (*add_library)(Engine *engine, const char *name, const wh_method *nodes, void *user);
  bool (*set_save_dir)(Engine *engine, Game *game, const char *folder);
  // For a name that is no property.
  bool (*get_field)(Engine *engine, Object *object, const char *name, wh_value *value);
  // For a property too.
  bool (*set_field)(Engine *engine, Object *object, const char *name, wh_value value);
  bool (*invoke)(Engine *engine, const Invocation *invocation);
  bool (*start_task)(Engine *engine, const Invocation *invocation);
  bool (*hold_callable)(Engine *engine, Callable callable, Cell *cell);
  bool (*hold_color)(Engine *engine, wh_value color, Cell *cell);
  wh_value (*read_color)(Engine *engine, Cell cell);
  Event *(*new_event)(Engine *engine, Object *owner);
  void (*destroy_event)(Engine *engine, Event *event);
  bool (*bind)(Engine *engine, Event *event, Object *object, Callable callable);
  bool (*broadcast)(Engine *engine, Event *event, const wh_value *args, size_t count);
  // Frees the engine, or lets go of it.
  void (*close)(Engine *engine);
} Backend;

typedef struct Api {
  const Backend *backend;
  wh_config config;
  const wh_observer *observer;
  Observer relay;
  Memory memory; // unless the engine was there first
} Api;

static inline Api *api_of(const Engine *engine) { return engine->api; }

// A zeroed block of `size` bytes that starts with an Api, from the configured allocator.
Api *api_new(const wh_config *config, size_t size);
void api_free(Api *api, size_t size);
void api_configure(Api *api, const wh_config *config);
void api_attach(Api *api, Engine *engine, const Backend *backend);

static inline void api_enter(Engine *engine) {
  text_clear(&engine->failure);
  engine_enter(engine, CALLER_C);
}

static inline bool api_leave(Engine *engine, bool succeeded) {
  engine_leave(engine);
  return succeeded;
}

// Enters, and gives a usable object of that kind (KIND_OBJECT for any), held. Else it has left.
Object *api_enter_with(Engine *engine, wh_object handle, Kind kind);
bool api_leave_with(Engine *engine, Object *object, bool succeeded);
// A usable object, not held, or a failure.
Object *api_object(Engine *engine, wh_object handle, Kind kind);
bool api_check_class(Engine *engine, const Class *cls, Kind kind);

static inline wh_object handle_of(void *record) {
  Ref ref = ref_to(record);
  return (wh_object){ref.record, ref.serial};
}
#define REF_OF(handle) ((Ref){(handle).record, (handle).serial})

static inline wh_event event_handle(Event *event) {
  return (wh_event){event, event ? event->serial : 0};
}

// ---- Values and C classes ----

const char *type_name(wh_type type);
// Makes an integer a number, or a whole number an integer. True if it then has that type.
bool value_convert(wh_value *value, wh_type type);
// Copies a string into engine->returned, and points the value at it.
bool api_return(Engine *engine, wh_value *value);
// Runs a C function. `result` may be NULL; if it is a string, `kept` gets its bytes.
bool call_function(Engine *engine, Callable callable, Object *self, const wh_value *args,
                   size_t count, wh_value *result, Text *kept);
uint64_t callable_key(Callable callable);

// Gives a new class all that its spec says: data, hooks, ticks, scope and dependencies.
bool class_set_spec(Engine *engine, Class *cls, const wh_class_spec *spec);
// The class's own spec, or NULL if it only inherits one.
const wh_class_spec *class_own_spec(const Class *cls);
const wh_property *class_find_property(const Class *cls, const char *name);
// A string points into the data.
wh_value property_read(const wh_property *property, const void *data);
bool property_write(Engine *engine, const wh_property *property, void *data, wh_value value);
// Makes an object, sets its fields and runs object_create. A null handle for a failure.
wh_object api_create(Engine *engine, Class *cls, Object *outer, const char *name,
                     const wh_field *fields, size_t count);
