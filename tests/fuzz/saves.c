// Any file either fails to load with its name, or loads as data that survives a save. Managers that
// cannot load it keep their fields, and what they save over it loads.
#include "harness.h"

static const char SOURCE[] =
    "local wh = require 'worldhost'\n"
    "local function same(a, b, twins)\n"
    "  if type(a) ~= 'table' then return math.type(a) == math.type(b) and (a == b or a ~= a) end\n"
    "  if a == b or twins[a] then return a == b or twins[a] == b end\n"
    "  twins[a] = b\n"
    "  for key, value in pairs(a) do if not same(value, b[key], twins) then return false end end\n"
    "  return getmetatable(a) == getmetatable(b)\n"
    "end\n"
    "wh.register('Point', {})\n"
    "local Bank = wh.Manager:extend 'Bank'\n"
    "Bank.saved, Bank.save_version = { 'gold', 'bag', 'curse' }, 2\n"
    "function Bank:on_migrate(data) data.gold = data.coins end\n"
    "local memory = wh.new_game()\n"
    "local function load_values(disk)\n"
    "  local loaded, data = pcall(disk.load_game_from_slot, disk, 'slot')\n"
    "  if not loaded then return assert(data:find('slot.json', 1, true), data) end\n"
    "  local saved, why = pcall(memory.save_game_to_slot, memory, 'slot', data)\n"
    "  if not saved then return assert(why:find 'one of its keys', why) end\n"
    "  local again = memory:load_game_from_slot('slot')\n"
    "  assert(same(data, again, {}) and same(again, data, {}))\n"
    "end\n"
    "local function load_and_merge(disk)\n"
    "  local bank = disk:get_manager(Bank)\n"
    "  bank.gold = 'untouched'\n"
    "  local loaded, why = pcall(disk.load_managers, disk, 'slot')\n"
    "  if not loaded then return assert(why:find 'slot%.json' and bank.gold == 'untouched', why) "
    "end\n"
    "  bank.gold, bank.bag, bank.curse = 'fresh', nil, nil\n"
    "  assert(disk:save_managers('slot'))\n"
    "  bank.gold = nil\n"
    "  assert(disk:load_managers('slot') and bank.gold == 'fresh')\n"
    "end\n"
    "return function(folder)\n"
    "  local disk = wh.new_game { save_dir = folder, managers = { Bank } }\n"
    "  local other = wh.new_game { save_dir = folder }\n"
    "  load_values(other)\n"
    "  load_and_merge(disk)\n"
    "  disk:shutdown()\n"
    "  other:shutdown()\n"
    "end";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  fuzz_with_file(SOURCE, "slot.json", bytes, length);
  return 0;
}
