// A data table's declared columns, as a flat list with COLUMN_PARTS items for each, in the order of
// their names. So two declarations mean the same when their lists are equal item by item.
#pragma once

#include "bindings/model/vm.h"
#include "store/sheet.h"

typedef enum CellType { CELL_STRING, CELL_INTEGER, CELL_FLOAT, CELL_BOOLEAN, CELL_ROW } CellType;
typedef enum CellShape { SHAPE_ONE, SHAPE_OPTIONAL, SHAPE_LIST } CellShape;

typedef enum ColumnPart {
  COLUMN_NAME = 1,
  COLUMN_TYPE,
  COLUMN_SHAPE,
  COLUMN_TARGET, // the data table that its cells refer to, or false
  COLUMN_PARTS = COLUMN_TARGET
} ColumnPart;

// All indices are absolute.
// Pushes the list for what a script gave to wh.data_table. `self` is the data table. May raise.
void push_columns(lua_State *L, Vm *vm, int declaration, int self);
bool are_same_columns(lua_State *L, int a, int b);
bool columns_refer_to(lua_State *L, int columns, int table);
// Pushes a userdata with the columns as the reader needs them. Their ids count from 0.
SheetColumn *push_sheet_columns(lua_State *L, int columns, size_t *count);

static inline int push_column_part(lua_State *L, int columns, int id, ColumnPart part) {
  return lua_rawgeti(L, columns, (lua_Integer)id * COLUMN_PARTS + part);
}

static inline int column_number(lua_State *L, int columns, int id, ColumnPart part) {
  push_column_part(L, columns, id, part);
  int number = (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return number;
}
