// The text is written in one pass. Whether a table is there twice is known only when it is met
// again, so the writer notes where each table's text lies, and at the end it makes room there for
// the ids of the few that something refers to.
#include "store/writer.h"

#include "base/utf8.h"
#include "store/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { INDENT = 2, FIRST_CAPACITY = 256, MAX_LABEL_LENGTH = 64 };

// ---- Bytes ----

static COLD bool grow(Writer *writer, size_t extra) {
  Text *text = &writer->text;
  if (text->failed) return false;
  size_t wanted = LARGER(text->length + extra + 1, FIRST_CAPACITY);
  writer->is_too_large = wanted > MAX_SAVE_BYTES + FIRST_CAPACITY;
  text->failed =
      writer->is_too_large || !array_grow(text->memory, &text->bytes, &text->capacity, wanted, 1);
  return !text->failed;
}

// Where up to `extra` more bytes go, or NULL. The caller then says where they end.
HOT_INLINE char *reserve(Writer *writer, size_t extra) {
  Text *text = &writer->text;
  bool has_room = LIKELY(text->length + extra < text->capacity) || grow(writer, extra);
  return has_room ? text->bytes + text->length : NULL;
}

HOT_INLINE void end_at(Writer *writer, const char *end) {
  writer->text.length = (size_t)(end - writer->text.bytes);
}

HOT_INLINE void put_bytes(Writer *writer, const char *bytes, size_t length) {
  char *to = reserve(writer, length);
  if (to) end_at(writer, (char *)memcpy(to, bytes, length) + length);
}

HOT_INLINE void put(Writer *writer, const char *text) { put_bytes(writer, text, strlen(text)); }

static void put_integer(Writer *writer, int64_t integer) {
  char *to = reserve(writer, MAX_NUMBER_LENGTH);
  if (to) end_at(writer, spell_integer(to, integer));
}

static void put_hex(Writer *writer, const char *bytes, size_t length) {
  char *to = reserve(writer, 2 * length);
  if (!to) return;
  for (size_t i = 0; i < length; i++) {
    *to++ = HEX_DIGITS[(unsigned char)bytes[i] >> 4];
    *to++ = HEX_DIGITS[bytes[i] & 15];
  }
  end_at(writer, to);
}

static void put_escape(Writer *writer, char byte) {
  char letter = ESCAPE_LETTERS[strcspn(ESCAPED_BYTES, (const char[]){byte, '\0'})];
  if (letter) {
    put_bytes(writer, (const char[]){'\\', letter}, 2);
  } else {
    put(writer, "\\u00");
    put_hex(writer, &byte, 1);
  }
}

static void put_escaped(Writer *writer, const char *bytes, size_t length) {
  for (size_t at = 0, first = 0; at <= length; at++) {
    if (at < length && (is_plain_byte(bytes[at]) || bytes[at] & 0x80)) continue;
    put_bytes(writer, bytes + first, at - first);
    if (at < length) put_escape(writer, bytes[at]);
    first = at + 1;
  }
}

// Plain ASCII goes straight between its quotes. False, with nothing written, for any other text.
HOT_INLINE bool put_if_plain(Writer *writer, const char *bytes, size_t length) {
  if (UNLIKELY(writer->text.failed)) return true;
  if (count_plain_bytes(bytes, length) != length) return false;
  char *to = reserve(writer, length + 2);
  if (!to) return true;
  to[0] = to[length + 1] = '"';
  memcpy(to + 1, bytes, length);
  end_at(writer, to + length + 2);
  return true;
}

// ---- Layout ----

static void put_line_break(Writer *writer, bool has_comma) {
  size_t indent = (size_t)writer->depth * INDENT;
  char *to = reserve(writer, indent + 2 + sizeof(uint64_t));
  if (!to) return;
  if (has_comma) *to++ = ',';
  if (!writer->is_one_line) {
    *to++ = '\n';
    for (size_t at = 0; at < indent; at += sizeof(uint64_t)) memset(to + at, ' ', sizeof(uint64_t));
    to += indent;
  }
  end_at(writer, to);
}

HOT_INLINE void begin_item(Writer *writer) {
  if (!writer->follows_key) put_line_break(writer, !writer->is_first);
  writer->follows_key = writer->is_first = false;
}

HOT_INLINE void end_key(Writer *writer) {
  put(writer, ": ");
  writer->follows_key = true;
}

HOT_INLINE void open_bracket(Writer *writer, const char *bracket) {
  begin_item(writer);
  put(writer, bracket);
  writer->depth++;
  writer->is_first = true;
}

