// Files as texts, and folders as sorted lists. A function that returns an int gives 0 or an errno
// value.
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "platform/files.h"

typedef ARRAY_OF(char *) NameList;

// Appends the file to `contents`. EFBIG if it holds more than `limit` bytes.
int file_read(const char *path, size_t limit, Text *contents);

// Appends the path with links and dots resolved.
int file_real_path(const char *path, Text *resolved);

// Appends the names in a folder in byte order, without hidden files.
int folder_list(Memory *memory, const char *path, NameList *names);

// Appends the paths below `folder`, relative to it and in byte order, of the files whose names end
// in `suffix` in either letter case. Hidden files and editors' backups are left out, and a folder
// reached twice through links is read once.
int folder_find(Memory *memory, const char *folder, const char *suffix, NameList *paths);

int name_list_add(Memory *memory, NameList *names, const char *name);
void name_list_sort(NameList *names);
void name_list_free(Memory *memory, NameList *names);
