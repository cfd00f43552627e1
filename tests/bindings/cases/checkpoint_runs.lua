-- Seeded games of timers, bindings, ticks, components, references and random draws, saved at random frames.
local expect = require "expect"
local files = require "files"
local wh = require "worldhost"
local case, equal = expect.case, expect.equal

local SEEDS, LAST_FRAME = 60, 240

local lines = {}
local function say(self, ...)
  local words = table.pack(self:get_frame_count(), ("%a"):format(self:get_time_seconds()), self:get_path_name(), ...)
  for i = 1, words.n do
    words[i] = math.type(words[i]) == "float" and ("%a"):format(words[i]) or tostring(words[i])
  end
  lines[#lines + 1] = table.concat(words, " ")
end

local bus = wh.register("bus", wh.Event:new())
local Hub, Late, Hand = wh.Manager:extend "Hub", wh.Manager:extend "Late", wh.Manager:extend "Hand"
local Zone, Level = wh.Manager:extend "Zone", wh.World:extend "Level"
local Unit, Part, Thing = wh.Actor:extend "Unit", wh.ActorComponent:extend "Part", wh.Object:extend "Thing"
Zone.scope, Part.tick_interval, Hand.tick_interval, Level.tick_when_paused = "world", 0.07, 0.11, true

local function pick(self, list) return list[self:random(math.max(#list, 1))] end

local function someone(self)
  local other = pick(self, self:get_manager(Hub).known)
  return wh.is_valid(other) and other or self
end

local function callback(self) return pick(self, { "act", self.act }) end
local function args(self) return pick(self, { {}, { self:random(9) }, { someone(self), 0.5 } }) end

local function know(self, object)
  local known = self:get_manager(Hub).known
  known[math.min(#known + 1, self:random(24))] = object
end

local function some_event(self)
  local other = someone(self)
  return pick(self, { bus, self:get_manager(Hub).pinged, other:is_a(Unit) and other:get_destroyed_event() or bus })
end

local function with_timer(name)
  return function(self)
    if self.timer then self.timer[name](self.timer) end
  end
end

local ACTS = {
  function(self) know(self, self:spawn_actor(Unit, { friend = someone(self) })) end,
  function(self) know(self, self:spawn_actor(Unit):add_component(Part)) end,
  function(self) know(self, Thing:new(someone(self))) end,
  function(self) know(self, Hand:new(pick(self, { self:get_game_instance(), self:get_world() }))) end,
  function(self) know(self, self:get_manager(Zone)) end,
  function(self)
    local options = { args = args(self), real_time = self:random(3) == 1, loop = self:random(4) == 1 }
    self.timer = self:set_timer(self:random(3, 12) / 12, callback(self), options)
  end,
  function(self) someone(self):set_timer(self:random(0, 3) / 7, callback(self)) end,
  with_timer "pause",
  with_timer "resume",
  with_timer "restart",
  with_timer "clear",
  function(self) say(self, self.timer and self.timer:get_remaining()) end,
  function(self) some_event(self):bind(someone(self), pick(self, { "hear", self.hear }), { args = args(self) }) end,
  function(self) some_event(self):unbind(someone(self), "hear") end,
  function(self) self.pinged:bind(someone(self), "hear") end,
  function(self) pick(self, { bus, self.pinged }):broadcast(self:random(100)) end,
  function(self)
    local other = someone(self)
    if not other:is_a(Hub) and not other:is_a(Level) and not other:is_a(Late) and not other:is_a(Zone) then
      other:destroy()
    end
  end,
  function(self)
    if self.set_tick_enabled then self:set_tick_enabled(self:random(3) > 1) end
  end,
  function(self)
    self.friend, self.purse = someone(self), self:random(2) == 1 and someone(self).purse or nil
  end,
  function(self) say(self, self.friend, self.friend and self.friend.steps, self.purse and #self.purse) end,
  function(self) table.insert(self.purse or {}, wh.weak(self:get_actor_of_class(Unit) or self:get_world())) end,
  function(self) say(self, self.purse and self.purse[1] and self.purse[1]:get()) end,
  function(self) (self:is_a(Unit) and self or self:spawn_actor(Unit)):add_tag("t" .. self:random(2)) end,
  function(self) say(self, table.unpack(self:get_all_actors_with_tag "t1")) end,
  function(self) self:set_global_time_dilation(self:random(5, 15) / 10) end,
  function(self) self:set_game_paused(self:random(8) == 1) end,
  function(self)
    if self:random(8) == 1 then self:open_level(Level, { friend = someone(self) }) end
  end,
}

for _, Class in ipairs { Hub, Late, Hand, Zone, Level, Unit, Part, Thing } do
  Class.defaults = { pinged = wh.Event:new(), purse = {}, steps = 0 }
  function Class:hear(...) say(self, "hears", ...) end
  function Class:act(...)
    say(self, "acts", ...)
    pick(self, ACTS)(self)
  end
  if Class ~= Thing then
    function Class:on_tick(dt)
      self.steps = self.steps + dt
      if self:random(self:is_a(Level) and 2 or 25) == 1 then self:act(self.steps) end
    end
  end
end

function Hub:on_init()
  self.known = { self }
  self.pinged:bind(self, function(_, number) say(self, "from on_init", number) end)
  self:set_timer(self:random(20) / 10, "hire", { real_time = true })
end

function Hub:hire() know(self, self:get_game_instance():add_manager(Late)) end

local function start(seed, folder)
  wh.reset()
  return expect.game { managers = { Hub, Zone }, level = Level, seed = seed, save_dir = folder }
end

local function play(game, last_frame)
  lines = {}
  while game:get_frame_count() < last_frame do
    game:step(game:get_frame_count() % 5 == 0 and 0.0213 or nil)
  end
  return table.move(lines, 1, #lines, 1, {})
end

local function same_lines(actual, expected, seed)
  for i = 1, math.max(#actual, #expected) do
    equal(("seed %d: %s"):format(seed, actual[i]), ("seed %d: %s"):format(seed, expected[i]))
  end
end

local function lines_of(path)
  local list = {}
  for line in io.lines(path) do
    list[#list + 1] = line
  end
  return list
end

case("a fresh game goes on from a checkpoint as the saved one did, and saves the same bytes", function()
  local folder, total = files.scratch(), 0
  for seed = 1, SEEDS do
    math.randomseed(seed)
    local game = start(seed, folder)
    play(game, math.random(0, LAST_FRAME - 60))
    assert(game:save_checkpoint "a")
    local expected = play(game, LAST_FRAME)
    total = total + #expected
    game = start(0, folder)
    play(game, math.random(0, 5))
    for _ = 1, 2 do
      assert(game:load_checkpoint "a")
      assert(game:save_checkpoint "b")
      same_lines(lines_of(folder .. "/b.json"), lines_of(folder .. "/a.json"), seed)
      same_lines(play(game, LAST_FRAME), expected, seed)
      if game:find_manager(Late) and not files.read(folder .. "/a.json"):find '"Late"' then break end
    end
  end
  assert(total > SEEDS * 50, total)
end)

local function damage(text)
  local spans = {}
  local patterns = { "()%-?%d+()", '()"%a[%w_]*"()', "()true()", '(),"[%w_]+": %d+()', "()\n  %b{},()" }
  for first, last in text:gmatch(patterns[math.random(#patterns)]) do
    spans[#spans + 1] = { first, last }
  end
  local span = spans[math.random(#spans)]
  local others = { "", "0", "-1", tostring(math.random(60)), "99999", "1e300", "[]", "{}", '"Unit"', '"name"', "false" }
  return text:sub(1, span[1] - 1) .. others[math.random(#others)] .. text:sub(span[2])
end

case("a damaged checkpoint is loaded whole, or leaves the game as it was", function()
  local folder, failures = files.scratch(), 0
  local game = start(5, folder)
  play(game, 150)
  assert(game:save_checkpoint "whole")
  local whole = files.read(folder .. "/whole.json")
  math.randomseed(1)
  for _ = 1, 150 do
    game = start(6, folder)
    play(game, 20)
    assert(game:save_checkpoint "before")
    files.write(folder .. "/a.json", damage(whole))
    local loaded, message
    expect.output_of(function()
      loaded, message = game:load_checkpoint "a"
    end)
    if loaded then
      pcall(game.step, game)
    else
      failures = failures + 1
      expect.holds(message, "a.json")
      assert(game:save_checkpoint "after")
      equal(files.read(folder .. "/after.json"), files.read(folder .. "/before.json"))
    end
  end
  assert(failures > 50 and failures < 150, failures)
end)
