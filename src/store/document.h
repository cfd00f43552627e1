// A save that has been read and checked: its values in one array, each followed by its parts.
#pragma once

#include "base/array.h"
#include "store/save_format.h"

typedef enum SavedType {
  SAVED_NULL,
  SAVED_BOOLEAN, // in `integer`
  SAVED_INTEGER,
  SAVED_FLOAT,
  SAVED_STRING,    // `length` bytes, and a NUL
  SAVED_LIST,      // `length` items follow
  SAVED_MAP,       // `length` keys follow, each an integer or a string, with its value
  SAVED_PAIRS,     // a table with any keys: `target` lists each key and then its value
  SAVED_METATABLE, // `target` is a list, a map or pairs; see saved_metatable_name
  SAVED_SPECIAL,   // `target` is its payload; see saved_kind
  SAVED_SHARED,    // `target` is a table or a special, which other places may have too
} SavedType;

enum { SAVED_LENGTH_BITS = 28 };

typedef struct Saved {
  uint32_t type : 32 - SAVED_LENGTH_BITS, length : SAVED_LENGTH_BITS;
  uint32_t span; // it and its parts
  union {
    int64_t integer;
    double number;
    char *bytes;
    const struct Saved *target;
  };
} Saved;

// Start one as `Document document = {.text.memory = memory}`, and fill the text.
typedef struct Document {
  Text text; // reading turns its strings into their bytes, in place
  ARRAY_OF(Saved) values;
  int version;
  uint64_t hash; // of the file, if it came from a slot
} Document;

// These are false, with the cause appended, for a text that is damaged or of a newer format. A lack
// of memory sets cause->failed. The second is for what a writer with `is_one_line` wrote.
bool document_read(Document *document, Text *cause);
bool document_read_line(Document *document, Text *cause);
void document_free(Document *document);

// The first half of reading: plain JSON, in which every object is a map with string keys.
bool document_parse(Document *document, Text *cause);

static inline const Saved *saved_next(const Saved *value) { return value + value->span; }
// What a value stands for, whether or not it is shared. NULL gives NULL.
static inline const Saved *saved_resolve(const Saved *value) {
  return value && value->type == SAVED_SHARED ? value->target : value;
}

// The items of a list. The keys of a map, each of which has its value at `key + 1`.
#define SAVED_EACH_ITEM(item, list)                                                                \
  for (const Saved *(item) = (list) + 1; (item) < saved_next(list); (item) = saved_next(item))
#define SAVED_EACH_KEY(key, map)                                                                   \
  for (const Saved *(key) = (map) + 1; (key) < saved_next(map); (key) = saved_next((key) + 1))

// The map that the value is or refers to. NULL for anything else, and for NULL.
const Saved *saved_map(const Saved *value);
// The value under the name, found by going through the keys. NULL if saved_map or the map has none.
const Saved *saved_member(const Saved *map, const char *name);
static inline const Saved *document_section(const Document *document, const char *name) {
  return saved_member(document->values.items, name);
}
static inline const char *saved_kind(const Saved *special) { return special[1].bytes + 1; }
const Saved *saved_metatable_name(const Saved *table);

// A map's keys: integers ascending, and then strings in byte order.
typedef ARRAY_OF(const Saved *) SortedKeys;

int saved_compare_keys(const Saved *a, const Saved *b);
// Fills the list anew; a NULL map has no keys. False when memory is refused.
bool saved_sort_keys(Memory *memory, const Saved *map, SortedKeys *keys);
// The value under an equal key, or NULL.
const Saved *saved_find(const SortedKeys *keys, const Saved *key);
