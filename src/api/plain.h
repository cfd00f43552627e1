// An engine with no Lua, whose classes and callbacks are all C.
#pragma once

#include "api/api.h"

// A timer's callable, a message's colour, or one of the events that an object owns.
typedef struct PlainCell {
  Callable callable;
  wh_value color;
  Ref event;
  Cell next; // the object's next event, or the next free cell
} PlainCell;

typedef struct PlainLibrary {
  const char *name;
  const wh_method *nodes;
  void *user;
} PlainLibrary;

typedef struct Plain {
  Api api;
  Engine engine;
  ARRAY_OF(PlainCell) cells;
  Cell first_free;
  ARRAY_OF(PlainLibrary) libraries;
} Plain;

extern const Runner PLAIN_RUNNER;

static inline Plain *plain_of(Engine *engine) { return engine->runner_state; }
static inline PlainCell *plain_cell(Engine *engine, Cell cell) {
  return &plain_of(engine)->cells.items[cell - 1];
}

bool plain_hold(Engine *engine, PlainCell contents, Cell *cell);
void plain_release(Engine *engine, Cell cell);
// The nearest version of a method, from the class up. Its function is NULL if there is none.
Callable plain_find_method(const Class *cls, const char *name);

// What a task is given as its `values`.
typedef struct PlainTask {
  Callable callable;
  const wh_value *args;
} PlainTask;
