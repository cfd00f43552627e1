// The Lua module: the floors below, put together.
#pragma once

#include "bindings/model/vm.h"

extern const Runner LUA_RUNNER;

// Opens the module in this state, once, and leaves the stack as it was. May raise. `memory` may be
// NULL; if not, it must outlive the state.
Vm *vm_open(lua_State *L, Memory *memory);
// Replaces pairs and table.sort, unless the embedder has said not to. May raise.
void make_order_repeat(lua_State *L, Vm *vm);
__attribute__((visibility("default"))) int luaopen_worldhost(lua_State *L);
