-- new, check, graph, the profiler and the trace.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

describe("new", function()
  it("makes a project that runs, passes check and passes its spec", function()
    local project = shell.scratch() .. "/a b/game"
    command.output(shell.worldhost { "new", project })
    command.holds(command.output(shell.worldhost { "--fast", project }), "You win")
    assert.equal("", command.output(shell.worldhost { "check", project }))
    command.holds(command.ends(shell.run({ "busted" }, { cwd = project }), 0), "1 success")
    assert.equal(shell.read "bindings/definitions/worldhost.lua", shell.read(project .. "/.worldhost/worldhost.lua"))
  end)

  it("overwrites nothing", function()
    local folder = shell.scratch { ["game.lua"] = "mine" }
    command.ends(shell.worldhost { "new", folder }, 1, "game.lua already exists")
    assert.same({ "mine" }, { shell.read(folder .. "/game.lua"), shell.read(folder .. "/README.md") })
    command.ends(shell.worldhost { "new", folder .. "/game.lua/x" }, 1, "cannot write")
  end)
end)

describe("check", function()
  it("finds every fault in one run, and starts nothing", function()
    local root = shell.scratch {
      ["managers/syntax.lua"] = "\nif",
      ["managers/none.lua"] = "return 1",
      ["actors/unused.lua"] = "x = = 1",
      ["managers/twin1.lua"] = command.class "Twin",
      ["managers/twin2.lua"] = command.class "Twin",
      ["managers/needy.lua"] = command.class("Needy", "C.depends_on = { 'Gone' } C.on_init = print"),
      ["managers/loop.lua"] = command.class("Loop", "C.depends_on = { 'Loop' } C.config = { x = 1 }"),
      ["managers/slips.lua"] = command.class("Slips", "function C:on_int() end C.defaults = { delay = 1 }"),
      ["managers/odd.lua"] = command.class("Odd", "C.config = { list = {} }"),
      ["levels/a.lua"] = command.class("L", "", "World"),
      ["levels/b.lua"] = command.class("L", "", "World"),
      ["game.lua"] = command.class("G", "C.start_level = 'Moon'", "GameInstance"),
      ["config/a.ini"] = "[Loop]\nx = many\n[Nobody]\n[Odd]\nlist = 1",
    }
    local places = {}
    for i, line in ipairs(shell.lines(command.ends(shell.worldhost({ "check", "." }, { cwd = root }), 1))) do
      places[i] = assert(line:match "^(%S+:%d+): %S", line)
    end
    table.sort(places)
    assert.same({
      "actors/unused.lua:1",
      "config/a.ini:2",
      "config/a.ini:3",
      "game.lua:2",
      "levels/b.lua:2",
      "managers/loop.lua:2",
      "managers/needy.lua:2",
      "managers/none.lua:1",
      "managers/odd.lua:2",
      "managers/slips.lua:3",
      "managers/slips.lua:3",
      "managers/syntax.lua:2",
      "managers/twin2.lua:2",
    }, places)
  end)

  it("gives whole paths, however long", function()
    local root = shell.scratch { [("long"):rep(20) .. "/managers/a.lua"] = "\nif" } .. "/" .. ("long"):rep(20)
    local lines = shell.lines(shell.worldhost { "check", root }.stdout)
    assert.same({ 1, root .. "/managers/a.lua:2:" }, { #lines, lines[1]:match "^%S+" })
  end)

  it("needs a folder", function() command.ends(shell.worldhost { "check", "README.md" }, 2, "Not a directory") end)
end)

describe("graph", function()
  it("goes through Graphviz whatever the names are", function()
    local root = shell.scratch {
      ["managers/a.lua"] = command.class('a"]; <b> \\N &lt;\\', "C.depends_on = { 'node\\n\\xff' }"),
      ["managers/b.lua"] = command.class "node\n\xff",
    }
    local dot = command.output(shell.worldhost { "graph", root })
    command.holds(
      command.output(shell.run({ "dot", "-Tsvg" }, { stdin = dot })),
      "2. a&quot;]; &lt;b&gt; \\N &amp;lt;\\<",
      "1. node \\xff",
      "m0&#45;&gt;m1"
    )
  end)

  it("is refused for a project that could not start", function()
    local root = shell.scratch { ["managers/a.lua"] = command.class("A", "C.depends_on = { 'Gone' }") }
    assert.equal("", command.ends(shell.worldhost { "graph", root }, 1, "Gone"))
  end)
end)

describe("--profile", function()
  it("puts the slow manager on top, and counts neither waiting nor nested calls", function()
    local root = shell.scratch {
      ["managers/a.lua"] = command.class("Waiter", "function C:on_start() self:delay(0.15) end"),
      ["managers/b.lua"] = command.class(
        "Caller",
        "function C:on_tick() self:get_manager('Slow'):start_task('work') end"
      ),
      ["managers/c.lua"] = command.class(
        "Slow",
        "function C:work() local t = os.clock() repeat until os.clock() > t + 0.02 end"
      ),
    }
    local result = shell.worldhost { "--profile", "--fast", "--frames", "10", root }
    command.ends(result, 0, "Caller:on_tick", "Waiter:on_start", "10 frames", "p99")
    assert.matches("^%s+10 .* Slow:work %(task%)$", shell.lines(result.stderr)[2])
  end)
end)

describe("--trace", function()
  it("names a timer, a listener and a task by its method or its line, also after a wait", function()
    local path = shell.scratch() .. "/trace.json"
    local body = [[function C:fire() self:delay(0) end function C:hear() end
      function C:on_start()
        local event = wh.Event:new()
        event:bind(self, "hear", { args = { 1 } })
        self:set_timer(0, self.fire)
        self:start_task(function() event:broadcast() self:delay(0) end)
      end]]
    command.output(command.manager(body, { "--fast", "--trace", path }))
    local counts = {}
    for _, event in ipairs(require("cjson").decode(shell.read(path)).traceEvents) do
      if event.cat == "callback" then counts[event.name] = (counts[event.name] or 0) + 1 end
    end
    assert.same({ ["M:on_start"] = 1, ["M:fire"] = 2, ["M:hear"] = 1, ["M:main.lua:8"] = 2 }, counts)
  end)

  it("is streamed, and is whole JSON after Ctrl-C", function()
    local path = shell.scratch() .. "/trace.json"
    local process = command.start_manager(
      [[local Odd = wh.Actor:extend 'a"\xff'
      function Odd:on_tick() self:delay(0) end
      function C:on_start() self:spawn_actor(Odd) end]],
      { "--fps", "500", "--trace", path }
    )
    shell.wait_until(function() return #(shell.read(path) or "") > 10000 end)
    process:signal "INT"
    command.ends(process:finish(), 130)
    local open, names = 0, {}
    for _, event in ipairs(require("cjson").decode(shell.read(path)).traceEvents) do
      open = open + (({ B = 1, E = -1 })[event.ph] or 0)
      names[event.name or ""] = true
    end
    assert.same({ 0, true, true }, { open, names.frame, names['a"\\xff:on_tick'] })
  end)

  it(
    "says when its file cannot be written",
    function() command.ends(shell.script("", { "--trace", "/no/such/trace.json" }), 2, "/no/such/trace.json") end
  )
end)
