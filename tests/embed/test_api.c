// The C API. Each test runs without Lua, and then with it.
#include "counter.h"
#include "fixture.h"

static Fixture fixture;
static wh_engine *engine;
static wh_class *counter_class;
static wh_object game, counter;

#define ASSERT_NOTES(expected) ck_assert(!strcmp(fixture_notes(&fixture), expected))
#define ASSERT_REFUSED(call, words)                                                                \
  do {                                                                                             \
    ck_assert(!(call));                                                                            \
    ASSERT_HOLDS(wh_error(engine), words);                                                         \
  } while (0)

static wh_class *extend(const char *parent, const wh_class_spec *spec) {
  wh_class *cls = wh_extend(engine, wh_builtin(engine, parent), spec);
  ck_assert_msg(cls, "%s", wh_error(engine));
  return cls;
}

static void start(int with_lua) {
  fixture = (Fixture){0};
  wh_config config = fixture_config(&fixture);
  engine = fixture.engine = with_lua ? wh_open(&config) : wh_open_without_lua(&config);
  counter_class = extend("Manager", &COUNTER);
  game = wh_new_game(
      engine, &(wh_game_options){.managers = (wh_class *[]){counter_class, NULL}, .fps = 10});
  counter = wh_get_manager(engine, game, "Counter");
  ck_assert(wh_is_a(counter, counter_class));
}

static void finish(void) { fixture_close(&fixture); }

static wh_value get(wh_object object, const char *name) {
  wh_value value;
  ck_assert(wh_get(engine, object, name, &value));
  return value;
}

START_TEST(a_manager_in_c_ticks_and_shuts_down) {
  start(_i);
  ck_assert(wh_advance(engine, game, 1) && wh_step(engine, game, 0.5) && wh_step(engine, game, 0));
  ck_assert_double_eq_tol(((Counter *)wh_data(counter, counter_class))->seconds, 1.6, 1e-9);
  wh_game_status status;
  ck_assert(wh_game_status_of(engine, game, &status));
  ck_assert(status.frames == 12 && status.uptime == 1.6 && !status.is_idle);
  ck_assert(wh_set_paused(engine, counter, true) && wh_game_status_of(engine, game, &status));
  ck_assert(status.is_paused && status.is_idle);
  ck_assert(!strcmp(wh_name(engine, counter), "Counter_0") &&
            !strcmp(wh_class_name(engine, game), "GameInstance"));
  ck_assert(wh_quit(engine, counter, 4));
  ASSERT_NOTES("bye");
  ck_assert(!wh_is_valid(counter) && !wh_data(counter, counter_class) &&
            !wh_games(engine, NULL, 0));
  ck_assert_int_eq(wh_engine_status_of(engine).quit_code, 4);
  ASSERT_REFUSED(wh_step(engine, game, 0), "destroyed");
}
END_TEST

START_TEST(properties_are_typed) {
  start(_i);
  ck_assert(wh_set(engine, counter, "count", wh_number(3)) &&
            wh_set(engine, counter, "ratio", wh_integer(2)) &&
            wh_set(engine, counter, "total", wh_integer(INT64_MAX)) &&
            wh_set(engine, counter, "is_on", wh_boolean(true)) &&
            wh_set(engine, counter, "label", wh_string("1234567")) &&
            wh_set(engine, counter, "partner", wh_object_value(game)));
  ck_assert(get(counter, "count").integer == 3 && get(counter, "ratio").number == 2 &&
            get(counter, "total").integer == INT64_MAX && get(counter, "is_on").boolean &&
            get(counter, "label").length == 7 &&
            get(counter, "partner").object.serial == game.serial);
  ck_assert(wh_set(engine, counter, "partner", wh_nil()) && get(counter, "partner").type == WH_NIL);
  ASSERT_REFUSED(wh_set(engine, counter, "count", wh_number(0.5)), "must be an integer");
  ASSERT_REFUSED(wh_set(engine, counter, "count", wh_integer(INT64_MAX)), "does not fit");
  ASSERT_REFUSED(wh_set(engine, counter, "label", wh_string("12345678")), "does not fit");
  ASSERT_REFUSED(wh_set(engine, counter, "seconds", wh_number(1)), "read-only");
  ck_assert_int_eq(wh_set(engine, counter, "other", wh_integer(1)), _i);
}
END_TEST

