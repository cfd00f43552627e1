#include "command/instruments.h"

#include "command/loop.h"

#include <errno.h>
#include <string.h>

static void begin_call(void *user, const wh_observed_call *call) {
  Instruments *instruments = user;
  if (instruments->trace.file) trace_begin(&instruments->trace, call, wall_seconds());
  if (instruments->options->profile)
    profile_begin_call(&instruments->profile, call, wall_seconds());
}

static void end_call(void *user) {
  Instruments *instruments = user;
  double now = wall_seconds();
  if (instruments->options->profile) profile_end_call(&instruments->profile, now);
  if (instruments->trace.file) trace_end(&instruments->trace, now);
}

static void begin_frame(void *user, wh_object game) {
  (void)game;
  Instruments *instruments = user;
  double now = wall_seconds();
  if (instruments->trace.file) trace_begin(&instruments->trace, NULL, now);
  profile_begin_frame(&instruments->profile, now);
}

static void end_frame(void *user, wh_object game) {
  (void)game;
  Instruments *instruments = user;
  double now = wall_seconds();
  profile_end_frame(&instruments->profile, now);
  if (instruments->trace.file) trace_end(&instruments->trace, now);
}

static bool refuse_trace(const Options *options) {
  output_complain("cannot write the trace %s: %s", options->trace, strerror(errno));
  return false;
}

bool instruments_start(Instruments *instruments, const Options *options, Output *output) {
  *instruments = (Instruments){
      options,
      {begin_call, end_call, begin_frame, end_frame, instruments, options->trace != NULL},
      .profile.memory = output->memory};
  if (options->trace &&
      !trace_open(&instruments->trace, output->memory, options->trace, wall_seconds())) {
    return refuse_trace(options);
  }
  return (!options->profile && !options->trace) ||
         wh_observe(output->engine, &instruments->observer);
}

bool instruments_finish(Instruments *instruments, Output *output) {
  if (instruments->is_finished) return true;
  instruments->is_finished = true;
  instruments->observer = (wh_observer){0};
  if (instruments->options->profile) profile_report(&instruments->profile, output);
  return !instruments->trace.file || trace_close(&instruments->trace, wall_seconds()) ||
         refuse_trace(instruments->options);
}