HOT_INLINE void close_bracket(Writer *writer, const char *bracket) {
  writer->depth--;
  if (!writer->is_first) put_line_break(writer, false);
  writer->is_first = false;
  put(writer, bracket);
}

void write_list_start(Writer *writer) { open_bracket(writer, "["); }
void write_list_end(Writer *writer) { close_bracket(writer, "]"); }
void write_map_start(Writer *writer) { open_bracket(writer, "{"); }
void write_map_end(Writer *writer) { close_bracket(writer, "}"); }

void write_section(Writer *writer, const char *name) {
  bool is_first = !writer->text.length;
  if (is_first && !writer->is_one_line) {
    put(writer, "{\"format\": \"" SAVE_FORMAT_NAME "\", \"version\": ");
    put_integer(writer, SAVE_VERSION);
  }
  put(writer, is_first && writer->is_one_line ? "{\"" : ", \"");
  put(writer, name);
  put(writer, "\"");
  end_key(writer);
}

// ---- Values ----

void write_special_start(Writer *writer, const char *kind) {
  begin_item(writer);
  put(writer, "{\"$");
  put(writer, kind);
  put(writer, "\"");
  end_key(writer);
}

void write_metatable_start(Writer *writer, const char *name, size_t length) {
  write_special_start(writer, "meta");
  write_string(writer, name, length);
  put(writer, ", \"$table\"");
  end_key(writer);
}

void write_special_end(Writer *writer) { put(writer, "}"); }

void write_null(Writer *writer) {
  begin_item(writer);
  put(writer, "null");
}

void write_boolean(Writer *writer, bool value) {
  begin_item(writer);
  put(writer, value ? "true" : "false");
}

void write_integer(Writer *writer, int64_t integer) {
  begin_item(writer);
  put_integer(writer, integer);
}

void write_float(Writer *writer, double number) {
  if (LIKELY(isfinite(number))) {
    begin_item(writer);
    char *to = reserve(writer, MAX_NUMBER_LENGTH);
    if (to) end_at(writer, spell_float(to, number));
    return;
  }
  const char *word = isnan(number) ? "-nan" : "-inf";
  write_special_start(writer, "float");
  write_text(writer, word + !signbit(number));
  write_special_end(writer);
}

void write_string(Writer *writer, const char *bytes, size_t length) {
  begin_item(writer);
  if (put_if_plain(writer, bytes, length)) return;
  bool is_text = utf8_is_valid(bytes, length);
  put(writer, is_text ? "\"" : "{\"$bytes\": \"");
  (is_text ? put_escaped : put_hex)(writer, bytes, length);
  put(writer, is_text ? "\"" : "\"}");
}

void write_integer_key(Writer *writer, int64_t key) {
  begin_item(writer);
  put(writer, "\"$");
  put_integer(writer, key);
  put(writer, "\"");
  end_key(writer);
}

void write_string_key(Writer *writer, const char *bytes, size_t length) {
  begin_item(writer);
  bool has_mark = length && *bytes == '$';
  if (UNLIKELY(has_mark || !put_if_plain(writer, bytes, length))) {
    bool is_text = !memchr(bytes, '\0', length) && utf8_is_valid(bytes, length);
    put(writer, !is_text ? "\"$x" : has_mark ? "\"$" : "\"");
    (is_text ? put_escaped : put_hex)(writer, bytes, length);
    put(writer, "\"");
  }
  end_key(writer);
}

// ---- Identities ----

static void write_reference(Writer *writer, Met *met) {
  if (!met->id) met->id = ++writer->last_id;
  write_special_start(writer, "ref");
  write_integer(writer, met->id);
  write_special_end(writer);
}

uint32_t writer_meet(Writer *writer, const void *identity) {
  Memory *memory = writer->text.memory;
  if (UNLIKELY(writer->text.failed)) return 0;
  MapEntry *entry = map_add(&writer->numbers, memory, (uintptr_t)identity);
  if (entry && entry->number) {
    write_reference(writer, &writer->met.items[entry->number - 1]);
    return 0;
  }
  writer->text.failed = !entry || !ARRAY_PUSH(memory, &writer->met, (Met){.identity = identity});
  if (!entry || writer->text.failed) return 0;
  entry->number = writer->met.count;
  return (uint32_t)entry->number;
}

