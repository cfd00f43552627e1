// What editors, consoles and profilers are made of: reload, project checks, evaluation and an
// observer. The rules of <worldhost/worldhost.h> hold here too. All but wh_observe need an engine
// with Lua, and may not be called from a callback. Text is given as the script made it, with
// nothing escaped, and lasts for the call that is given it.
#ifndef WORLDHOST_TOOLS_H
#define WORLDHOST_TOOLS_H

#include <worldhost/worldhost.h>

#ifdef __cplusplus
extern "C" {
#endif

// It must not call the engine. `text` has a NUL after its `length` bytes.
typedef void (*wh_text_sink)(void *user, const char *text, size_t length);

// ---- Reload ----

// Loads a changed file into the running games, or a new one of a project's folders. A file that
// fails changes nothing, and is not counted as an error. Errors of on_reload go to the error sink.
WH_API bool wh_reload(wh_engine *engine, const char *path);

typedef enum wh_change {
  WH_FILE_RELOADED,
  WH_FILE_ADDED,  // a new manager, level or library of a project
  WH_FILE_FAILED, // it is tried again when it next changes
} wh_change;

// It must not call the engine. `error` is NULL unless the file failed.
typedef void (*wh_change_sink)(void *user, wh_change change, const char *path, const char *error);

// Reloads each loaded file that has changed, and each new file of a project. A file is taken once
// two calls in a row find it the same, which lets its editor finish: call this about ten times a
// second. A file that has gone is left as it was loaded.
WH_API bool wh_reload_changed(wh_engine *engine, wh_change_sink report, void *user);

// ---- Projects. Both run the project's files, but start nothing. ----

// Gives each fault as "file:line: message", with no final line break. WH_SCRIPT_FAILED if there was
// one; a failure with no fault, such as WH_UNREADABLE, has its cause in wh_error.
WH_API wh_load_result wh_check(wh_engine *engine, const char *folder, wh_text_sink fault,
                               void *user);

// Gives the managers, their dependencies and their init order as one Graphviz DOT text. A project
// that could not start gives none, and its faults are in wh_error.
WH_API wh_load_result wh_graph(wh_engine *engine, const char *folder, wh_text_sink dot, void *user);

// ---- A console ----

typedef enum wh_eval_result {
  WH_EVAL_DONE,
  WH_EVAL_WAITING,    // it goes on as the game is stepped
  WH_EVAL_INCOMPLETE, // nothing ran: add a line break and more source, and call again
  WH_EVAL_FAILED,
} wh_eval_result;

// It must not call the engine. Gets a line's values as readable text, or its error.
typedef void (*wh_answer_sink)(void *user, bool is_error, const char *text, size_t length);

// Runs an expression or statements as a task of the oldest live game, if there is one. `game`,
// `self` (the same), `wh`, `tasks()` and each manager's class name are in scope, and variables that
// a line sets stay for later lines. `answer` is called at most once, perhaps in a later frame, so
// `user` must last as long as the game. No error of the line, nor of a callback that it runs before
// its first wait, goes to the error sink.
WH_API wh_eval_result wh_eval(wh_engine *engine, const char *source, wh_answer_sink answer,
                              void *user);
// Whether a line is still waiting.
WH_API bool wh_eval_is_waiting(wh_engine *engine);

// Gives one line for each callback of the game that is waiting, oldest first: whose it is, where it
// waits and for what. The arms of a wait follow it, indented.
WH_API bool wh_list_waits(wh_engine *engine, wh_object game, wh_text_sink line, void *user);

// Gives, in byte order, each whole name that could stand for the last word of `line`: `add_gold`
// for `x = Economy:ad`. That word is the letters, digits and underscores that end the line. Runs no
// script code.
WH_API bool wh_complete(wh_engine *engine, const char *line, wh_text_sink name, void *user);

// ---- os.exit ----

// Gets the status that the script gave, and returns the one to exit with.
typedef int (*wh_exit_hook)(void *user, int status);

// From now on os.exit first ends every game in order, and then calls the hook. The callbacks that
// were running never end, so an observer gets no end_call for them.
WH_API bool wh_on_exit(wh_engine *engine, wh_exit_hook hook, void *user);

// ---- Profiling ----

typedef struct wh_observed_call {
  const char *class_name;
  const char *callback; // a hook's name, "timer", "event", "task", "arm" or "close"
  const char *object;   // its name if `wants_names`, else NULL
  const char
      *function; // of a Lua timer, event, task or arm: the method's name or "file:line"; else NULL
} wh_observed_call;

// Calls nest. One that waits begins and ends once for each stretch that it runs. Any function may
// be NULL, and none may call the engine.
typedef struct wh_observer {
  void (*begin_call)(void *user, const wh_observed_call *call);
  void (*end_call)(void *user);
  void (*begin_frame)(void *user, wh_object game);
  void (*end_frame)(void *user, wh_object game);
  void *user;
  bool wants_names;
} wh_observer;

// The observer must last until the next wh_observe, or wh_close. NULL removes it. Refused inside a
// callback, so every begin has its end.
WH_API bool wh_observe(wh_engine *engine, const wh_observer *observer);

#ifdef __cplusplus
}
#endif

#endif
