// What the public functions that need Lua share.
#pragma once

#include "bindings/host.h"

#include <worldhost/lua.h>

// The engine's host. NULL, with the failure set, for an engine with no Lua.
Host *embed_host(Engine *engine);

// For wh_config.track_coroutines: called once, after the module has opened. May raise.
void interrupt_track_coroutines(lua_State *L, Host *host);
