// The limits of the model, which the command checks its options against too.
// docs/limits.md lists them for users.
#pragma once

enum {
  MAX_NESTING = 64,
  MAX_ARM_DEPTH = 1000,
  MAX_ARMS = 100000,
  MAX_OUTER_DEPTH = 1000,
  MAX_CLASS_DEPTH = 1000,
  MAX_OWNER_CHAIN = 1000,
  MAX_DEPENDENCY_DEPTH = 5000,
  MAX_CHAIN_GENERATIONS = 1000,
  MAX_CHAIN_NEWCOMERS = 100000,
  MAX_LISTED_ERRORS = 100,
  MAX_LOG_LINE = 1 << 20,
  MAX_QUIT_CODE = 255,
};

#define SHORTEST_LOOP_SECONDS 0.0001
#define LONGEST_SECONDS 1e9
#define LONGEST_STEP_SECONDS 86400.0
#define LONGEST_GAME_SECONDS 1e10
#define DEFAULT_FPS 60.0
#define MIN_FPS 1.0
#define MAX_FPS 10000.0
#define MIN_DILATION 0.0001
#define MAX_DILATION 10000.0
