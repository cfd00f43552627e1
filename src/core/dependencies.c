// Follows depends_on through a roster: adds what is missing, and finds the faults and the order.
#include "core/roster.h"

enum { UNSEEN, ON_PATH, RESOLVED };

typedef struct Path {
  size_t place;
  int depth;
  struct Path *parent;
  struct Path *child; // set only for a report
} Path;

typedef struct Resolver {
  Engine *engine;
  Roster *roster;
  IndexList *order;
  Text *faults;
  bool is_sound;
} Resolver;

static void visit(Resolver *resolver, size_t place, Path *parent);

static RosterEntry *entry_at(const Resolver *resolver, size_t place) {
  return &resolver->roster->entries.items[place];
}

// Starts a fault's line at the entry's class.
static Text *fault_at(Resolver *resolver, size_t place) {
  resolver->is_sound = false;
  class_add_location(entry_at(resolver, place)->cls, resolver->faults);
  return resolver->faults;
}

// Adds a word for each entry of the path from `first` on, oldest first.
static void add_path(const Resolver *resolver, Path *path, size_t first, bool as_files) {
  path->child = NULL;
  for (; path->place != first && path->parent; path = path->parent) path->parent->child = path;
  for (; path; path = path->child) {
    const Class *cls = entry_at(resolver, path->place)->cls;
    if (!as_files) {
      text_format(resolver->faults, "%s -> ", cls->name->text);
    } else {
      text_format(resolver->faults, "%s%s", path->place == first ? "" : ", ",
                  cls->file ? cls->file : "C");
    }
  }
}

static void report_cycle(Resolver *resolver, Path *path, size_t first) {
  text_add(fault_at(resolver, first), "depends_on has a cycle: ");
  add_path(resolver, path, first, false);
  text_format(resolver->faults, "%s (in ", entry_at(resolver, first)->cls->name->text);
  add_path(resolver, path, first, true);
  text_add(resolver->faults, ")\n");
}

static void report_no_match(Resolver *resolver, size_t place, Dependency wanted, size_t found) {
  text_format(fault_at(resolver, place),
              "%s depends on %s, but %s (there are: ", entry_at(resolver, place)->cls->name->text,
              dependency_name(wanted),
              found == ROSTER_NONE ? "that manager is missing" : "several managers extend it");
  roster_add_names(resolver->roster, resolver->faults);
  text_add(resolver->faults, ")\n");
}

// ROSTER_NONE once a fault has been reported.
static size_t supply(Resolver *resolver, size_t place, Dependency wanted) {
  Roster *roster = resolver->roster;
  const RosterEntry *entry = entry_at(resolver, place);
  size_t found = roster_find(roster, wanted, entry->is_world_scoped);
  if (found == ROSTER_NONE) found = roster_find(roster, wanted, true);
  if (found == place && wanted.cls && roster_entry_of(roster, wanted.cls) != place) {
    found = ROSTER_NONE; // a class does not satisfy its own need of its parent
  }
  if (found == ROSTER_NONE && wanted.cls) {
    if (roster_add(resolver->engine, roster, wanted.cls, resolver->faults)) {
      return roster->entries.count - 1;
    }
    resolver->is_sound = false;
    return ROSTER_NONE;
  }
  if (found == ROSTER_NONE) {
    found = roster_add_stand_in(resolver->engine, roster, wanted.name, resolver->faults);
  }
  if (found < roster->entries.count) return found;
  report_no_match(resolver, place, wanted, found);
  return ROSTER_NONE;
}

static void follow(Resolver *resolver, Path *path, Dependency wanted) {
  size_t found = supply(resolver, path->place, wanted);
  if (found == ROSTER_NONE) return;
  const RosterEntry *dependent = entry_at(resolver, path->place);
  const RosterEntry *needed = entry_at(resolver, found);
  if (needed->is_world_scoped && !dependent->is_world_scoped) {
    text_format(fault_at(resolver, path->place),
                "%s is a game manager, so it cannot depend on %s, whose scope is the world\n",
                dependent->cls->name->text, needed->cls->name->text);
  } else if (needed->mark == ON_PATH) {
    report_cycle(resolver, path, found);
  } else if (!engine_may_recurse(resolver->engine, path->depth)) {
    text_format(fault_at(resolver, found), "depends_on: %s\n",
                text_string(&resolver->engine->failure));
  } else if (path->depth < MAX_DEPENDENCY_DEPTH) {
    visit(resolver, found, path);
  } else {
    text_format(fault_at(resolver, found),
                "dependencies chain more than %d deep, which is the limit\n", MAX_DEPENDENCY_DEPTH);
  }
}

static void visit(Resolver *resolver, size_t place, Path *parent) {
  if (entry_at(resolver, place)->mark != UNSEEN || !entry_at(resolver, place)->cls) return;
  entry_at(resolver, place)->mark = ON_PATH;
  Path path = {place, parent ? parent->depth + 1 : 1, parent, NULL};
  const Class *cls = entry_at(resolver, place)->cls;
  for (size_t i = 0; i < cls->dependencies.count; i++) {
    follow(resolver, &path, cls->dependencies.items[i]);
  }
  entry_at(resolver, place)->mark = RESOLVED;
  if (resolver->order && !ARRAY_PUSH(resolver->engine->memory, resolver->order, place)) {
    resolver->faults->failed = true;
    resolver->is_sound = false;
  }
}

bool roster_resolve(Engine *engine, Roster *roster, IndexList *order, Text *faults) {
  Resolver resolver = {engine, roster, order, faults, true};
  for (size_t place = roster->checked; place < roster->entries.count; place++) {
    visit(&resolver, place, NULL);
  }
  if (resolver.is_sound) roster->checked = roster->entries.count;
  return resolver.is_sound;
}

bool roster_keep_only(Engine *engine, Roster *roster, const char *const *names, Text *faults) {
  Resolver resolver = {engine, roster, NULL, faults, true};
  for (size_t i = 0; names[i]; i++) {
    Dependency wanted = {.name = name_find(engine, names[i])};
    size_t found = wanted.name ? roster_find(roster, wanted, true) : ROSTER_NONE;
    if (found < roster->entries.count) {
      visit(&resolver, found, NULL);
      continue;
    }
    text_format(faults, "only: %s names %s manager (there are: ", names[i],
                found == ROSTER_NONE ? "no" : "more than one");
    roster_add_names(roster, faults);
    text_add(faults, ")\n");
    resolver.is_sound = false;
  }
  roster->is_narrowed = true;
  if (resolver.is_sound) roster_remove_unmarked(engine, roster);
  return resolver.is_sound;
}
