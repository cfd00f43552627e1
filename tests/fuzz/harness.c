#include "harness.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <worldhost/lua.h>

static char folder[] = "/tmp/worldhost-fuzz-XXXXXX";
static char path[64], config[64];
static wh_engine *engine;

static void clean_up(void) {
  wh_close(engine);
  unlink(path);
  rmdir(config);
  rmdir(folder);
}

static void ignore_line(void *user, const wh_log_line *line) {
  (void)user;
  (void)line;
}

static void set_up(const char *source, const char *file) {
  engine = wh_open(&(wh_config){.log = ignore_line});
  if (!engine || !mkdtemp(folder) || luaL_dostring(wh_lua_state(engine), source)) abort();
  (void)snprintf(path, sizeof path, "%s/%s", folder, file);
  (void)snprintf(config, sizeof config, "%s/config", folder);
  if (mkdir(config, 0700) || atexit(clean_up)) abort();
}

void fuzz_with_file(const char *source, const char *file, const uint8_t *bytes, size_t length) {
  if (!engine) set_up(source, file);
  unlink(path);
  FILE *out = fopen(path, "wb");
  if (!out || fwrite(bytes, 1, length, out) != length || fclose(out)) abort();
  lua_State *L = wh_lua_state(engine);
  lua_pushvalue(L, -1);
  lua_pushstring(L, folder);
  if (lua_pcall(L, 1, 0, 0) == LUA_OK) return;
  (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
  abort();
}
