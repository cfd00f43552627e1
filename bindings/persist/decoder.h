// A document's values (store/document.h) to Lua values. Nothing in the document is run, and nothing
// that exists already is changed, but for the tables given to decode_into.
#pragma once

#include "bindings/model/vm.h"
#include "store/document.h"

typedef struct Decoder Decoder;

// Start one as `Decoder decoder = {L, vm, source}`, and call push_decoder.
struct Decoder {
  lua_State *L;
  Vm *vm;
  const char *source; // errors start with "cannot load SOURCE: "
  Ref game;           // the one that loads, for when several projects have a sheet of one path

  // May be NULL. Pushes the value of a special that a plain save lacks, and gives true; false, with
  // nothing pushed, for a kind that it does not know either. It runs once for a shared one, has
  // LUA_MINSTACK free slots, and may raise. A nil leaves its entry out of a table. To keep chains
  // and cycles from recursing, it makes the value empty and leaves the rest to decode_into.
  bool (*decode_special)(Decoder *decoder, const char *kind, const Saved *payload);
  void *user;
  int earlier; // 0, or the index of the `made` of earlier decoders of this document

  int made;           // a table from the shared values' addresses to their Lua values
  int queue, classes; // the tables to fill; see push_class_named
  lua_Integer queued, filled;
  int depth;
};

// Pushes three values, which must stay where they are for as long as the decoder is used.
void push_decoder(Decoder *decoder);
// Pushes the value; null is nil. Shared tables in it are empty until decode_rest.
void decode_value(Decoder *decoder, const Saved *value);
// Has decode_rest put the contents of a saved table into the table at that index.
void decode_into(Decoder *decoder, const Saved *table, int index);
// Fills all the tables that are waiting. It may be called again after more has been decoded.
void decode_rest(Decoder *decoder);
// Takes lua_pushfstring's formats.
_Noreturn void raise_unloadable(Decoder *decoder, const char *format, ...);
