// Reloading a Lua file: a merge of what it gave before, what it gives now, and the live state.
//
// 1. The members that it assigned are taken back, and it runs again. Each `extend` gives the class
//    that it made before, as a draft. The run leaves an image of what it gave (images.h).
// 2. The live members are put back, and the new image is matched with the old (reload_match.c).
// 3. Where the two differ, the live state is changed (reload_merge.c).
// 4. The heap is searched for the old functions, and for the run's copies of live tables and locals
//    (reload_heap.c).
// 5. Those are replaced, and the drafts are kept.
//
// Step 5 needs no memory, so it cannot fail. Neither does undoing the steps before it.
#include "bindings/project/assignments.h"
#include "bindings/project/project.h"
#include "bindings/project/recording.h"
#include "bindings/project/reload.h"
#include "bindings/project/reload_steps.h"
#include "bindings/run/guard.h"

#include <string.h>

// The run works on copies of these.
static const Shelved DRAFTED_TABLES[] = {TABLE_NODES, TABLE_OWN_NODES, TABLE_LIBRARIES,
                                         TABLE_REGISTERED, TABLE_REGISTERED_NAMES};

// Taken at the start, since luaL_checkstack calls a lack of memory a stack overflow.
enum { STACK_FOR_ALL_STEPS = 400 };

// Further keys of SLOT_SHELF.
enum { SHELF_LOADED = -1, SHELF_LIVES = -2, SHELF_EARLIER = -3, SHELF_RUN = -4 };

// The registry has SLOT_SHELF under this address, for `extend`.
static const char SHELF_KEY = 0;

// ---- Taking members back ----

// Pops a value into a member of the holder. With `lives`, what was there is kept in that table.
static void put_member(lua_State *L, Vm *vm, int holder, int key, int lives) {
  int value = lua_gettop(L);
  unwrap_nil(L);
  if (lives) push_inner_table(L, lives, holder);
  lua_pushvalue(L, holder);
  lua_pushvalue(L, key);
  resolve_member(L, vm);
  if (lives) {
    lua_pushvalue(L, key);
    lua_pushvalue(L, value + 2);
    lua_pushvalue(L, value + 3);
    read_place(L);
    wrap_nil(L);
    lua_rawset(L, value + 1);
  }
  lua_pushvalue(L, value);
  write_place(L);
  lua_settop(L, value - 1);
}

typedef enum Putting { TAKE_BACK, PUT_BACK, PUT_BACK_IN_TABLES } Putting;

// `members` maps holders to keys to values.
static void put_members(lua_State *L, Vm *vm, int members, Putting putting) {
  int holder = lua_gettop(L) + 1;
  for (lua_pushnil(L); lua_next(L, members); lua_settop(L, holder)) {
    Class *cls = to_class(L, vm, holder);
    if (cls && putting == PUT_BACK_IN_TABLES) continue;
    if (cls) class_draft(L, vm, cls);
    for (lua_pushnil(L); lua_next(L, holder + 1);)
      put_member(L, vm, holder, holder + 2, putting == TAKE_BACK ? SLOT_LIVES : 0);
    if (cls && putting == TAKE_BACK) class_refresh(L, vm, cls);
  }
}

// ---- While the file runs ----

static bool is_the_file(const Reloading *reloading, const char *path) {
  const Reload *reload = (const Reload *)reloading;
  return path && (!strcmp(path, reload->path) || is_same_file(file_info(path), reload->file));
}

static void clear_declared_members(lua_State *L, Vm *vm, Class *cls, int table, int lives) {
  class_draft(L, vm, cls);
  push_class_record(L, vm, cls);
  int record = lua_gettop(L);
  lua_pushlightuserdata(L, (void *)&DEFAULT_EDITS_KEY);
  lua_pushnil(L);
  put_member(L, vm, table, record + 1, lives);
  lua_rawgeti(L, record, CLASS_DECLARED);
  for (lua_pushnil(L); lua_next(L, record + 2); put_member(L, vm, table, record + 3, lives)) {
    lua_pop(L, 1);
    lua_pushnil(L);
  }
  lua_newtable(L);
  lua_rawseti(L, record, CLASS_DECLARED);
  class_refresh(L, vm, cls);
}

