// A whole save: its header, its limits, and its text.
#include "store/save_format.h"

#include "base/utf8.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char FORMAT_NAME[] = "worldhost-save";

// ---- Reading ----

static const char *find_fault(json_t *value, int depth, Text *scratch) {
  SavedType type = save_decode(value, scratch).type;
  if (type == SAVED_INVALID) return "it holds a null, or a damaged $float or $bytes";
  if (type != SAVED_LIST && type != SAVED_MAP) return NULL;
  if (depth > MAX_SAVE_DEPTH) return "its tables nest deeper than the limit";
  const char *fault = NULL;
  for (size_t i = 0; !fault && i < json_array_size(value); i++) {
    fault = find_fault(json_array_get(value, i), depth + 1, scratch);
  }
  for (void *at = json_object_iter(value); at && !fault; at = json_object_iter_next(value, at)) {
    const char *key = json_object_iter_key(at);
    if (*key == '$' && !save_decode_key(key, scratch).type) return "it holds a damaged $ key";
    fault = find_fault(json_object_iter_value(at), depth + 1, scratch);
  }
  return fault;
}

static bool check_header(const json_t *file, Text *cause) {
  const char *format = json_string_value(json_object_get(file, "format"));
  json_int_t version = json_integer_value(json_object_get(file, "version"));
  if (!format || strcmp(format, FORMAT_NAME) != 0 || version < 1) {
    text_add(cause, "it is damaged, or not a worldhost save: it has no format and version");
    return false;
  }
  if (version <= SAVE_VERSION) return true;
  text_format(cause, "it has the newer format version %lld, and this worldhost reads up to %d",
              (long long)version, SAVE_VERSION);
  return false;
}

static bool check_data(json_t *data, Text *cause) {
  Text scratch = {.memory = cause->memory};
  bool is_table = data && save_decode(data, &scratch).type >= SAVED_LIST;
  const char *fault = is_table ? find_fault(data, 1, &scratch) : "its data is not a table";
  if (fault) text_format(cause, "it is damaged: %s", fault);
  cause->failed |= scratch.failed;
  text_free(&scratch);
  return !fault;
}

json_t *save_parse(const char *bytes, size_t length, Text *cause) {
  if (looks_like_utf16(bytes, length)) {
    text_add(cause, "it is UTF-16; save it as UTF-8");
    return NULL;
  }
  size_t bom = utf8_bom_length(bytes, length);
  json_error_t error;
  json_t *file =
      json_loadb(bytes + bom, length - bom, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
  if (!file) {
    text_format(cause, "it is damaged at line %d: ", error.line);
    text_add_printable(cause, error.text, strlen(error.text), " ");
    return NULL;
  }
  json_t *data = json_object_get(file, "data");
  data = check_header(file, cause) && check_data(data, cause) ? json_incref(data) : NULL;
  json_decref(file);
  return data;
}

// ---- Writing ----

static bool survives(double number, int digits) {
  char text[32];
  (void)snprintf(text, sizeof text, "%.*g", digits, number);
  return strtod(text, NULL) == number;
}

// Jansson takes one precision for a whole file. With 15 digits, 0.8 is written as 0.8.
static bool all_floats_are_short(json_t *value) {
  if (json_is_real(value)) return survives(json_real_value(value), DBL_DIG);
  for (size_t i = 0; i < json_array_size(value); i++) {
    if (!all_floats_are_short(json_array_get(value, i))) return false;
  }
  for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
    if (!all_floats_are_short(json_object_iter_value(at))) return false;
  }
  return true;
}

static int add_piece(const char *bytes, size_t length, void *context) {
  Text *file = context;
  text_add_bytes(file, bytes, length);
  return file->failed || file->length > MAX_SAVE_BYTES ? -1 : 0;
}

// No line break ends the file, so one that is cut short anywhere is not valid JSON.
bool save_print(json_t *data, Text *file, Text *cause) {
  size_t digits = all_floats_are_short(data) ? DBL_DIG : DBL_DECIMAL_DIG;
  text_format(file, "{\"format\": \"%s\", \"version\": %d, \"data\": ", FORMAT_NAME, SAVE_VERSION);
  size_t flags = JSON_INDENT(2) | JSON_SORT_KEYS | JSON_REAL_PRECISION(digits);
  if (!json_dump_callback(data, add_piece, file, flags) && !add_piece("}", 1, file)) return true;
  if (file->length > MAX_SAVE_BYTES) {
    text_format(cause, "it would be larger than %d MiB, which is the limit", MAX_SAVE_BYTES >> 20);
  } else {
    cause->failed = true;
  }
  return false;
}
