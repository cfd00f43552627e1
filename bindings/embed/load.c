// wh_load: a script or a project folder, up to its first frame.
#include "bindings/embed/embed.h"
#include "bindings/model/traceback.h"
#include "bindings/project/recording.h"

#include <lualib.h>
#include <string.h>

typedef struct Load {
  const char *path;
  wh_load_options options;
  bool is_project, is_unreadable;
} Load;

static void push_list(lua_State *L, const char *const *strings) {
  lua_newtable(L);
  for (; strings && *strings; strings++) {
    lua_pushstring(L, *strings);
    append(L, lua_gettop(L) - 1);
  }
}

static const char *push_folder(lua_State *L, const Load *load) {
  const char *slash = strrchr(load->path, '/');
  if (load->is_project || !slash) return lua_pushstring(L, load->is_project ? load->path : ".");
  return lua_pushlstring(L, load->path, (size_t)(slash - load->path) + (slash == load->path));
}

// Lua's own searcher finds C modules, and its path cannot spell every folder.
static void find_c_modules_in(lua_State *L, const char *folder) {
  if (strpbrk(folder, "?;") || lua_getglobal(L, LUA_LOADLIBNAME) != LUA_TTABLE) return;
  if (lua_getfield(L, -1, "cpath") != LUA_TSTRING) return;
  lua_pushfstring(L, "%s/?.so;%s", folder, lua_tostring(L, -1));
  lua_setfield(L, -3, "cpath");
}

static void prepare_state(lua_State *L, Vm *vm, const Load *load, const char *folder) {
  int top = lua_gettop(L);
  double fps = load->options.fps;
  if (fps != 0 && !check_range(&vm->engine, "fps", fps, MIN_FPS, MAX_FPS)) raise_failure(L, vm);
  vm->default_fps = fps == 0 ? DEFAULT_FPS : fps;
  vm->default_seed = (uint64_t)load->options.seed;
  lua_pushstring(L, load->options.no_save ? NULL : load->options.save_dir);
  vm_shelve(L, vm, DEFAULT_SAVE_DIR);
  if (lua_getglobal(L, LUA_MATHLIBNAME) == LUA_TTABLE && lua_getfield(L, -1, "randomseed")) {
    lua_pushinteger(L, load->options.seed);
    lua_call(L, 1, 0);
  }
  push_list(L, load->options.args);
  lua_pushstring(L, load->path);
  lua_rawseti(L, -2, 0);
  lua_setglobal(L, "arg");
  if (load->options.watch) expect_reloads(L);
  modules_use_folder(L, vm, folder, load->is_project);
  find_c_modules_in(L, folder);
  lua_settop(L, top);
}

// ---- The game ----

static int start_from_options(lua_State *L) {
  push_new_game(L, vm_of(L), 1, 2);
  return 1;
}

// The new_game options are on top of the stack. Errors of callbacks go to the sink.
static void start_loaded_game(lua_State *L, Vm *vm, const Load *load, const char *folder) {
  const wh_load_options *given = &load->options;
  int options = lua_gettop(L);
  lua_pushstring(L, given->level);
  lua_setfield(L, options, "level");
  if (given->only) {
    push_list(L, given->only);
    lua_setfield(L, options, "only");
  }
  if (!given->no_save) {
    lua_pushstring(L, given->save_dir ? given->save_dir : push_joined_path(L, folder, "saved"));
    lua_setfield(L, options, "save_dir");
  }
  push_function(L, vm, NULL, start_from_options, 0);
  lua_pushvalue(L, options);
  push_list(L, given->set);
  engine_enter(&vm->engine, CALLER_C);
  int status = lua_pcall(L, 2, 0, 0);
  engine_leave(&vm->engine);
  if (status != LUA_OK) lua_error(L);
}

// ---- A script ----

static int add_traceback(lua_State *L) {
  const char *message = push_error_text(L, 1);
  if (strstr(message, "\nstack traceback:")) return 1;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushfstring(L, "%s\n%s", message, push_stack_traceback(L, L, 1));
  return 1;
}

static int call_script(lua_State *L, Vm *vm, int count) {
  (void)vm;
  int handler = lua_gettop(L) - count;
  lua_pushcfunction(L, add_traceback);
  lua_insert(L, handler);
  int status = lua_pcall(L, count, 1, handler);
  lua_remove(L, handler);
  return status;
}

