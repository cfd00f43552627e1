#include "fake_runner.h"

Engine *engine;
void (*script)(Call *call);

static Engine storage;
static Memory memory;
static Text words, taken;

// A cell, or a binding's key, is shown after the callback's name.
static void run(Call *call, uint64_t label) {
  if (words.length) text_add(&words, " ");
  object_add_name(call->object, &words);
  text_format(&words, ".%s",
              call->callback == CALL_EVENT ? "event" : callback_name(call->callback));
  if (label) text_format(&words, "%d", (int)label);
  if (script) script(call);
}

static void run_one(Engine *unused, Call *call, const Arguments *arguments) {
  (void)unused, (void)arguments;
  run(call, 0);
}

static void close_task(Engine *unused, Call *call, Task *task) {
  (void)unused, (void)task;
  run(call, 0);
}

static void run_ticks(Engine *unused, Call *call, TickCursor *cursor) {
  (void)unused;
  for (double delta = 0; ticks_next(engine, call, cursor, &delta); call_end(engine, call))
    run(call, 0);
}

static void run_timers(Engine *unused, Call *call, Game *game) {
  (void)unused;
  for (Firing firing; timers_next(engine, call, game, &firing); call_end(engine, call)) {
    run(call, firing.callable);
  }
}

static void run_event(Engine *unused, Call *call, EventCursor *cursor, const Arguments *arguments) {
  (void)unused, (void)arguments;
  for (EventEntry *entry = NULL; event_next(engine, call, cursor, &entry); call_end(engine, call)) {
    run(call, entry ? entry->key : 0);
  }
}

static bool attach(Engine *unused, Object *object, Cell fields) {
  (void)unused, (void)object, (void)fields;
  return true;
}

static void release(Engine *unused, Cell cell) { (void)unused, (void)cell; }

static void forget_listener(Engine *unused, Event *event, uint32_t slot) {
  (void)unused, (void)event, (void)slot;
}

static bool has_own_hook(Engine *unused, Object *object, Callback hook) {
  (void)unused, (void)object, (void)hook;
  return false;
}

static void set_up(void) {
  static const Runner RUNNER = {.attach = attach,
                                .release = release,
                                .forget_listener = forget_listener,
                                .has_own_hook = has_own_hook,
                                .run_hook = run_one,
                                .run_task = run_one,
                                .close_task = close_task,
                                .run_ticks = run_ticks,
                                .run_timers = run_timers,
                                .run_event = run_event};
  words = taken = (Text){.memory = &memory};
  script = NULL;
  engine = &storage;
  ck_assert(engine_open(engine, &memory, &RUNNER, NULL));
}

static void tear_down(void) {
  engine_close(engine);
  text_free(&words);
  text_free(&taken);
  ck_assert_uint_eq(memory.used, 0);
  memory_close(&memory);
}

TCase *fake_test_case(Suite *suite, const char *name) {
  TCase *tests = tcase_create(name);
  tcase_add_checked_fixture(tests, set_up, tear_down);
  suite_add_tcase(suite, tests);
  return tests;
}

Class *fake_class(Kind kind, const char *name, uint32_t hooks) {
  Class *cls = class_new(engine, engine->builtin[kind], name, NULL, 0);
  class_set_hooks(engine, cls, hooks, (TickRule){0});
  return cls;
}

Object *fake_object(Class *cls, Object *outer) {
  Object *object = object_make(engine, cls, outer, NULL, 0);
  ck_assert(object && object_create(engine, object));
  return object;
}

Object *fake_plain(Kind kind, Object *outer) { return fake_object(engine->builtin[kind], outer); }

Game *fake_game(Class *const *managers) {
  Game *game = (Game *)fake_plain(KIND_GAME, NULL);
  for (; managers && *managers; managers++)
    ck_assert(managers_add(engine, game, *managers, &(Ref){0}));
  return game_start(engine, game, WORLD_GAME, NULL) ? game : NULL;
}

const char *notes(void) {
  text_free(&taken);
  taken = text_take(&words);
  return text_string(&taken);
}
