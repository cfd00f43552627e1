// Reading sheets into a revision, which changes no data table until it is applied. All indices are
// absolute, and all but the last function may raise.
#pragma once

#include "bindings/model/views.h"

// Start one as `Revision revision = {L, vm}`, and call push_revision.
typedef struct Revision {
  lua_State *L;
  Vm *vm;
  int tables;  // a list of the data tables that it reads
  int drafts;  // data table -> its draft
  int changes; // for swap_changes
  int faults;  // a list of "file:line: message"
  lua_Integer fault_count;
} Revision;

// Pushes those four tables.
void push_revision(Revision *revision);
// Pushes the text of the data table's file, or else a fault.
bool push_sheet_text(lua_State *L, Vm *vm, int table);
// Reads the keys of a sheet's text, so that the revision's other sheets can refer to them.
void draft_keys(Revision *revision, int table, int columns, int text);
// Whether that has left out a row that the data table has now.
bool draft_loses_rows(const Revision *revision, int table);
// Reads the cells of all the drafts, and says whether the revision is free of faults.
bool draft_cells(Revision *revision);

// Applies a revision's changes. A second call undoes them. It allocates nothing.
void swap_changes(lua_State *L, int changes);