void writer_postpone(Writer *writer, uint32_t number) {
  writer->met.items[number - 1].is_postponed = true;
  if (!ARRAY_PUSH(writer->text.memory, &writer->postponed, number)) writer->text.failed = true;
  write_reference(writer, &writer->met.items[number - 1]);
}

uint32_t writer_take_postponed(Writer *writer) {
  bool has_any = writer->postponed_written < writer->postponed.count;
  return has_any ? writer->postponed.items[writer->postponed_written++] : 0;
}

uint32_t writer_next_postponed(Writer *writer) {
  uint32_t number = writer_take_postponed(writer);
  if (number && !writer->is_in_shared) {
    write_section(writer, "shared");
    write_list_start(writer);
  }
  if (!number && writer->is_in_shared) write_list_end(writer);
  writer->is_in_shared = number;
  return number;
}

// What goes in front of a value that has an id. A brace goes after it.
static size_t spell_label(char *label, uint32_t id) {
  char *end = stpcpy(spell_integer(stpcpy(label, "{\"$id\": "), id), ", \"$value\": ");
  return (size_t)(end - label);
}

void write_met_start(Writer *writer, uint32_t number) {
  Met *met = &writer->met.items[number - 1];
  begin_item(writer);
  writer->follows_key = true;
  met->start = (uint32_t)writer->text.length;
  if (!met->is_postponed) return;
  char label[MAX_LABEL_LENGTH];
  put_bytes(writer, label, spell_label(label, met->id));
}

void write_met_end(Writer *writer, uint32_t number) {
  Met *met = &writer->met.items[number - 1];
  met->end = (uint32_t)writer->text.length;
  if (met->is_postponed) put(writer, "}");
}

// ---- The end ----

typedef struct Insertion {
  uint32_t place, id; // an id of 0 stands for the closing brace
} Insertion;

typedef ARRAY_OF(Insertion) Insertions;

static size_t spell_insertion(char *text, Insertion insertion) {
  *text = '}';
  return insertion.id ? spell_label(text, insertion.id) : 1;
}

static int compare_places(const void *a, const void *b) {
  uint32_t first = ((const Insertion *)a)->place, second = ((const Insertion *)b)->place;
  return (first > second) - (first < second);
}

// Working from the end, each byte moves once.
static void insert_all(Writer *writer, const Insertions *insertions) {
  char piece[MAX_LABEL_LENGTH];
  size_t shift = 0, end = writer->text.length;
  qsort(insertions->items, insertions->count, sizeof(Insertion), compare_places);
  for (size_t i = 0; i < insertions->count; i++) {
    shift += spell_insertion(piece, insertions->items[i]);
  }
  if (!reserve(writer, shift)) return;
  writer->text.length += shift;
  for (size_t i = insertions->count; i--; end = insertions->items[i].place) {
    char *place = writer->text.bytes + insertions->items[i].place;
    size_t length = spell_insertion(piece, insertions->items[i]);
    memmove(place + shift, place, end - insertions->items[i].place);
    shift -= length;
    memcpy(place + shift, piece, length);
  }
}

static void insert_labels(Writer *writer) {
  Text *text = &writer->text;
  Insertions insertions = {0};
  for (size_t i = 0; writer->last_id && !text->failed && i < writer->met.count; i++) {
    const Met *met = &writer->met.items[i];
    if (!met->id || met->is_postponed) continue;
    text->failed = !ARRAY_PUSH(text->memory, &insertions, ((Insertion){met->start, met->id})) ||
                   !ARRAY_PUSH(text->memory, &insertions, ((Insertion){met->end, 0}));
  }
  if (insertions.count && !text->failed) insert_all(writer, &insertions);
  ARRAY_FREE(text->memory, &insertions);
}

// No line break ends the text, so a file that is cut short anywhere is not valid JSON.
bool writer_finish(Writer *writer, Text *cause) {
  put(writer, "}");
  insert_labels(writer);
  if (writer->is_too_large || writer->text.length > MAX_SAVE_BYTES) {
    text_format(cause, "it would be larger than %d MiB, which is the limit", MAX_SAVE_BYTES >> 20);
    return false;
  }
  cause->failed |= writer->text.failed;
  if (!writer->text.failed) writer->text.bytes[writer->text.length] = '\0';
  return !writer->text.failed;
}

void writer_free(Writer *writer) {
  Memory *memory = writer->text.memory;
  map_free(&writer->numbers, memory);
  ARRAY_FREE(memory, &writer->met);
  ARRAY_FREE(memory, &writer->postponed);
  text_free(&writer->text);
}
