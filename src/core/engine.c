#include "core/engine.h"

#include "core/checkpoints.h"
#include "core/events.h"
#include "core/teardown.h"
#include "core/timers.h"

static void open_pools(Engine *engine) {
  const Runner *runner = engine->runner;
  static const size_t OBJECT_SIZES[KIND_COUNT] = {[KIND_OBJECT] = sizeof(Object),
                                                  [KIND_MANAGER] = sizeof(Manager),
                                                  [KIND_WORLD] = sizeof(World),
                                                  [KIND_ACTOR] = sizeof(Object),
                                                  [KIND_COMPONENT] = sizeof(Object)};
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    engine->objects[kind].record_size = OBJECT_SIZES[kind];
  }
  engine->objects[KIND_GAME].record_size = LARGER(sizeof(Game), runner->game_size);
  engine->extras.record_size = sizeof(Extra);
  engine->contexts.record_size = sizeof(Context);
  engine->timers.record_size = sizeof(Timer);
  engine->tasks.record_size = LARGER(sizeof(Task), runner->task_size);
  engine->arms.record_size = sizeof(Arm);
  engine->events.record_size = sizeof(Event);
  engine->listeners.record_size = LARGER(sizeof(Listener), runner->listener_size);
}

static bool add_builtin_classes(Engine *engine) {
  for (Kind kind = KIND_OBJECT; kind < KIND_COUNT; kind++) {
    Class *cls = class_new(engine, engine->builtin[KIND_OBJECT], kind_name(kind), NULL, 0);
    if (!cls) return false;
    cls->kind = kind;
    engine->builtin[kind] = cls;
  }
  return true;
}

bool engine_open(Engine *engine, Memory *memory, const Runner *runner, void *runner_state) {
  Text empty = {.memory = memory};
  *engine = (Engine){.runner = runner,
                     .runner_state = runner_state,
                     .memory = memory,
                     .failure = empty,
                     .errors = empty,
                     .first_traceback = empty,
                     .scratch = empty,
                     .returned = empty};
  Link *lists[] = {&engine->cancelled_tasks, &engine->classes, &engine->context_list,
                   &engine->games,           &engine->worlds,  &engine->unhomed,
                   &engine->quitting,        &engine->stirred, &engine->ready_tasks,
                   &engine->stranded_tasks,  &engine->asking};
  for (size_t i = 0; i < COUNT_OF(lists); i++) list_init(lists[i]);
  open_pools(engine);
  if (add_builtin_classes(engine)) return true;
  engine_close(engine);
  return false;
}

static void close_records(Engine *engine) {
  // Tags link actors to their world, so worlds go last.
  static const Kind ORDER[] = {KIND_COMPONENT, KIND_ACTOR, KIND_OBJECT,
                               KIND_MANAGER,   KIND_GAME,  KIND_WORLD};
  for (size_t i = 0; i < COUNT_OF(ORDER); i++) {
    POOL_EACH (Object, object, &engine->objects[ORDER[i]]) object_free_parts(engine, object);
  }
  POOL_EACH (Event, event, &engine->events) event_free_parts(engine, event);
  POOL_EACH (Task, task, &engine->tasks) memory_free_string(engine->memory, task->cause);
  Pool *pools[] = {&engine->extras, &engine->contexts, &engine->timers,   &engine->tasks,
                   &engine->arms,   &engine->events,   &engine->listeners};
  for (size_t i = 0; i < COUNT_OF(pools); i++) pool_close(pools[i], engine->memory);
  for (int kind = 0; kind < KIND_COUNT; kind++) pool_close(&engine->objects[kind], engine->memory);
}

void engine_close(Engine *engine) {
  engine->call = NULL;
  close_records(engine);
  LIST_EACH (link, &engine->classes) class_free(engine, CONTAINER_OF(link, Class, link));
  hash_set_free(&engine->names, engine->memory);
  hash_set_free(&engine->tags, engine->memory);
  hash_set_free(&engine->listener_index, engine->memory);
  map_free(&engine->name_counts, engine->memory);
  ARRAY_FREE(engine->memory, &engine->doomed);
  text_free(&engine->failure);
  text_free(&engine->errors);
  text_free(&engine->first_traceback);
  text_free(&engine->scratch);
  text_free(&engine->returned);
}

// Each round takes the newest that is left, since a hook may make or end others.
static Object *newest_live(Link *list, size_t link_offset) {
  for (Link *link = list->previous; link != list; link = link->previous) {
    Object *object = (Object *)(void *)((char *)link - link_offset);
    if (object_is_live(object)) return object;
  }
  return NULL;
}

