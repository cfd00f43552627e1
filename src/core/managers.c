// A game's roster lists manager classes, and this file gives them objects. They come up in three
// passes: every object is made, then every on_create runs, then each on_init, after those of its
// dependencies. A lookup may bring a manager up ahead of its turn. The order in which the on_init
// hooks finish is the order of every later hook, and of the shutdown in reverse.
//
// An on_init may wait. If its manager is in the game's sequence, that stops the sequence (start.c).
// Any other manager that depends on it is held, and tried again whenever a wait ends.
//
// Any callback can change the roster, so only a Ref to a manager is kept across one.
#include "core/managers.h"

#include "core/checkpoints.h"
#include "core/search.h"
#include "core/tasks.h"
#include "core/teardown.h"

#include <stdlib.h>

// How an attempt to initialize a manager has ended.
typedef enum Rise { RISE_FAILED, RISE_WAITING, RISE_DONE } Rise;

static Rise bring_up(Engine *engine, Game *game, Manager *manager);
static bool bring_up_or_hold(Engine *engine, Game *game, Manager *manager);
static void start_newcomers(Engine *engine, Game *game, uint64_t since);

static World *scoped_world(const Game *game) {
  World *world = game_world(game);
  return world && !world->awaits_level ? world : NULL;
}

// While their game or world ends, managers can still be found after their own on_shutdown.
static Manager *findable(Ref ref) {
  Object *object = valid_object(ref);
  if (!object || (!object_is_live(object) && object_is_live(object->outer))) return NULL;
  return (Manager *)object;
}

static size_t find_entry(const Game *game, Dependency wanted, bool in_world) {
  size_t found = roster_find(&game->roster, wanted, in_world && scoped_world(game));
  const RosterEntry *entries = game->roster.entries.items;
  if (found >= game->roster.entries.count || findable(entries[found].manager)) return found;
  return entries[found].is_world_scoped ? find_entry(game, wanted, false) : ROSTER_NONE;
}

static Manager *manager_at(const Game *game, size_t place) {
  if (place >= game->roster.entries.count) return NULL;
  return findable(game->roster.entries.items[place].manager);
}

static bool fail_lookup(Engine *engine, const Game *game, const char *name, size_t found) {
  Text names = {.memory = engine->memory};
  roster_add_names(&game->roster, &names);
  engine_fail(engine, "%s %s (the game's managers are: %s)",
              found == ROSTER_SEVERAL ? "several managers extend" : "there is no manager", name,
              text_string(&names));
  text_free(&names);
  return false;
}

// A manager is shut down in its turn when its outer is a game, or a game's world that lists it.
// ---- One manager's owner and on_init ----

void manager_leave_turns(Engine *engine, Manager *manager) {
  list_remove(&manager->turn);
  if (manager->is_guest) object_unpin(engine, &manager->object);
  manager->is_guest = false;
}

// A manager is shut down in its turn when its outer or its owner is a game, or when its outer is a
// world that lists it.
static void join_shutdown_order(Engine *engine, Manager *manager) {
  Object *outer = manager->object.outer;
  Object *owner = valid_object(manager->owner);
  if (outer && outer->kind == KIND_GAME) {
    list_append(&((Game *)outer)->managers, &manager->turn);
  } else if (outer && manager->is_listed) {
    list_append(&((World *)outer)->managers, &manager->turn);
  } else if (owner && owner->kind == KIND_GAME && object_is_live(owner)) {
    list_append(&((Game *)owner)->managers, &manager->turn);
    manager->is_guest = true;
    object_pin(engine, &manager->object);
  }
}

static void finish_init(Engine *engine, Manager *manager, Game *game, Outcome outcome) {
  Object *self = &manager->object;
  bool owes_load = outcome != OUTCOME_FAILED && manager->is_listed && !self->cls->is_world_scoped &&
                   object_is_live(self) && game && manager->loads_seen != game->loads;
  if (owes_load && !game_restore(engine, game, self, &manager->loads_seen))
    outcome = OUTCOME_FAILED;
  manager->stage = outcome == OUTCOME_FAILED ? MANAGER_FAILED : MANAGER_READY;
  if (outcome == OUTCOME_FAILED && game && game->stage == GAME_STARTING) game->init_failed = true;
  if (!object_is_live(self)) return;
  manager_leave_turns(engine, manager);
  if (outcome == OUTCOME_FAILED) return;
  self->began = engine_serial(engine);
  join_shutdown_order(engine, manager);
  ticks_update(engine, self);
  if (owes_load) call_hook(engine, self, ON_LOADED, NULL);
}

