// Game instances: their start, their frames and their travel.
#pragma once

#include "core/clock.h"
#include "core/levels.h"
#include "core/log.h"
#include "core/managers.h"
#include "core/roster.h"
#include "core/ticks.h"
#include "core/world.h"

typedef enum GameStage { GAME_NEW, GAME_STARTING, GAME_RUNNING, GAME_ENDED } GameStage;

// How far the start, or the arrival in a level, has come. start.c describes them.
typedef enum Phase { PHASE_NONE, PHASE_MANAGERS, PHASE_OWN_INIT, PHASE_WORLD_MANAGERS } Phase;

// What outlasts a game. The runner may take it in `detach`, by setting game->record to NULL.
typedef struct GameRecord {
  Log log;
  int exit_code;
  bool has_started;
} GameRecord;

typedef struct Travel {
  Class *level;
  Cell fields;
} Travel;

struct Game {
  Object object;
  Context *context;
  GameStage stage;
  bool shows_name;     // log lines and errors show it
  bool handles_errors; // its faults go to Runner.keep_fault
  bool quiet, wants_to_quit, has_stalled_timers;
  bool is_busy;     // in its start or in a frame
  bool init_failed; // an on_init, during the start
  bool ran_init, has_started;
  uint64_t loads, loads_seen; // how many there have been, and how many have reached the game itself
  Link asking;                // in engine->asking
  uint64_t seed;
  double owed_frames; // the part of a frame that game_advance has rounded away
  Clock clock;
  TickList ticks;
  Roster roster;
  Link managers;         // through Manager.turn
  Manager *initializing; // the innermost
  Link held; // through Manager.turn: those outside the sequence whose dependencies are waiting
  Phase phase;
  RefList sequence; // the managers of this phase
  size_t next_in_sequence, waiting_inits;
  bool has_travelled;
  InitWait init;
  int64_t next_init_warning; // in uptime, or 0
  Link stranded_tasks;       // by its travel, until the level has begun
  Link stirred;              // in engine->stirred
  Levels levels;
  Class *first_level;
  Travel travel;
  Map name_counts;
  GameRecord *record;
  Link quitting; // in engine->quitting
  Link link;     // in engine->games, once started
};

// For the object's record.
bool game_open(Engine *engine, Game *game);
void game_close(Engine *engine, Game *game);
// For its teardown: ends its time, and lets go of its classes and the runner's values.
void game_release(Engine *engine, Game *game);

// How a game is set up. Each list ends with a zeroed item, or is NULL.
typedef struct GamePlan {
  WorldType type;
  uint64_t seed;
  double fps;
  bool quiet, shows_name, handles_errors;
  Class *const *managers, *const *levels;
  Class *first_level;
  const char *first_level_name; // in place of the class
  const Replacement *replacements;
  const char *const *only; // the names of the managers to keep
} GamePlan;

// Sets a new game up, and runs its on_create and its start. A failure destroys it.
bool game_launch(Engine *engine, Game *game, const GamePlan *plan);
void game_set_first_level(Engine *engine, Game *game, Class *level);

// Runs the start, up to the first on_init that waits. A start that fails destroys the game, unless
// it was refused before it began.
bool game_start(Engine *engine, Game *game, WorldType type, const char *world_name);

// Goes on with the start or the arrival, as far as no on_init is waiting.
bool game_go_on(Engine *engine, Game *game);
// The same for a stirred game. A failure is reported, and ends a game that has not started.
void game_take_up(Engine *engine, Game *game);
void game_warn_of_slow_inits(Engine *engine, Game *game);
// For tasks: the on_init of a manager or a game has first waited, has then ended, or was cancelled.
void start_note_wait(Engine *engine, Task *task);
void start_end_init(Engine *engine, Object *object, Outcome outcome);
void start_lose_init(Engine *engine, Object *object);

// Calls Runner.restore, and reports a failure as an error of the object's on_init.
bool game_restore(Engine *engine, Game *game, Object *object, uint64_t *loads_seen);

// The caller holds nothing; the game may be gone afterwards. game_step's default is 1 / clock.fps.
bool game_step(Engine *engine, Game *game, double seconds);
bool game_advance(Engine *engine, Game *game, double seconds);
bool game_is_in_callback(Engine *engine, const Game *game);
// Whether nothing is left that time alone could run.
bool game_is_idle(const Game *game);
bool game_quit(Engine *engine, Game *game, int64_t code);

// Takes over `fields`.
void game_open_level(Engine *engine, Game *game, Class *level, Cell fields);
// Replaces the world and begins the arrival, which game_go_on finishes. During the start, an error
// that leaves the level half made is a failure.
bool game_travel(Engine *engine, Game *game, Travel travel);
bool game_begin_arrival(Engine *engine, Game *game, bool by_travel);
void game_release_stranded(Engine *engine, Game *game);
// Gives the game, which has no world, an empty one. `name` may be NULL.
World *game_make_placeholder(Engine *engine, Game *game, const char *name);
void game_cancel_travel(Engine *engine, Game *game);

// Lets ticks and timers that a watchdog stopped run again.
void engine_revive_stalled(Engine *engine);

// The game may be NULL. `name` gets its name, which the moment points to.
Moment game_moment(const Game *game, Text *name);
void game_record_free(Engine *engine, GameRecord *record);
// The world's game. Having none is an error.
Game *world_required_game(Engine *engine, const World *world);

static inline bool game_is_asking(const Game *game) { return !list_is_empty(&game->asking); }
static inline bool game_is_live(const Game *game) { return object_is_live(&game->object); }
