// Named saves, in a folder or in memory. A function that fails appends a whole message to `error`.
#pragma once

#include "base/files.h"
#include "store/save_format.h"

enum { MAX_SLOT_NAME = 200, REMEMBERED_SAVES = 8 };

typedef struct KeptSlot {
  char *name;
  Text file;
} KeptSlot;

// Start one as `Slots slots = {.memory = memory, .folder = folder}`.
typedef struct Slots {
  Memory *memory;
  const char *folder; // NULL keeps them in memory
  ARRAY_OF(KeptSlot) kept;
  uint64_t sound[REMEMBERED_SAVES]; // hashes of files that need no parsing to be known readable
  size_t next_sound;
} Slots;

// Why this cannot be a slot's name, or NULL. The functions below take only good names.
const char *slot_name_fault(const char *name, size_t length);

// `data` gets a new reference, or NULL if there is no such slot.
bool slots_read(Slots *slots, const char *name, json_t **data, Text *error);
// With `merge_depth` above 0, the data is laid over what the slot holds, that many tables deep, and
// a null removes a key. An unreadable file is moved aside.
bool slots_write(Slots *slots, const char *name, json_t *data, int merge_depth, Text *error);
bool slots_has(Slots *slots, const char *name);
// A slot that does not exist is no error.
bool slots_delete(Slots *slots, const char *name, bool *existed, Text *error);
// Fills the empty list with the names in byte order.
bool slots_list(Slots *slots, NameList *names, Text *error);
void slots_close(Slots *slots);
