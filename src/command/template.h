// `worldhost new`: the files of scripts/template, which the build puts into the command.
#pragma once

#include "base/memory.h"

typedef struct TemplateFile {
  const char *path; // NULL ends a list
  const unsigned char *bytes;
  size_t length;
} TemplateFile;

extern const TemplateFile TEMPLATE_FILES[], DEFINITION_FILES[];

// Gives the exit status. If any of the files exists, none is written.
int template_write(Memory *memory, const char *folder);
