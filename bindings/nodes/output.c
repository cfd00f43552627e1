// print_string, and reading the log and the screen.
#include "bindings/nodes/nodes.h"

// Leaves the key and the colour on the stack, and gives the colour's index, or 0.
static int read_print_options(lua_State *L, int options, Print *print) {
  static const char *const KEYS[] = {"screen", "log", "duration", "color", "key", NULL};
  if (!check_options(L, options, KEYS)) return 0;
  print->to_screen = boolean_option(L, options, "screen", true);
  print->to_log = boolean_option(L, options, "log", true);
  if (push_option(L, options, "duration", LUA_TNUMBER)) print->duration = lua_tonumber(L, -1);
  if (lua_getfield(L, options, "key") != LUA_TNIL) {
    print->key_is_integer = lua_isinteger(L, -1);
    print->key = print->key_is_integer ? lua_tostring(L, -1) : to_text(L, -1);
    if (!print->key) raise_error(L, "the option key must be a name or an integer");
  }
  int type = lua_getfield(L, options, "color");
  if (type == LUA_TNIL) return 0;
  if (type != LUA_TSTRING && type != LUA_TNUMBER && type != LUA_TTABLE) {
    raise_error(L, "the option color must be a string, a number or a table, not a %s",
                luaL_typename(L, -1));
  }
  return lua_gettop(L);
}

static int print_string(lua_State *L) {
  Vm *vm = vm_of(L);
  check_object(L, vm, 1, KIND_OBJECT);
  Print print = {"Hello", sizeof "Hello" - 1, true, true, .duration = DEFAULT_SCREEN_SECONDS};
  bool has_value = lua_gettop(L) > 1 && (lua_gettop(L) == 2 || !lua_isnil(L, 2));
  lua_settop(L, 3);
  int color = read_print_options(L, 3, &print);
  if (has_value) print.text = luaL_tolstring(L, 2, &print.length);
  Object *self = NULL;
  Game *game = check_world(L, vm, &self)->game;
  if (color) print.color = cell_hold(L, vm, color);
  if (!log_print(&vm->engine, game, self, &print)) raise_failure(L, vm);
  return 0;
}

// ---- Reading. A finalizer could print meanwhile, so both lists are read with the collector off.
// ----

static int list_log(lua_State *L) {
  const Log *log = lua_touserdata(L, 1);
  lua_createtable(L, (int)log->entries.count, 0);
  for (size_t i = 0; i < log->entries.count; i++) {
    const LogEntry *entry = log_entry(log, i);
    lua_createtable(L, 0, 4);
    lua_pushnumber(L, entry->time);
    lua_setfield(L, -2, "time");
    lua_pushinteger(L, (lua_Integer)entry->frame);
    lua_setfield(L, -2, "frame");
    lua_pushlstring(L, entry->bytes, entry->source_length);
    lua_setfield(L, -2, "source");
    lua_pushlstring(L, log_entry_text(entry), entry->length);
    lua_setfield(L, -2, "text");
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static void push_message(lua_State *L, Vm *vm, const ScreenMessage *message) {
  lua_createtable(L, 0, 3);
  lua_pushlstring(L, message->text, message->length);
  lua_setfield(L, -2, "text");
  if (message->color) {
    cell_push(L, vm, message->color);
    lua_setfield(L, -2, "color");
  }
  if (!message->key) return;
  if (!message->key_is_integer || !lua_stringtonumber(L, message->key)) {
    lua_pushstring(L, message->key);
  }
  lua_setfield(L, -2, "key");
}

static int list_screen(lua_State *L) {
  Game *game = lua_touserdata(L, 1);
  Vm *vm = lua_touserdata(L, 2);
  lua_newtable(L);
  lua_Integer count = 0;
  for (const ScreenMessage *message = log_first_message(&vm->engine, game); message;
       message = log_next_message(&game->record->log, message)) {
    push_message(L, vm, message);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

static int get_log(lua_State *L) {
  Vm *vm = vm_of(L);
  return call_without_collector(L, vm, list_log, &check_game_record(L, vm)->log);
}

static int get_screen_messages(lua_State *L) {
  Vm *vm = vm_of(L);
  return call_without_collector(L, vm, list_screen, check_object(L, vm, 1, KIND_GAME));
}

void open_output(lua_State *L, Vm *vm) {
  static const luaL_Reg METHODS[] = {
      {"get_log", get_log}, {"get_screen_messages", get_screen_messages}, {NULL, NULL}};
  add_methods(L, vm, KIND_GAME, METHODS);
  add_methods(L, vm, KIND_OBJECT, (const luaL_Reg[]){{"print_string", print_string}, {NULL, NULL}});
}
