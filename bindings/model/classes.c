// Making classes, and telling them from other values.
//
// A class is three things. Scripts see an empty table, so that its __newindex notices every
// assignment. Behind it is the record, a table that holds the class's parts (ClassPart) and is also
// its instances' metatable. The core has a Class, which holds the record in a weak cell: a class
// that nothing uses is collected.
#include "bindings/model/arguments.h"
#include "bindings/model/defaults.h"
#include "bindings/model/file_runs.h"
#include "bindings/model/pairs.h"
#include "bindings/model/views.h"

#include <string.h>

enum { CLASS_SLOTS = 16, USUAL_MEMBERS = 128 };

int push_class_record(lua_State *L, Vm *vm, const Class *cls) {
  int type = lua_rawgeti(vm->shelf, TABLE_WATCHED, cls->cell);
  lua_xmove(vm->shelf, L, 1);
  return type;
}

int push_class_part(lua_State *L, Vm *vm, const Class *cls, int part) {
  if (push_class_record(L, vm, cls) == LUA_TNIL) return LUA_TNIL;
  int type = lua_rawgeti(L, -1, part);
  lua_replace(L, -2);
  return type;
}

int push_member(lua_State *L, Vm *vm, const Class *cls, const char *name) {
  if (push_class_part(L, vm, cls, CLASS_MEMBERS) == LUA_TNIL) return LUA_TNIL;
  int type = lua_getfield(L, -1, name);
  lua_replace(L, -2);
  return type;
}

// Until the sweep, another table may have the address of a class that was collected.
Class *to_class(lua_State *L, Vm *vm, int index) {
  const MapEntry *entry = identity_of(L, vm, index);
  if ((entry->number & IDENTITY_TAGS) != IDENTITY_CLASS) return NULL;
  Class *cls = (Class *)(void *)((char *)entry->pointer - IDENTITY_CLASS);
  if (cls->pins) return cls;
  bool is_alive = lua_rawgeti(vm->shelf, TABLE_WATCHED, cls->cell) != LUA_TNIL;
  lua_pop(vm->shelf, 1);
  return is_alive ? cls : NULL;
}

Class *class_of_record(lua_State *L, Vm *vm, int record) {
  lua_rawgeti(L, record, CLASS_TABLE);
  Class *cls = to_class(L, vm, -1);
  lua_pop(L, 1);
  return cls;
}

Class *check_class(lua_State *L, Vm *vm, int index, Kind kind) {
  Class *cls = to_class(L, vm, index);
  if (LIKELY(cls && (kind == KIND_OBJECT || cls->kind == kind))) return cls;
  if (index == 1) raise_self(L, "a class");
  if (lua_isnone(L, index) || kind == KIND_OBJECT) raise_argument(L, index, "a class");
  raise_argument(L, index, lua_pushfstring(L, "a class that extends wh.%s", kind_name(kind)));
}

void class_lose(Vm *vm, Class *cls) {
  MapEntry *entry = map_probe(&vm->identities, (uintptr_t)script_class(cls)->address);
  if (entry->pointer == (char *)cls + IDENTITY_CLASS) entry->number = 0;
  cls->cell = 0;
  class_release(&vm->engine, cls);
}

const char *push_class_location(lua_State *L, const Class *cls) {
  return cls->file ? lua_pushfstring(L, "%s:%d: ", cls->file, cls->line) : lua_pushliteral(L, "");
}

// ---- What scripts do to a class ----

// The file of the nearest Lua caller, or NULL.
static const char *calling_file(lua_State *L, lua_Debug *info) {
  if (!find_running_script(L, info)) return NULL;
  return info->source[0] == '@' ? info->source + 1 : info->short_src;
}

void note_place(lua_State *L, Vm *vm, const Class *cls, const char *key) {
  lua_Debug info;
  const char *file = calling_file(L, &info);
  if (!file) return;
  push_class_record(L, vm, cls);
  push_subtable(L, lua_gettop(L), CLASS_PLACES);
  lua_pushfstring(L, "%s:%d: ", file, info.currentline);
  lua_setfield(L, -2, key);
  lua_pop(L, 2);
}

static void check_member(lua_State *L, const Class *cls) {
  const char *key = to_text(L, 2);
  if (!key) return;
  if (!strcmp(key, "class_name") || !strcmp(key, "super")) {
    raise_error(L, "%s.%s is set by extend, and cannot be changed", cls->name->text, key);
  }
  if (lua_isnil(L, 3)) return;
  if (!strcmp(key, "defaults") && !lua_istable(L, 3)) {
    raise_error(L, "%s.defaults must be a table, not a %s", cls->name->text, luaL_typename(L, 3));
  }
  if (!strcmp(key, "tick_interval") &&
      (lua_type(L, 3) != LUA_TNUMBER || !is_duration(lua_tonumber(L, 3)))) {
    raise_error(L, "%s.tick_interval must be a number of seconds from 0 to %f", cls->name->text,
                LONGEST_SECONDS);
  }
}

