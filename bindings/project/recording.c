// A reload compares what a file gives now with what it gave before, and most runs never reload. So
// a file keeps whichever is cheap. Code gets an image, which is small beside its functions. A mass
// of data keeps only its text, and its first reload runs that once more to get the image. A large
// text waits in a temporary file, since it would be a good part of the memory in use.
#include "bindings/project/recording.h"

#include "bindings/project/assignments.h"
#include "bindings/project/images.h"
#include "bindings/project/project.h"

// An image may have FIELDS_PER_FILE fields, and one more for each BYTES_PER_FIELD of text. Beyond
// that it draws on SHARED_FIELDS, which all files share.
enum {
  LARGE_SOURCE = 256 << 10,
  FIELDS_PER_FILE = 128,
  BYTES_PER_FIELD = 64,
  SHARED_FIELDS = 4096,
  FIELDS_PER_BIRTH = 2,
  SPARE_BIRTHS = 256
};

// The registry has how many of the shared fields are taken, or true once reloads are expected.
static const char TAKEN_KEY = 0;

void expect_reloads(lua_State *L) {
  lua_pushboolean(L, true);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &TAKEN_KEY);
}

// -1 once reloads are expected.
static lua_Integer shared_fields_taken(lua_State *L) {
  bool has_limit = lua_rawgetp(L, LUA_REGISTRYINDEX, &TAKEN_KEY) != LUA_TBOOLEAN;
  lua_Integer taken = has_limit ? lua_tointeger(L, -1) : -1;
  lua_pop(L, 1);
  return taken;
}

// ---- The text ----

static int close_spill(lua_State *L) {
  FILE **file = lua_touserdata(L, lua_upvalueindex(1));
  if (*file) (void)fclose(*file);
  *file = NULL;
  return 0;
}

// Pushes a userdata that owns a temporary file with the text. False if there is no room for one.
static bool push_spill(lua_State *L, const char *source, size_t length) {
  FILE **file = lua_newuserdatauv(L, sizeof(FILE *), 0);
  *file = NULL;
  lua_createtable(L, 0, 1);
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, close_spill, 1);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  *file = tmpfile();
  if (*file && fwrite(source, 1, length, *file) == length && !fflush(*file)) return true;
  lua_pop(L, 1);
  return false;
}

bool push_kept_source(lua_State *L, int run) {
  if (lua_rawgeti(L, run, RUN_SOURCE) != LUA_TUSERDATA) return lua_isstring(L, -1);
  FILE *file = *(FILE **)lua_touserdata(L, -1);
  long length = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
  if (length < 0 || fseek(file, 0, SEEK_SET) != 0) return false;
  luaL_Buffer text;
  size_t read = fread(luaL_buffinitsize(L, &text, (size_t)length), 1, (size_t)length, file);
  luaL_pushresultsize(&text, read);
  lua_replace(L, -2);
  return read == (size_t)length;
}

void push_new_run(lua_State *L, int chunk_name, const char *source, size_t length) {
  lua_createtable(L, RUN_PART_COUNT, 0);
  lua_pushvalue(L, chunk_name);
  lua_rawseti(L, -2, RUN_CHUNK_NAME);
  if (length < LARGE_SOURCE || shared_fields_taken(L) < 0 || !push_spill(L, source, length))
    lua_pushlstring(L, source, length);
  lua_rawseti(L, -2, RUN_SOURCE);
}

// ---- Running ----

typedef struct Allowance {
  size_t own, all; // in fields
} Allowance;

// A script may run the whole game, so its births are never followed without end.
static Allowance allowance_of(lua_State *L, const Running *running) {
  lua_Integer taken = shared_fields_taken(L);
  if (running->is_reload || (taken < 0 && running->module)) return (Allowance){SIZE_MAX, SIZE_MAX};
  bool is_large = lua_rawgeti(L, running->run, RUN_SOURCE) != LUA_TSTRING;
  size_t own = FIELDS_PER_FILE + lua_rawlen(L, -1) / BYTES_PER_FIELD;
  lua_pop(L, 1);
  return (Allowance){own, is_large ? 0 : own + SHARED_FIELDS - (size_t)(taken < 0 ? 0 : taken)};
}

typedef struct Ending {
  Vm *vm;
  const Running *running;
  Births births;
} Ending;

static void keep_image(lua_State *L, const Ending *ending, int run, int value) {
  Running here = *ending->running;
  here.run = run;
  Allowance allowance = allowance_of(L, &here);
  size_t fields = push_image(L, ending->vm, run, value, &ending->births, allowance.all);
  if (fields > allowance.all) return;
  if (!here.is_reload) image_weaken(L, ending->vm, lua_gettop(L));
  lua_rawseti(L, run, RUN_IMAGE);
  lua_Integer taken = shared_fields_taken(L);
  if (taken < 0 || fields <= allowance.own) return;
  lua_pushinteger(L, taken + (lua_Integer)(fields - allowance.own));
  lua_rawsetp(L, LUA_REGISTRYINDEX, &TAKEN_KEY);
}

static int end_run(lua_State *L) {
  enum { ENDING = 1, RUN, VALUE };
  const Ending *ending = lua_touserdata(L, ENDING);
  const Running *running = ending->running;
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  if (running->module && lua_isnil(L, VALUE)) {
    settle_module_value(L, running->module);
    if (running->is_reload && !lua_toboolean(L, VALUE)) { // a reload puts false there itself
      lua_pushboolean(L, true);
      lua_replace(L, VALUE);
    }
  }
  assignments_collect(L, ending->vm, RUN);
  if (running->is_reload && ending->births.is_lost) raise_memory(L);
  if (!ending->births.is_lost) keep_image(L, ending, RUN, VALUE);
  if (!running->is_reload) finish_run(L, RUN);
  lua_settop(L, VALUE);
  return 1;
}

void finish_run(lua_State *L, int run) {
  bool has_image = lua_rawgeti(L, run, RUN_IMAGE) != LUA_TNIL;
  lua_pop(L, 1);
  static const RunPart PASSING[] = {RUN_SOURCE, RUN_NAMED, RUN_ROOTS, RUN_NAMES, RUN_WATCHED};
  for (size_t i = has_image ? 0 : 1; i < COUNT_OF(PASSING); i++) {
    lua_pushnil(L);
    lua_rawseti(L, run, PASSING[i]);
  }
}

int run_file(lua_State *L, Vm *vm, const Running *running) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  Registrar *registrar = open_registrar(L, vm);
  if (running->is_reload) assignments_prepare_undo(L, vm, running->run);
  assignments_watch(L, vm, running->run);
  size_t fields = allowance_of(L, running).all;
  Ending ending = {vm, running, {.room = SPARE_BIRTHS + fields / FIELDS_PER_BIRTH}};
  LoadedFile *file = lua_touserdata(L, running->entry);
  int outer = lua_gettop(L) - running->count;
  lua_pushvalue(L, running->run);
  swap_file_run(L);
  lua_insert(L, outer);

  bool was_running = file->is_running;
  file->is_running = running->module;
  births_begin(L, registrar, &ending.births);
  int status = running->call(L, vm, running->count);
  births_end(L, registrar);
  file->is_running = was_running;

  lua_rotate(L, outer, -1);
  swap_file_run(L);
  lua_pop(L, 1);
  if (status == LUA_OK) {
    lua_pushcfunction(L, end_run);
    lua_pushlightuserdata(L, &ending);
    lua_pushvalue(L, running->run);
    lua_rotate(L, outer, -1);
    status = lua_pcall(L, 3, 1, 0);
  }
  births_free(vm, &ending.births);
  return status;
}
