// Running a file so that a reload can later tell what it gave.
#pragma once

#include "bindings/model/file_runs.h"

// Pushes a run that has not begun, for the chunk name at that index. May raise.
void push_new_run(lua_State *L, int chunk_name, const char *source, size_t length);

typedef struct Running {
  int entry, run;     // the indices of the file's entry and of the new run
  int count;          // of the arguments, which are on top of the stack with the function below
  const char *module; // its key in package.loaded, or NULL for a script
  bool is_reload;     // it gets an image whatever that costs, and its run can be undone
  int (*call)(lua_State *L, Vm *vm, int count); // as lua_pcall, for one result
} Running;

// Replaces the function and its arguments with the file's value, or with an error. May raise.
int run_file(lua_State *L, Vm *vm, const Running *running);
// Drops what the run needed only while it ran. Allocates nothing.
void finish_run(lua_State *L, int run);

// From now on every module gets an image, since reloads are expected. May raise.
void expect_reloads(lua_State *L);
// Pushes the text that a run with no image has kept, and returns true. May raise.
bool push_kept_source(lua_State *L, int run);
