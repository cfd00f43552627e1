-- The clock, ticks, timers and random numbers.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

local function noter(word)
  return function() note(word) end
end

case("a looping timer does not drift at any frame rate", function()
  for _, fps in ipairs { 60, 7, 11, 144, 59.94 } do
    local game, fired = expect.game { fps = fps }, 0
    game:set_timer(0.1, function() fired = fired + 1 end, { loop = true })
    game:advance(1000)
    equal(fired, 10000)
  end
end)

case("a day of a 0.1 s loop is 864,000 firings", function()
  local game, fired = expect.game(), 0
  game:set_timer(0.1, function() fired = fired + 1 end, { loop = true })
  game:advance(86400)
  same({ fired, game:get_time_seconds(), game:get_frame_count() }, { 864000, 86400, 5184000 })
end)

case("a frame ticks managers, the level, then actors, and then fires timers", function()
  local function ticking(parent, name) return class(parent, name, { on_tick = noter(name) }) end
  local Level = ticking(wh.World, "level")
  function Level:on_create() self:spawn_actor(ticking(wh.Actor, "first")) end
  local game = expect.game { level = Level }
  game:set_timer(0, noter "timer")
  game:spawn_actor(ticking(wh.Actor, "actor")):add_component(ticking(wh.ActorComponent, "part"))
  game:add_manager(ticking(wh.Manager, "manager"))
  game:step()
  equal(notes(), "manager level first actor part timer")
end)

case("timers go by deadline, ties in the order they were set", function()
  local game = expect.game()
  game:set_timer(0.3, noter "c")
  game:start_task(function(self)
    self:delay(0.3)
    note "d"
  end)
  game:set_timer(0.2, noter "loop", { loop = true })
  game:set_timer(0.25, noter "b", { real_time = true })
  game:step(0.5)
  equal(notes(), "loop b c d loop")
end)

case("what is set in a frame waits, and what is ended does not run", function()
  local game = expect.game()
  local Late = class(wh.Actor, "Late", { on_tick = noter "late" })
  local victim, doomed
  game:spawn_actor(class(wh.Actor, "First", {
    on_tick = function(self)
      self:spawn_actor(Late):set_timer(0, noter "new")
      victim:destroy()
      doomed:clear()
      self:destroy()
    end,
  }))
  victim, doomed = game:spawn_actor(class(wh.Actor, "Victim", { on_tick = error })), game:set_timer(0, error)
  game:step()
  equal(notes(), "")
  game:step()
  equal(notes(), "late new")
end)

case("a tick can be added, turned off, and keeps its place", function()
  local game, Pawn = expect.game(), wh.Actor:extend("Pawn")
  local a = game:spawn_actor(Pawn)
  game:spawn_actor(Pawn)
  function Pawn:on_tick() note(self:get_name()) end
  a:set_tick_enabled(false)
  game:step()
  a:set_tick_enabled(true)
  game:step()
  Pawn.on_tick = nil
  game:step()
  equal(notes(), "Pawn_1 Pawn_0 Pawn_1")
end)

case("an interval tick gets the time since its last", function()
  local game = expect.game { fps = 10 }
  game:spawn_actor(class(wh.Actor, "Slow", { tick_interval = 0.25, on_tick = function(_, dt) note(dt) end }))
  game:advance(0.6)
  equal(notes(), "0.3 0.2")
end)

case("a pause begins with the next frame and spares what asks to be spared", function()
  local game = expect.game()
  game:spawn_actor(class(wh.Actor, "Pauser", {
    on_tick = function(self)
      note "tick"
      self:set_game_paused(true)
    end,
  }))
  game:spawn_actor(class(wh.Actor, "Menu", { tick_when_paused = true, on_tick = noter "menu" }))
  game:set_timer(0, noter "now")
  game:set_timer(2 / 60, noter "game")
  game:start_task(function(self)
    self:delay(2 / 60, { real_time = true })
    note "real"
  end)
  expect.frames(game, 2)
  equal(notes(), "tick menu now menu real")
  same({ game:is_game_paused(), game:get_time_seconds(), game:get_uptime_seconds() }, { true, 1 / 60, 2 / 60 })
end)

