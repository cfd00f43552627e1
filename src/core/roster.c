// The roster's entries, and the index that makes a lookup one probe. Each entry is indexed under
// its class and its name, and under every ancestor's. A key that two entries share says only that
// there are several.
//
// A manager that is destroyed leaves a gap, which lookups skip. The index is made again only when
// that could change an answer of "several", or when the gaps are closed.
#include "core/roster.h"

#include <string.h>

// The index holds 1 + an entry's place, or this.
#define SEVERAL UINT64_MAX

// A class or a name is in the index twice: for entries that are it, and for those that extend it.
static uint64_t key_of(uint64_t serial, bool is_exact) { return serial * 2 + is_exact; }

static bool index_key(Memory *memory, Roster *roster, uint64_t key, size_t place) {
  const RosterEntry *entries = roster->entries.items;
  MapEntry *entry = map_add(&roster->index[entries[place].is_world_scoped], memory, key);
  if (!entry) return false;
  uint64_t known = entry->number;
  bool is_shared = known == SEVERAL || (known && known != place + 1 && entries[known - 1].cls);
  entry->number = is_shared ? SEVERAL : place + 1;
  return true;
}

static bool index_lineage(Memory *memory, Roster *roster, const Class *cls, size_t place) {
  for (bool is_exact = true; cls; cls = cls->parent, is_exact = false) {
    if (!index_key(memory, roster, key_of(cls->serial, is_exact), place) ||
        !index_key(memory, roster, key_of(cls->name->serial, is_exact), place)) {
      return false;
    }
  }
  return true;
}

static bool index_entry(Memory *memory, Roster *roster, size_t place) {
  const RosterEntry *entry = &roster->entries.items[place];
  return index_lineage(memory, roster, entry->cls, place) &&
         index_lineage(memory, roster, entry->replaced, place) &&
         (!entry->alias || index_key(memory, roster, key_of(entry->alias->serial, true), place));
}

// After a removal. The maps already have room for all that is left.
static void index_anew(Memory *memory, Roster *roster) {
  for (size_t scope = 0; scope < COUNT_OF(roster->index); scope++) {
    Map *index = &roster->index[scope];
    if (index->entries) memset(index->entries, 0, (index->mask + 1) * sizeof(MapEntry));
    index->count = 0;
  }
  roster->is_stale = false;
  for (size_t place = 0; place < roster->entries.count; place++) index_entry(memory, roster, place);
}

static size_t look_up(const Roster *roster, int scope, uint64_t key) {
  const MapEntry *entry = map_find(&roster->index[scope], key);
  if (!entry) return ROSTER_NONE;
  if (entry->number != SEVERAL)
    return roster->entries.items[entry->number - 1].cls ? (size_t)entry->number - 1 : ROSTER_NONE;
  if (!roster->is_stale) return ROSTER_SEVERAL;
  index_anew(NULL, (Roster *)roster); // the index is a cache, and has room
  return look_up(roster, scope, key);
}

size_t roster_find(const Roster *roster, Dependency wanted, bool in_world) {
  uint64_t serial = wanted.cls ? wanted.cls->serial : wanted.name->serial;
  size_t found = ROSTER_NONE;
  for (int scope = in_world; scope >= 0 && found == ROSTER_NONE; scope--) {
    found = look_up(roster, scope, key_of(serial, true));
    if (found == ROSTER_NONE) found = look_up(roster, scope, key_of(serial, false));
  }
  return found;
}

static size_t find_exact(const Roster *roster, uint64_t serial) {
  size_t found = look_up(roster, 0, key_of(serial, true));
  return found != ROSTER_NONE ? found : look_up(roster, 1, key_of(serial, true));
}

size_t roster_entry_of(const Roster *roster, const Class *cls) {
  return find_exact(roster, cls->serial);
}

void roster_add_names(const Roster *roster, Text *text) {
  size_t count = 0;
  for (size_t i = 0; i < roster->entries.count; i++) {
    const Class *cls = roster->entries.items[i].cls;
    if (cls) text_format(text, "%s%s", count++ ? ", " : "", cls->name->text);
  }
  if (!count) text_add(text, "none");
}

static void release_entry(Engine *engine, const RosterEntry *entry, bool unpin) {
  name_release(engine, entry->alias);
  if (!unpin) return;
  class_unpin(engine, entry->cls);
  class_unpin(engine, entry->replaced);
}

static void close_gaps(Engine *engine, Roster *roster) {
  size_t kept = 0;
  size_t checked = 0;
  for (size_t i = 0; i < roster->entries.count; i++) {
    if (!roster->entries.items[i].cls) continue;
    roster->entries.items[kept++] = roster->entries.items[i];
    checked += i < roster->checked;
  }
  roster->entries.count = kept;
  roster->checked = checked;
  roster->gaps = 0;
  index_anew(engine->memory, roster);
}

static void make_gap(Engine *engine, Roster *roster, RosterEntry *entry) {
  if (!entry->cls) return;
  release_entry(engine, entry, true);
  *entry = (RosterEntry){0};
  roster->gaps++;
  roster->is_stale = true;
}

