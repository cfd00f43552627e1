// From a row's cells to its fields, by the declared types.
#include "bindings/persist/scalars.h"
#include "bindings/project/sheet_columns.h"
#include "bindings/project/sheet_draft.h"

// From twelve digits on, a spreadsheet saves a number as it shows it: rounded, as in 1.23457E+11.
#define FIRST_ROUNDED_INTEGER 100000000000

void push_cell_text(lua_State *L, Span text, bool is_quoted) {
  if (!is_quoted) {
    lua_pushlstring(L, text.bytes, text.length);
    return;
  }
  luaL_Buffer buffer;
  luaL_pushresultsize(&buffer, csv_unescape(text, luaL_buffinitsize(L, &buffer, text.length)));
}

// ---- Cells. Each gives NULL with the value on top of the stack, or else the cause. ----

static const char *push_number(Draft *draft, Span text, bool is_integer) {
  lua_State *L = draft->revision->L;
  const char *doubt = sheet_number_doubt(&draft->sheet, text, is_integer);
  if (doubt) return doubt;
  if (!push_typed_number(L, text, is_integer, draft->sheet.body.separator == ',' ? '.' : ',')) {
    return is_integer ? "is not an integer; save it as plain digits, with no unit or spaces"
                      : "is not a number; save it as plain digits, with no unit or spaces";
  }
  lua_Number size = lua_tonumber(L, -1);
  bool is_large = is_integer && (size >= FIRST_ROUNDED_INTEGER || size <= -FIRST_ROUNDED_INTEGER);
  for (size_t i = 1; is_large && i < text.length; i++) {
    if (text.bytes[i] >= '0' && text.bytes[i] <= '9') continue;
    return "may have been rounded; format the cell as a number with no decimals, or as text";
  }
  return NULL;
}

// Pushes the rows that the data table will have. False if it has none because it is unreadable.
static bool push_coming_rows(const Revision *revision, int table) {
  lua_State *L = revision->L;
  const Draft *draft = push_entry(L, revision->drafts, table) ? lua_touserdata(L, -1) : NULL;
  if (draft) {
    lua_getiuservalue(L, -1, DRAFT_ROWS);
    return draft->is_open;
  }
  push_view_part(L, table, SHEET_ORDER);
  push_view_part(L, table, SHEET_IS_FAULTY);
  bool is_readable = lua_rawlen(L, -2) || !lua_toboolean(L, -1);
  push_view_contents(L, table);
  return is_readable;
}

static const char *push_reference(const Draft *draft, const SheetColumn *column, Span text) {
  lua_State *L = draft->revision->L;
  push_column_part(L, draft_part(draft, DRAFT_COLUMNS), column->id, COLUMN_TARGET);
  int target = lua_gettop(L);
  bool is_readable = push_coming_rows(draft->revision, target);
  push_cell_text(L, text, column->cell.is_quoted);
  if (lua_rawget(L, -2) != LUA_TNIL || !is_readable) return NULL;
  push_view_part(L, target, SHEET_PATH);
  return lua_pushfstring(L, "is the key of no row in %s", lua_tostring(L, -1));
}

static const char *push_parsed(Draft *draft, const SheetColumn *column, CellType type, Span text) {
  lua_State *L = draft->revision->L;
  if (is_formula_error(text)) return FORMULA_ERROR;
  switch (type) {
  case CELL_STRING: push_cell_text(L, text, column->cell.is_quoted); return NULL;
  case CELL_BOOLEAN: return push_typed_boolean(L, text) ? NULL : "is not a boolean (true or false)";
  case CELL_ROW: return push_reference(draft, column, text);
  default: return push_number(draft, text, type == CELL_INTEGER);
  }
}

// ---- Fields ----

static void refuse_cell(Draft *draft, const SheetColumn *column, Span value, const char *cause) {
  if (!column->place || !draft->sheet.is_row_sound) return;
  draft->sheet.report(draft,
                      (SheetFault){column->cell.line, column->place, column->name, value, cause});
}

// A bad cell gets a value of its type, so that under `check` the script can go on to its next
// sheet.
static void push_item(Draft *draft, const SheetColumn *column, Span text) {
  lua_State *L = draft->revision->L;
  int item = lua_gettop(L) + 1;
  CellType type =
      (CellType)column_number(L, draft_part(draft, DRAFT_COLUMNS), column->id, COLUMN_TYPE);
  const char *cause = text.length || type == CELL_STRING
                          ? push_parsed(draft, column, type, text)
                          : "the cell is empty, and the column's type has no ?";
  if (cause) {
    refuse_cell(draft, column, text, cause);
    lua_pushnil(L);
    if (type == CELL_STRING) lua_pushliteral(L, "");
    if (type == CELL_INTEGER || type == CELL_FLOAT) lua_pushinteger(L, 1);
  }
  lua_copy(L, -1, item);
  lua_settop(L, item);
}

// The column's name is on top of the stack.
static void push_list(Draft *draft, const SheetColumn *column, int row) {
  lua_State *L = draft->revision->L;
  int name = lua_gettop(L), list = name + 1;
  bool has_list = push_view_contents(L, row) == LUA_TTABLE && push_entry(L, list, name) &&
                  view_kind(L, -1) == VIEW_LIST;
  if (!has_list) push_view(L, VIEW_LIST, row, name);
  lua_replace(L, list);
  lua_settop(L, list);
  int count = 0;
  Span items = column->cell.text.length ? column->cell.text : (Span){0};
  for (Span rest = items; rest.bytes; count++) sheet_next_item(&rest);
  lua_createtable(L, count, 0);
  for (int i = 1; i <= count; i++) {
    Span item = sheet_next_item(&items);
    if (!item.length) {
      refuse_cell(draft, column, column->cell.text, "has an empty item");
      continue;
    }
    push_item(draft, column, item);
    lua_rawseti(L, list + 1, i);
  }
  give_contents(draft->revision, list);
}

void draft_fields(Draft *draft) {
  lua_State *L = draft->revision->L;
  int row = lua_gettop(L), columns = draft_part(draft, DRAFT_COLUMNS);
  lua_createtable(L, 0, (int)draft->sheet.column_count + 1);
  for (size_t i = 0; i < draft->sheet.column_count; i++) {
    SheetColumn *column = &draft->sheet.columns[i];
    column->last_number = 0;
    CellShape shape = (CellShape)column_number(L, columns, column->id, COLUMN_SHAPE);
    if (shape == SHAPE_OPTIONAL && !column->cell.text.length) continue;
    push_column_part(L, columns, column->id, COLUMN_NAME);
    if (shape == SHAPE_LIST) {
      push_list(draft, column, row);
    } else {
      push_item(draft, column, column->cell.text);
      if (lua_type(L, -1) == LUA_TNUMBER) column->sum += column->last_number = lua_tonumber(L, -1);
    }
    lua_rawset(L, row + 1);
  }
  push_view_part(L, row, VIEW_NAME);
  lua_setfield(L, row + 1, "key");
  give_contents(draft->revision, row);
}
