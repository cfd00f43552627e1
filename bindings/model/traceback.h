// Tracebacks that read the same in every run.
#pragma once

#include <lua.h>

// As luaL_traceback with no message. Needs LUA_MINSTACK free slots, and two on `thread`.
const char *push_stack_traceback(lua_State *L, lua_State *thread, int level);
