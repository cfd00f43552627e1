#include "platform/writing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static const char STAGING_NAME[] = ".staged";

static int error_of(int result) { return result < 0 ? errno : 0; }

// Some file systems cannot sync a folder, and there is nothing else to do on those.
static int sync_folder(int folder) {
  int error = error_of(fsync(folder));
  return error == EINVAL || error == ENOTSUP ? 0 : error;
}

// A new folder is durable only once the one above it is. One that may not be read cannot be synced.
static int make_one(const char *path) {
  struct stat status;
  if (stat(path, &status) == 0) return S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
  if (mkdir(path, 0777) != 0) return errno == EEXIST ? 0 : errno;
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  int above = folder < 0 ? -1 : openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  int error = above >= 0 ? sync_folder(above) : errno == EACCES ? 0 : errno;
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

// realpath cannot be used, since it fails for a link whose target is yet to be made.
int file_find_place(const char *path, FilePlace *place) {
  char target[PATH_MAX];
  char *whole = place->folder;
  if (snprintf(whole, PATH_MAX, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
  for (int links = 0; links <= MAX_LINKS; links++) {
    char *slash = strrchr(whole, '/');
    if (!slash) return EINVAL;
    ssize_t length = readlink(whole, target, sizeof target);
    if (length < 0) {
      memmove(slash + 2, slash + 1, strlen(slash));
      slash[1] = '\0';
      place->name = slash + 2;
      return 0;
    }
    char *start = *target == '/' ? whole : slash + 1;
    if (start - whole + length >= PATH_MAX) return ENAMETOOLONG;
    memcpy(start, target, (size_t)length);
    start[length] = '\0';
  }
  return ELOOP;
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

// Only root may give a file away, and only a member to a group. A group that cannot be kept must
// not pass its rights to ours. File systems with no permissions refuse all of this.
static void copy_permissions(int file, const struct stat *model) {
  mode_t mode = model->st_mode & 0777;
  if (fchown(file, model->st_uid, model->st_gid) && fchown(file, (uid_t)-1, model->st_gid)) {
    mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
  }
  (void)fchmod(file, mode);
}

// With a model, the file gets its permissions before it holds anything.
static int create_at(int folder, const char *name, const struct stat *model, const char *bytes,
                     size_t length) {
  int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, model ? 0600 : 0666);
  if (file < 0) return errno;
  if (model) copy_permissions(file, model);
  int error = write_all(file, bytes, length);
  if (!error) error = error_of(fsync(file));
  if (close(file) != 0 && !error) error = errno;
  if (error) (void)unlinkat(folder, name, 0);
  return error;
}

int file_create(const char *path, const char *bytes, size_t length) {
  return create_at(AT_FDCWD, path, NULL, bytes, length);
}

void folder_unstage(LockedFolder folder) { (void)unlinkat(folder.descriptor, STAGING_NAME, 0); }

int folder_stage(LockedFolder folder, const char *name, const char *bytes, size_t length) {
  struct stat old;
  bool replaces = fstatat(folder.descriptor, name, &old, 0) == 0;
  folder_unstage(folder);
  return create_at(folder.descriptor, STAGING_NAME, replaces ? &old : NULL, bytes, length);
}

int folder_commit(LockedFolder folder, const char *name) {
  int error = error_of(renameat(folder.descriptor, STAGING_NAME, folder.descriptor, name));
  return error ? error : sync_folder(folder.descriptor);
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
  return error ? error : sync_folder(folder.descriptor);
}
