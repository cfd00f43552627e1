// inih tells settings from other lines. It is fed one trimmed line at a time, cut to fit its
// buffer, and names and values are taken from the whole line, since it would cut them silently.
#include "store/ini_file.h"

#include "base/utf8.h"

#include <ini.h>
#include <string.h>

typedef struct Reader {
  Memory *memory;
  IniLines *lines;
  Span rest, line;
  int number;
  bool awaits_setting, is_refused;
} Reader;

static bool is_blank(char character) { return character && strchr(" \t\f\v", character); }

// Text that is copied from a web page has these.
static bool is_no_break_space(const char *bytes) { return !memcmp(bytes, "\xC2\xA0", 2); }

static Span after(Span span, size_t count) {
  return (Span){span.bytes + count, span.length - count};
}

static Span trimmed(Span span) {
  for (size_t before = 0; before != span.length;) {
    before = span.length;
    if (span.length && is_blank(*span.bytes)) span = after(span, 1);
    if (span.length && is_blank(span.bytes[span.length - 1])) span.length--;
    if (span.length >= 2 && is_no_break_space(span.bytes)) span = after(span, 2);
    if (span.length >= 2 && is_no_break_space(span.bytes + span.length - 2)) span.length -= 2;
  }
  return span;
}

// The length of the part before any of these characters.
static size_t length_before(Span span, const char *characters) {
  size_t at = 0;
  while (at < span.length && (!span.bytes[at] || !strchr(characters, span.bytes[at]))) at++;
  return at;
}

static bool is_comment(Span span) { return !span.length || !length_before(span, ";#"); }

static void add_line(Reader *reader, IniLine line) {
  line.number = reader->number;
  reader->is_refused |= !ARRAY_PUSH(reader->memory, reader->lines, line);
}

static void add_fault(Reader *reader, const char *message) {
  add_line(reader, (IniLine){.kind = INI_FAULT, .name = {message, strlen(message)}});
}

// A "#" starts a comment only before a space, so that "#ff8800" and "Room #1" are values.
static Span before_comment(Span value) {
  for (size_t at = 1; at < value.length; at++) {
    bool ends_word = at + 1 == value.length || is_blank(value.bytes[at + 1]);
    bool is_mark = value.bytes[at] == ';' || (value.bytes[at] == '#' && ends_word);
    if (is_mark && is_blank(value.bytes[at - 1])) return trimmed((Span){value.bytes, at});
  }
  return trimmed(value);
}

// The closing quote is the first that only a comment follows, so nothing needs escaping.
static bool unquote(Span *value) {
  for (size_t at = 1; at < value->length; at++) {
    if (value->bytes[at] != *value->bytes || !is_comment(trimmed(after(*value, at + 1)))) continue;
    *value = (Span){value->bytes + 1, at - 1};
    return true;
  }
  return false;
}

static int take_setting(void *user, const char *section, const char *key, const char *value) {
  (void)section, (void)key, (void)value;
  Reader *reader = user;
  size_t sign = length_before(reader->line, "=:");
  if (sign == reader->line.length) return 1; // inih took it for the rest of the value above
  reader->awaits_setting = false;
  Span rest = after(reader->line, sign + 1);
  IniLine line = {INI_SETTING, .name = trimmed((Span){reader->line.bytes, sign}), trimmed(rest)};
  bool is_quoted = line.value.length && !length_before(line.value, "\"'");
  if (!is_quoted) line.value = before_comment(rest);
  if (is_quoted && !unquote(&line.value)) {
    add_fault(reader, "the value starts with a quote but does not end with one");
  } else {
    add_line(reader, line);
  }
  return 1;
}

static void take_section(Reader *reader) {
  size_t end = length_before(reader->line, "]");
  if (end == reader->line.length || !is_comment(trimmed(after(reader->line, end + 1)))) {
    add_fault(reader, "a section's line must be just [Name]");
    return;
  }
  add_line(reader,
           (IniLine){INI_SECTION, .name = trimmed((Span){reader->line.bytes + 1, end - 1})});
}

static void next_line(Reader *reader) {
  size_t length = length_before(reader->rest, "\r\n");
  reader->line = trimmed((Span){reader->rest.bytes, length});
  Span ending = after(reader->rest, length);
  bool is_crlf = ending.length >= 2 && !memcmp(ending.bytes, "\r\n", 2);
  reader->rest = after(ending, ending.length ? 1 + (size_t)is_crlf : 0);
  reader->number++;
}

static char *feed_line(char *buffer, int size, void *user) {
  Reader *reader = user;
  if (reader->awaits_setting) add_fault(reader, "expected [Section] or key = value");
  reader->awaits_setting = false;
  if (!reader->rest.length) return NULL;
  next_line(reader);
  Span line = reader->line;
  *buffer = '\0';
  if (is_comment(line)) return buffer;
  if (memchr(line.bytes, '\0', line.length) || !utf8_is_valid(line.bytes, line.length)) {
    add_fault(reader, "the line is not UTF-8 text; save the file as UTF-8");
  } else if (*line.bytes == '[') {
    take_section(reader);
  } else {
    size_t length = line.length < (size_t)size - 2 ? line.length : (size_t)size - 2;
    memcpy(buffer, line.bytes, length);
    buffer[length] = '\0';
    reader->awaits_setting = true;
  }
  return buffer;
}

bool ini_read_lines(Memory *memory, Span file, IniLines *lines) {
  Reader reader = {.memory = memory, .lines = lines, .rest = file};
  if (looks_like_utf16(file.bytes, file.length)) {
    reader.number = 1;
    add_fault(&reader, "the file is UTF-16; save it as UTF-8");
    return !reader.is_refused;
  }
  reader.rest = after(file, utf8_bom_length(file.bytes, file.length));
  ini_parse_stream(feed_line, &reader, take_setting, &reader);
  return !reader.is_refused;
}
