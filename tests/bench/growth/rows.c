// The growth rows of the C API: `bench_growth lua|plain SIZE [WORDS]`. programs.lua says how they
// are run. They form one story, so all of them run, and the words only pick those that are counted.
#include <lua.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <worldhost/lua.h>
#include <worldhost/tools.h>

enum { LARGEST_SIZE = 10000, NAME_SIZE = 32 };
// Both sizes of text are long enough for memcpy to use one method, whose counts can be compared.
enum { BYTES_PER_ITEM = 100 };

static wh_engine *engine;
static size_t size;
static const char *words;
static bool has_lua;

static char names[LARGEST_SIZE][NAME_SIZE], long_text[LARGEST_SIZE * BYTES_PER_ITEM + 1];
static wh_object objects[LARGEST_SIZE];
// Each index once, in an order that favours no end of a list.
static size_t scattered[LARGEST_SIZE];

static void require(bool succeeded, const char *title) {
  if (succeeded) return;
  (void)fprintf(stderr, "%s: %s\n", title, engine ? wh_error(engine) : "failed");
  exit(EXIT_FAILURE);
}

static void mark(const char *title, bool is_end) {
  static volatile double kept; // or the compiler drops the call
  if (!strstr(title, words)) return;
  kept = difftime((time_t)kept, 0);
  if (is_end) (void)printf("%s%s\n", title, has_lua ? "" : " (no Lua)");
}

// A row that counts `count` evaluations of `succeeds`, which may use the index `i`.
#define ROW(title, count, succeeds)                                                                \
  for (size_t i = (mark(title, false), 0); i < (count) || (mark(title, true), false); i++)         \
  require(succeeds, title)
#define EACH(title, succeeds) ROW(title, size, succeeds)
#define ONCE(title, succeeds) ROW(title, 1, succeeds)

static bool succeed(wh_call *call) { return call != NULL; }

static bool echo(wh_call *call) {
  wh_value value;
  return wh_argument(call, 0, WH_STRING, &value) && wh_return(call, value);
}

static void ignore_text(void *user, const char *text, size_t length) {
  (void)user, (void)text, (void)length;
}

static void ignore_answer(void *user, bool is_error, const char *text, size_t length) {
  (void)user, (void)length;
  require(!is_error, text);
}

static void ignore_change(void *user, wh_change change, const char *path, const char *error) {
  (void)user, (void)path;
  require(change != WH_FILE_FAILED, error);
}

static wh_object new_game(void) { return wh_new_game(engine, &(wh_game_options){.quiet = true}); }

// The collector is stopped, as in rows.lua.
static void open_engine(void) {
  wh_close(engine);
  engine = has_lua ? wh_open(NULL) : wh_open_without_lua(NULL);
  require(engine, "wh_open");
  if (has_lua) lua_gc(wh_lua_state(engine), LUA_GCSTOP);
}

static const wh_class_spec PAWN = {
    .name = "Pawn",
    .methods = (const wh_method[]){{"on_tick", succeed}, {"act", succeed}, {"echo", echo}, {0}},
    .properties = (const wh_property[]){{"hp", WH_INTEGER, 0, sizeof(int64_t), false}, {0}},
    .data_size = sizeof(int64_t)};

static void use_objects(wh_object game, wh_class *pawn) {
  wh_value value;
  wh_game_status status;
  EACH("wh_spawn", (objects[scattered[i]] = wh_spawn(engine, game, pawn, NULL, 0)).record);
  EACH("wh_is_valid", wh_is_valid(objects[i]));
  EACH("wh_is_a", wh_is_a(objects[i], pawn));
  EACH("wh_data", wh_data(objects[i], pawn));
  EACH("wh_name", wh_name(engine, objects[i]));
  EACH("wh_class_name", wh_class_name(engine, objects[i]));
  EACH("wh_set", wh_set(engine, objects[i], "hp", wh_integer(1)));
  EACH("wh_get", wh_get(engine, objects[i], "hp", &value));
  EACH("wh_invoke", wh_invoke(engine, objects[i], "act", NULL, 0, NULL));
  EACH("wh_invoke_as", wh_invoke_as(engine, pawn, objects[i], "act", NULL, 0, NULL));
  EACH("wh_start_task", wh_start_task(engine, objects[i], "act", NULL, 0));
  EACH("wh_world", wh_world(engine, objects[i]).record);
  EACH("wh_game", wh_game(engine, objects[i]).record);
  EACH("wh_game_status_of", wh_game_status_of(engine, game, &status));
  EACH("wh_set_paused", wh_set_paused(engine, game, i + 1 < size));
  EACH("wh_new", wh_new(engine, wh_builtin(engine, "Object"), game, NULL).record);
  ONCE("wh_actors", wh_actors(engine, game, pawn, objects, size) == size);
  ONCE("wh_step", wh_step(engine, game, 0));
  static const wh_observer OBSERVER = {.wants_names = true};
  ONCE("wh_observe", wh_observe(engine, &OBSERVER) && wh_step(engine, game, 0));
  require(wh_observe(engine, NULL), "wh_observe");
}

