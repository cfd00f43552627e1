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

static void *run_script(void *source) {
  static Fixture fixture;
  wh_config config = fixture_config(&fixture);
  config.track_coroutines = true;
  fixture.engine = wh_open(&config);
  fixture_run(&fixture, source);
  fixture_close(&fixture);
  return NULL;
}

#define WITH_GAME "local wh = require 'worldhost' local game = wh.new_game {} "

static const char *const RECURSIONS[] = {
    WITH_GAME "local function dive(n, last) if n == 0 then return last() end"
              "  string.gsub('a', 'a', function() dive(n - 1, last) end) end "
              "for _, depth in ipairs { 0, 3, 40, 185 } do"
              "  local function again() dive(depth, function() game:start_task(again) end) end"
              "  assert(not pcall(game.start_task, game, again)) end",
    WITH_GAME "local last for i = 1, 4900 do local M = wh.Manager:extend('M' .. i)"
              "  M.depends_on = { last } last = M end "
              "local started, why = pcall(wh.new_game, { managers = { last } })"
              "assert(started or why:find 'C stack overflow', why)",
    WITH_GAME "local root = wh.Object:new(game) local last, class = root, wh.Object "
              "for i = 1, 995 do last, class = wh.Object:new(last), class:extend('C') end "
              "function wh.Object:greet() end assert(class.greet and #last:get_path_name() > 995)"
              "root:destroy() assert(not last:is_valid())",
    WITH_GAME "local last = game for i = 1, 995 do local m = wh.Manager:new() m.kept = last"
              "  local ok, why = pcall(m.initialize, m, last) assert(ok or why:find 'C stack', why)"
              "  last = m end",
    WITH_GAME "local last for _ = 1, 5000 do local before = last"
              "  last = coroutine.create(function() local _ <close> = setmetatable({}, { __close ="
              "    function() assert(coroutine.close(before)) end }) coroutine.yield() end)"
              "  coroutine.resume(last) end "
              "assert(select(2, coroutine.close(last)):find 'C stack overflow')"};

// A sanitizer's frames are several times as large.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { SMALL_STACK_BYTES = 4 << 20 };
#else
enum { SMALL_STACK_BYTES = 512 << 10 };
#endif

START_TEST(recursion_on_a_small_stack_is_a_lua_error) {
  pthread_attr_t attributes;
  pthread_t thread;
  ck_assert(!pthread_attr_init(&attributes) &&
            !pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES));
  ck_assert(!pthread_create(&thread, &attributes, run_script, (void *)RECURSIONS[_i]) &&
            !pthread_join(thread, NULL));
  pthread_attr_destroy(&attributes);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("threads");
  TCase *tests = tcase_create("threads");
  tcase_add_test(tests, each_thread_plays_the_same_match);
  tcase_add_loop_test(tests, recursion_on_a_small_stack_is_a_lua_error, 0,
                      sizeof RECURSIONS / sizeof *RECURSIONS);
  suite_add_tcase(suite, tests);
  return suite;
}
