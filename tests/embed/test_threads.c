// Separate engines on separate threads. `./dev sanitize` runs this under ThreadSanitizer.
#include "fixture.h"

#include <pthread.h>

enum { THREADS = 4 };

static void *play_sample(void *user) {
  Fixture *fixture = user;
  wh_config config = fixture_config(fixture);
  wh_engine *engine = wh_open(&config);
  wh_object game = {0};
  if (wh_load(engine, WH_SOURCE_DIR "/scripts/sample", &(wh_load_options){.no_save = true}) ==
          WH_LOADED &&
      wh_games(engine, &game, 1)) {
    wh_advance(engine, game, 130);
  }
  wh_close(engine);
  return NULL;
}

START_TEST(each_thread_plays_the_same_match) {
  static Fixture fixtures[THREADS];
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    ck_assert(!pthread_create(&threads[i], NULL, play_sample, &fixtures[i]));
  for (int i = 0; i < THREADS; i++) ck_assert(!pthread_join(threads[i], NULL));
  ASSERT_HOLDS(fixtures[0].notes, "Match 1: victory");
  for (int i = 1; i < THREADS; i++) ck_assert_str_eq(fixtures[i].notes, fixtures[0].notes);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("threads");
  TCase *tests = tcase_create("threads");
  tcase_add_test(tests, each_thread_plays_the_same_match);
  suite_add_tcase(suite, tests);
  return suite;
}
