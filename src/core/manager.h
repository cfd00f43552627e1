// Managers: their owners, their turns to start, and lookups.
#pragma once

#include "core/object.h"

typedef enum ManagerStage {
  MANAGER_NEW,
  MANAGER_INITIALIZING,
  MANAGER_READY,
  MANAGER_FAILED,
} ManagerStage;

struct Manager {
  Object object;
  Ref owner;
  Ref game;  // where it ticks; set before its settings are read
  Link turn; // in its game's or world's list, by when on_init finished
  ManagerStage stage;
  bool is_listed; // on a game's roster, not made by hand
  bool has_started, is_needed, init_waited;
  uint64_t barren_in_search;
  Manager *initializing_for; // the manager whose turn it interrupted
};

typedef ARRAY_OF(Ref) RefList;

// Sets the owner, which may be NULL. The first call also runs on_init.
bool manager_initialize(Engine *engine, Manager *manager, Object *owner);

// Gives the new manager in `added`: NULL for a world-scoped class while there is no world for it.
bool managers_add(Engine *engine, Game *game, Class *cls, Ref *added);
// Makes and initializes those of one scope that are still to come. When `strict`, the first error
// ends it; otherwise errors are reported.
bool managers_initialize(Engine *engine, Game *game, bool world_scoped, bool strict);
// Runs a hook on each initialized manager of a list, in init order. on_start runs once for each.
void managers_notify(Engine *engine, Link *turns, Callback hook, const Arguments *arguments);

// Looks up by `cls`, or by `name` if that is NULL, and initializes the manager if its turn has not
// come. No match is an error only when `required`.
bool managers_find(Engine *engine, Game *game, Class *cls, const char *name, bool required,
                   Manager **found);
// Appends the game's managers, then its world's, each in init order.
bool managers_list(Engine *engine, Game *game, RefList *list);
