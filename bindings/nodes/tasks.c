// start_task and its handle, and wh.defer.
#include "bindings/run/tasks.h"
#include "bindings/nodes/nodes.h"

// The stack becomes: self, the handle, the function, self, the arguments.
static int start_task(lua_State *L) {
  Vm *vm = vm_of(L);
  check_object(L, vm, 1, KIND_OBJECT);
  check_callable(L, 2, 1);
  TaskHandle *handle = push_handle(L, vm, &TASK);
  lua_pushvalue(L, 2);
  if (lua_type(L, -1) == LUA_TSTRING) resolve_method(L, 1);
  lua_copy(L, 1, 2);
  lua_rotate(L, 2, 2);
  Object *self = NULL;
  check_world(L, vm, &self);
  Arguments arguments = {.values = L, .count = lua_gettop(L) - 2};
  Cell cell = cell_hold(L, vm, 2);
  CALL_CORE(L, vm, task_start(&vm->engine, self, &arguments, cell, &handle->task));
  lua_settop(L, 2);
  return 1;
}

static TaskHandle *check_task(lua_State *L) {
  open_vm_of(L);
  return check_handle(L, 1, &TASK);
}

static bool cancel_and_settle(Engine *engine, Task *task) {
  task_cancel(engine, task);
  tasks_settle(engine);
  return true;
}

static int cancel(lua_State *L) {
  Task *task = ref_get(check_task(L)->task);
  if (task) CALL_CORE(L, vm_of(L), cancel_and_settle(&vm_of(L)->engine, task));
  return 0;
}

static int is_running(lua_State *L) {
  lua_pushboolean(L, task_is_running(check_task(L)->task));
  return 1;
}

static int describe_task(lua_State *L) {
  static const char *const FATES[] = {"is running", "has returned", "has failed", "was cancelled"};
  const TaskHandle *handle = check_task(L);
  Task *task = ref_get(handle->task);
  if (!task || !task->is_suspended || task->is_cancelled) {
    lua_pushfstring(L, "a task that %s", FATES[fate_of(handle)]);
    return 1;
  }
  Text line = {.memory = vm_of(L)->engine.memory};
  add_wait_line(vm_of(L), task, &line);
  push_text(L, &line);
  return 1;
}

// ---- wh.defer ----

typedef struct Deferred {
  const HandleType *type;
} Deferred;

// Its user value is the function, until it has been called.
static const HandleType DEFERRED = {"what wh.defer returned", sizeof(Deferred), META_DEFERRED, 1};

static int defer(lua_State *L) {
  Vm *vm = open_vm_of(L);
  if (!is_callable(L, vm, 1)) raise_argument(L, 1, "a function");
  push_handle(L, vm, &DEFERRED);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

static int run_deferred(lua_State *L) {
  check_handle(L, 1, &DEFERRED);
  if (lua_getiuservalue(L, 1, 1) == LUA_TNIL) return 0;
  lua_pushnil(L);
  lua_setiuservalue(L, 1, 1);
  lua_callk(L, 0, 0, 0, return_nothing);
  return 0;
}

void open_tasks(lua_State *L, Vm *vm) {
  static const luaL_Reg METHODS[] = {{"cancel", cancel}, {"is_running", is_running}, {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, (const luaL_Reg[]){{"start_task", start_task}, {NULL, NULL}});
  set_functions(L, vm, (const luaL_Reg[]){{"defer", defer}, {NULL, NULL}});
  push_handle_methods(L, vm, &TASK, "Task", METHODS);
  push_handle_methods(L, vm, &DEFERRED, "Deferred", (const luaL_Reg[]){{NULL, NULL}});
  lua_pop(L, 2);
  add_metamethods(
      L, vm, &TASK,
      (const luaL_Reg[]){{"__close", cancel}, {"__tostring", describe_task}, {NULL, NULL}});
  add_metamethods(L, vm, &DEFERRED, (const luaL_Reg[]){{"__close", run_deferred}, {NULL, NULL}});
}
