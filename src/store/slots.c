#include "store/slots.h"

#include "base/utf8.h"
#include "platform/writing.h"

#include <errno.h>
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

void slots_add_path(const Slots *slots, const char *name, Text *text) {
  if (slots->folder) {
    text_format(text, "%s/%s" SUFFIX, slots->folder, name);
  } else {
    text_add(text, name);
  }
}

// One slot, for the length of one operation.
typedef struct Access {
  Slots *slots;
  const char *name;
  Text path, cause;
} Access;

static Access begin_access(Slots *slots, const char *name) {
  Access access = {slots, name, .path.memory = slots->memory, .cause.memory = slots->memory};
  slots_add_path(slots, name, &access.path);
  access.cause.failed = access.path.failed;
  return access;
}

static bool end_access(Access *access, const char *verb, Text *error) {
  bool succeeded = text_is_empty(&access->cause);
  if (!succeeded) {
    text_format(error, "cannot %s %s: %s", verb,
                access->path.failed ? access->name : access->path.bytes,
                text_string(&access->cause));
  }
  text_free(&access->path);
  text_free(&access->cause);
  return succeeded;
}

static bool note_error(Access *access, int error) {
  if (error == ENOMEM) access->cause.failed = true;
  if (error) text_add(&access->cause, strerror(error));
  return !error;
}

// ---- Slots in memory ----

typedef struct KeptSlot {
  HashNode node;
  char *name;
  Text file;
} KeptSlot;

static KeptSlot *find_kept(const Slots *slots, const char *name) {
  HashNode *node = hash_set_first(&slots->kept, hash_bytes(name, strlen(name)));
  while (node && strcmp(((KeptSlot *)node)->name, name) != 0) node = hash_set_next(node);
  return (KeptSlot *)node;
}

static void free_kept(Slots *slots, KeptSlot *kept) {
  memory_free_string(slots->memory, kept->name);
  text_free(&kept->file);
  memory_free(slots->memory, kept, sizeof *kept);
}

static KeptSlot *add_kept(Slots *slots, const char *name) {
  KeptSlot *kept = memory_alloc(slots->memory, sizeof *kept);
  if (!kept) return NULL;
  *kept = (KeptSlot){.name = memory_copy_string(slots->memory, name), .file.memory = slots->memory};
  uint64_t hash = hash_bytes(name, strlen(name));
  if (kept->name && hash_set_add(&slots->kept, slots->memory, &kept->node, hash)) return kept;
  free_kept(slots, kept);
  return NULL;
}

static void remove_kept(Slots *slots, KeptSlot *kept) {
  hash_set_remove(&slots->kept, &kept->node);
  free_kept(slots, kept);
}

// ---- Knowing a file again ----

// hash_bytes takes a byte at a time, which would be a good part of a save's time. Blocks of whole
// words hash as they would together.
static bool add_to_hash(void *user, const char *bytes, size_t length) {
  uint64_t hash = *(uint64_t *)user, word = 0;
  size_t at = 0;
  for (; at + sizeof word <= length; at += sizeof word) {
    memcpy(&word, bytes + at, sizeof word);
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    hash ^= hash >> 32;
  }
  *(uint64_t *)user = at < length ? hash ^ hash_bytes(bytes + at, length - at) : hash;
  return true;
}

static uint64_t hash_of(const Text *file) {
  uint64_t hash = 0;
  add_to_hash(&hash, file->bytes, file->length);
  return hash | 1;
}

// With an outline of 0, any will do.
static bool is_known(const Slots *slots, uint64_t hash, uint64_t outline) {
  for (size_t i = 0; i < REMEMBERED_SAVES; i++) {
    const KnownFile *known = &slots->known[i];
    if (known->hash == hash && (!outline || known->outline == outline)) return true;
  }
  return false;
}

static void remember(Slots *slots, uint64_t hash, uint64_t outline) {
  if (is_known(slots, hash, outline)) return;
  slots->known[slots->next_known++ % REMEMBERED_SAVES] = (KnownFile){hash, outline};
}

bool slots_note_load(Slots *slots, const Document *document, bool has_failed) {
  MapEntry *entry = has_failed ? map_add(&slots->unloadable, slots->memory, document->hash)
                               : map_find(&slots->unloadable, document->hash);
  if (entry) entry->number = has_failed;
  return entry || !has_failed;
}

// ---- Reading ----