// A file that this one requires for the first time declares classes of its own.
static bool push_class_again(lua_State *L, Vm *vm, Class *parent, const char *name,
                             const char *file, int line) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &SHELF_KEY);
  int shelf = lua_gettop(L);
  lua_rawgeti(L, shelf, SHELF_RUN);
  if (!push_file_run(L) || !lua_rawequal(L, -1, -2)) return false;
  lua_rawgeti(L, shelf, SHELF_EARLIER);
  lua_Integer last = lua_getfield(L, -1, name) ? (lua_Integer)lua_rawlen(L, -1) : 0;
  if (!last) return false;
  lua_rawgeti(L, -1, last);
  int table = lua_gettop(L);
  Class *cls = to_class(L, vm, table);
  if (cls->parent != parent) {
    raise_error(L, "%s extended %s, and a class's parent can change only with a restart", name,
                cls->parent->name->text);
  }
  lua_pushnil(L);
  lua_rawseti(L, table - 1, last);
  lua_rawgeti(L, shelf, SHELF_LIVES);
  clear_declared_members(L, vm, cls, table, table + 1);
  if (is_the_file(vm->reloading, file)) cls->line = line;
  lua_settop(L, table);
  return true;
}

// Several classes of one name are given out in the order of their making.
static void list_earlier_classes(lua_State *L, const Reload *reload) {
  Vm *vm = reload->vm;
  int top = lua_gettop(L);
  push_run_part(L, vm, SLOT_OLD_RUN, RUN_CLASSES);
  lua_newtable(L);
  LIST_EACH (link, &vm->engine.classes) {
    push_class_part(L, vm, CONTAINER_OF(link, Class, link), CLASS_TABLE);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, top + 1) != LUA_TNIL) {
      lua_pop(L, 1);
      append(L, top + 2);
    }
    lua_settop(L, top + 2);
  }
  for (lua_Integer i = (lua_Integer)lua_rawlen(L, top + 2); i; i--, lua_settop(L, top + 2)) {
    lua_rawgeti(L, top + 2, i);
    luaL_getsubtable(L, SLOT_EARLIER, to_class(L, vm, -1)->name->text);
    lua_insert(L, -2);
    append(L, top + 3);
  }
  lua_settop(L, top);
}

static void begin_drafts(lua_State *L, Reload *reload) {
  Vm *vm = reload->vm;
  for (size_t i = 0; i < COUNT_OF(DRAFTED_TABLES); i++) {
    vm_push(L, vm, (int)DRAFTED_TABLES[i]);
    lua_pushvalue(L, -1);
    lua_rawseti(L, SLOT_SHELF, DRAFTED_TABLES[i]);
    replace_with_shallow_copy(L);
    vm_shelve(L, vm, (int)DRAFTED_TABLES[i]);
  }
  push_loaded(L);
  replace_with_shallow_copy(L);
  lua_rawseti(L, SLOT_SHELF, SHELF_LOADED);
  static const int SHARED[][2] = {
      {SLOT_LIVES, SHELF_LIVES}, {SLOT_EARLIER, SHELF_EARLIER}, {SLOT_RUN, SHELF_RUN}};
  for (size_t i = 0; i < COUNT_OF(SHARED); i++) {
    lua_pushvalue(L, SHARED[i][0]);
    lua_rawseti(L, SLOT_SHELF, SHARED[i][1]);
  }
  lua_pushvalue(L, SLOT_SHELF);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &SHELF_KEY);
  list_earlier_classes(L, reload);
  vm->reloading = &reload->hooks;
}

// A holder that the run no longer assigns to must still have a twin, to lose what it was given.
static void take_assignments_back(lua_State *L, Vm *vm) {
  int top = lua_gettop(L);
  push_run_part(L, vm, SLOT_OLD_RUN, RUN_ASSIGNED);
  put_members(L, vm, top + 1, TAKE_BACK);
  push_run_part(L, vm, SLOT_RUN, RUN_ASSIGNED);
  for (lua_pushnil(L); lua_next(L, top + 1); lua_pop(L, 2)) push_inner_table(L, top + 2, -2);
  lua_settop(L, top);
}

