// Managers: their owners, their turns to start, and lookups.
#pragma once

#include "core/calls.h"

typedef enum ManagerStage {
  MANAGER_NEW,
  MANAGER_PREPARING, // its dependencies are being initialized
  MANAGER_INITIALIZING,
  MANAGER_READY,
  MANAGER_FAILED,
} ManagerStage;

// An on_init that has waited and is not over. It is zeroed otherwise.
typedef struct InitWait {
  Ref task;
  int64_t warns_at; // in its game's uptime; 0 once it has
} InitWait;

// What the checkpoint that is being loaded does with a game manager.
typedef enum InLoad { IN_LOAD_SPARED, IN_LOAD_KEPT, IN_LOAD_ENDED } InLoad;

struct Manager {
  Object object;
  Ref owner;
  Ref game;     // where it ticks; set before its settings are read
  Link turn;    // in its game's or world's list, by when on_init finished
  Link seeking; // in engine->unhomed
  ManagerStage stage;
  bool is_guest;       // on a list of a game that is not its outer, which pins it
  bool is_in_sequence; // the start or the level waits for it
  InitWait init;
  size_t next_dependency; // while it is being prepared
  bool is_listed;         // on a game's roster, not made by hand
  bool began_creation, ran_init, has_started;
  bool is_founder; // its on_init ran before the first level, so each start makes it again
  InLoad in_load;
  uint64_t loads_seen; // how many of its game's loads have reached it
  uint64_t barren_in_search;
  Manager *initializing_for; // the manager whose turn it interrupted
};

typedef ARRAY_OF(Ref) RefList;

// Sets the owner, which may be NULL. The first call also runs on_init.
bool manager_initialize(Engine *engine, Manager *manager, Object *owner);

// Takes it off its game's or world's list.
void manager_leave_turns(Engine *engine, Manager *manager);

// A manager that wants to tick, and has never had a game, looks for one before each frame. It is
// pinned meanwhile.
void manager_seek_game(Engine *engine, Manager *manager);
void manager_stop_seeking(Engine *engine, Manager *manager);
void managers_seek_games(Engine *engine);

// Gives the new manager in `added`: NULL for a world-scoped class while there is no world for it.
bool managers_add(Engine *engine, Game *game, Class *cls, Ref *added);
// Makes the objects that the roster's entries of one scope still lack. Runs no hook.
bool managers_make(Engine *engine, Game *game, bool world_scoped);
// Runs the on_create of those of one scope, and makes them the game's sequence.
bool managers_begin_sequence(Engine *engine, Game *game, bool world_scoped);
// Initializes the sequence until an on_init waits. When `strict`, the first error ends it;
// otherwise errors are reported, and the managers at fault are destroyed.
bool managers_go_on(Engine *engine, Game *game, bool strict);
// Tries again to initialize the game's held managers.
void managers_retry_held(Engine *engine, Game *game);
// Its on_init has first waited, or has then ended.
void manager_note_wait(Engine *engine, Manager *manager);
void manager_end_wait(Engine *engine, Manager *manager, Outcome outcome);
// Runs a hook on each initialized manager of a list, in init order. on_start runs once for each.
void managers_notify(Engine *engine, Link *turns, Callback hook, const Arguments *arguments);

// After a load: runs on_loaded on the game's managers in init order, and then on the game. One
// whose on_init has not begun, or that is added later, gets Runner.restore and on_loaded after its
// on_init.
bool managers_notify_loaded(Engine *engine, Game *game);

// For a checkpoint's load. The first puts a manager on the game's roster. The second does what the
// end of its on_init would have. The third makes and starts the world's manager of that class.
bool manager_enlist(Engine *engine, Game *game, Manager *manager);
void manager_come_back(Engine *engine, Manager *manager);
void managers_start_missing(Engine *engine, Game *game, Class *cls);

// Takes a manager that has been destroyed off its game's roster.
void managers_forget(Engine *engine, Manager *manager);

// Looks up by `cls`, or by `name` if that is NULL, and initializes the manager if its turn has not
// come. No match is an error only when `required`. A manager that is still waiting is an error in
// any callback but its own.
bool managers_find(Engine *engine, Game *game, Class *cls, const char *name, bool required,
                   Manager **found);
// Fills the list anew with the managers of the game and of its world, in init order.
bool managers_list(Engine *engine, Game *game, RefList *list);
