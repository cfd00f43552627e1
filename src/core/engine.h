// The engine holds all state. A function of the core that returns false or NULL has left the cause
// in engine->failure.
#pragma once

#include "base/array.h"
#include "base/hash_set.h"
#include "base/limits.h"
#include "base/list.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/text.h"
#include "core/runner.h"

#include <signal.h>

typedef struct LogLine {
  bool is_warning;
  double time;
  uint64_t frame;
  const char *source, *text;
  size_t length;
} LogLine;

// An error in a callback. Its strings last only for the call that is given it.
typedef struct Fault {
  const char *object, *callback; // the object's name is "" for a file
  const char *message, *traceback;
  bool is_out_of_memory;
} Fault;

typedef struct Sinks {
  void (*log)(void *user, const LogLine *line); // NULL for standard output and error
  void (*error)(void *user, const Fault *fault);
  void *user;
} Sinks;

// For profilers. A callback that waits begins and ends once for each stretch that it runs.
typedef struct Observer {
  void (*begin_call)(void *user, const Call *call);
  void (*end_call)(void *user, const Call *call);
  void (*begin_frame)(void *user, Game *game);
  void (*end_frame)(void *user, Game *game);
  void *user;
} Observer;

// Who made the outermost call. Errors go to the error sink only for C.
typedef enum Caller { CALLER_SCRIPT, CALLER_C } Caller;

struct wh_engine {
  Call *volatile call; // the innermost callback; a signal handler may walk the chain
  const Observer *observer;
  const Runner *runner;
  void *runner_state;
  uint64_t last_serial;

  int entries; // calls in progress between engine_enter and engine_leave
  Caller caller;
  int teardowns;
  bool abandoning; // callbacks nested too deep, and the nest is unwinding
  bool reported_nesting, closing_tasks, has_quit_requests;
  volatile sig_atomic_t interrupted; // ends game_advance after this frame; its setter clears it
  ARRAY_OF(Ref) doomed;              // destroys that wait for a teardown to finish
  Link cancelled_tasks;

  Text failure;
  Text errors, first_traceback; // of the outermost call
  size_t pending_errors;
  size_t reported_errors; // given to the error sink
  size_t games_started;
  int quit_code; // the latest nonzero one of any game

  Pool objects[KIND_COUNT], extras, contexts, timers, tasks, events, listeners;
  Class *builtin[KIND_COUNT];
  Link classes, context_list, games, worlds;
  HashSet names, listener_index;
  Map name_counts; // for objects in no game
  uint64_t last_search;
  int search_depth; // owners passed by the searches in progress

  Sinks sinks;
  Text scratch;   // for building one line; never held across a callback
  Text returned;  // the string that the public API last gave out
  void *api;      // the public API's state
  Memory *memory; // outlives the engine
};

// On failure there is nothing to close.
bool engine_open(Engine *engine, Memory *memory, const Runner *runner, void *runner_state);
// Frees everything, with no hooks and no calls to the runner.
void engine_close(Engine *engine);
// Ends every game, context and world.
bool engine_reset(Engine *engine);

static inline uint64_t engine_serial(Engine *engine) { return ++engine->last_serial; }

// Each sets engine->failure and returns false.
PRINTF_LIKE(2, 3) COLD bool engine_fail(Engine *engine, const char *format, ...);
COLD bool engine_fail_memory(Engine *engine);
// For text that ends in a line break.
COLD bool engine_fail_with_lines(Engine *engine, const Text *lines);

// Sends a callback's error to the error sink, or keeps it for the outermost call.
COLD void engine_report(Engine *engine, const Fault *fault);
// The same, for a callback of `object`, which may be NULL.
COLD void engine_report_call(Engine *engine, const Object *object, Callback callback,
                             const char *message, const char *traceback);
// Reports engine->failure as an error in that callback of `object`.
COLD void engine_report_failure(Engine *engine, const Object *object, Callback callback);
// Appends the kept errors to `out`, first one first, and forgets them.
void engine_take_errors(Engine *engine, Text *out);

// Every call from outside that can run a callback goes between these two.
static inline void engine_enter(Engine *engine, Caller caller) {
  if (!engine->entries++) engine->caller = caller;
}

void engine_settle(Engine *engine);

// True if this was the outermost call and it has errors to take. engine->failure is kept.
static inline bool engine_leave(Engine *engine) {
  if (UNLIKELY(engine->doomed.count || engine->has_quit_requests)) engine_settle(engine);
  return !--engine->entries && engine->pending_errors;
}
