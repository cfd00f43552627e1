// Between the files that write a checkpoint. No finalizer and no script runs while they work, so
// they may keep the core's pointers.
#pragma once

#include "bindings/checkpoint/checkpoint.h"

// Something that has an id, and whose record is written in its turn.
typedef struct Item {
  RecordKind kind;
  bool has_founder_home; // an event in the fields of the game, or of a manager that its start makes
  void *record;          // the core's; if NULL, Saver.values has the value
} Item;

typedef struct Saver {
  Owner owner;
  lua_State *L;
  Vm *vm;
  Game *game;
  Encoder *encoder;
  Writer *writer;
  ARRAY_OF(Item) items; // by id, less 1
  ARRAY_OF(uint32_t)
  cell_ids;             // of live objects and counting timers, whose cells lie close together
  Map ids;              // of the rest, by address
  Map traits;           // of classes, by address
  Map namesakes;        // a class's name -> how many classes have it
  RefList refs;         // for sorting
  Text name;            // of what is being written, to start the paths of refusals
  const Object *holder; // the game or game manager whose fields are being written

  // Stack indices.
  int values;  // id -> value
  int unsaved; // class -> the set of its unsaved fields
  int methods; // function -> its class and name; nil until it is needed
  int homes;   // two lists: of the events' paths that `defaults` has too, and of the others
} Saver;

// Each of these gives the id that it has, or a new one.
uint32_t id_of_class(Saver *saver, Class *cls);
uint32_t id_of_timer(Saver *saver, Timer *timer);
uint32_t id_of_value(Saver *saver, RecordKind kind, int index);
// 0 for one that is not saved, but for a game manager, which a load finds again.
uint32_t id_of_object(Saver *saver, Object *object);
// 0 for a function that is no method.
uint32_t id_of_method(Saver *saver, int index);

// The id of what has that cell, or 0 while it has none.
static inline uint32_t known_id(const Saver *saver, Cell cell) {
  return saver->cell_ids.items[cell];
}

bool is_transient(Saver *saver, const Object *object);
// Pushes the class's set of unsaved fields and gives its index, or gives 0.
int push_skipped_fields(Saver *saver, const Class *cls);
// Whether it stays bound across a load, and so is not saved.
bool is_lasting(Saver *saver, const Listener *listener);
// Takes lua_pushfstring's formats.
void refuse(Saver *saver, const char *format, ...);
// Appends to the list of homes the path on top of the stack, which it pops: a list of two places
// for ids, and then the keys from saver->holder to the event.
void add_home(Saver *saver, uint32_t event);

// Before the records are written, and after.
void check_waits(Saver *saver);
void check_bindings(Saver *saver);

extern const Extension CHECKPOINT_VALUES;
void write_record(Saver *saver, uint32_t id);

// Adds to saver->refs, which sort_by_age then sorts by `rank`.
static inline void gather(Saver *saver, void *record, uint64_t rank) {
  if (!ARRAY_PUSH(saver->name.memory, &saver->refs, ((Ref){record, rank}))) raise_memory(saver->L);
}

static inline void write_member(Writer *writer, const char *key, int64_t integer) {
  write_key(writer, key);
  write_integer(writer, integer);
}
static inline void write_flag(Writer *writer, const char *key, bool is_set) {
  if (!is_set) return;
  write_key(writer, key);
  write_boolean(writer, true);
}
