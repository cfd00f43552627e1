-- Every way out of a script is orderly, and none is a crash.
local command = require "command"
local shell = require "shell"

local FAREWELL = ' function C:on_shutdown() print("farewell") end'

describe("os.exit", function()
  after_each(shell.clean_up)

  it("runs the ending hooks and nothing else, and completes the trace and the profile", function()
    local trace = shell.scratch() .. "/trace.json"
    local body = [[function C:on_start()
        self:set_timer(1, function() pcall(os.exit, 7) print("after") end)
        self:set_timer(1, function() print("next") end)
      end]]
    local result = command.manager(body .. FAREWELL, { "--fast", "--profile", "--trace", trace })
    assert.equal("farewell\n", command.ends(result, 7, "M:on_shutdown"))
    local depth = 0
    for _, event in ipairs(require("cjson").decode(shell.read(trace)).traceEvents) do
      depth = depth + (({ B = 1, E = -1 })[event.ph] or 0)
    end
    assert.equal(0, depth)
  end)

  it("gives 1 for 0 after a logged error, but not after one that was caught", function()
    local logged = "function C:on_start() self:start_task(error) self:delay(0) os.exit(true) end"
    command.ends(command.manager(logged, { "--fast" }), 1, "task of M_0")
    local GAME = 'local game = require("worldhost").new_game {} '
    command.output(shell.script(GAME .. "pcall(game.start_task, game, error) os.exit(0, true)"))
    command.ends(shell.script(GAME .. "game:start_task(function() game:start_task(error) os.exit() end)"), 1, "task")
  end)

  it("in an ending hook cuts that hook short, and lets the others run", function()
    local body = [[function C:on_start()
        local function on_end_play() pcall(os.exit, 3) print("after") end
        self:spawn_actor(wh.Actor, { on_end_play = on_end_play })
        self:spawn_actor(wh.Actor, { on_end_play = function() print("other") end })
        self:%s
      end]]
    for _, action in ipairs { "quit_game()", "open_level(wh.World) self:delay(5) print 'late'" } do
      local result = command.manager(body:format(action) .. FAREWELL, { "--fast" })
      assert.same({ status = 3, stdout = "other\nfarewell\n", stderr = "" }, result)
    end
  end)
end)

describe("the command", function()
  after_each(shell.clean_up)

  it("survives resuming a dead coroutine when no memory is left", function()
    local body = [[function C:on_start()
        local dead, chain = coroutine.create(function() end), nil
        coroutine.resume(dead)
        for size = 40, 8, -1 do
          pcall(function() for i = 1, math.huge do chain = { chain, ("%0" .. size .. "d"):format(i) } end end)
        end
        for _ = 1, 3 do pcall(coroutine.resume, dead) end
      end]]
    assert.equal("farewell\n", command.manager(body .. FAREWELL, { "--fast", "--max-memory", "2M" }).stdout)
  end)

  it("tells only a tick or a looping timer that it will not run again", function()
    local body = [[function C:on_start()
        self:set_timer(1, function() end, { loop = true })
        self:start_task(function() self:delay(1) while true do end end)
        self:set_timer(1, function() while true do end end)
      end]]
    local result = command.manager(body, { "--fast", "--seconds", "2", "--max-callback-seconds", "0.05" })
    assert.equal(2, command.count(result.stderr, "runaway"))
    assert.equal(0, command.count(result.stderr, "until a reload"))
  end)
end)
