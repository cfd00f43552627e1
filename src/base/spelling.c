#include "base/spelling.h"

#include <string.h>

bool is_one_slip_from(const char *word, const char *wanted) {
  for (; *word && *word == *wanted; word++) wanted++;
  if (*word && !strcmp(word + 1, wanted)) return true;
  if (*wanted && !strcmp(word, wanted + 1)) return true;
  if (!*word || !*wanted) return false;
  bool swapped = word[0] == wanted[1] && word[1] == wanted[0] && !strcmp(word + 2, wanted + 2);
  return swapped || !strcmp(word + 1, wanted + 1);
}
