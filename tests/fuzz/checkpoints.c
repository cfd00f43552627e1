// Any file either loads as a game that can be run and saved, or fails to load with its name and
// leaves the running game as it was.
#include "harness.h"

static const char SOURCE[] =
    "local wh = require 'worldhost'\n"
    "local Bank, Pawn = wh.Manager:extend 'Bank', wh.Actor:extend 'Pawn'\n"
    "local Armor, Cave = wh.ActorComponent:extend 'Armor', wh.World:extend 'Cave'\n"
    "Bank.defaults, Armor.tick_interval = { paid = wh.Event:new(), gold = 1 }, 0.1\n"
    "function Pawn:hear() self.heard = true end\n"
    "function Armor:on_tick() self:random() end\n"
    "wh.register('bus', wh.Event:new())\n"
    "return function(folder)\n"
    "  local game = wh.new_game { save_dir = folder, managers = { Bank }, level = Cave }\n"
    "  local pawn, bank = game:spawn_actor(Pawn), game:get_manager(Bank)\n"
    "  bank.paid:bind(pawn, 'hear')\n"
    "  local has_run, loaded, why = pcall(game.load_checkpoint, game, 'slot')\n"
    "  if has_run and not loaded then\n"
    "    assert(why:find('slot.json', 1, true), why)\n"
    "    assert(pawn:is_valid() and bank.gold == 1 and bank.paid:count() == 1)\n"
    "  else\n"
    "    pcall(game.advance, game, 0.2)\n"
    "    pcall(game.save_checkpoint, game, 'slot')\n"
    "  end\n"
    "  pcall(wh.reset)\n"
    "end";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  fuzz_with_file(SOURCE, "slot.json", bytes, length);
  return 0;
}
