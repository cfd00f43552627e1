#include "bindings/project/sheet_columns.h"

#include "bindings/model/arguments.h"
#include "bindings/model/instances.h"
#include "bindings/model/order.h"
#include "bindings/model/views.h"

#include <string.h>

static const char *const TYPE_NAMES[] = {"string", "integer", "float", "boolean", "self"};
static const char *const SHAPE_NAMES[] = {"", "?", "[]"};

static int find_name(const char *const *names, size_t count, const char *text, size_t length) {
  for (size_t i = 0; i < count; i++) {
    if (strlen(names[i]) == length && !memcmp(names[i], text, length)) return (int)i;
  }
  return -1;
}

static int find_shape(const char *text) {
  return text ? find_name(SHAPE_NAMES, COUNT_OF(SHAPE_NAMES), text, strlen(text)) : -1;
}

// Pushes the type, the shape and the target that the value at `given` stands for.
static bool push_type(lua_State *L, Vm *vm, int given, int self) {
  const char *text = to_text(L, given);
  int type = CELL_ROW, shape = SHAPE_ONE, target = given;
  if (text) {
    size_t length = strcspn(text, "?[");
    type = find_name(TYPE_NAMES, COUNT_OF(TYPE_NAMES), text, length);
    shape = find_shape(text + length);
    target = self;
  } else if (is_plain_table(L, vm, given) && lua_rawlen(L, given) == 2) {
    lua_rawgeti(L, given, 2);
    shape = find_shape(to_text(L, -1));
    lua_rawgeti(L, given, 1);
    target = lua_gettop(L);
  }
  if (type < 0 || shape < 0 || view_kind(L, target) != VIEW_TABLE) return false;
  lua_pushinteger(L, type);
  lua_pushinteger(L, shape);
  lua_pushboolean(L, false);
  if (type == CELL_ROW) lua_copy(L, target, -1);
  return true;
}

// The column's name is on top of the stack.
static void add_column(lua_State *L, Vm *vm, int declaration, int self, int columns) {
  int key = lua_gettop(L);
  const char *name = to_text(L, key);
  if (!name)
    raise_error(L, "the columns must look like { name = \"string\", price = \"integer\" }");
  if (!strcmp(name, "key")) {
    raise_error(L, "no column can be declared as key: each row has its own key under that name");
  }
  lua_pushvalue(L, key);
  lua_rawget(L, declaration);
  if (!push_type(L, vm, key + 1, self)) {
    raise_error(
        L,
        "the column %s has the type %s; a type is \"string\", \"integer\", \"float\", "
        "\"boolean\" or \"self\", which may end in ? or [], or a data table, alone or as in "
        "{ Items, \"?\" } and { Items, \"[]\" }",
        name, push_readable(L, vm, key + 1));
  }
  lua_pushvalue(L, key);
  append(L, columns);
  for (int part = COLUMN_TYPE; part <= COLUMN_PARTS; part++) {
    lua_pushvalue(L, part - COLUMN_PARTS - 1);
    append(L, columns);
  }
}

static void check_names_differ(lua_State *L, int columns) {
  size_t count = 0;
  SheetColumn *sorted = push_sheet_columns(L, columns, &count);
  const SheetColumn *twins = sheet_sort_columns(sorted, count);
  if (!twins) return;
  raise_error(L, "the columns %s and %s would match the same header", twins[0].name.bytes,
              twins[1].name.bytes);
}

void push_columns(lua_State *L, Vm *vm, int declaration, int self) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  int columns = lua_gettop(L);
  lua_Integer count = push_ordered_keys(L, vm, declaration);
  for (lua_Integer i = 1; i <= count; i++, lua_settop(L, columns + 1)) {
    lua_rawgeti(L, columns + 1, i);
    add_column(L, vm, declaration, self, columns);
  }
  check_names_differ(L, columns);
  lua_settop(L, columns);
}

bool are_same_columns(lua_State *L, int a, int b) {
  lua_Integer length = (lua_Integer)lua_rawlen(L, a);
  bool are_same = length == (lua_Integer)lua_rawlen(L, b);
  for (lua_Integer i = 1; are_same && i <= length; i++, lua_pop(L, 2)) {
    lua_rawgeti(L, a, i);
    lua_rawgeti(L, b, i);
    are_same = lua_rawequal(L, -1, -2);
  }
  return are_same;
}

static int count_columns(lua_State *L, int columns) {
  return (int)(lua_rawlen(L, columns) / COLUMN_PARTS);
}

bool columns_refer_to(lua_State *L, int columns, int table) {
  bool refers = false;
  for (int id = count_columns(L, columns) - 1; id >= 0 && !refers; id--, lua_pop(L, 1)) {
    push_column_part(L, columns, id, COLUMN_TARGET);
    refers = lua_rawequal(L, -1, table);
  }
  return refers;
}

SheetColumn *push_sheet_columns(lua_State *L, int columns, size_t *count) {
  *count = (size_t)count_columns(L, columns);
  SheetColumn *items = lua_newuserdatauv(L, *count * sizeof *items, 0);
  for (int id = 0; id < (int)*count; id++, lua_pop(L, 1)) {
    items[id] = (SheetColumn){.id = id};
    items[id].holds_floats = column_number(L, columns, id, COLUMN_TYPE) == CELL_FLOAT;
    push_column_part(L, columns, id, COLUMN_NAME);
    items[id].name.bytes = lua_tolstring(L, -1, &items[id].name.length);
  }
  return items;
}