START_TEST(methods_return_values_and_errors) {
  start(_i);
  wh_value result;
  ck_assert(wh_invoke(engine, counter, "add", (wh_value[]){wh_integer(2)}, 1, &result) &&
            result.integer == 12);
  ck_assert(wh_invoke(engine, counter, "echo", (wh_value[]){wh_string("hi")}, 1, &result) &&
            !strcmp(result.string, "hi"));
  ck_assert(
      wh_invoke_as(engine, wh_builtin(engine, "Manager"), counter, "on_shutdown", NULL, 0, NULL));
  ASSERT_REFUSED(wh_invoke(engine, counter, "add", NULL, 0, NULL), "argument 1 must be an integer");
  ASSERT_REFUSED(wh_invoke(engine, counter, "nope", NULL, 0, NULL), "no method 'nope'");
  ASSERT_REFUSED(wh_invoke_as(engine, counter_class, game, "add", NULL, 0, NULL), "not a Counter");
  ASSERT_NOTES("");
  ck_assert(wh_start_task(engine, counter, "add", (wh_value[]){wh_integer(-1)}, 1));
  ASSERT_HOLDS(fixture_notes(&fixture), "cannot add -1");
  ck_assert_uint_eq(wh_engine_status_of(engine).errors, 1);
}
END_TEST

START_TEST(timers_and_bindings_end_with_their_owner) {
  start(_i);
  wh_object owner = wh_new(engine, wh_builtin(engine, "Object"), game, "Owner");
  wh_event changed = get(counter, "changed").event;
  wh_timer timer;
  ck_assert(
      wh_set_timer(engine, owner, (wh_timer_options){.seconds = 1, .loop = true}, print_user,
                   "loop", NULL) &&
      wh_set_timer(engine, owner, (wh_timer_options){.seconds = 1}, print_user, "once", NULL) &&
      wh_set_timer(engine, owner, (wh_timer_options){.seconds = 1}, print_user, "never", &timer));
  wh_clear_timer(engine, timer);
  wh_clear_timer(engine, timer);
  static char heard[] = "heard";
  for (int i = 0; i < 2; i++) ck_assert(wh_bind(engine, changed, owner, print_user, heard));
  ck_assert(wh_bind(engine, changed, game, print_user, "unbound"));
  wh_unbind(engine, changed, game);
  for (int i = 0; i < 2; i++) {
    ck_assert(wh_advance(engine, game, 2) && wh_broadcast(engine, changed, NULL, 0));
    ck_assert(wh_destroy(engine, owner));
  }
  ASSERT_NOTES("loop once loop heard");
  ASSERT_REFUSED(wh_broadcast(engine, (wh_event){0}, NULL, 0), "null");
}
END_TEST

static bool print_reason(wh_call *call) {
  return wh_print(call->engine, call->self, call->args[0].string, NULL);
}

static void count_release(void *data, void *user) { *(int *)user += *(int32_t *)data; }

START_TEST(actors_are_spawned_listed_and_ended_by_travel) {
  static int released;
  static const wh_method METHODS[] = {{"on_end_play", print_reason}, {0}};
  static const wh_property PROPERTIES[] = {{"hp", WH_INTEGER, 0, 4, false}, {0}};
  static const wh_class_spec PAWN = {
      "Pawn", METHODS, PROPERTIES, 4, .release = count_release, .user = &released};
  static const wh_class_spec CAVE = {.name = "Cave"};
  start(_i);
  released = 0;
  wh_class *pawn = extend("Actor", &PAWN);
  game =
      wh_new_game(engine, &(wh_game_options){.levels = (wh_class *[]){extend("World", &CAVE), NULL},
                                             .level = "Cave"});
  wh_object actor = wh_spawn(engine, game, pawn, (wh_field[]){{"hp", wh_integer(7)}}, 1);
  ASSERT_REFUSED(wh_spawn(engine, game, pawn, (wh_field[]){{"hp", wh_string("")}}, 1).record, "hp");
  wh_object part = wh_spawn(engine, actor, wh_builtin(engine, "ActorComponent"), NULL, 0);
  wh_object listed;
  ck_assert(wh_actors(engine, part, NULL, &listed, 1) == 1 && listed.serial == actor.serial);
  ck_assert(wh_game(engine, part).serial == game.serial &&
            !strcmp(wh_name(engine, wh_world(engine, part)), "Cave"));
  ASSERT_REFUSED(wh_open_level(engine, game, "Moon"), "Moon");
  ck_assert(wh_open_level(engine, game, "Cave") && wh_step(engine, game, 0));
  ASSERT_NOTES("level_transition");
  ck_assert(released == 7 && !wh_is_valid(part));
}
END_TEST