// Pops a value into the module's place in package.loaded, and pushes what was there.
static void swap_loaded(lua_State *L, int name) {
  int value = lua_gettop(L);
  push_loaded(L);
  lua_pushvalue(L, name);
  lua_rawget(L, value + 1);
  lua_pushvalue(L, name);
  lua_pushvalue(L, value);
  lua_rawset(L, value + 1);
  lua_replace(L, value);
  lua_settop(L, value);
}

// Meanwhile package.loaded has false for the module, so `package.loaded[...] or {}` is a new table.
static void run_again(lua_State *L, Reload *reload) {
  Vm *vm = reload->vm;
  int name = lua_gettop(L) + 1;
  begin_drafts(L, reload);
  take_assignments_back(L, vm);
  lua_getiuservalue(L, SLOT_ENTRY, FILE_MODULE);
  Running running = {SLOT_ENTRY, SLOT_RUN, 2, lua_tostring(L, name), true, run_chunk};
  lua_pushboolean(L, false);
  if (running.module) swap_loaded(L, name);
  lua_pushvalue(L, SLOT_CHUNK);
  lua_pushvalue(L, name);
  lua_pushstring(L, reload->path);
  if (run_file(L, vm, &running) != LUA_OK) lua_error(L);
  lua_replace(L, SLOT_VALUE);
  if (running.module) swap_loaded(L, name);
  lua_settop(L, name - 1);
}

// ---- Afterwards ----

static void check_run(lua_State *L, const Reload *reload) {
  int top = lua_gettop(L);
  bool had_value = lua_getiuservalue(L, SLOT_ENTRY, FILE_VALUE) >= LUA_TTABLE;
  if (had_value && (lua_isnil(L, SLOT_VALUE) || lua_isboolean(L, SLOT_VALUE))) {
    lua_pushfstring(L, "%s:1: the file now returns nothing; is it only half written?",
                    reload->path);
    lua_error(L);
  }
  push_run_part(L, reload->vm, SLOT_RUN, RUN_CLASSES);
  for (lua_pushnil(L); lua_next(L, top + 2); lua_settop(L, top + 3)) {
    push_default_slips(L, reload->vm, to_class(L, reload->vm, top + 3));
    if (lua_rawgeti(L, -1, 1) != LUA_TNIL) lua_error(L);
  }
  lua_settop(L, top);
}

// SLOT_LIVES has each class that the merge may have changed.
static void refresh_classes(lua_State *L, Vm *vm) {
  for (lua_pushnil(L); lua_next(L, SLOT_LIVES); lua_pop(L, 1)) {
    Class *cls = to_class(L, vm, -2);
    if (cls) class_refresh(L, vm, cls);
  }
}

// The file's value is on top of the stack.
static void note_new_value(lua_State *L, Reload *reload) {
  int before = lua_gettop(L);
  lua_getiuservalue(L, SLOT_ENTRY, FILE_VALUE);
  reload->has_new_value = !lua_rawequal(L, before, before + 1);
  push_loaded(L);
  if (reload->has_new_value && lua_getiuservalue(L, SLOT_ENTRY, FILE_MODULE) == LUA_TSTRING) {
    lua_pushvalue(L, before + 1);
    change_place(L, reload);
  }
  lua_settop(L, before - 1);
}

// A library's node is a C closure, which no image follows, but its name tells its new version.
static void note_new_nodes(lua_State *L, Vm *vm) {
  lua_rawgeti(L, SLOT_SHELF, TABLE_NODES);
  int old = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, old); lua_settop(L, old + 1)) {
    if (vm_push_entry(L, vm, TABLE_NODES, old + 1) != LUA_TNIL && !lua_rawequal(L, -1, -2))
      lua_rawset(L, SLOT_REPLACEMENTS);
  }
  lua_pop(L, 1);
}

// A class that the file no longer declares is left as it is, and is still the file's.
static void keep_dropped_classes(lua_State *L, Vm *vm) {
  push_run_part(L, vm, SLOT_OLD_RUN, RUN_CLASSES);
  push_run_part(L, vm, SLOT_RUN, RUN_CLASSES);
  copy_fields(L, lua_gettop(L) - 1, lua_gettop(L));
  lua_pop(L, 2);
}

