-- One hot path, on worldhost or on baseline.c. Prints the best of five runs, in ns per operation.
local baseline = package.loaded.baseline
local ITEMS, CALLS = 10000, 500000

-- The few calls that the two spell differently.
local function on_worldhost()
  local wh = require "worldhost"
  local game, event = wh.new_game(), wh.Event:new()
  local host = { game = game, Pawn = wh.Actor:extend("Base"):extend("Pawn"), spawn = game.spawn_actor }
  function host.manager()
    local manager = wh.Manager:extend("Base"):extend("Manager"):new()
    manager:initialize(game:spawn_actor(host.Pawn))
    return manager
  end
  function host.add_ticker() game:spawn_actor(host.Pawn) end
  function host.add_listener() event:bind(game:spawn_actor(host.Pawn), "on_hit") end
  function host.broadcast() event:broadcast(1, 0.5) end
  return host
end

local function on_baseline()
  local function extend(parent)
    local class = setmetatable({}, { __index = parent })
    class.__index = class
    return class
  end
  function baseline.on_begin_play() end
  local listeners = {}
  local host = { game = baseline.spawn(extend(baseline)), Pawn = extend(extend(baseline)) }
  function host.spawn(_, class) return baseline.spawn(class) end
  function host.manager() return baseline.spawn(extend(extend(baseline)), baseline.spawn(host.Pawn)) end
  function host.add_ticker() baseline.spawn(host.Pawn):enable_tick() end
  function host.add_listener() listeners[#listeners + 1] = baseline.spawn(host.Pawn) end
  function host.broadcast() baseline.broadcast(listeners, "on_hit", 1, 0.5) end
  return host
end

local host = baseline and on_baseline() or on_worldhost()
local game, Pawn, count = host.game, host.Pawn, 0

function Pawn:on_begin_play()
  self.hp, self.age = 100, 0.0
end
function Pawn:on_hit(damage) self.hp = self.hp - damage end

local function period(i) return 0.2 + (i * 0.6180339887 % 1) * 0.8 end

local function frames(number, operations)
  return function()
    count = 0
    for _ = 1, number do
      game:step()
    end
    return operations or count
  end
end

-- Each sets up, and returns a run that gives its number of operations.
local paths = {}

function paths.get_world()
  local manager = host.manager()
  return function()
    for _ = 1, CALLS do
      manager:get_world()
    end
    return CALLS
  end
end

function paths.scalar_node()
  local manager = host.manager()
  return function()
    for _ = 1, CALLS do
      manager:get_time_seconds()
    end
    return CALLS
  end
end

function paths.tick()
  function Pawn:on_tick(dt) self.age = self.age + dt end
  for _ = 1, ITEMS do
    host.add_ticker()
  end
  return frames(40, 40 * ITEMS)
end

function paths.event()
  for _ = 1, 100 do
    host.add_listener()
  end
  return function()
    for _ = 1, CALLS // 100 do
      host.broadcast()
    end
    return CALLS
  end
end

function paths.timer()
  for i = 1, ITEMS do
    game:set_timer(period(i), function() count = count + 1 end, { loop = true })
  end
  return frames(600)
end

function paths.resume()
  for i = 1, ITEMS do
    local seconds = period(i)
    game:start_task(function(self)
      while true do
        self:delay(seconds)
        count = count + 1
      end
    end)
  end
  return frames(600)
end

function paths.spawn()
  local pawns, spawn = {}, baseline and baseline.spawn
  return function()
    for _ = 1, 100 do
      for i = 1, 1000 do
        pawns[i] = spawn and spawn(Pawn) or game:spawn_actor(Pawn)
      end
      for i = 1, 1000 do
        pawns[i]:destroy()
      end
    end
    collectgarbage()
    return 100000
  end
end

local function field_updates(target)
  return function()
    for _ = 1, CALLS * 4 do
      target.hp = target.hp + 1
    end
    return CALLS * 4
  end
end

function paths.field() return field_updates(host.spawn(game, Pawn)) end
function paths.plain_field() return field_updates { hp = 100, age = 0.0 } end

local run, best = paths[...](), math.huge
for _ = 1, 5 do
  local began = os.clock()
  local operations = run()
  best = math.min(best, (os.clock() - began) / operations * 1e9)
end
print(best)
if not baseline then game:shutdown() end
