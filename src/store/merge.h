// Laying a new save over what its slot holds.
#pragma once

#include "store/document.h"
#include "store/writer.h"

// save_managers stores a note on each class under this section, beside the fields in "data".
#define NOTES_SECTION "managers"
#define NOTE_NIL_FIELDS "nil_fields"
#define NOTE_RANDOM "random"
#define NOTE_VERSION "version"
// save_config names the keys to take out of the file under this one, which is not stored.
#define REMOVED_SECTION "removed"

// The save_version in a class's note: 1 if there is no note, and 0 if it is damaged.
int64_t note_version(const Saved *note);

// Each writes the sections of the result, and says whether that differs from `fresh`. `old` may be
// NULL, and the data of both is a map.
typedef bool (*Merge)(Writer *writer, const Document *fresh, const Document *old);

// Keeps the classes that `fresh` has no note on. Of a class that it has at the same version, the
// fields that it does not list stay too.
bool merge_managers(Writer *writer, const Document *fresh, const Document *old);
// Keeps the keys that `fresh` neither has nor removes.
bool merge_settings(Writer *writer, const Document *fresh, const Document *old);
