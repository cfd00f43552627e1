#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The size of the character that `bytes` starts with, or 0 if that is not valid UTF-8.
size_t utf8_decode(const char *bytes, size_t length, uint32_t *point);
bool utf8_is_valid(const char *bytes, size_t length);

// How many bytes a byte order mark takes at the start: 3 or 0.
size_t utf8_bom_length(const char *bytes, size_t length);
// Whether a text file that starts with these bytes was saved as UTF-16, with or without a BOM.
bool looks_like_utf16(const char *bytes, size_t length);
