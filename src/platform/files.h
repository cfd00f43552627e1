// Reading files and folders. A function that returns an int gives 0 or an errno value.
#pragma once

#include <stdbool.h>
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

FileInfo file_info(const char *path);
static inline bool is_same_file(FileInfo a, FileInfo b) {
  return a.kind != FILE_MISSING && a.device == b.device && a.inode == b.inode;
}
bool stream_is_regular_file(FILE *stream);

// False when memory is refused, which ends the reading with ENOMEM.
typedef bool (*TakeBytes)(void *user, const char *bytes, size_t length);

// Gives the file block by block. EFBIG if it holds more than `limit` bytes.
int file_stream(const char *path, size_t limit, TakeBytes take, void *user);
// Gives the path with links and dots resolved.
int file_resolve(const char *path, TakeBytes take, void *user);
// Gives each name in the folder, with a NUL after it, in no order.
int folder_stream(const char *path, TakeBytes take, void *user);
