#pragma once

#include <stdbool.h>

// Whether one added, dropped or changed letter, or two swapped ones, turn `word` into `wanted`.
bool is_one_slip_from(const char *word, const char *wanted);
