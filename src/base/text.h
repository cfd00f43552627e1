// A growable string. A refused allocation is remembered, so a run of appends needs one check.
#pragma once

#include "base/compiler.h"
#include "base/memory.h"

#include <stdarg.h>

// Start one as `Text text = {.memory = memory}`.
typedef struct Text {
  Memory *memory;
  char *bytes;
  size_t length, capacity;
  bool failed;
} Text;

void text_add_bytes(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
PRINTF_LIKE(2, 3) void text_format(Text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_vformat(Text *text, const char *format, va_list arguments);

// Adds text that cannot drive a terminal or forge a line: control characters and broken UTF-8 are
// escaped, and each line break becomes `line_break`.
void text_add_printable(Text *text, const char *bytes, size_t length, const char *line_break);

// NUL-terminated and never NULL: OUT_OF_MEMORY if an append was refused.
const char *text_string(const Text *text);
static inline bool text_is_empty(const Text *text) { return !text->length && !text->failed; }

// Moves the contents out and leaves `text` empty.
Text text_take(Text *text);
// Undoes text_take, and frees what `text` has got since.
void text_put_back(Text *text, Text taken);
void text_clear(Text *text);
void text_free(Text *text);
