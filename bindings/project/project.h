// Loading Lua files and project folders. Each may raise.
#pragma once

#include "bindings/nodes/nodes.h"

// What TABLE_FILES holds for a file. Its user values are below.
typedef struct LoadedFile {
  FileInfo loaded; // as the file was when it was last read
  FileInfo seen;   // as the watcher last found it
  bool is_running;
  bool awaits_games; // it is new, and has not yet joined its project's games
  bool is_settings;  // an INI file that the watcher has met
} LoadedFile;

typedef enum FilePart {
  FILE_PATH = 1, // as it is shown
  FILE_MODULE,   // its key in package.loaded, or nil
  FILE_VALUE,    // what it returned
  FILE_RUN,      // its last run that succeeded, unless Lua's own loader ran it
  FILE_PART_COUNT = FILE_RUN
} FilePart;

// Pushes the entry of a file, which is made if there is none.
LoadedFile *push_file_entry(lua_State *L, Vm *vm, const char *path);
// Pushes the compiled file and gives LUA_OK, or pushes a message. LUA_ERRFILE if it is unreadable.
int push_chunk(lua_State *L, Vm *vm, const char *path);
// The same, and above the function a new run of it, for `run_file`.
int push_chunk_and_run(lua_State *L, Vm *vm, const char *path);
// Pushes what the file returns, running it unless `require` has. On an error, pushes the message.
bool push_module(lua_State *L, Vm *vm, const char *path, const char *name);
// Pushes package.loaded.
void push_loaded(lua_State *L);
// A nil on top of the stack becomes what the file has put in package.loaded itself, or else true.
void settle_module_value(lua_State *L, const char *name);
// Lets `require` find modules in the folder, in place of the last project's or script's.
void modules_use_folder(lua_State *L, Vm *vm, const char *folder, bool is_project);
// Pushes the latest folder that it was given, or nothing.
bool push_module_folder(lua_State *L, bool is_project);

// Whether the path is a folder. It fails as the core does, and never raises.
bool check_project_folder(Engine *engine, const char *root);
// Pushes a table of `managers` and `levels` (lists of classes), `class` (from game.lua, or nil)
// and `faults` (a list of "file:line: message").
void push_project(lua_State *L, Vm *vm, const char *root);
// The same, but faults are raised.
void push_sound_project(lua_State *L, Vm *vm, const char *root);
// Pushes a list of the project's Lua files, relative to the root, in the order they are loaded.
void push_project_files(lua_State *L, Vm *vm, const char *root);
// Loads one of those files into a project's table.
void project_add_file(lua_State *L, Vm *vm, int project, const char *root, const char *file);
int push_empty_project(lua_State *L);
// Adds the message on top of the stack as a fault of that file.
void project_add_fault(lua_State *L, int project, const char *path);

// Makes and starts a game from the new_game options at that index, and pushes it. `set` is the
// index of a list of "Class.key=value", or 0.
void push_new_game(lua_State *L, Vm *vm, int options, int set);
void open_new_game(lua_State *L, Vm *vm);
