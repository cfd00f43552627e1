// Runs a file again so that its `extend` calls give the classes that it made before. They are
// changed in place, and put back if the file fails.
#include "bindings/reload.h"

#include "bindings/project.h"
#include "bindings/topics.h"

#include <string.h>

// The reload's table maps each class declared again to a copy of these two parts as they were, and
// each library's name to its old functions, or false.
static const ClassPart SAVED_PARTS[] = {CLASS_OWN, CLASS_DECLARED};

typedef struct Reload {
  const char *path;
  FileInfo file;
  Cell before;
  uint64_t began; // a serial; newer classes are this reload's own
  bool was_new;
} Reload;

bool follow_replacements(lua_State *L, Host *host) {
  if (!host->has_replacements) return false;
  bool is_replaced = host_push_entry(L, host, TABLE_REPLACED, -1) != LUA_TNIL;
  lua_remove(L, is_replaced ? -2 : -1);
  return is_replaced;
}

// ---- While the file runs ----

static bool is_the_file(const Reload *reload, const char *path) {
  return path && (!strcmp(path, reload->path) || is_same_file(file_info(path), reload->file));
}

bool is_reloading(const Host *host, const char *path) {
  return host->reload && is_the_file(host->reload, path);
}

// Pushes the newest class of that name from the file that this reload has not yet given out.
static Class *push_earlier_class(lua_State *L, Host *host, int before, const char *name) {
  const Reload *reload = host->reload;
  const Name *wanted = name_find(&host->engine, name);
  Link *head = &host->engine.classes;
  for (Link *link = head->previous; link != head; link = link->previous) {
    Class *cls = CONTAINER_OF(link, Class, link);
    if (cls->name != wanted || cls->serial > reload->began) continue;
    if (!is_the_file(reload, cls->file)) continue;
    if (push_class_part(L, host, cls, CLASS_TABLE) != LUA_TNIL) {
      lua_pushvalue(L, -1);
      bool is_free = lua_rawget(L, before) == LUA_TNIL;
      lua_pop(L, 1);
      if (is_free) return cls;
    }
    lua_pop(L, 1);
  }
  return NULL;
}

static void save_parts(lua_State *L, Host *host, const Class *cls, int before, int table) {
  lua_pushvalue(L, table);
  lua_createtable(L, COUNT_OF(SAVED_PARTS), 0);
  for (size_t i = 0; i < COUNT_OF(SAVED_PARTS); i++) {
    lua_newtable(L);
    push_class_part(L, host, cls, (int)SAVED_PARTS[i]);
    copy_fields(L, lua_gettop(L), lua_gettop(L) - 1);
    lua_pop(L, 1);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_rawset(L, before);
}

static void clear_declared_members(lua_State *L, Host *host, Class *cls) {
  push_class_record(L, host, cls);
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
  class_refresh(L, host, cls);
}

bool reload_push_class(lua_State *L, Host *host, Class *parent, const char *name, const char *file,
                       int line) {
  const Reload *reload = host->reload;
  if (!is_the_file(reload, file)) return false;
  cell_push(L, host, reload->before);
  int before = lua_gettop(L);
  Class *cls = push_earlier_class(L, host, before, name);
  if (!cls) return false;
  if (cls->parent != parent) {
    raise_error(L, "%s extended %s, and a class's parent can change only with a restart", name,
                cls->parent->name->text);
  }
  save_parts(L, host, cls, before, before + 1);
  clear_declared_members(L, host, cls);
  cls->line = line;
  return true;
}

void reload_note_library(lua_State *L, Host *host, const char *name) {
  int top = lua_gettop(L);
  cell_push(L, host, ((const Reload *)host->reload)->before);
  if (lua_getfield(L, -1, name) == LUA_TNIL) {
    host_push(L, host, TABLE_LIBRARIES);
    if (lua_getfield(L, -1, name) == LUA_TNIL) lua_newtable(L);
    lua_setfield(L, top + 1, name);
  }
  lua_settop(L, top);
}

// ---- Afterwards ----

static void put_back(lua_State *L, Host *host, int before) {
  int top = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, before); lua_settop(L, top + 1)) {
    Class *cls = to_class(L, host, -2);
    if (!cls) {
      declare_library(L, host, lua_tostring(L, -2), top + 2);
      continue;
    }
    push_class_record(L, host, cls);
    for (size_t i = 0; i < COUNT_OF(SAVED_PARTS); i++) {
      lua_rawgeti(L, top + 2, (lua_Integer)i + 1);
      lua_rawseti(L, -2, SAVED_PARTS[i]);
    }
    class_refresh(L, host, cls);
  }
}

