#include "counter.h"

bool print_user(wh_call *call) { return wh_print(call->engine, call->self, call->user, NULL); }

static bool on_create(wh_call *call) {
  Counter *counter = call->data;
  counter->changed = wh_new_event(call->engine, call->self);
  return counter->changed.record;
}

static bool on_tick(wh_call *call) {
  ((Counter *)call->data)->seconds += call->args[0].number;
  return true;
}

static bool add(wh_call *call) {
  Counter *counter = call->data;
  wh_value amount;
  if (!wh_argument(call, 0, WH_INTEGER, &amount)) return false;
  if (amount.integer < 0) return wh_fail(call->engine, "cannot add %d", (int)amount.integer);
  counter->count += (int32_t)amount.integer;
  wh_value count = wh_integer(counter->count);
  return wh_return(call, count) && wh_broadcast(call->engine, counter->changed, &count, 1);
}

static bool echo(wh_call *call) {
  return !call->count || wh_return(call, call->args[call->count - 1]);
}

const wh_class_spec COUNTER = {
    .name = "Counter",
    .methods = (const wh_method[]){{"on_create", on_create},
                                   {"on_tick", on_tick},
                                   {"on_shutdown", print_user},
                                   {"add", add},
                                   {"echo", echo},
                                   {0}},
    .properties = (const wh_property[]){WH_PROPERTY(Counter, count, WH_INTEGER),
                                        WH_PROPERTY(Counter, total, WH_INTEGER),
                                        WH_PROPERTY(Counter, ratio, WH_NUMBER),
                                        WH_READ_ONLY(Counter, seconds, WH_NUMBER),
                                        WH_PROPERTY(Counter, is_on, WH_BOOLEAN),
                                        WH_PROPERTY(Counter, label, WH_STRING),
                                        WH_PROPERTY(Counter, partner, WH_OBJECT),
                                        WH_PROPERTY(Counter, changed, WH_EVENT),
                                        {0}},
    .data_size = sizeof(Counter),
    .initial_data = &(const Counter){.count = 10, .label = "new"},
    .user = "bye",
};
