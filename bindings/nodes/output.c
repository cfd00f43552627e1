// print_string, and reading the log and the screen.
#include "bindings/nodes/nodes.h"

#include <string.h>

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

// ---- Reading ----

// Making a table can run a finalizer that prints. So the core's entries are first copied into one
// string, and the tables are made from that.
typedef struct Copy {
  const char *at, *end;
} Copy;

static Copy push_copy(lua_State *L, Text *bytes) {
  size_t length = bytes->length;
  const char *first = push_text(L, bytes);
  return (Copy){first, first + length};
}

static const char *take(Copy *copy, size_t length) {
  copy->at += length;
  return copy->at - length;
}

static void set_text(lua_State *L, const char *key, Copy *copy, size_t length) {
  lua_pushlstring(L, take(copy, length + 1), length);
  lua_setfield(L, -2, key);
}

static int get_log(lua_State *L) {
  Vm *vm = vm_of(L);
  const Log *log = &check_game_record(L, vm)->log;
  size_t count = log->entries.count;
  Text bytes = {.memory = vm->engine.memory};
  for (size_t i = 0; i < count; i++) {
    const LogEntry *entry = log_entry(log, i);
    text_add_bytes(&bytes, (const char *)entry,
                   sizeof *entry + entry->source_length + entry->length + 2);
  }
  Copy copy = push_copy(L, &bytes);
  lua_createtable(L, (int)count, 0);
  for (LogEntry entry; copy.at < copy.end; append(L, lua_gettop(L) - 1)) {
    memcpy(&entry, take(&copy, sizeof entry), sizeof entry);
    lua_createtable(L, 0, 4);
    lua_pushnumber(L, entry.time);
    lua_setfield(L, -2, "time");
    lua_pushinteger(L, (lua_Integer)entry.frame);
    lua_setfield(L, -2, "frame");
    set_text(L, "source", &copy, entry.source_length);
    set_text(L, "text", &copy, entry.length);
  }
  return 1;
}

// Puts each message's colour, or false, in the list on top of the stack. Runs no finalizer.
static void list_colors(lua_State *L, Vm *vm, Game *game) {
  for (const ScreenMessage *message = log_first_message(&vm->engine, game); message;
       message = log_next_message(&game->record->log, message)) {
    if (message->color) cell_push(L, vm, message->color);
    if (!message->color) lua_pushboolean(L, false);
    append(L, lua_gettop(L) - 1);
  }
}

static void set_key(lua_State *L, Copy *copy, bool is_integer) {
  const char *key = take(copy, strlen(copy->at) + 1);
  if (!is_integer || !lua_stringtonumber(L, key)) lua_pushstring(L, key);
  lua_setfield(L, -2, "key");
}

// The list of colours becomes the list of messages.
static int get_screen_messages(lua_State *L) {
  enum { LIST = 2 };
  Vm *vm = vm_of(L);
  lua_settop(L, 1);
  lua_newtable(L);
  Game *game = (Game *)check_object(L, vm, 1, KIND_GAME);
  list_colors(L, vm, game);
  Text bytes = {.memory = vm->engine.memory};
  for (const ScreenMessage *message = log_first_message(&vm->engine, game); message;
       message = log_next_message(&game->record->log, message)) {
    text_add_bytes(&bytes, (const char *)message, sizeof *message);
    text_add_bytes(&bytes, message->text,
                   message->length + 1 + (message->key ? strlen(message->key) + 1 : 0));
  }
  Copy copy = push_copy(L, &bytes);
  for (lua_Integer i = 1; copy.at < copy.end; i++) {
    ScreenMessage message;
    memcpy(&message, take(&copy, sizeof message), sizeof message);
    lua_createtable(L, 0, 3);
    set_text(L, "text", &copy, message.length);
    if (message.key) set_key(L, &copy, message.key_is_integer);
    if (message.color) lua_rawgeti(L, LIST, i);
    if (message.color) lua_setfield(L, -2, "color");
    lua_rawseti(L, LIST, i);
  }
  lua_settop(L, LIST);
  return 1;
}

void open_output(lua_State *L, Vm *vm) {
  static const luaL_Reg METHODS[] = {
      {"get_log", get_log}, {"get_screen_messages", get_screen_messages}, {NULL, NULL}};
  add_methods(L, vm, KIND_GAME, METHODS);
  add_methods(L, vm, KIND_OBJECT, (const luaL_Reg[]){{"print_string", print_string}, {NULL, NULL}});
}
