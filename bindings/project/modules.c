// Reading Lua files, and the searcher that lets `require` find a script's or a project's modules.
//
// Each file that has been read has an entry in TABLE_FILES under its real path. So a file runs
// once, whether discovery or `require` meets it first and however its path is spelt, and a reload
// can find what it returned.
#include "base/utf8.h"
#include "bindings/project/assignments.h"
#include "bindings/project/project.h"
#include "bindings/project/recording.h"
#include "bindings/run/guard.h"

#include <errno.h>
#include <lualib.h>
#include <string.h>

enum { MAX_SCRIPT_BYTES = 256 << 20 };

// The searcher's upvalue holds these.
enum { PROJECT_FOLDER = 1, SCRIPT_FOLDER };

static const char SEARCHER_KEY = 0;

LoadedFile *push_file_entry(lua_State *L, Vm *vm, const char *path) {
  push_real_path(L, vm, path);
  if (vm_push_entry(L, vm, TABLE_FILES, -1) == LUA_TNIL) {
    lua_pop(L, 1);
    memset(lua_newuserdatauv(L, sizeof(LoadedFile), FILE_PART_COUNT), 0, sizeof(LoadedFile));
    lua_pushstring(L, path);
    lua_setiuservalue(L, -2, FILE_PATH);
    lua_pushvalue(L, -1);
    vm_set_entry(L, vm, TABLE_FILES, -3);
  }
  lua_replace(L, -2);
  return lua_touserdata(L, -1);
}

// ---- Compiling ----

// A shebang's line break stays, so that line numbers hold.
static const char *skip_preamble(const char *source, const char *end) {
  source += utf8_bom_length(source, (size_t)(end - source));
  if (source == end || *source != '#') return source;
  while (source < end && *source != '\n' && *source != '\r') source++;
  return source;
}

typedef struct Source {
  const char *first;
  size_t length;
} Source;

static int make_run(lua_State *L) {
  const Source *source = lua_touserdata(L, 1);
  push_new_run(L, 2, source->first, source->length);
  return 1;
}

// Pushes the function and, if one is wanted, its run. Or else a message. It does not raise.
static int compile(lua_State *L, Source source, bool wants_run) {
  int chunk_name = lua_gettop(L);
  int status = luaL_loadbufferx(L, source.first, source.length, lua_tostring(L, chunk_name), "t");
  if (status != LUA_OK || !wants_run) return status;
  lua_pushcfunction(L, make_run);
  lua_pushlightuserdata(L, &source);
  lua_pushvalue(L, chunk_name);
  status = lua_pcall(L, 2, 1, 0);
  if (status != LUA_OK) lua_remove(L, -2);
  return status;
}

static int load_file(lua_State *L, Vm *vm, const char *path, bool wants_run) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  LoadedFile *file = push_file_entry(L, vm, path);
  file->seen = file->loaded = file_info(path);
  lua_pop(L, 1);
  lua_pushfstring(L, "@%s", path);
  int chunk_name = lua_gettop(L);
  Text source = {.memory = vm->engine.memory};
  int error = file_read(path, MAX_SCRIPT_BYTES, &source);
  const char *bytes = text_string(&source);
  bool is_utf16 = !error && looks_like_utf16(bytes, source.length);
  int status = error ? LUA_ERRFILE : LUA_ERRSYNTAX;
  const char *first = skip_preamble(bytes, error ? bytes : bytes + source.length);
  bool is_binary = *first == LUA_SIGNATURE[0];
  if (!error && !is_utf16 && !is_binary) {
    status = compile(L, (Source){first, source.length - (size_t)(first - bytes)}, wants_run);
  }
  text_free(&source);
  if (error == ENOMEM) raise_memory(L);
  if (error) {
    lua_pushfstring(L, "cannot read %s: %s", path, strerror(error));
  } else if (is_utf16 || is_binary) {
    lua_pushfstring(L, "%s:1: the file is %s; save it as UTF-8", path,
                    is_utf16 ? "UTF-16" : "binary or starts with an escape code, not Lua source");
  }
  lua_remove(L, chunk_name);
  return status;
}

int push_chunk(lua_State *L, Vm *vm, const char *path) { return load_file(L, vm, path, false); }

int push_chunk_and_run(lua_State *L, Vm *vm, const char *path) {
  return load_file(L, vm, path, true);
}

// ---- Running ----

void push_loaded(lua_State *L) { luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE); }

// Pushes the file's value if package.loaded still has it. Test runners clear that between files.
static bool push_current_value(lua_State *L, int entry) {
  push_loaded(L);
  if (lua_getiuservalue(L, entry, FILE_MODULE) == LUA_TSTRING && lua_rawget(L, -2) != LUA_TNIL) {
    lua_getiuservalue(L, entry, FILE_VALUE);
    if (lua_rawequal(L, -1, -2)) return true;
  }
  lua_settop(L, entry);
  return false;
}

void settle_module_value(lua_State *L, const char *name) {
  if (!lua_isnil(L, -1)) return;
  int value = lua_gettop(L);
  push_loaded(L);
  if (lua_getfield(L, -1, name) == LUA_TNIL) lua_pushboolean(L, true);
  lua_replace(L, value);
  lua_settop(L, value);
}

// Makes the value on top of the stack the file's and the module's.
static void remember_module(lua_State *L, int entry, const char *name) {
  lua_pushstring(L, name);
  lua_setiuservalue(L, entry, FILE_MODULE);
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, entry, FILE_VALUE);
  push_loaded(L);
  lua_pushvalue(L, -2);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

