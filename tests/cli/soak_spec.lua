-- The sample, played for an hour of game time, or with WH_STRESS for a day.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local SOAK = [[
local wh = require "worldhost"
local root, hours = arg[1], tonumber(arg[2])
local game = wh.new_game { root = root, quiet = true }
game:get_manager("Match"):get_class().quit_game = function() end

local function play(levels)
  for _ = 1, levels do
    game:get_manager("Economy").gold = 200
    game:open_level(game:get_current_level_name() == "Camp" and "Battlefield" or "Camp")
    game:advance(86.4)
  end
  for _ = 1, 4 do collectgarbage() end
  print(collectgarbage "count", assert(io.open "/proc/self/statm"):read("n", "n"))
end

for _ = 1, 10000 do game:print_string("The log is full, as it will be for the rest of the day") end
play(42)
play(math.ceil(1000 * hours / 24) - 42)
game:shutdown()
]]

describe("a long run with level changes", function()
  it("ends with the memory that it had after its first hour, within 5%", function()
    local folder = shell.scratch { ["soak.lua"] = SOAK }
    local result = shell.worldhost { folder .. "/soak.lua", "scripts/sample", os.getenv "WH_STRESS" and 24 or 2 }
    local lua_first, resident_first, lua_last, resident_last =
      command.output(result):match(("(%S+)\t%S+\t(%S+)\n"):rep(2))
    assert.is_true(lua_last / lua_first < 1.05, result.stdout)
    -- A sanitizer holds freed memory back.
    assert.is_true(shell.is_sanitized or resident_last / resident_first < 1.05, result.stdout)
  end)
end)
