// C and Lua together.
#include "counter.h"
#include "fixture.h"

#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <sys/time.h>

static Fixture fixture;
static wh_engine *engine;
static wh_class *counter_class;

static void set_up(void) {
  fixture = (Fixture){0};
  wh_config config = fixture_config(&fixture);
  engine = fixture.engine = wh_open(&config);
  counter_class = wh_extend(engine, wh_builtin(engine, "Manager"), &COUNTER);
  fixture_run(&fixture,
              "wh, Counter = require 'worldhost', require 'Counter'\n"
              "function refused(f, words) assert(select(2, pcall(f)):find(words, 1, true)) end");
}

static void tear_down(void) { fixture_close(&fixture); }

static wh_object oldest_game(void) {
  wh_object game = {0};
  ck_assert(wh_games(engine, &game, 1));
  return game;
}

START_TEST(lua_overrides_a_c_class_and_c_reaches_the_override) {
  fixture_run(&fixture, "local Double = Counter:extend 'Double'\n"
                        "Double.defaults = { count = 100, own = 1 }\n"
                        "function Double:add(n) return Double.super.add(self, n * 2) end\n"
                        "function Double:slowly(text) self:delay(1) self:print_string(text) end\n"
                        "function Double:on_init() self.changed:bind(self, 'print_string') end\n"
                        "package.loaded.double = Double");
  wh_class *cls = wh_require_class(engine, "double");
  wh_object game = wh_new_game(
      engine, &(wh_game_options){.managers = (wh_class *[]){cls, NULL}, .save_dir = "."});
  wh_object manager = wh_get_manager(engine, game, "Counter");
  wh_value result;
  ck_assert(wh_invoke(engine, manager, "add", (wh_value[]){wh_integer(1)}, 1, &result));
  ck_assert(result.integer == 102 && ((Counter *)wh_data(manager, counter_class))->count == 102);
  ck_assert(
      wh_invoke_as(engine, counter_class, manager, "add", (wh_value[]){wh_integer(1)}, 1, NULL));
  ck_assert(wh_get(engine, manager, "own", &result) && result.integer == 1);
  ck_assert(!wh_invoke(engine, manager, "slowly", NULL, 0, NULL));
  ASSERT_HOLDS(wh_error(engine), "cannot wait");
  ck_assert(wh_start_task(engine, manager, "slowly", (wh_value[]){wh_string("late")}, 1) &&
            wh_advance(engine, game, 1));
  ASSERT_HOLDS(fixture_notes(&fixture), "102 103 late");
  ck_assert(!wh_require_class(engine, "string"));
}
END_TEST

START_TEST(properties_are_fields_that_outlast_their_object) {
  fixture_run(&fixture,
              "local game = wh.new_game { managers = { Counter } }\n"
              "local c = game:get_manager(Counter)\n"
              "c.label, c.partner, c.changed, c.plain = 'mine', game, wh.Event:new(), {}\n"
              "collectgarbage() collectgarbage()\n"
              "assert(c.changed:count() == 0 and c.partner == game and rawget(c, 'plain') and not "
              "rawget(c, 'label'))\n"
              "refused(function() c.count = 'x' end, 'count must be an integer')\n"
              "refused(function() Counter.add(game, 1) end, 'an instance of Counter')\n"
              "refused(function() c:add(-1) end, 'add: cannot add -1')\n"
              "local Bad = Counter:extend 'Bad' Bad.defaults = { ratio = true }\n"
              "refused(function() Bad:new() end, 'ratio must be a number')\n"
              "game:shutdown()\n"
              "assert(c.label == 'mine' and c.count == 10 and c.partner == nil)");
}
END_TEST

START_TEST(values_cross_both_ways) {
  fixture_run(&fixture,
              "local c = Counter:new()\n"
              "for _, v in ipairs { true, 1, 0.5, 'a\\0b', c, Counter, wh.Event:new() } do\n"
              "  assert(c:echo(1, 2, 3, 4, 5, 6, 7, 8, 9, v) == v)\n"
              "end\n"
              "refused(function() c:echo({}) end, 'no C form')");
  lua_State *L = wh_lua_state(engine);
  wh_value value;
  ck_assert(wh_push_value(engine, L, wh_class_value(counter_class)) &&
            wh_to_value(engine, L, -1, &value));
  ck_assert_ptr_eq(value.cls, counter_class);
  int top = lua_gettop(L);
  ck_assert(!wh_push_value(engine, L, (wh_value){.type = WH_OTHER}) && lua_gettop(L) == top);
}
END_TEST

