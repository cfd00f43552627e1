// Stopping Lua code from a signal handler. The public side is in <worldhost/worldhost.h>.
#pragma once

#include "bindings/host.h"

// A coroutine that a script is resuming or closing. The record lives on the C stack.
typedef struct Resumed {
  lua_State *thread;
  struct Resumed *outer;
} Resumed;

// Lets the state be interrupted. Calling it again is harmless. May raise.
void interrupt_open(lua_State *L, Host *host, bool track_coroutines);

// Replaces coroutine.resume, wrap and close with equals that keep `*innermost` up to date. Hooks
// are per thread, so a loop can be stopped only in a thread that is known. May raise.
void coroutines_track(lua_State *L, Resumed *volatile *innermost);
