// A quick, repeatable stand-in for libFuzzer: each seed file, with a few bytes changed at a time.
#include "base/files.h"
#include "base/hash_set.h"
#include "harness.h"

#include <string.h>

enum { RUNS = 3000, MAX_SEED_BYTES = 4096 };

static void fuzz_seed(const Text *seed) {
  uint8_t bytes[MAX_SEED_BYTES];
  for (uint64_t run = 0, state = 0; run < RUNS; run++) {
    memcpy(bytes, seed->bytes, seed->length);
    for (uint64_t change = 0; change < run % 4; change++) {
      uint64_t bits = hash_mix(++state);
      bytes[bits % seed->length] =
          bits >> 63 ? (uint8_t)(bits >> 32) : bytes[(bits >> 16) % seed->length];
    }
    LLVMFuzzerTestOneInput(bytes, run % 16 ? seed->length : hash_mix(run) % seed->length);
  }
}

int main(int argc, char **argv) {
  Memory memory = {0};
  NameList names = {0};
  int error = argc != 2 || folder_list(&memory, argv[1], &names) || !names.count;
  for (size_t i = 0; !error && i < names.count; i++) {
    Text path = {.memory = &memory};
    Text seed = path;
    text_format(&path, "%s/%s", argv[1], names.items[i]);
    error = file_read(text_string(&path), MAX_SEED_BYTES, &seed) || !seed.length;
    if (!error) fuzz_seed(&seed);
    text_free(&path);
    text_free(&seed);
  }
  name_list_free(&memory, &names);
  memory_close(&memory);
  return error;
}