// ENOENT when there is no such slot. Reading a pipe could wait for ever, and a device must not be
// replaced.
static int read_file(const Access *access, Document *document) {
  Text *text = &document->text;
  int error = 0;
  if (access->path.failed) return ENOMEM;
  if (!access->slots->folder) {
    const KeptSlot *kept = find_kept(access->slots, access->name);
    if (kept) text_add_bytes(text, kept->file.bytes, kept->file.length);
    error = !kept ? ENOENT : text->failed ? ENOMEM : 0;
  } else if (file_info(access->path.bytes).kind == FILE_OTHER) {
    error = ENOTSUP;
  } else {
    error = file_read(access->path.bytes, MAX_SAVE_BYTES, text);
  }
  if (!error) document->hash = hash_of(text);
  return error == ENOTDIR ? ENOENT : error;
}

bool slots_read(Slots *slots, const char *name, Document *document, Text *error) {
  Access access = begin_access(slots, name);
  int failure = read_file(&access, document);
  if (failure != ENOENT && note_error(&access, failure) && document_read(document, &access.cause)) {
    remember(slots, document->hash, 0);
  } else {
    document_free(document);
  }
  return end_access(&access, "load", error);
}

bool slots_has(Slots *slots, const char *name) {
  if (!slots->folder) return find_kept(slots, name);
  char path[FILENAME_MAX];
  int length = snprintf(path, sizeof path, "%s/%s" SUFFIX, slots->folder, name);
  return length < (int)sizeof path && file_info(path).kind != FILE_MISSING;
}

// ---- Writing ----

typedef struct Saving {
  Access access;
  Merging merging;
  Text file;
  bool moves_old_aside;
} Saving;

static int read_former_file(const Saving *saving, Document *old) {
  Access former = begin_access(saving->access.slots, saving->merging.former_slot);
  int error = read_file(&former, old);
  text_free(&former.path);
  return error;
}

// The slot's hash, found without holding its file in memory, or 0.
static uint64_t hash_of_slot(const Access *access) {
  if (!access->slots->folder) {
    const KeptSlot *kept = find_kept(access->slots, access->name);
    return kept ? hash_of(&kept->file) : 0;
  }
  uint64_t hash = 0;
  bool is_read = file_info(access->path.bytes).kind == FILE_REGULAR &&
                 !file_stream(access->path.bytes, MAX_SAVE_BYTES, add_to_hash, &hash);
  return is_read ? hash | 1 : 0;
}

static bool is_unloadable(const Slots *slots, uint64_t hash) {
  const MapEntry *entry = map_find(&slots->unloadable, hash);
  return entry && entry->number;
}

// Whether the slot holds a file that is known to be sound, and to have nothing that is kept.
static bool may_just_replace(const Saving *saving) {
  const Slots *slots = saving->access.slots;
  if (saving->merging.merge && !saving->merging.outline) return false;
  uint64_t hash = hash_of_slot(&saving->access);
  return hash && is_known(slots, hash, saving->merging.outline) && !is_unloadable(slots, hash);
}

// True if `old` has been filled for a merge. A file that cannot be read now, though it may be
// sound, fails the save.
static bool inspect_old_file(Saving *saving, Document *old) {
  Access *access = &saving->access;
  int error = read_file(access, old);
  bool is_own = error != ENOENT;
  if (!is_own && saving->merging.former_slot) error = read_former_file(saving, old);
  saving->moves_old_aside = is_own && error == EFBIG;
  if (error == ENOENT || error == EFBIG || !note_error(access, error)) return false;
  saving->moves_old_aside = is_own && is_unloadable(access->slots, old->hash);
  if (document_read(old, &access->cause)) return true;
  saving->moves_old_aside = is_own;
  if (!access->cause.failed) text_clear(&access->cause);
  return false;
}

static void merge_with(Saving *saving, const Document *old) {
  Text *cause = &saving->access.cause;
  if (old && !saved_map(document_section(old, "data"))) {
    text_add(cause, "it holds a list or another value, which this would replace; use another slot");
    return;
  }
  Document fresh = {.text.memory = cause->memory};
  Writer merged = {.text.memory = cause->memory};
  text_add_bytes(&fresh.text, saving->file.bytes, saving->file.length);
  if (document_read(&fresh, cause)) {
    bool differs = saving->merging.merge(&merged, &fresh, old);
    if (writer_finish(&merged, cause) && differs) {
      text_free(&saving->file);
      saving->file = text_take(&merged.text);
      saving->merging.outline = 0;
    }
  }
  writer_free(&merged);
  document_free(&fresh);
}