// The class is the first argument.
static bool is_declared_by(lua_State *L, int run) {
  if (lua_rawgeti(L, run, RUN_CLASSES) == LUA_TNIL) return false;
  lua_pushvalue(L, 1);
  return lua_rawget(L, -2) != LUA_TNIL;
}

static bool is_chunk_of(lua_State *L, int run, const lua_Debug *info) {
  lua_rawgeti(L, run, RUN_CHUNK_NAME);
  return !strcmp(lua_tostring(L, -1), info->source);
}

// A reload must know which members a file gave its own classes, and what it found in the others'.
// A file that Lua's own loader runs has no run, and is known by its name.
static void note_member(lua_State *L, Vm *vm, const Class *cls) {
  enum { CLASS = 1, KEY, VALUE, RUN };
  lua_Debug info;
  bool is_running = push_file_run(L);
  bool is_declared = is_running && is_declared_by(L, RUN);
  const char *file = is_declared ? NULL : calling_file(L, &info);
  if (file && is_running && is_chunk_of(L, RUN, &info)) {
    push_class_part(L, vm, cls, CLASS_OWN);
    lua_pushvalue(L, KEY);
    lua_rawget(L, -2);
    note_assignment(L, vm, RUN, CLASS, KEY);
  } else if (is_declared ||
             (file && cls->file && !strcmp(info.what, "main") && !strcmp(file, cls->file))) {
    push_class_part(L, vm, cls, CLASS_DECLARED);
    lua_pushvalue(L, KEY);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  lua_settop(L, VALUE);
}

static int assign_member(lua_State *L) {
  Vm *vm = vm_of(L);
  lua_settop(L, 3);
  Class *cls = check_class(L, vm, 1, KIND_OBJECT);
  const char *key = to_text(L, 2);
  if (key && (!strcmp(key, "defaults") || !strcmp(key, "config"))) unwrap_view(L, 3);
  check_member(L, cls);
  class_draft(L, vm, cls);
  if (key && !strcmp(key, "defaults") && !accept_defaults(L, vm, cls, 3)) return 0;
  if (key && !lua_isfunction(L, 3) && is_like_declaration(key)) note_place(L, vm, cls, key);
  note_member(L, vm, cls);
  class_assign(L, vm, cls, 2, 3);
  return 0;
}

static int describe_class(lua_State *L) {
  lua_pushfstring(L, "class %s", check_class(L, vm_of(L), 1, KIND_OBJECT)->name->text);
  return 1;
}

static int next_member(lua_State *L) {
  lua_settop(L, 2);
  Vm *vm = vm_of(L);
  lua_pushvalue(L, EXTRA_UPVALUE(1));
  push_class_part(L, vm, check_class(L, vm, 1, KIND_OBJECT), CLASS_OWN);
  lua_pushvalue(L, 2);
  lua_call(L, 2, 2);
  return 2;
}

static int list_members(lua_State *L) {
  lua_settop(L, 1);
  push_ordered_next(L, vm_of(L));
  push_function(L, vm_of(L), "pairs", next_member, 1);
  lua_insert(L, 1);
  return 2;
}

// ---- Making ----

// The metatable holds the record as well as the anchor does, which spares the collector a search.
static void add_class_table(lua_State *L, Vm *vm, int record) {
  lua_newtable(L);
  lua_createtable(L, 1, 5);
  lua_pushvalue(L, record);
  lua_rawseti(L, -2, 1);
  push_function(L, vm, "class", assign_member, 0);
  lua_setfield(L, -2, "__newindex");
  set_functions(
      L, vm,
      (const luaL_Reg[]){{"__tostring", describe_class}, {"__pairs", list_members}, {NULL, NULL}});
  lua_pushliteral(L, "class");
  lua_setfield(L, -2, "__metatable");
  lua_pushvalue(L, -1);
  lua_rawseti(L, record, CLASS_META);
  lua_setmetatable(L, -2);
  lua_pushvalue(L, record);
  vm_set_entry(L, vm, TABLE_ANCHORS, -2);
  lua_pushvalue(L, -1);
  lua_setfield(L, record, "__metatable");
  lua_rawseti(L, record, CLASS_TABLE);
}

static int push_record(lua_State *L, Vm *vm, const Class *parent, const char *name) {
  luaL_checkstack(L, CLASS_SLOTS, NULL);
  vm_charge(L, vm, sizeof(ScriptClass) + sizeof(Watch));
  lua_createtable(L, CLASS_PART_COUNT, 4);
  int record = lua_gettop(L);
  lua_createtable(L, 0, USUAL_MEMBERS);
  lua_pushvalue(L, -1);
  lua_setfield(L, record, "__index"); // first, so that no other key comes before it in a collision
  lua_rawseti(L, record, CLASS_MEMBERS);
  add_class_table(L, vm, record);
  if (parent) add_inherited_defaults(L, vm, record);
  lua_newtable(L);
  lua_rawseti(L, record, CLASS_DECLARED);
  lua_newtable(L);
  vm_push(L, vm, META_WEAK_KEYS);
  lua_setmetatable(L, -2);
  lua_rawseti(L, record, CLASS_CHILDREN);
  lua_createtable(L, 0, 4);
  lua_pushstring(L, name);
  lua_setfield(L, -2, "class_name");
  if (parent) {
    push_class_part(L, vm, parent, CLASS_TABLE);
    lua_setfield(L, -2, "super");
    push_class_record(L, vm, parent);
    lua_rawseti(L, record, CLASS_PARENT);
  }
  lua_rawseti(L, record, CLASS_OWN);
  return record;
}

static void join_parent(lua_State *L, Vm *vm, const Class *parent, int record) {
  script_class(parent)->has_subclasses = true;
  push_class_part(L, vm, parent, CLASS_CHILDREN);
  lua_pushvalue(L, record);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

typedef struct Declaration {
  Class *parent;
  const char *name, *file;
  int line;
} Declaration;

// Gives the record its class: `cls` if that is built in, else a new one.
static Class *adopt_record(lua_State *L, Vm *vm, int record, Class *cls, const Declaration *plan) {
  lua_rawgeti(L, record, CLASS_TABLE);
  const void *address = lua_topointer(L, -1);
  lua_pop(L, 1);
  Cell cell = cell_hold_weakly(L, vm, record);
  MapEntry *identity = map_add(&vm->identities, vm->engine.memory, (uintptr_t)address);
  if (!identity) engine_fail_memory(&vm->engine);
  if (identity && !cls) {
    cls = class_new(&vm->engine, plan->parent, plan->name, plan->file, plan->line);
  }
  if (!identity || !cls) {
    cell_release_weak(vm, cell);
    raise_failure(L, vm);
  }
  cls->cell = cell;
  script_class(cls)->address = address;
  script_class(cls)->is_newcomer = vm->reloading;
  identity->pointer = (char *)cls + IDENTITY_CLASS;
  vm_watch(vm, WATCH_CLASS, cell, (Ref){.record = cls});
  if (cls->parent) join_parent(L, vm, cls->parent, record);
  return cls;
}

Class *push_subclass(lua_State *L, Vm *vm, Class *parent, const char *name, const char *file,
                     int line) {
  int record = push_record(L, vm, parent, name);
  Class *cls = adopt_record(L, vm, record, NULL, &(Declaration){parent, name, file, line});
  class_refresh(L, vm, cls);
  lua_rawgeti(L, record, CLASS_TABLE);
  lua_replace(L, record);
  return cls;
}

static int extend(lua_State *L) {
  Vm *vm = vm_of(L);
  Class *parent = check_class(L, vm, 1, KIND_OBJECT);
  const char *name = check_text(L, 2);
  lua_Debug info = {0};
  const char *file = calling_file(L, &info);
  if (!vm->reloading || !vm->reloading->push_class(L, vm, parent, name, file, info.currentline))
    push_subclass(L, vm, parent, name, file, info.currentline);
  int made = lua_gettop(L);
  if (push_file_run(L)) {
    push_run_part(L, vm, -1, RUN_CLASSES);
    lua_pushvalue(L, made);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  lua_settop(L, made);
  return 1;
}

void push_class_list(lua_State *L, Vm *vm, int index, Kind kind, const char *what,
                     bool allows_names) {
  index = lua_absindex(L, index);
  lua_Integer count = check_list(L, index, what);
  lua_newtable(L);
  bool follows_class = false;
  for (lua_Integer i = 1, kept = 0; i <= count; i++) {
    lua_rawgeti(L, index, i);
    const Class *cls = to_class(L, vm, -1);
    if (follows_class && is_require_path(L, -1)) {
      lua_pop(L, 1);
    } else if (cls ? cls->kind == kind : allows_names && to_text(L, -1)) {
      lua_rawseti(L, -2, ++kept);
    } else {
      raise_error(L, "%s: item %I must be a class that extends wh.%s%s, not %s", what, i,
                  kind_name(kind), allows_names ? ", or its name" : "",
                  push_description(L, vm, -1));
    }
    follows_class = cls != NULL;
  }
}

void open_classes(lua_State *L, Vm *vm) {
  for (Kind kind = KIND_OBJECT; kind < KIND_COUNT; kind++) {
    Class *cls = vm->engine.builtin[kind];
    int record = push_record(L, vm, cls->parent, kind_name(kind));
    class_pin(&vm->engine, adopt_record(L, vm, record, cls, NULL));
    lua_rawgeti(L, record, CLASS_TABLE);
    lua_setfield(L, -3, kind_name(kind));
    lua_pop(L, 1);
  }
  add_methods(L, vm, KIND_OBJECT, (const luaL_Reg[]){{"extend", extend}, {NULL, NULL}});
  push_class_part(L, vm, vm->engine.builtin[KIND_OBJECT], CLASS_OWN);
  for (Callback hook = ON_CREATE; hook < GET_WORLD; hook++) {
    lua_pushcfunction(L, hook_no_op);
    lua_setfield(L, -2, callback_name(hook));
  }
  lua_pop(L, 1);
}
