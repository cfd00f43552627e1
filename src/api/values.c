// Values, and calls of C functions.
#include "api/api.h"

#include <string.h>

wh_value wh_nil(void) { return (wh_value){.type = WH_NIL}; }
wh_value wh_boolean(bool boolean) { return (wh_value){WH_BOOLEAN, .boolean = boolean}; }
wh_value wh_integer(int64_t integer) { return (wh_value){WH_INTEGER, .integer = integer}; }
wh_value wh_number(double number) { return (wh_value){WH_NUMBER, .number = number}; }

wh_value wh_string(const char *string) {
  return string ? (wh_value){WH_STRING, strlen(string), .string = string} : wh_nil();
}

wh_value wh_object_value(wh_object object) {
  return object.record ? (wh_value){WH_OBJECT, .object = object} : wh_nil();
}

wh_value wh_event_value(wh_event event) {
  return event.record ? (wh_value){WH_EVENT, .event = event} : wh_nil();
}

wh_value wh_class_value(wh_class *cls) { return cls ? (wh_value){WH_CLASS, .cls = cls} : wh_nil(); }

const char *type_name(wh_type type) {
  static const char *const NAMES[] = {"nil",      "a boolean", "an integer",
                                      "a number", "a string",  "an object",
                                      "an event", "a class",   "a Lua value with no C form"};
  return NAMES[type <= WH_OTHER ? type : WH_OTHER];
}

bool value_convert(wh_value *value, wh_type type) {
  if (value->type == WH_INTEGER && type == WH_NUMBER) {
    *value = wh_number((double)value->integer);
  } else if (value->type == WH_NUMBER && type == WH_INTEGER && value->number >= -0x1p63 &&
             value->number < 0x1p63 && (double)(int64_t)value->number == value->number) {
    *value = wh_integer((int64_t)value->number);
  }
  return value->type == type;
}

bool wh_argument(const wh_call *call, size_t index, wh_type type, wh_value *value) {
  *value = index < call->count ? call->args[index] : wh_nil();
  return value_convert(value, type) ||
         engine_fail(call->engine, "argument %zu must be %s, not %s", index + 1, type_name(type),
                     type_name(value->type));
}

// The string may be the text's own, so the copy is made first.
static bool copy_string(Engine *engine, Text *text, wh_value *value) {
  if (value->type != WH_STRING) return true;
  Text copy = {.memory = engine->memory};
  text_add_bytes(&copy, value->string, value->length);
  if (copy.failed) return engine_fail_memory(engine);
  text_free(text);
  *text = copy;
  value->string = text_string(text);
  return true;
}

bool api_return(Engine *engine, wh_value *value) {
  return copy_string(engine, &engine->returned, value);
}

// A call keeps its own result, since the function may go on to call the engine.
typedef struct RunningCall {
  wh_call call;
  Text string;
} RunningCall;

bool wh_return(wh_call *call, wh_value value) {
  if (!copy_string(call->engine, &CONTAINER_OF(call, RunningCall, call)->string, &value)) {
    return false;
  }
  call->result = value;
  return true;
}

bool call_function(Engine *engine, Callable callable, Object *self, const wh_value *args,
                   size_t count, wh_value *result, Text *kept) {
  RunningCall running = {{engine, handle_of(self), self->extra ? self->extra->data : NULL,
                          callable.user, args, count, wh_nil()},
                         {.memory = engine->memory}};
  object_hold(self);
  text_clear(&engine->failure);
  Text returned = text_take(&engine->returned); // it is the caller's, and may be an argument
  bool succeeded = callable.function(&running.call);
  if (!succeeded && text_is_empty(&engine->failure)) engine_fail(engine, "a C function failed");
  if (succeeded && result) {
    *result = running.call.result;
    succeeded = copy_string(engine, &running.string, result);
  }
  text_put_back(&engine->returned, returned);
  if (succeeded && result && result->type == WH_STRING)
    text_put_back(kept, text_take(&running.string));
  if (running.string.bytes) text_free(&running.string);
  object_release(engine, self);
  return succeeded;
}

uint64_t callable_key(Callable callable) {
  return hash_mix(hash_mix((uintptr_t)callable.function) + (uintptr_t)callable.user) | 1;
}
