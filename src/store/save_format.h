// The save format, as docs/settings-and-saves.md describes it: JSON, with a "$" on what JSON cannot
// say. This is what its writer and its reader share.
#pragma once

#include "base/text.h"

#include <string.h>

#define SAVE_FORMAT_NAME "worldhost-save"
#define CHECKPOINT_SECTION "checkpoint"

enum {
  SAVE_VERSION = 2,
  MAX_SAVE_BYTES = 64 << 20,
  MAX_JSON_DEPTH = 256, // version 1 wrote tables up to 200 deep
  INLINE_DEPTH = 16,    // a table inside this many others is written in the section `shared`
};

// JSON's short escapes: each letter, and at the same place the byte that it stands for.
#define ESCAPE_LETTERS "\"\\bfnrt/"
#define ESCAPED_BYTES "\"\\\b\f\n\r\t/"
#define HEX_DIGITS "0123456789abcdef"

HOT_INLINE bool is_plain_byte(char byte) {
  return (unsigned char)byte >= ' ' && (unsigned char)byte < 0x80 && byte != '"' && byte != '\\';
}

// How many of the first bytes are ASCII that a JSON string holds as it is. It tests eight at a
// time: a byte that is below what is taken from it borrows, which sets its top bit.
HOT_INLINE size_t count_plain_bytes(const char *bytes, size_t length) {
  const uint64_t ones = UINT64_MAX / 255;
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= length; at += sizeof word) {
    memcpy(&word, bytes + at, sizeof word);
    uint64_t marks = ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    if ((word | (word - ones * ' ') | marks) & ones * 0x80) break;
  }
  while (at < length && is_plain_byte(bytes[at])) at++;
  return at;
}
