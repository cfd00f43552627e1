// An object ends in three steps: `stop` takes it out of play and runs its ending hook, `empty` ends
// what it owns while it is still valid, and `bury` makes it dead. A world or a game stops all of
// its managers before it buries any.
#include "core/teardown.h"

#include "core/events.h"
#include "core/search.h"
#include "core/timers.h"

static void end_object(Engine *engine, Object *object, EndReason reason);

static Object *object_at(Link *sibling) { return CONTAINER_OF(sibling, Object, sibling); }

static void end_listeners(Engine *engine, Extra *extra) {
  LIST_EACH (link, &extra->listeners) listener_end(engine, CONTAINER_OF(link, Listener, link));
}

HOT_INLINE void leave_play(Engine *engine, Object *object) {
  object->state = OBJECT_ENDING;
  if (object->tick_index || object->kind == KIND_MANAGER) ticks_update(engine, object);
  if (object->extra) end_listeners(engine, object->extra);
}

HOT_INLINE void run_ending_hook(Engine *engine, Object *object, EndReason reason) {
  bool plays = object->kind != KIND_MANAGER && object->kind != KIND_GAME;
  if (!chain_admits(engine, object, object->serial, plays ? ON_END_PLAY : ON_SHUTDOWN)) {
    object->flags |= OBJECT_SILENT;
    return;
  }
  if (object->kind == KIND_MANAGER) {
    ManagerStage stage = ((Manager *)object)->stage;
    if (stage != MANAGER_INITIALIZING && stage != MANAGER_READY) return;
  } else if (!object->began) {
    return;
  }
  call_hook(engine, object, plays ? ON_END_PLAY : ON_SHUTDOWN,
            plays ? &(Arguments){.reason = reason} : NULL);
}

// A guest is no child of the game, so it goes on a list from which the game ends it.
static void stop_managers(Engine *engine, Link *turns, Link *guests) {
  while (!list_is_empty(turns)) {
    Manager *manager = CONTAINER_OF(turns->previous, Manager, turn);
    list_remove(&manager->turn);
    if (!object_is_live(&manager->object)) continue;
    if (guests && manager->is_guest) list_append(guests, &manager->turn);
    leave_play(engine, &manager->object);
    run_ending_hook(engine, &manager->object, END_NONE);
  }
}

static void stop_world(Engine *engine, World *world, EndReason reason) {
  if (!object_is_live(&world->object)) return;
  leave_play(engine, &world->object);
  while (!list_is_empty(&world->actors)) end_object(engine, object_at(world->actors.next), reason);
  run_ending_hook(engine, &world->object, reason);
  stop_managers(engine, &world->managers, NULL);
}

static void end_work(Engine *engine, const Object *object) {
  Extra *extra = object->extra;
  while (!list_is_empty(&extra->work)) {
    Work *work = CONTAINER_OF(extra->work.next, Work, link);
    if (work->kind == WORK_TIMER) {
      timer_end(engine, CONTAINER_OF(work, Timer, work));
    } else if (work->kind == WORK_TASK) {
      task_disown(engine, CONTAINER_OF(work, Task, work));
    } else {
      work_remove(engine, work);
      task_lose_waiter(engine, CONTAINER_OF(work, Task, wait), object);
    }
  }
  if (engine->has_queued_tasks) tasks_settle(engine);
}

// Components in the order they were added, then the rest, newest first.
static void end_children(Engine *engine, Extra *extra, EndReason reason) {
  while (!list_is_empty(&extra->components))
    end_object(engine, object_at(extra->components.next), reason);
  while (!list_is_empty(&extra->children))
    end_object(engine, object_at(extra->children.previous), reason);
}

static void empty(Engine *engine, Object *object, EndReason reason) {
  Extra *extra = object->extra;
  object->flags |= OBJECT_SEALED;
  if (!extra) return;
  end_work(engine, object);
  Event *destroyed = ref_get(extra->destroyed_event);
  if (destroyed && !(object->flags & OBJECT_SILENT)) {
    event_broadcast(engine, destroyed, &(Arguments){.object = object, .reason = reason});
  }
  end_children(engine, extra, reason);
}

// The outermost callback of the object lets it keep its nodes, and broadcast its events.
static bool keep_for_callback(Engine *engine, Object *object) {
  Call *outermost = NULL;
  for (Call *call = engine->call; call; call = call->parent) {
    if (call->object == object) outermost = call;
  }
  if (!outermost) return false;
  outermost->last_world = search_without_overrides(engine, object);
  if (outermost->last_world) object_hold(&outermost->last_world->object);
  outermost->holds_object = outermost->attention = true;
  object_hold(object);
  return true;
}

static void leave_lists(Engine *engine, Object *object) {
  if (object->kind == KIND_MANAGER) {
    manager_leave_turns(engine, (Manager *)object);
    managers_forget(engine, (Manager *)object);
  } else if (object->kind == KIND_GAME) {
    game_release(engine, (Game *)object);
  } else if (object->kind == KIND_WORLD) {
    World *world = (World *)object;
    list_remove(&world->link);
    if (world->context) context_hold_world(world->context, NULL);
  }
}

// The caller holds the object.
HOT_INLINE void bury(Engine *engine, Object *object) {
  if (object->state == OBJECT_DEAD) return;
  bool is_kept = engine->call && keep_for_callback(engine, object);
  if (object->kind != KIND_ACTOR) leave_lists(engine, object);
  if (object->extra && !is_kept) events_lose_owner(engine, object);
  object->state = OBJECT_DEAD;
  list_remove(&object->sibling);
  object->outer = NULL;
}

