-- The embedding examples.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local examples = shell.build_dir .. "/tests/examples/"

describe("the example", function()
  it(
    "with a C base reaches its Lua child",
    function()
      assert.equal(
        "[0.000] [UserConfigManager_0] volume 80%, language fr\n"
          .. "[0.500] [UserConfigManager_0] Turned down to volume 50%, language fr\nC reads volume 0.5, language fr\n",
        command.output(shell.run { examples .. "example_minimal", "docs/examples/minimal/user_config.lua" })
      )
    end
  )

  it("with a window draws actors and passes keys on", function()
    local folder = shell.scratch {
      ["play.sh"] = [[
      ASAN_OPTIONS=detect_leaks=0 "$1" docs/examples/window/project "$2" "$3" &
      xdotool search --sync --onlyvisible --name worldhost windowfocus --sync
      xdotool key --delay 60 Right Right Down q Escape
      wait $!]],
    }
    local result = shell.run {
      "xvfb-run",
      "-a",
      "sh",
      folder .. "/play.sh",
      examples .. "example_window",
      "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf",
      folder .. "/picture.bmp",
    }
    command.holds(command.ends(result, 0), "Moved right", "Moved down", "Q does nothing")
    local GREEN, YELLOW = string.char(120, 220, 110), string.char(80, 210, 250)
    command.holds(shell.read(folder .. "/picture.bmp"), GREEN:rep(24), YELLOW:rep(10))
  end)
end)