static bool take_in_old_file(Saving *saving) {
  if (may_just_replace(saving)) return true;
  Text *cause = &saving->access.cause;
  Document old = {.text.memory = cause->memory};
  bool has_old = inspect_old_file(saving, &old);
  if (saving->merging.merge && text_is_empty(cause) && (has_old || !saving->merging.outline)) {
    merge_with(saving, has_old ? &old : NULL);
  }
  document_free(&old);
  return text_is_empty(cause);
}

static void write_to_memory(Saving *saving) {
  Slots *slots = saving->access.slots;
  if (saving->merging.merge && !take_in_old_file(saving)) return;
  KeptSlot *kept = find_kept(slots, saving->access.name);
  if (!kept) kept = add_kept(slots, saving->access.name);
  if (!kept) {
    saving->access.cause.failed = true;
    return;
  }
  if (saving->merging.outline) remember(slots, hash_of(&saving->file), saving->merging.outline);
  text_free(&kept->file);
  kept->file = text_take(&saving->file);
}

// A slot that is a symbolic link is written where the link leads, under that folder's lock.
static bool lock_place(Access *access, FilePlace *place, LockedFolder *folder) {
  return note_error(access, file_find_place(access->path.bytes, place)) &&
         note_error(access, folder_lock(place->folder, folder));
}

static void write_to_folder(Saving *saving) {
  Access *access = &saving->access;
  const Text *file = &saving->file;
  FilePlace place;
  LockedFolder folder;
  if (!note_error(access, folder_make(access->slots->folder))) return;
  if (!lock_place(access, &place, &folder)) return;
  if (take_in_old_file(saving) &&
      note_error(access, folder_stage(folder, place.name, file->bytes, file->length)) &&
      (!saving->moves_old_aside || note_error(access, folder_set_aside(folder, place.name))) &&
      note_error(access, folder_commit(folder, place.name))) {
    remember(access->slots, hash_of(file), saving->merging.outline);
  } else {
    folder_unstage(folder);
  }
  folder_unlock(folder);
}

bool slots_write(Slots *slots, const char *name, Writer *writer, Merging merging, Text *error) {
  Saving saving = {begin_access(slots, name), merging, .file.memory = slots->memory};
  if (writer_finish(writer, &saving.access.cause) && !saving.access.cause.failed) {
    saving.file = text_take(&writer->text);
    writer_free(writer);
    (slots->folder ? write_to_folder : write_to_memory)(&saving);
  }
  text_free(&saving.file);
  return end_access(&saving.access, "save", error);
}

// A link stays, so that the next save goes where the last one was.
bool slots_delete(Slots *slots, const char *name, bool *existed, Text *error) {
  *existed = slots_has(slots, name);
  if (*existed && !slots->folder) remove_kept(slots, find_kept(slots, name));
  if (!*existed || !slots->folder) return true;
  Access access = begin_access(slots, name);
  FilePlace place;
  LockedFolder folder;
  if (!access.cause.failed && lock_place(&access, &place, &folder)) {
    bool is_special = file_info(access.path.bytes).kind == FILE_OTHER;
    int failure = is_special ? ENOTSUP : folder_remove(folder, place.name);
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
    char *name = files.items[i], *dot = strrchr(name, '.');
    if (!dot || strcmp(dot, SUFFIX) != 0) continue;
    *dot = '\0';
    if (!slot_name_fault(name, strlen(name)) && slots_has(slots, name)) {
      error = name_list_add(slots->memory, names, name);
    }
    *dot = '.';
  }
  name_list_free(slots->memory, &files);
  return error == ENOENT ? 0 : error;
}

static int list_memory(Slots *slots, NameList *names) {
  for (size_t i = 0; i < slots->kept.capacity; i++) {
    for (const HashNode *node = slots->kept.buckets[i]; node; node = node->next) {
      if (name_list_add(slots->memory, names, ((const KeptSlot *)node)->name)) return ENOMEM;
    }
  }
  return 0;
}

bool slots_list(Slots *slots, NameList *names, Text *error) {
  int failure = (slots->folder ? list_folder : list_memory)(slots, names);
  name_list_sort(names);
  if (!failure) return true;
  name_list_free(slots->memory, names);
  text_format(error, "cannot list the saves: %s",
              failure == ENOMEM ? OUT_OF_MEMORY : strerror(failure));
  return false;
}

void slots_close(Slots *slots) {
  for (size_t i = 0; i < slots->kept.capacity; i++) {
    while (slots->kept.buckets[i]) remove_kept(slots, (KeptSlot *)slots->kept.buckets[i]);
  }
  hash_set_free(&slots->kept, slots->memory);
  map_free(&slots->unloadable, slots->memory);
}
