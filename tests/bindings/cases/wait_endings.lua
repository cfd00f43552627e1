-- Every kind of wait, in every place, against everything that can happen to it meanwhile.
local expect = require "expect"
local files = require "files"
local wh = require "worldhost"
local case, class, equal, same, raises = expect.case, expect.class, expect.equal, expect.same, expect.raises
local note, notes = expect.recorder()

local function noting(word)
  return wh.defer(function() note(word) end)
end

local function sleep(self) self:delay(2) end

-- Each is called on an object, and takes two seconds of its game's time.
local WAITS = {
  delay = sleep,
  event = function(self) self:wait_for(wh.Event:new(), 2) end,
  task = function(self) self:wait_for(self:get_game_instance():start_task(sleep)) end,
  condition = function(self)
    self:wait_until(function() end, 2)
  end,
  any = function(self) self:wait_any { sleep, wh.Event:new(), 3 } end,
  all = function(self) self:wait_all { sleep, 1 } end,
}

-- Each runs `body` as a callback of the game.
local PLACES = {
  task = function(game, body) game:start_task(body) end,
  timer = function(game, body)
    game:set_timer(0, body)
    game:step(0)
  end,
  listener = function(game, body)
    local event = wh.Event:new()
    event:bind(game, body)
    event:broadcast()
  end,
  arm = function(game, body) game:start_task(game.wait_any, { body }) end,
  inner_arm = function(game, body)
    game:start_task(game.wait_all, { function() game:wait_any { body, 99 } end })
  end,
}

local Next = class(wh.World, "Next", { on_begin_play = function() note "level" end })

-- Makes each wait on an actor from each place, and has `mishap(game, actor)` happen after a second: from outside, from
-- a timer and from an arm. `expected` is what has been noted two seconds after that.
local function against(expected, mishap)
  local sources = {
    outside = function(game, actor) mishap(game, actor) end,
    timer = function(game, actor)
      game:set_timer(0, function() mishap(game, actor) end)
    end,
    arm = function(game, actor)
      game:start_task(game.wait_any, { function() mishap(game, actor, game:delay(0)) end })
    end,
  }
  for wait_name, wait in pairs(WAITS) do
    for place_name, place in pairs(PLACES) do
      for source_name, source in pairs(sources) do
        local game = expect.game { fps = 4, on_error = function(fault) note(fault.message) end }
        local actor = game:spawn_actor(wh.Actor)
        place(game, function()
          local _ <close> = noting "closed"
          local ended, why = pcall(wait, actor)
          note(ended and game:get_game_time_seconds() or why:match "destroyed" or why)
        end)
        game:advance(1)
        source(game, actor)
        if game:is_valid() then game:advance(2) end
        local title = ("%s in %s, from %s: "):format(wait_name, place_name, source_name)
        equal(title .. notes(), title .. expected)
        wh.reset()
        notes()
      end
    end
  end
end

case("a destroy raises in each wait", function()
  against("destroyed closed", function(_, actor) actor:destroy() end)
end)

case("a travel raises in each wait, in the new level", function()
  against("level destroyed closed", function(game) game:open_level(Next) end)
end)

case("a quit or a shutdown closes each wait in silence", function()
  against("closed", function(game) game:quit_game() end)
  against("closed", function(game) game:shutdown() end)
end)

case("a pause holds each wait, which then has the rest of its time", function()
  against("", function(game) game:set_game_paused(true) end)
  against("2.0 closed", function(game)
    game:set_game_paused(true)
    game:set_timer(0.5, function() game:set_game_paused(false) end, { real_time = true })
  end)
end)

case("another callback's error leaves each wait alone", function()
  against("boom 2.0 closed", function(_, actor)
    actor:start_task(function() error("boom", 0) end)
  end)
end)

case("a reload leaves each wait alone", function()
  local SOURCE = 'local Pawn = require("worldhost").Actor:extend "Pawn" Pawn.edit = %d return Pawn'
  local path, edits = files.scratch { ["pawn.lua"] = SOURCE:format(0) } .. "/pawn.lua", 0
  local Pawn = dofile(path)
  against("2.0 closed", function()
    edits = edits + 1
    files.write(path, SOURCE:format(edits))
    assert(wh.reload(path) and Pawn.edit == edits)
  end)
end)

case("a method that a reload replaces finishes as it was, in an arm too, and the next arm is the new one", function()
  local SOURCE = 'local Mage = require("worldhost").Actor:extend "Mage" '
    .. "function Mage:cast() self:delay(1) return %d end return Mage"
  local path = files.scratch { ["mage.lua"] = SOURCE:format(1) } .. "/mage.lua"
  local game = expect.game()
  game:spawn_actor(dofile(path)):start_task(function(self)
    local arms = { cast = self.cast }
    note(self:wait_any(arms))
    note(self:wait_any(arms))
  end)
  files.write(path, SOURCE:format(2))
  assert(wh.reload(path))
  game:advance(2)
  equal(notes(), "cast:1 cast:2")
end)

