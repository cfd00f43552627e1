// Events, for C.
#include "api/api.h"

static Event *api_event(Engine *engine, wh_event handle) {
  Event *event = ref_get(REF_OF(handle));
  if (event && !event->is_closed) return event;
  engine_fail(engine, handle.record ? "the event is gone" : "the event is null");
  return NULL;
}

wh_event wh_new_event(wh_engine *engine, wh_object owner) {
  Object *self = api_enter_with(engine, owner, KIND_OBJECT);
  if (!self) return (wh_event){0};
  bool can_own = object_is_valid(self) || object_fail(engine, self, " is destroyed");
  wh_event made = event_handle(can_own ? api_of(engine)->backend->new_event(engine, self) : NULL);
  api_leave_with(engine, self, true);
  return made;
}

void wh_destroy_event(wh_engine *engine, wh_event event) {
  Event *target = ref_get(REF_OF(event));
  if (!target || target->is_closed) return;
  api_enter(engine);
  api_of(engine)->backend->destroy_event(engine, target);
  tasks_settle(engine);
  api_leave(engine, true);
}

bool wh_bind(wh_engine *engine, wh_event event, wh_object object, wh_function function,
             void *user) {
  Event *target = api_event(engine, event);
  Object *self = target ? api_enter_with(engine, object, KIND_OBJECT) : NULL;
  if (!self) return false;
  Callable callable = {function, user};
  bool is_needless =
      !object_is_live(self) || event_find(engine, target, self, callable_key(callable), 0);
  return api_leave_with(
      engine, self, is_needless || api_of(engine)->backend->bind(engine, target, self, callable));
}

void wh_unbind(wh_engine *engine, wh_event event, wh_object object) {
  Event *target = ref_get(REF_OF(event));
  Object *self = ref_get(REF_OF(object));
  if (target && self) event_unbind_object(engine, target, self);
}

bool wh_broadcast(wh_engine *engine, wh_event event, const wh_value *args, size_t count) {
  Event *target = api_event(engine, event);
  if (!target) return false;
  api_enter(engine);
  return api_leave(engine, api_of(engine)->backend->broadcast(engine, target, args, count));
}
