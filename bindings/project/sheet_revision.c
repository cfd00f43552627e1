// A sheet is read twice: for its keys, and then for its cells, which may refer to any row of any
// sheet in the revision. A row or list that exists already is used again, and its new contents
// wait in the list of changes: a metatable, a key and a value for each.
#include "bindings/project/sheet_revision.h"

#include "bindings/project/sheet_columns.h"
#include "bindings/project/sheet_draft.h"

#include <errno.h>
#include <string.h>

enum { MAX_LISTED_FAULTS = 10000, LONGEST_SHOWN_CELL = 60, CHANGE_PARTS = 3 };

void push_revision(Revision *revision) {
  lua_State *L = revision->L;
  int *tables[] = {&revision->tables, &revision->drafts, &revision->changes, &revision->faults};
  luaL_checkstack(L, 3 * LUA_MINSTACK, NULL);
  for (size_t i = 0; i < COUNT_OF(tables); i++) {
    lua_newtable(L);
    *tables[i] = lua_gettop(L);
  }
  revision->fault_count = 0;
}

bool push_sheet_text(lua_State *L, Vm *vm, int table) {
  push_view_part(L, table, SHEET_PATH);
  const char *path = lua_tostring(L, -1);
  Text text = {.memory = vm->engine.memory};
  int error = file_read(path, MAX_SHEET_BYTES, &text);
  if (error) text_free(&text);
  if (error == ENOMEM) raise_memory(L);
  if (error == EFBIG) {
    lua_pushfstring(L, "%s:1: the file is larger than %d MiB, which is the limit", path,
                    MAX_SHEET_BYTES >> 20);
  } else if (error) {
    lua_pushfstring(L, "%s:1: cannot read it: %s", path, strerror(error));
  } else {
    push_text(L, &text);
  }
  lua_remove(L, -2);
  return !error;
}

// ---- Faults ----

static void add_value(Text *message, Span value) {
  size_t shown = value.length <= LONGEST_SHOWN_CELL ? value.length : LONGEST_SHOWN_CELL;
  while (shown < value.length && (value.bytes[shown] & 0xc0) == 0x80) shown--;
  text_add(message, "'");
  text_add_printable(message, value.bytes, shown, "\\n");
  text_add(message, shown < value.length ? "...' " : "' ");
}

static void report(void *user, SheetFault fault) {
  const Draft *draft = user;
  lua_State *L = draft->revision->L;
  if (++draft->revision->fault_count > MAX_LISTED_FAULTS) return;
  push_view_part(L, draft_part(draft, DRAFT_TABLE), SHEET_PATH);
  Text message = {.memory = draft->revision->vm->engine.memory};
  text_format(&message, "%s:%d: ", lua_tostring(L, -1), fault.line);
  lua_pop(L, 1);
  if (fault.place && fault.name.bytes) {
    text_format(&message, "column %d (%s): ", fault.place, fault.name.bytes);
  } else if (fault.place) {
    text_format(&message, "column %d: ", fault.place);
  } else if (fault.name.bytes) {
    text_format(&message, "column %s: ", fault.name.bytes);
  }
  if (fault.value.length) add_value(&message, fault.value);
  text_add(&message, fault.cause);
  push_text(L, &message);
  append(L, draft->revision->faults);
}

// ---- Changes ----

// Pops the new value of one of the view's parts, or with 0 its new contents.
static void change(const Revision *revision, int view, int which) {
  lua_State *L = revision->L;
  if (!lua_getmetatable(L, view)) raise_error(L, "a data table has lost a metatable");
  append(L, revision->changes);
  if (which) {
    lua_pushinteger(L, which);
  } else {
    lua_pushliteral(L, "__index");
  }
  append(L, revision->changes);
  append(L, revision->changes);
}

void swap_changes(lua_State *L, int changes) {
  lua_Integer length = (lua_Integer)lua_rawlen(L, changes);
  for (lua_Integer value = CHANGE_PARTS; value <= length; value += CHANGE_PARTS) {
    lua_rawgeti(L, changes, value - 2);
    lua_rawgeti(L, changes, value - 1);
    lua_rawgeti(L, changes, value);
    lua_pushvalue(L, -2);
    lua_rawget(L, -4);
    lua_rawseti(L, changes, value);
    lua_rawset(L, -3);
    lua_pop(L, 1);
  }
}

// No script can see a view that has none yet, so that one gets them at once.
void give_contents(const Revision *revision, int view) {
  lua_State *L = revision->L;
  bool is_new = push_view_contents(L, view) == LUA_TBOOLEAN;
  lua_pop(L, 1);
  if (is_new) {
    lua_getmetatable(L, view);
    lua_insert(L, -2);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
  } else {
    change(revision, view, 0);
  }
}

// ---- Keys ----

static void set_entry(lua_State *L, int table, int key, int value) {
  lua_pushvalue(L, key);
  lua_pushvalue(L, value);
  lua_rawset(L, table);
}

// A row that leaves may come back, as when it is cut and pasted, and is then the same row.
static void retire_lost_rows(Draft *draft, int present, int retired) {
  lua_State *L = draft->revision->L;
  int key = lua_gettop(L) + 1;
  for (lua_pushnil(L); lua_next(L, present); lua_settop(L, key)) {
    if (push_entry(L, draft_part(draft, DRAFT_ROWS), key)) continue;
    set_entry(L, retired, key, key + 1);
    draft->loses_rows = true;
  }
}

