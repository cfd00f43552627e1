#include "bindings/persist/scalars.h"

#include <math.h>
#include <string.h>

enum { LONGEST_NUMBER = 400 };

// ASCII only, so that no locale changes it.
static bool is_word(Span text, const char *word) {
  if (text.length != strlen(word)) return false;
  for (size_t i = 0; i < text.length; i++) {
    char letter = text.bytes[i];
    if ((letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) != word[i]) return false;
  }
  return true;
}

bool push_typed_boolean(lua_State *L, Span text) {
  static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
  for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
    if (!is_word(text, WORDS[i])) continue;
    lua_pushboolean(L, (int)(i % 2));
    return true;
  }
  return false;
}

// Plain decimals only: Lua would also take hexadecimal, which wraps, and the locale's comma. An f
// may follow, as in C++.
static bool copy_decimal(Span text, char point, char *to) {
  size_t length = text.length;
  if (length && (text.bytes[length - 1] == 'f' || text.bytes[length - 1] == 'F')) length--;
  if (length > LONGEST_NUMBER) return false;
  for (size_t i = 0; i < length; i++) {
    to[i] = (char)(text.bytes[i] == point ? '.' : text.bytes[i]);
    if ((to[i] < '0' || to[i] > '9') && (!to[i] || !strchr("+-.eE", to[i]))) return false;
  }
  to[length] = '\0';
  return true;
}

bool push_typed_number(lua_State *L, Span text, bool is_integer, char point) {
  char decimal[LONGEST_NUMBER + 1];
  if (!copy_decimal(text, point, decimal) || !lua_stringtonumber(L, decimal)) return false;
  bool has_overflowed = !lua_isinteger(L, -1) && !strpbrk(decimal, ".eE");
  int is_whole = 0;
  lua_Integer whole = lua_tointegerx(L, -1, &is_whole);
  lua_Number number = lua_tonumber(L, -1);
  lua_pop(L, 1);
  if (is_integer ? has_overflowed || !is_whole : !isfinite(number)) return false;
  if (is_integer) {
    lua_pushinteger(L, whole);
  } else {
    lua_pushnumber(L, number);
  }
  return true;
}
