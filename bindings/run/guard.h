// Stopping Lua code from a signal handler. The public side is in <worldhost/worldhost.h>.
#pragma once

#include "bindings/model/vm.h"

// A coroutine that a script is resuming or closing. The record lives on the C stack.
typedef struct Resumed {
  lua_State *thread;
  struct Resumed *outer;
  int closes; // how many of this one and those outside it are being closed
} Resumed;

// From 5.4.6 on, Lua goes on counting C calls from `from` while the thread's variables close.
static inline int reset_thread(lua_State *thread, lua_State *from) {
#if LUA_VERSION_RELEASE_NUM >= 50406
  return lua_closethread(thread, from);
#else
  (void)from;
  return lua_resetthread(thread);
#endif
}

// Lets the state be interrupted. Calling it again is harmless. May raise.
void guard_open(lua_State *L, Vm *vm, bool track_coroutines);

// A watchdog stopped the call, whose thread then yielded or failed. Appends the message and the
// traceback, and removes the hook.
void guard_describe(Vm *vm, Call *call, lua_State *thread, Text *message, Text *trace);
// Stops the running call, which no pcall can prevent, with no message.
void guard_stop_quietly(Vm *vm);
bool guard_owns_hook(lua_Hook hook);
// As lua_pcall with one result and a string for an error, where the guard can stop it.
int run_chunk(lua_State *L, Vm *vm, int count);

// Replaces coroutine.resume, wrap and close with equals that keep `*innermost` up to date. Hooks
// are per thread, so a loop can be stopped only in a thread that is known. May raise.
void coroutines_track(lua_State *L, Resumed *volatile *innermost);
