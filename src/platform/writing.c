#include "platform/writing.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char STAGING_NAME[] = ".staged";

static int error_of(int result) { return result < 0 ? errno : 0; }

// A new folder is durable only once the one above it is.
static int make_one(const char *path) {
  struct stat status;
  if (stat(path, &status) == 0) return S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
  if (mkdir(path, 0777) != 0) return errno == EEXIST ? 0 : errno;
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  int above = folder < 0 ? -1 : openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  int error = above < 0 ? errno : error_of(fsync(above));
  if (above >= 0) (void)close(above);
  if (folder >= 0) (void)close(folder);
  return error;
}

int folder_make(const char *path) {
  char partial[PATH_MAX];
  if (snprintf(partial, sizeof partial, "%s", path) >= (int)sizeof partial) return ENAMETOOLONG;
  int error = 0;
  for (char *slash = partial; !error && *slash && (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    error = make_one(partial);
    *slash = '/';
  }
  return error ? error : make_one(path);
}

int folder_lock(const char *path, LockedFolder *folder) {
  folder->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder->descriptor < 0) return errno;
  int error = 0;
  do {
    error = error_of(flock(folder->descriptor, LOCK_EX));
  } while (error == EINTR);
  if (error) folder_unlock(*folder);
  return error;
}

void folder_unlock(LockedFolder folder) { (void)close(folder.descriptor); }

static int write_all(int file, const char *bytes, size_t length) {
  while (length) {
    ssize_t written = write(file, bytes, length);
    if (written < 0 && errno != EINTR) return errno;
    if (written < 0) continue;
    bytes += written;
    length -= (size_t)written;
  }
  return 0;
}

static int create_at(int folder, const char *name, const char *bytes, size_t length) {
  int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return errno;
  int error = write_all(file, bytes, length);
  if (!error) error = error_of(fsync(file));
  if (close(file) != 0 && !error) error = errno;
  if (error) (void)unlinkat(folder, name, 0);
  return error;
}

int file_create(const char *path, const char *bytes, size_t length) {
  return create_at(AT_FDCWD, path, bytes, length);
}

void folder_unstage(LockedFolder folder) { (void)unlinkat(folder.descriptor, STAGING_NAME, 0); }

int folder_stage(LockedFolder folder, const char *bytes, size_t length) {
  folder_unstage(folder);
  return create_at(folder.descriptor, STAGING_NAME, bytes, length);
}

int folder_commit(LockedFolder folder, const char *name) {
  int error = error_of(renameat(folder.descriptor, STAGING_NAME, folder.descriptor, name));
  return error ? error : error_of(fsync(folder.descriptor));
}

int folder_set_aside(LockedFolder folder, const char *name) {
  char aside[NAME_MAX + 1];
  struct stat status;
  unsigned number = 0;
  do {
    int length = snprintf(aside, sizeof aside, "%s.unreadable-%u", name, ++number);
    if (length >= (int)sizeof aside) return ENAMETOOLONG;
  } while (fstatat(folder.descriptor, aside, &status, AT_SYMLINK_NOFOLLOW) == 0);
  return error_of(renameat(folder.descriptor, name, folder.descriptor, aside));
}

int folder_remove(LockedFolder folder, const char *name) {
  int error = error_of(unlinkat(folder.descriptor, name, 0));
  return error ? error : error_of(fsync(folder.descriptor));
}
