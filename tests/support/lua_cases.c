#include "lua_cases.h"

#include "base/files.h"
#include "bindings/module.h"

#include <lualib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MODE_COUNT = 2, MAX_FILES = 64, MAX_CASES = 2048 };
enum { MAX_NAME = 200, MAX_PATH = 4096, MAX_REPORT = 1500 };

typedef struct Case {
  TTest test;
  const char *path;
  char name[MAX_NAME];
  int number; // its place in the file
} Case;

// Check hands a test nothing but its loop index, which is case * MODE_COUNT + mode.
static Case cases[MAX_CASES];
static char paths[MAX_FILES][MAX_PATH];
static int case_count, file_count;

static _Noreturn void give_up(const char *path, const char *cause) {
  (void)fprintf(stderr, "%s: %s\n", path, cause);
  _Exit(EXIT_FAILURE);
}

// ---- The module "harness", for what Lua cannot see by itself ----

static int core_bytes(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)vm_open(L, NULL)->engine.memory->used);
  return 1;
}

typedef struct Capture {
  FILE *stream, *file;
  int saved;
} Capture;

static Capture capture_begin(FILE *stream) {
  Capture capture = {stream, tmpfile(), dup(fileno(stream))};
  if (!capture.file || capture.saved < 0 || fflush(stream) != 0 ||
      dup2(fileno(capture.file), fileno(stream)) < 0)
    give_up("harness", "cannot capture output");
  return capture;
}

static void capture_push(lua_State *L, Capture capture) {
  if (fflush(capture.stream) != 0 || dup2(capture.saved, fileno(capture.stream)) < 0)
    give_up("harness", "cannot restore output");
  (void)close(capture.saved);
  size_t size = (size_t)lseek(fileno(capture.file), 0, SEEK_END);
  luaL_Buffer buffer;
  ssize_t length = pread(fileno(capture.file), luaL_buffinitsize(L, &buffer, size), size, 0);
  (void)fclose(capture.file);
  if (length < 0) give_up("harness", "cannot read captured output");
  luaL_pushresultsize(&buffer, (size_t)length);
}

static int output_of(lua_State *L) {
  lua_settop(L, 1);
  Capture out = capture_begin(stdout), err = capture_begin(stderr);
  int status = lua_pcall(L, 0, 0, 0);
  capture_push(L, out);
  capture_push(L, err);
  if (status == LUA_OK) return 2;
  lua_pop(L, 2);
  return lua_error(L);
}

static int open_harness(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"core_bytes", core_bytes}, {"output_of", output_of}, {NULL, NULL}};
  luaL_newlib(L, functions);
  lua_pushliteral(L, WH_SOURCE_DIR);
  lua_setfield(L, -2, "source_dir");
  return 1;
}

// ---- Running ----

static void preload(lua_State *L, const char *name, lua_CFunction open) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, open);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

// A new state that has run the file, with the list of its cases on top of the stack.
static lua_State *open_file(const char *path, int mode) {
  lua_State *L = luaL_newstate();
  if (!L) give_up(path, "no memory for a Lua state");
  lua_gc(L, mode, 0, 0, 0);
  luaL_openlibs(L);
  preload(L, "worldhost", luaopen_worldhost);
  preload(L, "harness", open_harness);
  lua_getglobal(L, "package");
  lua_pushliteral(L, WH_SOURCE_DIR "/tests/support/?.lua");
  lua_setfield(L, -2, "path");
  if (luaL_dofile(L, path) || luaL_dostring(L, "return require('expect').cases"))
    give_up(path, luaL_tolstring(L, -1, NULL));
  return L;
}

static int add_traceback(lua_State *L) {
  luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
  return 1;
}

static void run_case(int index) {
  const Case *current = &cases[index / MODE_COUNT];
  bool is_generational = index % MODE_COUNT;
  lua_State *L = open_file(current->path, is_generational ? LUA_GCGEN : LUA_GCINC);
  lua_rawgeti(L, -1, current->number);
  lua_pushcfunction(L, add_traceback);
  lua_getfield(L, -2, "run");
  char report[MAX_REPORT] = "";
  bool passed = lua_pcall(L, 0, 0, -2) == LUA_OK;
  if (!passed) (void)snprintf(report, sizeof report, "%s", lua_tostring(L, -1));
  lua_close(L);
  ck_assert_msg(passed, "(%s) %s", is_generational ? "generational" : "incremental", report);
}

static void add_case(TCase *group, const char *path, const char *name, int number) {
  const char *wanted = getenv("WH_CASE");
  if (wanted && !strstr(name, wanted)) return;
  if (case_count == MAX_CASES) give_up(path, "too many cases; raise MAX_CASES");
  Case *added = &cases[case_count];
  added->path = path;
  (void)snprintf(added->name, sizeof added->name, "%s", name);
  added->number = number;
  added->test = (TTest){.name = added->name, .fn = run_case, .file = added->path, .line = 1};
  int first = case_count++ * MODE_COUNT;
  tcase_add_loop_test(group, &added->test, first, first + MODE_COUNT);
}

void lua_cases_add_file(Suite *suite, const char *path) {
  if (file_count == MAX_FILES) give_up(path, "too many files; raise MAX_FILES");
  char *full_path = paths[file_count++];
  if (snprintf(full_path, MAX_PATH, "%s/%s", WH_SOURCE_DIR, path) >= MAX_PATH)
    give_up(path, "the path is too long");
  lua_State *L = open_file(full_path, LUA_GCINC);
  int count = (int)lua_rawlen(L, -1);
  if (count == 0) give_up(path, "the file has no cases");
  TCase *group = tcase_create(strrchr(full_path, '/') + 1);
  for (int number = 1; number <= count; number++) {
    lua_rawgeti(L, -1, number);
    lua_getfield(L, -1, "name");
    add_case(group, full_path, lua_tostring(L, -1), number);
    lua_pop(L, 2);
  }
  suite_add_tcase(suite, group);
  lua_close(L);
}

void lua_cases_add_folder(Suite *suite, const char *folder) {
  Memory memory = {0};
  Text path = {.memory = &memory};
  NameList names = {0};
  text_format(&path, "%s/%s", WH_SOURCE_DIR, folder);
  if (folder_find(&memory, text_string(&path), ".lua", &names) != 0)
    give_up(folder, "cannot be read");
  for (size_t i = 0; i < names.count; i++) {
    text_clear(&path);
    text_format(&path, "%s/%s", folder, names.items[i]);
    lua_cases_add_file(suite, text_string(&path));
  }
  name_list_free(&memory, &names);
  text_free(&path);
  memory_close(&memory);
}