START_TEST(screen_messages_keep_their_colours) {
  start(_i);
  ck_assert(
      wh_print(engine, game, "a", &(wh_print_options){.color = wh_string("red"), .no_log = true}) &&
      wh_print(engine, game, "b", &(wh_print_options){.color = wh_integer(7), .duration = 5}));
  wh_message messages[2];
  ck_assert(wh_screen_messages(engine, game, messages, 2) == 2);
  ck_assert(!strcmp(messages[0].color.string, "red") && messages[1].color.integer == 7);
  ck_assert(wh_advance(engine, game, 2) && wh_screen_messages(engine, game, NULL, 0) == 1);
  ASSERT_REFUSED(wh_print(engine, game, "", &(wh_print_options){.color = wh_boolean(true)}),
                 "color");
}
END_TEST

static bool answer_partner(wh_call *call) {
  return wh_return(call, wh_object_value(*(wh_object *)call->user));
}

START_TEST(a_node_in_c_follows_an_override_in_c) {
  static wh_object answer;
  static const wh_method NODES[] = {{"greet", print_user}, {0}};
  static const wh_method METHODS[] = {{"get_world", answer_partner}, {0}};
  static const wh_class_spec HELPER = {"Helper", METHODS, .user = &answer};
  start(_i);
  ck_assert(wh_add_library(engine, "Greetings", NODES, "old") &&
            wh_add_library(engine, "Greetings", NODES, "hello"));
  ASSERT_REFUSED(wh_add_library(engine, "Other", NODES, NULL), "Greetings");
  wh_object helper = wh_new(engine, extend("Object", &HELPER), (wh_object){0}, NULL);
  answer = (wh_object){0};
  ASSERT_REFUSED(wh_invoke(engine, helper, "greet", NULL, 0, NULL), "no world");
  answer = game;
  ASSERT_REFUSED(wh_world(engine, helper).record, "must return a world");
  answer = wh_world(engine, game);
  wh_object manager = wh_new(engine, wh_builtin(engine, "Manager"), (wh_object){0}, NULL);
  ck_assert(wh_initialize(engine, manager, helper) &&
            wh_invoke(engine, manager, "greet", NULL, 0, NULL));
  ASSERT_NOTES("hello");
}
END_TEST

START_TEST(a_spec_s_rules_are_inherited) {
  static const wh_method METHODS[] = {{"on_tick", print_user}, {0}};
  static const char *const NEEDS[] = {"Counter", NULL};
  static const wh_class_spec PARENT = {"Parent",
                                       METHODS,
                                       .user = "tick",
                                       .depends_on = NEEDS,
                                       .world_scoped = true,
                                       .tick_interval = 1,
                                       .tick_when_paused = true};
  static const wh_class_spec CHILD = {.name = "Child"};
  start(_i);
  wh_class *child = wh_extend(engine, extend("Manager", &PARENT), &CHILD);
  ASSERT_REFUSED(
      wh_new_game(engine, &(wh_game_options){.managers = (wh_class *[]){child, NULL}}).record,
      "depends on Counter");
  wh_object added;
  ck_assert(wh_add_manager(engine, game, child, &added) && wh_set_paused(engine, added, true));
  ck_assert(wh_advance(engine, game, 2));
  ASSERT_NOTES("tick tick");
}
END_TEST

START_TEST(mistakes_are_refused) {
  start(_i);
  wh_class *actor = wh_builtin(engine, "Actor");
  ASSERT_REFUSED(wh_builtin(engine, "Pawn"), "Pawn");
  ASSERT_REFUSED(wh_extend(engine, NULL, &COUNTER), "parent");
  ASSERT_REFUSED(wh_extend(engine, counter_class, &(wh_class_spec){"Small", .data_size = 1}),
                 "must start with");
  ASSERT_REFUSED(
      wh_extend(engine, actor, &(wh_class_spec){"Bare", .properties = COUNTER.properties}),
      "outside the data");
  ASSERT_REFUSED(wh_new(engine, actor, game, NULL).record, "does not extend");
  ASSERT_REFUSED(wh_spawn(engine, game, NULL, NULL, 0).record, "NULL");
  ASSERT_REFUSED(wh_step(engine, counter, 0), "does not extend GameInstance");
  ASSERT_REFUSED(wh_print(engine, (wh_object){0}, "", NULL), "null");
  ASSERT_REFUSED(wh_get_manager(engine, game, "Gone").record, "Counter");
  ASSERT_REFUSED(wh_new_game(engine, &(wh_game_options){.fps = -1}).record, "fps");
  ck_assert_uint_eq(wh_games(engine, NULL, 0), 1);
  if (!_i) ASSERT_REFUSED(wh_reload(engine, "a.lua"), "needs an engine with Lua");
  if (!_i) ASSERT_REFUSED(wh_new_game(engine, &(wh_game_options){.save_dir = "."}).record, "Lua");
}
END_TEST

