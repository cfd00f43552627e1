// The seam between the core, which decides what runs and when, and whatever runs it. No entry may
// longjmp. Those that return false leave the cause in engine->failure.
#pragma once

#include "base/text.h"
#include "core/types.h"

typedef struct TickCursor TickCursor;
typedef struct EventCursor EventCursor;

// What a callback gets after `self`: `object`, `reason` and the runner's own values, each if set.
typedef struct Arguments {
  Object *object;
  EndReason reason;
  void *values;
  int count;
} Arguments;

// As the index of an arm, it says that the values describe its error.
#define ERROR_OF_AN_ARM UINT32_MAX

typedef struct Runner {
  // A runner may put fields of its own after those of these records. 0 means that it has none.
  size_t class_size, game_size, task_size, listener_size;

  // Makes the object's value from its class's defaults and `fields`, and sets object->cell.
  bool (*attach)(Engine *engine, Object *object, Cell fields);
  // The object's record is about to be freed.
  void (*detach)(Engine *engine, Object *object);
  // Keeps a collectable object, class or event alive, or stops doing so.
  void (*pin)(Engine *engine, Cell cell, bool pinned);
  void (*release)(Engine *engine, Cell cell);
  void (*forget_listener)(Engine *engine, Event *event, uint32_t slot);

  // These may be NULL. The first brings a manager class's scope and dependencies up to date, and
  // the second gives a game with no first level the one that its class names.
  bool (*prepare_class)(Engine *engine, Class *cls);
  bool (*choose_first_level)(Engine *engine, Game *game);
  bool (*check_settings)(Engine *engine, Game *game);
  // Runs before a manager's on_create, and again before its on_init.
  bool (*configure)(Engine *engine, Manager *manager);
  // Gives a game, or one of its managers, what a load has kept for it until its on_init was over.
  bool (*restore)(Engine *engine, Game *game, Object *object);
  // May be NULL too. Appends "file:line: " for the code that has called into the core.
  void (*add_location)(Engine *engine, Text *text);
  // For a game that has `handles_errors`. The first keeps a fault, or refuses it with false. The
  // second gives the kept ones to their handlers, at a point where those may do anything.
  bool (*keep_fault)(Engine *engine, Game *game, const Fault *fault);
  void (*deliver_faults)(Engine *engine);
  // Carries out the saves and loads that have been asked for, or with `refuses` reports them.
  void (*run_checkpoints)(Engine *engine, Game *game, bool refuses);
  // Whether the instance itself holds a hook that its class lacks.
  bool (*has_own_hook)(Engine *engine, Object *object, Callback hook);

  // These three run the one call that the core has begun in `call`, and pass errors to call_fail.
  // With no call, close_task only lets go of the task's values.
  // A get_world override puts its answer in call->answer.
  void (*run_hook)(Engine *engine, Call *call, const Arguments *arguments);
  void (*run_task)(Engine *engine, Call *call, const Arguments *arguments);
  void (*close_task)(Engine *engine, Call *call, Task *task);

  // The rest of what a runner needs if its callbacks can wait. The first goes on with call->task.
  void (*resume_task)(Engine *engine, Call *call);
  // Keeps the values of an arm for its waiting task, and runs nothing. False when memory is
  // refused.
  bool (*give_values)(Engine *engine, Task *task, uint32_t index, const Arguments *values);
  // A task that has a handle is about to be freed.
  void (*release_task)(Engine *engine, Task *task);
  // Appends "file:line: " for where a suspended task waits.
  void (*add_wait_location)(Engine *engine, Task *task, Text *text);
  // May be NULL. Appends the method's name, or "file:line", of the timer, listener or task that is
  // beginning.
  void (*add_function_name)(Engine *engine, const Call *call, Text *text);

  // These loop over ticks_next, timers_next or event_next, with call_end after each call.
  void (*run_ticks)(Engine *engine, Call *call, TickCursor *cursor);
  void (*run_timers)(Engine *engine, Call *call, Game *game);
  void (*run_event)(Engine *engine, Call *call, EventCursor *cursor, const Arguments *arguments);
} Runner;
