// wh_eval and wh_complete: a line of Lua beside the running game.
#include "bindings/embed/embed.h"
#include "bindings/model/order.h"

#include <ctype.h>
#include <string.h>

typedef struct Line {
  wh_answer_sink answer;
  void *user;
  const char *source;
  wh_eval_result result;
} Line;

static Game *oldest_game(Vm *vm) {
  LIST_EACH (link, &vm->engine.games) {
    Game *game = CONTAINER_OF(link, Game, link);
    if (game_is_live(game)) return game;
  }
  return NULL;
}

// ---- The names in scope ----

static int give_text(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  return 1;
}

// A string would be shown in quotes, so the tree is a value that shows as its text.
static int list_tasks(lua_State *L) {
  Vm *vm = open_vm_of(L);
  lua_settop(L, 0);
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  if (oldest_game(vm)) push_wait_lines(L, vm, oldest_game(vm));
  if (lua_gettop(L) < 3 || !*push_lines(L, -1)) lua_pushliteral(L, "nothing is waiting");
  lua_pushcclosure(L, give_text, 1);
  lua_setfield(L, 2, "__tostring");
  lua_settop(L, 2);
  lua_setmetatable(L, 1);
  return 1;
}

// Pushes a table of `wh`, `game`, `self`, `tasks` and perhaps the managers.
static void push_game_names(lua_State *L, Vm *vm, bool with_managers) {
  lua_newtable(L);
  int names = lua_gettop(L);
  if (with_managers && oldest_game(vm)) push_managers(L, vm, oldest_game(vm));
  for (lua_Integer i = 1; lua_gettop(L) > names && lua_rawgeti(L, names + 1, i); i++) {
    lua_setfield(L, names, class_of_instance(L, vm, -1)->name->text);
  }
  lua_settop(L, names);
  Game *game = oldest_game(vm);
  push_object(L, vm, game ? &game->object : NULL);
  lua_pushvalue(L, -1);
  lua_setfield(L, names, "game");
  lua_setfield(L, names, "self");
  vm_push(L, vm, TABLE_MODULE);
  lua_setfield(L, names, "wh");
  push_function(L, vm, "tasks", list_tasks, 0);
  lua_setfield(L, names, "tasks");
}

// The manager whose own class has that name.
static const Object *manager_named(Vm *vm, const char *text) {
  const Game *game = oldest_game(vm);
  Name *name = game && text ? name_find(&vm->engine, text) : NULL;
  size_t place = name ? roster_find(&game->roster, (Dependency){.name = name}, true) : ROSTER_NONE;
  const RosterEntry *entry =
      name && place < game->roster.entries.count ? &game->roster.entries.items[place] : NULL;
  return entry && entry->cls->name == name ? valid_object(entry->manager) : NULL;
}

static int look_up_name(lua_State *L) {
  lua_settop(L, 2);
  Vm *vm = open_vm_of(L);
  push_game_names(L, vm, false);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, 3) != LUA_TNIL) return 1;
  push_object(L, vm, manager_named(vm, to_text(L, 2)));
  if (!lua_isnil(L, -1)) return 1;
  lua_pushglobaltable(L);
  lua_pushvalue(L, 2);
  lua_gettable(L, -2);
  return 1;
}

static void push_environment(lua_State *L, Vm *vm) {
  vm_push(L, vm, TABLE_CONSOLE);
  lua_createtable(L, 0, 1);
  push_function(L, vm, NULL, look_up_name, 0);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
}

// ---- Evaluating ----

static int show_values(lua_State *L) {
  int count = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushliteral(L, "");
  for (int i = 1; i <= count; i++) {
    lua_pushstring(L, i > 1 ? "\t" : "");
    push_readable(L, vm_of(L), i);
    lua_concat(L, 3);
  }
  return 1;
}