START_TEST(an_engine_can_live_in_the_embedder_s_state) {
  Fixture guest = {0};
  wh_config config = fixture_config(&guest);
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  guest.engine = wh_open_in(L, &config);
  ck_assert_ptr_null(wh_open_in(L, NULL));
  ck_assert(wh_extend(guest.engine, wh_builtin(guest.engine, "Manager"), &COUNTER));
  fixture_run(&guest, "game = require('worldhost').new_game { managers = { require 'Counter' } }");
  wh_close(guest.engine);
  ASSERT_HOLDS(fixture_notes(&guest), "bye");
  fixture_run(&guest, "assert(not game:is_valid() and require('Counter'):new():add(1) == 11)");
  ck_assert_ptr_nonnull(wh_open_in(L, NULL));
  lua_close(L);
  ck_assert_uint_eq(guest.bytes, 0);
}
END_TEST

START_TEST(a_project_is_loaded_and_stepped) {
  ck_assert_int_eq(wh_load(engine, "/no/such", NULL), WH_UNREADABLE);
  wh_load_options options = {.no_save = true, .set = (const char *[]){"Score.goal=1", NULL}};
  ck_assert_int_eq(wh_load(engine, WH_SOURCE_DIR "/scripts/template", &options), WH_LOADED);
  ck_assert(wh_advance(engine, oldest_game(), 1));
  ASSERT_HOLDS(fixture_notes(&fixture), "Score: 1 You win");
  ck_assert(wh_reload(engine, WH_SOURCE_DIR "/scripts/template/managers/score.lua"));
}
END_TEST

static void interrupt(int number) {
  (void)number;
  wh_interrupt(engine);
}

START_TEST(an_embedder_can_interrupt_a_callback) {
  fixture_run(&fixture, "local game = wh.new_game {}\n"
                        "game:set_timer(0, function() while true do end end)\n"
                        "game:set_timer(0.1, game.print_string)");
  wh_object game = oldest_game();
  sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
  ck_assert(wh_advance(engine, game, 1));
  ASSERT_HOLDS(fixture_notes(&fixture), "interrupted by the host Hello");
  ck_assert_str_eq(wh_running_callback(engine).callback, "");
}
END_TEST

static void add_word(void *user, const char *text, size_t length) {
  strncat(user, text, length);
  strncat(user, " ", 2);
}

START_TEST(names_are_completed) {
  static const char *const CASES[][2] = {
      {"x = Coun", "Counter "},
      {"game:get_sc", "get_screen_messages "},
      {"Counter.changed:b", "bind broadcast "},
      {"wh.engine:create_world", "create_world create_world_context "},
      {"nothing.x", ""}};
  fixture_run(&fixture,
              "Counter = nil local M = wh.Manager:extend 'Counter'\n"
              "M.defaults = { changed = wh.Event:new() } wh.new_game { managers = { M } }");
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    char names[256] = "";
    ck_assert(wh_complete(engine, CASES[i][0], add_word, names));
    ck_assert_str_eq(names, CASES[i][1]);
  }
}
END_TEST

START_TEST(an_error_in_a_finalizer_is_logged) {
  fixture_run(
      &fixture,
      "warn '@on' setmetatable({}, { __gc = function() error 'boom' end }) collectgarbage()");
  ASSERT_HOLDS(fixture_notes(&fixture), "boom");
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("lua");
  TCase *tests = tcase_create("lua");
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, lua_overrides_a_c_class_and_c_reaches_the_override);
  tcase_add_test(tests, properties_are_fields_that_outlast_their_object);
  tcase_add_test(tests, values_cross_both_ways);
  tcase_add_test(tests, an_engine_can_live_in_the_embedder_s_state);
  tcase_add_test(tests, a_project_is_loaded_and_stepped);
  tcase_add_test(tests, an_embedder_can_interrupt_a_callback);
  tcase_add_test(tests, names_are_completed);
  tcase_add_test(tests, an_error_in_a_finalizer_is_logged);
  suite_add_tcase(suite, tests);
  return suite;
}
