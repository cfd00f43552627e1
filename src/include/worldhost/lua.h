// For programs that use Lua 5.4's own API beside worldhost. It includes no Lua header, and none of
// its functions raises a Lua error.
#ifndef WORLDHOST_LUA_H
#define WORLDHOST_LUA_H

#include <worldhost/worldhost.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;

// An engine on a state that you own, in which `require "worldhost"` then works. wh_close ends its
// games and drops the sinks; call it before lua_close, which frees the rest. So the allocator and
// the class specs must outlive the state. The allocator and the limit serve the core alone.
//
// NULL when memory is refused, when the state already has an open engine, or when `config` has an
// allocator or keep_lua_order but the state has already loaded the module. `config` may be NULL.
WH_API wh_engine *wh_open_in(struct lua_State *L, const wh_config *config);

// The main thread, or NULL for an engine with no Lua. Only close a state that you made.
WH_API struct lua_State *wh_lua_state(const wh_engine *engine);

// `L` is any running thread of the engine's state. A failure pushes nothing.
WH_API bool wh_push_value(wh_engine *engine, struct lua_State *L, wh_value value);
// A string lasts while it stays on the stack.
WH_API bool wh_to_value(wh_engine *engine, struct lua_State *L, int index, wh_value *value);

#ifdef __cplusplus
}
#endif

#endif
