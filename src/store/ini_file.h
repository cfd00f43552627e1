// Settings files, read with inih as people really type them.
#pragma once

#include "base/array.h"
#include "base/text.h"

enum { MAX_INI_BYTES = 16 << 20 };

// A piece of the file's own bytes.
typedef struct Span {
  const char *bytes;
  size_t length;
} Span;

typedef enum IniLineKind { INI_SECTION, INI_SETTING, INI_FAULT } IniLineKind;

typedef struct IniLine {
  IniLineKind kind;
  int number;
  Span name;  // of the section or key; for a fault, its message
  Span value; // without its quotes or comment
} IniLine;

typedef ARRAY_OF(IniLine) IniLines;

// Appends each line that is not blank or a comment. False when memory is refused.
bool ini_read_lines(Memory *memory, Span file, IniLines *lines);