static void keep_everything(lua_State *L, Reload *reload) {
  Vm *vm = reload->vm;
  finish_removals(L);
  replace_at_sites(L, reload);
  lua_rawgeti(L, SLOT_RUN, RUN_IMAGE);
  image_weaken(L, vm, lua_gettop(L));
  finish_run(L, SLOT_RUN);
  lua_pushvalue(L, SLOT_RUN);
  lua_setiuservalue(L, SLOT_ENTRY, FILE_RUN);
  reload->is_kept = true;
}

static Reload *open_slots(lua_State *L) {
  luaL_checkstack(L, SLOT_LAST + 2 * LUA_MINSTACK, NULL);
  while (lua_gettop(L) < SLOT_LAST) lua_newtable(L);
  return lua_touserdata(L, SLOT_RELOAD);
}

// Returns the instances to tell, and the warnings.
static int run_and_merge(lua_State *L) {
  Reload *reload = open_slots(L);
  Vm *vm = reload->vm;
  run_again(L, reload);
  check_run(L, reload);
  add_new_defaults(L, reload);
  put_members(L, vm, SLOT_LIVES, PUT_BACK);
  push_reloaded_instances(L, vm);
  int instances = lua_gettop(L);
  keep_dropped_classes(L, vm);
  match_images(L, reload);
  lua_getiuservalue(L, SLOT_ENTRY, FILE_VALUE);
  merge_images(L, reload);
  note_new_value(L, reload);
  refresh_classes(L, vm);
  note_new_nodes(L, vm);
  find_sites(L, reload);
  keep_everything(L, reload);
  lua_pushvalue(L, instances);
  lua_pushvalue(L, SLOT_WARNINGS);
  return 2;
}

// Runs the text that the file had, only for its image. All else is undone.
static int run_for_image(lua_State *L) {
  Reload *reload = open_slots(L);
  run_again(L, reload);
  put_members(L, reload->vm, SLOT_LIVES, PUT_BACK);
  lua_getiuservalue(L, SLOT_ENTRY, FILE_VALUE);
  lua_rawgeti(L, SLOT_RUN, RUN_IMAGE);
  image_find_live_values(L, reload->vm, SLOT_LAST + 2, SLOT_LAST + 1);
  image_weaken(L, reload->vm, SLOT_LAST + 2);
  lua_rawseti(L, SLOT_OLD_RUN, RUN_IMAGE);
  finish_run(L, SLOT_OLD_RUN);
  return 0;
}

static void undo_everything(lua_State *L, const Reload *reload, int loaded) {
  Vm *vm = reload->vm;
  undo_changes(L, reload);
  for (size_t i = 0; i < COUNT_OF(DRAFTED_TABLES); i++, lua_settop(L, loaded)) {
    if (lua_rawgeti(L, SLOT_SHELF, DRAFTED_TABLES[i])) vm_shelve(L, vm, (int)DRAFTED_TABLES[i]);
  }
  if (lua_rawgeti(L, SLOT_SHELF, SHELF_LOADED)) restore_fields(L, loaded, loaded + 1);
  assignments_undo(L, vm, SLOT_RUN);
  put_members(L, vm, SLOT_LIVES, PUT_BACK_IN_TABLES);
}

// The chunk and its run are on top of the stack. They give way to the step's two results, or to its
// error and nil.
static int attempt(lua_State *L, Reload *reload, lua_CFunction step) {
  Vm *vm = reload->vm;
  lua_insert(L, -2);
  for (int slot = SLOT_LOG; slot < SLOT_RUN; slot++) {
    lua_newtable(L);
    lua_insert(L, slot);
  }
  push_loaded(L);
  reload->logged = 0;
  lua_pushcfunction(L, step);
  for (int slot = SLOT_RELOAD; slot <= SLOT_CHUNK; slot++) lua_pushvalue(L, slot);
  int status = lua_pcall(L, SLOT_CHUNK, 2, 0);
  if (status != LUA_OK) lua_pushnil(L);
  vm->reloading = NULL;
  free_walk(reload);
  lua_pushnil(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &SHELF_KEY);
  classes_end_drafts(L, vm, reload->is_kept);
  lua_rotate(L, SLOT_CHUNK + 1, -1);
  if (!reload->is_kept) undo_everything(L, reload, lua_gettop(L));
  vm->names_given++; // keys have been replaced, or have lost their names
  lua_copy(L, SLOT_CHUNK + 1, SLOT_OLD_RUN + 1);
  lua_copy(L, SLOT_CHUNK + 2, SLOT_OLD_RUN + 2);
  lua_settop(L, SLOT_OLD_RUN + 2);
  return status;
}

