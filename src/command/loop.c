#include "command/loop.h"

#include "command/signals.h"

#include <lua.h>
#include <math.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>
#include <worldhost/lua.h>
#include <worldhost/tools.h>

// After a longer stall the game goes on from now, and does not race to catch up.
#define LONGEST_CATCH_UP 0.25
#define CHORE_SECONDS 0.1
#define SECONDS_BEFORE_PROGRESS 1.0

enum { ROUNDS_PER_CLOCK_READING = 16 };

double wall_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void loop_open(Loop *loop, wh_engine *engine, const Options *options, Output *output) {
  *loop = (Loop){engine, options, output, .epoch = wall_seconds()};
  loop->began = loop->epoch;
  loop->keeps_idle_games = options->load.watch || options->console;
}

void loop_close(Loop *loop) {
  ARRAY_FREE(loop->output->memory, &loop->games);
  ARRAY_FREE(loop->output->memory, &loop->players);
}

static bool fail(Loop *loop, const char *message) {
  output_remark(loop->output, true, message, "");
  loop->has_failed = true;
  return false;
}

// ---- Whose frame is next ----

// Both lists are oldest first, so the games that have no player are the last ones.
static bool update_players(Loop *loop) {
  size_t kept = 0;
  for (size_t i = 0; i < loop->players.count; i++) {
    if (wh_is_valid(loop->players.items[i].game))
      loop->players.items[kept++] = loop->players.items[i];
  }
  loop->players.count = kept;
  size_t count = wh_games(loop->engine, NULL, 0);
  if (count == kept) return true;
  Memory *memory = loop->output->memory;
  if (!ARRAY_RESERVE(memory, &loop->games, count) ||
      !ARRAY_RESERVE(memory, &loop->players, count)) {
    return fail(loop, OUT_OF_MEMORY);
  }
  wh_games(loop->engine, loop->games.items, count);
  for (; loop->players.count < count; loop->players.count++) {
    loop->players.items[loop->players.count] =
        (Player){.game = loop->games.items[loop->players.count], .joined = loop->time};
  }
  return true;
}

// How much of --frames or --seconds the game has done, from 0 to 1.
static double share_done(const Options *options, const wh_game_status *status) {
  double frames = (double)status->frames_driven;
  if (options->frames >= 0 && frames >= options->frames) return 1;
  if (options->seconds >= 0 && status->seconds_driven + 0.5 / status->fps > options->seconds)
    return 1;
  return fmax(options->frames > 0 ? frames / options->frames : 0,
              options->seconds > 0 ? status->seconds_driven / options->seconds : 0);
}

// The loop's time of the next frame. Infinite when there is none.
static double plan_round(Loop *loop) {
  double next = INFINITY;
  loop->is_idle = true;
  for (size_t i = 0; i < loop->players.count; i++) {
    Player *player = &loop->players.items[i];
    wh_game_status status = {0};
    wh_game_status_of(loop->engine, player->game, &status);
    loop->progress = share_done(loop->options, &status);
    player->due =
        loop->progress < 1 ? player->joined + (double)(player->frames + 1) / status.fps : INFINITY;
    if (player->due < next) next = player->due;
    loop->is_idle &= status.is_idle || loop->progress >= 1;
  }
  return loop->is_idle && !loop->keeps_idle_games ? INFINITY : next;
}

// ---- Between frames ----

static void report_change(void *user, wh_change change, const char *path, const char *error) {
  if (change == WH_FILE_FAILED) {
    output_remark(user, true, "reload failed, so the old code runs on: ", error);
  } else {
    output_remark(user, false, change == WH_FILE_ADDED ? "added " : "reloaded ", path);
  }
}

static void show_progress(Loop *loop, double now) {
  const Options *options = loop->options;
  bool has_end = options->frames >= 0 || options->seconds >= 0;
  if (!options->fast || !has_end || options->console ||
      now - loop->began < SECONDS_BEFORE_PROGRESS || !isatty(STDERR_FILENO) ||
      is_in_background(STDERR_FILENO)) {
    return;
  }
  (void)fprintf(stderr, "\r%3.0f%% (%.0f s of game time)", floor(loop->progress * 100), loop->time);
  loop->output->has_status_line = true;
  loop->output->status_stream = stderr;
}

