// The save format, as docs/settings-and-saves.md describes it: JSON, with a "$" on what JSON cannot
// say.
#pragma once

#include "base/text.h"

#include <jansson.h>
#include <stdint.h>

enum { SAVE_VERSION = 1, MAX_SAVE_DEPTH = 200, MAX_SAVE_BYTES = 64 << 20 };

typedef enum SavedType {
  SAVED_INVALID,
  SAVED_BOOLEAN,
  SAVED_INTEGER,
  SAVED_FLOAT,
  SAVED_STRING,
  SAVED_LIST,
  SAVED_MAP,
} SavedType;

// A value or a key, decoded. Its bytes are the JSON's own or the scratch text's.
typedef struct Saved {
  SavedType type;
  int64_t integer; // or the boolean
  double number;
  const char *bytes;
  size_t length;
} Saved;

// These give a new reference, or NULL when memory is refused.
json_t *save_encode_float(double number);
json_t *save_encode_string(const char *bytes, size_t length, Text *scratch);
// Replaces the scratch text with an integer's or a string's form as a key.
const char *save_encode_key(Saved key, Text *scratch);

Saved save_decode(const json_t *value, Text *scratch);
Saved save_decode_key(const char *key, Text *scratch);

// The data of a whole, sound file, as a new reference. Else NULL, with the cause appended.
json_t *save_parse(const char *bytes, size_t length, Text *cause);
// Appends the file for that data. False, with the cause appended, past the size limit.
bool save_print(json_t *data, Text *file, Text *cause);
