// Checkpoints from C: classes with properties, a lack of memory, and a kill.
#include "counter.h"
#include "fixture.h"

#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static Fixture fixture;
static wh_class_spec counter_spec;

static const char GAME[] =
    "wh = require 'worldhost'\n"
    "Pawn, Armor = wh.Actor:extend 'Pawn', wh.ActorComponent:extend 'Armor'\n"
    "function Pawn:hear() self.heard = true end\n"
    "function start(mark, folder)\n"
    "  game = wh.new_game { quiet = true, save_dir = folder }\n"
    "  game.alarm, game.helper = wh.Event:new(), wh.Manager:new(game)\n"
    "  for i = 1, 3 do\n"
    "    local pawn = game:spawn_actor(Pawn, { mark = mark, friend = game.last })\n"
    "    pawn.armor, pawn.nap = pawn:add_component(Armor), pawn:set_timer(i, pawn.hear)\n"
    "    pawn:add_tag 'guard'\n"
    "    game.alarm:bind(pawn, 'hear', { args = { i } })\n"
    "    game.last, game.mark = pawn, mark\n"
    "  end\n"
    "end\n"
    "function whole_mark()\n"
    "  local pawns = game:get_all_actors_with_tag 'guard'\n"
    "  assert(#pawns == 3 and game.alarm:count() == 3 and game.last == pawns[3])\n"
    "  for _, pawn in ipairs(pawns) do assert(pawn.mark == game.mark and pawn.nap:is_active()) "
    "end\n"
    "  return game.mark\n"
    "end";

static void set_up(void) {
  fixture = (Fixture){0};
  wh_config config = fixture_config(&fixture);
  fixture.engine = wh_open(&config);
  counter_spec = COUNTER;
  ck_assert_ptr_nonnull(
      wh_extend(fixture.engine, wh_builtin(fixture.engine, "Manager"), &counter_spec));
  fixture_run(&fixture, GAME);
}

static void tear_down(void) { fixture_close(&fixture); }

START_TEST(a_c_class_is_saved_only_if_its_properties_are_its_state) {
  fixture_run(&fixture, "start(1) counter = game:add_manager((require 'Counter'))\n"
                        "local saved, message = game:save_checkpoint 'a'\n"
                        "assert(not saved and message:find 'Counter.*properties_are_state')");
  counter_spec.properties_are_state = true;
  fixture_run(
      &fixture,
      "local Counter, changed = require 'Counter', counter.changed\n"
      "counter.label, counter.partner, counter.extra = 'old', game.last, 1\n"
      "game.loose = Counter:new(game.last)\n"
      "game.loose:add(5)\n"
      "changed:bind(game.last, 'hear')\n"
      "game:advance(0.5)\n"
      "local seconds = counter.seconds\n"
      "assert(game:save_checkpoint 'a')\n"
      "counter.label = 'new'\n"
      "game:advance(1)\n"
      "assert(game:load_checkpoint 'a')\n"
      "assert(counter.label == 'old' and counter.seconds == seconds and counter.extra == 1)\n"
      "assert(counter.partner == game.last and counter.changed == changed)\n"
      "assert(game.loose.count == 15 and not game.last.heard)\n"
      "collectgarbage() game.loose:add(1) counter:add(1)\n"
      "assert(game.last.heard)");
}
END_TEST

static bool has_refused;

static bool call_refusing(const char *node, size_t first, size_t more) {
  wh_object game = {0};
  wh_value result = wh_nil();
  ck_assert_uint_eq(wh_games(fixture.engine, &game, 1), 1);
  fixture.refused_from = fixture.allocations + first;
  fixture.refused_to = fixture.refused_from + more;
  bool has_run = wh_invoke(fixture.engine, game, node, (wh_value[]){wh_string("a")}, 1, &result);
  has_refused = fixture.allocations >= fixture.refused_from;
  fixture.refused_to = 0;
  fixture_notes(&fixture);
  return has_run && result.type == WH_BOOLEAN && result.boolean;
}

static const size_t MORE_REFUSED[] = {1, SIZE_MAX / 2};

START_TEST(a_save_that_runs_out_of_memory_keeps_the_earlier_one) {
  size_t failures = 0;
  bool is_saved = false;
  for (size_t first = 1; !is_saved || has_refused; first++) {
    fixture_run(&fixture, "wh.reset() start(1) assert(game:save_checkpoint 'a') game.extra = true");
    is_saved = call_refusing("save_checkpoint", first, MORE_REFUSED[_i]);
    fixture_run(&fixture, "assert(game:load_checkpoint 'a' and whole_mark() == 1)");
    if (is_saved) fixture_run(&fixture, "assert(game.extra)");
    failures += !is_saved;
  }
  ck_assert_uint_gt(failures, 10);
}
END_TEST

// Past the point where the old world has ended, all that a load can do is to end the game.
START_TEST(a_load_that_runs_out_of_memory_leaves_no_game_half_loaded) {
  size_t first = 1;
  fixture_run(&fixture, "unchanged = 0");
  for (bool is_loaded = false; !is_loaded || has_refused; first++) {
    fixture_run(&fixture,
                "wh.reset() start(1) assert(game:save_checkpoint 'a')\n"
                "old = game.last game.mark = 2\n"
                "for _, pawn in ipairs(game:get_all_actors_of_class(Pawn)) do pawn.mark = 2 end");
    is_loaded = call_refusing("load_checkpoint", first, MORE_REFUSED[_i]);
    fixture_run(&fixture, "if game:is_valid() then\n"
                          "  assert(whole_mark() == (old:is_valid() and 2 or 1))\n"
                          "  unchanged = unchanged + game.mark - 1\n"
                          "end");
  }
  fixture_run(&fixture, "assert(whole_mark() == 1 and unchanged > 80, unchanged)");
}
END_TEST

// WH_STRESS=1 makes it 1,000 kills.
START_TEST(a_kill_at_any_moment_leaves_a_whole_checkpoint) {
  fixture_run(&fixture, "package.path = '" WH_SOURCE_DIR "/tests/support/?.lua'\n"
                        "folder = require 'files'.scratch() start(0, folder)\n"
                        "assert(game:save_checkpoint 'a')");
  for (long i = 0; i < (getenv("WH_STRESS") ? 1000 : 20); i++) {
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (!child) {
      fixture_run(&fixture, "for mark = 1, math.maxinteger do\n"
                            "  wh.reset() start(mark, folder) game:save_checkpoint 'a'\n"
                            "end");
    }
    nanosleep(&(struct timespec){.tv_nsec = i * 7919000 % 20000000}, NULL);
    ck_assert_int_eq(kill(child, SIGKILL), 0);
    waitpid(child, NULL, 0);
    fixture_run(&fixture,
                "assert(game:load_checkpoint 'a') latest = math.max(latest or 0, whole_mark())");
  }
  fixture_run(&fixture, "assert(latest > 0)");
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("checkpoints");
  TCase *tests = tcase_create("checkpoints");
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, a_c_class_is_saved_only_if_its_properties_are_its_state);
  tcase_add_loop_test(tests, a_save_that_runs_out_of_memory_keeps_the_earlier_one, 0, 2);
  tcase_add_loop_test(tests, a_load_that_runs_out_of_memory_leaves_no_game_half_loaded, 0, 2);
  tcase_add_test(tests, a_kill_at_any_moment_leaves_a_whole_checkpoint);
  suite_add_tcase(suite, tests);
  return suite;
}