// The stack holds what the line returned, or its error. The Line is an upvalue.
static int finish_line(lua_State *L, int status, lua_KContext context) {
  (void)context;
  Line *line = lua_touserdata(L, EXTRA_UPVALUE(1));
  bool has_failed = status != LUA_OK && status != LUA_YIELD;
  if (!has_failed && lua_gettop(L)) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    push_function(L, vm_of(L), NULL, show_values, 0);
    lua_insert(L, 1);
    has_failed = lua_pcall(L, lua_gettop(L) - 1, 1, 0) != LUA_OK;
  }
  line->result = has_failed ? WH_EVAL_FAILED : WH_EVAL_DONE;
  if (!lua_gettop(L)) return 0;
  const char *text = push_error_text(L, -1);
  line->answer(line->user, has_failed, text, lua_rawlen(L, -1));
  return 0;
}

static int run_line(lua_State *L) {
  lua_settop(L, 0);
  lua_pushvalue(L, EXTRA_UPVALUE(2));
  return finish_line(L, lua_pcallk(L, 0, LUA_MULTRET, 0, 0, finish_line), 0);
}

static bool compile(lua_State *L, Line *line) {
  const char *expression = lua_pushfstring(L, "return %s", line->source);
  if (luaL_loadbufferx(L, expression, strlen(expression), "=console", "t") == LUA_OK) return true;
  if (luaL_loadbufferx(L, line->source, strlen(line->source), "=console", "t") == LUA_OK)
    return true;
  const char *message = lua_tostring(L, -1);
  size_t length = strlen(message);
  bool is_incomplete = length >= 5 && !strcmp(message + length - 5, "<eof>");
  line->result = is_incomplete ? WH_EVAL_INCOMPLETE : WH_EVAL_FAILED;
  if (!is_incomplete) line->answer(line->user, true, message, length);
  return false;
}

static int evaluate(lua_State *L) {
  Vm *vm = vm_of(L);
  Line *line = lua_touserdata(L, 1);
  if (!compile(L, line)) return 0;
  push_environment(L, vm);
  lua_setupvalue(L, -2, 1);
  Line *kept = lua_newuserdatauv(L, sizeof *kept, 0);
  *kept = (Line){line->answer, line->user, .result = WH_EVAL_WAITING};
  lua_pushvalue(L, -1);
  lua_pushvalue(L, -3);
  push_function(L, vm, NULL, run_line, 2);
  Game *game = oldest_game(vm);
  if (!game) {
    lua_call(L, 0, 0);
  } else if (!task_start(&vm->engine, &game->object, &(Arguments){.values = L, .count = 1}, 0,
                         &vm->console_task)) {
    raise_failure(L, vm);
  }
  bool is_cut_short = kept->result == WH_EVAL_WAITING && !task_is_running(vm->console_task);
  line->result = is_cut_short ? WH_EVAL_DONE : kept->result;
  return 0;
}

wh_eval_result wh_eval(wh_engine *engine, const char *source, wh_answer_sink answer, void *user) {
  Vm *vm = embed_vm(engine);
  if (!vm) return WH_EVAL_FAILED;
  Line line = {answer, user, source, WH_EVAL_FAILED};
  engine_enter(engine, CALLER_SCRIPT);
  if (!vm_protect(vm, evaluate, &line)) engine_report_failure(engine, NULL, CALL_TASK);
  if (!engine_leave(engine)) return line.result;
  Text errors = {.memory = engine->memory};
  engine_take_errors(engine, &errors);
  answer(user, true, text_string(&errors), strlen(text_string(&errors)));
  text_free(&errors);
  return WH_EVAL_FAILED;
}

bool wh_eval_is_waiting(wh_engine *engine) {
  const Vm *vm = embed_vm(engine);
  return vm && task_is_running(vm->console_task);
}

typedef struct WaitListing {
  wh_object game;
  wh_text_sink line;
  void *user;
} WaitListing;

