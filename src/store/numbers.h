// Numbers as JSON spells them, exactly and in every locale.
#pragma once

#include "base/text.h"

enum { MAX_NUMBER_LENGTH = 32 };

// Each writes at most MAX_NUMBER_LENGTH bytes, and returns their end. The float must be finite, and
// gets a point or an exponent.
char *spell_integer(char *to, int64_t integer);
char *spell_float(char *to, double number);

typedef struct Number {
  bool is_float;
  int64_t integer;
  double real;
} Number;

// Reads the number that the NUL-terminated text starts with, and returns its length. 0 if it is
// misspelt or out of range, or if the scratch text fails.
size_t read_number(const char *text, Number *number, Text *scratch);