// ---- What the file gave before ----

static bool run_kept_source(lua_State *L, Reload *reload) {
  if (!push_kept_source(L, SLOT_OLD_RUN)) return false;
  int source = lua_gettop(L);
  lua_rawgeti(L, SLOT_OLD_RUN, RUN_CHUNK_NAME);
  size_t length = 0;
  const char *text = lua_tolstring(L, source, &length);
  if (luaL_loadbufferx(L, text, length, lua_tostring(L, -1), "t") != LUA_OK) lua_error(L);
  push_new_run(L, source + 1, text, length);
  lua_rotate(L, source, 2);
  lua_pop(L, 2);
  int status = attempt(L, reload, run_for_image);
  const char *error = status == LUA_OK ? NULL : to_text(L, -2);
  if (error && strstr(error, OUT_OF_MEMORY)) raise_memory(L);
  return status == LUA_OK;
}

// Lua's own loader tells us nothing, so the live state stands in for what the file gave.
static void guess_old_run(lua_State *L, Reload *reload) {
  Vm *vm = reload->vm;
  lua_settop(L, SLOT_ENTRY);
  lua_pushfstring(L, "@%s", reload->path);
  push_new_run(L, SLOT_OLD_RUN, "", 0);
  lua_replace(L, SLOT_OLD_RUN);
  push_run_part(L, vm, SLOT_OLD_RUN, RUN_CLASSES);
  add_classes_of_file(L, vm, reload->path, SLOT_OLD_RUN + 1);
  lua_getiuservalue(L, SLOT_ENTRY, FILE_VALUE);
  push_image(L, vm, SLOT_OLD_RUN, SLOT_OLD_RUN + 2, NULL, SIZE_MAX);
  lua_rawseti(L, SLOT_OLD_RUN, RUN_IMAGE);
  reload->is_guess = true;
}

static void push_old_run(lua_State *L, Reload *reload) {
  bool has_run = lua_getiuservalue(L, SLOT_ENTRY, FILE_RUN) != LUA_TNIL;
  bool has_image = has_run && lua_rawgeti(L, SLOT_OLD_RUN, RUN_IMAGE) != LUA_TNIL;
  lua_settop(L, SLOT_OLD_RUN);
  if (!has_image && !(has_run && run_kept_source(L, reload))) guess_old_run(L, reload);
  lua_settop(L, SLOT_OLD_RUN);
}

static int run_reload(lua_State *L) {
  Reload *reload = lua_touserdata(L, SLOT_RELOAD);
  Vm *vm = reload->vm;
  if (!lua_checkstack(L, STACK_FOR_ALL_STEPS)) raise_memory(L);
  expect_reloads(L);
  const LoadedFile *file = push_file_entry(L, vm, reload->path);
  if (file->is_running) raise_error(L, "cannot reload %s while it is being loaded", reload->path);
  push_old_run(L, reload);
  if (push_chunk_and_run(L, vm, reload->path) != LUA_OK) lua_error(L);
  if (attempt(L, reload, run_and_merge) != LUA_OK) {
    lua_pop(L, 1);
    lua_error(L);
  }
  for (lua_Integer i = 1; !file->awaits_games && lua_rawgeti(L, SLOT_OLD_RUN + 2, i);
       i++, lua_pop(L, 1))
    log_warn(&vm->engine, NULL, NULL, "%s", lua_tostring(L, -1));
  engine_revive_stalled(&vm->engine);
  tell_instances(L, vm, SLOT_OLD_RUN + 1);
  return 0;
}

bool reload_lua_file(Vm *vm, const char *path, bool *has_new_value) {
  Reload reload = {.hooks = {.is_its_file = is_the_file, .push_class = push_class_again},
                   .vm = vm,
                   .path = path,
                   .file = file_info(path)};
  bool is_reloaded = vm_protect(vm, run_reload, &reload);
  *has_new_value = reload.has_new_value && !reload.is_guess;
  return is_reloaded;
}
