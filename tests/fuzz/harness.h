// What the file fuzzers share.
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

// Writes the bytes to `file` in a scratch folder, and calls the function that the Lua `source`
// returns with that folder. An error that it lets out aborts.
void fuzz_with_file(const char *source, const char *file, const uint8_t *bytes, size_t length);