// It gets its on_shutdown even if the game ends first, since it may hold something by now.
void manager_note_wait(Engine *engine, Manager *manager) { join_shutdown_order(engine, manager); }

// A manager that fails late has no caller to discard it. During the start, it ends the game.
void manager_end_wait(Engine *engine, Manager *manager, Outcome outcome) {
  Game *game = ref_get(manager->game);
  if (game) object_hold(&game->object);
  uint64_t since = engine->last_serial;
  finish_init(engine, manager, game, outcome);
  if (manager->stage == MANAGER_FAILED && manager->is_listed &&
      !(game && game->stage == GAME_STARTING)) {
    object_destroy(engine, &manager->object);
  } else if (game && !manager->is_in_sequence) {
    start_newcomers(engine, game, since);
  }
  if (game) object_release(engine, &game->object);
}

// Reads the settings and runs on_init. False if the settings are at fault; an error in on_init has
// been reported, and leaves the stage MANAGER_FAILED. `game` may be NULL. The caller holds both.
static bool run_init(Engine *engine, Manager *manager, Game *game) {
  manager->game = ref_to(game);
  manager->stage = MANAGER_PREPARING;
  if (engine->runner->configure && !engine->runner->configure(engine, manager)) {
    manager->stage = MANAGER_FAILED;
    return false;
  }
  if (!object_is_live(&manager->object)) return true;
  manager->stage = MANAGER_INITIALIZING;
  manager->ran_init = true;
  manager->is_founder = game && (game->phase == PHASE_MANAGERS || game->phase == PHASE_OWN_INIT) &&
                        is_game_manager(game, &manager->object);
  Outcome outcome = call_hook(engine, &manager->object, ON_INIT, NULL);
  if (outcome != OUTCOME_WAITING) finish_init(engine, manager, game, outcome);
  return true;
}

// A search that fails here fails again, for a caller, at the manager's first node.
static Game *resolve_game(Engine *engine, Manager *manager) {
  World *world = NULL;
  if (!search_world(engine, &manager->object, &world, NULL)) {
    log_warn(engine, NULL, &manager->object, "it will tick in no game: %s",
             text_string(&engine->failure));
    manager_stop_seeking(engine, manager);
  }
  if (world) return world->game;
  Object *owner = valid_object(manager->owner);
  return owner && owner->kind == KIND_GAME ? (Game *)owner : NULL;
}

// It ticks in the first game that it resolves to, for as long as that game lasts.
static void move_to_game(Engine *engine, Manager *manager) {
  Object *self = &manager->object;
  if (valid_object(manager->game)) return;
  object_hold(self);
  Game *game = resolve_game(engine, manager);
  if (game && !valid_object(manager->game)) {
    manager->game = ref_to(game);
    ticks_update(engine, self);
    manager_stop_seeking(engine, manager);
  }
  object_release(engine, self);
}

void manager_seek_game(Engine *engine, Manager *manager) {
  if (!list_is_empty(&manager->seeking)) return;
  list_append(&engine->unhomed, &manager->seeking);
  object_pin(engine, &manager->object);
}

void manager_stop_seeking(Engine *engine, Manager *manager) {
  if (list_is_empty(&manager->seeking)) return;
  list_remove(&manager->seeking);
  object_unpin(engine, &manager->object);
}

void managers_seek_games(Engine *engine) {
  Link unasked;
  list_init(&unasked);
  list_splice(&unasked, &engine->unhomed);
  while (!list_is_empty(&unasked)) {
    Manager *manager = CONTAINER_OF(unasked.next, Manager, seeking);
    list_move(&engine->unhomed, &manager->seeking);
    move_to_game(engine, manager);
  }
}

