#include "command/profile.h"

#include "base/hash_set.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void add_call_name(Text *name, const wh_observed_call *call) {
  text_format(name, "%s:%s", call->class_name, call->function ? call->function : call->callback);
}

// SIZE_MAX when memory is refused.
static size_t row_of(Profile *profile, const wh_observed_call *call) {
  uint64_t hash = hash_mix(hash_bytes(call->class_name, strlen(call->class_name))) +
                  hash_bytes(call->callback, strlen(call->callback));
  if (call->function) hash = hash_mix(hash) + hash_bytes(call->function, strlen(call->function));
  MapEntry *place = map_add(&profile->places, profile->memory, hash | 1);
  if (place && !place->number) {
    Text name = {.memory = profile->memory};
    add_call_name(&name, call);
    if (call->function) text_format(&name, " (%s)", call->callback);
    ProfileRow row = {memory_copy_string(profile->memory, text_string(&name)), .calls = 0};
    text_free(&name);
    if (row.name && ARRAY_PUSH(profile->memory, &profile->rows, row)) {
      place->number = profile->rows.count;
    } else {
      memory_free_string(profile->memory, row.name);
    }
  }
  return place ? (size_t)place->number - 1 : SIZE_MAX;
}

void profile_begin_call(Profile *profile, const wh_observed_call *call, double now) {
  profile->open[profile->depth++] = (OpenCall){row_of(profile, call), now, 0};
}

// A callback is not charged for the callbacks that run inside it.
void profile_end_call(Profile *profile, double now) {
  OpenCall call = profile->open[--profile->depth];
  double elapsed = now - call.began;
  if (profile->depth) profile->open[profile->depth - 1].nested += elapsed;
  if (call.row == SIZE_MAX) return;
  ProfileRow *row = &profile->rows.items[call.row];
  row->calls++;
  row->total += elapsed - call.nested;
  row->worst = fmax(row->worst, elapsed - call.nested);
}

void profile_begin_frame(Profile *profile, double now) {
  if (!profile->frame_depth++) profile->frame_began = now;
}

void profile_end_frame(Profile *profile, double now) {
  if (--profile->frame_depth) return;
  double seconds = now - profile->frame_began;
  double bucket = log2(fmax(seconds * 1e9, 1)) * BUCKETS_PER_DOUBLING;
  profile->buckets[(size_t)fmin(bucket, FRAME_BUCKETS - 1)]++;
  profile->frames++;
  profile->worst_frame = fmax(profile->worst_frame, seconds);
}

static double percentile_ms(const Profile *profile, double share) {
  uint64_t seen = 0;
  size_t bucket = 0;
  while ((double)(seen += profile->buckets[bucket]) < share * (double)profile->frames) bucket++;
  return fmin(exp2(((double)bucket + 0.5) / BUCKETS_PER_DOUBLING) / 1e6,
              profile->worst_frame * 1e3);
}

static int compare_totals(const void *a, const void *b) {
  double first = ((const ProfileRow *)a)->total;
  double second = ((const ProfileRow *)b)->total;
  return (first < second) - (first > second);
}

void profile_report(Profile *profile, Output *output) {
  ProfileRow *rows = profile->rows.items;
  if (rows) qsort(rows, profile->rows.count, sizeof *rows, compare_totals);
  output_make_room(output);
  output_flush(output);
  (void)fprintf(stderr, "%10s %11s %10s %10s  %s\n", "calls", "total ms", "mean ms", "worst ms",
                "callback");
  for (size_t i = 0; rows && i < profile->rows.count; i++) {
    Text name = {.memory = profile->memory};
    text_add_printable(&name, rows[i].name, strlen(rows[i].name), " ");
    (void)fprintf(stderr, "%10" PRIu64 " %11.3f %10.4f %10.4f  %s\n", rows[i].calls,
                  rows[i].total * 1e3, rows[i].total * 1e3 / (double)rows[i].calls,
                  rows[i].worst * 1e3, text_string(&name));
    text_free(&name);
    memory_free_string(profile->memory, rows[i].name);
  }
  (void)fprintf(
      stderr, "%" PRIu64 " frames, in ms: p50 %.4f, p90 %.4f, p95 %.4f, p99 %.4f, worst %.4f\n",
      profile->frames, percentile_ms(profile, 0.5), percentile_ms(profile, 0.9),
      percentile_ms(profile, 0.95), percentile_ms(profile, 0.99), profile->worst_frame * 1e3);
  ARRAY_FREE(profile->memory, &profile->rows);
  map_free(&profile->places, profile->memory);
}