bool engine_reset(Engine *engine) {
  if (engine->teardowns) return engine_fail(engine, "cannot reset from inside an ending hook");
  Chain chain;
  chain_enter(engine, &chain);
  engine->holds_stranded++;
  Object *next = NULL;
  do {
    next = newest_live(&engine->games, offsetof(Game, link));
    if (!next) next = newest_live(&engine->worlds, offsetof(World, link));
  } while (next && object_destroy(engine, next));
  chain_leave(engine, &chain);
  engine->holds_stranded--;
  // An object outside any game may have waited on what has just ended. Nothing is left to tell it.
  while (!list_is_empty(&engine->stranded_tasks))
    task_cancel_root(engine, CONTAINER_OF(engine->stranded_tasks.next, Task, queued));
  tasks_settle(engine);
  if (next) return false;
  while (!list_is_empty(&engine->unhomed))
    manager_stop_seeking(engine, CONTAINER_OF(engine->unhomed.next, Manager, seeking));
  LIST_EACH (link, &engine->context_list) context_free(engine, CONTAINER_OF(link, Context, link));
  map_free(&engine->name_counts, engine->memory);
  return true;
}

static void end_quitting_games(Engine *engine) {
  while (!list_is_empty(&engine->quitting)) {
    Game *game = CONTAINER_OF(engine->quitting.next, Game, quitting);
    list_remove(&game->quitting);
    object_destroy(engine, &game->object);
  }
}

// A checkpoint's callbacks may end any game, so the walk starts again after each.
static void run_checkpoints(Engine *engine) {
  for (Link *link = engine->asking.next; link != &engine->asking; link = link->next) {
    Game *game = CONTAINER_OF(link, Game, asking);
    if (!game_is_at_rest(engine, game)) continue;
    game_run_checkpoints(engine, game);
    link = &engine->asking;
  }
}

void engine_deliver_faults(Engine *engine) {
  if (engine->runner->deliver_faults) engine->runner->deliver_faults(engine);
}

void engine_settle(Engine *engine) {
  if (engine->teardowns) return;
  Text failure = text_take(&engine->failure);
  Text returned = text_take(&engine->returned);
  if (engine->doomed.count) teardown_run_doomed(engine);
  Chain chain;
  chain_enter(engine, &chain);
  while (engine->entries == 1 && engine->is_unsettled) {
    engine->is_unsettled = false;
    tasks_settle(engine);
    while (!list_is_empty(&engine->stirred))
      game_take_up(engine, CONTAINER_OF(engine->stirred.next, Game, stirred));
    run_checkpoints(engine);
    engine_deliver_faults(engine);
    end_quitting_games(engine);
  }
  chain_leave(engine, &chain);
  text_put_back(&engine->failure, failure);
  text_put_back(&engine->returned, returned);
}

// ---- What would not end ----

size_t engine_stack_room(Engine *engine) {
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  if (here < engine->stack.low || here >= engine->stack.high) engine->stack = stack_bounds();
  return here >= engine->stack.low && here < engine->stack.high ? here - engine->stack.low
                                                                : SIZE_MAX;
}

bool engine_may_recurse(Engine *engine, int depth) {
  enum { LEVELS_PER_CHECK = 32, KEPT_BYTES = 96 << 10 };
  return !depth || depth % LEVELS_PER_CHECK || engine_stack_room(engine) > KEPT_BYTES ||
         engine_fail(engine, "C stack overflow, %d levels deep", depth);
}

bool chain_admits_newcomer(Engine *engine, const Object *object, uint64_t serial,
                           Callback callback) {
  Chain *chain = engine->chain;
  if (chain->is_broken) return false;
  if (!chain->generations || serial > chain->generation_began) {
    chain->generations++;
    chain->generation_began = engine->last_serial;
  }
  // Whatever the older things made is the first generation, and there may be any number of those.
  chain->newcomers = chain->generations == 1 ? 0 : chain->newcomers + 1;
  chain->is_broken =
      chain->generations > MAX_CHAIN_GENERATIONS || chain->newcomers > MAX_CHAIN_NEWCOMERS;
  if (!chain->is_broken) return true;
  engine_report_call(
      engine, object, callback,
      "stopped as a runaway: ending hooks, <close> variables or tasks keep making new "
      "things to end, so the rest end without them",
      "");
  return false;
}
