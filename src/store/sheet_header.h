// For the reader's own files: finding a sheet's separator and header.
#pragma once

#include "store/sheet.h"

// Orders names as a header is matched: letter case aside, and with spaces as underscores.
int sheet_compare_names(Span a, Span b);
// Gives a reader at the row that has the most declared columns. False if all rows are empty.
bool sheet_find_header(Sheet *sheet, Span text, CsvReader *header);
// Sets the columns' places, once the key's is known, and reports those that are missing or
// repeated.
void sheet_place_columns(Sheet *sheet, CsvReader header);
