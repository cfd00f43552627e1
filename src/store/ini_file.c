// Each line is read on its own: it is a comment, a [section] or `key = value`. The rules are those
// of docs/settings-and-saves.md, which forgive what editors and web pages add to a file.
#include "store/ini_file.h"

#include "base/utf8.h"

#include <string.h>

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

static IniLine fault(const char *message) {
  return (IniLine){INI_FAULT, .name = {message, strlen(message)}};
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

// Whether what follows a closing quote opens another string, as in "one", "two".
static bool opens_another(Span rest, char quote) {
  Span next = trimmed(rest);
  if (next.length && (*next.bytes == ',' || *rest.bytes == ';')) next = trimmed(after(next, 1));
  return next.length > 1 && next.bytes > rest.bytes && *next.bytes == quote &&
         memchr(next.bytes + 1, quote, next.length - 1);
}

// The closing quote is the first that only a comment follows, so nothing needs escaping.
static IniLine unquoted(IniLine line) {
  Span value = line.value;
  for (size_t at = 1; at < value.length; at++) {
    if (value.bytes[at] != *value.bytes) continue;
    if (opens_another(after(value, at + 1), *value.bytes)) {
      return fault("the value is several strings, and " NO_LISTS);
    }
    if (!is_comment(trimmed(after(value, at + 1)))) continue;
    line.value = (Span){value.bytes + 1, at - 1};
    return line;
  }
  return fault("the value starts with a quote but does not end with one");
}

static IniLine read_setting(Span text) {
  size_t sign = length_before(text, "=:");
  Span name = trimmed((Span){text.bytes, sign});
  if (sign == text.length || before_comment(name).length != name.length) {
    return fault("expected [Section] or key = value");
  }
  Span rest = after(text, sign + 1);
  IniLine line = {INI_SETTING, .name = name, trimmed(rest)};
  bool is_quoted = line.value.length && !length_before(line.value, "\"'");
  if (!is_quoted) line.value = before_comment(rest);
  return is_quoted ? unquoted(line) : line;
}

static IniLine read_line(Span text) {
  if (memchr(text.bytes, '\0', text.length) || !utf8_is_valid(text.bytes, text.length)) {
    return fault("the line is not UTF-8 text; save the file as UTF-8");
  }
  if (*text.bytes != '[') return read_setting(text);
  size_t end = length_before(text, "]");
  if (end == text.length || !is_comment(trimmed(after(text, end + 1)))) {
    return fault("a section's line must be just [Name]");
  }
  return (IniLine){INI_SECTION, .name = trimmed((Span){text.bytes + 1, end - 1})};
}

static Span take_line(IniReader *reader) {
  size_t length = length_before(reader->rest, "\r\n");
  Span line = trimmed((Span){reader->rest.bytes, length});
  Span ending = after(reader->rest, length);
  bool is_crlf = ending.length >= 2 && !memcmp(ending.bytes, "\r\n", 2);
  reader->rest = after(ending, ending.length ? 1 + (size_t)is_crlf : 0);
  reader->number++;
  return line;
}

bool ini_next(IniReader *reader, IniLine *line) {
  Span file = reader->rest;
  if (!reader->number && looks_like_utf16(file.bytes, file.length)) {
    *reader = (IniReader){.number = 1};
    *line = fault("the file is UTF-16; save it as UTF-8");
    return true;
  }
  if (!reader->number) reader->rest = after(file, utf8_bom_length(file.bytes, file.length));
  while (reader->rest.length) {
    Span text = take_line(reader);
    if (is_comment(text)) continue;
    *line = read_line(text);
    return true;
  }
  return false;
}
