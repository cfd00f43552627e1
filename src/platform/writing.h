// Writing files so that a crash loses nothing. A function that returns an int gives 0 or an errno
// value.
#pragma once

#include <limits.h>
#include <stddef.h>

// A folder that no other process writes to meanwhile. The lock ends with the process.
typedef struct LockedFolder {
  int descriptor;
} LockedFolder;

// Where a file really is, or would be made.
typedef struct FilePlace {
  char folder[PATH_MAX + 1];
  const char *name; // it is stored after the folder's path
} FilePlace;

// Follows the symbolic links that the path, which has a slash, ends in.
int file_find_place(const char *path, FilePlace *place);
// Makes the folder and any missing ones above it.
int folder_make(const char *path);
// Waits for the lock.
int folder_lock(const char *path, LockedFolder *folder);
void folder_unlock(LockedFolder folder);

// A replacement is staged whole and durable, with the permissions of the file that has the name,
// and then takes the name in one step. There is one staging file for each folder, so what a killed
// process leaves is reused.
int folder_stage(LockedFolder folder, const char *name, const char *bytes, size_t length);
int folder_commit(LockedFolder folder, const char *name);
void folder_unstage(LockedFolder folder);

// Renames a file to `name` with ".unreadable-N" added, for the first N that is free.
int folder_set_aside(LockedFolder folder, const char *name);
int folder_remove(LockedFolder folder, const char *name);

// Writes a file that must not exist yet.
int file_create(const char *path, const char *bytes, size_t length);
