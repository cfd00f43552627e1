// Runs of bits in an array of words.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline void bits_flip(uint64_t *words, size_t first, size_t count) {
  size_t end = first + count;
  uint64_t mask = UINT64_MAX << first % 64;
  for (size_t word = first / 64; word < end / 64; word++, mask = UINT64_MAX) words[word] ^= mask;
  if (end % 64) words[end / 64] ^= mask & ~(UINT64_MAX << end % 64);
}

// The first bit from `first` on that has the value. If none is before `end`, `end` or more.
static inline size_t bits_find(const uint64_t *words, size_t first, size_t end, bool value) {
  if (first >= end) return end;
  uint64_t inversion = value ? 0 : UINT64_MAX;
  size_t word = first / 64;
  uint64_t matches = (words[word] ^ inversion) & UINT64_MAX << first % 64;
  while (!matches) {
    if (++word * 64 >= end) return end;
    matches = words[word] ^ inversion;
  }
  return word * 64 + (size_t)__builtin_ctzll(matches);
}
