// One sheet of a revision: what sheet_revision.c and sheet_fields.c share.
#pragma once

#include "bindings/project/sheet_revision.h"
#include "store/sheet.h"

#define FORMULA_ERROR "is the error of a formula"

// A draft's user values. While it is being read, they lie on the stack in this order.
typedef enum DraftPart {
  DRAFT_TABLE = 1,
  DRAFT_COLUMNS,
  DRAFT_TEXT,
  DRAFT_SHEET_COLUMNS,
  DRAFT_ROWS,    // key -> row
  DRAFT_ORDER,   // a list of the rows
  DRAFT_REPEATS, // a key that is repeated -> its first line
  DRAFT_PART_COUNT = DRAFT_REPEATS
} DraftPart;

typedef struct Draft {
  Sheet sheet;
  Revision *revision;
  int base; // the index of its user values, less 1
  bool is_open, has_repeats, loses_rows;
} Draft;

static inline int draft_part(const Draft *draft, DraftPart which) {
  return draft->base + (int)which;
}

// Pushes table[key] and gives true, or pushes nothing.
static inline bool push_entry(lua_State *L, int table, int key) {
  lua_pushvalue(L, key);
  if (lua_rawget(L, table) != LUA_TNIL) return true;
  lua_pop(L, 1);
  return false;
}

void push_cell_text(lua_State *L, Span text, bool is_quoted);
// Gives the row on top of the stack the latest cells of the sheet.
void draft_fields(Draft *draft);
// Pops the contents that a row or list is to have.
void give_contents(const Revision *revision, int view);