static bool give_title(wh_call *call) { return wh_return(call, wh_string("credits")); }

static bool ask_for_title(wh_call *call) {
  return wh_invoke(call->engine, call->self, "title", NULL, 0, &(wh_value){0});
}

static bool echo_and_quit(wh_call *call) {
  return ask_for_title(call) && wh_quit(call->engine, call->self, 0) &&
         wh_return(call, call->args[0]);
}

START_TEST(a_string_outlasts_the_callbacks_of_the_next_call) {
  static const wh_method METHODS[] = {
      {"title", give_title}, {"on_shutdown", ask_for_title}, {"finish", echo_and_quit}, {0}};
  static const wh_class_spec MATCH = {.name = "Match", .methods = METHODS};
  start(_i);
  wh_object match = wh_new_game(
      engine, &(wh_game_options){.cls = extend("GameInstance", &MATCH), .name = "final"});
  wh_value name = wh_string(wh_name(engine, match));
  wh_value result;
  ck_assert(wh_invoke(engine, match, "finish", &name, 1, &result) && !wh_is_valid(match));
  ck_assert_str_eq(result.string, "final");
}
END_TEST

static bool count_and_destroy(wh_call *call) {
  wh_destroy_event(call->engine, call->args[0].event);
  return ++*(int *)call->user;
}

START_TEST(a_destroyed_event_gives_its_memory_back) {
  start(_i);
  int calls = 0;
  size_t early = 0;
  wh_event event = {0};
  for (int i = 1; i <= 20000; i++) {
    event = wh_new_event(engine, game);
    wh_value value = wh_event_value(event);
    ck_assert(wh_bind(engine, event, game, count_and_destroy, &calls) &&
              wh_bind(engine, event, counter, count_and_destroy, &calls) &&
              wh_broadcast(engine, event, &value, 1));
    if (i == 2000) early = fixture.bytes;
  }
  ck_assert_int_eq(calls, 20000);
  ck_assert_uint_lt(fixture.bytes, early + (512 << 10));
  wh_destroy_event(engine, event);
  ASSERT_REFUSED(wh_broadcast(engine, event, NULL, 0), "gone");
}
END_TEST

START_TEST(both_engines_take_the_same_library_names) {
  static const wh_method OWN[] = {{"destroy", give_title}, {0}};
  static const wh_method HOOK[] = {{"on_tick", give_title}, {0}};
  start(_i);
  ASSERT_REFUSED(wh_add_library(engine, "Hooks", HOOK, NULL), "on_tick");
  wh_value result;
  ck_assert(wh_add_library(engine, "Demolition", OWN, NULL) &&
            wh_invoke(engine, counter, "destroy", NULL, 0, &result));
  ck_assert_str_eq(result.string, "credits");
}
END_TEST

Suite *make_suite(void) {
  const TTest *all[] = {a_manager_in_c_ticks_and_shuts_down,
                        properties_are_typed,
                        methods_return_values_and_errors,
                        timers_and_bindings_end_with_their_owner,
                        actors_are_spawned_listed_and_ended_by_travel,
                        screen_messages_keep_their_colours,
                        a_node_in_c_follows_an_override_in_c,
                        a_spec_s_rules_are_inherited,
                        mistakes_are_refused,
                        a_string_outlasts_the_callbacks_of_the_next_call,
                        a_destroyed_event_gives_its_memory_back,
                        both_engines_take_the_same_library_names};
  Suite *suite = suite_create("api");
  TCase *tests = tcase_create("api");
  tcase_add_checked_fixture(tests, NULL, finish);
  for (size_t i = 0; i < sizeof all / sizeof *all; i++) tcase_add_loop_test(tests, all[i], 0, 2);
  suite_add_tcase(suite, tests);
  return suite;
}
