// Named saves, in a folder or in memory. A function that fails appends a whole message to `error`.
#pragma once

#include "base/files.h"
#include "base/hash_set.h"
#include "store/merge.h"

enum { MAX_SLOT_NAME = 200, REMEMBERED_SAVES = 8 };

// A file that was read or written lately, and so needs no parsing to be known sound.
typedef struct KnownFile {
  uint64_t hash, outline;
} KnownFile;

// Start one as `Slots slots = {.memory = memory, .folder = folder}`.
typedef struct Slots {
  Memory *memory;
  const char *folder; // NULL keeps them in memory
  HashSet kept;
  KnownFile known[REMEMBERED_SAVES];
  size_t next_known;
  Map unloadable; // a file's hash -> whether its latest load failed
} Slots;

// How a save takes in what its slot holds. A zeroed one replaces it all.
typedef struct Merging {
  Merge merge;
  // If not 0, a hash of all that `merge` goes by. Of a file with the same outline, nothing is kept.
  uint64_t outline;
  const char *former_slot; // if not NULL, it is merged with while the slot does not exist
} Merging;

// Why this cannot be a slot's name, or NULL. The functions below take only good names.
const char *slot_name_fault(const char *name, size_t length);
// Appends the slot's path, or its name if it is in memory.
void slots_add_path(const Slots *slots, const char *name, Text *text);

// Fills the empty document, whose version stays 0 if there is no such slot.
bool slots_read(Slots *slots, const char *name, Document *document, Text *error);
// Says whether the document that slots_read gave could be used. If not, the save that replaces its
// file moves that aside, like one that cannot be read. False when memory is refused.
bool slots_note_load(Slots *slots, const Document *document, bool has_failed);
// Finishes the writer and stores its text. The writer is then good only for writer_free.
bool slots_write(Slots *slots, const char *name, Writer *writer, Merging merging, Text *error);
bool slots_has(Slots *slots, const char *name);
// A slot that does not exist is no error.
bool slots_delete(Slots *slots, const char *name, bool *existed, Text *error);
// Fills the empty list with the names in byte order.
bool slots_list(Slots *slots, NameList *names, Text *error);
void slots_close(Slots *slots);