-- ---- A callback whose object is gone before it closes ----

-- Each destroys the actor at a moment when its task cannot close at once.
local LATE_CLOSES = {
  function(actor) actor:delay(1, actor:destroy()) end,
  function(actor) actor:wait_any { actor.destroy } end,
  function(actor)
    actor:get_game_instance():wait_any { function() actor:destroy() end }
  end,
  function(actor)
    local game = actor:get_game_instance()
    local other = game:start_task(function()
      local _ <close> = wh.defer(function() actor:destroy() end)
      game:delay(9)
    end)
    game:set_timer(0, function() other:cancel() end)
    actor:delay(9)
  end,
}

case("its <close> variables still have its nodes, and their errors go to its game", function()
  for i, late_close in ipairs(LATE_CLOSES) do
    local game = expect.game { fps = 1, on_error = function(fault) note(fault.message, fault.object) end }
    local actor = game:spawn_actor(wh.Actor)
    actor:start_task(function()
      local _ <close> = wh.defer(function() error(actor:get_world():get_name(), 0) end)
      actor:delay(1)
      late_close(actor)
    end)
    game:advance(2)
    same({ i, notes(), actor:is_valid() }, { i, "Untitled:Actor_0", false })
    raises(function() actor:get_time_seconds() end, "destroyed")
  end
end)

case("a wait that the collector strands raises in the next frame", function()
  local game = expect.game()
  expect.collect()
  local function abandon()
    local event = wh.Event:new()
    event:bind(game, print)
    local function wait() note(select(2, pcall(game.wait_for, game, event)):match "destroyed") end
    setmetatable({}, { __gc = function() game:start_task(wait) end })
  end
  abandon()
  collectgarbage()
  game:step()
  equal(notes(), "destroyed")
end)

-- ---- The order of closing ----

case("an arm that fails closes before those that it cancels, whatever its variables do", function()
  local game = expect.game()
  local function breaks()
    local _ <close> = noting "outer"
    local _ <close> = wh.defer(function()
      game:start_task(function() note "inner" end)
    end)
    error "broken"
  end
  local function other()
    local _ <close> = noting "other"
    game:delay(1)
  end
  game:start_task(function() note((pcall(game.wait_all, game, { other, breaks }))) end)
  equal(notes(), "inner outer other false")
end)

case("an error in a loser's <close> is reported, and the caller still gets the winner", function()
  local game = expect.game()
  local function loser()
    local _ <close> = wh.defer(function() error "in close" end)
    game:delay(9)
  end
  game:start_task(function() note(game:wait_any { loser, 1 }) end)
  raises(function() game:advance(1) end, "in close")
  equal(notes(), "2")
end)

case("a task or timer in a <close> variable ends with its scope, also a cancelled one", function()
  local game = expect.game()
  local function scope()
    local _ <close> = game:set_timer(2, function() note "timer" end)
    local _ <close> = game:start_task(function()
      local _ <close> = noting "task"
      game:delay(9)
    end)
    game:delay(9)
  end
  game:start_task(function() note(game:wait_any { scope, 1 }) end)
  game:advance(9)
  equal(notes(), "task 2")
end)

case("a task as an arm is only watched, and a task that an arm starts outlives it", function()
  local game = expect.game()
  local function worker(_, name)
    game:delay(2)
    note(name)
  end
  local function starter()
    game:start_task(worker, "started")
    game:delay(9)
  end
  game:start_task(game.wait_any, { game:start_task(worker, "watched"), starter, 1 })
  game:advance(2)
  equal(notes(), "watched started")
end)

case("a tick or a looping timer is held while its arms wait, and no longer", function()
  local game = expect.game { fps = 1 }
  local function race(self)
    note(self:get_time_seconds())
    self:wait_any { sleep, 9 }
  end
  local actor = game:spawn_actor(class(wh.Actor, "Ticking", { on_tick = race }))
  game:advance(4)
  actor:destroy()
  game:set_timer(1.5, race, { loop = true })
  game:advance(5)
  equal(notes(), "1.0 4.0 6.0 9.0")
end)

case("a million decided waits leave memory flat", function()
  local game, event, decided = expect.game(), wh.Event:new(), 0
  local arms = { event, 5, game:start_task(game.delay, 9), sleep }
  game:start_task(function()
    while game:wait_any(arms) do
      decided = decided + 1
    end
  end)
  local function bytes_after(count)
    while decided < count do
      event:broadcast()
    end
    return expect.bytes()
  end
  local early = bytes_after(1000)
  assert(bytes_after(1000000) <= early + 1024)
end)