static bool is_defined_in_file(lua_State *L, const Reload *reload, int function) {
  lua_Debug info;
  lua_pushvalue(L, function);
  lua_getinfo(L, ">S", &info);
  return info.source[0] == '@' && is_the_file(reload, info.source + 1);
}

// Each of the file's functions in the old table is replaced by the one under its key in the new.
static void note_replacements(lua_State *L, Host *host, const Reload *reload, int old, int new) {
  int top = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, old); lua_settop(L, top + 1)) {
    lua_pushvalue(L, -2);
    if (!lua_isfunction(L, -2) || lua_rawget(L, new) != LUA_TFUNCTION) continue;
    if (lua_rawequal(L, -1, -2) || !is_defined_in_file(L, reload, top + 2)) continue;
    host_set_entry(L, host, TABLE_REPLACED, top + 2);
  }
}

// The module's table stays the one that others hold, and its new functions are pointed at it.
static void update_module(lua_State *L, Host *host, const Reload *reload, int old, int new) {
  note_replacements(L, host, reload, old, new);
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
static void follow_everywhere(lua_State *L, Host *host) {
  host->has_replacements = true;
  host_push(L, host, TABLE_REPLACED);
  int replaced = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, replaced); lua_settop(L, replaced + 1)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    if (follow_replacements(L, host)) lua_rawset(L, replaced);
  }
  lua_pop(L, 1);
  timers_follow_reload(L, host);
  events_follow_reload(L, host);
}

// The core was not told of hooks while the classes were half made.
static void sync_classes(lua_State *L, Host *host) {
  lua_newtable(L);
  int waiting = lua_gettop(L);
  LIST_EACH (link, &host->engine.classes) {
    const Class *cls = CONTAINER_OF(link, Class, link);
    if (cls->awaits_sync && push_class_part(L, host, cls, CLASS_TABLE)) append(L, waiting);
    lua_settop(L, waiting);
  }
  for (lua_Integer i = 1; lua_rawgeti(L, waiting, i) != LUA_TNIL; i++) {
    Class *cls = to_class(L, host, -1);
    if (cls->awaits_sync) class_refresh(L, host, cls);
    lua_pop(L, 1);
  }
  lua_settop(L, waiting - 1);
}

// Pushes the first default that would hide a method, if there is one.
static bool push_first_slip(lua_State *L, Host *host, int before) {
  int top = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, before); lua_settop(L, top + 1)) {
    Class *cls = to_class(L, host, -2);
    if (!cls) continue;
    push_default_slips(L, host, cls);
    if (lua_rawgeti(L, -1, 1) != LUA_TNIL) return true;
  }
  return false;
}

// Whether the file now returns something other than before, apart from a module's new table.
static bool take_value(lua_State *L, Host *host, const Reload *reload, int entry, int value) {
  lua_getiuservalue(L, entry, FILE_VALUE);
  int old = lua_gettop(L);
  if (lua_rawequal(L, old, value)) return false;
  if (is_plain_table(L, host, old) && is_plain_table(L, host, value)) {
    update_module(L, host, reload, old, value);
    return false;
  }
  if (lua_getiuservalue(L, entry, FILE_MODULE) != LUA_TSTRING) return false;
  const char *name = lua_tostring(L, -1);
  lua_pushvalue(L, value);
  remember_module(L, entry, name);
  return true;
}

