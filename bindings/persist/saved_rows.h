// Rows in saves: {"$row": [path, key]}. A data table has no key there, and a row's list has its
// column after it.
#pragma once

#include "bindings/persist/decoder.h"
#include "bindings/persist/encoder.h"

#define ROW_KIND "row"

// Both need LUA_MINSTACK free slots. The first may leave values there.
void encode_view(Encoder *encoder, int view);
void decode_view(Decoder *decoder, const Saved *names);
