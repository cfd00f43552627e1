// Between the files that load a checkpoint. Scripts run while they work (modules, on_migrate,
// ending hooks, finalizers), so they keep Lua values and look the core's pointers up at each use.
#pragma once

#include "bindings/checkpoint/checkpoint.h"
#include "bindings/persist/decoder.h"

typedef enum RecordState {
  RECORD_UNREAD,
  RECORD_MADE,    // its value is new
  RECORD_KEPT,    // its value is one that the game has already
  RECORD_SPARED,  // the same, for a transient manager, which the load does not touch
  RECORD_DROPPED, // it comes back nil
} RecordState;

typedef struct Record {
  const Saved *saved;
  const Saved *first; // the value of its first key
  RecordKind kind;
  RecordState state;
} Record;

typedef enum LoadStage { LOAD_PREPARING, LOAD_CHANGING, LOAD_DONE } LoadStage;

#define LONGEST_UNITS to_units(LONGEST_SECONDS)

// In Loader.bindings: its object, its event, its callable and its variant.
enum { BINDING_SIZE = 4 };

typedef struct Loader {
  Decoder decoder;
  lua_State *L;
  Vm *vm;
  Game *game; // held
  const Document *document;
  const Saved *header;
  ARRAY_OF(Record) records; // by id, less 1
  uint32_t level;
  RefList made; // the new objects, which a failure discards; at the end, all that get on_loaded
  Arrival arrival;
  Map name_counts[2]; // the game's and the engine's, once they are read
  Clock clock;        // only its times
  LoadStage stage;
  Map counts_aside[2];
  bool has_counts_aside, is_still, was_collecting;
  size_t limit;

  // Stack indices of tables, the first three by id.
  int values;
  int fields;      // of each object that is kept, all that it will have
  int data;        // of each instance of a C class, its new data
  int unsaved;     // class -> the set of its unsaved fields
  int kept_events; // a set, by address
  int bindings, warnings;
  lua_Integer binding_items;
} Loader;

// ---- Reading (load_records.c). Each raises for a file that is damaged. ----

_Noreturn void raise_damaged(Loader *loader, const char *what);
// The member if it is there, which must have that type.
const Saved *find_typed(Loader *loader, const Saved *map, const char *key, SavedType type);
// From 0 to `most`; 0 if it is not there.
int64_t read_count(Loader *loader, const Saved *map, const char *key, int64_t most);
bool read_flag(Loader *loader, const Saved *map, const char *key);
// A string with no NUL, which is not empty.
const char *check_saved_text(Loader *loader, const Saved *value);
// The id of a record of that kind, or 0 for NULL and for 0.
uint32_t check_id(Loader *loader, const Saved *value, RecordKind kind);
// A section that lists objects' ids.
const Saved *check_id_list(Loader *loader, const char *section);
void read_records(Loader *loader);
void read_header(Loader *loader);
// Pushes the class of a class's record, or nil with NULL. With `required`, that raises.
Class *push_saved_class(Loader *loader, uint32_t id, bool required);
void push_record_value(Loader *loader, uint32_t id);
// For the decoder.
bool decode_record(Decoder *decoder, const char *kind, const Saved *payload);

static inline Record *record_at(const Loader *loader, uint32_t id) {
  return &loader->records.items[id - 1];
}
static inline bool takes_fields(const Record *record) {
  return record->kind == RECORD_OBJECT &&
         (record->state == RECORD_MADE || record->state == RECORD_KEPT);
}
// Pops its value.
void set_value(Loader *loader, uint32_t id, RecordState state);
// Pushes its value, and gives the object if that is valid.
Object *push_saved_object(const Loader *loader, uint32_t id);

// ---- The steps, in their order. The first four leave the running game as it is. ----

void make_objects(Loader *loader);
void make_events(Loader *loader);
void read_fields(Loader *loader);
void read_work(Loader *loader);
void put_in_place(Loader *loader);
void list_loaded(Loader *loader);
void run_load_hooks(Loader *loader);
// Exchanges the two maps with the game's and the engine's.
void swap_name_counts(Loader *loader, Map *counts);
