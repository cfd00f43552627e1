-- The real-time loop, and how a run is stopped.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local FOREVER = [[function C:on_start() self:print_string("up") end function C:on_tick() end
  function C:on_shutdown() self:print_string("down") end]]

describe("the loop", function()
  it("gives the same bytes in real time and with --fast, for several games", function()
    local source = [[local wh = require "worldhost"
      for fps = 30, 50, 10 do
        local function draw(self) self:print_string(fps .. self:random() .. math.random()) end
        wh.new_game { fps = fps }:set_timer(0.03, draw, { loop = true })
      end]]
    local function run(...) return command.output(shell.script(source, { "--seconds", "0.3", ... })) end
    assert.equal(run("--seed", "3"), run("--seed", "3", "--fast"))
    assert.are_not.equal(run("--seed", "3", "--fast"), run "--fast")
  end)

  it("sleeps between frames", function()
    local output = command.output(command.manager([[function C:on_start()
      local began, used = os.time(), os.clock()
      self:delay(2)
      print(os.time() > began, os.clock() - used < 1)
    end]]))
    assert.equal("true\ttrue\n", output)
  end)

  it("does not race to make up for a stall", function()
    local output = command.output(command.manager([[function C:on_start()
      self:delay(0)
      os.execute "sleep 2.2"
      local began = os.time()
      self:delay(2)
      print(os.time() > began)
    end]]))
    assert.equal("true\n", output)
  end)

  it("ends when nothing is left that could run, and names the waits that remain", function()
    local result = command.manager [[function C:on_start()
      self:set_timer(1000, print)
      self:set_game_paused(true)
      self.opened = wh.Event:new()
      self:wait_all { function() self:wait_for(self.opened) end }
    end]]
    command.ends(result, 0, "M_0:on_start waits", "  M_0:main.lua:7 waits for M_0.opened at main.lua:7")
    command.output(command.manager("function C:on_start() self:delay(9) end", { "--frames", "1" }))
  end)

  it("lets the console print the tree of waits", function()
    local body = "function C:on_start() self:wait_any { function() self:delay(9) end } end"
    local result = command.manager(body, { "--console", "--frames", "5" }, { stdin = "tasks()\n" })
    assert.matches("M_0:on_start waits for [^\n]*\n  M_0:main.lua:3 waits for delay", result.stdout)
  end)

  it("counts the steps that it drives, which no checkpoint rewinds", function()
    local body = [[local ticks = 0
      function C:on_start() self:save_checkpoint "a" end
      function C:on_tick() ticks = ticks + 1 self:load_checkpoint "a" end
      function C:on_shutdown() print(ticks, self:get_frame_count()) end]]
    for _, limit in ipairs { { "--frames", "30" }, { "--seconds", "0.5" } } do
      assert.equal("30\t0\n", command.output(command.manager(body, { "--fast", table.unpack(limit) })))
    end
  end)

  it("fails if it goes idle before it has started", function()
    local body = "function C:on_init() self:wait_for(wh.Event:new()) end function C:on_tick() end"
    command.ends(command.manager(body), 1, "never started", "M_0:on_init waits for an event at main.lua:3")
  end)

  it("shows each line at once through a pipe", function()
    local folder = shell.scratch { ["a.lua"] = command.class("M", FOREVER) }
    local writer = [[sh -c 'echo $$; exec "$@"' sh ]] .. shell.join { shell.command, folder .. "/a.lua" }
    local process = shell.start(writer .. [[ | { read -r id; read -r line; echo "$line"; kill "$id"; cat; }]])
    command.holds(process:finish().stdout, "up", "down")
  end)
end)

-- Starts a manager under `env`, whose option sets the signals that the command inherits.
local function start_under(env_option, body, ...)
  local folder = shell.scratch { ["a.lua"] = command.class("M", body) }
  return shell.start({ "env", env_option, shell.command, "a.lua", ... }, { cwd = folder })
end

describe("inherited signals", function()
  for _, option in ipairs { "--block-signal", "--ignore-signal" } do
    it("leave the guard and os.execute working, under " .. option, function()
      local body = "function C:on_start() print(os.execute 'exit 3') while true do end end"
      local result = start_under(option, body, "--max-callback-seconds", "0.1"):finish()
      assert.equal("nil\texit\t3\n", command.ends(result, 1, "runaway"))
    end)
  end

  it("keep an ignored SIGHUP ignored, as nohup asks", function()
    local body = FOREVER .. " function C:on_tick() if io.open 'sent' then self:quit_game(7) end end"
    local sent = shell.scratch {} .. "/sent"
    local process = start_under("--ignore-signal=HUP", (body:gsub("'sent'", ("%q"):format(sent))))
    process:wait_for "up"
    process:signal "HUP"
    shell.write(sent, "")
    command.ends(process:finish(), 7)
  end)
end)

describe("a stop", function()
  for name, status in pairs { HUP = 129, INT = 130, TERM = 143 } do
    it("by SIG" .. name .. " shuts down in order", function()
      for _, option in ipairs { "--default-signal", "--block-signal" } do
        local process = start_under(option, FOREVER)
        process:wait_for "up"
        process:signal(name)
        command.holds(command.ends(process:finish(), status), "down")
      end
    end)

    it("by SIG" .. name .. " is not cut short by a SIGHUP", function()
      local body = " function C:on_shutdown() os.execute 'kill -s HUP $PPID' print 'whole' end"
      local process = start_under("--default-signal", FOREVER .. body)
      process:wait_for "up"
      process:signal(name)
      command.holds(command.ends(process:finish(), status), "whole")
    end)
  end

  it("by a SIGTERM that a SIGHUP overtakes is orderly", function()
    local process = start_under("--default-signal", FOREVER)
    process:wait_for "up"
    for _, name in ipairs { "STOP", "TERM", "HUP", "CONT" } do
      process:signal(name)
    end
    command.holds(command.ends(process:finish(), 143), "down")
  end)

  it("reaches a script that drives its game itself", function()
    local process = command.start_manager(
      FOREVER
        .. " local game = wh.new_game { managers = { C } } io.stdout:flush()"
        .. " while true do pcall(game.advance, game, 1e6) end"
    )
    process:wait_for "up"
    process:signal "INT"
    command.holds(command.ends(process:finish(), 130), "down")
  end)

  it("reaches a callback that drives another game", function()
    local body = " function C:on_tick() local other = wh.new_game() print 'in' while true do other:step() end end"
    local process = command.start_manager(FOREVER .. body, { "--max-callback-seconds", "0.1" })
    process:wait_for "in\n"
    process:signal "INT"
    command.holds(command.ends(process:finish(), 130), "down")
  end)

  it("by a second Ctrl-C ends even a stuck shutdown", function()
    local process = command.start_manager(
      FOREVER .. " function C:on_shutdown() print 'stuck' while true do end end",
      { "--max-callback-seconds", "0" }
    )
    process:wait_for "up"
    process:signal "INT"
    process:wait_for "stuck"
    process:signal "INT"
    command.ends(process:finish(), 130)
  end)

  it("by a closed standard output is orderly", function()
    local folder = shell.scratch {
      ["a.lua"] = command.class(
        "M",
        [[function C:on_tick() self:print_string() end
      function C:on_shutdown() io.stderr:write("down ") end]]
      ),
    }
    for line, expected in pairs {
      ["{ %s; echo $? >&2; } | head -n 1"] = "down 1\n",
      ["%s >&-; echo $? >&2"] = "1\n",
    } do
      command.holds(shell.run(line:format(shell.command .. " --fast a.lua"), { cwd = folder }).stderr, "down", expected)
    end
  end)
end)
