// Settings files, read as people really type them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_INI_BYTES = 16 << 20 };

#define NO_LISTS "lists are not supported"

// A piece of the file's own bytes.
typedef struct Span {
  const char *bytes;
  size_t length;
} Span;

typedef enum IniLineKind { INI_SECTION, INI_SETTING, INI_FAULT } IniLineKind;

typedef struct IniLine {
  IniLineKind kind;
  Span name;  // of the section or key; for a fault, its message
  Span value; // without its quotes or comment
} IniLine;

// Start one as `IniReader reader = {.rest = file}`.
typedef struct IniReader {
  Span rest;
  int number; // of the latest line
} IniReader;

// Gives the next line that is not blank or a comment. False at the end.
bool ini_next(IniReader *reader, IniLine *line);
