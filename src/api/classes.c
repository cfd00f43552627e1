// Classes declared in C, and their properties.
#include "api/api.h"

#include <string.h>

wh_class *wh_builtin(wh_engine *engine, const char *name) {
  for (Kind kind = KIND_OBJECT; kind < KIND_COUNT; kind++) {
    if (!strcmp(name, kind_name(kind))) return engine->builtin[kind];
  }
  engine_fail(engine, "there is no built-in class %s", name);
  return NULL;
}

const wh_class_spec *class_own_spec(const Class *cls) {
  return cls->parent && cls->native != cls->parent->native ? cls->native : NULL;
}

static void release_data(const Class *cls, void *data) {
  for (; cls; cls = cls->parent) {
    const wh_class_spec *spec = class_own_spec(cls);
    if (spec && spec->release) spec->release(data, spec->user);
  }
}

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

bool class_set_spec(Engine *engine, Class *cls, const wh_class_spec *spec) {
  cls->native = spec;
  cls->release_data = release_data;
  if (spec->data_size) cls->data_size = spec->data_size;
  if (spec->initial_data) {
    cls->initial_data = spec->initial_data;
    cls->initial_size = spec->data_size;
  }
  cls->is_world_scoped |= spec->world_scoped;
  cls->tick.when_paused |= spec->tick_when_paused;
  if (spec->tick_interval > 0) cls->tick.interval = to_units(spec->tick_interval);
  for (const wh_method *method = spec->methods; method && method->name; method++) {
    if (hook_named(method->name) != HOOK_COUNT) cls->hooks |= 1U << hook_named(method->name);
  }
  return inherit_dependencies(engine, cls, spec);
}

static bool has_fitting_size(const wh_property *property) {
  switch (property->type) {
  case WH_BOOLEAN: return property->size == sizeof(bool);
  case WH_INTEGER:
  case WH_NUMBER: return property->size == 4 || property->size == 8;
  case WH_STRING: return property->size > 0;
  case WH_OBJECT:
  case WH_EVENT: return property->size == sizeof(wh_object);
  default: return false;
  }
}

static bool check_spec(Engine *engine, const Class *parent, const wh_class_spec *spec) {
  if (!parent || !spec->name || !*spec->name) {
    return engine_fail(engine, "a class needs a parent and a name");
  }
  size_t size = spec->data_size ? spec->data_size : parent->data_size;
  if (size < parent->data_size) {
    return engine_fail(engine, "%s's data must start with %s's", spec->name, parent->name->text);
  }
  for (const wh_property *property = spec->properties; property && property->name; property++) {
    if (has_fitting_size(property) && property->offset + property->size <= size) continue;
    return engine_fail(engine, "%s.%s does not fit its type, or lies outside the data", spec->name,
                       property->name);
  }
  for (const wh_method *method = spec->methods; method && method->name; method++) {
    if (!method->function) return engine_fail(engine, "%s:%s is NULL", spec->name, method->name);
  }
  return check_range(engine, "tick_interval", spec->tick_interval, 0, LONGEST_SECONDS);
}

wh_class *wh_extend(wh_engine *engine, wh_class *parent, const wh_class_spec *spec) {
  if (!check_spec(engine, parent, spec)) return NULL;
  api_enter(engine);
  Class *cls = api_of(engine)->backend->extend(engine, parent, spec);
  api_leave(engine, cls);
  return cls;
}

bool wh_add_library(wh_engine *engine, const char *name, const wh_method *nodes, void *user) {
  api_enter(engine);
  return api_leave(engine, api_of(engine)->backend->add_library(engine, name, nodes, user));
}

// ---- Properties ----

const wh_property *class_find_property(const Class *cls, const char *name) {
  for (; cls && cls->native; cls = cls->parent) {
    const wh_class_spec *spec = class_own_spec(cls);
    for (const wh_property *at = spec ? spec->properties : NULL; at && at->name; at++) {
      if (!strcmp(at->name, name)) return at;
    }
  }
  return NULL;
}

wh_value property_read(const wh_property *property, const void *data) {
  const void *field = (const char *)data + property->offset;
  bool is_short = property->size == 4;
  switch (property->type) {
  case WH_BOOLEAN: return wh_boolean(*(const bool *)field);
  case WH_INTEGER: return wh_integer(is_short ? *(const int32_t *)field : *(const int64_t *)field);
  case WH_NUMBER: return wh_number(is_short ? *(const float *)field : *(const double *)field);
  case WH_OBJECT: return wh_object_value(*(const wh_object *)field);
  case WH_EVENT: return wh_event_value(*(const wh_event *)field);
  default: return (wh_value){WH_STRING, strnlen(field, property->size), .string = field};
  }
}

static bool fits(const wh_property *property, wh_value value) {
  if (property->type == WH_STRING) {
    return value.length < property->size && !memchr(value.string, '\0', value.length);
  }
  return property->type != WH_INTEGER || property->size == 8 ||
         (value.integer >= INT32_MIN && value.integer <= INT32_MAX);
}

bool property_write(Engine *engine, const wh_property *property, void *data, wh_value value) {
  if (property->read_only) return engine_fail(engine, "%s is read-only", property->name);
  bool is_handle = property->type == WH_OBJECT || property->type == WH_EVENT;
  if (is_handle && value.type == WH_NIL) value = (wh_value){property->type, .object = {0}};
  if (!value_convert(&value, property->type)) {
    return engine_fail(engine, "%s must be %s, not %s", property->name, type_name(property->type),
                       type_name(value.type));
  }
  if (!fits(property, value)) {
    return engine_fail(engine, "the value does not fit in %s, which has %zu bytes", property->name,
                       property->size);
  }
  char *field = (char *)data + property->offset;
  if (value.type == WH_STRING) {
    memmove(field, value.string, value.length);
    field[value.length] = '\0';
  } else if (property->size != 4) {
    memcpy(field, &value.object, property->size); // every member starts the union
  } else if (value.type == WH_INTEGER) {
    memcpy(field, &(int32_t){(int32_t)value.integer}, 4);
  } else {
    memcpy(field, &(float){(float)value.number}, 4);
  }
  return true;
}