static void do_chores(Loop *loop, double now) {
  if (now < loop->next_chores) return;
  loop->next_chores = now + CHORE_SECONDS;
  output_flush(loop->output);
  show_progress(loop, now);
  if (loop->options->load.watch && !wh_reload_changed(loop->engine, report_change, loop->output)) {
    output_remark(loop->output, true, "cannot watch: ", wh_error(loop->engine));
  }
}

bool has_input_within(double seconds, bool wants_input) {
  fd_set readable;
  FD_ZERO(&readable);
  if (wants_input) FD_SET(STDIN_FILENO, &readable);
  struct timespec timeout = {.tv_nsec = (long)(seconds * 1e9)};
  return pselect(wants_input, &readable, NULL, NULL, &timeout, NULL) > 0;
}

// LOOP_RAN once the frame is due. With nothing to run, even --fast waits, rather than spin.
static LoopEvent await(Loop *loop, double due, bool wants_input) {
  bool races = loop->options->fast && (!loop->is_idle || loop->progress > 0);
  if (races && loop->rounds++ % ROUNDS_PER_CLOCK_READING) return LOOP_RAN;
  for (;;) {
    double now = wall_seconds();
    do_chores(loop, now);
    if (races || now - (loop->epoch + due) > LONGEST_CATCH_UP) loop->epoch = now - due;
    double left = races ? 0 : fmin(fmax(loop->epoch + due - now, 0), CHORE_SECONDS);
    if (left > 0) output_flush(loop->output);
    if ((left > 0 || wants_input) && has_input_within(left, wants_input)) return LOOP_INPUT;
    if (wants_input && signals_has_terminal_change()) return LOOP_INPUT;
    if (signals_stop()) return LOOP_OVER;
    if (left == 0) return LOOP_RAN;
  }
}

// A first lack of memory is an error like any other, if collecting gives enough of it back.
static bool has_memory_left(Loop *loop) {
  size_t faults = loop->output->memory_faults;
  if (faults == loop->memory_faults) return true;
  loop->memory_faults = faults;
  lua_gc(wh_lua_state(loop->engine), LUA_GCCOLLECT);
  size_t used = wh_engine_status_of(loop->engine).memory_used;
  return (faults == 1 && used < loop->options->max_memory / 2) ||
         fail(loop, "out of memory (see --max-memory), so the game is shut down");
}

static void report_wait(void *output, const char *line, size_t length) {
  (void)length;
  output_remark(output, false, "  ", line);
}

static void count_wait(void *count, const char *line, size_t length) {
  (void)line, (void)length;
  ++*(size_t *)count;
}

// A game that ends for having nothing left to run may be stuck, and its waits say where.
static void report_idle_games(Loop *loop) {
  for (size_t i = 0; i < loop->players.count; i++) {
    wh_object game = loop->players.items[i].game;
    wh_game_status status = {0};
    size_t waits = 0;
    if (!wh_game_status_of(loop->engine, game, &status) || share_done(loop->options, &status) >= 1)
      continue;
    wh_list_waits(loop->engine, game, count_wait, &waits);
    if (!status.has_started) {
      fail(loop, "the game never started: an on_init is waiting, and nothing is left to run");
    } else if (waits) {
      output_remark(loop->output, false,
                    "nothing is left to run, but these are still waiting:", "");
    }
    wh_list_waits(loop->engine, game, report_wait, loop->output);
  }
}

LoopEvent loop_turn(Loop *loop, bool wants_input) {
  if (loop->has_failed || signals_stop() || loop->output->write_error || !has_memory_left(loop) ||
      !update_players(loop)) {
    return LOOP_OVER;
  }
  double due = plan_round(loop);
  if (isinf(due)) report_idle_games(loop);
  LoopEvent event = isinf(due) ? LOOP_OVER : await(loop, due, wants_input);
  if (event != LOOP_RAN) return event;
  loop->time = due;
  for (size_t i = 0; i < loop->players.count; i++) {
    Player *player = &loop->players.items[i];
    if (player->due > due || !wh_is_valid(player->game)) continue;
    player->frames++;
    if (!wh_step(loop->engine, player->game, 0)) fail(loop, wh_error(loop->engine));
  }
  return LOOP_RAN;
}

void loop_run(Loop *loop) {
  while (loop_turn(loop, false) != LOOP_OVER) continue;
}
