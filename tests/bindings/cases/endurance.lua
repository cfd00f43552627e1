-- Features used together neither hang nor leak.
local expect = require "expect"
local files = require "files"
local harness = require "harness"
local wh = require "worldhost"
local case, class, equal, raises = expect.case, expect.class, expect.equal, expect.raises

-- ---- Chains that would never end ----

-- Each link makes `width` more.
local CHAINS = {
  hooks = function(_, width)
    local Spark = wh.Manager:extend("Spark")
    function Spark.on_shutdown()
      for _ = 1, width do
        local spark = Spark:new()
        spark:initialize()
        spark:destroy()
      end
    end
    Spark.on_shutdown()
  end,
  children = function(game, width)
    local Nest = wh.Manager:extend("Nest")
    function Nest.on_shutdown()
      for _ = 1, width do
        Nest:new(game)
      end
    end
    Nest:new(game)
    game:shutdown()
  end,
  events = function(game, width)
    local function again()
      for _ = 1, width do
        local actor = game:spawn_actor(wh.Actor)
        actor:get_destroyed_event():bind(game, again)
        actor:destroy()
      end
    end
    again()
  end,
  closes = function(game, width)
    local function wait(self)
      local function again()
        for _ = 1, width do
          game:start_task(wait):cancel()
        end
      end
      local _ <close> = setmetatable({}, { __close = again })
      self:delay(1)
    end
    game:start_task(wait):cancel()
  end,
}

for name, start in pairs(CHAINS) do
  case("an endless chain of " .. name .. " is stopped", function()
    raises(function() start(expect.game(), 1) end, "runaway")
  end)
end

case("a chain that branches is stopped too", function()
  raises(function() CHAINS.hooks(expect.game(), 2) end, "runaway")
end)

case("games that start each other as they end are stopped", function()
  local Again = wh.Manager:extend("Again")
  function Again.on_shutdown() expect.game { managers = { Again } } end
  Again.on_shutdown()
  raises(wh.reset, "runaway")
  function Again.on_shutdown() expect.game({ managers = { Again } }):quit_game() end
  raises(Again.on_shutdown, "runaway")
  equal(#wh.engine:get_world_contexts(), 0)
end)

case("a long chain of old things, each of which makes some, is no runaway", function()
  local game, ended, last = expect.game(), 0, nil
  local Part = class(wh.Manager, "Part", { on_shutdown = function() ended = ended + 1 end })
  local function on_end_play(self)
    Part:new(self)
    Part:new(game):destroy()
    self:start_task(function() self:delay(1) end)
    if self.next then self.next:destroy() end
  end
  for _ = 1, 3000 do
    last = game:spawn_actor(wh.Actor, { next = last, on_end_play = on_end_play })
  end
  last:destroy()
  equal(ended, 6000)
end)

case("a reload during travel leaves the next level alone until it is made", function()
  local root = files.scratch {
    ["levels/a.lua"] = [[local wh = require "worldhost"
      local A = wh.World:extend("A")
      function A:on_end_play(reason) if reason ~= "quit" then assert(wh.reload(self.path)) end end
      function A:on_reload() self.was_reloaded = true end
      return A]],
  }
  local game = expect.game { root = root, level = "A" }
  game:get_world().path = root .. "/levels/a.lua"
  game:open_level("A")
  game:step()
  equal(game:get_world().was_reloaded, nil)
end)

-- ---- Memory, with the collector left to pace itself ----

local function expect_flat(rounds, step)
  local function peak(count)
    local most = 0
    for _ = 1, count do
      step()
      most = math.max(most, collectgarbage "count" * 1024 + harness.core_bytes())
    end
    return most
  end
  local early, late = peak(rounds), peak(5 * rounds)
  assert(late < 2 * early, ("%.0f bytes, and then %.0f"):format(early, late))
end

case("dropped objects with no fields do not pile up", function()
  local game = expect.game()
  expect_flat(10000, function() wh.Object:new(game) end)
end)

case("dropped events do not pile up after a stack overflow", function()
  local game = expect.game()
  local function recurse() return 1 + #{ recurse() } end
  assert(not pcall(recurse))
  expect.collect()
  expect_flat(10000, function() wh.Event:new():bind(game, print) end)
end)

case("the logs of ended games do not pile up beside a large heap", function()
  local heap, line = {}, ("x"):rep(200)
  for i = 1, 20000 do
    heap[i] = { i }
  end
  expect_flat(40, function()
    local game = expect.game()
    for _ = 1, 500 do
      game:print_string(line)
    end
    game:shutdown()
  end)
  equal(#heap, 20000)
end)

case("reading the log or the screen forces no collection, and a finalizer may print meanwhile", function()
  local game, heap, cycles = expect.game(), {}, 0
  for i = 1, 20000 do
    heap[i] = { i }
  end
  local function sentinel()
    setmetatable({}, {
      __gc = function()
        cycles = cycles + 1
        if wh.is_valid(game) then sentinel(game:print_string(#heap, { key = 1, color = { 1 } })) end
      end,
    })
  end
  sentinel()
  expect.collect()
  for _ = 1, 1000 do
    expect.same(game:get_screen_messages(), { { text = "20000", key = 1, color = { 1 } } })
    equal(game:get_log()[1].text, "20000")
  end
  assert(cycles < 100, cycles)
  game:shutdown()
end)

case("an object and its outer that refer to each other are collected, and metamethods still reach them", function()
  local Node = wh.Object:extend("Node")
  local outer = Node:new()
  outer.inner = Node:new(outer)
  function Node.__len() return 7 end
  equal(#outer.inner, 7)
  Node.__len = nil
  equal(#outer.inner, 0)
  local is_gone = expect.watch(outer)
  outer = nil -- luacheck: ignore
  assert(is_gone())
end)

case("lookups stay right as managers come and go", function()
  math.randomseed(2)
  local game, Base, classes, live = expect.game(), wh.Manager:extend("Base"), {}, {}
  for i = 1, 6 do
    classes[i] = Base:extend("M" .. i)
  end
  for _ = 1, 500 do
    local at, count, any = math.random(#classes), 0, nil
    live[at] = not live[at] and game:add_manager(classes[at]) or live[at]:destroy()
    for i = 1, #classes do
      equal(game:find_manager("M" .. i), live[i])
      count, any = count + (live[i] and 1 or 0), any or live[i]
    end
    equal(#game:get_managers(), count)
    if count <= 1 then equal(game:find_manager(Base), any) end
    if count > 1 then raises(function() game:find_manager(Base) end, "several") end
  end
end)
