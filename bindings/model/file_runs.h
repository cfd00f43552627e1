// A run of a file's top level, as a table. It says what the file has declared and assigned, which a
// reload will need to know. Each function may raise, but for swap_file_run.
#pragma once

#include "bindings/model/vm.h"

typedef enum RunPart {
  RUN_CHUNK_NAME = 1,
  RUN_CLASSES,  // weak: the set of the classes that it declared
  RUN_ASSIGNED, // weak: another file's class or table -> key -> what was there before, or NO_VALUE
  RUN_NAMED,    // name -> what it gave to worldhost under that name, such as a library
  RUN_SOURCE,   // its text, or a temporary file with it
  RUN_IMAGE,    // what it gave
  RUN_ROOTS,    // while it runs: the globals and modules that its text assigns to
  RUN_NAMES,    // while it runs: the set of the names that its text assigns
  RUN_WATCHED,  // while it runs: a table in one of those -> a copy from before
  RUN_PART_COUNT = RUN_WATCHED
} RunPart;

// As a light userdata, it stands for nil in a table.
extern const char NO_VALUE;
// Each changes the value on top of the stack, from nil to NO_VALUE or back.
void wrap_nil(lua_State *L);
void unwrap_nil(lua_State *L);

// Pushes the innermost run that is going on and returns true, or pushes nothing.
bool push_file_run(lua_State *L);
// Pops a run, or false for none, which becomes the innermost. Pushes the one that was. Only its
// first call in a state allocates.
void swap_file_run(lua_State *L);
// Pushes a part that is a table, which is made if there is none.
void push_run_part(lua_State *L, Vm *vm, int run, RunPart part);
// Pushes table[key] for the value at `key`, which is made an empty table if it is nil.
void push_inner_table(lua_State *L, int table, int key);
// Pops what holder[key] was before the run assigned it. Only the first of a key counts.
void note_assignment(lua_State *L, Vm *vm, int run, int holder, int key);
// If a file is running, the value is among what it gives.
void note_named_value(lua_State *L, Vm *vm, const char *kind, const char *name, int value);
