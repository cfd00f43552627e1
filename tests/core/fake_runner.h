// A runner with no Lua. It notes each callback as a word, and runs whatever the test has scripted.
#pragma once

#include "core/events.h"
#include "core/search.h"
#include "core/teardown.h"
#include "core/timers.h"

#include <check.h>

extern Engine *engine;
// Runs inside every callback, if set.
extern void (*script)(Call *call);

// A test case whose tests get a new engine, and fail if they leak.
TCase *fake_test_case(Suite *suite, const char *name);

// A class that has these hooks, each given as 1U << hook.
Class *fake_class(Kind kind, const char *name, uint32_t hooks);
Object *fake_object(Class *cls, Object *outer);
Object *fake_plain(Kind kind, Object *outer);
// A started game. The list of manager classes ends with NULL, or is NULL.
Game *fake_game(Class *const *managers);
// The words since the last call, such as "Pawn_0.on_tick Pawn_0.timer7".
const char *notes(void);

#define ASSERT_NOTES(expected)                                                                     \
  do {                                                                                             \
    const char *noted = notes();                                                                   \
    ck_assert_str_eq(noted, expected);                                                             \
  } while (0)
#define ASSERT_FAILURE(words) ck_assert_ptr_nonnull(strstr(text_string(&engine->failure), words))
