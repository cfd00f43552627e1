#include "fixture.h"

#include <lauxlib.h>
#include <stdio.h>
#include <stdlib.h>

static void *allocate(void *user, void *block, size_t old_size, size_t new_size) {
  Fixture *fixture = user;
  if (new_size > old_size && ++fixture->allocations >= fixture->refused_from &&
      fixture->allocations <= fixture->refused_to) {
    return NULL;
  }
  fixture->bytes += new_size - old_size;
  if (new_size) return realloc(block, new_size);
  free(block);
  return NULL;
}

static void note(Fixture *fixture, const char *mark, const char *text) {
  size_t length = strlen(fixture->notes);
  (void)snprintf(fixture->notes + length, sizeof fixture->notes - length, "%s%s%s",
                 length ? " " : "", mark, text);
}

static void note_line(void *user, const wh_log_line *line) { note(user, "", line->text); }

static void note_fault(void *user, const wh_fault *fault) { note(user, "!", fault->message); }

wh_config fixture_config(Fixture *fixture) {
  return (wh_config){.allocate = allocate, .log = note_line, .error = note_fault, .user = fixture};
}

void fixture_close(Fixture *fixture) {
  wh_close(fixture->engine);
  fixture->engine = NULL;
  if (fixture->bytes)
    ck_abort_msg("%zu bytes leaked (from allocation %zu)", fixture->bytes, fixture->refused_from);
}

const char *fixture_notes(Fixture *fixture) {
  memcpy(fixture->taken, fixture->notes, sizeof fixture->taken);
  fixture->notes[0] = '\0';
  return fixture->taken;
}

void fixture_run(Fixture *fixture, const char *source) {
  lua_State *L = wh_lua_state(fixture->engine);
  if (luaL_dostring(L, source)) ck_abort_msg("%s", lua_tostring(L, -1));
}
