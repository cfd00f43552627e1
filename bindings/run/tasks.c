// An arm's values go straight onto the stack of the coroutine that waits for them, where they stay
// until it is resumed. wait_all has a list on top of that stack instead, with a place for each arm.
// While a wait is still starting its arms, its coroutine is running, so a spare one stands in as
// the inbox.
#include "bindings/run/tasks.h"

#include "bindings/model/callables.h"
#include "bindings/model/events.h"

const HandleType TASK = {"a task", sizeof(TaskHandle), META_TASK, 1};
const char ARM_ERROR_MARK = 0;

bool give_values(Engine *engine, Task *task, uint32_t index, const Arguments *values) {
  if (!values->count && !values->object) return true;
  lua_State *inbox = thread_of(task)->state;
  if (task->is_suspended && lua_status(inbox) != LUA_YIELD) return true; // a script has closed it
  if (!lua_checkstack(inbox, values->count + LUA_MINSTACK) ||
      (values->count && !lua_checkstack(values->values, 1)))
    return false;
  int top = lua_gettop(inbox);
  push_arguments(inbox, engine_vm(engine), values);
  if (task->kind != WAIT_ALL || index == ERROR_OF_AN_ARM) return true;
  lua_settop(inbox, top + 1);
  if (top && lua_istable(inbox, top)) lua_rawseti(inbox, top, index + 1);
  return true;
}

// ---- Handles ----

TaskFate fate_of(const TaskHandle *handle) {
  const Task *task = ref_get(handle->task);
  return task && task->is_cancelled ? TASK_CANCELLED : handle->fate;
}

// Gives the task's handle, which is on top of the shelf, its fate and lets go of it.
static void seal_handle(Vm *vm, Task *task, TaskFate fate, int result_count) {
  TaskHandle *handle = lua_touserdata(vm->shelf, -1);
  handle->fate = task->is_cancelled ? TASK_CANCELLED : fate;
  handle->result_count = result_count;
  lua_pop(vm->shelf, 1);
  cell_release(vm, task->handle);
  task->handle = 0;
}

void release_task(Engine *engine, Task *task) {
  Vm *vm = engine_vm(engine);
  lua_rawgeti(vm->shelf, TABLE_CELLS, task->handle);
  seal_handle(vm, task, TASK_FAILED, 0);
}

typedef struct Results {
  const Task *task;
  lua_State *thread;
  int count;
} Results;

static int keep_several(lua_State *L) {
  const Results *results = lua_touserdata(L, 1);
  cell_push(L, vm_of(L), results->task->handle);
  lua_createtable(L, results->count, 0);
  for (int i = 1; i <= results->count; i++) {
    lua_pushvalue(results->thread, i - 1 - results->count);
    lua_xmove(results->thread, L, 1);
    lua_rawseti(L, -2, i);
  }
  lua_setiuservalue(L, -2, 1);
  return 0;
}

static bool keep_results(Vm *vm, Task *task, lua_State *thread, int count) {
  if ((count && !lua_checkstack(thread, 2)) ||
      (count > 1 && !vm_protect(vm, keep_several, &(Results){task, thread, count})))
    return false;
  lua_rawgeti(vm->shelf, TABLE_CELLS, task->handle);
  if (count == 1) {
    lua_pushvalue(thread, -1);
    lua_xmove(thread, vm->shelf, 1);
    lua_setiuservalue(vm->shelf, -2, 1);
  }
  seal_handle(vm, task, TASK_RETURNED, count);
  return true;
}

void task_keep_results(Vm *vm, Call *call, lua_State *thread, int count) {
  Task *task = call->task;
  if (task->handle && !keep_results(vm, task, thread, count)) {
    call_fail(&vm->engine, call, OUT_OF_MEMORY, "");
  } else {
    task_return(&vm->engine, task, &(Arguments){.values = thread, .count = count});
  }
}

void push_results(lua_State *L, int handle) {
  int count = ((const TaskHandle *)lua_touserdata(L, handle))->result_count;
  if (!count) return;
  int type = lua_getiuservalue(L, handle, 1);
  if (count == 1) return;
  int list = lua_gettop(L);
  for (int i = 1; i <= count; i++) {
    if (type == LUA_TTABLE) lua_rawgeti(L, list, i);
    if (type != LUA_TTABLE) lua_pushnil(L);
  }
  lua_remove(L, list);
}

// ---- Names ----

bool find_wait(Task *task, lua_Debug *info) {
  return find_running_script(thread_of(task)->state, info);
}

void add_wait_location(Engine *engine, Task *task, Text *text) {
  (void)engine;
  lua_Debug info;
  if (task->is_suspended && find_wait(task, &info))
    text_format(text, "%s:%d: ", source_of(&info), info.currentline);
}

// Each lua_getstack walks the stack from its top, so the bottom is found by halving.
static int last_level(lua_State *thread) {
  lua_Debug info;
  int known = 0;
  int beyond = 4;
  for (; lua_getstack(thread, beyond, &info); beyond *= 2) known = beyond;
  while (beyond - known > 1) {
    int middle = known + (beyond - known) / 2;
    *(lua_getstack(thread, middle, &info) ? &known : &beyond) = middle;
  }
  return known;
}

// The function that it began in is the outermost Lua one. Below that are only our own.
void add_task_name(Vm *vm, Task *task, Text *text) {
  const Object *object = ref_get(task->object);
  lua_State *thread = thread_of(task)->state;
  size_t before = text->length;
  lua_Debug info;
  bool is_hook = task->callback < HOOK_COUNT;
  for (int level = is_hook ? -1 : last_level(thread);
       level >= 0 && lua_getstack(thread, level, &info); level--) {
    if (!lua_checkstack(thread, 1) || !lua_getinfo(thread, "f", &info)) break;
    lua_xmove(thread, vm->shelf, 1);
    if (!lua_iscfunction(vm->shelf, -1)) level = 0;
    if (level) lua_pop(vm->shelf, 1);
    if (!level) add_callable_name(vm->shelf, vm, object ? object->cls : NULL, text);
  }
  if (text->length == before) text_add(text, callback_name(task->callback));
}

// Pushes what a call that has no task yet is about to run.
static void push_callable_of(lua_State *shelf, Vm *vm, const Call *call) {
  if (call->callback == CALL_TIMER) {
    cell_push(shelf, vm, call->timer->callable);
  } else if (call->callback == CALL_EVENT) {
    push_listener_callable(shelf, vm, call->listener);
  } else if (lua_checkstack(call->arguments->values, 1)) {
    lua_pushvalue(call->arguments->values, -call->arguments->count);
    lua_xmove(call->arguments->values, shelf, 1);
  } else {
    lua_pushnil(shelf);
  }
}

void add_function_name(Engine *engine, const Call *call, Text *text) {
  Vm *vm = engine_vm(engine);
  if (call->task) {
    add_task_name(vm, call->task, text);
    return;
  }
  push_callable_of(vm->shelf, vm, call);
  add_callable_name(vm->shelf, vm, call->object->cls, text);
}
