// Data tables under the C API: after a check, and when memory runs out.
#include "fixture.h"

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>
#include <worldhost/lua.h>

#include <lauxlib.h>

static char folder[] = "/tmp/worldhost-sheets-XXXXXX";

static const char *path_of(const char *file) {
  static char path[sizeof folder + 32];
  (void)snprintf(path, sizeof path, "%s/%s", folder, file);
  return path;
}

static void write_file(const char *file, const char *text) {
  FILE *out = fopen(path_of(file), "w");
  ck_assert(out && fputs(text, out) >= 0 && !fclose(out));
}

static void make_project(void) {
  ck_assert(mkdtemp(folder));
  write_file("game.lua",
             "local wh = require 'worldhost'\n"
             "Items = wh.data_table('items.csv', { price = 'integer', next = 'self[]' })\n"
             "local a, next = Items.a, Items.a.next\n"
             "function state() return #Items .. ' ' .. a.price .. ' ' .. next[1].key end\n"
             "return wh.GameInstance:extend 'Game'");
}

static void remove_project(void) {
  unlink(path_of("game.lua"));
  unlink(path_of("items.csv"));
  rmdir(folder);
}

static const char *state_of(wh_engine *engine) {
  ck_assert(!luaL_dostring(wh_lua_state(engine), "return state()"));
  return lua_tostring(wh_lua_state(engine), -1);
}

static wh_engine *open_engine(Fixture *fixture) {
  wh_config config = fixture_config(fixture);
  return fixture->engine = wh_open(&config);
}

static wh_load_result load(wh_engine *engine) {
  return wh_load(engine, folder, &(wh_load_options){.no_save = true});
}

static void ignore_fault(void *user, const char *text, size_t length) {
  (void)user, (void)text, (void)length;
}

START_TEST(a_sheet_that_check_let_through_starts_no_game) {
  Fixture fixture = {0};
  wh_engine *engine = open_engine(&fixture);
  write_file("items.csv", "id,price,next\na,1S,a");
  ck_assert_int_eq(wh_check(engine, folder, ignore_fault, NULL), WH_SCRIPT_FAILED);
  ck_assert_int_eq(load(engine), WH_SCRIPT_FAILED);
  ASSERT_HOLDS(wh_error(engine), "items.csv:2: column 2 (price)");
  write_file("items.csv", "id,price,next\na,15,a");
  ck_assert_int_eq(load(engine), WH_LOADED);
  ck_assert_str_eq(state_of(engine), "1 15 a");
  fixture_close(&fixture);
}
END_TEST

START_TEST(a_reload_with_no_memory_changes_nothing) {
  bool is_reloaded = false;
  size_t allowed = 0;
  for (; !is_reloaded; allowed++) {
    Fixture fixture = {0};
    wh_engine *engine = open_engine(&fixture);
    write_file("items.csv", "id,price,next\na,1,b\nb,2,");
    ck_assert_int_eq(load(engine), WH_LOADED);
    write_file("items.csv", "id,price,next\na,5,c\nc,2,\nd,3,a|c");
    fixture.refused_from = fixture.allocations + 1 + allowed;
    fixture.refused_to = SIZE_MAX;
    is_reloaded = wh_reload(engine, path_of("items.csv"));
    fixture.refused_from = SIZE_MAX;
    ck_assert_str_eq(state_of(engine), is_reloaded ? "3 5 c" : "2 1 b");
    fixture_close(&fixture);
  }
  ck_assert_uint_gt(allowed, 20);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("sheets");
  TCase *tests = tcase_create("sheets");
  tcase_add_unchecked_fixture(tests, make_project, remove_project);
  tcase_add_test(tests, a_sheet_that_check_let_through_starts_no_game);
  tcase_add_test(tests, a_reload_with_no_memory_changes_nothing);
  suite_add_tcase(suite, tests);
  return suite;
}
