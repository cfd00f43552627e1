// The causes of a refusal that no record shows: waits, and bindings to events that are not saved.
#include "bindings/checkpoint/saver.h"
#include "bindings/model/callables.h"

static bool can_start_again(Saver *saver, Object *object) {
  Engine *engine = &saver->vm->engine;
  if (!object || object_belonging(saver->game, object) == BELONGS_ELSEWHERE) return true;
  return !id_of_object(saver, object) || is_transient(saver, object) ||
         class_has_hook(object->cls, ON_LOADED) ||
         engine->runner->has_own_hook(engine, object, ON_LOADED);
}

void check_waits(Saver *saver) {
  lua_State *L = saver->L;
  POOL_EACH (Task, task, &saver->vm->engine.tasks) {
    if (task->is_suspended && !task->is_cancelled && game_has_task(saver->game, task))
      gather(saver, task, task->serial);
  }
  sort_by_age(saver->refs.items, saver->refs.count);
  for (size_t i = 0; i < saver->refs.count; i++) {
    Task *task = saver->refs.items[i].record;
    Object *unready = !can_start_again(saver, task->work.owner)   ? task->work.owner
                      : !can_start_again(saver, task->wait.owner) ? task->wait.owner
                                                                  : NULL;
    if (!unready) continue;
    Text line = {.memory = saver->name.memory};
    add_wait_line(saver->vm, task, &line);
    text_format(
        &line,
        "; a wait is not saved, so give %s an on_loaded that starts it again, or use a timer",
        unready->cls->name->text);
    push_text(L, &line);
    append(L, saver->encoder->refusals);
  }
  saver->refs.count = 0;
}

static bool would_be_lost(Saver *saver, const Listener *listener) {
  const Event *event = listener->event;
  if (event->is_orphan || listener->is_transient) return false;
  cell_push(saver->L, saver->vm, event->cell);
  const void *address = lua_topointer(saver->L, -1);
  lua_pop(saver->L, 1);
  if (!address || map_find(&saver->ids, (uintptr_t)address)) return false;
  return (known_id(saver, listener->object->cell) ||
          object_belonging(saver->game, listener->object) == BELONGS_TO_GAME) &&
         !is_transient(saver, listener->object) && !is_lasting(saver, listener);
}

void check_bindings(Saver *saver) {
  lua_State *L = saver->L;
  POOL_EACH (Listener, listener, &saver->vm->engine.listeners) {
    if (would_be_lost(saver, listener)) gather(saver, listener, listener->serial);
  }
  sort_by_age(saver->refs.items, saver->refs.count);
  for (size_t i = 0; i < saver->refs.count; i++) {
    const Listener *listener = saver->refs.items[i].record;
    Text line = {.memory = saver->name.memory};
    lua_Debug info = {.linedefined = -1};
    push_listener_callable(L, saver->vm, listener);
    strip_arguments(L);
    if (lua_type(L, -1) == LUA_TSTRING)
      push_member(L, saver->vm, listener->object->cls, lua_tostring(L, -1));
    if (lua_isfunction(L, -1)) lua_getinfo(L, ">S", &info);
    if (info.linedefined >= 0) text_format(&line, "%s:%d: ", source_of(&info), info.linedefined);
    object_add_name(listener->object, &line);
    text_add(&line, ":");
    push_listener_callable(L, saver->vm, listener);
    add_callable_name(L, saver->vm, listener->object->cls, &line);
    text_add(&line, " is bound to an event that is not saved; keep the event in a field, name it "
                    "with wh.register, or bind with the option transient = true");
    push_text(L, &line);
    append(L, saver->encoder->refusals);
    lua_settop(L, saver->encoder->classes);
  }
  saver->refs.count = 0;
}