static void change_owner(Engine *engine, Manager *manager) {
  if (manager->is_guest || list_is_empty(&manager->turn)) {
    manager_leave_turns(engine, manager);
    join_shutdown_order(engine, manager);
  }
  move_to_game(engine, manager);
}

// A class that the game lacks is added to it, as for a manager on its roster.
static bool supply_dependencies(Engine *engine, Manager *manager, Game *game) {
  Object *self = &manager->object;
  Class *cls = self->cls;
  if (engine->runner->prepare_class && !engine->runner->prepare_class(engine, cls)) return false;
  if (cls->dependencies.count && !game) {
    log_warn(engine, NULL, self,
             "it has no game, so its depends_on does nothing; give it a game as its owner");
  } else if (cls->dependencies.count && game->stage == GAME_NEW) {
    return object_fail(
        engine, self, " has a depends_on, but its game has not begun to start; make it in on_init");
  }
  for (size_t i = 0; game && i < cls->dependencies.count; i++) {
    Dependency wanted = cls->dependencies.items[i];
    size_t place = find_entry(game, wanted, true);
    bool is_addable = place == ROSTER_NONE && wanted.cls;
    if (is_addable ? !managers_add(engine, game, wanted.cls, &(Ref){0})
                   : !manager_at(game, place) &&
                         !fail_lookup(engine, game, dependency_name(wanted), place)) {
      return object_fail(engine, self, " cannot get what it depends on: %s",
                         text_string(&engine->failure));
    }
  }
  return true;
}

bool manager_initialize(Engine *engine, Manager *manager, Object *owner) {
  if (owner && !search_accepts_owner(engine, manager, owner)) return false;
  bool is_new_owner = ref_get(manager->owner) != owner;
  manager->owner = ref_to(owner);
  if (manager->is_listed || !object_is_live(&manager->object)) return true;
  if (manager->stage == MANAGER_READY && is_new_owner) change_owner(engine, manager);
  if (manager->stage != MANAGER_NEW || !list_is_empty(&manager->turn)) return true;
  manager->stage = MANAGER_PREPARING;
  object_hold(&manager->object);
  Game *game = resolve_game(engine, manager);
  if (game) object_hold(&game->object);
  bool is_supplied = supply_dependencies(engine, manager, game);
  manager->stage = MANAGER_NEW;
  bool has_needs = game && manager->object.cls->dependencies.count;
  bool initialized = is_supplied && (has_needs ? bring_up_or_hold(engine, game, manager)
                                               : run_init(engine, manager, game));
  if (game) object_release(engine, &game->object);
  object_release(engine, &manager->object);
  return initialized;
}

// ---- Making ----

static bool make(Engine *engine, Game *game, size_t place) {
  const RosterEntry *entry = &game->roster.entries.items[place];
  World *world = scoped_world(game);
  if (!entry->cls || valid_object(entry->manager) || (entry->is_world_scoped && !world))
    return true;
  Class *cls = entry->cls;
  Object *outer = entry->is_world_scoped ? &world->object : &game->object;
  Manager *manager = (Manager *)object_make(engine, cls, outer, NULL, 0);
  if (!manager) return false;
  manager->is_listed = true;
  manager->game = ref_to(game);
  place = roster_entry_of(&game->roster, cls);
  if (place < game->roster.entries.count) {
    game->roster.entries.items[place].manager = ref_to(manager);
  }
  return true;
}

static bool make_from(Engine *engine, Game *game, size_t first, bool world_scoped) {
  for (size_t place = first; place < game->roster.entries.count; place++) {
    if (game->roster.entries.items[place].is_world_scoped != world_scoped) continue;
    if (!make(engine, game, place)) return false;
  }
  return true;
}

bool managers_make(Engine *engine, Game *game, bool world_scoped) {
  return make_from(engine, game, 0, world_scoped);
}

void managers_forget(Engine *engine, Manager *manager) {
  Object *outer = manager->object.outer;
  if (!manager->is_listed || outer->kind != KIND_GAME || !object_is_live(outer)) return;
  Roster *roster = &((Game *)outer)->roster;
  size_t place = roster_entry_of(roster, manager->object.cls);
  if (place < roster->entries.count) roster_remove(engine, roster, place, 1);
}

