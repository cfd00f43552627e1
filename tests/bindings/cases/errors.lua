-- Where errors go, and the limits.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

case("the outermost call finishes its work and raises every error, first one first", function()
  local game = expect.game()
  game:set_timer(1, function() error "first" end)
  game:set_timer(1, function() note "ran" end)
  game:spawn_actor(wh.Actor):set_timer(1, function() error({}) end)
  local message = raises(function() game:advance(5) end, "errors.lua", "GameInstance_0", "Actor_0", "traceback")
  assert(message:find("first", 1, true) < message:find("value is a table", 1, true))
  same({ notes(), game:get_frame_count() }, { "ran", 60 })
  game:advance(1)
end)

case("an inner call does not raise its callbacks' errors", function()
  local game, event = expect.game(), wh.Event:new()
  event:bind(game, function()
    error(setmetatable({}, { __tostring = function() return "custom" end }))
  end)
  raises(function()
    game:start_task(function()
      event:broadcast()
      note "went on"
    end)
  end, "custom")
  equal(notes(), "went on")
end)

case("an error in one on_shutdown spares the others", function()
  local A = class(wh.Manager, "A", { on_shutdown = function() note "a" end })
  local game = expect.game { managers = { A, class(wh.Manager, "B", { on_shutdown = function() error "boom" end }) } }
  raises(function() game:shutdown() end, "boom", "on_shutdown of B_0")
  same({ notes(), game:is_valid() }, { "a", false })
end)

case("an error value that cannot be shown is still an error", function()
  local game = expect.game()
  raises(function()
    game:start_task(function() error(setmetatable({}, { __tostring = error })) end)
  end, "task")
  raises(function()
    game:start_task(function()
      local function f() f() end
      f()
    end)
  end, "stack overflow")
end)

case("very many errors are counted", function()
  local game = expect.game()
  for _ = 1, 150 do
    game:set_timer(0, function() error "boom" end)
  end
  raises(function() game:step() end, "and 50 more errors")
end)

case("callbacks nest 64 deep, also through pcall", function()
  local event, object, deepest = wh.Event:new(), wh.Object:new(), 0
  event:bind(object, function(_, depth, limit)
    deepest = depth
    if depth < limit then assert(pcall(event.broadcast, event, depth + 1, limit)) end
  end)
  event:broadcast(1, 64)
  equal(deepest, 64)
  raises(function() event:broadcast(1, 65) end, "nested more than 64", "errors.lua:", "Object_0")
end)

case("a nest that branches is one error, and the frame goes on", function()
  local game, event, calls = expect.game(), wh.Event:new(), 0
  for _ = 1, 3 do
    event:bind(game, function()
      calls = calls + 1
      pcall(event.broadcast, event)
      event:broadcast()
    end)
  end
  game:set_timer(0, function() event:broadcast() end)
  game:set_timer(0, function() note "next" end)
  expect.lacks(raises(function() game:step() end, "nested more than 64"), "then:")
  same({ calls, notes() }, { 63, "next" })
end)

case("an actor that spawns itself is one error", function()
  local game = expect.game()
  for _, hook in ipairs { "on_create", "on_begin_play" } do
    local Echo = wh.Actor:extend("Echo")
    Echo[hook] = function(self) self:spawn_actor(Echo) end
    expect.lacks(raises(function() game:spawn_actor(Echo) end, "nested more than 64"), "then:")
  end
end)

case("deep C calls in nested callbacks do not overflow the stack", function()
  local game = expect.game()
  local function dive(self, levels)
    if levels == 0 then return self:start_task(dive, 180) end
    return (("a"):gsub(".", function() dive(self, levels - 1) end))
  end
  raises(function() game:start_task(dive, 180) end, "overflow")
end)

case("chains past their limits are refused", function()
  local function chain(grow, start)
    return function()
      local last = start
      for _ = 1, 100000 do
        last = grow(last)
      end
    end
  end
  raises(chain(function(outer) return wh.Object:new(outer) end), "outers nest more than 1000")
  raises(chain(function(Parent) return Parent:extend("Deep") end, wh.Object), "1000 classes deep")
  raises(
    chain(function(owner)
      local manager = wh.Manager:new()
      manager.kept = owner
      manager:initialize(owner)
      return manager
    end),
    "owners chain more than 1000"
  )
  local deep = {}
  for _ = 1, 300 do
    deep = { deep }
  end
  raises(function() class(wh.Object, "Deep", { defaults = { deep = deep } }):new() end, "200 deep")
end)

case("a chain of 1,000 outers works and can be destroyed", function()
  local game = expect.game()
  local last = game
  for _ = 1, 999 do
    last = wh.Object:new(last)
  end
  equal(last:get_world(), game:get_world())
  game:shutdown()
  equal(last:is_valid(), false)
end)

case("dependencies past their limit are refused", function()
  local Last = wh.Manager:extend("M0")
  for i = 1, 5001 do
    Last = class(wh.Manager, "M" .. i, { depends_on = { Last } })
  end
  raises(function() expect.game { managers = { Last } } end, "5000 deep")
end)

case("extreme numbers are refused", function()
  local game = expect.game()
  raises(function() game:set_timer(1e-9, print, { loop = true }) end, "0.0001")
  raises(function() game:start_task(game.delay, math.huge) end, "1e+09")
  raises(function() game:advance(0 / 0) end, "NaN")
  raises(function() game:step(1e6) end, "86400")
  raises(function() game:print_string(("x"):rep((1 << 20) + 1)) end, "limit")
  game:set_global_time_dilation(10000)
  raises(function()
    for _ = 1, 20 do
      game:step(86400)
    end
  end, "which is the limit")
end)

case("finalizers may use the API, also while the state closes", function()
  local game, event = expect.game(), wh.Event:new()
  local timer = game:set_timer(1, print)
  setmetatable({}, { __gc = function() note(game:spawn_actor(wh.Actor):get_name()) end })
  expect.collect()
  equal(notes(), "Actor_0")
  debug.getmetatable(io.stdout).__gc = function() -- the standard files outlast the engine
    for _, call in ipairs { game.step, wh.new_game, wh.reset, wh.Object.new } do
      pcall(call, game)
    end
    pcall(timer.clear, timer)
    pcall(event.broadcast, event)
  end
end)
