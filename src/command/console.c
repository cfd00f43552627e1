// The prompt. libedit reads each key through us, and the game runs while no key is there, so one
// thread serves both.
#include "command/console.h"

#include "base/files.h"
#include "command/signals.h"

#include <histedit.h>
#include <lauxlib.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>
#include <worldhost/lua.h>
#include <worldhost/tools.h>

enum { HISTORY_LINES = 1000, PROMPT_WIDTH = 2 };

typedef struct Console {
  Loop *loop;
  Output *output;
  Text source; // the lines of an unfinished statement
  NameList completions;
  bool is_over;
} Console;

static void show_answer(void *user, bool is_error, const char *text, size_t length) {
  output_text(user, is_error ? stderr : stdout, text, length);
}

static void evaluate(Console *console, const char *line) {
  text_add(&console->source, line);
  wh_eval_result result =
      wh_eval(console->loop->engine, text_string(&console->source), show_answer, console->output);
  if (result != WH_EVAL_INCOMPLETE) text_clear(&console->source);
  output_flush(console->output);
}

// ---- Piped input ----

// A fast run stands still meanwhile, so that its lines always meet the same frames.
static LoopEvent await_piped_input(Loop *loop) {
  if (!loop->options->fast) return loop_turn(loop, true);
  if (signals_stop()) return LOOP_OVER;
  return has_input_within(0.1, true) ? LOOP_INPUT : LOOP_RAN;
}

static bool read_piped_line(Console *console, Text *line) {
  text_clear(line);
  for (char byte = 0; byte != '\n'; text_add_bytes(line, &byte, 1)) {
    LoopEvent event = LOOP_RAN;
    while (event == LOOP_RAN) event = await_piped_input(console->loop);
    console->is_over = event == LOOP_OVER;
    if (console->is_over) return false;
    if (read(STDIN_FILENO, &byte, 1) != 1) return line->length;
  }
  return true;
}

static void run_piped(Console *console) {
  wh_engine *engine = console->loop->engine;
  Text line = {.memory = console->output->memory};
  while (!console->is_over && read_piped_line(console, &line)) {
    evaluate(console, text_string(&line));
    while (!console->is_over && wh_eval_is_waiting(engine)) {
      console->is_over = loop_turn(console->loop, false) == LOOP_OVER;
    }
    console->is_over |= !wh_games(engine, NULL, 0);
  }
  if (console->source.length)
    output_remark(console->output, false, "the last line is unfinished", "");
  text_free(&line);
}

// ---- A terminal ----

static Console *console_of(EditLine *editor) {
  void *console = NULL;
  el_get(editor, EL_CLIENTDATA, &console);
  return console;
}

static const char *prompt(EditLine *editor) {
  return console_of(editor)->source.length ? "+ " : "> ";
}

static void note_prompt(EditLine *editor, Output *output) {
  struct winsize size = {0};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  const LineInfoW *line = el_wline(editor);
  int column = PROMPT_WIDTH + wcswidth(line->buffer, (size_t)(line->cursor - line->buffer));
  output->status_rows = size.ws_col ? column / size.ws_col : 0;
  output->status_stream = stdout;
  output->has_status_line = true;
}

// In the background the game runs on, and the terminal is left to the shell.
static bool await_foreground(Console *console) {
  while (!console->is_over && is_in_background(STDIN_FILENO)) {
    console->is_over = loop_turn(console->loop, false) == LOOP_OVER;
  }
  return !console->is_over;
}

// Unless editing is off, libedit sets the terminal's mode as it ends, which stops a background job.
static void spare_foreground_job(EditLine *editor) {
  if (is_in_background(STDIN_FILENO)) el_set(editor, EL_EDITMODE, 0);
}

// The prompt has scrolled away, and libedit must leave its mode before it will set it again.
static void retake_terminal(EditLine *editor, Console *console) {
  console->output->has_status_line = false;
  if (!await_foreground(console)) return;
  el_set(editor, EL_PREP_TERM, 0);
  el_set(editor, EL_PREP_TERM, 1);
  (void)fputs("\r\033[J", stdout);
}

// After a change the prompt is off the screen, to be drawn again at the present width.
static bool follow_terminal(EditLine *editor, Console *console) {
  TerminalChange change = signals_take_terminal_change();
  if (change == TERMINAL_UNCHANGED) return false;
  if (change == TERMINAL_RESUMED) {
    retake_terminal(editor, console);
  } else if (console->output->has_status_line) {
    note_prompt(editor, console->output); // the terminal has wrapped the line anew
    output_make_room(console->output);
  }
  el_resize(editor);
  return true;
}

static bool await_key(EditLine *editor, Console *console) {
  note_prompt(editor, console->output);
  for (bool has_key = false; !has_key && !console->is_over;) {
    LoopEvent event = loop_turn(console->loop, true);
    console->is_over = event == LOOP_OVER;
    has_key = !follow_terminal(editor, console) && event == LOOP_INPUT;
    if (console->output->has_status_line || console->is_over) continue;
    el_set(editor, EL_REFRESH);
    note_prompt(editor, console->output);
  }
  if (console->is_over) output_make_room(console->output);
  console->output->has_status_line = false;
  if (console->is_over) spare_foreground_job(editor);
  return !console->is_over;
}

