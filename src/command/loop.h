// The loop that runs the loaded games. Frames come in the same order with the wall clock and
// without it; the clock only decides when.
#pragma once

#include "command/options.h"
#include "command/output.h"

typedef struct Player {
  wh_object game;
  double joined; // the loop's time
  uint64_t frames;
  double due; // infinite once it has reached --frames or --seconds
} Player;

typedef struct Loop {
  wh_engine *engine;
  const Options *options;
  Output *output;
  ARRAY_OF(wh_object) games;
  ARRAY_OF(Player) players;
  double time;  // of the latest frame
  double epoch; // the wall clock when the loop's time was 0
  double began, next_chores, progress;
  uint64_t rounds;
  size_t memory_faults;
  bool keeps_idle_games, is_idle, has_failed;
} Loop;

typedef enum LoopEvent { LOOP_RAN, LOOP_INPUT, LOOP_OVER } LoopEvent;

void loop_open(Loop *loop, wh_engine *engine, const Options *options, Output *output);
// Runs the next frames, unless input is wanted and comes first: standard input becomes readable, or
// the terminal that signals_watch_terminal watches has changed.
LoopEvent loop_turn(Loop *loop, bool wants_input);
void loop_run(Loop *loop);
void loop_close(Loop *loop);
// Sleeps for less than a second, or until a signal comes or wanted input is there.
bool has_input_within(double seconds, bool wants_input);
double wall_seconds(void);
