// Events as Lua values. An event's listeners are kept in its own user value, so the collector sees
// the cycles that go through them. The core's side is made only once something listens.
#pragma once

#include "bindings/model/arguments.h"

typedef struct EventHandle {
  const HandleType *type;
  Ref event;
  bool is_destroyed; // by wh_destroy_event
} EventHandle;

extern const HandleType EVENT;

// An event's user values. It keeps its owner alive, so that only a destroy can end that.
enum {
  EVENT_LISTENERS = 1, // a list of each listener's object and then its callable
  EVENT_NAMES,         // the set of the method names that have been bound
  EVENT_OWNER,
};

static inline lua_Integer listener_object_key(uint32_t slot) { return (lua_Integer)slot * 2 + 1; }
static inline lua_Integer listener_callable_key(uint32_t slot) { return (lua_Integer)slot * 2 + 2; }

bool is_event(lua_State *L, int index);
// `owner` is the index of an object, or 0.
void push_new_event(lua_State *L, Vm *vm, int owner);
// The core's side of the event at that index, made on first use. Runs no finalizer but then.
Event *check_event(lua_State *L, Vm *vm, int index);
// What tells an object's callables apart.
uint64_t listener_key(lua_State *L, int callable);
// Binds the object and the callable at those indices to the event at `index`. NULL if they were
// bound already.
Listener *bind_listener(lua_State *L, Vm *vm, int index, int object, int callable, uint64_t key,
                        uint64_t variant);
// Allocates nothing.
void push_listener_callable(lua_State *L, Vm *vm, const Listener *listener);
// For wh_destroy_event. Never raises.
void event_destroy(Engine *engine, Event *event);
void event_forget_listener(Engine *engine, Event *event, uint32_t slot);
