-- The script form of the command: what it runs, writes and exits with.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local HELLO = 'function C:on_init() self:print_string("hi") end'

describe("a script", function()
  it("may return a manager, a list, a game class, or drive games itself", function()
    for _, ending in ipairs {
      "C",
      "{ C, 'managers/c.lua' }",
      "wh.new_game { managers = { C } }",
      "(function(G) function G:on_create() self:add_manager(C) end return G end)(wh.GameInstance:extend 'G')",
    } do
      local source = command.class("M", HELLO):gsub("return C", "return " .. ending)
      assert.equal("[0.000] [M_0] hi\n", command.output(shell.script(source)))
    end
  end)

  it("gets its arguments, and finds modules beside it and the system's", function()
    local folder = shell.scratch {
      ["lib/a.lua"] = "return 'beside'",
      ["main.lua"] = "print(arg[2], require('lib.a'), require('cjson').encode { 1 }, type(require('lfs').dir), ...)",
    }
    assert.equal(
      "--fast\tbeside\t[1]\tfunction\tx\t--fast\n",
      command.output(shell.worldhost({ folder .. "/main.lua", "x", "--fast" }, { cwd = "/" }))
    )
  end)

  it("runs with a BOM, CRLF, a shebang and any path", function()
    local source = "\u{feff}#!/usr/bin/env worldhost\n" .. command.class("M", HELLO .. " require 'b'")
    local folder = shell.scratch {
      ["项目 тест?;/a.lua"] = source:gsub("\n", "\r\n"),
      ["项目 тест?;/b.lua"] = "\u{feff}",
    }
    assert.equal("[0.000] [M_0] hi\n", command.output(shell.worldhost { folder .. "/项目 тест?;/a.lua" }))
  end)

  it("is told when it forgets to return its manager", function()
    command.ends(shell.script((command.class("M", HELLO):gsub("return C", ""))), 0, "main.lua:2", "return M")
    command.ends(shell.script("", { "--level", "L" }), 0, "--level")
  end)

  it(
    "exits with its quit code",
    function() command.ends(command.manager("function C:on_tick() self:quit_game(7) end", { "--fast" }), 7) end
  )
end)

describe("bad input", function()
  it(
    "in a path is status 2",
    function() command.ends(shell.worldhost { "/no/such.lua" }, 2, "cannot read /no/such.lua: No such file") end
  )

  for source, words in pairs {
    ["\nif"] = "main.lua:2:",
    ["return 1"] = "returns a number",
    ["return require('worldhost').Actor"] = "the class Actor",
    ["return { 1 }"] = "item 1",
    ["\xff\xfer\0e\0"] = "save it as UTF-8",
    ["error({})"] = "main.lua:1",
    [command.class("M", "function C:on_init() self.print_string('x') end")] = "main.lua:3: print_string: self must be",
    [command.class("M", "function C:on_start() self:delay('x') end")] = "main.lua:3: delay: argument 1 must be",
  } do
    it(
      "in a script is status 1: " .. words,
      function() assert.equal("", command.ends(shell.script(source), 1, words)) end
    )
  end

  it("on the command line is status 2", function()
    for _, arguments in ipairs {
      { "--bogus" },
      { "--fps", "0" },
      { "--fps", "x" },
      { "--frames", "-1" },
      { "--frames", "1.5" },
      { "--seconds", "nan" },
      { "--seed", "1e99" },
      { "--log-format", "xml" },
      { "--max-memory", "12Q" },
      { "--max-memory", "5" },
      { "--set", "a=b" },
      { "--only", "," },
      { "--level", "" },
      { "--fast=1" },
      { "--max-callback-seconds", "-1" },
    } do
      command.ends(shell.script("", arguments), 2, arguments[1])
    end
    command.ends(shell.worldhost {}, 2, "--help")
    command.ends(shell.worldhost { "--fps" }, 2, "needs a value")
    command.ends(shell.worldhost { "check" }, 2, "one project folder")
  end)
end)

describe("an error in the loop", function()
  it("is printed once with a traceback, and counted, while the game goes on", function()
    local result = command.manager(
      [[function C:on_tick() error("boom\n[1.000] \27[2J") end
      function C:on_shutdown() self:print_string(self:get_frame_count()) self:quit_game(5) end]],
      { "--fast", "--frames", "50" }
    )
    command.holds(
      command.ends(result, 1, "main.lua:3: boom\n    [1.000] \\x1b", "on_tick of M_0", "50 times"),
      "] 50\n"
    )
    assert.equal(1, command.count(result.stderr, "traceback"))
  end)

  it("in on_start does not stop the game, and one in on_init does", function()
    local LATER = "function C:on_create() self:set_timer(1, self.print_string) end "
    command.holds(command.ends(command.manager(LATER .. "C.on_start = error", { "--fast" }), 1), "Hello")
    assert.equal("", command.ends(command.manager(LATER .. "C.on_init = error", { "--fast" }), 1, "M_0"))
  end)
end)

