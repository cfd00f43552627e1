#include "base/utf8.h"

#include <string.h>

static size_t size_from_lead(unsigned char lead) {
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  return 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
}

size_t utf8_decode(const char *bytes, size_t length, uint32_t *point) {
  static const uint32_t LEAD_MASK[] = {0, 0x7f, 0x1f, 0x0f, 0x07};
  static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
  size_t size = length ? size_from_lead((unsigned char)bytes[0]) : 0;
  if (!size || size > length) return 0;
  *point = (unsigned char)bytes[0] & LEAD_MASK[size];
  for (size_t i = 1; i < size; i++) {
    if ((bytes[i] & 0xc0) != 0x80) return 0;
    *point = *point << 6 | (uint32_t)(bytes[i] & 0x3f);
  }
  bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
  return *point < SMALLEST[size] || *point > 0x10ffff || surrogate ? 0 : size;
}

bool utf8_is_valid(const char *bytes, size_t length) {
  uint32_t point = 0;
  for (size_t at = 0; at < length;) {
    size_t size =
        (unsigned char)bytes[at] < 0x80 ? 1 : utf8_decode(bytes + at, length - at, &point);
    if (!size) return false;
    at += size;
  }
  return true;
}

bool looks_like_utf16(const char *bytes, size_t length) {
  if (length < 2) return false;
  return !memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2) || !bytes[0] != !bytes[1];
}

size_t utf8_bom_length(const char *bytes, size_t length) {
  return length >= 3 && !memcmp(bytes, "\xEF\xBB\xBF", 3) ? 3 : 0;
}