// The game is buried first, so that a callback of its own finds the world to keep.
static void end_game(Engine *engine, Game *game) {
  World *world = game_world(game);
  if (world) object_hold(&world->object);
  if (game_is_asking(game)) {
    engine_report_call(engine, &game->object, CALL_CHECKPOINT,
                       "the game has ended before a checkpoint could be saved or loaded; quit_game "
                       "waits for that, but shutdown does not",
                       "");
  }
  leave_play(engine, &game->object);
  if (world) stop_world(engine, world, END_QUIT);
  run_ending_hook(engine, &game->object, END_QUIT);
  Link guests;
  list_init(&guests);
  stop_managers(engine, &game->managers, &guests);
  timers_end_all(engine, game);
  if (world) empty(engine, &world->object, END_QUIT);
  while (!list_is_empty(&guests))
    end_object(engine, &CONTAINER_OF(guests.next, Manager, turn)->object, END_QUIT);
  empty(engine, &game->object, END_QUIT);
  tasks_settle(engine);
  bury(engine, &game->object);
  if (!world) return;
  bury(engine, &world->object);
  object_release(engine, &world->object);
}

static void end_object(Engine *engine, Object *object, EndReason reason) {
  object_hold(object);
  if (UNLIKELY(object->kind == KIND_GAME) && object_is_live(object)) {
    end_game(engine, (Game *)object);
  } else {
    if (UNLIKELY(object->kind == KIND_WORLD)) {
      stop_world(engine, (World *)object, reason);
    } else if (object_is_live(object)) {
      leave_play(engine, object);
      run_ending_hook(engine, object, reason);
    }
    if (object->extra) empty(engine, object, reason);
    bury(engine, object);
  }
  object_release(engine, object);
}

// Ending hooks get the memory reserve, so that a game that has run out can still save.
HOT_INLINE void begin_teardown(Engine *engine, Chain *chain) {
  engine->teardowns++;
  chain_enter(engine, chain);
  engine->memory->reserve_users++;
}

HOT_INLINE void end_teardown(Engine *engine, const Chain *chain) {
  engine->memory->reserve_users--;
  chain_leave(engine, chain);
  engine->teardowns--;
}

void teardown_run_doomed(Engine *engine) {
  if (engine->teardowns) return;
  Chain chain;
  begin_teardown(engine, &chain);
  for (size_t i = 0; i < engine->doomed.count; i++) {
    Object *object = ref_get(engine->doomed.items[i]);
    if (object && object_is_live(object)) end_object(engine, object, END_DESTROYED);
  }
  engine->doomed.count = 0;
  end_teardown(engine, &chain);
  void (*after)(Engine *) = engine->after_teardown;
  engine->after_teardown = NULL;
  if (after) after(engine);
  tasks_settle(engine);
}

static bool doom(Engine *engine, Object *object) {
  if (object->flags & OBJECT_DOOMED) return true;
  if (!ARRAY_PUSH(engine->memory, &engine->doomed, ref_to(object))) {
    return engine_fail_memory(engine);
  }
  object->flags |= OBJECT_DOOMED;
  object_pin(engine, object);
  return true;
}

bool object_destroy(Engine *engine, Object *object) {
  if (!object_is_live(object)) return true;
  if (UNLIKELY(object->kind == KIND_WORLD) && ((World *)object)->game) {
    return object_fail(engine, object,
                       " is the world of a live game: use open_level to leave it, or shutdown to "
                       "end the game");
  }
  if (UNLIKELY(engine->teardowns)) return doom(engine, object);
  Chain chain;
  begin_teardown(engine, &chain);
  end_object(engine, object, END_DESTROYED);
  end_teardown(engine, &chain);
  if (UNLIKELY(engine->doomed.count || engine->after_teardown || engine->has_queued_tasks))
    teardown_run_doomed(engine);
  return true;
}

void object_discard(Engine *engine, Object *object) {
  if (!object_is_live(object)) return;
  Text failure = text_take(&engine->failure);
  Chain chain;
  begin_teardown(engine, &chain);
  end_object(engine, object, END_DESTROYED);
  end_teardown(engine, &chain);
  teardown_run_doomed(engine);
  text_put_back(&engine->failure, failure);
}

// What pins an object would have kept its value, so only listeners and children can be left.
bool object_lose(Engine *engine, Object *object) {
  if (object->state == OBJECT_DEAD) return true;
  if (object->holds || engine->teardowns) return false;
  leave_play(engine, object);
  object->state = OBJECT_LOST;
  if (!list_is_empty(&object->extra->children) || !list_is_empty(&object->extra->work)) {
    return false;
  }
  object_hold(object);
  bury(engine, object);
  object_release(engine, object);
  return true;
}

void world_replace(Engine *engine, World *world, World *next) {
  Context *context = world->context;
  object_hold(&next->object);
  Chain chain;
  begin_teardown(engine, &chain);
  end_object(engine, &world->object, END_LEVEL_TRANSITION);
  end_teardown(engine, &chain);
  if (object_is_live(&next->object)) context_hold_world(context, next);
  object_release(engine, &next->object);
  teardown_run_doomed(engine);
}
