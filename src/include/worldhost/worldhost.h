// worldhost's C API. docs/embedding.md is the guide.
//
// Threads: an engine is used by one thread at a time. Engines share nothing.
// Errors: a function that returns false, NULL or a null handle leaves the cause in wh_error. An
//   error in a callback stops nothing else, and goes to the error sink.
// Lifetimes: what you pass is only read during the call, unless its comment says otherwise. A
//   string that you get back belongs to the engine and lasts through your next call on that engine,
//   whatever callbacks run meanwhile. So it can be that call's argument.
// Pointers may be NULL only where a comment says so. A zeroed options struct gives the defaults.
#ifndef WORLDHOST_WORLDHOST_H
#define WORLDHOST_WORLDHOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WH_VERSION "0.2.0"

#define WH_API __attribute__((visibility("default")))
#define WH_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wh_engine wh_engine;
// A class that C has been given lasts as long as its engine.
typedef struct wh_class wh_class;

// Handles are weak and own nothing: copy or drop them freely. A zeroed one is null. One that has
// ended is safe to use until its engine closes, and never comes to stand for something else.
typedef struct wh_object {
  void *record;
  uint64_t serial;
} wh_object;

typedef struct wh_event {
  void *record;
  uint64_t serial;
} wh_event;

typedef struct wh_timer {
  void *record;
  uint64_t serial;
} wh_timer;

// ---- Engines ----

typedef enum wh_log_level { WH_LOG_INFO, WH_LOG_WARNING } wh_log_level;

typedef struct wh_log_line {
  wh_log_level level;
  double time; // the game's uptime
  uint64_t frame;
  const char *source; // the object's name
  const char *text;   // as the script gave it: any bytes, with nothing escaped
  size_t length;
  const char *game; // its name, or "" outside any game
  bool shows_game;  // it was given a name, which the text form shows
} wh_log_line;

typedef struct wh_fault {
  const char *object, *callback; // "" where there is none
  const char *message, *traceback;
  bool is_out_of_memory;
  const char *game; // these four are as in a log line
  bool shows_game;
  double time;
  uint64_t frame;
  int64_t seed;
} wh_fault;

typedef struct wh_config {
  // As lua_Alloc: a new size of 0 frees. It may refuse to grow a block, by returning NULL.
  void *(*allocate)(void *user, void *block, size_t old_size, size_t new_size);
  size_t memory_limit; // in bytes, for the core and Lua together; 0 for none
  // The sinks. What they get lasts for the call, and they must not call the engine. Without them,
  // lines go to standard output, and warnings and errors to standard error.
  void (*log)(void *user, const wh_log_line *line);
  void (*error)(void *user, const wh_fault *fault);
  void *user;            // for those three; it must outlive the engine
  bool track_coroutines; // lets wh_interrupt reach a loop in a script's own coroutine
  bool keep_lua_order;   // leaves Lua's own pairs and table.sort, whose orders differ between runs
} wh_config;

// An engine on a new Lua state with the standard libraries, or one with no Lua, which runs C
// classes alone. `config` may be NULL. NULL when memory is refused. You own it until wh_close.
WH_API wh_engine *wh_open(const wh_config *config);
WH_API wh_engine *wh_open_without_lua(const wh_config *config);
// Does wh_reset, then frees the engine. Never call it from a callback. NULL is allowed.
WH_API void wh_close(wh_engine *engine);
// Ends every game and world in order.
WH_API bool wh_reset(wh_engine *engine);

// Why the latest call failed. Never NULL.
WH_API const char *wh_error(const wh_engine *engine);
// Sets wh_error and returns false: `return wh_fail(call->engine, "no such door");`
WH_API WH_PRINTF(2) bool wh_fail(wh_engine *engine, const char *format, ...);

// The text that is written when there is no sink, with its line break and with control characters
// escaped. A sink may call these two.
WH_API const char *wh_format_line(wh_engine *engine, const wh_log_line *line);
WH_API const char *wh_format_fault(wh_engine *engine, const wh_fault *fault);

typedef struct wh_engine_status {
  int quit_code;      // the latest nonzero one of any game
  size_t errors;      // how many have gone to the error sink
  size_t memory_used; // in bytes
  size_t memory_refusals;
} wh_engine_status;

WH_API wh_engine_status wh_engine_status_of(const wh_engine *engine);

// ---- Interruption, for engines with Lua ----
// These are async-signal-safe. Call them from a signal handler on the engine's own thread.

