// The order of a game's callbacks, with no Lua.
#include "fake_runner.h"

#define LIFE (1U << ON_INIT | 1U << ON_SHUTDOWN)

static Game *game;
static Event *event;

static Object *spawn(uint32_t hooks) {
  return fake_object(fake_class(KIND_ACTOR, "Pawn", hooks), &game_world(game)->object);
}

static void set_timer(Object *owner, double seconds, bool loop, Cell label) {
  ck_assert(timer_set(engine, &(TimerHandle){0}, owner, game, seconds, (TimerOptions){.loop = loop},
                      label));
}

START_TEST(managers_start_by_dependency_and_stop_in_reverse) {
  Class *needy = fake_class(KIND_MANAGER, "A", LIFE);
  class_add_dependency(engine, needy, fake_class(KIND_MANAGER, "Z", LIFE), NULL);
  game = fake_game((Class *[]){needy, fake_class(KIND_MANAGER, "B", LIFE), NULL});
  spawn(1U << ON_END_PLAY);
  object_destroy(engine, &game->object);
  ASSERT_NOTES("Z_0.on_init A_0.on_init B_0.on_init Pawn_0.on_end_play B_0.on_shutdown "
               "A_0.on_shutdown Z_0.on_shutdown");
  ck_assert(list_is_empty(&engine->context_list));
}
END_TEST

START_TEST(a_missing_dependency_starts_nothing) {
  Class *needy = fake_class(KIND_MANAGER, "A", LIFE);
  class_add_dependency(engine, needy, NULL, "Gone");
  ck_assert_ptr_null(fake_game((Class *[]){needy, NULL}));
  ASSERT_FAILURE("A depends on Gone");
  ASSERT_NOTES("");
}
END_TEST

START_TEST(a_frame_ticks_and_then_fires_by_deadline) {
  game = fake_game(NULL);
  Object *pawn = spawn(1U << ON_TICK);
  set_timer(pawn, 0.5, false, 1);
  set_timer(pawn, 0.2, true, 2);
  set_timer(pawn, 0.4, false, 3);
  game_step(engine, game, 0.5);
  ASSERT_NOTES("Pawn_0.on_tick Pawn_0.timer2 Pawn_0.timer2 Pawn_0.timer3 Pawn_0.timer1");
  ck_assert(!game_is_idle(game));
  object_destroy(engine, pawn);
  ck_assert(game_is_idle(game));
}
END_TEST

static void wait_once(Call *call) {
  script = NULL;
  ck_assert(task_wait(engine, call,
                      &(Wait){WAIT_FOR, call->object, &game->clock, to_units(1), .arm_count = 2}));
  ck_assert(task_add_event(engine, call->task, 1, event));
}

START_TEST(a_wait_ends_by_its_event_its_deadline_or_its_owner) {
  game = fake_game(NULL);
  event = event_new(engine, 0);
  script = wait_once;
  Object *pawn = spawn(1U << ON_BEGIN_PLAY);
  ASSERT_NOTES("Pawn_0.on_begin_play");
  if (_i == 0) event_broadcast(engine, event, NULL);
  if (_i == 1) game_advance(engine, game, 1);
  if (_i == 2) object_destroy(engine, pawn);
  ASSERT_NOTES(_i == 2 ? "Pawn_0.cancelled wait" : "Pawn_0.on_begin_play");
  event_broadcast(engine, event, NULL);
  game_advance(engine, game, 2);
  ASSERT_NOTES("");
}
END_TEST

START_TEST(travel_ends_the_old_world_and_keeps_the_managers) {
  game = fake_game((Class *[]){fake_class(KIND_MANAGER, "Keeper", 1U << ON_WORLD_CHANGED), NULL});
  set_timer(spawn(1U << ON_END_PLAY), 0, false, 1);
  set_timer(&game->object, 0, false, 2);
  game_open_level(engine, game, fake_class(KIND_WORLD, "Cave", 1U << ON_BEGIN_PLAY), 0);
  game_step(engine, game, 0.1);
  ASSERT_NOTES(
      "Pawn_0.on_end_play Cave.on_begin_play Keeper_0.on_world_changed GameInstance_0.timer2");
}
END_TEST

START_TEST(a_reference_never_comes_to_mean_another_object) {
  game = fake_game(NULL);
  Object *first = spawn(0);
  Ref ref = ref_to(first);
  object_destroy(engine, first);
  ck_assert_ptr_eq(spawn(0), first);
  ck_assert_ptr_null(ref_get(ref));
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("games");
  TCase *tests = fake_test_case(suite, "games");
  tcase_add_test(tests, managers_start_by_dependency_and_stop_in_reverse);
  tcase_add_test(tests, a_missing_dependency_starts_nothing);
  tcase_add_test(tests, a_frame_ticks_and_then_fires_by_deadline);
  tcase_add_loop_test(tests, a_wait_ends_by_its_event_its_deadline_or_its_owner, 0, 3);
  tcase_add_test(tests, travel_ends_the_old_world_and_keeps_the_managers);
  tcase_add_test(tests, a_reference_never_comes_to_mean_another_object);
  return suite;
}
