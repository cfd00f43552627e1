// An earlier save stays whole, whatever happens to the next. WH_STRESS=1 makes it 1,000 kills.
#include "base/hash_set.h"
#include "store/slots.h"

#include <check.h>
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ITEMS = 2000, NOBODY = 65534 };

static char folder[32];
static Memory memory;
static Slots slots;
static Text error;

// Counts the folder's files, hidden ones too.
static int visit_files(bool removes) {
  DIR *listing = opendir(folder);
  int count = 0;
  for (struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
    if (entry->d_type == DT_DIR) continue;
    count++;
    if (removes) unlinkat(dirfd(listing), entry->d_name, 0);
  }
  if (listing) closedir(listing);
  return count;
}

static void set_up(void) {
  memcpy(folder, "/tmp/worldhost-XXXXXX", sizeof "/tmp/worldhost-XXXXXX");
  ck_assert_ptr_nonnull(mkdtemp(folder));
  slots = (Slots){.memory = &memory, .folder = folder};
  error = (Text){.memory = &memory};
}

static void tear_down(void) {
  chmod(folder, 0700);
  visit_files(true);
  rmdir(folder);
  text_free(&error);
  memory_close(&memory);
}

static bool store(Writer *writer, Merging merging) {
  bool is_saved = slots_write(&slots, "slot", writer, merging, &error);
  writer_free(writer);
  return is_saved;
}

// Every item is the mark, so a mixture of two saves would show. The list refers to itself, and
// comes last, in the section of shared values.
static bool save(int mark) {
  Writer writer = {.text.memory = &memory};
  write_section(&writer, "data");
  writer_postpone(&writer, writer_meet(&writer, &mark));
  for (uint32_t number = 0; (number = writer_next_postponed(&writer));) {
    write_met_start(&writer, number);
    write_list_start(&writer);
    writer_meet(&writer, &mark);
    for (int i = 0; i < ITEMS; i++) write_integer(&writer, mark);
    write_list_end(&writer);
    write_met_end(&writer, number);
  }
  return store(&writer, (Merging){0});
}

static const Saved *load(Document *document) {
  *document = (Document){.text.memory = &memory};
  ck_assert_msg(slots_read(&slots, "slot", document, &error), "%s", text_string(&error));
  ck_assert_int_eq(document->version, SAVE_VERSION);
  return saved_resolve(document_section(document, "data"));
}

static int64_t load_mark(void) {
  Document document;
  const Saved *list = load(&document);
  ck_assert_uint_eq(list->length, ITEMS + 1);
  ck_assert_ptr_eq(saved_resolve(list + 1), list);
  int64_t mark = saved_next(list + 1)->integer;
  ck_assert_int_eq(saved_next(list)[-1].integer, mark);
  document_free(&document);
  return mark;
}

static const char *path_of(const char *name) {
  static char paths[2][64];
  static int turn;
  turn = !turn;
  (void)snprintf(paths[turn], sizeof paths[turn], "%s/%s", folder, name);
  return paths[turn];
}

static bool is_link(const char *name) {
  struct stat status;
  return !lstat(path_of(name), &status) && S_ISLNK(status.st_mode);
}

static unsigned mode_of(const char *name) {
  struct stat status = {0};
  ck_assert_int_eq(stat(path_of(name), &status), 0);
  return status.st_mode & 0777;
}

static pid_t in_child(bool (*work)(int), int argument) {
  pid_t child = fork();
  if (!child) _exit(!work(argument));
  ck_assert_int_gt(child, 0);
  return child;
}

static int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

static bool save_forever(int mark) {
  while (save(++mark)) continue;
  return false;
}

// The second time round, the slot is a link.
START_TEST(a_kill_at_any_moment_leaves_a_whole_save) {
  int links = _i;
  if (links) ck_assert_int_eq(symlink("target", path_of("slot.json")), 0);
  ck_assert(save(0));
  ck_assert_int_eq(chmod(path_of("slot.json"), 0640), 0);
  int kills = getenv("WH_STRESS") ? 1000 : 25;
  for (int i = 0; i < kills; i++) {
    pid_t child = in_child(save_forever, i);
    nanosleep(&(struct timespec){.tv_nsec = (long)(hash_mix((uint64_t)i) % 20000000)}, NULL);
    kill(child, SIGKILL);
    ck_assert(WIFSIGNALED(status_of(child)));
    load_mark();
    ck_assert_uint_eq(mode_of("slot.json"), 0640);
    ck_assert_int_eq(is_link("slot.json"), links);
    ck_assert_int_le(visit_files(false), 2 + links);
  }
  ck_assert(save(0));
  ck_assert_int_eq(visit_files(false), 1 + links);
}
END_TEST

START_TEST(a_slot_is_saved_and_deleted_through_its_links) {
  ck_assert_int_eq(symlink("middle", path_of("slot.json")), 0);
  ck_assert_int_eq(symlink(path_of("target"), path_of("middle")), 0);
  for (int mark = 1; mark <= 2; mark++) {
    NameList names = {0};
    bool existed = false;
    ck_assert(!slots_has(&slots, "slot") && slots_list(&slots, &names, &error) && !names.count);
    ck_assert(save(mark));
    ck_assert_int_eq(file_info(path_of("target")).kind, FILE_REGULAR);
    ck_assert_int_eq(load_mark(), mark);
    ck_assert(slots_delete(&slots, "slot", &existed, &error) && existed);
    ck_assert(is_link("slot.json") && is_link("middle"));
  }
}
END_TEST