// ---- Bringing up ----

static bool create(Engine *engine, Manager *manager) {
  if (manager->began_creation || !object_is_live(&manager->object)) return true;
  manager->began_creation = true;
  return object_create(engine, &manager->object);
}

static bool fail_cycle(Engine *engine, const Game *game, const Manager *first) {
  Text chain = {.memory = engine->memory};
  for (const Manager *at = game->initializing; at && at != first; at = at->initializing_for) {
    Text rest = text_take(&chain);
    text_format(&chain, "%s -> %s", at->object.cls->name->text, text_string(&rest));
    text_free(&rest);
  }
  const char *name = first->object.cls->name->text;
  engine_fail(engine, "managers need each other in a cycle: %s -> %s%s", name, text_string(&chain),
              name);
  text_free(&chain);
  return false;
}

static bool is_waiting(const Manager *manager) {
  const Task *task = ref_get(manager->init.task);
  return task && task->is_waiting;
}

static bool is_waiting_its_turn(const Manager *manager) {
  const Object *self = &manager->object;
  if (manager->stage != MANAGER_NEW || !object_is_live(self)) return false;
  return !manager->is_listed || (self->flags & OBJECT_CREATED && object_is_live(self->outer));
}

// How things stand with a manager that is not waiting for its turn. Code that runs inside a
// manager's on_init may use it, but another listed manager's on_init may not: the two would need
// each other.
static Rise standing(Engine *engine, Game *game, Manager *manager) {
  if (is_waiting(manager)) return RISE_WAITING;
  if (manager->stage == MANAGER_PREPARING || manager->stage == MANAGER_INITIALIZING) {
    const Manager *asker = game->initializing;
    while (asker && !asker->is_listed) asker = asker->initializing_for;
    return !asker || asker == manager || fail_cycle(engine, game, manager) ? RISE_DONE
                                                                           : RISE_FAILED;
  }
  if (manager->stage != MANAGER_FAILED) return RISE_DONE;
  object_fail(engine, &manager->object, " failed to initialize");
  return RISE_FAILED;
}

// Runs its on_create if it must. If its turn is then due, it becomes game->initializing, held.
static Rise approach(Engine *engine, Game *game, Manager *manager) {
  object_hold(&manager->object);
  Rise rise = !manager->is_listed || create(engine, manager) ? RISE_DONE : RISE_FAILED;
  if (rise && is_waiting_its_turn(manager)) {
    manager->stage = MANAGER_PREPARING;
    manager->next_dependency = 0;
    manager->initializing_for = game->initializing;
    game->initializing = manager;
    return RISE_DONE;
  }
  if (rise) rise = standing(engine, game, manager);
  object_release(engine, &manager->object);
  return rise;
}

static Rise approach_next_dependency(Engine *engine, Game *game, Manager *manager) {
  Dependency wanted = manager->object.cls->dependencies.items[manager->next_dependency++];
  bool in_world = !manager->is_listed || manager->object.outer->kind == KIND_WORLD;
  Manager *needed = manager_at(game, find_entry(game, wanted, in_world));
  if (needed) return approach(engine, game, needed);
  object_fail(engine, &manager->object, " depends on %s, which is gone", dependency_name(wanted));
  return RISE_FAILED;
}

// Takes the manager off the path, and runs its on_init if its dependencies have risen.
static Rise leave_path(Engine *engine, Game *game, Manager *manager, Rise dependencies) {
  Rise rise = dependencies;
  manager->stage = MANAGER_NEW;
  if (rise == RISE_DONE && object_is_live(&manager->object)) {
    manager_leave_turns(engine, manager);
    bool has_run = run_init(engine, manager, game);
    rise = !has_run             ? RISE_FAILED
           : manager->is_listed ? standing(engine, game, manager)
                                : RISE_DONE;
  }
  game->initializing = manager->initializing_for;
  object_release(engine, &manager->object);
  return rise;
}

