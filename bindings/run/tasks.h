// What the bindings keep for a task, and the values that pass between tasks.
#pragma once

#include "bindings/model/arguments.h"
#include "bindings/run/threads.h"

typedef enum TaskFate { TASK_UNFINISHED, TASK_RETURNED, TASK_FAILED, TASK_CANCELLED } TaskFate;

// What start_task returns. Its user value has the one result, or a list of several.
typedef struct TaskHandle {
  const HandleType *type;
  Ref task;
  TaskFate fate;
  int result_count;
} TaskHandle;

extern const HandleType TASK;

// As a light userdata, it lies under an arm's traceback and error on the caller's stack.
extern const char ARM_ERROR_MARK;

TaskFate fate_of(const TaskHandle *handle);
// Pushes the results of the returned task at that index, for which there must be room.
void push_results(lua_State *L, int handle);

// None of the rest allocates anything in Lua.
// Describes the innermost Lua function of a suspended task.
bool find_wait(Task *task, lua_Debug *info);
// Appends the name of the hook or function that a suspended task began in.
void add_task_name(Vm *vm, Task *task, Text *text);

// For the runner's table.
bool give_values(Engine *engine, Task *task, uint32_t index, const Arguments *values);
void release_task(Engine *engine, Task *task);
void add_wait_location(Engine *engine, Task *task, Text *text);
void add_function_name(Engine *engine, const Call *call, Text *text);
