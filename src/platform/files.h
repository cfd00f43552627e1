// Reading files and folders. A function that returns an int gives 0 or an errno value.
#pragma once

#include "base/array.h"
#include "base/text.h"

#include <stdint.h>
#include <stdio.h>

typedef enum FileKind { FILE_MISSING, FILE_REGULAR, FILE_FOLDER, FILE_OTHER } FileKind;

// Follows symbolic links. Two paths name the same file when their device and inode are equal.
typedef struct FileInfo {
  FileKind kind;
  int error; // why it is missing
  uint64_t device, inode, size;
  int64_t changed_ns;
} FileInfo;

typedef ARRAY_OF(char *) NameList;

FileInfo file_info(const char *path);
static inline bool is_same_file(FileInfo a, FileInfo b) {
  return a.kind != FILE_MISSING && a.device == b.device && a.inode == b.inode;
}
bool stream_is_regular_file(FILE *stream);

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
