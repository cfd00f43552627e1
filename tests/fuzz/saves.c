// Any file either fails to load with its name, or loads as data that survives a save.
#include "harness.h"

static const char SOURCE[] =
    "local wh = require 'worldhost'\n"
    "local function same(a, b)\n"
    "  if type(a) ~= 'table' then return math.type(a) == math.type(b) and (a == b or a ~= a) end\n"
    "  for key, value in pairs(a) do if not same(value, b[key]) then return false end end\n"
    "  return true\n"
    "end\n"
    "local memory, disk = wh.new_game(), nil\n"
    "return function(folder)\n"
    "  disk = disk or wh.new_game { save_dir = folder }\n"
    "  local loaded, data = pcall(disk.load_game_from_slot, disk, 'slot')\n"
    "  if not loaded then return assert(data:find('slot.json', 1, true), data) end\n"
    "  assert(memory:save_game_to_slot('slot', data))\n"
    "  local again = memory:load_game_from_slot('slot')\n"
    "  assert(same(data, again) and same(again, data))\n"
    "end";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  fuzz_with_file(SOURCE, "slot.json", bytes, length);
  return 0;
}
