// Merging copies values from the two documents into a writer, and makes no Lua value of them. So
// what is kept stays whole even if it names things that this process lacks, and no script can run
// while the folder is locked. The writer gives out ids anew, and a shared table that nothing refers
// to any more is left behind.
#include "store/merge.h"

typedef struct Merger {
  Writer *writer;
  int depth;
  bool has_kept;
  SortedKeys fresh_data, fresh_notes, old_notes;
} Merger;

int64_t note_version(const Saved *note) {
  const Saved *version = saved_member(note, NOTE_VERSION);
  if (!version) return !note || saved_map(note);
  if (version->type == SAVED_FLOAT && version->number >= 1 && version->number < 0x1p53) {
    return (double)(int64_t)version->number == version->number ? (int64_t)version->number : 0;
  }
  return version->type == SAVED_INTEGER && version->integer > 0 ? version->integer : 0;
}

// ---- Copying ----

static void copy_value(Merger *merger, const Saved *value);

static void copy_key(Merger *merger, const Saved *key) {
  if (key->type == SAVED_INTEGER) {
    write_integer_key(merger->writer, key->integer);
  } else {
    write_string_key(merger->writer, key->bytes, key->length);
  }
}

static void copy_contents(Merger *merger, const Saved *value) {
  Writer *writer = merger->writer;
  if (value->type == SAVED_LIST) {
    write_list_start(writer);
    SAVED_EACH_ITEM(item, value) copy_value(merger, item);
    write_list_end(writer);
  } else if (value->type == SAVED_MAP) {
    write_map_start(writer);
    SAVED_EACH_KEY(key, value) {
      copy_key(merger, key);
      copy_value(merger, key + 1);
    }
    write_map_end(writer);
  } else {
    const Saved *name = value->type == SAVED_METATABLE ? saved_metatable_name(value) : NULL;
    if (name) write_metatable_start(writer, name->bytes, name->length);
    if (!name) write_special_start(writer, saved_kind(value));
    (value->type == SAVED_SPECIAL ? copy_value : copy_contents)(merger, value->target);
    write_special_end(writer);
  }
}

static void copy_met(Merger *merger, uint32_t number) {
  merger->depth++;
  write_met_start(merger->writer, number);
  copy_contents(merger, merger->writer->met.items[number - 1].identity);
  write_met_end(merger->writer, number);
  merger->depth--;
}

static void copy_once(Merger *merger, const Saved *value) {
  uint32_t number = writer_meet(merger->writer, value);
  if (number && merger->depth < INLINE_DEPTH) {
    copy_met(merger, number);
  } else if (number) {
    writer_postpone(merger->writer, number);
  }
}

static void copy_value(Merger *merger, const Saved *value) {
  Writer *writer = merger->writer;
  switch (value->type) {
  case SAVED_NULL: write_null(writer); break;
  case SAVED_BOOLEAN: write_boolean(writer, value->integer); break;
  case SAVED_INTEGER: write_integer(writer, value->integer); break;
  case SAVED_FLOAT: write_float(writer, value->number); break;
  case SAVED_STRING: write_string(writer, value->bytes, value->length); break;
  case SAVED_SPECIAL: copy_contents(merger, value); break;
  default: copy_once(merger, saved_resolve(value));
  }
}

static bool finish(Merger *merger) {
  for (uint32_t number = 0; (number = writer_next_postponed(merger->writer));) {
    copy_met(merger, number);
  }
  ARRAY_FREE(merger->writer->text.memory, &merger->fresh_data);
  ARRAY_FREE(merger->writer->text.memory, &merger->fresh_notes);
  ARRAY_FREE(merger->writer->text.memory, &merger->old_notes);
  return merger->has_kept;
}

// ---- Two maps into one ----

// Writes a key and its value, or nothing. One of the two values may be NULL.
typedef void (*Join)(Merger *merger, const Saved *key, const Saved *fresh, const Saved *old);

static void sort_or_fail(Merger *merger, const Saved *map, SortedKeys *keys) {
  Text *text = &merger->writer->text;
  if (!saved_sort_keys(text->memory, saved_map(map), keys)) text->failed = true;
}

