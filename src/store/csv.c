#include "store/csv.h"

#include "base/compiler.h"

#include <string.h>

enum { LONGEST_SPACE = 3 };

static bool is_line_break(char byte) { return byte == '\n' || byte == '\r'; }

static bool is_crlf(const char *at, const char *end) {
  return end - at > 1 && at[0] == '\r' && at[1] == '\n';
}

int csv_count_line_breaks(const char *at, const char *end) {
  int count = 0;
  for (; at < end; at++) count += is_line_break(*at) && !is_crlf(at, end);
  return count;
}

size_t csv_space_length(const char *at, const char *end) {
  static const char *const WIDE[] = {"\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff"};
  if (at == end) return 0;
  if ((unsigned char)*at < 0x80) return *at == ' ' || *at == '\t' || is_line_break(*at);
  for (size_t i = 0; i < COUNT_OF(WIDE); i++) {
    size_t size = strlen(WIDE[i]);
    if ((size_t)(end - at) >= size && !memcmp(at, WIDE[i], size)) return size;
  }
  return 0;
}

static size_t last_space_length(const char *start, const char *end) {
  if (start == end || (unsigned char)end[-1] < 0x80) {
    return start == end ? 0 : csv_space_length(end - 1, end);
  }
  for (size_t size = 2; size <= LONGEST_SPACE && size <= (size_t)(end - start); size++) {
    if (csv_space_length(end - size, end) == size) return size;
  }
  return 0;
}

Span csv_trim(Span text) {
  const char *at = text.bytes, *end = at + text.length;
  for (size_t size = 0; (size = csv_space_length(at, end));) at += size;
  for (size_t size = 0; (size = last_space_length(at, end));) end -= size;
  return (Span){at, (size_t)(end - at)};
}

// Goes to the next separator or line break, and gives what it passed.
static Span read_bare(CsvReader *reader) {
  const char *start = reader->at, *at = start;
  while (at < reader->end && *at != reader->separator && !is_line_break(*at)) at++;
  reader->at = at;
  return csv_trim((Span){start, (size_t)(at - start)});
}

static const char *find_closing_quote(const char *at, const char *end) {
  while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"') at += 2;
  return at;
}

// A quote that is never closed leaves the cell as it was read without quotes.
static void read_quoted(CsvReader *reader, CsvCell *cell) {
  const char *start = cell->text.bytes + 1;
  const char *close = find_closing_quote(start, reader->end);
  if (!close) {
    cell->fault = CSV_UNCLOSED_QUOTE;
    return;
  }
  cell->is_quoted = true;
  cell->text = csv_trim((Span){start, (size_t)(close - start)});
  reader->line += csv_count_line_breaks(start, close);
  reader->at = close + 1;
  if (read_bare(reader).length) cell->fault = CSV_TEXT_AFTER_QUOTE;
}

CsvCell csv_next_cell(CsvReader *reader) {
  CsvCell cell = {.line = reader->line};
  cell.follows_space = reader->at < reader->end && *reader->at == ' ';
  cell.text = read_bare(reader);
  if (cell.text.length && *cell.text.bytes == '"') read_quoted(reader, &cell);
  cell.ends_row = reader->at == reader->end || *reader->at != reader->separator;
  if (reader->at < reader->end) reader->at += 1 + is_crlf(reader->at, reader->end);
  reader->line += cell.ends_row;
  return cell;
}

size_t csv_unescape(Span text, char *to) {
  size_t length = 0;
  for (const char *at = text.bytes, *end = at + text.length; at < end; at++) {
    if (is_crlf(at, end) || (*at == '"' && at + 1 < end)) at++;
    to[length++] = (char)(*at == '\r' ? '\n' : *at);
  }
  return length;
}
