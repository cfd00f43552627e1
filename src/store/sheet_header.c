// The separator is not guessed from how often each one occurs, which titles and decimal commas
// would mislead. Each is tried in turn, and the right one is that which shows the declared columns.
#include "store/sheet_header.h"

#include "base/hash_set.h"
#include "base/utf8.h"

#include <stdlib.h>

// ---- Names ----

// For the Latin-1, Greek and Cyrillic alphabets. No locale changes it.
static uint32_t lower_case(uint32_t point) {
  bool is_capital = (point >= 'A' && point <= 'Z') || (point >= 0xc0 && point <= 0xde) ||
                    (point >= 0x391 && point <= 0x3ab) || (point >= 0x410 && point <= 0x42f);
  if (point >= 0x400 && point <= 0x40f) return point + 0x50;
  return is_capital ? point + 0x20 : point;
}

// Takes the first character off the name, or a whole run of spaces.
static uint32_t take_folded(Span *name) {
  const char *at = name->bytes, *end = at + name->length;
  uint32_t point = '_';
  for (size_t size = 0; (size = csv_space_length(at, end));) at += size;
  if (at == name->bytes) {
    size_t size = utf8_decode(at, name->length, &point);
    at += size ? size : 1;
  }
  *name = (Span){at, (size_t)(end - at)};
  return lower_case(point);
}

int sheet_compare_names(Span a, Span b) {
  while (a.length && b.length) {
    uint32_t from_a = take_folded(&a), from_b = take_folded(&b);
    if (from_a != from_b) return from_a < from_b ? -1 : 1;
  }
  return (a.length > 0) - (b.length > 0);
}

static uint64_t hash_name(Span name) {
  uint64_t hash = 0;
  while (name.length) hash = hash_mix(hash + take_folded(&name));
  return hash;
}

static int compare_columns(const void *a, const void *b) {
  const SheetColumn *first = a, *second = b;
  if (first->hash != second->hash) return first->hash < second->hash ? -1 : 1;
  return sheet_compare_names(first->name, second->name);
}

const SheetColumn *sheet_sort_columns(SheetColumn *columns, size_t count) {
  for (size_t i = 0; i < count; i++) columns[i].hash = hash_name(columns[i].name);
  qsort(columns, count, sizeof *columns, compare_columns);
  for (size_t i = 1; i < count; i++) {
    if (!compare_columns(&columns[i - 1], &columns[i])) return &columns[i - 1];
  }
  return NULL;
}

static SheetColumn *find_column(const Sheet *sheet, Span name) {
  if (!name.length) return NULL;
  SheetColumn wanted = {.name = name, .hash = hash_name(name)};
  return bsearch(&wanted, sheet->columns, sheet->column_count, sizeof wanted, compare_columns);
}

// ---- The header ----

typedef struct Candidate {
  CsvReader start;
  size_t matches, filled;
} Candidate;

static Candidate read_candidate(Sheet *sheet, CsvReader *reader) {
  Candidate row = {.start = *reader};
  for (CsvCell cell = {0}; !cell.ends_row;) {
    cell = csv_next_cell(reader);
    row.filled += cell.text.length > 0;
    SheetColumn *column = find_column(sheet, cell.text);
    if (!column || column->seen_in == row.start.line) continue;
    column->seen_in = row.start.line;
    row.matches++;
  }
  return row;
}

// A lone cell is more likely a title, even if it is the name of the one declared column.
static size_t rank(const Candidate *row) { return 2 * row->matches + (row->filled > 1); }

static bool is_better(const Candidate *row, const Candidate *best) {
  if (!best->filled || rank(row) != rank(best)) return !best->filled || rank(row) > rank(best);
  if (row->start.line != best->start.line) return row->start.line < best->start.line;
  return row->filled > best->filled;
}

static void try_separator(Sheet *sheet, CsvReader reader, Candidate *best) {
  for (size_t i = 0; i < sheet->column_count; i++) sheet->columns[i].seen_in = 0;
  for (int titles = 0; titles <= MAX_TITLE_ROWS && csv_has_rows(&reader);) {
    if (rank(best) > 2 * sheet->column_count && reader.line > best->start.line) return;
    Candidate row = read_candidate(sheet, &reader);
    if (!row.filled) continue;
    titles++;
    if (is_better(&row, best)) *best = row;
  }
}

bool sheet_find_header(Sheet *sheet, Span text, CsvReader *header) {
  CsvReader reader = {text.bytes, text.bytes + text.length, .line = 1};
  Candidate best = {0};
  sheet_sort_columns(sheet->columns, sheet->column_count);
  for (const char *separator = ",;\t"; *separator; separator++) {
    reader.separator = *separator;
    try_separator(sheet, reader, &best);
  }
  *header = best.start;
  return best.filled;
}

// ---- The columns' places ----

static int compare_places(const void *a, const void *b) {
  const SheetColumn *first = a, *second = b;
  return first->place != second->place ? first->place - second->place : first->id - second->id;
}

void sheet_place_columns(Sheet *sheet, CsvReader header) {
  int line = header.line, place = 0;
  for (CsvCell cell = {0}; !cell.ends_row;) {
    cell = csv_next_cell(&header);
    place++;
    SheetColumn *column = find_column(sheet, cell.text);
    if (column && column->place && column->place != sheet->key_place) {
      sheet->report(sheet->user, (SheetFault){cell.line, place, column->name,
                                              .cause = "an earlier column has this name too"});
    } else if (column) {
      column->place = place;
    }
  }
  qsort(sheet->columns, sheet->column_count, sizeof *sheet->columns, compare_places);
  for (size_t i = 0; i < sheet->column_count && !sheet->columns[i].place; i++) {
    sheet->report(sheet->user, (SheetFault){line, .name = sheet->columns[i].name,
                                            .cause = "it is missing from the header"});
  }
}
