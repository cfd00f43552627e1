// The counted allocator: its blocks against a model, and what it keeps from the system.
#include "base/hash_set.h"
#include "base/memory.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

enum { SLOTS = 1 << 18 };

// The model: each block has the size that was asked for, and is filled with a byte of its own.
typedef struct Slot {
  unsigned char *block;
  size_t size;
  unsigned char fill;
} Slot;

static Memory memory;
static Slot slots[SLOTS];
static size_t used;
static uint64_t state;

static size_t below(size_t bound) { return hash_mix(++state) % bound; }

// Unlike Check's own assertions, it makes no system call when it holds.
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

static bool is_filled(const Slot *slot, size_t size) {
  if (!size || !slot->block) return !size;
  return slot->block[0] == slot->fill && !memcmp(slot->block, slot->block + 1, size - 1);
}

// False if it is refused.
static bool resize(Slot *slot, size_t size) {
  enum { TYPE_TAG = 5 };
  REQUIRE(is_filled(slot, slot->size));
  void *block =
      memory_resize_tagged(&memory, slot->block, slot->block ? slot->size : TYPE_TAG, size);
  if (size && !block) return false;
  slot->block = block;
  REQUIRE((uintptr_t)block % SMALL_BLOCK_STEP == 0);
  REQUIRE(is_filled(slot, size < slot->size ? size : slot->size));
  used += size - slot->size;
  REQUIRE(memory.used == used);
  *slot = (Slot){block, size, (unsigned char)below(256)};
  if (size) memset(block, slot->fill, size);
  return true;
}

// Takes blocks of one size in the empty slots. False if one is refused.
static bool fill(size_t size, size_t bytes) {
  for (size_t i = 0; bytes >= size; i++) {
    REQUIRE(i < SLOTS);
    if (slots[i].block) continue;
    if (!resize(&slots[i], size)) return false;
    bytes -= size;
  }
  return true;
}

// Frees the blocks of a size, but for one in `spacing`. With 0 it spares none.
static void thin_out(size_t size, size_t spacing) {
  for (size_t i = 0, seen = 0; i < SLOTS; i++) {
    if (slots[i].size == size && (!spacing || seen++ % spacing)) resize(&slots[i], 0);
  }
}

static size_t held_bytes(void) {
  return memory.heap.small.stock.taken_bytes + memory.heap.small.stock.spare_bytes;
}