static bool run_module(lua_State *L, Vm *vm, int entry, const char *path, const char *name) {
  LoadedFile *file = lua_touserdata(L, entry);
  if (file->is_running) {
    lua_pushfstring(L,
                    "%s:1: files require each other in a cycle; in one of them, name the class "
                    "with a string instead",
                    path);
    return false;
  }
  if (push_chunk_and_run(L, vm, path) != LUA_OK) return false;
  lua_insert(L, -2);
  int run = lua_gettop(L) - 1;
  lua_pushstring(L, name);
  lua_pushstring(L, path);
  if (run_file(L, vm, &(Running){entry, run, 2, name, .call = run_chunk}) != LUA_OK) return false;
  remember_module(L, entry, name);
  lua_pushvalue(L, run);
  lua_setiuservalue(L, entry, FILE_RUN);
  if (push_file_run(L)) {
    assignments_pass_on(L, vm, run, lua_gettop(L));
    lua_pop(L, 1);
  }
  return true;
}

bool push_module(lua_State *L, Vm *vm, const char *path, const char *name) {
  push_file_entry(L, vm, path);
  int entry = lua_gettop(L);
  bool is_loaded = push_current_value(L, entry) || run_module(L, vm, entry, path, name);
  lua_replace(L, entry);
  lua_settop(L, entry);
  return is_loaded;
}

// ---- The searcher ----

static int load_found(lua_State *L) {
  return push_module(L, open_vm_of(L), check_text(L, 2), check_text(L, 1)) ? 1 : lua_error(L);
}

static int search(lua_State *L) {
  static const char *const FORMS[] = {"%s.lua", "%s/init.lua"};
  const char *relative = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
  lua_pushliteral(L, "");
  int tried = lua_gettop(L);
  for (int folder = PROJECT_FOLDER; folder <= SCRIPT_FOLDER; folder++) {
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
      if (lua_rawgeti(L, EXTRA_UPVALUE(1), folder) != LUA_TSTRING) break;
      const char *root = lua_tostring(L, -1);
      const char *path = push_joined_path(L, root, lua_pushfstring(L, FORMS[i], relative));
      if (file_info(path).kind == FILE_REGULAR) {
        push_function(L, vm_of(L), NULL, load_found, 0);
        lua_insert(L, -2);
        return 2;
      }
      const char *earlier = lua_tostring(L, tried);
      lua_pushfstring(L, "%s%sno file '%s'", earlier, *earlier ? "\n\t" : "", path);
      lua_replace(L, tried);
    }
  }
  lua_settop(L, tried);
  return 1;
}

// It comes right after package.preload's. Pushes its table of folders.
static void push_searched_folders(lua_State *L, Vm *vm) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &SEARCHER_KEY) == LUA_TTABLE) return;
  int folders = lua_gettop(L);
  lua_newtable(L);
  lua_replace(L, folders);
  push_loaded(L);
  if (lua_getfield(L, -1, LUA_LOADLIBNAME) == LUA_TTABLE &&
      lua_getfield(L, -1, "searchers") == LUA_TTABLE) {
    lua_Integer place = (lua_Integer)lua_rawlen(L, -1) + 1;
    for (; place > 2; place--) {
      lua_rawgeti(L, -1, place - 1);
      lua_rawseti(L, -2, place);
    }
    lua_pushvalue(L, folders);
    push_function(L, vm, NULL, search, 1);
    lua_rawseti(L, -2, place);
  }
  lua_settop(L, folders);
  lua_pushvalue(L, folders);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &SEARCHER_KEY);
}

// Two projects may both have a `managers.score`, so package.loaded holds one project's at a time.
static void swap_modules(lua_State *L, Vm *vm, const char *real_folder, bool is_entering) {
  size_t length = strlen(real_folder);
  push_loaded(L);
  int loaded = lua_gettop(L);
  vm_push(L, vm, TABLE_FILES);
  for (lua_pushnil(L); lua_next(L, loaded + 1); lua_settop(L, loaded + 2)) {
    const char *real = lua_tostring(L, -2);
    int entry = lua_gettop(L);
    if (strncmp(real, real_folder, length) != 0 || real[length] != '/') continue;
    if (!is_entering && !push_current_value(L, entry)) {
      lua_pushnil(L);
      lua_setiuservalue(L, entry, FILE_MODULE);
    }
    if (lua_getiuservalue(L, entry, FILE_MODULE) != LUA_TSTRING) continue;
    if (is_entering) {
      lua_getiuservalue(L, entry, FILE_VALUE);
    } else {
      lua_pushnil(L);
    }
    lua_rawset(L, loaded);
  }
  lua_settop(L, loaded - 1);
}

void modules_use_folder(lua_State *L, Vm *vm, const char *folder, bool is_project) {
  int top = lua_gettop(L);
  push_searched_folders(L, vm);
  if (is_project && lua_rawgeti(L, top + 1, PROJECT_FOLDER) == LUA_TSTRING) {
    const char *last = push_real_path(L, vm, lua_tostring(L, -1));
    const char *next = push_real_path(L, vm, folder);
    if (strcmp(last, next) != 0) {
      swap_modules(L, vm, last, false);
      swap_modules(L, vm, next, true);
    }
  }
  lua_pushstring(L, folder);
  lua_rawseti(L, top + 1, is_project ? PROJECT_FOLDER : SCRIPT_FOLDER);
  lua_settop(L, top);
}

bool push_module_folder(lua_State *L, bool is_project) {
  bool is_known = lua_rawgetp(L, LUA_REGISTRYINDEX, &SEARCHER_KEY) == LUA_TTABLE;
  if (is_known) {
    is_known = lua_rawgeti(L, -1, is_project ? PROJECT_FOLDER : SCRIPT_FOLDER) == LUA_TSTRING;
    lua_remove(L, -2);
  }
  if (!is_known) lua_pop(L, 1);
  return is_known;
}
