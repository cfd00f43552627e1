#include "base/files.h"

#include "base/hash_set.h"
#include "base/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool add_to_text(void *text, const char *bytes, size_t length) {
  text_add_bytes(text, bytes, length);
  return !((Text *)text)->failed;
}

int file_read(const char *path, size_t limit, Text *contents) {
  return file_stream(path, limit, add_to_text, contents);
}

int file_real_path(const char *path, Text *resolved) {
  return file_resolve(path, add_to_text, resolved);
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

typedef struct Listing {
  Memory *memory;
  NameList *names;
} Listing;

static bool list_unless_hidden(void *user, const char *name, size_t length) {
  const Listing *listing = user;
  return !length || *name == '.' || !name_list_add(listing->memory, listing->names, name);
}

int folder_list(Memory *memory, const char *path, NameList *names) {
  int error = folder_stream(path, list_unless_hidden, &(Listing){memory, names});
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
