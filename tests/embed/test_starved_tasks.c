// Refuses each allocation of a script in turn, twice since Lua tries again after collecting. What
// that leaves half made must not harm what comes after.
#include "fixture.h"

#include <lauxlib.h>

#define WITH_GAME "local wh = require 'worldhost' local game = wh.new_game { quiet = true } "

typedef struct Scenario {
  const char *set_up; // returns the function that is starved
  const char *afterwards;
} Scenario;

// Each level of arms takes one more coroutine, so some are made just as the cells run out.
#define NESTED_ARMS                                                                                \
  WITH_GAME "function dive(self, depth) "                                                          \
            "  return depth == 0 or self:wait_all { function() dive(self, depth - 1) end } end "   \
            "function nest() game:start_task(dive, 20) end "

static const Scenario SCENARIOS[] = {
    {NESTED_ARMS "return nest", "collectgarbage() nest()"},
    {NESTED_ARMS "game:set_timer(1, print) return nest", "collectgarbage() nest()"},
    // A reload looks through every stack, and this one keeps a closure that has no upvalues yet.
    {"path = os.tmpname() "
     "function edit(n) io.open(path, 'w'):write('return { f = function() return ', n, ' end }')"
     "  :close() end "
     "edit(1) package.path = path require 'module' "
     "kept = coroutine.create(function(a, b) return function() return a, b end end) "
     "return function() coroutine.resume(kept) end",
     "edit(2) assert(require('worldhost').reload(path)) os.remove(path)"},
};

// False once the script is over before the refusal comes.
static bool starve(const Scenario *scenario, size_t granted) {
  Fixture fixture = {0};
  wh_config config = fixture_config(&fixture);
  fixture.engine = wh_open(&config);
  lua_State *L = wh_lua_state(fixture.engine);
  ck_assert_msg(!luaL_dostring(L, "require 'worldhost'") && !luaL_dostring(L, scenario->set_up),
                "%s", lua_tostring(L, -1));
  fixture.refused_from = fixture.allocations + granted + 1;
  fixture.refused_to = fixture.refused_from + 1;
  lua_pcall(L, 0, 0, 0);
  bool was_refused = fixture.allocations >= fixture.refused_from;
  fixture.refused_from = fixture.refused_to = 0;
  fixture_run(&fixture, scenario->afterwards);
  fixture_close(&fixture);
  return was_refused;
}

START_TEST(what_is_left_half_made_does_no_harm) {
  size_t granted = 0;
  while (starve(&SCENARIOS[_i], granted)) granted++;
  ck_assert_uint_gt(granted, 2);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("starved tasks");
  TCase *tests = tcase_create("sweep");
  tcase_add_loop_test(tests, what_is_left_half_made_does_no_harm, 0,
                      sizeof SCENARIOS / sizeof *SCENARIOS);
  suite_add_tcase(suite, tests);
  return suite;
}
