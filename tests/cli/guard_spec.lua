-- Runaway callbacks and runaway memory.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local GUARDED = { "--fast", "--frames", "30", "--max-callback-seconds", "0.1" }
local SPIN = "local function spin() while true do end end"
local SURVIVOR = [[ function C:on_start() self:delay(9) end
  function C:on_shutdown() print("frames", self:get_frame_count()) end]]

describe("the guard stops", function()
  for name, loop in pairs {
    ["a loop"] = "while true do end",
    ["a loop inside pcall"] = "while true do pcall(function() while true do end end) end",
    ["a loop in xpcall's handler"] = "while true do xpcall(error, function() while true do end end) end",
    ["a loop in a script's coroutine"] = "while true do coroutine.resume(coroutine.create(spin)) end",
    ["a loop in a wrapped coroutine"] = "coroutine.wrap(function() while true do end end)()",
    ["a loop under table.sort"] = "while true do pcall(table.sort, { 1, 2 }, function() while true do end end) end",
    ["a loop in an error's __tostring"] = "error(setmetatable({}, { __tostring = spin }))",
    ["a loop after a wait"] = "self:delay(0) while true do end",
    ["a loop whose close loops too"] = "local _ <close> = setmetatable({}, { __close = spin }) spin()",
  } do
    it(name .. ", and does not run that tick again", function()
      local result =
        command.manager(SPIN .. " function C:on_tick() print 'tick' " .. loop .. " end" .. SURVIVOR, GUARDED)
      assert.equal("tick\nframes\t30\n", command.ends(result, 1, "main.lua:3:", "runaway", "on_tick of M_0"))
    end)
  end

  it("a looping timer, also with --profile, until a reload", function()
    local result = command.manager(
      [[function C:spin() print "spin" while true do end end
      function C:on_start()
        self:set_timer(0.01, "spin", { loop = true })
        self:delay(0.2)
        assert(wh.reload(arg[0]))
        self:delay(9)
      end]],
      { "--profile", table.unpack(GUARDED) }
    )
    assert.equal("spin\nspin\n", command.ends(result, 1, "until a reload"))
  end)

  it("only the inner of two callbacks", function()
    local result =
      command.manager("function C:on_start() self:start_task(function() while true do end end) print 'on' end", GUARDED)
    assert.equal("on\n", command.ends(result, 1, "task of M_0"))
  end)

  it("ending hooks that keep each other going", function()
    local body = [[local Echo = wh.Actor:extend "Echo"
      function Echo:on_end_play(reason) if reason == "destroyed" then self:spawn_actor(Echo):destroy() end end
      function C:on_tick() self:spawn_actor(Echo):destroy() end]]
    assert.equal("frames\t30\n", command.ends(command.manager(body .. SURVIVOR, GUARDED), 1, "runaway", "Echo"))
  end)

  it("a project's file that never returns", function()
    local root = shell.scratch { ["managers/a.lua"] = "\nwhile true do end" }
    command.ends(shell.worldhost { "--max-callback-seconds", "0.1", "check", root }, 1)
    command.ends(shell.worldhost { "--max-callback-seconds", "0.1", root }, 1, "a.lua:2:", "runaway")
  end)

  it(
    "the process, when the loop is in a finalizer",
    function()
      command.ends(
        command.manager(
          [[function C:on_tick()
      setmetatable({}, { __gc = function() while true do end end })
      collectgarbage()
    end]],
          GUARDED
        ),
        1,
        "on_tick of M",
        "cannot be stopped"
      )
    end
  )
end)

describe("the guard spares", function()
  it(
    "a long simulation, many short callbacks, and time spent blocked",
    function()
      command.output(command.manager(
        [[
      local function simulate()
        local game, began = wh.new_game(), os.clock()
        game:set_timer(0.01, function() end, { loop = true })
        while os.clock() < began + 0.4 do game:advance(10) end
        game:shutdown()
      end
      simulate()
      function C:on_start() simulate() os.execute "sleep 0.4" end]],
        GUARDED
      ))
    end
  )

  it("what coroutines do", function()
    local SOURCE = [[
      local co = coroutine.create(function(...)
        local _ <close> = setmetatable({}, { __close = error })
        coroutine.yield(...)
      end)
      print(coroutine.resume(co, 1, nil))
      print((coroutine.close(co)), coroutine.resume(co))
      print(coroutine.close(coroutine.create(print)), pcall(coroutine.close, coroutine.running()))
      print(pcall(function() coroutine.wrap(error)("boom") end))
      print(coroutine.wrap(function(a) return a, 2 end)(1))]]
    assert.equal(shell.script(SOURCE, { "--max-callback-seconds", "0" }).stdout, command.output(shell.script(SOURCE)))
  end)
end)

describe("--max-memory", function()
  local LIMITED = { "--fast", "--max-memory", "16M" }
  local SAVER = "\nfunction C:on_shutdown() self:print_string(self:save_game_to_slot('s', { 1 })) end"

  for name, growth in pairs {
    ["Lua values"] = "self.list = { self.list }",
    ["actors"] = "self:spawn_actor(wh.Actor)",
    ["timers"] = "self:set_timer(9, print)",
    ["waits"] = "self:start_task(self.delay, 9)",
  } do
    it("turns a runaway of " .. name .. " into an error and an orderly shutdown", function()
      local result = command.manager("function C:on_tick() while true do " .. growth .. " end end" .. SAVER, LIMITED)
      command.holds(command.ends(result, 1, "not enough memory", "M_0"), "[M_0] true")
    end)
  end

  it("lets the game go on after one allocation that was too large", function()
    local result = command.manager(
      "function C:on_start() self:set_timer(1, self.print_string) return ('x'):rep(1 << 30) end",
      LIMITED
    )
    command.holds(command.ends(result, 1, "not enough memory"), "Hello")
  end)
end)
