// Each sheet has one data table, under its real path, for as long as the Lua state lasts. A first
// load, a reload and a change of columns are all the same step: a revision (sheet_revision.h) is
// read, and applied only if it has no fault.
#include "bindings/project/data_tables.h"

#include "bindings/model/arguments.h"
#include "bindings/model/instances.h"
#include "bindings/project/project.h"
#include "bindings/project/sheet_columns.h"
#include "bindings/project/sheet_paths.h"
#include "bindings/project/sheet_revision.h"

#include <stdlib.h>
#include <string.h>

// In the registry: real path -> data table, and as its list part all of them, oldest first.
static const char SHEETS_KEY = 0;
// In the registry: a list of the changes that the running reload's declarations have made.
static const char UNDO_KEY = 0;

// ---- Revising ----

// Pushes the sheet's text if its file has changed since it was taken.
static bool push_changed_text(lua_State *L, Vm *vm, int table) {
  push_view_part(L, table, SHEET_TEXT);
  return push_sheet_text(L, vm, table) && !lua_rawequal(L, -1, -2);
}

// A sheet that refers to `table` is read again when that loses rows, to find what now dangles.
static void draft_linked_sheets(Revision *revision, int table, int columns, bool takes_changed) {
  lua_State *L = revision->L;
  bool loses_rows = draft_loses_rows(revision, table);
  if (!loses_rows && !takes_changed) return;
  push_registry_table(L, &SHEETS_KEY);
  int sheets = lua_gettop(L), other = sheets + 1, its_columns = sheets + 2;
  for (lua_Integer i = 1; lua_rawgeti(L, sheets, i) != LUA_TNIL; i++, lua_settop(L, sheets)) {
    push_view_part(L, other, SHEET_COLUMNS);
    lua_pushvalue(L, other);
    if (lua_rawget(L, revision->drafts) != LUA_TNIL) continue;
    bool refers = columns_refer_to(L, its_columns, table);
    bool is_linked = refers || columns_refer_to(L, columns, other);
    if (!takes_changed || !is_linked || !push_changed_text(L, revision->vm, other)) {
      if (!refers || !loses_rows) continue;
      push_view_part(L, other, SHEET_TEXT);
    }
    draft_keys(revision, other, its_columns, lua_gettop(L));
  }
}

static bool push_attempt(Revision *revision, int table, int columns, int text, bool takes_changed) {
  lua_State *L = revision->L;
  push_revision(revision);
  int top = lua_gettop(L);
  draft_keys(revision, table, columns, text);
  for (lua_Integer i = 1; lua_rawgeti(L, revision->tables, i) != LUA_TNIL; i++) {
    push_view_part(L, top + 1, SHEET_COLUMNS);
    draft_linked_sheets(revision, top + 1, i == 1 ? columns : top + 2, takes_changed);
    lua_settop(L, top);
  }
  lua_settop(L, top);
  return draft_cells(revision);
}

// Pushes a revision of the data table from its file, and says whether it is free of faults.
//
// A key that is renamed in two sheets leaves each of them wrong beside the other's old version. So
// with `may_join`, a sheet that fails alone is tried with the linked sheets that have changed too.
static bool push_revised(Revision *revision, int table, int columns, bool may_join) {
  lua_State *L = revision->L;
  int text = lua_gettop(L) + 1;
  if (!push_sheet_text(L, revision->vm, table)) {
    push_revision(revision);
    lua_pushvalue(L, text);
    append(L, revision->faults);
    return false;
  }
  bool is_sound = push_attempt(revision, table, columns, text, false);
  if (is_sound || !may_join) return is_sound;
  lua_settop(L, text);
  return push_attempt(revision, table, columns, text, true);
}

static _Noreturn void raise_faults(const Revision *revision) {
  raise_error(revision->L, "%s", push_lines(revision->L, revision->faults));
}

// ---- Declaring ----

static bool is_faulty(lua_State *L, int table) {
  push_view_part(L, table, SHEET_IS_FAULTY);
  bool has_faults = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return has_faults;
}

static void push_weak_values(lua_State *L, Vm *vm) {
  lua_newtable(L);
  vm_push(L, vm, TABLE_WATCHED);
  lua_getmetatable(L, -1);
  lua_setmetatable(L, -3);
  lua_pop(L, 1);
}

// The arguments of wh.data_table, and what it works out from them.
enum { GIVEN_PATH = 1, DECLARATION, FOLDERS, PATH, REAL_PATH, SHEETS, TABLE, COLUMNS };

