// Runs misuse.lua on a new engine for each seed, and lends it what a script cannot do by itself:
// the guard and the memory limit at a chosen moment, and a look at the engine's own state.
//
//   fuzz_misuse FIRST_SEED SECONDS    with 0 seconds, a fixed number of seeds
#include "../embed/counter.h"

#include "core/tasks.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <worldhost/lua.h>

enum { QUICK_SEEDS = 40, SECONDS_UNTIL_HUNG = 120 };

// Allocations are the clock of both mishaps, so a seed repeats them. Each counts down to 0.
static struct {
  wh_engine *engine;
  lua_Integer until_interrupt, until_refusal, refusals;
  Link blocks; // each has its link before it
  bool has_lost_finalizer;
} run;

static bool grants_more(void) {
  if (run.until_interrupt && !--run.until_interrupt) wh_interrupt(run.engine);
  if (run.until_refusal) return run.until_refusal--;
  return !run.refusals || !run.refusals--;
}

static void *allocate(void *user, void *block, size_t old_size, size_t new_size) {
  (void)user;
  if (new_size > old_size && !grants_more()) return NULL;
  Link *link = block ? (Link *)block - 1 : NULL;
  if (link) list_remove(link);
  if (!new_size) {
    free(link);
    return NULL;
  }
  link = realloc(link, sizeof *link + new_size);
  if (!link) abort();
  list_append(&run.blocks, link);
  return link + 1;
}

// Lua needs memory to call a finalizer, and with none drops it. What that would have freed is lost.
static void note_warning(void *user, const char *piece, int is_unfinished) {
  (void)user, (void)is_unfinished;
  run.has_lost_finalizer |= !strcmp(piece, OUT_OF_MEMORY);
}

static bool has_leaked(void) {
  if (!run.has_lost_finalizer) return !list_is_empty(&run.blocks);
  LIST_EACH (link, &run.blocks) free(link);
  return false;
}

static void drop_line(void *user, const wh_log_line *line) { (void)user, (void)line; }

static void drop_fault(void *user, const wh_fault *fault) { (void)user, (void)fault; }

// ---- What the script is lent ----

static int interrupt_after(lua_State *L) {
  run.until_interrupt = lua_tointeger(L, 1);
  if (!run.until_interrupt) wh_interrupt(run.engine);
  return 0;
}

static int refuse_after(lua_State *L) {
  run.until_refusal = lua_tointeger(L, 1);
  run.refusals = lua_tointeger(L, 2);
  return 0;
}

static int leave_bytes(lua_State *L) {
  Memory *memory = run.engine->memory;
  memory_set_limit(memory, memory->used);
  memory->limit += memory->reserve + (size_t)lua_tointeger(L, 1);
  return 0;
}

static int relent(lua_State *L) {
  (void)L;
  run.until_interrupt = run.until_refusal = run.refusals = 0;
  memory_set_limit(run.engine->memory, 0);
  return 0;
}

// Between calls, nothing may be half done, and no task may be left behind.
static const char *find_unrest(Engine *engine) {
  if (engine->call || engine->entries || engine->chain) return "a call has not ended";
  if (engine->teardowns || engine->doomed.count) return "a teardown has not ended";
  if (engine->abandoning || engine->closing_tasks || engine->holds_stranded) return "a flag is up";
  if (engine->memory->reserve_users) return "the memory reserve is open";
  if (engine->is_unsettled) return NULL; // the collector has left work for the next call
  if (!list_is_empty(&engine->cancelled_tasks)) return "a cancelled task has not been closed";
  if (!list_is_empty(&engine->ready_tasks)) return "a decided wait has not gone on";
  if (!list_is_empty(&engine->stranded_tasks)) return "a stranded wait has not raised";
  POOL_EACH (Task, task, &engine->tasks) {
    if (!task->is_suspended || task->is_cancelled) return "a task neither waits nor has ended";
    if (!object_is_live(task->work.owner)) return "a task has outlived its object";
    if (task->verdict && list_is_empty(&task->queued)) return "a decided wait is on no queue";
    if (!task->verdict && !task->clock && list_is_empty(&task->arms))
      return "a task waits for nothing";
  }
  return NULL;
}

static int unrest(lua_State *L) {
  lua_pushstring(L, find_unrest(run.engine));
  return 1;
}

// ---- Running ----

static bool run_script(lua_State *L, long long seed, const char *scratch_file) {
  static const luaL_Reg HOST[] = {{"interrupt_after", interrupt_after},
                                  {"refuse_after", refuse_after},
                                  {"leave_bytes", leave_bytes},
                                  {"relent", relent},
                                  {"unrest", unrest},
                                  {NULL, NULL}};
  if (luaL_loadfile(L, WH_SOURCE_DIR "/tests/fuzz/misuse.lua") != LUA_OK) return false;
  lua_pushinteger(L, seed);
  luaL_newlib(L, HOST);
  lua_pushstring(L, scratch_file);
  return lua_pcall(L, 3, 0, 0) == LUA_OK;
}

static bool run_seed(long long seed, const char *scratch_file) {
  alarm(SECONDS_UNTIL_HUNG);
  list_init(&run.blocks);
  run.has_lost_finalizer = false;
  run.engine = wh_open(&(wh_config){
      .allocate = allocate, .log = drop_line, .error = drop_fault, .track_coroutines = seed % 3});
  wh_extend(run.engine, wh_builtin(run.engine, "Manager"), &COUNTER);
  lua_State *L = wh_lua_state(run.engine);
  lua_setwarnf(L, note_warning, NULL);
  bool has_passed = run_script(L, seed, scratch_file);
  relent(L);
  if (!has_passed) (void)fprintf(stderr, "seed %lld: %s\n", seed, lua_tostring(L, -1));
  wh_close(run.engine);
  if (!has_leaked()) return has_passed;
  (void)fprintf(stderr, "seed %lld: memory has leaked\n", seed);
  list_init(&run.blocks); // so that a leak sanitizer tells where the blocks came from
  return false;
}

int main(int argc, char **argv) {
  char scratch_file[] = "/tmp/worldhost-misuse-XXXXXX.lua";
  if (argc != 3 || close(mkstemps(scratch_file, sizeof ".lua" - 1))) return EXIT_FAILURE;
  long long first = strtoll(argv[1], NULL, 10);
  long seconds = strtol(argv[2], NULL, 10);
  long long seed = first;
  bool has_passed = true;
  for (time_t end = time(NULL) + seconds;
       has_passed && (seconds ? time(NULL) < end : seed < first + QUICK_SEEDS); seed++) {
    (void)fprintf(stderr, "seed %lld\r", seed);
    has_passed = run_seed(seed, scratch_file);
  }
  unlink(scratch_file);
  if (has_passed) (void)printf("%lld seeds from %lld passed\n", seed - first, first);
  return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
