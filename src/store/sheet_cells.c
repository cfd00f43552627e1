// What a cell's text means. Half the world writes 1.250 for what the other half writes as 1,250,
// and a sheet does not say which half saved it, so a number that could be either is refused.
#include "store/sheet.h"

#include "base/compiler.h"
#include "store/sheet_header.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

Span sheet_next_item(Span *rest) {
  const char *bar = memchr(rest->bytes, '|', rest->length);
  Span item = {rest->bytes, bar ? (size_t)(bar - rest->bytes) : rest->length};
  *rest = bar ? (Span){bar + 1, rest->length - item.length - 1} : (Span){0};
  return csv_trim(item);
}

bool is_formula_error(Span text) {
  static const char *const ERRORS[] = {"#DIV/0!", "#ERROR!", "#N/A",    "#NAME?", "#NULL!",
                                       "#NUM!",   "#REF!",   "#SPILL!", "#VALUE!"};
  for (size_t i = 0; text.length && *text.bytes == '#' && i < COUNT_OF(ERRORS); i++) {
    if (text.length == strlen(ERRORS[i]) && !memcmp(text.bytes, ERRORS[i], text.length))
      return true;
  }
  return false;
}

static bool is_called_total(Span key) {
  static const char *const WORDS[] = {"total", "totals", "grand total", "sum", "summe", "gesamt"};
  for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
    if (!sheet_compare_names(key, (Span){WORDS[i], strlen(WORDS[i])})) return true;
  }
  return false;
}

// The sheet shows rounded numbers, so their sum may be a little off.
void sheet_check_totals(const Sheet *sheet, const CsvCell *key) {
  for (size_t i = 0; i < sheet->column_count && is_called_total(key->text); i++) {
    double total = sheet->columns[i].last_number, above = sheet->columns[i].sum - total;
    if (fabs(above - total) >= fabs(total) / 100) continue;
    sheet->report(sheet->user, (SheetFault){key->line, sheet->key_place, .value = key->text,
                                            .cause = "adds up the rows above, but would be read as "
                                                     "one of them; remove it, or rename its key"});
    return;
  }
}

// ---- Numbers ----

static size_t count_digits(const char *at, const char *end) {
  const char *start = at;
  while (at < end && isdigit((unsigned char)*at)) at++;
  return (size_t)(at - start);
}

typedef struct Mark {
  char sign;             // what follows the first digits: a point, a comma, or else 0
  bool may_be_thousands; // it is placed as in 12,345
  bool is_thousands;     // and another follows, as in 12,345.6
} Mark;

static Mark first_mark(Span text) {
  const char *at = text.bytes, *end = at + text.length;
  at += at < end && (*at == '-' || *at == '+');
  size_t whole = count_digits(at, end);
  const char *sign = at + whole;
  if (sign == end || (*sign != '.' && *sign != ',')) return (Mark){0};
  bool is_group = whole >= 1 && whole <= 3 && *at != '0' && count_digits(sign + 1, end) == 3;
  if (!is_group) return (Mark){.sign = *sign};
  const char *after = sign + 4;
  return (Mark){*sign, after == end, after < end && (*after == '.' || *after == ',')};
}

static void note_marks(Span cell, bool *has_point, bool *has_comma) {
  while (cell.bytes) {
    Mark mark = first_mark(sheet_next_item(&cell));
    if (mark.may_be_thousands || mark.is_thousands) continue;
    *has_point |= mark.sign == '.';
    *has_comma |= mark.sign == ',';
  }
}

// The other floats of the sheet can show that its points are decimal ones.
static DecimalPoints find_decimal_points(const Sheet *sheet) {
  const SheetColumn *end = sheet->columns + sheet->column_count;
  bool has_point = false, has_comma = false;
  for (CsvReader reader = sheet->body; csv_has_rows(&reader);) {
    const SheetColumn *column = sheet->columns;
    CsvCell cell = {0};
    for (int place = 1; !cell.ends_row; place++) {
      cell = csv_next_cell(&reader);
      while (column < end && column->place < place) column++;
      if (column < end && column->place == place && column->holds_floats) {
        note_marks(cell.text, &has_point, &has_comma);
      }
    }
  }
  return has_point && !has_comma ? POINTS_USED : POINTS_IN_DOUBT;
}

static bool has_decimal_points(Sheet *sheet) {
  if (sheet->body.separator == ',') return true;
  if (sheet->points == POINTS_UNKNOWN) sheet->points = find_decimal_points(sheet);
  return sheet->points == POINTS_USED;
}

const char *sheet_number_doubt(Sheet *sheet, Span text, bool is_integer) {
  Mark mark = first_mark(text);
  if (mark.is_thousands || (mark.may_be_thousands && is_integer)) {
    return "is ambiguous; save numbers with no thousands separator";
  }
  if (mark.sign == ',' && sheet->body.separator == ',') {
    return "is ambiguous where commas separate the cells; save numbers with a decimal point and no "
           "thousands separator, or save the sheet with semicolons";
  }
  if (mark.may_be_thousands && (mark.sign == ',' || !has_decimal_points(sheet))) {
    return "is ambiguous; save numbers with no thousands separator, and give a fraction of three "
           "digits a fourth, as in 1.2500";
  }
  return NULL;
}
