#include "store/slots.h"

#include "base/hash_set.h"
#include "base/utf8.h"
#include "platform/writing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SUFFIX ".json"

const char *slot_name_fault(const char *name, size_t length) {
  if (!length) return "it is empty";
  if (length > MAX_SLOT_NAME) return "it is longer than 200 bytes";
  for (size_t i = 0; i < length; i++) {
    if (name[i] == '/' || name[i] == '\\')
      return "it has a slash, so it could leave the save folder";
    if ((unsigned char)name[i] < ' ' || name[i] == 0x7f)
      return "it has a NUL or a control character";
  }
  if (name[0] == '.') return "it starts with a dot";
  return utf8_is_valid(name, length) ? NULL : "it is not UTF-8";
}

// One slot, for the length of one operation.
typedef struct Access {
  Slots *slots;
  const char *name;
  Text path, old_file, new_file, cause;
  const char *file_name;
} Access;

static Access begin_access(Slots *slots, const char *name) {
  Text empty = {.memory = slots->memory};
  Access access = {slots, name, empty, empty, empty, empty, NULL};
  if (!slots->folder) return access;
  text_format(&access.path, "%s/%s" SUFFIX, slots->folder, name);
  access.cause.failed = access.path.failed;
  if (!access.path.failed) access.file_name = access.path.bytes + strlen(slots->folder) + 1;
  return access;
}

static bool end_access(Access *access, const char *verb, Text *error) {
  bool succeeded = text_is_empty(&access->cause);
  if (!succeeded) {
    text_format(error, "cannot %s %s: %s", verb,
                access->file_name ? access->path.bytes : access->name, text_string(&access->cause));
  }
  text_free(&access->path);
  text_free(&access->old_file);
  text_free(&access->new_file);
  text_free(&access->cause);
  return succeeded;
}

static bool note_error(Access *access, int error) {
  if (error == ENOMEM) access->cause.failed = true;
  if (error) text_add(&access->cause, strerror(error));
  return !error;
}

static KeptSlot *find_kept(const Slots *slots, const char *name) {
  for (size_t i = 0; i < slots->kept.count; i++) {
    if (!strcmp(slots->kept.items[i].name, name)) return &slots->kept.items[i];
  }
  return NULL;
}

// ---- Reading ----

static uint64_t hash_of(const Text *file) {
  return hash_bytes(text_string(file), file->length) | 1;
}

static void remember_sound(Slots *slots, const Text *file) {
  slots->sound[slots->next_sound++ % REMEMBERED_SAVES] = hash_of(file);
}

static bool is_known_sound(const Slots *slots, const Text *file) {
  uint64_t hash = hash_of(file);
  for (size_t i = 0; i < REMEMBERED_SAVES; i++) {
    if (slots->sound[i] == hash) return true;
  }
  return false;
}

// ENOENT when there is no such slot.
static int read_old_file(Access *access) {
  if (access->slots->folder) {
    int error = file_read(access->path.bytes, MAX_SAVE_BYTES, &access->old_file);
    return error == ENOTDIR ? ENOENT : error;
  }
  const KeptSlot *kept = find_kept(access->slots, access->name);
  if (kept) text_add_bytes(&access->old_file, kept->file.bytes, kept->file.length);
  return !kept ? ENOENT : access->old_file.failed ? ENOMEM : 0;
}

static json_t *parse_old_file(Access *access) {
  json_t *data =
      save_parse(text_string(&access->old_file), access->old_file.length, &access->cause);
  if (data) remember_sound(access->slots, &access->old_file);
  return data;
}

bool slots_read(Slots *slots, const char *name, json_t **data, Text *error) {
  Access access = begin_access(slots, name);
  int failure = access.cause.failed ? ENOMEM : read_old_file(&access);
  *data = failure != ENOENT && note_error(&access, failure) ? parse_old_file(&access) : NULL;
  return end_access(&access, "load", error);
}

bool slots_has(Slots *slots, const char *name) {
  if (!slots->folder) return find_kept(slots, name);
  char path[FILENAME_MAX];
  int length = snprintf(path, sizeof path, "%s/%s" SUFFIX, slots->folder, name);
  return length < (int)sizeof path && file_info(path).kind != FILE_MISSING;
}

// ---- Writing ----

static bool merge(json_t *target, json_t *patch, int depth) {
  for (void *at = json_object_iter(patch); at; at = json_object_iter_next(patch, at)) {
    const char *key = json_object_iter_key(at);
    json_t *value = json_object_iter_value(at);
    if (json_is_null(value)) {
      json_object_del(target, key);
    } else if (depth == 1) {
      if (json_object_set(target, key, value)) return false;
    } else {
      json_t *part = json_object_get(target, key);
      if (!json_is_object(part) && json_object_set_new(target, key, part = json_object())) {
        return false;
      }
      if (!merge(part, value, depth - 1)) return false;
    }
  }
  return true;
}

