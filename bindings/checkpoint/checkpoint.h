// Checkpoints: the whole game in one slot.
//
// The file is an ordinary save (docs/checkpoints.md has its format). Its section `records` lists
// each thing that is more than plain data: an object, a class, a method, an event, a timer, a task
// or a weak pointer. A record's id is its place in that list, from 1, and a value refers to it as
// {"$record": id}. So no chain of references makes either side recurse. The id 0 stands for what
// was not saved, and comes back nil.
#pragma once

#include "bindings/nodes/nodes.h"
#include "bindings/persist/storage.h"
#include "core/checkpoints.h"

// A record's first key names its kind.
typedef enum RecordKind {
  RECORD_OBJECT,
  RECORD_CLASS,
  RECORD_METHOD,
  RECORD_EVENT,
  RECORD_TIMER,
  RECORD_TASK,
  RECORD_WEAK,
  RECORD_KINDS
} RecordKind;

extern const char *const RECORD_KEYS[RECORD_KINDS];

enum { GAME_ID = 1, ENDED_OWNER = -1 };

// Each takes the game and a slot's name, and may raise. They give what the nodes do. The caller
// keeps the game busy meanwhile.
int save_checkpoint_now(lua_State *L);
int load_checkpoint_now(lua_State *L);

// ---- What a class declares. Each may raise. ----

bool is_transient_class(lua_State *L, Vm *vm, const Class *cls);
// Pushes the set of the fields that are not saved, and says if there are any.
bool push_unsaved_fields(lua_State *L, Vm *vm, const Class *cls);
// Pushes a list of the class's C properties, as light userdata.
void push_property_list(lua_State *L, const Class *cls);

// ---- For the module ----

void run_checkpoints(Engine *engine, Game *game, bool refuses);
void open_checkpoints(lua_State *L, Vm *vm);
