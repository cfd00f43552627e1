// Seeing who waits: get_tasks, and the same as lines of text.
//
// A wait is described from the core's records and its suspended coroutine, with nothing allocated
// in Lua. So no finalizer can end it halfway through.
#include "bindings/model/registered.h"
#include "bindings/nodes/nodes.h"
#include "bindings/run/tasks.h"

#include <string.h>

enum { SHOWN_ARMS = 10 };

static bool is_listed(const Task *task) { return task->is_suspended && !task->is_cancelled; }

// ---- Events ----

// The least key of the table on top of the shelf whose value is the one at `wanted`, or NULL.
static const char *field_holding(lua_State *shelf, int wanted) {
  const char *found = NULL;
  for (lua_pushnil(shelf); lua_next(shelf, -2); lua_pop(shelf, 1)) {
    const char *name = lua_rawequal(shelf, -1, wanted) ? to_text(shelf, -2) : NULL;
    if (name && (!found || strcmp(name, found) < 0)) found = name;
  }
  return found;
}

// Appends "Object_0.field" if the object has the event, which is on top of the shelf, in a field or
// in a table that is one.
static bool add_field_name(Vm *vm, const Object *object, Text *text) {
  lua_State *shelf = vm->shelf;
  int event = lua_gettop(shelf);
  const char *table = NULL;
  const char *field = object && cell_push(shelf, vm, object->cell) == LUA_TTABLE
                          ? field_holding(shelf, event)
                          : NULL;
  bool looks_inside = !field && lua_istable(shelf, -1);
  for (lua_pushnil(shelf); looks_inside && lua_next(shelf, event + 1); lua_pop(shelf, 1)) {
    const char *name = is_plain_table(shelf, vm, -1) ? to_text(shelf, -2) : NULL;
    bool is_first = name && (!table || strcmp(name, table) < 0);
    const char *inside = is_first ? field_holding(shelf, event) : NULL;
    if (inside) table = name, field = inside;
  }
  lua_settop(shelf, event);
  if (!field) return false;
  object_add_name(object, text);
  text_format(text, "%s%s.%s", table ? "." : "", table ? table : "", field);
  return true;
}

// An event with no owner is looked for in the fields of the waiting object, and of its game.
static bool add_name_from_holder(Vm *vm, const Task *task, Text *text) {
  if (add_field_name(vm, task->work.owner, text) || add_field_name(vm, task->wait.owner, text))
    return true;
  Game *game = search_game(&vm->engine, task->work.owner);
  if (!game) return false;
  LIST_EACH (link, &game->managers) {
    if (add_field_name(vm, &CONTAINER_OF(link, Manager, turn)->object, text)) return true;
  }
  return add_field_name(vm, &game->object, text);
}

static void add_event_name(Vm *vm, const Task *task, Event *event, Text *text) {
  const Object *owner = ref_get(event->owner);
  cell_push(vm->shelf, vm, event->cell);
  if (push_registered_name(vm->shelf, vm, -1)) {
    text_add(text, lua_tostring(vm->shelf, -1));
  } else if (owner && ref_get(owner->extra->destroyed_event) == event) {
    object_add_name(owner, text);
    text_add(text, ":get_destroyed_event()");
  } else if (!add_field_name(vm, owner, text) && !add_name_from_holder(vm, task, text)) {
    text_add(text, owner ? "an event of " : "an event");
    if (owner) object_add_name(owner, text);
  }
  lua_settop(vm->shelf, SHELF_END);
}

// ---- Waits ----

static void add_owner_and_name(Vm *vm, Task *task, Text *text) {
  if (task->work.owner) object_add_name(task->work.owner, text);
  text_add(text, ":");
  if (task->is_suspended) add_task_name(vm, task, text);
  if (!task->is_suspended) text_add(text, callback_name(task->callback));
}

static void add_waiting_for(Vm *vm, Task *task, Text *text) {
  static const char *const KINDS[] = {"delay", "wait_until", "", "wait_any of ", "wait_all of "};
  text_add(text, KINDS[task->kind]);
  if (task->kind < WAIT_FOR) return;
  int count = 0;
  for (Link *link = task->arms.next; link != &task->arms && count <= SHOWN_ARMS;
       link = link->next) {
    const Arm *arm = CONTAINER_OF(link, Arm, link);
    if (count++) text_add(text, ", ");
    if (count > SHOWN_ARMS) {
      text_add(text, "...");
    } else if (arm->event) {
      add_event_name(vm, task, arm->event, text);
    } else if (arm->task) {
      add_owner_and_name(vm, arm->task, text);
    }
  }
  if (task->clock && (!count || task->kind != WAIT_FOR))
    text_add(text, count ? ", a time" : "a time");
}

// False for a wait with no deadline.
static bool find_remaining(Task *task, double *seconds) {
  if (!task->clock) return false;
  int64_t deadline = task->alarm.deadline;
  bool real_time = task->real_time;
  if (task->kind == WAIT_UNTIL &&
      !find_poll_deadline(thread_of(task)->state, &deadline, &real_time))
    return false;
  *seconds = to_seconds(LARGER(deadline - clock_timeline(task->clock, real_time)->now, 0));
  return true;
}