static int read_key(EditLine *editor, wchar_t *key) {
  mbstate_t decoding = {0};
  for (char byte = 0; await_key(editor, console_of(editor)) && read(STDIN_FILENO, &byte, 1) == 1;) {
    size_t size = mbrtowc(key, &byte, 1, &decoding);
    if (size <= 1) return 1;
    if (size == (size_t)-1) decoding = (mbstate_t){0};
  }
  *key = L'\0';
  return 0;
}

static void add_completion(void *user, const char *name, size_t length) {
  (void)length;
  Console *console = user;
  name_list_add(console->output->memory, &console->completions, name);
}

// They are sorted, so the first and the last share what all do.
static size_t shared_length(const NameList *names) {
  const char *first = names->items[0];
  const char *last = names->items[names->count - 1];
  size_t length = 0;
  while (first[length] && first[length] == last[length]) length++;
  return length;
}

static unsigned char apply_completions(EditLine *editor, NameList *names, const char *typed) {
  static const char WORD[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  size_t length = strlen(typed);
  size_t word = 0;
  while (word < length && strchr(WORD, typed[length - 1 - word])) word++;
  if (!names->count) return CC_ERROR;
  size_t shared = shared_length(names);
  if (shared > word) {
    char *rest = strndup(names->items[0] + word, shared - word);
    if (rest) el_insertstr(editor, rest);
    free(rest);
    return CC_REFRESH;
  }
  for (size_t i = 0; i < names->count; i++) (void)printf("%s%s", i ? "  " : "\n", names->items[i]);
  (void)printf("\n");
  return CC_REDISPLAY;
}

static unsigned char complete(EditLine *editor, int key) {
  (void)key;
  Console *console = console_of(editor);
  const LineInfo *line = el_line(editor);
  Text typed = {.memory = console->output->memory};
  text_add_bytes(&typed, line->buffer, (size_t)(line->cursor - line->buffer));
  wh_complete(console->loop->engine, text_string(&typed), add_completion, console);
  unsigned char action = apply_completions(editor, &console->completions, text_string(&typed));
  name_list_free(console->output->memory, &console->completions);
  text_free(&typed);
  return action;
}

static int print_with_room(lua_State *L) {
  output_make_room(lua_touserdata(L, lua_upvalueindex(2)));
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 0);
  return 0;
}

// Lua's own print does not go through the log, and would write over the prompt.
static int wrap_print(lua_State *L) {
  lua_getglobal(L, "print");
  lua_insert(L, 1);
  lua_pushcclosure(L, print_with_room, 2);
  lua_setglobal(L, "print");
  return 0;
}

static void edit_lines(Console *console, EditLine *editor, History *lines) {
  HistEvent event;
  history(lines, &event, H_SETSIZE, HISTORY_LINES);
  history(lines, &event, H_SETUNIQUE, 1);
  el_set(editor, EL_CLIENTDATA, console);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_PROMPT, prompt);
  el_set(editor, EL_HIST, history, lines);
  el_wset(editor, EL_GETCFN, read_key);
  el_set(editor, EL_ADDFN, "complete", "Complete a name", complete);
  el_set(editor, EL_BIND, "^I", "complete", NULL);
  int count = 0;
  for (const char *line = NULL; (line = el_gets(editor, &count)) && !console->is_over;) {
    if (*line != '\n') history(lines, &event, H_ENTER, line);
    evaluate(console, line);
    if (!await_foreground(console)) break;
  }
  spare_foreground_job(editor);
  if (!console->is_over) (void)printf("\n");
}

static void run_terminal(Console *console) {
  if (!await_foreground(console)) return;
  (void)setlocale(LC_CTYPE, "");
  signals_watch_terminal();
  lua_State *L = wh_lua_state(console->loop->engine);
  lua_pushcfunction(L, wrap_print);
  lua_pushlightuserdata(L, console->output);
  if (lua_pcall(L, 1, 0, 0) != LUA_OK) lua_pop(L, 1);
  EditLine *editor = el_init("worldhost", stdin, stdout, stderr);
  History *lines = history_init();
  if (editor && lines) edit_lines(console, editor, lines);
  if (lines) history_end(lines);
  if (editor) el_end(editor);
}

// The end of the input ends the run, unless the run has an end of its own.
void console_run(Loop *loop) {
  Console console = {loop, loop->output, .source.memory = loop->output->memory};
  (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? run_terminal : run_piped)(&console);
  text_free(&console.source);
  signals_notice_hangup();
  loop->keeps_idle_games = loop->options->load.watch;
  if (!console.is_over && (loop->options->frames >= 0 || loop->options->seconds >= 0))
    loop_run(loop);
}
