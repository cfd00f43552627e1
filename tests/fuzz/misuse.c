// Runs misuse.lua on a new engine for each seed.
//
//   fuzz_misuse FIRST_SEED SECONDS    with 0 seconds, a fixed number of seeds
#include "../embed/counter.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <time.h>
#include <worldhost/lua.h>

enum { QUICK_SEEDS = 40 };

static void drop_line(void *user, const wh_log_line *line) { (void)user, (void)line; }

static void drop_fault(void *user, const wh_fault *fault) { (void)user, (void)fault; }

static bool run_seed(long long seed) {
  wh_engine *engine = wh_open(&(wh_config){.log = drop_line, .error = drop_fault});
  wh_extend(engine, wh_builtin(engine, "Manager"), &COUNTER);
  lua_State *L = wh_lua_state(engine);
  bool has_passed = luaL_loadfile(L, WH_SOURCE_DIR "/tests/fuzz/misuse.lua") == LUA_OK;
  if (has_passed) lua_pushinteger(L, seed);
  has_passed = has_passed && lua_pcall(L, 1, 0, 0) == LUA_OK;
  if (!has_passed) (void)fprintf(stderr, "seed %lld: %s\n", seed, lua_tostring(L, -1));
  wh_close(engine);
  return has_passed;
}

int main(int argc, char **argv) {
  if (argc != 3) return EXIT_FAILURE;
  long long first = strtoll(argv[1], NULL, 10);
  long seconds = strtol(argv[2], NULL, 10);
  long long seed = first;
  for (time_t end = time(NULL) + seconds; seconds ? time(NULL) < end : seed < first + QUICK_SEEDS;
       seed++) {
    (void)fprintf(stderr, "seed %lld\r", seed);
    if (!run_seed(seed)) return EXIT_FAILURE;
  }
  (void)printf("%lld seeds from %lld passed\n", seed - first, first);
  return EXIT_SUCCESS;
}
