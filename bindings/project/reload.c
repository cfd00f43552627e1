// A reload runs a file again. Meanwhile each `extend` in it gives the class that it made before,
// with the members that the file had declared taken out, and a copy of the class is kept. If the
// file fails, the copies are put back. If it succeeds, each old function is mapped to the new one
// under the same key, and timers and listeners follow that map.
#include "bindings/project/reload.h"

#include "bindings/project/project.h"
#include "bindings/run/guard.h"

#include <string.h>

// The reload's table maps each class declared again to a copy of these two parts as they were, and
// each library's name to its old functions, or false.
static const ClassPart SAVED_PARTS[] = {CLASS_OWN, CLASS_DECLARED};

typedef struct Reload {
  Reloading hooks;
  const char *path;
  FileInfo file;
  Cell before;
  uint64_t began; // a serial; newer classes are this reload's own
  bool was_new;
} Reload;

// ---- While the file runs ----

static bool is_the_file(const Reloading *reloading, const char *path) {
  const Reload *reload = (const Reload *)reloading;
  return path && (!strcmp(path, reload->path) || is_same_file(file_info(path), reload->file));
}

// Pushes the newest class of that name from the file that this reload has not yet given out.
static Class *push_earlier_class(lua_State *L, Vm *vm, int before, const char *name) {
  const Reload *reload = (const Reload *)vm->reloading;
  const Name *wanted = name_find(&vm->engine, name);
  Link *head = &vm->engine.classes;
  for (Link *link = head->previous; link != head; link = link->previous) {
    Class *cls = CONTAINER_OF(link, Class, link);
    if (cls->name != wanted || cls->serial > reload->began) continue;
    if (!is_the_file(&reload->hooks, cls->file)) continue;
    if (push_class_part(L, vm, cls, CLASS_TABLE) != LUA_TNIL) {
      lua_pushvalue(L, -1);
      bool is_free = lua_rawget(L, before) == LUA_TNIL;
      lua_pop(L, 1);
      if (is_free) return cls;
    }
    lua_pop(L, 1);
  }
  return NULL;
}

static void save_parts(lua_State *L, Vm *vm, const Class *cls, int before, int table) {
  lua_pushvalue(L, table);
  lua_createtable(L, COUNT_OF(SAVED_PARTS), 0);
  for (size_t i = 0; i < COUNT_OF(SAVED_PARTS); i++) {
    lua_newtable(L);
    push_class_part(L, vm, cls, (int)SAVED_PARTS[i]);
    copy_fields(L, lua_gettop(L), lua_gettop(L) - 1);
    lua_pop(L, 1);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_rawset(L, before);
}

static void clear_declared_members(lua_State *L, Vm *vm, Class *cls) {
  push_class_record(L, vm, cls);
  int record = lua_gettop(L);
  lua_rawgeti(L, record, CLASS_OWN);
  lua_rawgeti(L, record, CLASS_DECLARED);
  for (lua_pushnil(L); lua_next(L, record + 2);) {
    lua_copy(L, -2, -1);
    lua_pushnil(L);
    lua_rawset(L, record + 1);
  }
  lua_newtable(L);
  lua_rawseti(L, record, CLASS_DECLARED);
  lua_settop(L, record - 1);
  class_refresh(L, vm, cls);
}

static bool push_class_again(lua_State *L, Vm *vm, Class *parent, const char *name,
                             const char *file, int line) {
  const Reload *reload = (const Reload *)vm->reloading;
  if (!is_the_file(&reload->hooks, file)) return false;
  cell_push(L, vm, reload->before);
  int before = lua_gettop(L);
  Class *cls = push_earlier_class(L, vm, before, name);
  if (!cls) return false;
  if (cls->parent != parent) {
    raise_error(L, "%s extended %s, and a class's parent can change only with a restart", name,
                cls->parent->name->text);
  }
  save_parts(L, vm, cls, before, before + 1);
  clear_declared_members(L, vm, cls);
  cls->line = line;
  return true;
}

static void note_library(lua_State *L, Vm *vm, const char *name) {
  int top = lua_gettop(L);
  cell_push(L, vm, ((const Reload *)vm->reloading)->before);
  if (lua_getfield(L, -1, name) == LUA_TNIL) {
    vm_push(L, vm, TABLE_LIBRARIES);
    if (lua_getfield(L, -1, name) == LUA_TNIL) lua_newtable(L);
    lua_setfield(L, top + 1, name);
  }
  lua_settop(L, top);
}

// ---- Afterwards ----

static void put_back(lua_State *L, Vm *vm, int before) {
  int top = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, before); lua_settop(L, top + 1)) {
    Class *cls = to_class(L, vm, -2);
    if (!cls) {
      declare_library(L, vm, lua_tostring(L, -2), top + 2);
      continue;
    }
    push_class_record(L, vm, cls);
    for (size_t i = 0; i < COUNT_OF(SAVED_PARTS); i++) {
      lua_rawgeti(L, top + 2, (lua_Integer)i + 1);
      lua_rawseti(L, -2, SAVED_PARTS[i]);
    }
    class_refresh(L, vm, cls);
  }
}

