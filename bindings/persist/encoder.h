// Lua values to a save's text. One encoder writes one document: the caller names its sections and
// may lay out maps and lists of its own with the writer (store/writer.h), and encodes any number of
// values into them. A table that several of those share is written once.
#pragma once

#include "bindings/persist/owner.h"
#include "store/writer.h"

typedef struct Encoder Encoder;

// For values that a plain save refuses. With one, a key may be anything that a value may be. Each
// function gets an absolute index and LUA_MINSTACK free slots, and may raise or leave values there.
typedef struct Extension {
  // Writes one value, usually a special, or calls encode_refusal. Gives false, with nothing
  // written, for a value that it does not know either. Classes are left to it too.
  bool (*encode)(Encoder *encoder, int index);
  // May be NULL. For a key that order.h has no order for, such as a timer: a number to sort it by,
  // which is the same in every process, or 0.
  uint64_t (*rank_key)(Encoder *encoder, int index);
} Extension;

enum { MAX_PATH_STEPS = 4 * INLINE_DEPTH };

// One step of the path to a value: a name that starts it anew, a key's stack index, or a position.
typedef struct PathStep {
  const char *name;
  int key;
  lua_Integer position;
} PathStep;

struct Encoder {
  Owner owner;
  Writer writer;
  lua_State *L;
  Vm *vm;

  // The caller may set these three before it encodes.
  const Extension *extension;
  void *user;
  int refusals; // the index of a list that gets each "path: cause"; with 0 the first one raises

  int held, classes; // stack indices: number -> what the writer has met; see push_class_named
  bool has_registered;
  int step_count;
  PathStep steps[MAX_PATH_STEPS];
  Text paths; // of the postponed tables, each with a NUL after it
  size_t next_path;
};

// Pushes three values, which must stay where they are. The encoder's memory is freed when they
// leave the stack, by lua_settop, a return or an error.
Encoder *push_encoder(lua_State *L, Vm *vm);

// In these two, `name` starts the paths of refusals. NULL goes on with the present path.
// Writes one value; nil is null.
void encode_value(Encoder *encoder, int index, const char *name);
// Writes a table's own contents, whatever its metatable, but for the keys that the table at
// `skipped` has (0 for none). They get no identity, so this suits an object's fields.
void encode_contents(Encoder *encoder, int index, const char *name, int skipped);
// Refuses the value that is being encoded, and writes null in its place.
void encode_refusal(Encoder *encoder, const char *cause);
// Writes the next of the tables that were left for later as an item of a list, if there is one.
bool encode_next_postponed(Encoder *encoder);
// After the last section: writes the rest of them, in a section of their own.
void encode_postponed(Encoder *encoder);
