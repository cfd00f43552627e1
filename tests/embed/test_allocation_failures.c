// Fails the first allocation of a whole scenario, then the second, and so on: once, twice (since
// Lua tries again after collecting), and for good. Each run must report an error or give the
// clean result, and none may leak.
#include "counter.h"
#include "fixture.h"

#include <lua.h>
#include <stdint.h>

static void ignore_answer(void *user, bool is_error, const char *text, size_t length) {
  (void)user, (void)is_error, (void)text, (void)length;
}

static bool use_c_features(wh_engine *engine, wh_object game) {
  wh_class *cls = wh_extend(engine, wh_builtin(engine, "Manager"), &COUNTER);
  wh_object counter = {0};
  wh_value changed;
  return cls && wh_add_manager(engine, game, cls, &counter) &&
         wh_get(engine, counter, "changed", &changed) &&
         wh_bind(engine, changed.event, game, print_user, "heard") &&
         wh_set_timer(engine, counter, (wh_timer_options){.seconds = 0.1}, print_user, "timer",
                      NULL) &&
         wh_print(engine, counter, "text",
                  &(wh_print_options){.key = "key", .color = wh_string("red")}) &&
         wh_start_task(engine, counter, "add", (wh_value[]){wh_integer(1)}, 1) &&
         wh_spawn(engine, counter, wh_builtin(engine, "Actor"), NULL, 0).record &&
         wh_actors(engine, counter, NULL, NULL, 0);
}

static wh_object start(wh_engine *engine, bool with_lua) {
  if (!with_lua) return wh_new_game(engine, NULL);
  wh_object game = {0};
  wh_load(engine, WH_SOURCE_DIR "/tests/embed/scenario", &(wh_load_options){.no_save = true});
  wh_games(engine, &game, 1);
  return game;
}

// Goes on after a failure, as a careless program would. False if any call failed.
static bool play(Fixture *fixture, bool with_lua) {
  wh_config config = fixture_config(fixture);
  wh_engine *engine = fixture->engine = with_lua ? wh_open(&config) : wh_open_without_lua(&config);
  if (!engine) return false;
  wh_object game = start(engine, with_lua);
  bool succeeded = use_c_features(engine, game);
  succeeded &= wh_advance(engine, game, 0.5);
  if (!with_lua) return succeeded;
  succeeded &= wh_reload(engine, WH_SOURCE_DIR "/tests/embed/scenario/managers/director.lua");
  succeeded &= wh_reload(engine, WH_SOURCE_DIR "/tests/embed/scenario/config/director.ini");
  succeeded &= wh_eval(engine, "Director", ignore_answer, NULL) == WH_EVAL_DONE;
  return wh_advance(engine, game, 0.5) && succeeded;
}

START_TEST(every_allocation_may_fail) {
  static const size_t MORE_REFUSED[] = {0, 1, SIZE_MAX / 2};
  bool with_lua = _i >= 3;
  Fixture clean = {0};
  ck_assert(play(&clean, with_lua));
  fixture_close(&clean);
  ASSERT_HOLDS(clean.notes, with_lua ? "done bye" : "timer bye");
  ck_assert_ptr_null(strchr(clean.notes, '!'));
  for (size_t first = 1; first <= clean.allocations; first++) {
    Fixture fixture = {.refused_from = first, .refused_to = first + MORE_REFUSED[_i % 3]};
    bool succeeded = play(&fixture, with_lua);
    fixture_close(&fixture);
    bool is_reported = strchr(fixture.notes, '!') || strstr(fixture.notes, "not enough memory");
    if (succeeded && !is_reported && strcmp(fixture.notes, clean.notes) != 0) {
      ck_abort_msg("refusing allocation %zu changed the run with no error: %s", first,
                   fixture.notes);
    }
  }
}
END_TEST

static void open_reload_scenario(Fixture *fixture) {
  wh_config config = fixture_config(fixture);
  fixture->engine = wh_open(&config);
  fixture_run(fixture, "package.path = '" WH_SOURCE_DIR "/tests/support/?.lua'");
  fixture_run(fixture, "dofile '" WH_SOURCE_DIR "/tests/embed/reload_scenario.lua'");
}

// One state takes failure after failure, each a little later, until the reload gets through.
START_TEST(a_reload_that_runs_out_of_memory_changes_nothing) {
  static const size_t MORE_REFUSED[] = {1, SIZE_MAX / 2};
  Fixture fixture = {0};
  open_reload_scenario(&fixture);
  lua_State *L = wh_lua_state(fixture.engine);
  lua_getglobal(L, "PATH");
  size_t failures = 0;
  for (bool is_reloaded = false; !is_reloaded; failures++) {
    fixture_run(&fixture, "expect_state 'old'");
    fixture.refused_from = fixture.allocations + 1 + failures;
    fixture.refused_to = fixture.refused_from + MORE_REFUSED[_i];
    is_reloaded = wh_reload(fixture.engine, lua_tostring(L, -1));
    fixture.refused_to = 0;
    if (!is_reloaded) ASSERT_HOLDS(wh_error(fixture.engine), "memory");
  }
  fixture_run(&fixture, "expect_state 'new'");
  ck_assert_uint_gt(failures, 500);
  fixture_close(&fixture);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("allocation failures");
  TCase *tests = tcase_create("sweep");
  tcase_add_loop_test(tests, every_allocation_may_fail, 0, 6);
  tcase_add_loop_test(tests, a_reload_that_runs_out_of_memory_changes_nothing, 0, 2);
  suite_add_tcase(suite, tests);
  return suite;
}