// Gives what the slot holds if it is wanted. A file that cannot be read now, though it may be
// sound, fails the save.
static json_t *inspect_old_file(Access *access, bool wants_data, bool *is_unreadable) {
  int error = read_old_file(access);
  *is_unreadable = error == EFBIG;
  if (error == ENOENT || error == EFBIG || !note_error(access, error)) return NULL;
  if (!wants_data && is_known_sound(access->slots, &access->old_file)) return NULL;
  json_t *data = parse_old_file(access);
  *is_unreadable = !data;
  if (!access->cause.failed) text_clear(&access->cause);
  return data;
}

static bool compose(Access *access, json_t *data, int merge_depth, bool *is_unreadable) {
  json_t *old = inspect_old_file(access, merge_depth, is_unreadable);
  text_free(&access->old_file);
  if (merge_depth && json_is_array(old)) {
    text_add(&access->cause, "it holds a list, which this would replace; use another slot");
  } else if (merge_depth && text_is_empty(&access->cause)) {
    if (!old) old = json_object();
    access->cause.failed = !old || !merge(old, data, merge_depth);
  }
  bool is_composed = text_is_empty(&access->cause) &&
                     save_print(merge_depth ? old : data, &access->new_file, &access->cause);
  json_decref(old);
  return is_composed;
}

static void write_to_memory(Access *access, json_t *data, int merge_depth) {
  Slots *slots = access->slots;
  bool is_unreadable = false;
  if (!compose(access, data, merge_depth, &is_unreadable)) return;
  remember_sound(slots, &access->new_file);
  KeptSlot *kept = find_kept(slots, access->name);
  if (!kept) {
    KeptSlot added = {memory_copy_string(slots->memory, access->name), {.memory = slots->memory}};
    if (!added.name || !ARRAY_PUSH(slots->memory, &slots->kept, added)) {
      memory_free_string(slots->memory, added.name);
      access->cause.failed = true;
      return;
    }
    kept = &slots->kept.items[slots->kept.count - 1];
  }
  text_free(&kept->file);
  kept->file = text_take(&access->new_file);
}

static void write_to_folder(Access *access, json_t *data, int merge_depth) {
  Slots *slots = access->slots;
  LockedFolder folder;
  if (!note_error(access, folder_make(slots->folder)) ||
      !note_error(access, folder_lock(slots->folder, &folder))) {
    return;
  }
  bool is_unreadable = false;
  if (compose(access, data, merge_depth, &is_unreadable) &&
      note_error(access, folder_stage(folder, access->new_file.bytes, access->new_file.length)) &&
      (!is_unreadable || note_error(access, folder_set_aside(folder, access->file_name))) &&
      note_error(access, folder_commit(folder, access->file_name))) {
    remember_sound(slots, &access->new_file);
  } else {
    folder_unstage(folder);
  }
  folder_unlock(folder);
}

bool slots_write(Slots *slots, const char *name, json_t *data, int merge_depth, Text *error) {
  Access access = begin_access(slots, name);
  if (!access.cause.failed) {
    (slots->folder ? write_to_folder : write_to_memory)(&access, data, merge_depth);
  }
  return end_access(&access, "save", error);
}

static void free_kept(Slots *slots, KeptSlot *kept) {
  memory_free_string(slots->memory, kept->name);
  text_free(&kept->file);
  *kept = slots->kept.items[--slots->kept.count];
}

bool slots_delete(Slots *slots, const char *name, bool *existed, Text *error) {
  *existed = slots_has(slots, name);
  if (*existed && !slots->folder) free_kept(slots, find_kept(slots, name));
  if (!*existed || !slots->folder) return true;
  Access access = begin_access(slots, name);
  LockedFolder folder;
  if (!access.cause.failed && note_error(&access, folder_lock(slots->folder, &folder))) {
    int failure = folder_remove(folder, access.file_name);
    if (failure != ENOENT) note_error(&access, failure);
    folder_unlock(folder);
  }
  return end_access(&access, "delete", error);
}

// ---- Listing ----

static int list_folder(Slots *slots, NameList *names) {
  NameList files = {0};
  int error = folder_list(slots->memory, slots->folder, &files);
  for (size_t i = 0; !error && i < files.count; i++) {
    char *dot = strrchr(files.items[i], '.');
    if (!dot || strcmp(dot, SUFFIX) != 0) continue;
    *dot = '\0';
    if (!slot_name_fault(files.items[i], strlen(files.items[i]))) {
      error = name_list_add(slots->memory, names, files.items[i]);
    }
    *dot = '.';
  }
  name_list_free(slots->memory, &files);
  return error == ENOENT ? 0 : error;
}

bool slots_list(Slots *slots, NameList *names, Text *error) {
  int failure = slots->folder ? list_folder(slots, names) : 0;
  for (size_t i = 0; !failure && i < slots->kept.count; i++) {
    failure = name_list_add(slots->memory, names, slots->kept.items[i].name);
  }
  name_list_sort(names);
  if (!failure) return true;
  name_list_free(slots->memory, names);
  text_format(error, "cannot list the saves: %s", strerror(failure));
  return false;
}

void slots_close(Slots *slots) {
  while (slots->kept.count) free_kept(slots, slots->kept.items);
  ARRAY_FREE(slots->memory, &slots->kept);
}
