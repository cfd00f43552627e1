// The command line.
#pragma once

#include "base/array.h"

#include <worldhost/worldhost.h>

enum { STATUS_SCRIPT_ERROR = 1, STATUS_USAGE = 2, STATUS_SIGNAL = 128 };

typedef enum Action { ACTION_RUN, ACTION_NEW, ACTION_CHECK, ACTION_GRAPH, ACTION_NONE } Action;

typedef ARRAY_OF(const char *) WordList;

typedef struct Options {
  Action action;
  const char *path;
  wh_load_options load;
  WordList only, set;
  double frames, seconds; // negative for no end
  double max_callback_seconds;
  size_t max_memory;
  bool fast, json_log, console, profile;
  bool is_seed_picked; // by --seed random
  const char *trace;
} Options;

// Gives 0 or the exit status. --help and --version are done here, and leave ACTION_NONE. Words of
// `argv` are split in place.
int options_parse(Options *options, Memory *memory, int argc, char **argv);
void options_free(Options *options, Memory *memory);
