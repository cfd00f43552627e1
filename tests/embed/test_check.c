// wh_check on a project that uses the names of a C program.
#include "counter.h"
#include "fixture.h"

static const char PROJECT[] = WH_SOURCE_DIR "/tests/embed/host_names";

static void count_fault(void *user, const char *text, size_t length) {
  (void)text, (void)length;
  ++*(int *)user;
}

START_TEST(knows_the_classes_and_nodes_of_c) {
  static const wh_method NODES[] = {{"beep", print_user}, {0}};
  Fixture fixture = {0};
  wh_config config = fixture_config(&fixture);
  wh_engine *engine = fixture.engine = wh_open(&config);
  int faults = 0;
  ck_assert_int_eq(wh_check(engine, PROJECT, count_fault, &faults), WH_SCRIPT_FAILED);
  ck_assert_int_eq(faults, 4);
  ck_assert(wh_extend(engine, wh_builtin(engine, "Manager"), &COUNTER));
  ck_assert(wh_add_library(engine, "Sounds", NODES, NULL));
  ck_assert_int_eq(wh_check(engine, PROJECT, count_fault, &faults), WH_LOADED);
  fixture_close(&fixture);
}
END_TEST

START_TEST(never_passes_for_lack_of_memory) {
  bool was_refused = true;
  for (size_t allowed = 0; was_refused; allowed += 1 + allowed / 16) {
    Fixture fixture = {0};
    wh_config config = fixture_config(&fixture);
    fixture.engine = wh_open(&config);
    fixture.refused_from = fixture.allocations + 1 + allowed;
    fixture.refused_to = SIZE_MAX;
    int faults = 0;
    ck_assert_int_ne(wh_check(fixture.engine, PROJECT, count_fault, &faults), WH_LOADED);
    was_refused = fixture.allocations >= fixture.refused_from;
    fixture_close(&fixture);
  }
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("check");
  TCase *tests = tcase_create("check");
  tcase_add_test(tests, knows_the_classes_and_nodes_of_c);
  tcase_add_test(tests, never_passes_for_lack_of_memory);
  suite_add_tcase(suite, tests);
  return suite;
}