static size_t resident_bytes(void) {
  char line[128] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  ck_assert(file && fgets(line, sizeof line, file) && !fclose(file));
  return strtoul(strchr(line, ' '), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static void set_up(void) { memset(slots, 0, sizeof slots); }

// Only the pages of ready blocks may stay taken.
static void tear_down(void) {
  for (size_t i = 0; i < SLOTS; i++) resize(&slots[i], 0);
  ck_assert_uint_eq(memory.heap.large_bytes, 0);
  ck_assert_uint_le(memory.heap.small.stock.taken_bytes, (size_t)SMALL_BLOCK_SIZES * PAGE_BYTES);
  memory_close(&memory);
  memory = (Memory){0};
}

// ---- Blocks ----

// Each round favours one size and then frees most blocks, so pages fill, empty and change their
// use.
START_TEST(random_blocks_keep_their_contents) {
  enum { ROUNDS = 40, BLOCKS = 12000 };
  state = (uint64_t)_i << 32;
  memory_set_limit(&memory, _i % 2 ? 3 * MIB : 0);
  for (int round = 0; round < ROUNDS; round++) {
    size_t favourite = 1 + below(below(2) ? 64 : 800);
    for (int i = 0; i < BLOCKS; i++) {
      size_t size = below(8) ? favourite : below(below(20) ? 800 : 5000);
      resize(&slots[below(BLOCKS)], size);
    }
    REQUIRE(!memory.limit || used <= memory.limit - memory.reserve);
    for (size_t i = 0, spacing = 1 + below(100); i < BLOCKS; i++) {
      if (below(spacing)) resize(&slots[i], 0);
    }
  }
}
END_TEST

START_TEST(the_limit_refuses_growth_and_keeps_a_reserve) {
  memory_set_limit(&memory, 8 * MIB);
  ck_assert(fill(256, 7 * MIB));
  ck_assert(!fill(256, 256) && !resize(&slots[0], 257));
  ck_assert_uint_eq(memory.refusals, 2);
  memory.reserve_users++;
  ck_assert(fill(256, MIB) && !fill(8, 8));
  ck_assert(resize(&slots[0], 100));
}
END_TEST

static void *allocate_counted(void *user, void *block, size_t old_size, size_t new_size) {
  *(size_t *)user += new_size - old_size;
  if (new_size) return realloc(block, new_size);
  free(block);
  return NULL;
}

START_TEST(an_embedders_allocator_gets_every_block) {
  static size_t counted;
  memory = (Memory){.allocate = allocate_counted, .user = &counted};
  for (int i = 0; i < 10000; i++) resize(&slots[below(100)], below(4) ? below(1000) : 0);
  ck_assert_uint_eq(counted, used);
  ck_assert_uint_eq(held_bytes(), 0);
}
END_TEST

// ---- Pages ----

START_TEST(a_tiny_heap_shares_its_pages_among_sizes) {
  for (size_t size = 8; size <= 512; size += 8) ck_assert(fill(size, 2 * size));
  ck_assert_uint_le(held_bytes(), (size_t)2 * PAGE_BYTES);
}
END_TEST

START_TEST(empty_pages_serve_any_size) {
  for (size_t size = 200; size <= 720; size += 40) {
    ck_assert(fill(size, 8 * MIB));
    thin_out(size, 0);
  }
  ck_assert_uint_le(held_bytes(), 9 * MIB);
}
END_TEST

START_TEST(pages_with_survivors_serve_other_sizes_under_a_limit) {
  memory_set_limit(&memory, 16 * MIB);
  for (size_t size = 200; size <= 720; size += 40) {
    ck_assert(fill(size, 8 * MIB));
    thin_out(size, 40);
  }
  ck_assert_uint_le(held_bytes(), 16 * MIB);
}
END_TEST

START_TEST(survivors_cannot_take_a_heap_past_twice_its_limit) {
  ck_assert(fill(400, 20 * MIB));
  thin_out(400, 40);
  memory_set_limit(&memory, 12 * MIB);
  ck_assert(fill(MIB, 3 * MIB));
  ck_assert(!fill(MIB, MIB));
  ck_assert(fill(600, 5 * MIB));
  memory.reserve_users++;
  ck_assert(fill(MIB, MIB));
}
END_TEST

START_TEST(a_steady_heap_keeps_its_spare_pages) {
  ck_assert(fill(304, 30 * MIB) && fill(400, 45 * MIB));
  size_t peak = held_bytes();
  thin_out(400, 0);
  ck_assert_uint_eq(held_bytes(), peak);
}
END_TEST

// Survivors keep malloc from shrinking by itself.
START_TEST(a_dropped_heap_goes_back_to_the_system) {
  size_t size = _i ? 3000 : 600;
  size_t before = resident_bytes();
  ck_assert(fill(size, 140 * MIB));
  thin_out(size, 2000);
  ck_assert_uint_le(resident_bytes(), before + 50 * MIB);
}
END_TEST

START_TEST(small_and_large_blocks_take_turns_within_the_limit) {
  size_t before = resident_bytes();
  memory_set_limit(&memory, 24 * MIB);
  for (size_t turn = 0; turn < 6; turn++) {
    size_t size = turn % 2 ? 3000 + turn : 600;
    ck_assert(fill(size, 20 * MIB));
    ck_assert_uint_le(resident_bytes(), before + 34 * MIB);
    thin_out(size, turn % 2 ? 500 : 0);
  }
}
END_TEST

START_TEST(closing_frees_the_pages_of_blocks_that_are_left) {
  size_t before = resident_bytes();
  Memory other = {0};
  for (size_t i = 0; i < 100000; i++) memset(memory_alloc(&other, 400), 1, 400);
  memory_close(&other);
  ck_assert_uint_le(resident_bytes(), before + 4 * MIB);
}
END_TEST

static TCase *add_case(Suite *suite, const char *name) {
  TCase *tests = tcase_create(name);
  tcase_add_checked_fixture(tests, set_up, tear_down);
  suite_add_tcase(suite, tests);
  return tests;
}

Suite *make_suite(void) {
  Suite *suite = suite_create("memory");
  TCase *blocks = add_case(suite, "blocks");
  tcase_add_loop_test(blocks, random_blocks_keep_their_contents, 0, 6);
  tcase_add_test(blocks, the_limit_refuses_growth_and_keeps_a_reserve);
  tcase_add_test(blocks, an_embedders_allocator_gets_every_block);
  if (!is_small_block(1)) return suite; // a sanitizer build has no pages, and a malloc of its own
  TCase *pages = add_case(suite, "pages");
  tcase_add_test(pages, a_tiny_heap_shares_its_pages_among_sizes);
  tcase_add_test(pages, empty_pages_serve_any_size);
  tcase_add_test(pages, pages_with_survivors_serve_other_sizes_under_a_limit);
  tcase_add_test(pages, survivors_cannot_take_a_heap_past_twice_its_limit);
  tcase_add_test(pages, a_steady_heap_keeps_its_spare_pages);
  tcase_add_loop_test(pages, a_dropped_heap_goes_back_to_the_system, 0, 2);
  tcase_add_test(pages, small_and_large_blocks_take_turns_within_the_limit);
  tcase_add_test(pages, closing_frees_the_pages_of_blocks_that_are_left);
  return suite;
}
