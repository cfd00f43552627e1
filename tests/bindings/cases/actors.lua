-- Actors, components, queries and travel.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

local function noted(parent, name, members)
  local Noted = class(parent, name, members)
  function Noted:on_begin_play() note("+" .. name) end
  function Noted:on_end_play(reason) note("-" .. name, reason) end
  return Noted
end

case("spawn copies defaults, then fields, before on_create", function()
  local list = {}
  local Pawn =
    class(wh.Actor, "Pawn", { defaults = { a = 1, b = 1 }, on_create = function(self) note(self.a, self.b) end })
  equal(expect.game():spawn_actor(Pawn, { b = 2, list = list }).list, list)
  equal(notes(), "1:2")
end)

case("the path that require returns is not taken for fields", function()
  local game = expect.game()
  game:spawn_actor(wh.Actor, "./actors/pawn.lua"):add_component(wh.ActorComponent, ":preload:")
  game:open_level(wh.World, "levels/cave.lua")
  raises(function() game:spawn_actor(wh.Actor, "name") end, "a plain table")
end)

case("components begin before their actor, or at once, and end after it", function()
  local game = expect.game()
  local Early, Late = noted(wh.ActorComponent, "early"), noted(wh.ActorComponent, "late")
  local actor = game:spawn_actor(noted(wh.Actor, "actor", { on_create = function(self) self:add_component(Early) end }))
  local late = actor:add_component(Late, { size = 2 })
  same({ actor:get_component(Late), late:get_owner(), late.size }, { late, actor, 2 })
  actor:get_destroyed_event():bind(game, function(_, ended, reason) note("event", ended == actor, reason) end)
  equal(actor:get_destroyed_event():count(), 1)
  actor:destroy()
  equal(notes(), "+early +actor +late -actor:destroyed event:true:destroyed -early:destroyed -late:destroyed")
end)

case("a destroyed component is not found", function()
  local actor = expect.game():spawn_actor(wh.Actor)
  equal(actor:get_component(wh.ActorComponent), nil)
  actor:add_component(wh.ActorComponent):destroy()
  equal(actor:get_component(wh.ActorComponent), nil)
end)

case("an error in on_create discards the actor and goes to its maker", function()
  local game = expect.game()
  local Broken = noted(wh.Actor, "broken", {
    on_create = function(self)
      self:set_timer(0, function() note "timer" end)
      error "boom"
    end,
  })
  game:start_task(function(self) note((pcall(self.spawn_actor, self, Broken))) end)
  game:step()
  same({ notes(), game:get_all_actors_of_class(wh.Actor) }, { "false", {} })
end)

case("an instance may have a hook of its own", function()
  local game = expect.game()
  game:spawn_actor(wh.Actor, { on_end_play = function() note "own" end, on_tick = function() note "tick" end })
  game:step()
  game:shutdown()
  equal(notes(), "tick own")
end)

case("queries give live actors in spawn order", function()
  local game, Pawn = expect.game(), wh.Actor:extend("Pawn")
  local a, other, b, c =
    game:spawn_actor(Pawn), game:spawn_actor(wh.Actor), game:spawn_actor(Pawn:extend("Sub")), game:spawn_actor(Pawn)
  expect.game():spawn_actor(Pawn):add_tag("red")
  for _, actor in ipairs { c, other, a, a } do
    actor:add_tag("red")
  end
  same(game:get_all_actors_of_class(Pawn), { a, b, c })
  same(game:get_all_actors_with_tag("red"), { a, other, c })
  a:destroy()
  other:remove_tag("red")
  same({ game:get_actor_of_class(Pawn), other:has_tag("red"), c:has_tag("red") }, { b, false, true })
  same(game:get_all_actors_with_tag("red"), { c })
  same(game:get_all_actors_with_tag("blue"), {})
end)

case("travel comes at the next frame, in order, and the last request wins", function()
  local Cave, Field = noted(wh.World, "Cave"), noted(wh.World, "Field")
  local Keeper =
    class(wh.Manager, "Keeper", { on_world_changed = function(_, world) note("in", world, world.door) end })
  local game = expect.game { managers = { Keeper }, levels = { Cave, Field }, level = "Cave" }
  game:spawn_actor(noted(wh.Actor, "a"))
  game:spawn_actor(noted(wh.Actor, "b"))
  equal(notes(), "+Cave in:Cave:nil +a +b")
  local fields = { door = 2 }
  game:open_level(Cave, { door = 1 })
  game:open_level("Field", fields)
  fields.door = 3
  raises(function() game:open_level("Moon") end, "Moon", "Cave, Field")
  raises(function() game:open_level(wh.Actor) end, "wh.World")
  equal(game:get_current_level_name(), "Cave")
  game:step()
  equal(notes(), "-a:level_transition -b:level_transition -Cave:level_transition +Field in:Field:2")
end)