// Stops the Lua callback that is running, if any. It is reported as an error, and the game goes on.
WH_API void wh_interrupt(wh_engine *engine);
// While this is on, a script's top level fails at its next instruction and every `advance` returns
// after its frame. Callbacks run on. Turn it off once wh_load has returned.
WH_API void wh_interrupt_load(wh_engine *engine, bool interrupted);

typedef enum wh_watchdog {
  WH_WATCHDOG_CALM,
  WH_WATCHDOG_STOPPING, // a callback is overdue, and has been interrupted
  WH_WATCHDOG_STUCK,    // it has run as long again (1 s at least) in code that cannot be stopped
} wh_watchdog;

// Call it every `tick_seconds`. It interrupts a callback that has run for `limit_seconds` with no
// wait.
WH_API wh_watchdog wh_watchdog_tick(wh_engine *engine, double tick_seconds, double limit_seconds);

typedef struct wh_callback_names {
  const char *class_name, *callback, *file; // "" where there is none
} wh_callback_names;

// The innermost callback, for the last words of a process that is stuck.
WH_API wh_callback_names wh_running_callback(const wh_engine *engine);

// ---- Values ----

typedef enum wh_type {
  WH_NIL,
  WH_BOOLEAN,
  WH_INTEGER,
  WH_NUMBER,
  WH_STRING,
  WH_OBJECT,
  WH_EVENT,
  WH_CLASS,
  WH_OTHER, // a Lua value with no C form, such as a table; see <worldhost/lua.h>
} wh_type;

// Owns nothing. A string from the engine may hold NULs, and has one after its `length` bytes.
typedef struct wh_value {
  wh_type type;
  size_t length;
  union {
    bool boolean;
    int64_t integer;
    double number;
    const char *string;
    wh_object object;
    wh_event event;
    wh_class *cls;
  };
} wh_value;

WH_API wh_value wh_nil(void);
WH_API wh_value wh_boolean(bool boolean);
WH_API wh_value wh_integer(int64_t integer);
WH_API wh_value wh_number(double number);
WH_API wh_value wh_string(const char *string); // not copied; NULL gives nil
WH_API wh_value wh_object_value(wh_object object);
WH_API wh_value wh_event_value(wh_event event);
WH_API wh_value wh_class_value(wh_class *cls);

// ---- C functions and classes ----

// All of it lasts until the function returns.
typedef struct wh_call {
  wh_engine *engine;
  wh_object self;
  void *data; // self's instance data, or NULL
  void *user; // as given with the class, library, timer or binding
  const wh_value *args;
  size_t count;
  wh_value result; // set it with wh_return
} wh_call;

// A hook, method, node, timer or listener. It returns false to raise wh_error, and cannot wait. No
// longjmp or C++ exception may leave it, and none passes through it.
typedef bool (*wh_function)(wh_call *call);

// Reads the argument at `index`, from 0, or fails. Integers and whole numbers convert.
WH_API bool wh_argument(const wh_call *call, size_t index, wh_type type, wh_value *value);
// Copies the value: `return wh_return(call, wh_string(buffer));`
WH_API bool wh_return(wh_call *call, wh_value value);

// Lists of these two end with a zeroed entry. A hook is a method with the hook's name.
typedef struct wh_method {
  const char *name;
  wh_function function;
} wh_method;

// A member of the instance data that scripts see as a field: a bool, an int32_t or int64_t, a float
// or double, a char array, a wh_object or a wh_event.
typedef struct wh_property {
  const char *name;
  wh_type type;
  size_t offset, size;
  bool read_only; // to scripts and wh_set
} wh_property;

