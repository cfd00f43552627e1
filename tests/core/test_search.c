// Every row of the world search, with no Lua.
#include "fake_runner.h"

static World *override_answer;

static World *world_of(Object *object) {
  World *world = NULL;
  ck_assert(search_world(engine, object, &world, NULL));
  World *quick = class_has_hook(object->cls, GET_WORLD) ? NULL : search_quickly(object);
  ck_assert(!quick || quick == world);
  return world;
}

static Object *owned_by(Object *owner) {
  Object *manager = fake_plain(KIND_MANAGER, NULL);
  ck_assert(manager_initialize(engine, (Manager *)manager, owner));
  return manager;
}

static World *world_in_context(WorldType type) {
  World *world = world_make(engine, engine->builtin[KIND_WORLD], type, "World", 0);
  ck_assert(context_set_world(engine, context_new(engine, type), world));
  return world;
}

static void answer(Call *call) { call->answer = override_answer; }

START_TEST(each_kind_finds_its_world_and_gives_it_to_a_manager) {
  fake_game(NULL);
  Game *game = fake_game(NULL);
  World *world = game_world(game);
  Object *actor = fake_plain(KIND_ACTOR, &world->object);
  Object *objects[] = {&world->object, actor, fake_plain(KIND_COMPONENT, actor), &game->object,
                       fake_plain(KIND_OBJECT, actor)};
  ck_assert_ptr_eq(world_of(objects[_i]), world);
  ck_assert_ptr_eq(world_of(owned_by(objects[_i])), world);
}
END_TEST

START_TEST(a_lone_object_and_a_new_game_have_none_and_no_fallback) {
  fake_game(NULL);
  Object *lone = fake_plain(_i ? KIND_GAME : KIND_OBJECT, NULL);
  ck_assert_ptr_null(world_of(lone));
  ck_assert_ptr_null(world_of(owned_by(lone)));
  ck_assert_ptr_null(search_required_world(engine, lone));
  ASSERT_FAILURE("no world");
}
END_TEST

START_TEST(an_owner_without_a_world_is_followed_by_its_outer) {
  Game *game = fake_game(NULL);
  ck_assert_ptr_eq(world_of(owned_by(fake_plain(KIND_GAME, &game->object))), game_world(game));
}
END_TEST

START_TEST(an_actor_without_a_world_is_not) {
  script = answer;
  override_answer = NULL;
  World *world = game_world(fake_game(NULL));
  Object *actor = fake_object(fake_class(KIND_ACTOR, "Lost", 1U << GET_WORLD), &world->object);
  ck_assert_ptr_null(world_of(owned_by(actor)));
}
END_TEST

START_TEST(the_fallback_is_the_oldest_game_context_with_a_world) {
  for (WorldType type = WORLD_NONE; type < WORLD_TYPE_COUNT; type++) {
    if (type != WORLD_GAME) world_in_context(type);
  }
  context_new(engine, WORLD_GAME);
  ck_assert_ptr_null(world_of(owned_by(NULL)));
  World *first = world_in_context(WORLD_GAME);
  Object *actor = fake_plain(KIND_ACTOR, &world_in_context(WORLD_GAME)->object);
  Object *orphan = owned_by(actor);
  ck_assert_ptr_eq(world_of(owned_by(NULL)), first);
  ck_assert_ptr_ne(world_of(orphan), first);
  object_destroy(engine, actor);
  ck_assert_ptr_eq(world_of(orphan), first);
}
END_TEST

START_TEST(an_override_is_followed_through_outers_and_owners) {
  script = answer;
  override_answer = world_in_context(WORLD_EDITOR);
  Object *helper = fake_object(fake_class(KIND_OBJECT, "Helper", 1U << GET_WORLD), NULL);
  ck_assert_ptr_eq(world_of(owned_by(fake_plain(KIND_OBJECT, helper))), override_answer);
}
END_TEST

START_TEST(a_cycle_is_refused) {
  Object *first = owned_by(NULL);
  ck_assert(!manager_initialize(engine, (Manager *)first, owned_by(first)));
  ASSERT_FAILURE("cycle");
  ck_assert_ptr_null(((Manager *)first)->owner.record);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("search");
  TCase *tests = fake_test_case(suite, "search");
  tcase_add_loop_test(tests, each_kind_finds_its_world_and_gives_it_to_a_manager, 0, 5);
  tcase_add_loop_test(tests, a_lone_object_and_a_new_game_have_none_and_no_fallback, 0, 2);
  tcase_add_test(tests, an_owner_without_a_world_is_followed_by_its_outer);
  tcase_add_test(tests, an_actor_without_a_world_is_not);
  tcase_add_test(tests, the_fallback_is_the_oldest_game_context_with_a_world);
  tcase_add_test(tests, an_override_is_followed_through_outers_and_owners);
  tcase_add_test(tests, a_cycle_is_refused);
  return suite;
}