void add_wait_line(Vm *vm, Task *task, Text *line) {
  add_owner_and_name(vm, task, line);
  text_add(line, " waits for ");
  add_waiting_for(vm, task, line);
  lua_Debug info;
  if (find_wait(task, &info)) text_format(line, " at %s:%d", source_of(&info), info.currentline);
  double seconds = 0;
  if (find_remaining(task, &seconds)) text_format(line, ", %g s left", seconds);
}

// ---- A game's waits ----

static bool is_wait_of(Engine *engine, Task *task, const Game *game) {
  if (!is_listed(task)) return false;
  return task->clock ? task->clock == &game->clock : search_game(engine, task->work.owner) == game;
}

// Pushes an array of the game's waiting tasks, oldest first, which ends with a zeroed one.
static const Ref *push_waits(lua_State *L, Vm *vm, Game *game) {
  Ref home = ref_to(game);
  size_t room = 0;
  POOL_EACH (Task, task, &vm->engine.tasks) room += is_listed(task);
  Ref *waits = lua_newuserdatauv(L, (room + 1) * sizeof *waits, 0);
  size_t count = 0;
  POOL_EACH (Task, task, &vm->engine.tasks) {
    if (count < room && ref_get(home) && is_wait_of(&vm->engine, task, game))
      waits[count++] = ref_to(task);
  }
  sort_by_age(waits, count);
  waits[count] = (Ref){0};
  return waits;
}

static Task *listed_task(Ref ref) {
  Task *task = ref_get(ref);
  return task && is_listed(task) ? task : NULL;
}

static void add_tree(Vm *vm, Task *task, int depth, Text *text) {
  text_format(text, "%*s", 2 * depth, "");
  add_wait_line(vm, task, text);
  text_add_bytes(text, "", 1);
  LIST_EACH (link, &task->arms) {
    const Arm *arm = CONTAINER_OF(link, Arm, link);
    if (arm->task && arm->task->as_arm == arm && is_listed(arm->task))
      add_tree(vm, arm->task, depth + 1, text);
  }
}

void push_wait_lines(lua_State *L, Vm *vm, Game *game) {
  Text lines = {.memory = vm->engine.memory};
  for (const Ref *wait = push_waits(L, vm, game); wait->record; wait++) {
    Task *task = wait->record;
    if (!task->as_arm || !is_listed(task->as_arm->caller)) add_tree(vm, task, 0, &lines);
  }
  size_t length = lines.length;
  const char *first = push_text(L, &lines);
  lua_newtable(L);
  for (const char *line = first; line < first + length; line += strlen(line) + 1) {
    lua_pushstring(L, line);
    append(L, lua_gettop(L) - 1);
  }
  lua_replace(L, -3);
  lua_pop(L, 1);
}

static void set_text(lua_State *L, Vm *vm, Ref wait, const char *key,
                     void (*add)(Vm *, Task *, Text *)) {
  Text text = {.memory = vm->engine.memory};
  if (listed_task(wait)) add(vm, wait.record, &text);
  push_text(L, &text);
  lua_setfield(L, -2, key);
}

static void add_file(Vm *vm, Task *task, Text *text) {
  (void)vm;
  lua_Debug info;
  text_add(text, find_wait(task, &info) ? source_of(&info) : "[C]");
}

// Fills the entry on top of the stack. `entries` maps each task's serial to its entry.
static void fill_entry(lua_State *L, Vm *vm, Task *task, int entries) {
  Ref wait = ref_to(task);
  int entry = lua_gettop(L);
  lua_Debug info = {0};
  double seconds = 0;
  bool has_deadline = find_remaining(task, &seconds);
  lua_pushinteger(L, find_wait(task, &info) ? info.currentline : 0);
  push_object(L, vm, task->work.owner);
  lua_rawgeti(L, entries, task->as_arm ? (lua_Integer)task->as_arm->caller->serial : 0);
  lua_setfield(L, entry, "parent");
  lua_setfield(L, entry, "owner");
  lua_setfield(L, entry, "line");
  if (has_deadline) lua_pushnumber(L, seconds);
  if (has_deadline) lua_setfield(L, entry, "remaining");
  set_text(L, vm, wait, "callback", add_task_name);
  set_text(L, vm, wait, "file", add_file);
  set_text(L, vm, wait, "waiting_for", add_waiting_for);
}

static int get_tasks(lua_State *L) {
  enum { ENTRIES = 3, LIST };
  Vm *vm = vm_of(L);
  lua_settop(L, 1);
  const Ref *waits = push_waits(L, vm, (Game *)check_object(L, vm, 1, KIND_GAME));
  lua_newtable(L);
  lua_newtable(L);
  for (const Ref *wait = waits; wait->record; wait++, lua_settop(L, LIST)) {
    lua_createtable(L, 0, 7);
    if (!listed_task(*wait)) continue;
    fill_entry(L, vm, wait->record, ENTRIES);
    lua_pushvalue(L, -1);
    lua_rawseti(L, ENTRIES, (lua_Integer)wait->serial);
    append(L, LIST);
  }
  return 1;
}

void open_wait_list(lua_State *L, Vm *vm) {
  add_methods(L, vm, KIND_GAME, (const luaL_Reg[]){{"get_tasks", get_tasks}, {NULL, NULL}});
}