// A walk of the dependencies, depth first. Its path is the chain from game->initializing, so
// thousands of them take no C stack. If one waits, the path is given up, and walked again later.
static Rise bring_up(Engine *engine, Game *game, Manager *manager) {
  const Manager *outside = game->initializing;
  Rise rise = approach(engine, game, manager);
  while (game->initializing != outside) {
    Manager *at = game->initializing;
    bool has_more = at->next_dependency < at->object.cls->dependencies.count;
    rise = rise == RISE_DONE && has_more && object_is_live(&at->object)
               ? approach_next_dependency(engine, game, at)
               : leave_path(engine, game, at, rise);
  }
  return rise;
}

static bool bring_up_or_hold(Engine *engine, Game *game, Manager *manager) {
  object_hold(&manager->object);
  Rise rise = bring_up(engine, game, manager);
  if (rise == RISE_WAITING && manager->stage == MANAGER_NEW && object_is_live(&manager->object) &&
      game_is_live(game)) {
    manager_leave_turns(engine, manager);
    list_append(&game->held, &manager->turn);
    manager->is_guest = true;
    object_pin(engine, &manager->object);
  }
  object_release(engine, &manager->object);
  return rise != RISE_FAILED;
}

// An error in on_init has been reported already; any other cause has not.
static void give_up_on(Engine *engine, Ref ref) {
  Object *object = valid_object(ref);
  if (!object || ((Manager *)object)->stage != MANAGER_FAILED || !((Manager *)object)->ran_init) {
    engine_report_failure(engine, object, ON_INIT);
  }
  object = valid_object(ref);
  if (object) object_discard(engine, object);
}

// Every on_create comes before the first on_init, so that a fault in one starts nothing.
bool managers_begin_sequence(Engine *engine, Game *game, bool world_scoped) {
  RefList *sequence = &game->sequence;
  sequence->count = game->next_in_sequence = 0;
  for (size_t place = 0; place < game->roster.entries.count; place++) {
    const RosterEntry *entry = &game->roster.entries.items[place];
    Manager *manager =
        entry->is_world_scoped == world_scoped ? (Manager *)valid_object(entry->manager) : NULL;
    if (!manager) continue;
    if (!ARRAY_PUSH(engine->memory, sequence, entry->manager)) return engine_fail_memory(engine);
    game->waiting_inits += !manager->is_in_sequence && manager->init.task.record;
    manager->is_in_sequence = true;
  }
  for (size_t i = 0; i < sequence->count; i++) {
    Manager *manager = (Manager *)valid_object(sequence->items[i]);
    if (!manager || create(engine, manager)) continue;
    if (game->stage == GAME_STARTING) return false;
    give_up_on(engine, sequence->items[i]);
  }
  return true;
}

bool managers_go_on(Engine *engine, Game *game, bool strict) {
  while (game->next_in_sequence < game->sequence.count && !game->waiting_inits &&
         !game->init_failed) {
    Ref ref = game->sequence.items[game->next_in_sequence];
    Rise rise = valid_object(ref) ? bring_up(engine, game, ref.record) : RISE_DONE;
    if (rise == RISE_WAITING) break;
    if (rise == RISE_FAILED && strict) return false;
    if (rise == RISE_FAILED) give_up_on(engine, ref);
    game->next_in_sequence++;
  }
  return true;
}

void managers_retry_held(Engine *engine, Game *game) {
  Link held;
  list_init(&held);
  list_splice(&held, &game->held);
  while (!list_is_empty(&held)) {
    Manager *manager = CONTAINER_OF(held.next, Manager, turn);
    object_hold(&manager->object);
    object_pin(engine, &manager->object);
    list_move(&game->held, &manager->turn);
    uint64_t since = engine->last_serial;
    if (!game_is_live(game)) {
      manager_leave_turns(engine, manager);
    } else if (bring_up_or_hold(engine, game, manager)) {
      start_newcomers(engine, game, since);
    } else {
      manager_leave_turns(engine, manager);
      give_up_on(engine, ref_to(manager));
    }
    object_unpin(engine, &manager->object);
    object_release(engine, &manager->object);
  }
}

// ---- Hooks ----

static void notify(Engine *engine, Manager *manager, Callback hook, const Arguments *arguments) {
  if (!manager || !object_is_live(&manager->object) || manager->stage != MANAGER_READY) return;
  if (hook == ON_START) {
    if (manager->has_started) return;
    manager->has_started = true;
  }
  call_hook(engine, &manager->object, hook, arguments);
}

