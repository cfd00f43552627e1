// Writes a save's text, a value at a time. Running out of memory or room is remembered, so only
// writer_finish needs a check.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "store/save_format.h"

// A value with an identity, such as a table, and where its text is.
typedef struct Met {
  const void *identity;
  uint32_t start, end;
  uint32_t id; // 0 until something refers to it
  bool is_postponed;
} Met;

// Start one as `Writer writer = {.text.memory = memory}`.
typedef struct Writer {
  Text text;
  bool is_one_line; // for a line of JSON Lines, which has no format and version either
  bool is_too_large;
  bool is_first, follows_key, is_in_shared;
  int depth;
  Map numbers;       // identity -> its number
  ARRAY_OF(Met) met; // by number, less 1
  ARRAY_OF(uint32_t) postponed;
  size_t postponed_written;
  uint32_t last_id;
} Writer;

// A document is named sections, each with one value. A slot needs the section "data".
void write_section(Writer *writer, const char *name);
// Completes the text. False, with the cause appended, if memory or the size limit ran out.
bool writer_finish(Writer *writer, Text *cause);
void writer_free(Writer *writer);

// ---- Values ----

void write_null(Writer *writer);
void write_boolean(Writer *writer, bool value);
void write_integer(Writer *writer, int64_t integer);
void write_float(Writer *writer, double number);
void write_string(Writer *writer, const char *bytes, size_t length);

void write_list_start(Writer *writer);
void write_list_end(Writer *writer);
void write_map_start(Writer *writer);
void write_map_end(Writer *writer);
void write_integer_key(Writer *writer, int64_t key);
void write_string_key(Writer *writer, const char *bytes, size_t length);

// {"$kind": ...} around one value. A kind is a word in lower case that does not start with x.
void write_special_start(Writer *writer, const char *kind);
// The same around a table whose metatable has that name.
void write_metatable_start(Writer *writer, const char *name, size_t length);
void write_special_end(Writer *writer);

static inline void write_text(Writer *writer, const char *text) {
  write_string(writer, text, strlen(text));
}
static inline void write_key(Writer *writer, const char *key) {
  write_string_key(writer, key, strlen(key));
}

// ---- Values with an identity, which are written once ----

// Gives a value that is new its number, counting from 1. For one that was met before, it writes a
// reference and gives 0. The caller either postpones a new value, or writes it between the next
// two.
uint32_t writer_meet(Writer *writer, const void *identity);
void write_met_start(Writer *writer, uint32_t number);
void write_met_end(Writer *writer, uint32_t number);
// Writes a reference, and leaves the value for the section `shared`.
void writer_postpone(Writer *writer, uint32_t number);
// The number of the next postponed value to write, or 0 if there is none.
uint32_t writer_take_postponed(Writer *writer);
// The same after the last section. It begins and ends the section `shared`.
uint32_t writer_next_postponed(Writer *writer);