START_TEST(a_link_that_leads_to_no_place_for_a_file_fails_the_save) {
  const char *target = (const char *[]){"unmounted/target", "slot.json", "pipe"}[_i];
  ck_assert_int_eq(mkfifo(path_of("pipe"), 0600), 0);
  ck_assert_int_eq(symlink(target, path_of("slot.json")), 0);
  ck_assert(!save(1));
  ck_assert_ptr_nonnull(strstr(text_string(&error), "slot.json"));
  ck_assert(is_link("slot.json"));
  ck_assert_int_eq(file_info(path_of("pipe")).kind, FILE_OTHER);
  ck_assert_int_eq(visit_files(false), 2);
}
END_TEST

// This takes the place of the C library's, and can act as a file system that syncs no folders.
static bool refuses_folders;

int fsync(int file) { // NOLINT(readability-inconsistent-declaration-parameter-name)
  struct stat status;
  if (!refuses_folders || fstat(file, &status) || !S_ISDIR(status.st_mode)) return fdatasync(file);
  errno = EINVAL;
  return -1;
}

START_TEST(folders_that_cannot_be_synced_are_no_failure) {
  bool existed = false;
  refuses_folders = true;
  slots.folder = path_of("new");
  ck_assert(save(1));
  ck_assert_int_eq(load_mark(), 1);
  ck_assert(slots_delete(&slots, "slot", &existed, &error) && existed);
  ck_assert_int_eq(rmdir(slots.folder), 0);
}
END_TEST

// A limit on file size fails a write part of the way, as a full disk does.
static bool fail_when_full(int room) {
  (void)signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)room, (rlim_t)room});
  return !save(2) && strstr(text_string(&error), "slot.json");
}

static bool fail_when_read_only(int user) {
  return (geteuid() || !setuid((uid_t)user)) && !save(2) && strstr(text_string(&error), "denied");
}

START_TEST(a_full_disk_or_a_read_only_folder_fails_cleanly) {
  ck_assert(save(1));
  ck_assert_int_eq(status_of(in_child(fail_when_full, 0)), 0);
  ck_assert_int_eq(status_of(in_child(fail_when_full, 1000)), 0);
  chmod(folder, 0555);
  ck_assert_int_eq(status_of(in_child(fail_when_read_only, NOBODY)), 0);
  ck_assert_int_eq(load_mark(), 1);
  ck_assert_int_eq(visit_files(false), 1);
}
END_TEST

static bool save_often(int mark) {
  for (int i = 0; i < 30; i++) {
    if (!save(mark)) return false;
  }
  return true;
}

START_TEST(two_processes_may_save_one_slot) {
  ck_assert(save(1));
  pid_t writers[] = {in_child(save_often, 1), in_child(save_often, 2)};
  for (int i = 0; i < 100; i++) ck_assert_int_le(load_mark(), 2);
  ck_assert_int_eq(status_of(writers[0]) | status_of(writers[1]), 0);
  ck_assert_int_eq(visit_files(false), 1);
}
END_TEST

static bool merge_key(int key) {
  Writer writer = {.text.memory = &memory};
  write_section(&writer, "data");
  write_map_start(&writer);
  write_integer_key(&writer, key);
  write_float(&writer, 1.0 / key);
  write_map_end(&writer);
  return store(&writer, (Merging){.merge = merge_settings});
}

static bool merge_keys(int first) {
  bool is_saved = true;
  for (int key = first; key < first + 20; key++) is_saved &= merge_key(key);
  return is_saved;
}

static unsigned count_keys(void) {
  Document document;
  unsigned count = load(&document)->length;
  document_free(&document);
  return count;
}

START_TEST(two_processes_that_merge_lose_no_key) {
  pid_t writers[] = {in_child(merge_keys, 1), in_child(merge_keys, 21)};
  ck_assert_int_eq(status_of(writers[0]) | status_of(writers[1]), 0);
  ck_assert_uint_eq(count_keys(), 40);
}
END_TEST

static size_t allocations_left;

static void *allocate_until_refused(void *user, void *block, size_t old_size, size_t new_size) {
  (void)user;
  if (new_size > old_size && !allocations_left--) return NULL;
  if (new_size) return realloc(block, new_size);
  free(block);
  return NULL;
}

START_TEST(a_lack_of_memory_is_never_taken_for_damage) {
  memory.allocate = allocate_until_refused;
  allocations_left = SIZE_MAX;
  ck_assert(merge_keys(1));
  size_t allowed = 0;
  for (; allocations_left = allowed, !merge_key(21); allowed++) {
    allocations_left = SIZE_MAX;
    ck_assert_ptr_nonnull(strstr(text_string(&error), OUT_OF_MEMORY));
    ck_assert_uint_eq(count_keys(), 20);
    text_free(&error);
    ck_assert_uint_eq(memory.used, 0);
  }
  allocations_left = SIZE_MAX;
  ck_assert_uint_gt(allowed, 10);
  ck_assert_uint_eq(count_keys(), 21);
  ck_assert_int_eq(visit_files(false), 1);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("crashes");
  TCase *tests = tcase_create("crashes");
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_loop_test(tests, a_kill_at_any_moment_leaves_a_whole_save, 0, 2);
  tcase_add_test(tests, a_slot_is_saved_and_deleted_through_its_links);
  tcase_add_loop_test(tests, a_link_that_leads_to_no_place_for_a_file_fails_the_save, 0, 3);
  tcase_add_test(tests, folders_that_cannot_be_synced_are_no_failure);
  tcase_add_test(tests, a_lack_of_memory_is_never_taken_for_damage);
  tcase_add_test(tests, a_full_disk_or_a_read_only_folder_fails_cleanly);
  tcase_add_test(tests, two_processes_may_save_one_slot);
  tcase_add_test(tests, two_processes_that_merge_lose_no_key);
  suite_add_tcase(suite, tests);
  return suite;
}
