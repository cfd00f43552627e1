// --profile: where the time goes, by class and callback.
#pragma once

#include "base/array.h"
#include "base/limits.h"
#include "base/map.h"
#include "command/output.h"

#include <worldhost/tools.h>

// Frame times are counted in buckets about 4% wide, so a long run takes no more memory.
enum { BUCKETS_PER_DOUBLING = 16, FRAME_BUCKETS = 48 * BUCKETS_PER_DOUBLING };

typedef struct ProfileRow {
  char *name;
  uint64_t calls;
  double total, worst;
} ProfileRow;

typedef struct OpenCall {
  size_t row;
  double began, nested;
} OpenCall;

// Start one as `Profile profile = {.memory = memory}`.
typedef struct Profile {
  Memory *memory;
  Map places; // a row's hash -> 1 + its place
  ARRAY_OF(ProfileRow) rows;
  OpenCall open[MAX_NESTING];
  size_t depth;
  double frame_began, worst_frame;
  int frame_depth;
  uint64_t frames, buckets[FRAME_BUCKETS];
} Profile;

// Appends "Class:hook", "Class:method" or "Class:file:line".
void add_call_name(Text *name, const wh_observed_call *call);
void profile_begin_call(Profile *profile, const wh_observed_call *call, double now);
void profile_end_call(Profile *profile, double now);
void profile_begin_frame(Profile *profile, double now);
void profile_end_frame(Profile *profile, double now);
// Writes the table to standard error, and frees the profile.
void profile_report(Profile *profile, Output *output);