case("dilation scales game time alone", function()
  local game = expect.game()
  game:set_global_time_dilation(0.5)
  game:advance(2)
  same({
    game:get_time_seconds(),
    game:get_real_time_seconds(),
    game:get_delta_seconds(),
    game:get_global_time_dilation(),
  }, { 1, 2, 1 / 120, 0.5 })
  raises(function() game:set_global_time_dilation(0) end, "dilation")
  raises(function() game:set_game_paused(1) end, "boolean")
end)

case("a timer can be paused, resumed, cleared and revived", function()
  local game = expect.game()
  local timer = game:set_timer(1, noter "fired")
  game:advance(0.25)
  timer:pause()
  game:advance(5)
  same({ timer:is_active(), timer:get_remaining() }, { false, 0.75 })
  timer:resume()
  timer:resume()
  game:advance(0.75)
  same({ notes(), timer:is_active(), timer:get_remaining() }, { "fired", false, 0 })
  timer:restart()
  same({ timer:is_active(), timer:get_remaining() }, { true, 1 })
  timer:clear()
  timer:resume()
  game:advance(5)
  game:shutdown()
  timer:restart()
  same({ notes(), timer:is_active() }, { "", false })
end)

case("a timer may clear or restart itself", function()
  local game, loop, again = expect.game(), nil, nil
  loop = game:set_timer(0.1, function()
    note "loop"
    loop:clear()
  end, { loop = true })
  again = game:set_timer(1, function()
    note "again"
    again:restart()
  end)
  game:step(1)
  game:step(1)
  equal(notes(), "loop again again")
end)

case("a loop keeps its phase, and skips firings while one waits", function()
  local game = expect.game { fps = 10 }
  game:set_timer(1, function(self)
    note(self:get_time_seconds())
    self:delay(1.5)
  end, { loop = true, first_delay = 0.5 })
  expect.collect()
  game:advance(5)
  equal(notes(), "0.5 2.5 4.5")
end)

case("a timer by name calls the method as it is then", function()
  local game, Pawn = expect.game(), class(wh.Actor, "Pawn", { act = error })
  game:spawn_actor(Pawn):set_timer(1, "act", { loop = true })
  Pawn.act = noter "new"
  game:advance(1)
  equal(notes(), "new")
  Pawn.act = nil
  raises(function() game:advance(1) end, "Pawn_0 has no method 'act'")
end)

case("bad times and options are refused", function()
  local game = expect.game()
  raises(function() game:set_timer(-1, print) end, "set_timer", "negative")
  raises(function() game:set_timer(0 / 0, print) end, "NaN")
  raises(function() game:set_timer(0, print, { loop = true }) end, "looping")
  raises(function() game:set_timer(1, print, { first_delay = -1 }) end, "first_delay")
  raises(function() game:set_timer(1, print, { looping = true }) end, "unknown option 'looping'", "loop, ")
  raises(function() game:set_timer(1, "nope") end, "no method 'nope'")
  raises(function() game:set_timer("1", print) end, "argument 1 must be a number, not a string")
  raises(function() game.set_timer(1, print) end, "set_timer", "':'")
  raises(function() game:set_timer(1, print).clear() end, "self must be a timer")
  raises(function() game:step(-1) end, "dt")
end)

case("random streams are fixed by the seed and the name alone", function()
  local function draws(seed, name, disturbs)
    local game = expect.game { seed = seed }
    if disturbs then wh.Object:new(game, "Other"):random() end
    local object = wh.Object:new(game, name)
    return ("%s %s %s"):format(object:random(), object:random(1000000), object:random(0))
  end
  equal(draws(1, "A"), draws(1, "A", true))
  assert(draws(1, "A") ~= draws(2, "A") and draws(1, "A") ~= draws(1, "B"))
end)

case("random covers its range evenly", function()
  local game, counts = expect.game(), {}
  for _ = 1, 6000 do
    local value, fraction = game:random(-1, 1), game:random()
    counts[value] = (counts[value] or 0) + 1
    assert(fraction >= 0 and fraction < 1)
  end
  for value = -1, 1 do
    expect.near(counts[value], 2000, 150)
  end
  equal(game:random(5, 5), 5)
  raises(function() game:random(2, 1) end, "empty")
  raises(function() game:random(1.5) end, "whole number")
  raises(function() game:random(1, 2, 3) end, "at most two")
end)
