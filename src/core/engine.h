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
#include "platform/stack.h"

#include <signal.h>

// Where and when a line or an error came about. It is zeroed, with a name of "", outside any game.
typedef struct Moment {
  const char *game; // its name
  bool shows_game;  // the name was given to tell games apart
  double time;
  uint64_t frame, seed;
} Moment;

typedef struct LogLine {
  bool is_warning;
  Moment moment;
  const char *source, *text;
  size_t length;
} LogLine;

// An error in a callback. Its strings last only for the call that is given it.
struct Fault {
  const char *object, *callback; // the object's name is "" for a file
  const char *message, *traceback;
  bool is_out_of_memory;
  Moment moment;
};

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

// Ending hooks, <close> variables and decided waits run from queues, and may add to them. Each of
// these callbacks is short, so no watchdog sees a chain of them that never ends. But such a chain
// must keep making new things to end, and those are counted here.
typedef struct Chain {
  struct Chain *outer;
  const Call *call;                 // the one that it began in
  uint64_t began, generation_began; // serials
  size_t generations, newcomers;    // since it last ended something older than itself
  bool is_broken;
} Chain;

struct wh_engine {
  Call *volatile call; // the innermost callback; a signal handler may walk the chain
  const Observer *observer;
  const Runner *runner;
  void *runner_state;
  uint64_t last_serial;

  int entries; // calls in progress between engine_enter and engine_leave
  Caller caller;
  int teardowns;
  Chain *chain;
  void (*after_teardown)(Engine *engine); // called once, when the one in progress is over
  bool abandoning;                        // callbacks nested too deep, and the nest is unwinding
  bool reported_nesting, closing_tasks;
  bool is_unsettled; // a game is stirred or wants to quit, or faults or tasks await their turn
  volatile sig_atomic_t interrupted; // ends game_advance after this frame; its setter clears it
  ARRAY_OF(Ref) doomed;              // destroys that wait for a teardown to finish
  Link cancelled_tasks, ready_tasks, stranded_tasks;
  bool has_queued_tasks; // false only if those three are empty
  int holds_stranded;    // stranded tasks stay queued while this is above 0

  Text failure;
  Text errors, first_traceback; // of the outermost call
  size_t pending_errors;
  size_t reported_errors; // given to the error sink
  size_t games_started;
  int quit_code; // the latest nonzero one of any game

  Pool objects[KIND_COUNT], extras, contexts, timers, tasks, arms, events, listeners;
  Class *builtin[KIND_COUNT];
  Link classes, context_list, games, worlds;
  Link asking;   // games with a checkpoint that waits for them to be at rest
  Link stirred;  // games whose waiting on_init has ended
  Link quitting; // games, in the order they asked
  Link unhomed;  // managers that want to tick, and have not had a game yet
  HashSet names, tags, listener_index;
  Map name_counts; // for objects in no game
  uint64_t last_search;
  uint64_t fallbacks; // how many searches have ended in the fallback
  int search_depth;   // owners passed by the searches in progress

  StackBounds stack; // of the thread that last asked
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

// How many bytes of the C stack are left, or SIZE_MAX if that is unknown, as on a fiber. The first
// answer on each thread is slow, so ask only once something has nested deep.
size_t engine_stack_room(Engine *engine);
// For a recursion that has come that deep. False, with a failure, if the C stack is running out.
bool engine_may_recurse(Engine *engine, int depth);

// A loop that is inside another, with no callback between them, goes on with the outer one's chain.
HOT_INLINE void chain_enter(Engine *engine, Chain *chain) {
  *chain = (Chain){engine->chain, engine->call, engine->last_serial, .is_broken = false};
  if (!chain->outer || chain->outer->call != chain->call) engine->chain = chain;
}
HOT_INLINE void chain_leave(Engine *engine, const Chain *chain) { engine->chain = chain->outer; }
COLD bool chain_admits_newcomer(Engine *engine, const Object *object, uint64_t serial,
                                Callback callback);
// Whether the object or task with that serial may still run its last callbacks. The first refusal
// is reported as an error in that callback of `object`.
HOT_INLINE bool chain_admits(Engine *engine, const Object *object, uint64_t serial,
                             Callback callback) {
  if (UNLIKELY(serial > engine->chain->began))
    return chain_admits_newcomer(engine, object, serial, callback);
  engine->chain->generations = 0;
  return true;
}

// Each sets engine->failure and returns false.
PRINTF_LIKE(2, 3) COLD bool engine_fail(Engine *engine, const char *format, ...);
COLD bool engine_fail_memory(Engine *engine);
// For text that ends in a line break.
COLD bool engine_fail_with_lines(Engine *engine, const Text *lines);

// Gives an error in a callback of `object`, which may be NULL, to its game's handler. With none,
// sends it to the error sink or keeps it for the outermost call.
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
void engine_deliver_faults(Engine *engine);

// True if this was the outermost call and it has errors to take. engine->failure is kept.
static inline bool engine_leave(Engine *engine) {
  if (UNLIKELY(engine->doomed.count || engine->is_unsettled)) engine_settle(engine);
  return !--engine->entries && engine->pending_errors;
}
