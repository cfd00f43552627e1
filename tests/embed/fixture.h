// An engine whose sinks write into one text, and whose allocator counts and can refuse.
#pragma once

#include <check.h>
#include <string.h>
#include <worldhost/lua.h>
#include <worldhost/tools.h>

typedef struct Fixture {
  wh_engine *engine;
  size_t bytes, allocations;
  size_t refused_from, refused_to; // allocations in this range, counted from 1, are refused
  char notes[4096], taken[4096];
} Fixture;

wh_config fixture_config(Fixture *fixture);
// Closes the engine, and checks that every byte came back.
void fixture_close(Fixture *fixture);
// Log lines' texts, and "!" with each fault's message, since the last call.
const char *fixture_notes(Fixture *fixture);
// Runs Lua source that must succeed.
void fixture_run(Fixture *fixture, const char *source);

#define ASSERT_HOLDS(text, words)                                                                  \
  do {                                                                                             \
    const char *whole = text;                                                                      \
    ck_assert_msg(strstr(whole, words), "'%s' is not in: %s", words, whole);                       \
  } while (0)
