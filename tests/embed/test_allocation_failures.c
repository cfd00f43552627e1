// Fails the first allocation of a whole scenario, then the second, and so on: once, twice (since
// Lua tries again after collecting), and for good. No run may crash or leak.
#include "counter.h"
#include "fixture.h"

#include <stdint.h>

static void ignore_answer(void *user, bool is_error, const char *text, size_t length) {
  (void)user, (void)is_error, (void)text, (void)length;
}

static void use_c_features(wh_engine *engine, wh_object game) {
  wh_class *cls = wh_extend(engine, wh_builtin(engine, "Manager"), &COUNTER);
  wh_object counter = {0};
  wh_value changed;
  if (!cls || !wh_add_manager(engine, game, cls, &counter) ||
      !wh_get(engine, counter, "changed", &changed))
    return;
  wh_bind(engine, changed.event, game, print_user, "heard");
  wh_set_timer(engine, counter, (wh_timer_options){.seconds = 0.1}, print_user, "timer", NULL);
  wh_print(engine, counter, "text", &(wh_print_options){.key = "key", .color = wh_string("red")});
  wh_start_task(engine, counter, "add", (wh_value[]){wh_integer(1)}, 1);
  wh_spawn(engine, counter, wh_builtin(engine, "Actor"), NULL, 0);
  wh_actors(engine, counter, NULL, NULL, 0);
}

static void play(Fixture *fixture, bool with_lua) {
  wh_config config = fixture_config(fixture);
  wh_engine *engine = fixture->engine = with_lua ? wh_open(&config) : wh_open_without_lua(&config);
  if (!engine) return;
  wh_object game = {0};
  if (!with_lua) {
    game = wh_new_game(engine, NULL);
  } else if (wh_load(engine, WH_SOURCE_DIR "/tests/embed/scenario",
                     &(wh_load_options){.no_save = true}) == WH_LOADED) {
    wh_games(engine, &game, 1);
  }
  use_c_features(engine, game);
  wh_advance(engine, game, 0.5);
  if (!with_lua) return;
  wh_reload(engine, WH_SOURCE_DIR "/tests/embed/scenario/managers/director.lua");
  wh_eval(engine, "Director", ignore_answer, NULL);
  wh_advance(engine, game, 0.5);
}

START_TEST(every_allocation_may_fail) {
  static const size_t MORE_REFUSED[] = {0, 1, SIZE_MAX / 2};
  bool with_lua = _i >= 3;
  Fixture clean = {0};
  play(&clean, with_lua);
  fixture_close(&clean);
  ASSERT_HOLDS(clean.notes, with_lua ? "done bye" : "timer bye");
  ck_assert_ptr_null(strchr(clean.notes, '!'));
  for (size_t first = 1; first <= clean.allocations; first++) {
    Fixture fixture = {.refused_from = first, .refused_to = first + MORE_REFUSED[_i % 3]};
    play(&fixture, with_lua);
    fixture_close(&fixture);
  }
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("allocation failures");
  TCase *tests = tcase_create("sweep");
  tcase_add_loop_test(tests, every_allocation_may_fail, 0, 6);
  suite_add_tcase(suite, tests);
  return suite;
}
