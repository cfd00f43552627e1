// The one order of a table's keys.
#include "bindings/model/order.h"
#include "bindings/model/registered.h"
#include "bindings/module.h"

#include <check.h>
#include <lualib.h>

static int ordered_keys(lua_State *L) {
  push_ordered_keys(L, vm_find(L), 1);
  return 1;
}

static int give_name(lua_State *L) {
  set_registered(L, vm_find(L), 1, 2);
  return 1;
}

static const char PRELUDE[] =
    "function check(expected)\n"
    "  local set = {}\n"
    "  for i = #expected, 1, -1 do set[expected[i]] = true end\n"
    "  local keys = ordered_keys(set)\n"
    "  assert(#keys == #expected)\n"
    "  for i, key in ipairs(keys) do assert(key == expected[i], 'key ' .. i .. ' differs') end\n"
    "end";

static const char *const CASES[] = {
    "check {} check { 1, 2, 3 } check { 0, 1, 2, 4 }",

    "local max, min = math.maxinteger, math.mininteger\n"
    "check { -1 / 0, -2^64, min, min + 1, -1.5, -1, 0, 5e-324, 1, max - 1, max, 2^63, 1 / 0, '' }",

    "check { '', '\\0', 'A', 'a', 'a\\0', 'abcdefgh', 'abcdefgh\\0', 'abcdefghi', 'é', false, true "
    "}",

    "local keys = {}\n"
    "for i = 1, 1000 do keys[i] = ('a shared start %04d'):format(i) end\n"
    "check(keys)",

    "local B, A = wh.Object:extend 'B', wh.Object:extend 'A'\n"
    "local b0, a0, a1, old, young = B:new(), A:new(), A:new(), B:new(), A:new()\n"
    "b0:destroy() a1:destroy() a0:destroy()\n"
    "check { true, old, young, a0, a1, b0, A, give_name('Ab', {}), B, give_name('C', print), {} }",
};

START_TEST(keys_come_in_order) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "wh", luaopen_worldhost, true);
  lua_register(L, "ordered_keys", ordered_keys);
  lua_register(L, "give_name", give_name);
  bool failed = luaL_dostring(L, PRELUDE) || luaL_dostring(L, CASES[_i]);
  ck_assert_msg(!failed, "%s", lua_tostring(L, -1));
  lua_close(L);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("order");
  TCase *tests = tcase_create("order");
  tcase_add_loop_test(tests, keys_come_in_order, 0, COUNT_OF(CASES));
  suite_add_tcase(suite, tests);
  return suite;
}
