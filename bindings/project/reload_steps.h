// The steps of reloading a Lua file, which reload_lua.c takes in order. Each may raise unless it
// says otherwise. They run in one stack frame, and share its first slots.
#pragma once

#include "bindings/project/images.h"

enum ReloadSlot {
  // These outlast a failure, so that it can be undone.
  SLOT_RELOAD = 1,
  SLOT_ENTRY,   // the file's
  SLOT_OLD_RUN, // the last that succeeded
  SLOT_LOG,     // a list of each change's holder, key and former value
  SLOT_LIVES,   // as RUN_ASSIGNED: the members that were taken back for the run
  SLOT_SHELF,   // the originals of the vm's tables, and a copy of package.loaded
  SLOT_EARLIER, // a name -> a list of the file's classes that the run has not yet declared again
  SLOT_RUN,     // the new one
  SLOT_CHUNK,
  // The rest are for the merge.
  SLOT_VALUE,        // what the file gives now
  SLOT_REMOVALS,     // a list of holders and keys, which are cleared once nothing can fail
  SLOT_REPLACEMENTS, // an old function -> its new version, and a new table -> the live one
  SLOT_JOINS,        // the address of a new local -> the number of its old node
  SLOT_SITES,        // a list of the holders and keys where one of those is
  SLOT_WARNINGS,
  SLOT_LAST = SLOT_WARNINGS
};

typedef struct Match {
  NodeId twin;     // the same thing in the other image, or 0
  uint32_t degree; // how many fields link to it
  uint64_t hash;   // of its own fields
} Match;

typedef struct Side {
  Image image;
  Match *matches; // by node
} Side;

typedef struct Reload {
  Reloading hooks;
  Vm *vm;
  const char *path;
  FileInfo file;
  Side old, new;
  bool is_guess; // the old image is of the live state, since Lua's own loader ran the file
  bool is_kept;  // it has passed the point where it could fail
  bool has_new_value;
  lua_Integer logged;
  Map visited, replaced; // the heap walk's
} Reload;

// ---- Places: a holder and a key. ----
// A table's key is its own. A function's and a userdata's is a number, and METATABLE_KEY works for
// a table or a userdata.

// Replaces the holder and the key on top of the stack with what is there. Allocates nothing.
void read_place(lua_State *L);
// Pops a holder, a key and a value. Allocates only for a key that a table lacks.
void write_place(lua_State *L);
// The same, so that it can be undone. A table's key is not cleared until finish_removals.
void change_place(lua_State *L, Reload *reload);
// These two allocate nothing.
void undo_changes(lua_State *L, const Reload *reload);
void finish_removals(lua_State *L);

// ---- The steps ----

// Opens both images, and finds the twin of each node. Leaves them on the stack.
void match_images(lua_State *L, Reload *reload);
// Pushes a table of the node's fields, under the keys that they have in the live state.
void push_fields(lua_State *L, const Reload *reload, const Side *side, NodeId id);
// The length of such a table, if its whole numbers go from 1 with no gap. Else -1.
lua_Integer list_length(lua_State *L, int fields);
// Whether the two plain values are the same to a script. It may call an __eq.
bool is_same_plain_value(lua_State *L, int a, int b);

// Makes the changes that the edit has made, and fills SLOT_REPLACEMENTS and SLOT_JOINS.
void merge_images(lua_State *L, Reload *reload);

// Fills SLOT_SITES. It runs no finalizer, and neither may anything until replace_at_sites, which
// allocates nothing.
void find_sites(lua_State *L, Reload *reload);
void replace_at_sites(lua_State *L, const Reload *reload);
void free_walk(Reload *reload);

// Gives live instances the defaults that are new, while the classes are as the run left them.
void add_new_defaults(lua_State *L, Reload *reload);
// Pushes the live instances of the run's classes, for tell_instances, which does not raise.
void push_reloaded_instances(lua_State *L, Vm *vm);
void tell_instances(lua_State *L, Vm *vm, int instances);