// Pushes a data table with no rows. It counts as faulty until a revision says otherwise.
static void push_empty_table(lua_State *L, Vm *vm) {
  int folder = lua_gettop(L) + 1, table = folder + 2;
  push_sheet_name(L, vm, FOLDERS, lua_tostring(L, GIVEN_PATH), lua_tostring(L, REAL_PATH));
  push_view(L, VIEW_TABLE, folder, folder + 1);
  lua_getmetatable(L, table);
  lua_newtable(L);
  lua_setfield(L, -2, "__index");
  lua_newtable(L);
  lua_pushvalue(L, folder);
  lua_pushvalue(L, PATH);
  lua_newtable(L);
  lua_pushliteral(L, "");
  push_weak_values(L, vm);
  lua_pushboolean(L, false);
  lua_pushboolean(L, true);
  for (int part = SHEET_PART_COUNT; part >= SHEET_ORDER; part--) lua_rawseti(L, table + 1, part);
  lua_copy(L, table, folder);
  lua_settop(L, folder);
}

// Fills the stack from REAL_PATH to TABLE, and says whether that table is a new one.
static bool push_table_of_path(lua_State *L, Vm *vm) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  const char *real = push_real_path(L, vm, lua_tostring(L, PATH));
  push_registry_table(L, &SHEETS_KEY);
  if (lua_getfield(L, SHEETS, real) != LUA_TNIL) return false;
  lua_pop(L, 1);
  push_empty_table(L, vm);
  return true;
}

// Pushes the running function if it is a file's top level, and else false.
static void push_running_chunk(lua_State *L) {
  lua_Debug info;
  bool is_chunk = find_running_script(L, &info) && !strcmp(info.what, "main");
  if (!is_chunk || !lua_getinfo(L, "f", &info)) lua_pushboolean(L, false);
}

static const char *chunk_source(lua_State *L, int function) {
  lua_Debug info;
  lua_pushvalue(L, function);
  lua_getinfo(L, ">S", &info);
  return info.source;
}

// The file that declared the columns may change them when it runs again, reloaded or not.
static bool may_change_columns(lua_State *L, const Vm *vm) {
  push_view_part(L, TABLE, SHEET_DECLARER);
  push_running_chunk(L);
  if (!lua_isfunction(L, -1) || !lua_isfunction(L, -2)) return vm->reloading;
  return vm->reloading ||
         (!lua_rawequal(L, -1, -2) && !strcmp(chunk_source(L, -1), chunk_source(L, -2)));
}

// The watcher compares the file with this. It is taken first, so that no later edit is missed.
static void note_version(lua_State *L, Vm *vm, const char *path) {
  LoadedFile *file = push_file_entry(L, vm, path);
  file->seen = file->loaded = file_info(path);
  lua_pop(L, 1);
}

static void keep_table(lua_State *L, Vm *vm) {
  push_file_entry(L, vm, lua_tostring(L, PATH));
  lua_pushvalue(L, TABLE);
  lua_setiuservalue(L, -2, FILE_VALUE);
  lua_pushvalue(L, TABLE);
  lua_setfield(L, SHEETS, lua_tostring(L, REAL_PATH));
  lua_pushvalue(L, TABLE);
  append(L, SHEETS);
  name_data_table(L, TABLE);
}

static void read_declared(lua_State *L, Vm *vm, bool is_new) {
  Revision revision = {.L = L, .vm = vm};
  if (is_new) note_version(L, vm, lua_tostring(L, PATH));
  bool is_sound = push_revised(&revision, TABLE, COLUMNS, !is_new);
  if (!is_sound && !(vm->is_checking && is_new && revision.fault_count)) raise_faults(&revision);
  if (vm->reloading && !is_new) {
    push_registry_table(L, &UNDO_KEY);
    lua_pushvalue(L, revision.changes);
    append(L, lua_gettop(L) - 1);
  }
  swap_changes(L, revision.changes);
  push_running_chunk(L);
  set_view_part(L, TABLE, SHEET_DECLARER);
  if (is_new) keep_table(L, vm);
}

static int data_table(lua_State *L) {
  Vm *vm = open_vm_of(L);
  const char *given = check_text(L, GIVEN_PATH);
  if (!is_plain_table(L, vm, DECLARATION)) {
    raise_argument(L, DECLARATION, "a table of columns, such as { price = \"integer\" }");
  }
  lua_settop(L, DECLARATION);
  push_sheet_folders(L, vm);
  const char *path = push_sheet_path(L, FOLDERS, given);
  if (!path) raise_error(L, "%s", lua_tostring(L, PATH));
  bool is_new = push_table_of_path(L, vm);
  push_columns(L, vm, DECLARATION, TABLE);
  push_view_part(L, TABLE, SHEET_COLUMNS);
  bool is_same = !is_new && are_same_columns(L, COLUMNS, COLUMNS + 1);
  if (!is_new && !is_same && !may_change_columns(L, vm)) {
    raise_error(L,
                "%s is already loaded with other columns; declare it once, in a module that the "
                "other files require",
                path);
  }
  if (!is_same || (is_faulty(L, TABLE) && !vm->is_checking)) read_declared(L, vm, is_new);
  lua_settop(L, TABLE);
  return 1;
}

