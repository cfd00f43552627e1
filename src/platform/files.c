#include "platform/files.h"

#include "base/hash_set.h"
#include "base/map.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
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

static int read_all(int file, size_t limit, Text *contents) {
  struct stat status;
  if (fstat(file, &status)) return errno;
  if ((uint64_t)status.st_size > limit) return EFBIG;
  char block[16384];
  for (size_t total = 0; total <= limit;) {
    ssize_t count = read(file, block, sizeof block);
    if (count <= 0) return count ? errno : 0;
    text_add_bytes(contents, block, (size_t)count);
    if (contents->failed) return ENOMEM;
    total += (size_t)count;
  }
  return EFBIG;
}

int file_read(const char *path, size_t limit, Text *contents) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return errno;
  int error = read_all(file, limit, contents);
  close(file);
  return error;
}

int file_real_path(const char *path, Text *resolved) {
  char buffer[PATH_MAX];
  if (!realpath(path, buffer)) return errno;
  text_add(resolved, buffer);
  return resolved->failed ? ENOMEM : 0;
}

int name_list_add(Memory *memory, NameList *names, const char *name) {
  char *copy = memory_copy_string(memory, name);
  if (copy && ARRAY_PUSH(memory, names, copy)) return 0;
  memory_free_string(memory, copy);
  return ENOMEM;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

void name_list_sort(NameList *names) {
  if (names->count) qsort(names->items, names->count, sizeof(char *), compare_names);
}

static bool is_backup(const char *name) {
  return strchr("#~", name[0]) || name[strlen(name) - 1] == '~';
}

int folder_list(Memory *memory, const char *path, NameList *names) {
  DIR *folder = opendir(path);
  if (!folder) return errno;
  int error = 0;
  for (struct dirent *entry = NULL; !error && (entry = readdir(folder));) {
    if (entry->d_name[0] != '.') error = name_list_add(memory, names, entry->d_name);
  }
  closedir(folder);
  name_list_sort(names);
  return error;
}

typedef struct Search {
  Memory *memory;
  const char *suffix;
  size_t prefix_length;
  Map seen_folders;
  NameList *found;
} Search;

static bool has_suffix(const char *name, const char *suffix) {
  size_t length = strlen(name);
  return length > strlen(suffix) && !strcasecmp(name + length - strlen(suffix), suffix);
}

static int search_path(Search *search, const char *path);

static int search_folder(Search *search, const char *path, FileInfo info) {
  uint64_t identity = hash_mix(hash_mix(info.device) + info.inode) | 1;
  MapEntry *seen = map_add(&search->seen_folders, search->memory, identity);
  if (!seen) return ENOMEM;
  if (seen->number++) return 0;
  NameList names = {0};
  Text child = {.memory = search->memory};
  int error = folder_list(search->memory, path, &names);
  for (size_t i = 0; !error && i < names.count; i++) {
    if (is_backup(names.items[i])) continue;
    text_clear(&child);
    text_format(&child, "%s/%s", path, names.items[i]);
    error = child.failed ? ENOMEM : search_path(search, text_string(&child));
  }
  text_free(&child);
  name_list_free(search->memory, &names);
  return error;
}

// A broken link with the suffix is listed, so that its reader reports it.
static int search_path(Search *search, const char *path) {
  FileInfo info = file_info(path);
  if (info.kind == FILE_FOLDER) return search_folder(search, path, info);
  if (info.kind == FILE_OTHER || !has_suffix(path, search->suffix)) return 0;
  return name_list_add(search->memory, search->found, path + search->prefix_length);
}

int folder_find(Memory *memory, const char *folder, const char *suffix, NameList *paths) {
  FileInfo info = file_info(folder);
  if (info.kind != FILE_FOLDER) return info.kind == FILE_MISSING ? info.error : ENOTDIR;
  Search search = {memory, suffix, strlen(folder) + 1, {0}, paths};
  int error = search_folder(&search, folder, info);
  map_free(&search.seen_folders, memory);
  name_list_sort(paths);
  return error;
}

void name_list_free(Memory *memory, NameList *names) {
  for (size_t i = 0; i < names->count; i++) memory_free_string(memory, names->items[i]);
  ARRAY_FREE(memory, names);
}