static bool is_defined_in_file(lua_State *L, const Reload *reload, int function) {
  lua_Debug info;
  lua_pushvalue(L, function);
  lua_getinfo(L, ">S", &info);
  return info.source[0] == '@' && is_the_file(&reload->hooks, info.source + 1);
}

// Each of the file's functions in the old table is replaced by the one under its key in the new.
static void note_replacements(lua_State *L, Vm *vm, const Reload *reload, int old, int new) {
  int top = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, old); lua_settop(L, top + 1)) {
    lua_pushvalue(L, -2);
    if (!lua_isfunction(L, -2) || lua_rawget(L, new) != LUA_TFUNCTION) continue;
    if (lua_rawequal(L, -1, -2) || !is_defined_in_file(L, reload, top + 2)) continue;
    vm_set_entry(L, vm, TABLE_REPLACED, top + 2);
  }
}

// The module's table stays the one that others hold, and its new functions are pointed at it.
static void update_module(lua_State *L, Vm *vm, const Reload *reload, int old, int new) {
  note_replacements(L, vm, reload, old, new);
  for (lua_pushnil(L); lua_next(L, old);) {
    lua_copy(L, -2, -1);
    lua_pushnil(L);
    lua_rawset(L, old);
  }
  copy_fields(L, new, old);
  int top = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, new); lua_settop(L, top + 1)) {
    for (int n = 1; lua_isfunction(L, top + 2) && lua_getupvalue(L, top + 2, n); n++) {
      if (lua_rawequal(L, -1, new)) lua_copy(L, old, -1);
      lua_setupvalue(L, top + 2, n);
    }
  }
}

// Every old version then points straight at the latest, so those between can be collected.
static void follow_everywhere(lua_State *L, Vm *vm) {
  vm->has_replacements = true;
  vm_push(L, vm, TABLE_REPLACED);
  int replaced = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, replaced); lua_settop(L, replaced + 1)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    if (follow_replacements(L, vm)) lua_rawset(L, replaced);
  }
  lua_pop(L, 1);
  timers_follow_reload(L, vm);
  events_follow_reload(L, vm);
}

// The core was not told of hooks while the classes were half made.
static void sync_classes(lua_State *L, Vm *vm) {
  lua_newtable(L);
  int waiting = lua_gettop(L);
  LIST_EACH (link, &vm->engine.classes) {
    const Class *cls = CONTAINER_OF(link, Class, link);
    if (script_class(cls)->awaits_sync && push_class_part(L, vm, cls, CLASS_TABLE))
      append(L, waiting);
    lua_settop(L, waiting);
  }
  for (lua_Integer i = 1; lua_rawgeti(L, waiting, i) != LUA_TNIL; i++) {
    Class *cls = to_class(L, vm, -1);
    if (script_class(cls)->awaits_sync) class_refresh(L, vm, cls);
    lua_pop(L, 1);
  }
  lua_settop(L, waiting - 1);
}

// Pushes the first default that would hide a method, if there is one.
static bool push_first_slip(lua_State *L, Vm *vm, int before) {
  int top = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, before); lua_settop(L, top + 1)) {
    Class *cls = to_class(L, vm, -2);
    if (!cls) continue;
    push_default_slips(L, vm, cls);
    if (lua_rawgeti(L, -1, 1) != LUA_TNIL) return true;
  }
  return false;
}

// Whether the file now returns something other than before, apart from a module's new table.
static bool take_value(lua_State *L, Vm *vm, const Reload *reload, int entry, int value) {
  lua_getiuservalue(L, entry, FILE_VALUE);
  int old = lua_gettop(L);
  if (lua_rawequal(L, old, value)) return false;
  if (is_plain_table(L, vm, old) && is_plain_table(L, vm, value)) {
    update_module(L, vm, reload, old, value);
    return false;
  }
  if (lua_getiuservalue(L, entry, FILE_MODULE) != LUA_TSTRING) return false;
  const char *name = lua_tostring(L, -1);
  lua_pushvalue(L, value);
  remember_module(L, entry, name);
  return true;
}

