// Making, ending, reading and calling objects.
#include "api/api.h"

wh_object api_create(Engine *engine, Class *cls, Object *outer, const char *name,
                     const wh_field *fields, size_t count) {
  Object *object = object_make(engine, cls, outer, name, 0);
  if (!object) return (wh_object){0};
  wh_object handle = handle_of(object);
  object_hold(object);
  bool is_set = true;
  for (size_t i = 0; is_set && i < count; i++) {
    is_set = api_of(engine)->backend->set_field(engine, object, fields[i].name, fields[i].value);
  }
  if (!is_set) object_discard(engine, object);
  bool is_created = is_set && (!object_is_live(object) || object_create(engine, object));
  object_release(engine, object);
  return is_created ? handle : (wh_object){0};
}

wh_object wh_new(wh_engine *engine, wh_class *cls, wh_object outer, const char *name) {
  bool is_object = cls && cls->kind == KIND_OBJECT;
  if (!is_object && !api_check_class(engine, cls, KIND_MANAGER)) return (wh_object){0};
  Object *above = outer.record ? api_object(engine, outer, KIND_OBJECT) : NULL;
  if (outer.record && !above) return (wh_object){0};
  api_enter(engine);
  if (above) object_pin(engine, above);
  wh_object made = api_create(engine, cls, above, name, NULL, 0);
  api_leave(engine, true);
  return made;
}

bool wh_initialize(wh_engine *engine, wh_object manager, wh_object owner) {
  Object *new_owner = owner.record ? api_object(engine, owner, KIND_OBJECT) : NULL;
  Object *self = !owner.record || new_owner ? api_enter_with(engine, manager, KIND_MANAGER) : NULL;
  return self &&
         api_leave_with(engine, self, manager_initialize(engine, (Manager *)self, new_owner));
}

bool wh_destroy(wh_engine *engine, wh_object object) {
  Object *self = valid_object(REF_OF(object));
  if (!self) return true;
  api_enter(engine);
  return api_leave(engine, object_destroy(engine, self));
}

bool wh_is_valid(wh_object object) { return valid_object(REF_OF(object)); }

bool wh_is_a(wh_object object, const wh_class *cls) {
  const Object *self = ref_get(REF_OF(object));
  return self && cls && class_is_a(self->cls, cls);
}

void *wh_data(wh_object object, const wh_class *cls) {
  const Object *self = object.record;
  return wh_is_a(object, cls) && self->extra ? self->extra->data : NULL;
}

const char *wh_name(wh_engine *engine, wh_object object) {
  const Object *self = api_object(engine, object, KIND_OBJECT);
  if (!self) return NULL;
  text_clear(&engine->returned);
  object_add_name(self, &engine->returned);
  if (!engine->returned.failed) return text_string(&engine->returned);
  engine_fail_memory(engine);
  return NULL;
}

const char *wh_class_name(wh_engine *engine, wh_object object) {
  const Object *self = api_object(engine, object, KIND_OBJECT);
  return self ? self->cls->name->text : NULL;
}

// ---- Fields and methods ----

bool wh_get(wh_engine *engine, wh_object object, const char *name, wh_value *value) {
  Object *self = api_enter_with(engine, object, KIND_OBJECT);
  if (!self) return false;
  const wh_property *property = class_find_property(self->cls, name);
  if (property) *value = property_read(property, self->extra->data);
  return api_leave_with(engine, self,
                        property ? api_return(engine, value)
                                 : api_of(engine)->backend->get_field(engine, self, name, value));
}

bool wh_set(wh_engine *engine, wh_object object, const char *name, wh_value value) {
  Object *self = api_enter_with(engine, object, KIND_OBJECT);
  return self && api_leave_with(engine, self,
                                api_of(engine)->backend->set_field(engine, self, name, value));
}

bool wh_invoke_as(wh_engine *engine, const wh_class *cls, wh_object object, const char *method,
                  const wh_value *args, size_t count, wh_value *result) {
  Object *self = api_enter_with(engine, object, KIND_OBJECT);
  if (!self) return false;
  bool is_invoked = cls && !class_is_a(self->cls, cls)
                        ? object_fail(engine, self, " is not a %s", cls->name->text)
                        : api_of(engine)->backend->invoke(
                              engine, &(Invocation){cls, self, method, args, count, result});
  return api_leave_with(engine, self, is_invoked);
}

bool wh_invoke(wh_engine *engine, wh_object object, const char *method, const wh_value *args,
               size_t count, wh_value *result) {
  return wh_invoke_as(engine, NULL, object, method, args, count, result);
}

bool wh_start_task(wh_engine *engine, wh_object object, const char *method, const wh_value *args,
                   size_t count) {
  Object *self = api_enter_with(engine, object, KIND_OBJECT);
  Invocation invocation = {NULL, self, method, args, count, NULL};
  return self &&
         api_leave_with(engine, self, api_of(engine)->backend->start_task(engine, &invocation));
}