static void commit(lua_State *L, Host *host, Reload *reload, int entry, int before) {
  int value = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, before); lua_settop(L, value + 1)) {
    const Class *cls = to_class(L, host, -2);
    if (!cls) continue;
    lua_rawgeti(L, -1, 1);
    push_class_part(L, host, cls, CLASS_OWN);
    note_replacements(L, host, reload, value + 3, value + 4);
  }
  bool has_new_value = take_value(L, host, reload, entry, value);
  follow_everywhere(L, host);
  engine_revive_stalled(&host->engine);
  reload_instances(L, host, before);
  if (has_new_value || ((const LoadedFile *)lua_touserdata(L, entry))->awaits_games) {
    reload->was_new = reload_join_games(L, host, reload->path);
  }
}

static int check_slips(lua_State *L) {
  return push_first_slip(L, host_of(L), 1) ? lua_error(L) : 0;
}

// Leaves the file's value, or an error, on top of the stack.
static bool run_again(lua_State *L, Host *host, Reload *reload, int entry, int before) {
  push_function(L, host, NULL, check_slips, 0);
  int checker = lua_gettop(L);
  if (push_chunk(L, host, reload->path) != LUA_OK) return false;
  lua_getiuservalue(L, entry, FILE_MODULE);
  lua_pushstring(L, reload->path);
  host->reload = reload;
  reload->began = host->engine.last_serial;
  if (run_chunk(L, host, 2) != LUA_OK) return false;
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
static bool has_been_loaded(lua_State *L, Host *host, const Reload *reload, int entry) {
  bool has_value = lua_getiuservalue(L, entry, FILE_VALUE) != LUA_TNIL;
  lua_pop(L, 1);
  if (has_value || ((const LoadedFile *)lua_touserdata(L, entry))->awaits_games) return has_value;
  LIST_EACH (link, &host->engine.classes) {
    if (is_the_file(reload, CONTAINER_OF(link, Class, link)->file)) return true;
  }
  return false;
}

static int run_reload(lua_State *L) {
  enum { ENTRY = 2, BEFORE };
  Host *host = host_of(L);
  Reload *reload = lua_touserdata(L, 1);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  push_file_entry(L, host, reload->path);
  lua_newtable(L);
  if (!has_been_loaded(L, host, reload, ENTRY) && reload_join_games(L, host, reload->path)) {
    reload->was_new = true;
    return 0;
  }
  reload->before = cell_hold(L, host, BEFORE);
  bool has_run = run_again(L, host, reload, ENTRY, BEFORE);
  host->reload = NULL;
  if (!has_run) put_back(L, host, BEFORE);
  sync_classes(L, host);
  if (!has_run) return lua_error(L);
  commit(L, host, reload, ENTRY, BEFORE);
  return 0;
}

bool reload_file(Host *host, const char *path, bool *was_new) {
  if (host->reload) return engine_fail(&host->engine, "cannot reload while a file is reloading");
  Reload reload = {.path = path, .file = file_info(path)};
  bool is_reloaded = host_protect(host, run_reload, &reload);
  host->reload = NULL;
  if (reload.before) cell_release(host, reload.before);
  *was_new = reload.was_new;
  return is_reloaded;
}

static int reload(lua_State *L) {
  Host *host = open_host_of(L);
  const char *path = check_text(L, 1);
  bool was_new = false;
  lua_State *previous = host_enter(L, host);
  bool is_reloaded = reload_file(host, path, &was_new);
  host_leave(L, host, previous, true);
  if (is_reloaded) {
    lua_pushboolean(L, true);
    return 1;
  }
  Text failure = text_take(&host->engine.failure);
  lua_pushnil(L);
  push_text(L, &failure);
  return 2;
}

void open_reload(lua_State *L, Host *host) {
  set_functions(L, host, (const luaL_Reg[]){{"reload", reload}, {NULL, NULL}});
}