static bool list_turns(Engine *engine, Link *turns, RefList *list) {
  LIST_EACH (link, turns) {
    Manager *manager = CONTAINER_OF(link, Manager, turn);
    if (manager->is_listed && !ARRAY_PUSH(engine->memory, list, ref_to(manager))) {
      return engine_fail_memory(engine);
    }
  }
  return true;
}

void managers_notify(Engine *engine, Link *turns, Callback hook, const Arguments *arguments) {
  RefList list = {0};
  if (!list_turns(engine, turns, &list)) engine_report_failure(engine, NULL, hook);
  for (size_t i = 0; i < list.count; i++) notify(engine, ref_get(list.items[i]), hook, arguments);
  ARRAY_FREE(engine->memory, &list);
}

// ---- Adding ----

static bool enter(Engine *engine, Game *game, Class *cls) {
  Roster *roster = &game->roster;
  size_t first = roster->entries.count;
  Text faults = {.memory = engine->memory};
  bool entered = roster_add(engine, roster, cls, &faults) &&
                 (game->stage == GAME_NEW || roster_resolve(engine, roster, NULL, &faults));
  if (!entered) engine_fail_with_lines(engine, &faults);
  text_free(&faults);
  if (!entered && roster->entries.count > first) {
    roster_remove(engine, roster, first, roster->entries.count - first);
  }
  return entered && make_from(engine, game, first, false) && make_from(engine, game, first, true);
}

// Those that finished on_init after `since` are at the end of the list, among any that are waiting.
static void start_from(Engine *engine, Link *turns, uint64_t since) {
  for (;;) {
    Manager *oldest = NULL;
    for (Link *link = turns->previous; link != turns; link = link->previous) {
      Manager *manager = CONTAINER_OF(link, Manager, turn);
      if (!manager->object.began) continue;
      if (manager->object.began <= since) break;
      oldest = manager;
    }
    if (!oldest) return;
    since = oldest->object.began;
    if (oldest->is_listed) notify(engine, oldest, ON_START, NULL);
  }
}

// Before the level has begun, they are left to start with the rest.
static void start_newcomers(Engine *engine, Game *game, uint64_t since) {
  World *world = game_world(game);
  if (!world || !world->has_begun) return;
  object_hold(&world->object);
  if (game->stage == GAME_RUNNING) start_from(engine, &game->managers, since);
  start_from(engine, &world->managers, since);
  object_release(engine, &world->object);
}

static bool add_late(Engine *engine, Game *game, Manager *manager) {
  Ref ref = ref_to(manager);
  uint64_t since = engine->last_serial;
  bool is_added = bring_up_or_hold(engine, game, manager);
  if (is_added) start_newcomers(engine, game, since);
  if (!is_added && valid_object(ref) && manager->stage != MANAGER_INITIALIZING)
    object_discard(engine, &manager->object);
  return is_added;
}

bool managers_add(Engine *engine, Game *game, Class *cls, Ref *added) {
  *added = (Ref){0};
  if (!game_is_live(game)) return object_fail(engine, &game->object, " is shutting down");
  object_hold(&game->object);
  bool is_added = enter(engine, game, cls);
  Manager *manager = is_added ? manager_at(game, roster_entry_of(&game->roster, cls)) : NULL;
  *added = ref_to(manager);
  if (manager && game->stage == GAME_NEW) {
    object_pin(engine, &game->object);
    is_added = create(engine, manager);
  } else if (manager) {
    is_added = add_late(engine, game, manager);
  }
  object_release(engine, &game->object);
  return is_added;
}

// ---- Coming back from a checkpoint ----

bool manager_enlist(Engine *engine, Game *game, Manager *manager) {
  Roster *roster = &game->roster;
  Text faults = {.memory = engine->memory};
  bool is_added = roster_add(engine, roster, manager->object.cls, &faults) ||
                  engine_fail_with_lines(engine, &faults);
  text_free(&faults);
  size_t place = roster_entry_of(roster, manager->object.cls);
  if (!is_added || place >= roster->entries.count) return is_added;
  roster->entries.items[place].manager = ref_to(manager);
  manager->is_listed = manager->began_creation = true;
  return true;
}