static int list_waits(lua_State *L) {
  Vm *vm = vm_of(L);
  const WaitListing *listing = lua_touserdata(L, 1);
  Game *game = (Game *)api_object(&vm->engine, listing->game, KIND_GAME);
  if (!game) raise_failure(L, vm);
  push_wait_lines(L, vm, game);
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++, lua_pop(L, 1))
    listing->line(listing->user, lua_tostring(L, -1), lua_rawlen(L, -1));
  return 0;
}

bool wh_list_waits(wh_engine *engine, wh_object game, wh_text_sink line, void *user) {
  return embed_run(engine, list_waits, &(WaitListing){game, line, user});
}

// ---- Completing ----

typedef struct Completion {
  const char *line;
  wh_text_sink name;
  void *user;
} Completion;

enum { MAX_INHERITED_TABLES = 8 };

static size_t word_start(const char *line, size_t end) {
  while (end && (isalnum((unsigned char)line[end - 1]) || line[end - 1] == '_')) end--;
  return end;
}

// Replaces the value on top with a list of the tables that its fields come from. Runs no script.
static void list_sources(lua_State *L, Vm *vm) {
  int list = lua_gettop(L);
  lua_newtable(L);
  lua_insert(L, list);
  for (int i = 0; i < MAX_INHERITED_TABLES; i++) {
    const Class *cls = class_of_instance(L, vm, -1);
    int value = lua_gettop(L);
    if (lua_istable(L, value)) lua_pushvalue(L, value);
    if (lua_istable(L, value)) append(L, list);
    if (cls) push_class_part(L, vm, cls, CLASS_MEMBERS);
    if (!cls && luaL_getmetafield(L, value, "__index") != LUA_TTABLE) break;
  }
  lua_settop(L, list);
}

// Pushes the tables in which the word that starts there is looked up.
static void push_sources(lua_State *L, Vm *vm, const char *line, size_t start, int depth) {
  if (!start || !strchr(".:", line[start - 1]) || depth == MAX_INHERITED_TABLES) {
    lua_newtable(L);
    vm_push(L, vm, TABLE_CONSOLE);
    push_game_names(L, vm, true);
    lua_pushglobaltable(L);
    for (int i = 3; i >= 1; i--) lua_rawseti(L, -1 - i, i);
    return;
  }
  size_t owner = word_start(line, start - 1);
  push_sources(L, vm, line, owner, depth + 1);
  int sources = lua_gettop(L);
  for (lua_Integer i = 1; lua_rawgeti(L, sources, i) != LUA_TNIL; i++) {
    lua_pushlstring(L, line + owner, start - 1 - owner);
    if (lua_rawget(L, -2) != LUA_TNIL) break;
    lua_settop(L, sources);
  }
  lua_replace(L, sources);
  lua_settop(L, sources);
  list_sources(L, vm);
}

static int complete(lua_State *L) {
  enum { SOURCES = 2, NAMES, SOURCE };
  const Completion *completion = lua_touserdata(L, 1);
  const char *line = completion->line;
  size_t start = word_start(line, strlen(line));
  bool wants_methods = start && line[start - 1] == ':';
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  push_sources(L, vm_of(L), line, start, 0);
  lua_newtable(L);
  for (lua_Integer i = 1; lua_rawgeti(L, SOURCES, i) != LUA_TNIL; i++) {
    for (lua_pushnil(L); lua_next(L, SOURCE); lua_settop(L, SOURCE + 1)) {
      const char *name = to_text(L, -2);
      if (!name || strncmp(name, line + start, strlen(line + start)) != 0) continue;
      if (!strncmp(name, "__", 2) || (wants_methods && !lua_isfunction(L, -1))) continue;
      lua_setfield(L, NAMES, name);
    }
    lua_settop(L, NAMES);
  }
  push_ordered_keys(L, vm_of(L), NAMES);
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    completion->name(completion->user, lua_tostring(L, -1), lua_rawlen(L, -1));
  }
  return 0;
}

bool wh_complete(wh_engine *engine, const char *line, wh_text_sink name, void *user) {
  return embed_run(engine, complete, &(Completion){line, name, user});
}
