-- Names, outers, destruction and collection.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

case("names count from 0 for each class name in each game", function()
  local Pawn, Twin = wh.Actor:extend("Pawn"), wh.Actor:extend("Pawn")
  for _ = 1, 2 do
    local game = expect.game()
    equal(game:spawn_actor(Pawn):get_name(), "Pawn_0")
    equal(game:spawn_actor(Twin):get_name(), "Pawn_1")
    equal(wh.Object:new(game):get_name(), "Object_0")
    equal(game:get_name(), "GameInstance_0")
  end
end)

case("a path name holds the outers' names", function()
  local inner = wh.Object:new(wh.Object:new(nil, "Outer"), "Inner")
  equal(inner:get_path_name(), "Outer.Inner")
  equal(tostring(inner), "Outer.Inner")
  equal(inner:get_outer():get_name(), "Outer")
end)

case("new names the maker of actors, components and worlds", function()
  raises(function() wh.Actor:new() end, "spawn_actor")
  raises(function() wh.ActorComponent:new() end, "add_component")
  raises(function() wh.World:new() end, "open_level", "create_world")
end)

case("destroy ends the objects in it, and a second call does nothing", function()
  local Noted = class(wh.Manager, "Noted", { on_shutdown = function(self) note(self:get_name(), self:is_valid()) end })
  local outer = Noted:new(expect.game(), "outer")
  local first, second = Noted:new(outer, "first"), Noted:new(outer, "second")
  outer:destroy()
  outer:destroy()
  equal(notes(), "outer:true second:true first:true")
  same({ outer:is_valid(), first:is_valid(), wh.is_valid(second) }, { false, false, false })
end)

case("a destroyed object keeps its fields, name and class", function()
  local game, Pawn = expect.game(), wh.Actor:extend("Pawn")
  local pawn, named = game:spawn_actor(Pawn, { hp = 3 }), wh.Object:new(game, "Named")
  pawn:destroy()
  named:destroy()
  for _ = 1, 10 do
    game:spawn_actor(Pawn)
  end
  same({ pawn.hp, pawn:get_name(), pawn:get_class(), tostring(named) }, { 3, "Pawn_0", Pawn, "Named" })
  equal(pawn:get_world(), nil)
  equal(pawn:get_outer(), nil)
  expect.holds(pawn:explain_world(), "destroyed")
  raises(function() pawn:set_timer(1, print) end, "Pawn_0", "destroyed", "set_timer", "objects.lua")
  raises(function() wh.Object:new(named) end, "Named", "destroyed")
end)

case("wh.is_valid takes any value", function()
  for _, value in ipairs { 1, "a", {}, print, wh.Object, wh.Event:new(), false } do
    equal(wh.is_valid(value), false)
  end
  equal(wh.is_valid(), false)
end)

case("an object destroyed in its own callback keeps its nodes until that ends", function()
  local game = expect.game()
  local bomb, event = game:spawn_actor(wh.Actor), wh.Event:new()
  bomb:set_timer(0, function(self)
    self:destroy()
    note(self:is_valid(), self:spawn_actor(wh.Actor):get_name())
    self:set_timer(0, function() note "timer" end)
    event:bind(self, function() note "event" end)
    self:delay(0)
    note "after the wait"
  end)
  game:advance(1)
  event:broadcast()
  equal(notes(), "false:Actor_1")
  raises(function() bomb:print_string() end, "destroyed")
end)

case("a callback that shuts its game down can still print", function()
  local game = expect.game()
  game:spawn_actor(wh.Actor):set_timer(0, function(self)
    game:shutdown()
    self:print_string("bye")
    raises(function() self:spawn_actor(wh.Actor) end, "ending")
  end)
  game:step()
  equal(game:get_log()[1].text, "bye")
end)

