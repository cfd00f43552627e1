// The cells of a CSV text, one at a time. Reading allocates nothing and never stops at a fault, so
// a copy of a reader is a bookmark.
#pragma once

#include "store/ini_file.h"

typedef enum CsvFault { CSV_SOUND, CSV_UNCLOSED_QUOTE, CSV_TEXT_AFTER_QUOTE } CsvFault;

typedef struct CsvCell {
  Span text; // without its quotes, or the spaces inside and outside them
  int line;  // where it starts
  CsvFault fault;
  bool is_quoted, follows_space, ends_row;
} CsvCell;

typedef struct CsvReader {
  const char *at, *end;
  int line;
  char separator;
} CsvReader;

static inline bool csv_has_rows(const CsvReader *reader) { return reader->at < reader->end; }
// At the end of the text it gives an empty cell that ends its row.
CsvCell csv_next_cell(CsvReader *reader);

// Writes a quoted cell's text with its doubled quotes made single and each line break as \n.
// Returns the length, which is at most the text's.
size_t csv_unescape(Span text, char *to);

// The size of the space or line break that the bytes start with, or 0. No-break and zero-width
// spaces count, since they come along with text that is pasted from a web page.
size_t csv_space_length(const char *at, const char *end);
Span csv_trim(Span text);
// Counts CRLF, LF and a lone CR.
int csv_count_line_breaks(const char *at, const char *end);