static void use_text(wh_object game) {
  static wh_message messages[LARGEST_SIZE];
  wh_value value = wh_nil();
  wh_log_line line = {.source = "", .text = long_text, .length = strlen(long_text)};
  wh_fault fault = {.object = "", .callback = "", .message = long_text, .traceback = long_text};
  ONCE("wh_string", (value = wh_string(long_text)).length);
  ONCE("wh_argument wh_return", wh_invoke(engine, objects[0], "echo", &value, 1, NULL));
  ONCE("wh_fail", !wh_fail(engine, "%s", long_text));
  ONCE("wh_format_line", wh_format_line(engine, &line));
  ONCE("wh_format_fault", wh_format_fault(engine, &fault));
  EACH("wh_print", wh_print(engine, game, "text", &(wh_print_options){.key = names[i]}));
  ONCE("wh_screen_messages", wh_screen_messages(engine, game, messages, size) == size);
}

static void use_callbacks(wh_object game) {
  static wh_timer timers[LARGEST_SIZE];
  wh_event event = {0};
  wh_timer_options soon = {.seconds = 1};
  static wh_event events[LARGEST_SIZE];
  EACH("wh_new_event", (event = events[i] = wh_new_event(engine, game)).record);
  EACH("wh_bind", wh_bind(engine, event, objects[i], succeed, NULL));
  ONCE("wh_broadcast", wh_broadcast(engine, event, NULL, 0));
  EACH("wh_unbind", (wh_unbind(engine, event, objects[scattered[i]]), true));
  EACH("wh_bind, one object", wh_bind(engine, event, game, succeed, names[i]));
  EACH("wh_destroy_event, made in turn",
       (wh_destroy_event(engine, wh_new_event(engine, game)), true));
  EACH("wh_destroy_event", (wh_destroy_event(engine, events[scattered[i]]), true));
  EACH("wh_set_timer", wh_set_timer(engine, game, soon, succeed, NULL, &timers[i]));
  EACH("wh_clear_timer", (wh_clear_timer(engine, timers[scattered[i]]), true));
  EACH("wh_destroy", wh_destroy(engine, objects[scattered[i]]));
  ONCE("wh_advance", wh_advance(engine, game, (double)size / 60));
}

static void use_classes(wh_object game, wh_class_spec *specs) {
  static wh_class *classes[LARGEST_SIZE];
  static wh_method nodes[LARGEST_SIZE + 1];
  wh_class *base = wh_builtin(engine, "Manager");
  for (size_t i = 0; i < size; i++) specs[i].name = names[i];
  for (size_t i = 0; i < size / 10; i++) nodes[i] = (wh_method){names[i], succeed};
  EACH("wh_extend", (classes[i] = wh_extend(engine, base, &specs[i])));
  EACH("wh_add_manager", wh_add_manager(engine, game, classes[i], NULL));
  EACH("wh_get_manager", wh_get_manager(engine, game, names[i]).record);
  for (size_t i = 0; i < size; i++) objects[i] = wh_new(engine, base, (wh_object){0}, NULL);
  EACH("wh_initialize", wh_initialize(engine, objects[i], game));
  ONCE("wh_close", (wh_close(engine), engine = NULL, true));
  open_engine();
  ONCE("wh_add_library", wh_add_library(engine, "Library", nodes, NULL));
  open_engine();
  static wh_class *levels[LARGEST_SIZE + 1];
  base = wh_builtin(engine, "World");
  for (size_t i = 0; i < size; i++) levels[i] = wh_extend(engine, base, &specs[i]);
  game = wh_new_game(engine, &(wh_game_options){.levels = levels});
  EACH("wh_open_level", wh_open_level(engine, game, names[i]) && wh_step(engine, game, 0));
}

