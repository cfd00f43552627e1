-- What the process really holds, under --max-memory and under a limit of the system's.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

-- A sanitizer has an allocator of its own, and needs terabytes of addresses.
if shell.is_sanitized then return end

local PRELUDE = [[local survivors = {}
  local function drop_strings(length, megabytes, spacing)
    local strings = {}
    for i = 1, (megabytes << 20) // length do strings[i] = (" "):rep(length) end
    for i = 1, spacing and #strings or 0, spacing or 1 do survivors[#survivors + 1] = strings[i] end
    strings = nil
    collectgarbage()
  end
]]

describe("resident memory stays near --max-memory", function()
  for name, body in pairs {
    ["as sizes change"] = "for length = 200, 720, 80 do drop_strings(length, 12) end",
    ["when each page has a survivor"] = "for length = 200, 720, 80 do drop_strings(length, 12, 40) end",
    ["when actors, small and large blocks take turns"] = [[local wh = require "worldhost"
      local game, Unit = wh.new_game(), wh.Actor:extend "Unit"
      for _ = 1, 20000 do game:spawn_actor(Unit) end
      for _, unit in ipairs(game:get_all_actors_of_class(Unit)) do unit:destroy() end
      for i = 1, 3 do drop_strings(200 * i, 12) drop_strings(3000 * i, 12, 200) end]],
  } do
    it(name, function()
      local PEAK = ' print(io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)")'
      local output = command.output(shell.script(PRELUDE .. body .. PEAK, { "--fast", "--max-memory", "32M" }))
      assert.is_true(tonumber(output) < 48 * 1024, output)
    end)
  end
end)

describe("under ulimit -v", function()
  local function run(body)
    local folder = shell.scratch { ["a.lua"] = PRELUDE .. body }
    return shell.run(("ulimit -v 100000; %s --fast a.lua"):format(shell.quote(shell.command)), { cwd = folder })
  end

  it("addresses pass between small and large blocks", function()
    command.output(run "drop_strings(600, 60) drop_strings(5000, 70, 1000) drop_strings(700, 60)")
  end)

  it("running out is an error", function() command.ends(run "drop_strings(600, 200)", 1, "not enough memory") end)
end)
