// printf and strtod would take most of a save's time, so they get only the unusual floats. The
// usual ones rest on one fact: integers up to 2^53 and powers of ten up to 10^22 are exact as
// floats, so one multiplication or division of the two gives the correctly rounded result.
#include "store/numbers.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_EXACT_POWER = 22, MAX_WORD_DIGITS = 19, LARGEST_READ_EXPONENT = 1 << 28 };

static const double POWERS_OF_TEN[LARGEST_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static bool is_digit(char character) { return character >= '0' && character <= '9'; }

// ---- Writing ----

// With zeroes in front, if there are fewer than `least`.
static char *spell_digits(char *to, uint64_t digits, int least) {
  char spelling[MAX_NUMBER_LENGTH];
  char *end = spelling + sizeof spelling, *first = end;
  for (; digits || end - first < least; digits /= 10) *--first = (char)('0' + digits % 10);
  while (first < end) *to++ = *first++;
  return to;
}

char *spell_integer(char *to, int64_t integer) {
  if (integer < 0) *to++ = '-';
  return spell_digits(to, integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer, 1);
}

// Spells digits / 10^decimals, with no more zeroes at the end than ".0".
static char *spell_decimal(char *to, uint64_t digits, int decimals) {
  for (; decimals > 4 && digits % 10000 == 0; decimals -= 4) digits /= 10000;
  for (; decimals > 1 && digits % 10 == 0; decimals--) digits /= 10;
  char *end = spell_digits(to, digits, decimals + 1);
  memmove(end - decimals + 1, end - decimals, (size_t)decimals);
  end[-decimals] = '.';
  return end + 1;
}

// size * 10^decimals, rounded, with no error on the way.
static uint64_t scale_exactly(double size, int decimals) {
  int exponent = 0;
  __extension__ unsigned __int128 scaled = (uint64_t)(frexp(size, &exponent) * 0x1p53);
  int first_part = decimals < MAX_WORD_DIGITS ? decimals : MAX_WORD_DIGITS;
  scaled *= (uint64_t)POWERS_OF_TEN[first_part];
  scaled *= (uint64_t)POWERS_OF_TEN[decimals - first_part];
  return (uint64_t)((scaled >> (DBL_MANT_DIG - exponent - 1)) + 1) >> 1;
}

static char *spell_usual_float(char *to, double size) {
  int decimals = DBL_DIG + 3;
  while (size * POWERS_OF_TEN[decimals] >= POWERS_OF_TEN[DBL_DIG]) decimals--;
  uint64_t digits = (uint64_t)(int64_t)(size * POWERS_OF_TEN[decimals] + 0.5);
  if ((double)digits / POWERS_OF_TEN[decimals] == size) return spell_decimal(to, digits, decimals);
  decimals += DBL_DECIMAL_DIG - DBL_DIG;
  return spell_decimal(to, scale_exactly(size, decimals), decimals);
}

// What printf puts after the first digit is the locale's point, which may be anything.
static char *spell_with_exponent(char *to, double size) {
  char printed[2 * MAX_NUMBER_LENGTH];
  (void)snprintf(printed, sizeof printed, "%.*e", DBL_DIG - 1, size);
  if (strtod(printed, NULL) != size) {
    (void)snprintf(printed, sizeof printed, "%.*e", DBL_DECIMAL_DIG - 1, size);
  }
  const char *exponent = strrchr(printed, 'e');
  *to++ = *printed;
  *to++ = '.';
  for (const char *at = printed + 1; at < exponent; at++) {
    if (is_digit(*at)) *to++ = *at;
  }
  while (to[-1] == '0' && to[-2] != '.') to--;
  *to++ = 'e';
  return spell_integer(to, strtol(exponent + 1, NULL, 10));
}

char *spell_float(char *to, double number) {
  if (signbit(number)) *to++ = '-';
  double size = fabs(number);
  if (size == 0) return spell_decimal(to, 0, 1);
  return size >= 1e-4 && size < 1e14 ? spell_usual_float(to, size) : spell_with_exponent(to, size);
}

// ---- Reading ----

typedef struct Digits {
  uint64_t value; // it wraps once there are more than MAX_WORD_DIGITS
  int64_t count;
} Digits;

// NULL if there is no digit.
static const char *read_digits(const char *at, Digits *digits) {
  if (!is_digit(*at)) return NULL;
  for (; is_digit(*at); at++, digits->count++) {
    digits->value = digits->value * 10 + (uint64_t)(*at - '0');
  }
  return at;
}

static const char *read_exponent(const char *at, int64_t *exponent) {
  bool is_negative = *at == '-';
  at += is_negative || *at == '+';
  if (!is_digit(*at)) return NULL;
  for (; is_digit(*at); at++) {
    if (*exponent < LARGEST_READ_EXPONENT) *exponent = *exponent * 10 + (*at - '0');
  }
  if (is_negative) *exponent = -*exponent;
  return at;
}

// strtod gets the digits without their point, so that the locale does not matter.
static double to_float(const char *first, Digits digits, int64_t exponent, Text *scratch) {
  if (digits.count <= DBL_DIG && llabs(exponent) <= LARGEST_EXACT_POWER) {
    return exponent < 0 ? (double)digits.value / POWERS_OF_TEN[-exponent]
                        : (double)digits.value * POWERS_OF_TEN[exponent];
  }
  size_t whole = strspn(first, "0123456789");
  char power[1 + MAX_NUMBER_LENGTH] = "e";
  text_clear(scratch);
  text_add_bytes(scratch, first, whole);
  if (first[whole] == '.') text_add_bytes(scratch, first + whole + 1, (size_t)digits.count - whole);
  text_add_bytes(scratch, power, (size_t)(spell_integer(power + 1, exponent) - power));
  return scratch->failed ? NAN : strtod(scratch->bytes, NULL);
}

size_t read_number(const char *text, Number *number, Text *scratch) {
  bool is_negative = *text == '-';
  const char *first = text + is_negative;
  Digits digits = {0};
  const char *end = read_digits(first, &digits);
  int64_t whole = digits.count, exponent = 0;
  if (end && *end == '.') end = read_digits(end + 1, &digits);
  if (end && (*end == 'e' || *end == 'E')) end = read_exponent(end + 1, &exponent);
  if (!end || (*first == '0' && whole > 1)) return 0;
  number->is_float = end != first + whole;
  if (number->is_float) {
    double size = to_float(first, digits, exponent - (digits.count - whole), scratch);
    if (!isfinite(size)) return 0;
    number->real = is_negative ? -size : size;
  } else {
    if (whole > MAX_WORD_DIGITS || digits.value > (uint64_t)INT64_MAX + is_negative) return 0;
    number->integer = (int64_t)(is_negative ? 0 - digits.value : digits.value);
  }
  return (size_t)(end - text);
}
