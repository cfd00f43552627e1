// What the public functions that need Lua share.
#pragma once

#include "api/api.h"
#include "bindings/topics.h"

#include <worldhost/lua.h>

extern const Backend LUA_BACKEND;

// The engine's host. NULL, with the failure set, for an engine with no Lua.
Host *embed_host(Engine *engine);
// host_protect between api_enter and api_leave. It fails for an engine with no Lua.
bool embed_run(Engine *engine, lua_CFunction function, void *context);
void embed_close(Engine *engine);

// These three may raise. A string stays the stack's.
void push_value(lua_State *L, Host *host, wh_value value);
void push_values(lua_State *L, Host *host, const wh_value *values, size_t count);
wh_value to_value(lua_State *L, Host *host, int index);

// Pushes a Lua function that calls the C one. With a class, self must be an instance of it.
void push_callable(lua_State *L, Host *host, const char *name, Callable callable, const Class *cls);
// Pushes a new C class.
Class *push_native_class(lua_State *L, Host *host, Class *parent, const wh_class_spec *spec);