void end_sheet_declarations(lua_State *L, bool is_kept) {
  int undo = lua_gettop(L) + 1;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &UNDO_KEY);
  for (lua_Integer i = (lua_Integer)lua_rawlen(L, undo); i; i--, lua_settop(L, undo)) {
    lua_rawgeti(L, undo, i);
    if (!is_kept) swap_changes(L, undo + 1);
    lua_pushnil(L);
    lua_rawseti(L, undo, i);
  }
  lua_settop(L, undo - 1);
}

void add_sheet_faults(lua_State *L, Vm *vm, const char *root, int faults) {
  int sheets = lua_gettop(L) + 1, table = sheets + 1;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  bool has_sheets = lua_rawgetp(L, LUA_REGISTRYINDEX, &SHEETS_KEY) == LUA_TTABLE;
  for (lua_Integer i = 1; has_sheets && lua_rawgeti(L, sheets, i); i++, lua_settop(L, sheets)) {
    if (!is_faulty(L, table)) continue;
    push_view_part(L, table, SHEET_FOLDER);
    bool is_its = is_same_file(file_info(lua_tostring(L, -1)), file_info(root));
    if (!is_its && !vm->is_checking) continue;
    push_view_part(L, table, SHEET_COLUMNS);
    Revision revision = {.L = L, .vm = vm};
    if (push_revised(&revision, table, table + 2, false)) swap_changes(L, revision.changes);
    append_all(L, faults);
  }
  lua_settop(L, sheets - 1);
}

// Its arguments are those of wh.data_table, and its own upvalue is the project's folder.
static int try_sheet(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *given = check_text(L, GIVEN_PATH);
  luaL_checktype(L, DECLARATION, LUA_TTABLE);
  lua_settop(L, DECLARATION);
  lua_newtable(L);
  lua_pushvalue(L, EXTRA_UPVALUE(1));
  append(L, FOLDERS);
  Revision revision = {.L = L, .vm = vm};
  if (push_sheet_path(L, FOLDERS, given) && push_table_of_path(L, vm)) {
    push_columns(L, vm, DECLARATION, TABLE);
    push_revised(&revision, TABLE, COLUMNS, false);
  } else {
    lua_newtable(L);
  }
  return 1;
}

void push_sheet_trier(lua_State *L, Vm *vm, const char *root) {
  lua_pushstring(L, root);
  push_function(L, vm, NULL, try_sheet, 1);
}

// ---- Reloading ----

static int compare_ages(const void *a, const void *b) {
  return ((const Ref *)a)->serial < ((const Ref *)b)->serial ? -1 : 1;
}

// Fills `refs` as far as it has room, and counts.
static size_t find_managers(Engine *engine, Ref *refs, size_t room) {
  size_t count = 0;
  POOL_EACH (Object, object, &engine->objects[KIND_MANAGER]) {
    if (!object_is_live(object) || !((Manager *)object)->ran_init) continue;
    if (count < room) refs[count] = ref_to(object);
    count++;
  }
  return count;
}

// The list is made before the changes are applied, so that a lack of memory changes nothing.
static void apply_and_tell_managers(const Revision *revision) {
  Engine *engine = &revision->vm->engine;
  size_t room = find_managers(engine, NULL, 0);
  Ref *refs = lua_newuserdatauv(revision->L, room * sizeof *refs, 0);
  size_t count = find_managers(engine, refs, room);
  if (count > room) count = room;
  qsort(refs, count, sizeof *refs, compare_ages);
  swap_changes(revision->L, revision->changes);
  for (size_t i = 0; i < count; i++) {
    Object *manager = ref_get(refs[i]);
    if (manager && object_is_live(manager)) call_hook(engine, manager, ON_RELOAD, NULL);
  }
}

// The path is from the working folder, as for any reload, or else as wh.data_table would take it.
static bool push_loaded_table(lua_State *L, Vm *vm, const char *path) {
  int sheets = lua_gettop(L) + 1;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &SHEETS_KEY) == LUA_TNIL) return false;
  if (lua_getfield(L, sheets, push_real_path(L, vm, path)) != LUA_TNIL) return true;
  push_sheet_folders(L, vm);
  path = push_sheet_path(L, lua_gettop(L), path);
  return path && lua_getfield(L, sheets, push_real_path(L, vm, path)) != LUA_TNIL;
}

bool reload_sheet(lua_State *L, Vm *vm, const char *path) {
  int top = lua_gettop(L);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  bool is_sheet = push_loaded_table(L, vm, path);
  if (is_sheet) {
    int table = lua_gettop(L);
    push_view_part(L, table, SHEET_COLUMNS);
    push_view_part(L, table, SHEET_PATH);
    note_version(L, vm, lua_tostring(L, -1));
    Revision revision = {.L = L, .vm = vm};
    if (!push_revised(&revision, table, table + 1, true)) raise_faults(&revision);
    apply_and_tell_managers(&revision);
  }
  lua_settop(L, top);
  return is_sheet;
}

void open_data_tables(lua_State *L, Vm *vm) {
  set_functions(L, vm, (const luaL_Reg[]){{"data_table", data_table}, {NULL, NULL}});
}