case("a destroy asked for during a teardown runs after it", function()
  local game = expect.game()
  local other = game:spawn_actor(class(wh.Actor, "Other", { on_end_play = function() note "other" end }))
  local First = wh.Actor:extend("First")
  function First:on_end_play()
    other:destroy()
    other:destroy()
    note("first", other:is_valid(), #self:get_all_actors_of_class(First))
  end
  game:spawn_actor(First):destroy()
  equal(notes(), "first:true:0 other")
end)

case("a weak pointer ends with a destroy or a collection", function()
  local kept = wh.Object:new()
  local weak, lost = wh.weak(kept), wh.weak(wh.Object:new())
  expect.collect()
  same({ weak:get(), lost:get() }, { kept })
  kept:destroy()
  equal(weak:get(), nil)
  equal(wh.weak(kept):get(), nil)
  raises(function() wh.weak({}) end, "argument 1 must be an object")
end)

case("an outer keeps only a manager, and an owner that is no game nothing", function()
  local game = expect.game()
  assert(expect.watch(wh.Object:new(game))())
  assert(not expect.watch(wh.Manager:new(game))())
  local Quiet = class(wh.Manager, "Quiet", { on_shutdown = function() note "hook" end })
  local manager = Quiet:new()
  manager:initialize(game:spawn_actor(wh.Actor))
  local is_gone = expect.watch(manager)
  manager = nil -- luacheck: ignore
  assert(is_gone())
  assert(expect.watch(Quiet:new(wh.Object:new(game)))())
  game:shutdown()
  equal(notes(), "")
end)

case("an object keeps its outer", function()
  local game = expect.game()
  local inner = wh.Object:new(wh.Object:new(game))
  expect.collect()
  equal(inner:get_world(), game:get_world())
end)

case("a timer, a wait and a tick each keep an object until they end", function()
  local game = expect.game()
  local function watched(setup, Class)
    local object = (Class or wh.Manager):new()
    object:initialize(game:get_world())
    setup(object)
    return expect.watch(object)
  end
  local Ticker = class(wh.Manager, "Ticker", {
    on_tick = function(self)
      if self:get_time_seconds() >= 1 then self:set_tick_enabled(false) end
    end,
  })
  local checks = {
    watched(function(object)
      object:set_timer(1, function(self) note(self:is_valid()) end)
    end),
    watched(function(object)
      object:start_task(function(self) self:delay(1) end)
    end),
    watched(function() end, Ticker),
  }
  for _, is_gone in ipairs(checks) do
    assert(not is_gone())
  end
  game:advance(1)
  equal(notes(), "true")
  for _, is_gone in ipairs(checks) do
    assert(is_gone())
  end
end)

case("a binding keeps an object only while its event is reachable", function()
  local event, listener = wh.Event:new(), wh.Object:new()
  event:bind(listener, print)
  listener.event = event
  local is_gone = expect.watch(listener)
  listener = nil -- luacheck: ignore
  assert(not is_gone())
  event = nil -- luacheck: ignore
  assert(is_gone())
end)

case("a table at a collected object's address is no object", function()
  for _ = 1, 1000 do
    wh.Object:new()
  end
  expect.collect()
  for _ = 1, 1000 do
    raises(function() wh.Object.get_name({}) end, "self must be an object")
  end
end)

case("ended work leaves no memory behind", function()
  local game, event = expect.game(), wh.Event:new()
  local function churn()
    for _ = 1, 500 do
      local actor = game:spawn_actor(wh.Actor)
      actor:add_component(wh.ActorComponent):set_timer(5, print)
      actor:start_task(function(self) self:wait_for(event, 5) end)
      actor:get_destroyed_event():bind(game, function() end)
      actor:add_tag("tag")
      event:bind(wh.Manager:new(actor), print)
      actor:destroy()
    end
    return expect.bytes()
  end
  for _ = 1, 10 do
    churn()
  end
  local before = churn()
  for _ = 1, 5 do
    churn()
  end
  assert(churn() < before + 300000)
  equal(event:count(), 0)
end)