static void list_waits(void) {
  char line[3 * NAME_SIZE + 100];
  (void)snprintf(line, sizeof line, "for i = 1, %zu do game:start_task(game.delay, i) end", size);
  require(wh_eval(engine, line, ignore_answer, NULL) == WH_EVAL_DONE, line);
  ONCE("wh_list_waits", wh_list_waits(engine, objects[0], ignore_text, NULL));
}

static void use_games(void) {
  EACH("wh_new_game", new_game().record);
  ONCE("wh_games", wh_games(engine, objects, size) == size);
  if (has_lua) {
    lua_State *L = wh_lua_state(engine);
    wh_value value;
    require(lua_checkstack(L, (int)size + LUA_MINSTACK), "lua_checkstack");
    EACH("wh_push_value", wh_push_value(engine, L, wh_object_value(objects[i])));
    EACH("wh_to_value", wh_to_value(engine, L, -1 - (int)i, &value));
    lua_pop(L, (int)size);
  }
  if (has_lua) list_waits();
  ROW("wh_quit", size / 2, wh_quit(engine, objects[scattered[i]], 0));
  ONCE("wh_reset", wh_reset(engine));
}

// Each manager has a setting, and a slip for `check`.
static void write_project(size_t count) {
  require(!mkdir("managers", S_IRWXU) && !mkdir("config", S_IRWXU), "mkdir");
  FILE *settings = fopen("config/all.ini", "w");
  for (size_t i = 0; i < count; i++) {
    char path[2 * NAME_SIZE];
    (void)snprintf(path, sizeof path, "managers/Name%zu.lua", i);
    FILE *file = fopen(path, "w");
    if (!file || !settings) abort();
    (void)fprintf(file,
                  "local C = require 'worldhost'.Manager:extend '%s' C.config = { size = 0 }\n"
                  "function C:slip() self:get_manager 'x%s' end return C",
                  names[i], names[i]);
    (void)fprintf(settings, "[%s]\nsize = 1\n", names[i]);
    require(!fclose(file), path);
  }
  require(settings && !fclose(settings), "config/all.ini");
}

static bool require_manager(size_t i) {
  char module[2 * NAME_SIZE];
  (void)snprintf(module, sizeof module, "managers.Name%zu", i);
  return wh_require_class(engine, module);
}

static void use_project(void) {
  size_t count = size / 10;
  write_project(count);
  ONCE("wh_check", wh_check(engine, ".", ignore_text, NULL) == WH_SCRIPT_FAILED);
  open_engine();
  ONCE("wh_graph", wh_graph(engine, ".", ignore_text, NULL) == WH_LOADED);
  open_engine();
  ONCE("wh_load", wh_load(engine, ".", &(wh_load_options){.no_save = true}) == WH_LOADED);
  ROW("wh_require_class", count, require_manager(i));
  ONCE("wh_reload", wh_reload(engine, "managers/Name0.lua"));
  ONCE("wh_reload_changed", wh_reload_changed(engine, ignore_change, NULL));
  ROW("wh_eval", count, wh_eval(engine, "Name0", ignore_answer, NULL) == WH_EVAL_DONE);
  ONCE("wh_complete", wh_complete(engine, "Name", ignore_text, NULL));
}

int main(int argc, char **argv) {
  size = argc >= 3 ? strtoul(argv[2], NULL, 10) : 0;
  require(size >= 10 && size <= LARGEST_SIZE, "the size");
  has_lua = !strcmp(argv[1], "lua");
  words = argc > 3 ? argv[3] : "";
  for (size_t i = 0; i < size; i++) (void)snprintf(names[i], NAME_SIZE, "Name%zu", i);
  for (size_t i = 0; i < size; i++) scattered[i] = i * 7919 % size; // a prime
  memset(long_text, 'a', size * BYTES_PER_ITEM);
  open_engine();
  wh_object game = new_game();
  use_objects(game, wh_extend(engine, wh_builtin(engine, "Actor"), &PAWN));
  use_text(game);
  use_callbacks(game);
  wh_class_spec *specs = calloc(LARGEST_SIZE, sizeof *specs);
  if (!specs) abort();
  use_classes(game, specs);
  open_engine();
  use_games();
  open_engine();
  if (has_lua) use_project();
  wh_close(engine);
  free(specs);
  return EXIT_SUCCESS;
}