static void commit(lua_State *L, Vm *vm, Reload *reload, int entry, int before) {
  int value = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, before); lua_settop(L, value + 1)) {
    const Class *cls = to_class(L, vm, -2);
    if (!cls) continue;
    lua_rawgeti(L, -1, 1);
    push_class_part(L, vm, cls, CLASS_OWN);
    note_replacements(L, vm, reload, value + 3, value + 4);
  }
  bool has_new_value = take_value(L, vm, reload, entry, value);
  follow_everywhere(L, vm);
  engine_revive_stalled(&vm->engine);
  reload_instances(L, vm, before);
  if (has_new_value || ((const LoadedFile *)lua_touserdata(L, entry))->awaits_games) {
    reload->was_new = reload_join_games(L, vm, reload->path);
  }
}

static int check_slips(lua_State *L) { return push_first_slip(L, vm_of(L), 1) ? lua_error(L) : 0; }

// Leaves the file's value, or an error, on top of the stack.
static bool run_again(lua_State *L, Vm *vm, Reload *reload, int entry, int before) {
  push_function(L, vm, NULL, check_slips, 0);
  int checker = lua_gettop(L);
  if (push_chunk(L, vm, reload->path) != LUA_OK) return false;
  lua_getiuservalue(L, entry, FILE_MODULE);
  lua_pushstring(L, reload->path);
  vm->reloading = &reload->hooks;
  reload->began = vm->engine.last_serial;
  if (run_chunk(L, vm, 2) != LUA_OK) return false;
  if (!lua_toboolean(L, -1) && lua_getiuservalue(L, entry, FILE_VALUE) == LUA_TTABLE) {
    lua_pushfstring(L, "%s:1: the file now returns nothing; is it only half written?",
                    reload->path);
    return false;
  }
  lua_settop(L, checker + 1);
  lua_pushvalue(L, checker);
  lua_pushvalue(L, before);
  return lua_pcall(L, 1, 0, 0) == LUA_OK;
}

// Lua's own searcher leaves no entry, but the classes know their file.
static bool has_been_loaded(lua_State *L, Vm *vm, const Reload *reload, int entry) {
  bool has_value = lua_getiuservalue(L, entry, FILE_VALUE) != LUA_TNIL;
  lua_pop(L, 1);
  if (has_value || ((const LoadedFile *)lua_touserdata(L, entry))->awaits_games) return has_value;
  LIST_EACH (link, &vm->engine.classes) {
    if (is_the_file(&reload->hooks, CONTAINER_OF(link, Class, link)->file)) return true;
  }
  return false;
}

static int run_reload(lua_State *L) {
  enum { ENTRY = 2, BEFORE };
  Vm *vm = vm_of(L);
  Reload *reload = lua_touserdata(L, 1);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  push_file_entry(L, vm, reload->path);
  lua_newtable(L);
  if (!has_been_loaded(L, vm, reload, ENTRY) && reload_join_games(L, vm, reload->path)) {
    reload->was_new = true;
    return 0;
  }
  reload->before = cell_hold(L, vm, BEFORE);
  bool has_run = run_again(L, vm, reload, ENTRY, BEFORE);
  vm->reloading = NULL;
  if (!has_run) put_back(L, vm, BEFORE);
  sync_classes(L, vm);
  if (!has_run) return lua_error(L);
  commit(L, vm, reload, ENTRY, BEFORE);
  return 0;
}

bool reload_file(Vm *vm, const char *path, bool *was_new) {
  if (vm->reloading) return engine_fail(&vm->engine, "cannot reload while a file is reloading");
  Reload reload = {
      {is_the_file, push_class_again, note_library}, .path = path, .file = file_info(path)};
  bool is_reloaded = vm_protect(vm, run_reload, &reload);
  vm->reloading = NULL;
  if (reload.before) cell_release(vm, reload.before);
  *was_new = reload.was_new;
  return is_reloaded;
}

static int reload(lua_State *L) {
  Vm *vm = open_vm_of(L);
  const char *path = check_text(L, 1);
  bool was_new = false;
  lua_State *previous = vm_enter(L, vm);
  bool is_reloaded = reload_file(vm, path, &was_new);
  vm_leave(L, vm, previous, true);
  if (is_reloaded) {
    lua_pushboolean(L, true);
    return 1;
  }
  Text failure = text_take(&vm->engine.failure);
  lua_pushnil(L);
  push_text(L, &failure);
  return 2;
}

void open_reload(lua_State *L, Vm *vm) {
  set_functions(L, vm, (const luaL_Reg[]){{"reload", reload}, {NULL, NULL}});
}
