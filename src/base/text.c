#include "base/text.h"

#include "base/array.h"
#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

static bool make_room(Text *text, size_t extra) {
  size_t wanted = text->length + extra + 1;
  if (!text->failed && wanted > text->capacity) {
    if (wanted < FIRST_CAPACITY) wanted = FIRST_CAPACITY;
    text->failed = !array_grow(text->memory, &text->bytes, &text->capacity, wanted, 1);
  }
  return !text->failed;
}

void text_add_bytes(Text *text, const char *bytes, size_t length) {
  if (!length || !make_room(text, length)) return;
  memcpy(text->bytes + text->length, bytes, length);
  text->length += length;
  text->bytes[text->length] = '\0';
}

void text_add(Text *text, const char *string) { text_add_bytes(text, string, strlen(string)); }

void text_vformat(Text *text, const char *format, va_list arguments) {
  va_list measured;
  va_copy(measured, arguments);
  int length = vsnprintf(NULL, 0, format, measured);
  va_end(measured);
  if (length <= 0 || !make_room(text, (size_t)length)) return;
  text->length +=
      (size_t)vsnprintf(text->bytes + text->length, (size_t)length + 1, format, arguments);
}

void text_format(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_vformat(text, format, arguments);
  va_end(arguments);
}

// C0 and C1 controls, line separators, and the marks that reorder the text after them.
static bool is_control(uint32_t point) {
  return (point < ' ' && point != '\t') || (point >= 0x7f && point <= 0x9f) ||
         (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

static size_t printable_prefix(const char *bytes, size_t length) {
  size_t at = 0;
  while (at < length) {
    uint32_t point = (unsigned char)bytes[at];
    size_t size = point < 0x80 ? 1 : utf8_decode(bytes + at, length - at, &point);
    if (!size || is_control(point)) break;
    at += size;
  }
  return at;
}

void text_add_printable(Text *text, const char *bytes, size_t length, const char *line_break) {
  static const char DIGITS[] = "0123456789abcdef";
  for (size_t at = 0; at < length; at++) {
    size_t run = printable_prefix(bytes + at, length - at);
    text_add_bytes(text, bytes + at, run);
    at += run;
    if (at == length) break;
    unsigned char byte = (unsigned char)bytes[at];
    const char escape[] = {'\\', 'x', DIGITS[byte >> 4], DIGITS[byte & 15], '\0'};
    text_add(text, byte == '\n' ? line_break : escape);
  }
}

const char *text_string(const Text *text) {
  if (text->failed) return OUT_OF_MEMORY;
  return text->length ? text->bytes : "";
}

Text text_take(Text *text) {
  Text taken = *text;
  *text = (Text){.memory = text->memory};
  return taken;
}

void text_clear(Text *text) {
  text->length = 0;
  text->failed = false;
}

void text_free(Text *text) {
  memory_free(text->memory, text->bytes, text->capacity);
  *text = (Text){.memory = text->memory};
}

void text_put_back(Text *text, Text taken) {
  if (text->bytes) text_free(text);
  *text = taken;
}
