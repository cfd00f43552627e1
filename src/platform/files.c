#include "platform/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static FileKind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return FILE_REGULAR;
  return S_ISDIR(mode) ? FILE_FOLDER : FILE_OTHER;
}

FileInfo file_info(const char *path) {
  struct stat status;
  if (stat(path, &status)) return (FileInfo){.kind = FILE_MISSING, .error = errno};
  return (FileInfo){.kind = kind_of(status.st_mode),
                    .device = status.st_dev,
                    .inode = status.st_ino,
                    .size = (uint64_t)status.st_size,
                    .changed_ns = status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec};
}

bool stream_is_regular_file(FILE *stream) {
  struct stat status;
  return !fstat(fileno(stream), &status) && S_ISREG(status.st_mode);
}

static int stream_all(int file, size_t limit, TakeBytes take, void *user) {
  struct stat status;
  if (fstat(file, &status)) return errno;
  if ((uint64_t)status.st_size > limit) return EFBIG;
  char block[16384];
  for (size_t total = 0; total <= limit;) {
    ssize_t count = read(file, block, sizeof block);
    if (count <= 0) return count ? errno : 0;
    if (!take(user, block, (size_t)count)) return ENOMEM;
    total += (size_t)count;
  }
  return EFBIG;
}

int file_stream(const char *path, size_t limit, TakeBytes take, void *user) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return errno;
  int error = stream_all(file, limit, take, user);
  close(file);
  return error;
}

int file_resolve(const char *path, TakeBytes take, void *user) {
  char resolved[PATH_MAX];
  if (!realpath(path, resolved)) return errno;
  return take(user, resolved, strlen(resolved)) ? 0 : ENOMEM;
}

int folder_stream(const char *path, TakeBytes take, void *user) {
  DIR *folder = opendir(path);
  if (!folder) return errno;
  struct dirent *entry = readdir(folder);
  while (entry && take(user, entry->d_name, strlen(entry->d_name))) entry = readdir(folder);
  closedir(folder);
  return entry ? ENOMEM : 0;
}
