// A spreadsheet's CSV as rows with keys: where its header is, which cells belong to the declared
// columns, and what is wrong with its shape. Nothing here holds memory, so `report` may longjmp.
#pragma once

#include "store/csv.h"

#include <stdint.h>

enum { MAX_SHEET_BYTES = 64 << 20, MAX_SHEET_ROWS = 1000000, MAX_TITLE_ROWS = 1000 };

typedef struct SheetColumn {
  // These are the caller's.
  Span name;
  bool holds_floats;
  int id;                  // since the columns get sorted
  double sum, last_number; // for sheet_check_totals

  uint64_t hash; // of its name
  int place;     // in the file, from 1; 0 if the header lacks it
  int seen_in;   // the latest line that was tried as the header and has it
  CsvCell cell;  // in the latest row
} SheetColumn;

typedef struct SheetFault {
  int line;
  int place;  // of the column, or 0
  Span name;  // of the column, if it is a declared one
  Span value; // the cell's text, if the cause goes on from it, as in "is no number"
  const char *cause;
} SheetFault;

typedef enum DecimalPoints { POINTS_UNKNOWN, POINTS_USED, POINTS_IN_DOUBT } DecimalPoints;

// The caller sets the first four.
typedef struct Sheet {
  SheetColumn *columns;
  size_t column_count;
  void (*report)(void *user, SheetFault fault);
  void *user;

  CsvReader body; // at the row after the header
  int row_count;  // of those that are not empty
  int key_place, header_width;
  bool has_even_rows; // there are several, and each has as many cells as the others
  bool is_row_sound;  // the latest row's cells can be told apart
  DecimalPoints points;
} Sheet;

// Sorts them for look-up by name. Gives the first of two neighbours that would match the same
// header, or NULL.
const SheetColumn *sheet_sort_columns(SheetColumn *columns, size_t count);

// Finds the header in the file's bytes, which must outlive the sheet, and sorts the columns by
// their places. False if there are no rows to read; a missing column is only reported.
bool sheet_open(Sheet *sheet, Span file);

// With a copy of `body`, these go to the next row that has a key, and are false at the end. The
// second also sets each column's cell, and reports what is wrong with the rows' shapes.
bool sheet_next_key(const Sheet *sheet, CsvReader *reader, CsvCell *key);
bool sheet_next_row(Sheet *sheet, CsvReader *reader, CsvCell *key);

// Takes the first item off a list's text. The last one leaves `rest` with NULL bytes.
Span sheet_next_item(Span *rest);
// Why the text may not mean the number that it seems to, or NULL. If it has a comma after that,
// it is a decimal comma.
const char *sheet_number_doubt(Sheet *sheet, Span text, bool is_integer);
// Reports the last row, whose key this is, if it is called a total and adds up a column.
void sheet_check_totals(const Sheet *sheet, const CsvCell *key);
// Whether it is what a spreadsheet shows for a broken formula, such as #REF!.
bool is_formula_error(Span text);
