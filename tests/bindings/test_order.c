// The one order of a table's keys.
#include "bindings/model/order.h"
#include "bindings/model/registered.h"
#include "bindings/module.h"

#include <check.h>
#include <lualib.h>
#include <worldhost/lua.h>

static int ordered_keys(lua_State *L) {
  push_ordered_keys(L, vm_find(L), 1);
  return 1;
}

static int give_name(lua_State *L) {
  set_registered(L, vm_find(L), 1, 2);
  return 1;
}

static int skip_serials(lua_State *L) {
  vm_find(L)->engine.last_serial += (uint64_t)lua_tointeger(L, 1);
  return 0;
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
    "check { true, b0, a0, a1, old, young, A, give_name('Ab', {}), B, give_name('C', print), {} }",

    "local objects = {}\n"
    "for i = 1, 40 do objects[i] = wh.Object:new() skip_serials(1 << i) end\n"
    "for i = 40, 1, -3 do objects[i]:destroy() end\n"
    "check(objects) assert(objects[40]:get_name() == 'Object_39')",
};

START_TEST(keys_come_in_order) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "wh", luaopen_worldhost, true);
  lua_register(L, "ordered_keys", ordered_keys);
  lua_register(L, "give_name", give_name);
  lua_register(L, "skip_serials", skip_serials);
  bool failed = luaL_dostring(L, PRELUDE) || luaL_dostring(L, CASES[_i]);
  ck_assert_msg(!failed, "%s", lua_tostring(L, -1));
  lua_close(L);
}
END_TEST

START_TEST(an_embedder_may_keep_luas_order) {
  wh_engine *engine = wh_open(&(wh_config){.keep_lua_order = _i});
  lua_State *L = wh_lua_state(engine);
  ck_assert(!luaL_dostring(L, "local before = pairs {} == next\n"
                              "require 'worldhost' return before, pairs {} == next"));
  ck_assert(lua_toboolean(L, -2) == _i && lua_toboolean(L, -1) == _i);
  wh_close(engine);
}
END_TEST

START_TEST(it_is_too_late_once_the_module_is_loaded) {
  lua_State *L = luaL_newstate();
  luaL_requiref(L, "wh", luaopen_worldhost, true); // with no standard library to change
  ck_assert_ptr_null(wh_open_in(L, &(wh_config){.keep_lua_order = true}));
  lua_close(L);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("order");
  TCase *tests = tcase_create("order");
  tcase_add_loop_test(tests, keys_come_in_order, 0, COUNT_OF(CASES));
  tcase_add_loop_test(tests, an_embedder_may_keep_luas_order, 0, 2);
  tcase_add_test(tests, it_is_too_late_once_the_module_is_loaded);
  suite_add_tcase(suite, tests);
  return suite;
}