void manager_come_back(Engine *engine, Manager *manager) {
  Game *game = ref_get(manager->game);
  manager->stage = MANAGER_READY;
  manager->ran_init = manager->has_started = true;
  manager->loads_seen = game ? game->loads : 0;
  manager_leave_turns(engine, manager);
  join_shutdown_order(engine, manager);
}

void managers_start_missing(Engine *engine, Game *game, Class *cls) {
  Ref added = {0};
  size_t place = roster_entry_of(&game->roster, cls);
  bool is_made = place >= game->roster.entries.count || make(engine, game, place);
  if (!is_made || !managers_add(engine, game, cls, &added))
    engine_report_failure(engine, &game->object, ON_INIT);
}

// ---- Lookups ----

static bool may_see_half_ready(const Engine *engine, const Manager *manager) {
  const Call *call = engine->call;
  while (call && !call->object) call = call->parent;
  return !call || call->object == &manager->object;
}

bool managers_find(Engine *engine, Game *game, Class *cls, const char *name, bool required,
                   Manager **found) {
  Dependency wanted = {cls, cls ? NULL : name_find(engine, name)};
  size_t place = cls || wanted.name ? find_entry(game, wanted, true) : ROSTER_NONE;
  *found = manager_at(game, place);
  if (!*found) {
    return (!required && place == ROSTER_NONE) ||
           fail_lookup(engine, game, cls ? cls->name->text : name, place);
  }
  if (LIKELY((*found)->stage == MANAGER_READY)) return true;
  Ref ref = ref_to(*found);
  object_hold(&game->object);
  Rise rise = bring_up(engine, game, *found);
  object_release(engine, &game->object);
  *found = (Manager *)valid_object(ref);
  if (*found && rise == RISE_WAITING && !may_see_half_ready(engine, *found)) {
    return object_fail(
        engine, &(*found)->object,
        " is not ready, since %s is waiting; name it in depends_on, or ask for it in on_start",
        (*found)->ran_init ? "its on_init" : "the on_init of a manager that it depends on");
  }
  return rise != RISE_FAILED &&
         (*found || !required || engine_fail(engine, "the manager destroyed itself"));
}

// `began` is 0 for a manager whose turn has not come. Taking 1 from it wraps round, and sorts it
// last.
static int compare_turns(const void *a, const void *b) {
  uint64_t first = ((const Object *)((const Ref *)a)->record)->began - 1;
  uint64_t second = ((const Object *)((const Ref *)b)->record)->began - 1;
  if (first == second) return ((const Ref *)a)->serial < ((const Ref *)b)->serial ? -1 : 1;
  return first < second ? -1 : 1;
}

bool managers_list(Engine *engine, Game *game, RefList *list) {
  list->count = 0;
  for (size_t place = 0; place < game->roster.entries.count; place++) {
    Manager *manager = manager_at(game, place);
    if (manager && !ARRAY_PUSH(engine->memory, list, ref_to(manager))) {
      return engine_fail_memory(engine);
    }
  }
  if (list->count) qsort(list->items, list->count, sizeof(Ref), compare_turns);
  return true;
}

bool managers_notify_loaded(Engine *engine, Game *game) {
  RefList list = {0};
  uint64_t since = engine->last_serial;
  game->loads++;
  object_hold(&game->object);
  bool is_listed = managers_list(engine, game, &list);
  for (size_t i = 0; is_listed && i < list.count; i++) {
    Manager *manager = (Manager *)valid_object(list.items[i]);
    if (!manager || !object_is_live(&manager->object) || manager->object.cls->is_world_scoped)
      continue;
    // One that an earlier on_loaded brought up has had its own already.
    if (!manager->ran_init || manager->object.began > since) continue;
    manager->loads_seen = game->loads;
    call_hook(engine, &manager->object, ON_LOADED, NULL);
  }
  if (game->ran_init && game_is_live(game)) {
    game->loads_seen = game->loads;
    call_hook(engine, &game->object, ON_LOADED, NULL);
  }
  object_release(engine, &game->object);
  ARRAY_FREE(engine->memory, &list);
  return is_listed;
}