// The old map counts as lacking the keys that `dropped` has. Any of the three may be NULL.
static void write_union(Merger *merger, const Saved *fresh, const Saved *old, const Saved *dropped,
                        Join join) {
  SortedKeys ours = {0}, theirs = {0}, gone = {0};
  sort_or_fail(merger, fresh, &ours);
  sort_or_fail(merger, old, &theirs);
  sort_or_fail(merger, dropped, &gone);
  merger->depth++;
  write_map_start(merger->writer);
  for (size_t a = 0, b = 0; a < ours.count || b < theirs.count;) {
    int order = a == ours.count     ? 1
                : b == theirs.count ? -1
                                    : saved_compare_keys(ours.items[a], theirs.items[b]);
    const Saved *key = order <= 0 ? ours.items[a] : theirs.items[b];
    const Saved *fresh_value = order <= 0 ? saved_next(ours.items[a++]) : NULL;
    const Saved *old_value = order >= 0 ? saved_next(theirs.items[b++]) : NULL;
    if (fresh_value || !saved_find(&gone, key)) join(merger, key, fresh_value, old_value);
  }
  write_map_end(merger->writer);
  merger->depth--;
  ARRAY_FREE(merger->writer->text.memory, &ours);
  ARRAY_FREE(merger->writer->text.memory, &theirs);
  ARRAY_FREE(merger->writer->text.memory, &gone);
}

static void prefer_fresh(Merger *merger, const Saved *key, const Saved *fresh, const Saved *old) {
  merger->has_kept |= !fresh;
  copy_key(merger, key);
  copy_value(merger, fresh ? fresh : old);
}

static const Saved *section_of(const Document *document, const char *name) {
  return document ? document_section(document, name) : NULL;
}

bool merge_settings(Writer *writer, const Document *fresh, const Document *old) {
  Merger merger = {.writer = writer};
  write_section(writer, "data");
  write_union(&merger, section_of(fresh, "data"), section_of(old, "data"),
              section_of(fresh, REMOVED_SECTION), prefer_fresh);
  finish(&merger);
  return true;
}

// ---- Managers ----

static void join_fields(Merger *merger, const Saved *name, const Saved *fresh, const Saved *old) {
  const Saved *note = saved_find(&merger->fresh_notes, name);
  if (note && note_version(note) != note_version(saved_find(&merger->old_notes, name))) old = NULL;
  if (note && saved_map(old)) {
    copy_key(merger, name);
    write_union(merger, fresh, old, saved_member(note, NOTE_NIL_FIELDS), prefer_fresh);
  } else if (fresh || old) {
    prefer_fresh(merger, name, fresh, old);
  }
}

static void join_notes(Merger *merger, const Saved *name, const Saved *fresh, const Saved *old) {
  const Saved *old_nils = saved_member(old, NOTE_NIL_FIELDS);
  if (!fresh || !old_nils || note_version(fresh) != note_version(old)) {
    prefer_fresh(merger, name, fresh, old);
    return;
  }
  copy_key(merger, name);
  write_map_start(merger->writer);
  write_key(merger->writer, NOTE_NIL_FIELDS);
  write_union(merger, saved_member(fresh, NOTE_NIL_FIELDS), old_nils,
              saved_find(&merger->fresh_data, name), prefer_fresh);
  SAVED_EACH_KEY(key, fresh) {
    if (strcmp(key->bytes, NOTE_NIL_FIELDS) != 0) prefer_fresh(merger, key, key + 1, NULL);
  }
  write_map_end(merger->writer);
}

bool merge_managers(Writer *writer, const Document *fresh, const Document *old) {
  Merger merger = {.writer = writer};
  sort_or_fail(&merger, section_of(fresh, "data"), &merger.fresh_data);
  sort_or_fail(&merger, section_of(fresh, NOTES_SECTION), &merger.fresh_notes);
  sort_or_fail(&merger, section_of(old, NOTES_SECTION), &merger.old_notes);
  write_section(writer, "data");
  write_union(&merger, section_of(fresh, "data"), section_of(old, "data"), NULL, join_fields);
  write_section(writer, NOTES_SECTION);
  write_union(&merger, section_of(fresh, NOTES_SECTION), section_of(old, NOTES_SECTION), NULL,
              join_notes);
  return finish(&merger);
}
