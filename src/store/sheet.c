// A sheet's encoding, and the shapes of its rows.
#include "store/sheet.h"

#include "base/compiler.h"
#include "base/utf8.h"
#include "store/sheet_header.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#define HOW_TO_SAVE "; save it as CSV UTF-8"

static bool starts_with(Span text, const char *start) {
  return text.length >= strlen(start) && !memcmp(text.bytes, start, strlen(start));
}

static bool refuse(const Sheet *sheet, int line, int place, const char *cause) {
  sheet->report(sheet->user, (SheetFault){line, place, .cause = cause});
  return false;
}

// ---- Opening ----

static bool check_encoding(const Sheet *sheet, Span file) {
  if (starts_with(file, "PK\3\4") || starts_with(file, "\xd0\xcf\x11\xe0")) {
    return refuse(sheet, 1, 0, "the file is a spreadsheet in its own format" HOW_TO_SAVE);
  }
  if (looks_like_utf16(file.bytes, file.length)) {
    return refuse(sheet, 1, 0, "the file is UTF-16" HOW_TO_SAVE);
  }
  const char *at = file.bytes, *end = at + file.length;
  for (size_t size = 1; size && at < end; at += size) {
    size =
        (unsigned char)*at < 0x80 ? *at != 0 : utf8_decode(at, (size_t)(end - at), &(uint32_t){0});
  }
  return at == end || refuse(sheet, 1 + csv_count_line_breaks(file.bytes, at), 0,
                             *at ? "the text is not UTF-8" HOW_TO_SAVE
                                 : "the text has a NUL byte in it" HOW_TO_SAVE);
}

// Passes a row, and gives its count of cells. `first` gets the place of its first text, or 0.
static int measure_row(CsvReader *reader, int *first) {
  int width = 0;
  *first = 0;
  for (CsvCell cell = {0}; !cell.ends_row;) {
    cell = csv_next_cell(reader);
    width++;
    if (!*first && cell.text.length) *first = width;
  }
  return width;
}

// The key's column may have no header, so only the whole sheet tells which it is.
static bool survey(Sheet *sheet, CsvReader reader) {
  sheet->header_width = measure_row(&reader, &sheet->key_place);
  sheet->body = reader;
  int narrowest = INT_MAX, widest = 0;
  while (csv_has_rows(&reader)) {
    int line = reader.line, first = 0;
    int width = measure_row(&reader, &first);
    if (!first) continue;
    if (++sheet->row_count > MAX_SHEET_ROWS) {
      return refuse(sheet, line, 0, "the sheet has more than 1,000,000 rows, which is the limit");
    }
    if (first < sheet->key_place) sheet->key_place = first;
    if (width < narrowest) narrowest = width;
    widest = LARGER(widest, width);
  }
  sheet->has_even_rows = sheet->row_count > 1 && narrowest == widest;
  return true;
}

static bool check_quotes(const Sheet *sheet, const CsvCell *cell, int place) {
  return !cell->fault ||
         refuse(
             sheet, cell->line, place,
             cell->fault == CSV_UNCLOSED_QUOTE
                 ? "the quote that opens this cell is never closed"
                 : "text follows the cell's closing quote; a quote inside quotes is written twice");
}

bool sheet_open(Sheet *sheet, Span file) {
  if (!check_encoding(sheet, file)) return false;
  size_t mark = utf8_bom_length(file.bytes, file.length);
  CsvReader header;
  if (!sheet_find_header(sheet, (Span){file.bytes + mark, file.length - mark}, &header)) {
    return refuse(sheet, 1, 0, "the file is empty; a sheet needs at least its header");
  }
  if (!survey(sheet, header)) return false;
  sheet_place_columns(sheet, header);
  for (int place = 1; place <= sheet->header_width; place++) {
    CsvCell cell = csv_next_cell(&header);
    check_quotes(sheet, &cell, place);
  }
  return true;
}

// ---- Rows ----

bool sheet_next_key(const Sheet *sheet, CsvReader *reader, CsvCell *key) {
  *key = (CsvCell){0};
  while (!key->text.length && csv_has_rows(reader)) {
    CsvCell cell = {0};
    for (int place = 1; !cell.ends_row; place++) {
      cell = csv_next_cell(reader);
      if (place == sheet->key_place) *key = cell;
    }
  }
  return key->text.length;
}

typedef struct RowShape {
  int width, last_filled;
  bool has_values; // in the declared columns
  bool may_be_split, has_bad_quotes;
} RowShape;

// Whether the two could be one cell that was typed with no quotes, as 1,000 or `Potion, small`.
static bool may_be_one(const CsvCell *left, const CsvCell *right) {
  if (left->is_quoted || right->is_quoted || !left->text.length || !right->text.length)
    return false;
  return right->follows_space || (isdigit((unsigned char)left->text.bytes[left->text.length - 1]) &&
                                  isdigit((unsigned char)*right->text.bytes));
}

// A short row's last cells are empty, as Excel may leave out their separators.
static RowShape read_row(Sheet *sheet, CsvReader *reader, CsvCell *key) {
  RowShape row = {0};
  SheetColumn *column = sheet->columns, *end = column + sheet->column_count;
  CsvCell last = {0};
  *key = (CsvCell){.line = reader->line};
  while (column < end && !column->place) column++;
  while (!last.ends_row) {
    CsvCell cell = csv_next_cell(reader);
    row.width++;
    if (cell.text.length) row.last_filled = row.width;
    row.has_bad_quotes |= !check_quotes(sheet, &cell, row.width);
    row.may_be_split |= may_be_one(&last, &cell);
    if (row.width == sheet->key_place) *key = cell;
    if (column < end && column->place == row.width) {
      row.has_values |= cell.text.length > 0;
      (column++)->cell = cell;
    }
    last = cell;
  }
  for (; row.last_filled && column < end; column++) column->cell = (CsvCell){.line = last.line};
  return row;
}

static bool has_separator(Span text) {
  return memchr(text.bytes, ',', text.length) || memchr(text.bytes, ';', text.length) ||
         memchr(text.bytes, '\t', text.length);
}

// Empty cells past the header are harmless, unless a split cell has pushed them there.
static bool check_shape(const Sheet *sheet, const RowShape *row, const CsvCell *key) {
  int width = sheet->header_width;
  bool is_shifted = row->width > width && row->may_be_split && !sheet->has_even_rows;
  if (row->has_bad_quotes) return false;
  if (row->last_filled > width || is_shifted) {
    return refuse(sheet, key->line, width + 1,
                  "the row has more cells than the header; write numbers with no comma, and put "
                  "text that holds the separator in quotes");
  }
  if (starts_with(key->text, "<<<<<<<")) {
    return refuse(sheet, key->line, 0, "a merge conflict starts here");
  }
  if (starts_with(key->text, "```")) return refuse(sheet, key->line, 0, "remove this code fence");
  if (row->width == 1 && width > 1 && !key->is_quoted && has_separator(key->text)) {
    return refuse(sheet, key->line, 0, "the row has another separator than the header");
  }
  return true;
}

bool sheet_next_row(Sheet *sheet, CsvReader *reader, CsvCell *key) {
  while (csv_has_rows(reader)) {
    RowShape row = read_row(sheet, reader, key);
    if (key->text.length) {
      sheet->is_row_sound = check_shape(sheet, &row, key);
      return true;
    }
    if (row.has_values) {
      refuse(sheet, key->line, sheet->key_place,
             "the row has no key; keys are in the first column that is not empty");
    }
  }
  return false;
}
