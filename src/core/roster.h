// The manager classes of a game: which there are, what each needs, and which one a lookup means.
// It makes no objects, so tools can use it without starting a game.
#pragma once

#include "core/class.h"

typedef struct RosterEntry {
  Class *cls;      // NULL for a gap
  Class *replaced; // lookups of this class find the entry too
  Name *alias;     // and of this name
  Ref manager;     // for a world-scoped class, the current world's
  bool is_world_scoped;
  bool is_used; // for a stand-in
  uint8_t mark;
} RosterEntry;

typedef struct Replacement {
  const char *name;
  Class *cls;
} Replacement;

// A zeroed roster is empty. Entries are named by index.
typedef struct Roster {
  ARRAY_OF(RosterEntry) entries;
  Map index[2]; // by scope
  ARRAY_OF(RosterEntry) stand_ins;
  bool is_narrowed; // by roster_keep_only
  bool is_stale;    // an entry has gone since the index was made
  size_t gaps;
  size_t checked; // entries before this one are resolved
} Roster;

typedef ARRAY_OF(size_t) IndexList;

#define ROSTER_NONE SIZE_MAX
#define ROSTER_SEVERAL (SIZE_MAX - 1)

// Functions with `faults` append a line "file:line: message\n" for each fault that they find, and
// return false if there was one or memory was refused (which sets faults->failed).

// Classes of that name that are added later give way to the stand-in.
bool roster_replace(Engine *engine, Roster *roster, Replacement replacement);
// Adding a class again does nothing. Another class of the same name is a fault.
bool roster_add(Engine *engine, Roster *roster, Class *cls, Text *faults);
// Keeps the named managers and what they need. The list ends with NULL.
bool roster_keep_only(Engine *engine, Roster *roster, const char *const *names, Text *faults);
// Adds missing dependencies and checks the new entries. `order`, if given, gets them in init order.
bool roster_resolve(Engine *engine, Roster *roster, IndexList *order, Text *faults);
// Whether each stand-in found something to replace.
bool roster_check_stand_ins(Roster *roster, Text *faults);

// An exact match, else the one subclass. With `in_world`, world-scoped entries are tried first.
size_t roster_find(const Roster *roster, Dependency wanted, bool in_world);
// The entry of exactly this class, or of what stands in for it.
size_t roster_entry_of(const Roster *roster, const Class *cls);
// Adds the class names, separated by commas.
void roster_add_names(const Roster *roster, Text *text);

static inline const char *dependency_name(Dependency dependency) {
  return (dependency.cls ? dependency.cls->name : dependency.name)->text;
}

// The other entries may move down.
void roster_remove(Engine *engine, Roster *roster, size_t first, size_t count);
// Removes the entries whose mark is 0.
void roster_remove_unmarked(Engine *engine, Roster *roster);
// Adds the stand-in for a name that no class has. ROSTER_NONE if there is none.
size_t roster_add_stand_in(Engine *engine, Roster *roster, const Name *name, Text *faults);
// `unpin` is false only while the engine closes.
void roster_free(Engine *engine, Roster *roster, bool unpin);
