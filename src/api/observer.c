// wh_observe: the core's observer in the public API's terms.
#include "api/api.h"

static const char *observed_name(Callback callback) {
  if (callback == CALL_EVENT) return "event";
  return callback == CALL_CLOSE ? "close" : callback_name(callback);
}

static void begin_call(void *user, const Call *call) {
  Engine *engine = user;
  const wh_observer *observer = api_of(engine)->observer;
  if (!observer->begin_call) return;
  Text function = {.memory = engine->memory};
  bool is_named = call->callback >= CALL_TIMER && call->callback <= CALL_ARM;
  if (is_named && engine->runner->add_function_name)
    engine->runner->add_function_name(engine, call, &function);
  wh_observed_call observed = {call->object->cls->name->text, observed_name(call->callback), NULL,
                               function.length ? text_string(&function) : NULL};
  if (observer->wants_names) {
    text_clear(&engine->scratch);
    object_add_name(call->object, &engine->scratch);
    observed.object = text_string(&engine->scratch);
  }
  observer->begin_call(observer->user, &observed);
  text_free(&function);
}

static void end_call(void *user, const Call *call) {
  const wh_observer *observer = api_of(user)->observer;
  if (observer->end_call && call->object) observer->end_call(observer->user);
}

static void begin_frame(void *user, Game *game) {
  const wh_observer *observer = api_of(user)->observer;
  if (observer->begin_frame) observer->begin_frame(observer->user, handle_of(game));
}

static void end_frame(void *user, Game *game) {
  const wh_observer *observer = api_of(user)->observer;
  if (observer->end_frame) observer->end_frame(observer->user, handle_of(game));
}

bool wh_observe(wh_engine *engine, const wh_observer *observer) {
  if (engine->entries) return engine_fail(engine, "cannot change the observer inside a callback");
  Api *api = api_of(engine);
  api->observer = observer;
  api->relay = (Observer){begin_call, end_call, begin_frame, end_frame, engine};
  engine->observer = observer ? &api->relay : NULL;
  return true;
}
