// The timing wheel and its sort, against the plain rule: due means reached, earliest first.
#include "base/hash_set.h"
#include "core/alarms.h"

#include <check.h>

enum { ALARMS = 3000, STEPS = 200 };

static uint64_t state;

static uint64_t below_power(uint64_t bits) {
  return hash_mix(++state) & ((UINT64_C(1) << bits) - 1);
}

// From one unit to years, and many that are equal.
static int64_t any_span(void) {
  return below_power(2) ? (int64_t)below_power(below_power(6) % 54) : INT64_C(1) << 30;
}

static void set_some(AlarmQueue *queue, Alarm *alarms, uint64_t *order) {
  for (size_t i = 0; i < ALARMS; i++) {
    if (alarms[i].order && below_power(5)) continue;
    alarms_cancel(queue, &alarms[i]);
    alarms[i] = (Alarm){.deadline = queue->now + any_span(), .order = ++*order};
    alarms_add(queue, &alarms[i]);
  }
}

static bool fires_in_order(DueList *list, const Alarm *alarms, int64_t now) {
  Due last = {INT64_MIN, 0, NULL};
  for (Due due; due_next(list, &due); last = due) {
    if (!due_is_before(&last, &due) || due.alarm->deadline > now) return false;
    due.alarm->order = 0;
  }
  for (size_t i = 0; i < ALARMS; i++) {
    if (alarms[i].order && alarms[i].deadline <= now) return false;
  }
  return true;
}

START_TEST(exactly_the_reached_alarms_fire_in_order) {
  static Alarm alarms[ALARMS];
  Memory memory = {0};
  AlarmQueue queue = {0};
  DueList list = {0};
  uint64_t order = 0;
  state = (uint64_t)_i << 32;
  memset(alarms, 0, sizeof alarms);
  ck_assert(alarms_prepare(&queue, &memory) && due_reserve(&list, &memory, ALARMS));
  for (int step = 0; step < STEPS; step++) {
    set_some(&queue, alarms, &order);
    alarms_collect(&queue, queue.now + any_span(), UINT64_MAX, &list);
    due_sort(&list);
    ck_assert(fires_in_order(&list, alarms, queue.now));
  }
  alarms_free(&queue, &memory);
  due_free(&list, &memory);
  memory_close(&memory);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("alarms");
  TCase *tests = tcase_create("alarms");
  tcase_add_loop_test(tests, exactly_the_reached_alarms_fire_in_order, 0, 5);
  suite_add_tcase(suite, tests);
  return suite;
}
