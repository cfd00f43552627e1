-- Random programs run against the engine and against a plain model of the rules. Both must call
-- the same callbacks in the same order.
local expect = require "expect"
local wh = require "worldhost"

local FRAMES, FPS = 60, 10

-- ---- The model. Time counts in frames. Owner 0 is the game, and the others are actors. ----

local function model_world(callback)
  local world, alive, actors, alarms, listeners = {}, { [0] = true }, {}, {}, {}
  local clocks, order, paused, travels, doomed = { [false] = 0, [true] = 0 }, 0, false, false, nil

  local function add_alarm(owner, id, frames, real, period)
    order = order + 1
    alarms[id] = { owner = owner, id = id, at = clocks[real] + frames, real = real, period = period, order = order }
    return alarms[id]
  end

  local function end_actor(id)
    alive[id] = nil
    callback(id, -id, "ending")
  end

  local function teardown(work)
    doomed = {}
    work()
    for _, id in ipairs(doomed) do
      if alive[id] then end_actor(id) end
    end
    doomed = nil
  end

  function world.spawn(id, ticks)
    alive[id] = true
    actors[#actors + 1] = { id = id, ticks = ticks }
  end

  function world.destroy(id)
    if not alive[id] then return end
    if doomed then return table.insert(doomed, id) end
    teardown(function() end_actor(id) end)
  end

  function world.timer(owner, id, frames, real, loops) add_alarm(owner, id, frames, real, loops and frames) end
  function world.delay(owner, id, frames, real) add_alarm(owner, id, frames, real).is_wait = true end
  function world.clear(id)
    if alarms[id] and not alarms[id].is_wait then alarms[id] = nil end
  end
  function world.bind(owner, id) listeners[#listeners + 1] = { owner = owner, id = id } end
  function world.pause(is_paused) paused = is_paused end
  function world.travel() travels = true end
  function world.is_alive(id) return alive[id] end

  function world.wait_for(owner, id, frames)
    listeners[#listeners + 1] = { owner = owner, id = id, alarm = add_alarm(owner, id, frames, false) }
    alarms[id].is_wait = true
  end

  function world.unbind(owner)
    for _, listener in ipairs(listeners) do
      if listener.owner == owner and not listener.alarm then listener.is_gone = true end
    end
  end

  function world.broadcast()
    for i = 1, #listeners do
      local listener = listeners[i]
      if alive[listener.owner] and not listener.is_gone and listener.alarm == alarms[listener.id] then
        alarms[listener.id] = nil
        callback(listener.owner, listener.id, "event")
      end
    end
  end

  local function next_due(limit, was_paused)
    local best, best_lateness
    for _, alarm in pairs(alarms) do
      local lateness = clocks[alarm.real] - alarm.at
      local is_due = alive[alarm.owner] and alarm.order <= limit and lateness >= 0 and (alarm.real or not was_paused)
      if
        is_due and (not best or lateness > best_lateness or lateness == best_lateness and alarm.order < best.order)
      then
        best, best_lateness = alarm, lateness
      end
    end
    return best
  end

  function world.step(frames)
    local limit, count = order, #actors
    if travels then
      travels = false
      teardown(function()
        for _, actor in ipairs(actors) do
          if alive[actor.id] then end_actor(actor.id) end
        end
      end)
      paused = false
    end
    local was_paused = paused
    clocks[true], clocks[false] = clocks[true] + frames, clocks[false] + (paused and 0 or frames)
    for i = 1, was_paused and 0 or count do
      if actors[i].ticks and alive[actors[i].id] then callback(actors[i].id, actors[i].id, "tick") end
    end
    for alarm in function() return next_due(limit, was_paused) end do
      if alarm.period then
        alarm.at = alarm.at + alarm.period
      else
        alarms[alarm.id] = nil
      end
      callback(alarm.owner, alarm.id, "time")
    end
  end

  return world
end

-- ---- The same operations on the engine ----

local function real_world(callback)
  local game, event = expect.game { fps = FPS }, wh.Event:new()
  local world, objects, timers = {}, { [0] = game }, {}
  local Still = expect.class(wh.Actor, "Still", {
    on_end_play = function(self)
      objects[self.id] = nil
      callback(self.id, -self.id, "ending")
    end,
  })
  local Ticking = expect.class(Still, "Ticking", { on_tick = function(self) callback(self.id, self.id, "tick") end })

  function world.spawn(id, ticks) objects[id] = game:spawn_actor(ticks and Ticking or Still, { id = id }) end
  function world.destroy(id)
    if objects[id] then objects[id]:destroy() end
  end
  function world.clear(id)
    if timers[id] then timers[id]:clear() end
  end
  function world.bind(owner, id)
    event:bind(objects[owner], function() callback(owner, id, "event") end)
  end
  function world.unbind(owner) event:unbind(objects[owner]) end
  function world.broadcast() event:broadcast() end
  function world.pause(is_paused) game:set_game_paused(is_paused) end
  function world.travel() game:open_level(wh.World) end
  function world.step(frames) game:step(frames / FPS) end
  function world.is_alive(id) return objects[id] end

  function world.timer(owner, id, frames, real, loops)
    timers[id] = objects[owner]:set_timer(
      frames / FPS,
      function() callback(owner, id, "time") end,
      { loop = loops, real_time = real }
    )
  end

  function world.delay(owner, id, frames, real)
    objects[owner]:start_task(function(self)
      self:delay(frames / FPS, { real_time = real })
      callback(owner, id, "time")
    end)
  end

  function world.wait_for(owner, id, frames)
    objects[owner]:start_task(
      function(self) callback(owner, id, self:wait_for(event, frames / FPS) and "event" or "time") end
    )
  end

  return world
end

-- ---- The program, whose callbacks go on with random operations of their own ----

local function run(make_world, seed)
  local trace, owners, last_id, depth, endings, world = {}, { 0 }, 0, 0, 0, nil
  local random = math.random

  local function act()
    local owner, choice, real = owners[random(math.max(1, #owners - 8), #owners)], random(40), random(4) == 1
    if not world.is_alive(owner) then owner = 0 end
    last_id = last_id + 1
    if choice <= 6 and endings == 0 then
      owners[#owners + 1] = last_id
      world.spawn(last_id, random(3) == 1)
    elseif choice <= 10 then
      world.destroy(owners[random(#owners)] | 1)
    elseif choice <= 16 then
      world.timer(owner, last_id, random(0, 8), real, false)
    elseif choice <= 18 then
      world.timer(owner, last_id, random(1, 6), real, true)
    elseif choice <= 22 then
      world.delay(owner, last_id, random(0, 8), real)
    elseif choice <= 25 then
      world.wait_for(owner, last_id, random(0, 8))
    elseif choice <= 29 then
      world.clear(random(math.max(1, last_id - 30), last_id))
    elseif choice <= 32 then
      world.bind(owner, last_id)
    elseif choice <= 34 then
      world.unbind(owner)
    elseif choice <= 37 then
      world.broadcast()
    elseif choice <= 39 then
      world.pause(random(3) == 1)
    elseif random(3) == 1 then
      world.travel()
    end
  end

  world = make_world(function(owner, id, kind)
    local ending = kind == "ending" and 1 or 0
    trace[#trace + 1] = ("%s %d of %d"):format(kind, id, owner)
    depth, endings = depth + 1, endings + ending
    if depth < 4 and #trace < 2000 and random(3) == 1 then act() end
    depth, endings = depth - 1, endings - ending
  end)
  math.randomseed(seed)
  for frame = 1, FRAMES do
    for _ = 1, 3 do
      act()
    end
    trace[#trace + 1] = "frame " .. frame
    world.step(random(10) == 1 and random(2, 9) or 1)
  end
  return table.move(trace, 1, #trace, 1, {})
end

expect.case("the engine calls back in the order that the model does", function()
  local callbacks = 0
  for seed = 1, 60 do
    local expected, actual = run(model_world, seed), run(real_world, seed)
    for i = 1, math.max(#expected, #actual) do
      assert(expected[i] == actual[i], ("seed %d, step %d: %s, not %s"):format(seed, i, expected[i], actual[i]))
    end
    callbacks = callbacks + #actual - FRAMES
    wh.reset()
  end
  assert(callbacks > 10000)
end)