#define WH_PROPERTY(Data, member, type)                                                            \
  { #member, type, offsetof(Data, member), sizeof(((Data *)0)->member), false }
#define WH_READ_ONLY(Data, member, type)                                                           \
  { #member, type, offsetof(Data, member), sizeof(((Data *)0)->member), true }

// Only `name` is required.
typedef struct wh_class_spec {
  const char *name;
  const wh_method *methods;
  const wh_property *properties;
  size_t data_size;         // aligned to 8 bytes; it starts with the data of a C parent
  const void *initial_data; // `data_size` bytes, the parent's part included; else zeroes
  // Runs once for each instance, however it ends, before the parent's. It must not call the engine.
  void (*release)(void *data, void *user);
  void *user;
  const char *const *depends_on; // a manager's: class names, ending with NULL
  bool world_scoped;             // a manager's
  double tick_interval;
  bool tick_when_paused;
  bool properties_are_state; // they are all of an instance's state, so a checkpoint may save it
} wh_class_spec;

// "Object", "Manager", "GameInstance", "World", "Actor" or "ActorComponent".
WH_API wh_class *wh_builtin(wh_engine *engine, const char *name);
// The spec and all that it points to must outlive the engine, and may serve many engines. Scripts
// get the class with `require "<name>"`.
WH_API wh_class *wh_extend(wh_engine *engine, wh_class *parent, const wh_class_spec *spec);
// The class that a Lua module returns.
WH_API wh_class *wh_require_class(wh_engine *engine, const char *module);
// Makes each function a node of every object, with the world check done for it. `name`, `nodes` and
// `user` must outlive the engine.
WH_API bool wh_add_library(wh_engine *engine, const char *name, const wh_method *nodes, void *user);

// ---- Games ----

typedef struct wh_load_options {
  const char *const *args; // the script's `...` and `arg`; each list ends with NULL, or is NULL
  const char *const *only; // names of managers
  const char *const *set;  // "Class.key=value"
  const char *level;
  const char *save_dir; // default: saved/ beside the script or in the project
  bool no_save;         // keeps saves in memory
  double fps;           // default 60
  int64_t seed;
  bool watch; // reloads will follow, so even the largest modules prepare for them
} wh_load_options;

typedef enum wh_load_result { WH_LOADED, WH_UNREADABLE, WH_SCRIPT_FAILED } wh_load_result;

// Runs a script or a project folder as the command does, up to the first frame. wh_games then lists
// what it started. `options` may be NULL. Any result but WH_LOADED leaves its cause in wh_error.
WH_API wh_load_result wh_load(wh_engine *engine, const char *path, const wh_load_options *options);

typedef struct wh_game_options {
  wh_class *cls;             // default GameInstance
  wh_class *const *managers; // each list ends with NULL, or is NULL
  wh_class *const *levels;
  const char *level;    // the name of the first one
  const char *save_dir; // default: saves stay in memory
  double fps;           // default 60
  int64_t seed;
  bool quiet;
  const char *name; // shown in its log lines and errors
} wh_game_options;

// Makes and starts a game, which lasts until it quits or is destroyed. If an on_init waits, the
// start goes on as the game is stepped. `options` may be NULL.
WH_API wh_object wh_new_game(wh_engine *engine, const wh_game_options *options);

// A function that fills a list writes at most `capacity` items and returns how many there are; the
// list may be NULL when `capacity` is 0. One that fails returns 0 with wh_error not empty.

// The live games, oldest first.
WH_API size_t wh_games(wh_engine *engine, wh_object *games, size_t capacity);

// One frame of `seconds`, or of 1/fps if that is 0. The game may have ended afterwards.
WH_API bool wh_step(wh_engine *engine, wh_object game, double seconds);
// As many frames of 1/fps as fill `seconds`. What rounding leaves is carried to the next call.
WH_API bool wh_advance(wh_engine *engine, wh_object game, double seconds);

typedef struct wh_game_status {
  double uptime, world_time, fps;
  uint64_t frames;
  double seconds_driven; // these two are `uptime` and `frames`, but no checkpoint changes them
  uint64_t frames_driven;
  bool is_paused;
  bool is_idle;     // no tick, timer, wait on time or travel is left
  bool has_started; // false while an on_init of its start is waiting
} wh_game_status;

WH_API bool wh_game_status_of(wh_engine *engine, wh_object game, wh_game_status *status);

typedef struct wh_message {
  const char *text;
  size_t length;
  wh_value color; // as it was given
} wh_message;

// What print_string has on the screen, oldest first.
WH_API size_t wh_screen_messages(wh_engine *engine, wh_object game, wh_message *messages,
                                 size_t capacity);

// ---- Objects ----

// Makes an Object or a Manager, which lasts until it or its outer is destroyed. `outer` may be
// null, and `name` NULL.
WH_API wh_object wh_new(wh_engine *engine, wh_class *cls, wh_object outer, const char *name);
// Sets a manager's owner, which may be null. The first call also runs on_init.
WH_API bool wh_initialize(wh_engine *engine, wh_object manager, wh_object owner);
// For a game, this is its shutdown. It does nothing to an object that has ended.
WH_API bool wh_destroy(wh_engine *engine, wh_object object);

WH_API bool wh_is_valid(wh_object object);
WH_API bool wh_is_a(wh_object object, const wh_class *cls);
// The instance data, if the object is a `cls`; else NULL. It lasts until the object is destroyed.
WH_API void *wh_data(wh_object object, const wh_class *cls);
WH_API const char *wh_name(wh_engine *engine, wh_object object);
WH_API const char *wh_class_name(wh_engine *engine, wh_object object);

// A property, or with Lua any field. With Lua, a missing one is nil.
WH_API bool wh_get(wh_engine *engine, wh_object object, const char *name, wh_value *value);
WH_API bool wh_set(wh_engine *engine, wh_object object, const char *name, wh_value value);

// Calls a method or node by name, so a Lua override is reached, and with Lua so is every built-in
// node. Its error comes back to you, and it cannot wait. `result` may be NULL.
WH_API bool wh_invoke(wh_engine *engine, wh_object object, const char *method, const wh_value *args,
                      size_t count, wh_value *result);
// Calls the version that `cls` has. With a class's parent, this is `super`.
WH_API bool wh_invoke_as(wh_engine *engine, const wh_class *cls, wh_object object,
                         const char *method, const wh_value *args, size_t count, wh_value *result);
// Calls a method as a callback: a Lua one may wait, and its error goes to the error sink.
WH_API bool wh_start_task(wh_engine *engine, wh_object object, const char *method,
                          const wh_value *args, size_t count);

// ---- Nodes. Each works in the world that `self` finds, and fails if there is none. ----

WH_API wh_object wh_world(wh_engine *engine, wh_object self);
WH_API wh_object wh_game(wh_engine *engine, wh_object self);

// The manager of the class with that name, else of its one subclass.
WH_API wh_object wh_get_manager(wh_engine *engine, wh_object self, const char *class_name);
// `manager` may be NULL. It gets a null handle for a world-scoped class that has no world yet.
WH_API bool wh_add_manager(wh_engine *engine, wh_object self, wh_class *cls, wh_object *manager);

typedef struct wh_field {
  const char *name;
  wh_value value;
} wh_field;

// Spawns an actor, which its world owns, or adds a component to the actor `self`.
WH_API wh_object wh_spawn(wh_engine *engine, wh_object self, wh_class *cls, const wh_field *fields,
                          size_t count);
// The live actors of a class, or all for NULL, in spawn order.
WH_API size_t wh_actors(wh_engine *engine, wh_object self, wh_class *cls, wh_object *actors,
                        size_t capacity);

typedef struct wh_print_options {
  const char *key;
  wh_value color;  // a string or an integer
  double duration; // default 2
  bool no_screen, no_log;
} wh_print_options;

// `options` may be NULL.
WH_API bool wh_print(wh_engine *engine, wh_object self, const char *text,
                     const wh_print_options *options);
WH_API bool wh_open_level(wh_engine *engine, wh_object self, const char *name);
WH_API bool wh_set_paused(wh_engine *engine, wh_object self, bool paused);
WH_API bool wh_quit(wh_engine *engine, wh_object self, int code);

typedef struct wh_timer_options {
  double seconds;
  bool loop, real_time;
} wh_timer_options;

// The timer ends with `self`; `user` must last as long. `timer` may be NULL.
WH_API bool wh_set_timer(wh_engine *engine, wh_object self, wh_timer_options options,
                         wh_function function, void *user, wh_timer *timer);
// Does nothing to a timer that has ended.
WH_API void wh_clear_timer(wh_engine *engine, wh_timer timer);

// ---- Events. One that a script made lasts while the script can reach it. ----

// It lasts at least as long as `owner`, or until wh_destroy_event.
WH_API wh_event wh_new_event(wh_engine *engine, wh_object owner);
// Ends the event and its bindings, also during its own broadcast. Does nothing to one that has
// ended.
WH_API void wh_destroy_event(wh_engine *engine, wh_event event);
// The binding ends with `object`; `user` must last as long. The same again does nothing.
WH_API bool wh_bind(wh_engine *engine, wh_event event, wh_object object, wh_function function,
                    void *user);
// Ends all of the object's bindings to the event.
WH_API void wh_unbind(wh_engine *engine, wh_event event, wh_object object);
WH_API bool wh_broadcast(wh_engine *engine, wh_event event, const wh_value *args, size_t count);

#ifdef __cplusplus
}
#endif

#endif
