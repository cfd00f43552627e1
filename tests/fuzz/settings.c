// Any file either is refused with its name and a line, or gives settings of the declared types.
#include "harness.h"

static const char SOURCE[] =
    "local wh = require 'worldhost'\n"
    "local Audio = wh.Manager:extend 'Audio'\n"
    "Audio.config = { volume = 0.8, channels = 2, muted = false, device = '' }\n"
    "return function(folder)\n"
    "  local started, game = pcall(wh.new_game, { root = folder, managers = { Audio } })\n"
    "  if not started then return assert(game:find('audio%.ini:%d+: '), game) end\n"
    "  for key, value in pairs(game:get_manager(Audio).config) do\n"
    "    local declared = Audio.config[key]\n"
    "    assert(type(value) == type(declared) and math.type(value) == math.type(declared))\n"
    "  end\n"
    "  game:shutdown()\n"
    "end";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  fuzz_with_file(SOURCE, "config/audio.ini", bytes, length);
  return 0;
}
