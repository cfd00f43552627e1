// Managers: their owners, their turns to start, and lookups.
#pragma once

#include "core/object.h"

typedef enum ManagerStage {
  MANAGER_NEW,
  MANAGER_PREPARING, // its dependencies are being initialized
  MANAGER_INITIALIZING,
  MANAGER_READY,
  MANAGER_FAILED,
} ManagerStage;

struct Manager {
  Object object;
  Ref owner;
  Ref game;     // where it ticks; set before its settings are read
  Link turn;    // in its game's or world's list, by when on_init finished
  Link seeking; // in engine->unhomed
  ManagerStage stage;
  bool is_guest;  // made by hand, with a game as its owner but not as its outer; it is pinned
  bool is_listed; // on a game's roster, not made by hand
  bool began_creation, ran_init, has_started, is_needed;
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
// Initializes those of one scope that are still to come. When `strict`, the first error ends it;
// otherwise errors are reported, and the managers at fault are destroyed.
bool managers_initialize(Engine *engine, Game *game, bool world_scoped, bool strict);
// Runs a hook on each initialized manager of a list, in init order. on_start runs once for each.
void managers_notify(Engine *engine, Link *turns, Callback hook, const Arguments *arguments);

// After a load: runs on_loaded on the game's managers in init order, and then on the game. One
// whose on_init has not begun, or that is added later, gets Runner.restore and on_loaded after its
// on_init.
bool managers_notify_loaded(Engine *engine, Game *game);

// Takes a manager that has been destroyed off its game's roster.
void managers_forget(Engine *engine, Manager *manager);

// Looks up by `cls`, or by `name` if that is NULL, and initializes the manager if its turn has not
// come. No match is an error only when `required`.
bool managers_find(Engine *engine, Game *game, Class *cls, const char *name, bool required,
                   Manager **found);
// Fills the list anew with the managers of the game and of its world, in init order.
bool managers_list(Engine *engine, Game *game, RefList *list);
