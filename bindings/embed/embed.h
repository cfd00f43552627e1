// What the public functions that need Lua share.
#pragma once

#include "bindings/model/native.h"
#include "bindings/module.h"
#include "bindings/project/project.h"

#include <worldhost/lua.h>

extern const Backend LUA_BACKEND;

// The engine's vm. NULL, with the failure set, for an engine with no Lua.
Vm *embed_vm(Engine *engine);
// vm_protect between api_enter and api_leave. It fails for an engine with no Lua.
bool embed_run(Engine *engine, lua_CFunction function, void *context);
void embed_close(Engine *engine);
