// The engine's observer, for --profile and --trace. With neither, the engine has none.
#pragma once

#include "command/options.h"
#include "command/profile.h"
#include "command/trace.h"

typedef struct Instruments {
  const Options *options;
  wh_observer observer;
  Profile profile;
  Trace trace;
  bool is_finished;
} Instruments;

// Both have said why they fail.
bool instruments_start(Instruments *instruments, const Options *options, Output *output);
bool instruments_finish(Instruments *instruments, Output *output);