static void read_keys(Draft *draft) {
  lua_State *L = draft->revision->L;
  int table = draft_part(draft, DRAFT_TABLE), rows = draft_part(draft, DRAFT_ROWS);
  int present = lua_gettop(L) + 1, retired = present + 1, key = retired + 1;
  push_view_contents(L, table);
  push_view_part(L, table, SHEET_RETIRED);
  CsvReader reader = draft->sheet.body;
  lua_Integer count = 0;
  for (CsvCell cell; sheet_next_key(&draft->sheet, &reader, &cell); lua_settop(L, retired)) {
    push_cell_text(L, cell.text, cell.is_quoted);
    if (push_entry(L, rows, key)) {
      set_entry(L, draft_part(draft, DRAFT_REPEATS), key, key);
      draft->has_repeats = true;
      continue;
    }
    if (!push_entry(L, present, key) && !push_entry(L, retired, key)) {
      push_view(L, VIEW_ROW, table, key);
    }
    set_entry(L, rows, key, key + 1);
    lua_rawseti(L, draft_part(draft, DRAFT_ORDER), ++count);
  }
  retire_lost_rows(draft, present, retired);
  lua_settop(L, present - 1);
}

void draft_keys(Revision *revision, int table, int columns, int text) {
  lua_State *L = revision->L;
  Draft *draft = lua_newuserdatauv(L, sizeof *draft, DRAFT_PART_COUNT);
  *draft = (Draft){{.report = report, .user = draft}, revision, .base = lua_gettop(L)};
  lua_pushvalue(L, table);
  lua_pushvalue(L, columns);
  lua_pushvalue(L, text);
  draft->sheet.columns = push_sheet_columns(L, columns, &draft->sheet.column_count);
  draft->is_open = sheet_open(&draft->sheet, (Span){lua_tostring(L, text), lua_rawlen(L, text)});
  int count = draft->is_open ? draft->sheet.row_count : 0;
  lua_createtable(L, 0, count);
  lua_createtable(L, count, 0);
  lua_newtable(L);
  if (draft->is_open) read_keys(draft);
  for (int which = DRAFT_PART_COUNT; which; which--) lua_setiuservalue(L, draft->base, which);
  set_entry(L, revision->drafts, table, draft->base);
  lua_copy(L, table, -1);
  append(L, revision->tables);
}

bool draft_loses_rows(const Revision *revision, int table) {
  if (!push_entry(revision->L, revision->drafts, table)) return false;
  const Draft *draft = lua_touserdata(revision->L, -1);
  lua_pop(revision->L, 1);
  return draft->loses_rows;
}

// ---- Rows ----

// If an earlier row had the key, reports it and pushes a row that nothing keeps, so that this one's
// cells are checked too.
static bool push_repeated_row(Draft *draft, const CsvCell *cell) {
  lua_State *L = draft->revision->L;
  int key = lua_gettop(L) + 1, repeats = draft_part(draft, DRAFT_REPEATS);
  push_cell_text(L, cell->text, cell->is_quoted);
  bool is_repeated = push_entry(L, repeats, key), was_seen = is_repeated && lua_isinteger(L, -1);
  if (was_seen) {
    const char *cause =
        lua_pushfstring(L, "is repeated: it is already the key on line %I", lua_tointeger(L, -1));
    report(draft, (SheetFault){cell->line, draft->sheet.key_place, {0}, cell->text, cause});
    push_view(L, VIEW_ROW, draft_part(draft, DRAFT_TABLE), key);
    lua_replace(L, key);
  } else if (is_repeated) {
    lua_pushinteger(L, cell->line);
    set_entry(L, repeats, key, key + 2);
  }
  lua_settop(L, was_seen ? key : key - 1);
  return was_seen;
}

static void read_rows(Draft *draft) {
  lua_State *L = draft->revision->L;
  CsvReader reader = draft->sheet.body;
  lua_Integer count = 0;
  CsvCell last = {0};
  for (CsvCell key; sheet_next_row(&draft->sheet, &reader, &key); last = key, lua_pop(L, 1)) {
    if (is_formula_error(key.text)) {
      report(draft, (SheetFault){key.line, draft->sheet.key_place, {0}, key.text, FORMULA_ERROR});
    }
    if (!draft->has_repeats || !push_repeated_row(draft, &key)) {
      lua_rawgeti(L, draft_part(draft, DRAFT_ORDER), ++count);
    }
    draft_fields(draft);
  }
  sheet_check_totals(&draft->sheet, &last);
}

static void change_table(const Draft *draft) {
  static const int PARTS[][2] = {{DRAFT_ROWS, 0},
                                 {DRAFT_ORDER, SHEET_ORDER},
                                 {DRAFT_COLUMNS, SHEET_COLUMNS},
                                 {DRAFT_TEXT, SHEET_TEXT}};
  for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
    lua_pushvalue(draft->revision->L, draft_part(draft, (DraftPart)PARTS[i][0]));
    change(draft->revision, draft_part(draft, DRAFT_TABLE), PARTS[i][1]);
  }
  lua_pushboolean(draft->revision->L, draft->revision->fault_count > 0);
  change(draft->revision, draft_part(draft, DRAFT_TABLE), SHEET_IS_FAULTY);
}

bool draft_cells(Revision *revision) {
  lua_State *L = revision->L;
  int top = lua_gettop(L);
  for (lua_Integer i = 1; lua_rawgeti(L, revision->tables, i) != LUA_TNIL; i++) {
    lua_rawget(L, revision->drafts);
    Draft *draft = lua_touserdata(L, -1);
    draft->base = lua_gettop(L);
    for (int which = 1; which <= DRAFT_PART_COUNT; which++)
      lua_getiuservalue(L, draft->base, which);
    if (draft->is_open) read_rows(draft);
    change_table(draft);
    lua_settop(L, top);
  }
  if (revision->fault_count > MAX_LISTED_FAULTS) {
    lua_pushfstring(L, "and %I more faults", revision->fault_count - MAX_LISTED_FAULTS);
    append(L, revision->faults);
  }
  lua_settop(L, top);
  return !revision->fault_count;
}
