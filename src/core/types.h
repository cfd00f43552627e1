// The names that the core's headers share.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct wh_engine Engine;
typedef struct wh_class Class;
typedef struct Object Object;
typedef struct Manager Manager;
typedef struct Game Game;
typedef struct World World;
typedef struct Context Context;
typedef struct Timer Timer;
typedef struct Task Task;
typedef struct Arm Arm;
typedef struct Event Event;
typedef struct Listener Listener;
typedef struct Call Call;
typedef struct Fault Fault;

// The core's handle to a value that the runner holds. 0 is none.
typedef uint32_t Cell;

typedef enum Kind {
  KIND_OBJECT,
  KIND_MANAGER,
  KIND_GAME,
  KIND_WORLD,
  KIND_ACTOR,
  KIND_COMPONENT,
  KIND_COUNT
} Kind;

// What a call is running: one of the hooks, or another kind of callback.
typedef enum Callback {
  ON_CREATE,
  ON_INIT,
  ON_START,
  ON_TICK,
  ON_WORLD_CHANGED,
  ON_SHUTDOWN,
  ON_BEGIN_PLAY,
  ON_END_PLAY,
  ON_LOADED,
  ON_RELOAD,
  ON_MIGRATE,
  GET_WORLD,
  HOOK_COUNT,
  CALL_TIMER = HOOK_COUNT,
  CALL_EVENT,
  CALL_TASK,
  CALL_ARM,        // a function of wait_any or wait_all
  CALL_CLOSE,      // the <close> variables of a cancelled wait
  CALL_TRAVEL,     // only in the report of a travel that failed
  CALL_CHECKPOINT, // only in reports too
  CALL_FILE,       // a file's top level; its call has no object
} Callback;

typedef enum EndReason { END_NONE, END_DESTROYED, END_LEVEL_TRANSITION, END_QUIT } EndReason;