void roster_remove(Engine *engine, Roster *roster, size_t first, size_t count) {
  for (size_t i = first; i < first + count; i++)
    make_gap(engine, roster, &roster->entries.items[i]);
  if (roster->gaps * 2 > roster->entries.count) close_gaps(engine, roster);
}

void roster_remove_unmarked(Engine *engine, Roster *roster) {
  for (size_t i = 0; i < roster->entries.count; i++) {
    if (!roster->entries.items[i].mark) make_gap(engine, roster, &roster->entries.items[i]);
  }
  close_gaps(engine, roster);
}

void roster_free(Engine *engine, Roster *roster, bool unpin) {
  for (size_t i = 0; i < roster->entries.count; i++) {
    release_entry(engine, &roster->entries.items[i], unpin);
  }
  for (size_t i = 0; i < roster->stand_ins.count; i++) {
    release_entry(engine, &roster->stand_ins.items[i], unpin);
  }
  ARRAY_FREE(engine->memory, &roster->entries);
  ARRAY_FREE(engine->memory, &roster->stand_ins);
  map_free(&roster->index[0], engine->memory);
  map_free(&roster->index[1], engine->memory);
  roster->checked = roster->gaps = 0;
}

// ---- Adding ----

static bool refuse_memory(Text *faults) {
  faults->failed = true;
  return false;
}

static bool report_clash(const Class *cls, const Class *other, Text *faults) {
  class_add_location(cls, faults);
  text_format(faults, "two managers are named %s: this one and the one in %s", cls->name->text,
              other->file ? other->file : "C");
  if (other->file) text_format(faults, ":%d", other->line);
  text_add(faults, "\n");
  return false;
}

static bool prepare(Engine *engine, Class *cls, Text *faults) {
  if (!engine->runner->prepare_class || engine->runner->prepare_class(engine, cls)) return true;
  text_format(faults, "%s\n", text_string(&engine->failure));
  return false;
}

static bool append(Engine *engine, Roster *roster, RosterEntry entry, Text *faults) {
  if (!prepare(engine, entry.cls, faults)) return false;
  size_t twin = find_exact(roster, entry.cls->name->serial);
  if (twin < roster->entries.count) {
    return report_clash(entry.cls, roster->entries.items[twin].cls, faults);
  }
  entry.is_world_scoped = entry.cls->is_world_scoped;
  if (!ARRAY_PUSH(engine->memory, &roster->entries, entry)) return refuse_memory(faults);
  class_pin(engine, entry.cls);
  class_pin(engine, entry.replaced);
  if (entry.alias) entry.alias->references++;
  if (index_entry(engine->memory, roster, roster->entries.count - 1)) return true;
  roster_remove(engine, roster, roster->entries.count - 1, 1);
  return refuse_memory(faults);
}

static RosterEntry *use_stand_in(Roster *roster, const Name *name) {
  for (size_t i = 0; i < roster->stand_ins.count; i++) {
    RosterEntry *stand_in = &roster->stand_ins.items[i];
    if (stand_in->alias != name) continue;
    stand_in->is_used = true;
    return stand_in;
  }
  return NULL;
}

bool roster_add(Engine *engine, Roster *roster, Class *cls, Text *faults) {
  if (roster_entry_of(roster, cls) != ROSTER_NONE) return true;
  const RosterEntry *stand_in = use_stand_in(roster, cls->name);
  if (!stand_in) return append(engine, roster, (RosterEntry){.cls = cls}, faults);
  RosterEntry entry = {.cls = stand_in->cls, .replaced = cls, .alias = stand_in->alias};
  return append(engine, roster, entry, faults);
}

size_t roster_add_stand_in(Engine *engine, Roster *roster, const Name *name, Text *faults) {
  const RosterEntry *stand_in = use_stand_in(roster, name);
  if (!stand_in) return ROSTER_NONE;
  RosterEntry entry = {.cls = stand_in->cls, .alias = stand_in->alias};
  return append(engine, roster, entry, faults) ? roster->entries.count - 1 : ROSTER_NONE;
}

bool roster_replace(Engine *engine, Roster *roster, Replacement replacement) {
  RosterEntry stand_in = {.cls = replacement.cls, .alias = name_acquire(engine, replacement.name)};
  if (stand_in.alias && ARRAY_PUSH(engine->memory, &roster->stand_ins, stand_in)) {
    class_pin(engine, stand_in.cls);
    return true;
  }
  name_release(engine, stand_in.alias);
  return engine_fail_memory(engine);
}

bool roster_check_stand_ins(Roster *roster, Text *faults) {
  bool all_used = true;
  for (size_t i = 0; i < roster->stand_ins.count; i++) {
    if (roster->stand_ins.items[i].is_used) continue;
    text_format(faults, "replace names %s, but there is no such manager (there are: ",
                roster->stand_ins.items[i].alias->text);
    roster_add_names(roster, faults);
    text_add(faults, ")\n");
    all_used = false;
  }
  return all_used;
}