static void run_script(lua_State *L, Vm *vm, Load *load) {
  push_file_entry(L, vm, load->path);
  Running script = {lua_gettop(L), lua_gettop(L) + 1, .call = call_script};
  int status = push_chunk_and_run(L, vm, load->path);
  load->is_unreadable = status == LUA_ERRFILE;
  if (status != LUA_OK) lua_error(L);
  lua_insert(L, script.run);
  for (const char *const *word = load->options.args; word && *word; word++, script.count++) {
    luaL_checkstack(L, 1, "too many arguments");
    lua_pushstring(L, *word);
  }
  if (run_file(L, vm, &script) != LUA_OK) lua_error(L);
  lua_pushvalue(L, script.run);
  lua_setiuservalue(L, script.entry, FILE_RUN);
}

static void warn_of_unused(Vm *vm, const Load *load, size_t games_before) {
  Engine *engine = &vm->engine;
  const wh_load_options *given = &load->options;
  if (given->level || given->only || (given->set && *given->set)) {
    log_warn(engine, NULL, NULL, "%s returns no class, so --level, --only and --set do nothing",
             load->path);
  }
  const Class *unused = NULL;
  LIST_EACH (link, &engine->classes) {
    const Class *cls = CONTAINER_OF(link, Class, link);
    if (cls->kind != KIND_MANAGER || !cls->file) continue;
    if (script_class(cls)->made) return;
    if (!strcmp(cls->file, load->path)) unused = cls;
  }
  if (!unused || engine->games_started != games_before) return;
  log_warn(engine, NULL, NULL,
           "%s:%d: the script defines the manager %s but neither returns nor uses it, so nothing "
           "ran; end the file with: return %s",
           unused->file, unused->line, unused->name->text, unused->name->text);
}

// Pushes new_game options for what the script returned, which is on top of the stack.
static void push_script_options(lua_State *L, Vm *vm, const Load *load) {
  int value = lua_gettop(L);
  const Class *cls = to_class(L, vm, value);
  bool is_list = !cls && lua_istable(L, value) && lua_rawlen(L, value);
  if (!is_list && !(cls && (cls->kind == KIND_GAME || cls->kind == KIND_MANAGER))) {
    raise_error(L,
                "%s: the script returns %s, but must return a Manager class, a list of them, a "
                "GameInstance class, or nothing",
                load->path, push_description(L, vm, value));
  }
  const char *what = lua_pushfstring(L, "%s: the list that the script returns", load->path);
  lua_newtable(L);
  if (is_list) {
    push_class_list(L, vm, value, KIND_MANAGER, what, false);
  } else if (cls->kind == KIND_GAME) {
    lua_pushvalue(L, value);
  } else {
    lua_newtable(L);
    lua_pushvalue(L, value);
    lua_rawseti(L, -2, 1);
  }
  lua_setfield(L, -2, cls && cls->kind == KIND_GAME ? "class" : "managers");
}

// Only a script that returns classes can be run again by a reload.
static bool load_script(lua_State *L, Vm *vm, Load *load) {
  size_t games_before = vm->engine.games_started;
  run_script(L, vm, load);
  const Class *of_instance = class_of_instance(L, vm, -1);
  if (lua_isnil(L, -1) || (of_instance && of_instance->kind == KIND_GAME)) {
    warn_of_unused(vm, load, games_before);
    return false;
  }
  push_file_entry(L, vm, load->path);
  lua_pushvalue(L, -2);
  lua_setiuservalue(L, -2, FILE_VALUE);
  lua_pop(L, 1);
  push_script_options(L, vm, load);
  return true;
}

static int run_load(lua_State *L) {
  Vm *vm = vm_of(L);
  Load *load = lua_touserdata(L, 1);
  const char *folder = push_folder(L, load);
  prepare_state(L, vm, load, folder);
  if (load->is_project) {
    lua_newtable(L);
    lua_pushstring(L, load->path);
    lua_setfield(L, -2, "root");
  } else if (!load_script(L, vm, load)) {
    return 0;
  }
  start_loaded_game(L, vm, load, folder);
  return 0;
}

// The engine is not entered, so that a script's own calls are the outermost and get their errors.
wh_load_result wh_load(wh_engine *engine, const char *path, const wh_load_options *options) {
  Vm *vm = embed_vm(engine);
  if (!vm) return WH_SCRIPT_FAILED;
  FileInfo info = file_info(path);
  if (info.kind == FILE_MISSING) {
    engine_fail(engine, "cannot read %s: %s", path, strerror(info.error));
    return WH_UNREADABLE;
  }
  Load load = {path, options ? *options : (wh_load_options){0}, info.kind == FILE_FOLDER, false};
  if (vm_protect(vm, run_load, &load)) return WH_LOADED;
  return load.is_unreadable ? WH_UNREADABLE : WH_SCRIPT_FAILED;
}