case("a manager keeps its work over travel, and the old level loses its own", function()
  local game, event = expect.game { managers = { wh.Manager:extend("Keeper") } }, wh.Event:new()
  for name, owner in pairs {
    keeper = game:get_manager("Keeper"),
    level = game:get_world(),
    actor = game:spawn_actor(wh.Actor),
  } do
    owner:set_timer(1, function() note(name, "timer") end)
    owner:start_task(function(self)
      self:delay(2)
      note(name, "wait")
    end)
    event:bind(owner, function() note(name, "event") end)
  end
  game:advance(0.5)
  game:set_game_paused(true)
  game:set_global_time_dilation(3)
  game:open_level(wh.World:extend("Next"))
  game:advance(1.5)
  event:broadcast()
  equal(notes(), "keeper:timer keeper:wait keeper:event")
  same({ game:get_time_seconds(), game:get_real_time_seconds(), game:get_uptime_seconds() }, { 1.5, 1.5, 2 })
end)

case("nothing is spawned in a world that is ending", function()
  local game = expect.game()
  game:spawn_actor(class(wh.Actor, "Pawn", {
    on_end_play = function(self)
      raises(function() self:add_component(wh.ActorComponent) end, "being destroyed")
      self:spawn_actor(wh.Actor)
    end,
  }))
  raises(function() game:shutdown() end, "is ending")
  equal(game:is_valid(), false)
end)

case("a level that fails leaves the game a world", function()
  local game = expect.game()
  game:open_level(class(wh.World, "Slip", { defaults = { rest = 1 }, rest = print }))
  raises(function() game:step() end, "Slip.defaults.rest")
  game:open_level(class(wh.World, "Broken", { on_create = function() error "boom" end }))
  raises(function() game:step() end, "boom", "Broken")
  equal(game:spawn_actor(wh.Actor):get_world():get_name(), "Untitled")
end)

-- Each place runs `action(self)` inside one kind of callback.
local PLACES = {
  timer = function(game, action) game:spawn_actor(wh.Actor):set_timer(0, action) end,
  task = function(game, action) game:spawn_actor(wh.Actor):start_task(action) end,
  wait = function(game, action)
    game:spawn_actor(wh.Actor):start_task(function(self)
      self:delay(0)
      action(self)
    end)
  end,
  event = function(game, action)
    local event = wh.Event:new()
    event:bind(game:spawn_actor(wh.Actor), action)
    event:broadcast()
  end,
  close = function(game, action)
    game
      :spawn_actor(wh.Actor)
      :start_task(function(self)
        local _ <close> = setmetatable({}, { __close = function() action(self) end })
        self:delay(9)
      end)
      :cancel()
  end,
  on_end_play = function(game, action) game:spawn_actor(wh.Actor, { on_end_play = action }):destroy() end,
  on_shutdown = function(game, action) game:add_manager(class(wh.Manager, "M", { on_shutdown = action })):destroy() end,
  on_world_changed = function(game, action)
    game:add_manager(class(wh.Manager, "M", { on_world_changed = action }))
    game:open_level(wh.World)
  end,
  level = function(game, action) game:open_level(class(wh.World, "L", { on_begin_play = action })) end,
}
for hook, parent in pairs {
  on_create = wh.Actor,
  on_begin_play = wh.Actor,
  on_tick = wh.Actor,
  on_init = wh.Manager,
  on_start = wh.Manager,
} do
  PLACES[hook] = function(game, action)
    local make = parent == wh.Actor and game.spawn_actor or game.add_manager
    make(game, class(parent, "Made", { [hook] = action }))
  end
end

local function from_every_callback(action, check)
  for name, place in pairs(PLACES) do
    local game, subject = expect.game(), nil
    place(game, function(self)
      if subject then return end
      subject = self
      action(self, game)
    end)
    for _ = 1, 3 do
      if game:is_valid() then game:step() end
    end
    assert(subject and check(subject, game), name)
    wh.reset()
  end
end

case("destroy works from every kind of callback", function()
  from_every_callback(function(self)
    if not self:is_a(wh.World) then self:destroy() end
  end, function(subject, game) return game:is_valid() and subject:is_valid() == subject:is_a(wh.World) end)
end)

case("shutdown works from every kind of callback", function()
  from_every_callback(
    function(_, game) game:shutdown() end,
    function(subject, game) return not game:is_valid() and not subject:is_valid() end
  )
end)

case("travel works from every kind of callback", function()
  from_every_callback(
    function(self) self:open_level(wh.World:extend("Goal")) end,
    function(_, game) return game:get_current_level_name() == "Goal" end
  )
end)
