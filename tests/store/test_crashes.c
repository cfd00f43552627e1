// An earlier save stays whole, whatever happens to the next. WH_STRESS=1 makes it 1,000 kills.
#include "base/hash_set.h"
#include "store/slots.h"

#include <check.h>
#include <dirent.h>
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

// Every item is the mark, so a mixture of two saves would show.
static bool save(int mark) {
  json_t *data = json_array();
  for (int i = 0; i < ITEMS; i++) json_array_append_new(data, json_integer(mark));
  bool is_saved = slots_write(&slots, "slot", data, 0, &error);
  json_decref(data);
  return is_saved;
}

static json_int_t load_mark(void) {
  json_t *data = NULL;
  ck_assert_msg(slots_read(&slots, "slot", &data, &error), "%s", text_string(&error));
  ck_assert_uint_eq(json_array_size(data), ITEMS);
  json_int_t mark = json_integer_value(json_array_get(data, 0));
  ck_assert_int_eq(json_integer_value(json_array_get(data, ITEMS - 1)), mark);
  json_decref(data);
  return mark;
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

START_TEST(a_kill_at_any_moment_leaves_a_whole_save) {
  ck_assert(save(0));
  int kills = getenv("WH_STRESS") ? 1000 : 25;
  for (int i = 0; i < kills; i++) {
    pid_t child = in_child(save_forever, i);
    nanosleep(&(struct timespec){.tv_nsec = (long)(hash_mix((uint64_t)i) % 20000000)}, NULL);
    kill(child, SIGKILL);
    ck_assert(WIFSIGNALED(status_of(child)));
    load_mark();
    ck_assert_int_le(visit_files(false), 2);
  }
  ck_assert(save(0));
  ck_assert_int_eq(visit_files(false), 1);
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

static bool merge_keys(int first) {
  bool is_saved = true;
  for (int key = first; key < first + 20; key++) {
    json_t *patch = json_pack("{si}", (char[]){(char)key, 0}, key);
    is_saved &= slots_write(&slots, "slot", patch, 1, &error);
    json_decref(patch);
  }
  return is_saved;
}

START_TEST(two_processes_that_merge_lose_no_key) {
  pid_t writers[] = {in_child(merge_keys, 'a'), in_child(merge_keys, 'A')};
  ck_assert_int_eq(status_of(writers[0]) | status_of(writers[1]), 0);
  json_t *data = NULL;
  ck_assert(slots_read(&slots, "slot", &data, &error));
  ck_assert_uint_eq(json_object_size(data), 40);
  json_decref(data);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("crashes");
  TCase *tests = tcase_create("crashes");
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, a_kill_at_any_moment_leaves_a_whole_save);
  tcase_add_test(tests, a_full_disk_or_a_read_only_folder_fails_cleanly);
  tcase_add_test(tests, two_processes_may_save_one_slot);
  tcase_add_test(tests, two_processes_that_merge_lose_no_key);
  suite_add_tcase(suite, tests);
  return suite;
}
