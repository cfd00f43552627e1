// The entries of the core's Runner that run Lua code. core/runner.h describes them.
#pragma once

#include "bindings/model/vm.h"

bool has_own_hook(Engine *engine, Object *object, Callback hook);
void run_hook(Engine *engine, Call *call, const Arguments *arguments);
void run_task(Engine *engine, Call *call, const Arguments *arguments);
void close_task(Engine *engine, Call *call, Task *task);
void resume_task(Engine *engine, Call *call);
void run_ticks(Engine *engine, Call *call, TickCursor *cursor);
void run_timers(Engine *engine, Call *call, Game *game);
void run_event(Engine *engine, Call *call, EventCursor *cursor, const Arguments *arguments);
bool keep_fault(Engine *engine, Game *game, const Fault *fault);
void deliver_faults(Engine *engine);
void open_runner(lua_State *L, Vm *vm);
