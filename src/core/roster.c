// The roster's entries, and the index that makes a lookup one probe. Each entry is indexed under
// its class and its name, and under every ancestor's. A key that two entries share says only that
// there are several.
#include "core/roster.h"

#include <string.h>

// A class or a name is in the index twice: for entries that are it, and for those that extend it.
static uint64_t key_of(uint64_t serial, bool is_exact) { return serial * 2 + is_exact; }

static bool index_key(Memory *memory, Map *index, uint64_t key, size_t place) {
  MapEntry *entry = map_add(index, memory, key);
  if (entry) entry->number = entry->number && entry->number != place + 1 ? UINT64_MAX : place + 1;
  return entry;
}

static bool index_lineage(Memory *memory, Map *index, const Class *cls, size_t place) {
  for (bool is_exact = true; cls; cls = cls->parent, is_exact = false) {
    if (!index_key(memory, index, key_of(cls->serial, is_exact), place) ||
        !index_key(memory, index, key_of(cls->name->serial, is_exact), place)) {
      return false;
    }
  }
  return true;
}

static bool index_entry(Memory *memory, Roster *roster, size_t place) {
  const RosterEntry *entry = &roster->entries.items[place];
  Map *index = &roster->index[entry->is_world_scoped];
  return index_lineage(memory, index, entry->cls, place) &&
         index_lineage(memory, index, entry->replaced, place) &&
         (!entry->alias || index_key(memory, index, key_of(entry->alias->serial, true), place));
}

// After a removal. The maps already have room for all that is left.
static void index_anew(Memory *memory, Roster *roster) {
  for (size_t scope = 0; scope < COUNT_OF(roster->index); scope++) {
    Map *index = &roster->index[scope];
    if (index->entries) memset(index->entries, 0, (index->mask + 1) * sizeof(MapEntry));
    index->count = 0;
  }
  for (size_t place = 0; place < roster->entries.count; place++) index_entry(memory, roster, place);
}

static size_t look_up(const Map *index, uint64_t key) {
  const MapEntry *entry = map_find(index, key);
  if (!entry) return ROSTER_NONE;
  return entry->number == UINT64_MAX ? ROSTER_SEVERAL : (size_t)entry->number - 1;
}

size_t roster_find(const Roster *roster, Dependency wanted, bool in_world) {
  uint64_t serial = wanted.cls ? wanted.cls->serial : wanted.name->serial;
  size_t found = ROSTER_NONE;
  for (int scope = in_world; scope >= 0 && found == ROSTER_NONE; scope--) {
    found = look_up(&roster->index[scope], key_of(serial, true));
    if (found == ROSTER_NONE) found = look_up(&roster->index[scope], key_of(serial, false));
  }
  return found;
}

static size_t find_exact(const Roster *roster, uint64_t serial) {
  size_t found = look_up(&roster->index[0], key_of(serial, true));
  return found != ROSTER_NONE ? found : look_up(&roster->index[1], key_of(serial, true));
}

size_t roster_entry_of(const Roster *roster, const Class *cls) {
  return find_exact(roster, cls->serial);
}

void roster_add_names(const Roster *roster, Text *text) {
  for (size_t i = 0; i < roster->entries.count; i++) {
    if (i) text_add(text, ", ");
    text_add(text, roster->entries.items[i].cls->name->text);
  }
  if (!roster->entries.count) text_add(text, "none");
}

static void release_entry(Engine *engine, const RosterEntry *entry, bool unpin) {
  name_release(engine, entry->alias);
  if (!unpin) return;
  class_unpin(engine, entry->cls);
  class_unpin(engine, entry->replaced);
}

void roster_remove(Engine *engine, Roster *roster, size_t first, size_t count) {
  if (!count) return;
  RosterEntry *entries = roster->entries.items;
  for (size_t i = first; i < first + count; i++) release_entry(engine, &entries[i], true);
  roster->entries.count -= count;
  memmove(entries + first, entries + first + count,
          (roster->entries.count - first) * sizeof *entries);
  if (roster->checked > first) {
    roster->checked = roster->checked > first + count ? roster->checked - count : first;
  }
  index_anew(engine->memory, roster);
}

void roster_remove_unmarked(Engine *engine, Roster *roster) {
  size_t kept = 0;
  for (size_t i = 0; i < roster->entries.count; i++) {
    RosterEntry entry = roster->entries.items[i];
    if (entry.mark) {
      roster->entries.items[kept++] = entry;
    } else {
      release_entry(engine, &entry, true);
    }
  }
  roster->entries.count = kept;
  index_anew(engine->memory, roster);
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
  roster->checked = 0;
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
    stand_in->is_needed = true;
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
    if (roster->stand_ins.items[i].is_needed) continue;
    text_format(faults, "replace names %s, but there is no such manager (there are: ",
                roster->stand_ins.items[i].alias->text);
    roster_add_names(roster, faults);
    text_add(faults, ")\n");
    all_used = false;
  }
  return all_used;
}