describe("options", function()
  local CLOCK =
    "function C:on_tick() end function C:on_shutdown() print(self:get_frame_count(), self:get_uptime_seconds()) end"

  it("end a run at a frame or a time", function()
    assert.equal("5\t0.5\n", command.output(command.manager(CLOCK, { "--fast", "--fps", "10", "--frames", "5" })))
    assert.equal(
      "120\t2.0\n",
      command.output(command.manager(CLOCK, { "--fast", "--seconds", "2", "--frames", "999" }))
    )
    assert.equal("0\t0.0\n", command.output(command.manager(CLOCK, { "--frames", "0" })))
  end)

  it("choose a project's level, managers and settings", function()
    local INIT =
      "C.config = { n = 1 } function C:on_start() print(C.class_name, self.config.n, self:get_current_level_name()) end"
    local root = shell.scratch {
      ["managers/a.lua"] = command.class("A", INIT .. " C.depends_on = { 'B' }"),
      ["managers/b.lua"] = command.class("B", INIT),
      ["managers/c.lua"] = command.class("C", INIT),
      ["levels/l.lua"] = command.class("L", "", "World"),
    }
    assert.equal(
      "B\t1\tL\nA\t3\tL\n",
      command.output(shell.worldhost {
        "--only",
        "A",
        "--level",
        "L",
        "--set",
        "A.n=2",
        "--set",
        "a.N=3",
        "--set",
        "C.n=4",
        root,
      })
    )
    command.ends(shell.worldhost { "--set", "A.n=x", root }, 1, "--set A.n=x", "an integer")
    command.ends(shell.worldhost { "--level", "Moon", root }, 1, "Moon")
  end)

  it("put saves beside the script, in a folder, or nowhere", function()
    local folder = shell.scratch {
      ["a.lua"] = command.class("M", "function C:on_init() assert(self:save_game_to_slot('s', {})) end"),
    }
    command.output(shell.worldhost { "--no-save", folder .. "/a.lua" })
    command.output(shell.worldhost { "--save-dir", folder .. "/other", folder .. "/a.lua" })
    assert.is_nil(shell.read(folder .. "/saved/s.json"))
    command.output(shell.worldhost { folder .. "/a.lua" })
    assert.equal(assert(shell.read(folder .. "/other/s.json")), shell.read(folder .. "/saved/s.json"))
  end)

  it("make a save folder that is given the default of a script's own games", function()
    local folder = shell.scratch { ["a.lua"] = "assert(require 'worldhost'.new_game():save_game_to_slot('s', {}))" }
    command.output(shell.worldhost { folder .. "/a.lua" })
    assert.is_nil(shell.read(folder .. "/saved/s.json"))
    command.output(shell.worldhost { "--save-dir", folder .. "/other", folder .. "/a.lua" })
    assert.is_string(shell.read(folder .. "/other/s.json"))
  end)

  it("write each line as one JSON object", function()
    local decode = require("cjson").decode
    local result = command.manager(
      [[function C:on_int() end
      function C:on_start() self:delay(0.5) self:print_string('"a"\n\0é') self:print_string("\xff") error("boom") end]],
      { "--fast", "--log-format", "json" }
    )
    local lines, errors = shell.lines(result.stdout), shell.lines(result.stderr)
    local first = { time = 0.5, frame = 30, source = "M_0", text = '"a"\n\0é', game = "GameInstance_0" }
    assert.same(first, decode(lines[1]))
    local fault = decode(errors[2])
    assert.same({ "GameInstance_0", 0.5, 30, 0 }, { fault.game, fault.time, fault.frame, fault.seed })
    assert.same(
      { "\\xff", "warning", "error" },
      { decode(lines[2]).text, decode(errors[1]).level, decode(errors[2]).level }
    )
    command.holds(decode(shell.script("error 'boom'", { "--log-format", "json" }).stderr).text, "boom")
  end)

  it("are listed on one screen, in the manual and in the man page", function()
    local help = command.output(shell.worldhost { "--help" })
    assert.is_true(command.count(help, "\n") <= 24)
    for _, line in ipairs(shell.lines(help)) do
      assert.is_true(#line <= 80, line)
    end
    for option in help:gmatch "%-%-[%a-]+" do
      command.holds(shell.read "docs/command.md", option)
      command.holds(shell.read "docs/worldhost.1", (option:gsub("%-", "\\-")))
    end
    local version = shell.read("CMakeLists.txt"):match "worldhost VERSION (%S+)"
    assert.equal("worldhost " .. version .. "\n", command.output(shell.worldhost { "--version" }))
  end)
end)

describe("a locale with a decimal comma", function()
  it("changes no setting, save or stamp", function()
    local root = shell.scratch {
      ["config/a.ini"] = "[M]\nx = 0.25",
      ["managers/m.lua"] = command.class(
        "M",
        [[assert(os.setlocale "de_DE") C.config = { x = 1 / 2 }
        function C:on_start()
          self:delay(self.config.x)
          assert(self:save_game_to_slot("s", self.config))
          self:print_string(self:load_game_from_slot("s").x * 4 == 1)
        end]]
      ),
    }
    shell.run { "localedef", "-i", "de_DE", "-f", "UTF-8", root .. "/de_DE" }
    assert.equal(
      "[0.250] [M_0] true\n",
      command.output(shell.worldhost({ "--fast", root }, { env = { LOCPATH = root } }))
    )
    command.holds(shell.read(root .. "/saved/s.json"), '"x": 0.25')
  end)
end)
