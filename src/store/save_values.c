// Single values and keys, to JSON and back.
#include "store/save_format.h"

#include "base/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char HEX_DIGITS[] = "0123456789abcdef";

static void add_hex(Text *text, const char *bytes, size_t length) {
  for (size_t i = 0; i < length; i++) {
    unsigned char byte = (unsigned char)bytes[i];
    text_add_bytes(text, (const char[]){HEX_DIGITS[byte >> 4], HEX_DIGITS[byte & 15]}, 2);
  }
}

json_t *save_encode_float(double number) {
  if (isfinite(number)) return json_real(number);
  const char *word = isnan(number) ? "-nan" : "-inf";
  return json_pack("{ss}", "$float", word + !signbit(number));
}

json_t *save_encode_string(const char *bytes, size_t length, Text *scratch) {
  if (utf8_is_valid(bytes, length)) return json_stringn_nocheck(bytes, length);
  text_clear(scratch);
  add_hex(scratch, bytes, length);
  return scratch->failed ? NULL : json_pack("{ss}", "$bytes", scratch->bytes);
}

const char *save_encode_key(Saved key, Text *scratch) {
  text_clear(scratch);
  if (key.type == SAVED_INTEGER) {
    text_format(scratch, "$%" PRId64, key.integer);
  } else if (memchr(key.bytes, '\0', key.length) || !utf8_is_valid(key.bytes, key.length)) {
    text_add(scratch, "$x");
    add_hex(scratch, key.bytes, key.length);
  } else {
    if (key.length && key.bytes[0] == '$') text_add(scratch, "$");
    text_add_bytes(scratch, key.bytes, key.length);
  }
  return scratch->failed ? NULL : text_string(scratch);
}

static Saved string_of(const char *bytes, size_t length) {
  return (Saved){.type = SAVED_STRING, .bytes = bytes, .length = length};
}

static Saved decode_hex(const char *digits, size_t count, Text *scratch) {
  text_clear(scratch);
  if (count % 2 || strspn(digits, HEX_DIGITS) != count) return (Saved){0};
  for (size_t i = 0; i < count; i += 2) {
    ptrdiff_t high = strchr(HEX_DIGITS, digits[i]) - HEX_DIGITS;
    ptrdiff_t low = strchr(HEX_DIGITS, digits[i + 1]) - HEX_DIGITS;
    text_add_bytes(scratch, (const char[]){(char)(high << 4 | low)}, 1);
  }
  return scratch->failed ? (Saved){0} : string_of(text_string(scratch), scratch->length);
}

static Saved decode_special_float(const char *word) {
  bool is_negative = *word == '-';
  bool is_nan = !strcmp(word + is_negative, "nan");
  if (!is_nan && strcmp(word + is_negative, "inf") != 0) return (Saved){0};
  return (Saved){.type = SAVED_FLOAT,
                 .number = copysign(is_nan ? NAN : INFINITY, is_negative ? -1 : 1)};
}

static Saved decode_object(const json_t *object, Text *scratch) {
  if (json_object_size(object) == 1) {
    const json_t *bytes = json_object_get(object, "$bytes");
    const json_t *word = json_object_get(object, "$float");
    if (json_is_string(word)) return decode_special_float(json_string_value(word));
    if (json_is_string(bytes)) {
      return decode_hex(json_string_value(bytes), json_string_length(bytes), scratch);
    }
  }
  return (Saved){.type = SAVED_MAP};
}

Saved save_decode(const json_t *value, Text *scratch) {
  switch (json_typeof(value)) {
  case JSON_OBJECT: return decode_object(value, scratch);
  case JSON_ARRAY: return (Saved){.type = SAVED_LIST};
  case JSON_STRING: return string_of(json_string_value(value), json_string_length(value));
  case JSON_INTEGER: return (Saved){.type = SAVED_INTEGER, .integer = json_integer_value(value)};
  case JSON_REAL: return (Saved){.type = SAVED_FLOAT, .number = json_real_value(value)};
  case JSON_NULL: return (Saved){0};
  default: return (Saved){.type = SAVED_BOOLEAN, .integer = json_is_true(value)};
  }
}

// Only the spelling that is written is read, so two keys never mean the same.
Saved save_decode_key(const char *key, Text *scratch) {
  if (*key != '$') return string_of(key, strlen(key));
  if (key[1] == '$') return string_of(key + 1, strlen(key + 1));
  if (key[1] == 'x') {
    Saved bytes = decode_hex(key + 2, strlen(key + 2), scratch);
    bool is_plain = bytes.type && !memchr(bytes.bytes, '\0', bytes.length) &&
                    utf8_is_valid(bytes.bytes, bytes.length);
    return is_plain ? (Saved){0} : bytes;
  }
  int64_t integer = strtoll(key + 1, NULL, 10);
  char spelling[24];
  (void)snprintf(spelling, sizeof spelling, "%" PRId64, integer);
  return !strcmp(spelling, key + 1) ? (Saved){.type = SAVED_INTEGER, .integer = integer}
                                    : (Saved){0};
}
