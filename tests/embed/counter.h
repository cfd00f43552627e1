// A manager written wholly in C, with a property of each type.
#pragma once

#include <worldhost/worldhost.h>

typedef struct Counter {
  int32_t count;
  int64_t total;
  float ratio;
  double seconds;
  bool is_on;
  char label[8];
  wh_object partner;
  wh_event changed;
} Counter;

extern const wh_class_spec COUNTER;

// Prints `user`, which is a string.
bool print_user(wh_call *call);
