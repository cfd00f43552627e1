// JSON text to a document's values. The parser is our own so that its memory counts against the
// engine's limit, and so that a lack of memory can be told from damage.
//
// The text ends in a NUL, which no rule accepts, so only strings need to know where its end is.
#include "base/utf8.h"
#include "store/document.h"
#include "store/numbers.h"

#include <ctype.h>
#include <stdlib.h>

enum { LENGTH_MASK = (1 << SAVED_LENGTH_BITS) - 1 };

typedef struct Parser {
  Document *document;
  char *at, *end;
  int line, depth;
  const char *fault; // NULL after a failure means a lack of memory
  Text scratch;
} Parser;

static COLD bool fail(Parser *parser, const char *fault) {
  parser->fault = parser->at < parser->end ? fault : "it ends too early";
  return false;
}

HOT_INLINE char skip_space(Parser *parser) {
  char *at = parser->at;
  for (; *at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'; at++) parser->line += *at == '\n';
  parser->at = at;
  return *at;
}

HOT_INLINE bool take(Parser *parser, char mark) {
  if (skip_space(parser) != mark) return false;
  parser->at++;
  return true;
}

HOT_INLINE bool add(Parser *parser, Saved value) {
  value.span = 1;
  return ARRAY_PUSH(parser->document->text.memory, &parser->document->values, value);
}

// ---- Strings ----

// Takes \uXXXX, or gives -1.
static long take_code_unit(Parser *parser) {
  char digits[5] = "";
  if (strncmp(parser->at, "\\u", 2) != 0) return -1;
  for (int i = 0; i < 4; i++) {
    digits[i] = parser->at[2 + i];
    if (!isxdigit((unsigned char)digits[i])) return -1;
  }
  parser->at += 6;
  return strtol(digits, NULL, 16);
}

static char *put_utf8(char *to, long point) {
  int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  *to++ = (char)((following ? 0xff80 >> following : 0) | point >> (6 * following));
  while (following--) *to++ = (char)(0x80 | (point >> (6 * following) & 0x3f));
  return to;
}

// These two give where the next byte goes, or NULL for a fault.
static char *take_escape(Parser *parser, char *to) {
  char byte = ESCAPED_BYTES[strcspn(ESCAPE_LETTERS, (const char[]){parser->at[1], '\0'})];
  if (byte) {
    parser->at += 2;
    *to = byte;
    return to + 1;
  }
  long point = take_code_unit(parser);
  if (point >= 0xd800 && point < 0xdc00) {
    long low = take_code_unit(parser) - 0xdc00;
    point = low >= 0 && low < 0x400 ? 0x10000 + ((point - 0xd800) << 10) + low : -1;
  }
  return point < 0 || (point >= 0xdc00 && point < 0xe000) ? NULL : put_utf8(to, point);
}

static char *take_character(Parser *parser, char *to) {
  uint32_t point = 0;
  size_t size = utf8_decode(parser->at, (size_t)(parser->end - parser->at), &point);
  if (!size || point < ' ') return NULL;
  memmove(to, parser->at, size);
  parser->at += size;
  return to + size;
}

// A string's bytes are never more than its spelling, so they take its place.
static bool parse_string(Parser *parser) {
  char *first = parser->at;
  char *to = parser->at += count_plain_bytes(first, (size_t)(parser->end - first));
  while (to && parser->at < parser->end && *parser->at != '"') {
    to = *parser->at == '\\' ? take_escape(parser, to) : take_character(parser, to);
  }
  if (!to || parser->at == parser->end) {
    return fail(parser, "a string has a bad escape or a control character, or is not UTF-8");
  }
  parser->at++;
  *to = '\0';
  return add(parser, (Saved){SAVED_STRING, (uint32_t)(to - first) & LENGTH_MASK, .bytes = first});
}

// ---- Values ----

static bool parse_value(Parser *parser);

static bool parse_number(Parser *parser) {
  Number number = {0};
  size_t length = read_number(parser->at, &number, &parser->scratch);
  if (!length) {
    return !parser->scratch.failed && fail(parser, "expected a value, or a number in range");
  }
  parser->at += length;
  return add(parser, number.is_float ? (Saved){SAVED_FLOAT, .number = number.real}
                                     : (Saved){SAVED_INTEGER, .integer = number.integer});
}

static bool parse_word(Parser *parser, const char *word, Saved value) {
  if (strncmp(parser->at, word, strlen(word)) != 0) return fail(parser, "expected a value");
  parser->at += strlen(word);
  return add(parser, value);
}

static bool parse_key(Parser *parser) {
  if (!take(parser, '"')) return fail(parser, "expected a key in quotes");
  return parse_string(parser) && (take(parser, ':') || fail(parser, "expected ':'"));
}

static bool parse_table(Parser *parser, bool is_map) {
  size_t place = parser->document->values.count;
  char closing = is_map ? '}' : ']';
  uint32_t length = 0;
  if (++parser->depth > MAX_JSON_DEPTH) return fail(parser, "it nests deeper than the limit");
  if (!add(parser, is_map ? (Saved){.type = SAVED_MAP} : (Saved){.type = SAVED_LIST})) return false;
  for (; !take(parser, closing); length++) {
    if (length && !take(parser, ',')) {
      return fail(parser, is_map ? "expected ',' or '}'" : "expected ',' or ']'");
    }
    if ((is_map && !parse_key(parser)) || !parse_value(parser)) return false;
  }
  Saved *table = &parser->document->values.items[place];
  table->length = length & LENGTH_MASK;
  table->span = (uint32_t)(parser->document->values.count - place);
  parser->depth--;
  return true;
}

static bool parse_value(Parser *parser) {
  char first = skip_space(parser);
  parser->at += first == '"' || first == '{' || first == '[';
  switch (first) {
  case '"': return parse_string(parser);
  case '{': return parse_table(parser, true);
  case '[': return parse_table(parser, false);
  case 't': return parse_word(parser, "true", (Saved){SAVED_BOOLEAN, .integer = true});
  case 'f': return parse_word(parser, "false", (Saved){.type = SAVED_BOOLEAN});
  case 'n': return parse_word(parser, "null", (Saved){.type = SAVED_NULL});
  default: return parse_number(parser);
  }
}

static const char *find_text_fault(const Text *text) {
  if (!text->length) return "it is damaged: it is empty";
  if (text->length > MAX_SAVE_BYTES) return "it is larger than the limit";
  return looks_like_utf16(text->bytes, text->length) ? "it is UTF-16; save it as UTF-8" : NULL;
}

bool document_parse(Document *document, Text *cause) {
  Text *text = &document->text;
  const char *fault = find_text_fault(text);
  cause->failed |= text->failed;
  if (fault) text_add(cause, fault);
  if (fault || text->failed) return false;
  Parser parser = {document, text->bytes + utf8_bom_length(text->bytes, text->length),
                   text->bytes + text->length, .line = 1, .scratch.memory = text->memory};
  bool is_parsed = parse_value(&parser);
  if (is_parsed) skip_space(&parser);
  if (is_parsed && parser.at < parser.end) is_parsed = fail(&parser, "more text follows its end");
  if (parser.fault) text_format(cause, "it is damaged at line %d: %s", parser.line, parser.fault);
  cause->failed |= !is_parsed && !parser.fault;
  text_free(&parser.scratch);
  return is_parsed;
}
