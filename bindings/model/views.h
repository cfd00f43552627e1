// Data tables, their rows and the lists in those rows, as the read-only tables that scripts see.
#pragma once

#include "bindings/model/vm.h"

typedef enum ViewKind { VIEW_NONE, VIEW_TABLE, VIEW_ROW, VIEW_LIST } ViewKind;

// A view's metatable holds these under integer keys.
typedef enum ViewPart {
  VIEW_MARK = 1,
  VIEW_OWNER, // a row's table, or a list's row
  VIEW_NAME,  // a table's path within its project, a row's key, or a list's column
  // Only a data table has the rest. None is ever nil, so setting one allocates nothing.
  SHEET_ORDER,     // a list of its rows
  SHEET_FOLDER,    // the real path of the folder that its name starts from
  SHEET_PATH,      // as it is shown and read
  SHEET_COLUMNS,   // see bindings/project/sheet_columns.h
  SHEET_TEXT,      // the file as it was last taken
  SHEET_RETIRED,   // key -> a row that a reload has removed, held weakly
  SHEET_DECLARER,  // the top level of the file that gave its columns, or false
  SHEET_IS_FAULTY, // `check` has let it load with faults
  SHEET_PART_COUNT = SHEET_IS_FAULTY
} ViewPart;

// Pushes a view with no contents yet. `owner` and `name` are absolute indices.
void push_view(lua_State *L, ViewKind kind, int owner, int name);

// None of these four allocates, and each needs two free stack slots.
ViewKind view_kind(lua_State *L, int index);
int push_view_part(lua_State *L, int view, ViewPart part);
// Pops the value.
void set_view_part(lua_State *L, int view, ViewPart part);
// Pushes the table that the view shows, which the caller must not change or give to a script.
int push_view_contents(lua_State *L, int view);

// Replaces a view with a plain copy of what it shows, for code that reads a table raw. Any other
// value stays.
void unwrap_view(lua_State *L, int index);
// Pushes words such as `data/items.csv:sword`, and returns them.
const char *push_view_name(lua_State *L, int view);
// A number that tells views of one VIEW_NAME apart, and is the same in every process. It allocates
// nothing, and needs three free stack slots.
uint64_t view_lineage_hash(lua_State *L, int view);

// ---- By name, for saves ----

// Pushes the registry's table under that address, which is made when a game first needs it.
void push_registry_table(lua_State *L, const void *key);
void name_data_table(lua_State *L, int table);
// Pushes the data table that has the name at that index, or nil. Where several projects have one,
// it is that of the real path `folder`, which may be NULL, and else false.
int push_data_table_named(lua_State *L, int name, const char *folder);
