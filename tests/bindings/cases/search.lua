-- Every row of the world search, and its overrides.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

local function world_in_context(world_type)
  local world = wh.engine:create_world(world_type, world_type)
  wh.engine:create_world_context(world_type):set_current_world(world)
  return world
end

local function owned_by(owner)
  local manager = wh.Manager:new()
  manager:initialize(owner)
  return manager
end

local function answering(answer, outer) return class(wh.Object, "Helper", { get_world = answer }):new(outer) end

case("a world, an actor, a component, a game and an object", function()
  expect.game()
  local game = wh.GameInstance:new()
  equal(game:get_world(), nil)
  game:initialize_standalone("Home")
  local world, actor = game:get_world(), game:spawn_actor(wh.Actor)
  equal(world:get_name(), "Home")
  for _, object in ipairs { world, actor, actor:add_component(wh.ActorComponent), wh.Object:new(actor) } do
    equal(object:get_world(), world)
    equal(owned_by(object):get_world(), world)
    equal(object:get_game_instance(), game)
  end
  equal(wh.Object:new():get_world(), nil)
end)

case("an owner with no world is followed by its outer, and by no fallback", function()
  expect.game()
  local game = expect.game()
  equal(owned_by(wh.GameInstance:new(game)):get_world(), game:get_world())
  equal(owned_by(answering(function() end, game)):get_world(), game:get_world())
  equal(owned_by(wh.GameInstance:new()):get_world(), nil)
  equal(owned_by(wh.Object:new(wh.GameInstance:new())):get_world(), nil)
end)

case("an actor's or a component's outer is not asked", function()
  local game = expect.game()
  local actor = game:spawn_actor(class(wh.Actor, "Lost", { get_world = function() end }))
  local Part = class(wh.ActorComponent, "Part", { get_world = function() end })
  equal(owned_by(actor):get_world(), nil)
  equal(owned_by(game:spawn_actor(wh.Actor):add_component(Part)):get_world(), nil)
  equal(actor:add_component(wh.ActorComponent):get_world(), nil)
end)

case("only a context of type game is a fallback", function()
  for _, other in ipairs { "none", "editor", "pie", "editor_preview", "game_preview", "game_rpc", "inactive" } do
    equal(world_in_context(other):get_world_type(), other)
  end
  wh.engine:create_world_context("game")
  equal(owned_by(nil):get_world(), nil)
  local first = world_in_context("game")
  world_in_context("game")
  equal(owned_by(nil):get_world(), first)
end)

case("a dead or collected owner falls back", function()
  local first, second = expect.game(), expect.game()
  local actor = second:spawn_actor(wh.Actor)
  local of_actor, of_object = owned_by(actor), owned_by(wh.Object:new(second))
  actor:destroy()
  expect.collect()
  same({ of_actor:get_world(), of_object:get_world() }, { first:get_world(), first:get_world() })
  equal(of_object:get_owner(), nil)
end)

case("initialize runs on_init once, and changes the owner each time", function()
  local game = expect.game()
  local Counted = class(wh.Manager, "Counted", {
    on_create = function(self) note("create", self:get_owner()) end,
    on_init = function() note "init" end,
  })
  local manager = Counted:new()
  manager:initialize(game)
  manager:initialize(nil)
  equal(manager:get_owner(), nil)
  Counted:new(game)
  equal(notes(), "create:nil init create:GameInstance_0 init")
end)

case("a circular owner is refused and changes nothing", function()
  local game = expect.game()
  local manager = owned_by(game)
  for _, owner in ipairs { manager, wh.Object:new(manager), owned_by(manager) } do
    raises(function() manager:initialize(owner) end, "cycle")
    equal(manager:get_owner(), game)
  end
end)

case("a circle of overrides is an error, also of tail calls", function()
  local a, b
  a, b = answering(function() return b:get_world() end), answering(function() return a:get_world() end)
  raises(function() a:get_world() end, "cycle")
  raises(function() a:print_string() end, "cycle")
  expect.holds(a:explain_world(), "the search failed", "cycle")
end)

case("an override is followed, can call super, and can be removed", function()
  local home, away = expect.game(), expect.game()
  local Parent = class(wh.Object, "Parent", { get_world = function() return away:get_world() end })
  local Child = Parent:extend("Child")
  function Child:get_world() return self.is_home and wh.Object.get_world(self) or Child.super.get_world(self) end
  local child = Child:new(home)
  equal(owned_by(wh.Object:new(child)):get_game_instance(), away)
  child.is_home = true
  equal(child:get_game_instance(), home)
  child.is_home, Child.get_world, Parent.get_world = false, nil, nil
  equal(child:get_world(), home:get_world())
end)

case("a destroyed object's override is not asked", function()
  local game = expect.game()
  local helper = answering(function() return game:get_world() end)
  helper:destroy()
  equal(helper:get_world(), nil)
end)

case("an override's bad answer or error goes to the caller", function()
  local game = expect.game()
  raises(function()
    answering(function() return game end):print_string()
  end, "must return a world")
  raises(function()
    answering(function() return 1 end):get_world()
  end, "not a number")
  raises(function()
    answering(function() error "boom" end):print_string()
  end, "boom", "get_world")
end)

case("no world says how to mend it", function()
  raises(function() wh.Object:new(nil, "Lone"):delay(1) end, "no world", "Lone", "outer", "get_world")
  raises(function() wh.GameInstance:new():print_string() end, "no world", "initialize_standalone")
  raises(function() owned_by(nil):print_string() end, "no world", "start a game")
  local owner = wh.Object:new()
  raises(function() owned_by(owner):print_string() end, "no world", "its owner has none")
end)

case("a node that needs a game says so", function()
  local actor = world_in_context("editor"):spawn_actor(wh.Actor)
  equal(actor:get_game_instance(), nil)
  raises(function() actor:set_timer(1, print) end, "needs a game")
  equal(expect.output_of(function() actor:print_string("hi") end), "[0.000] [Actor_0] hi\n")
end)

case("explain_world gives each step", function()
  local game = expect.game()
  local part = game:spawn_actor(wh.Actor):add_component(wh.ActorComponent)
  expect.holds(
    owned_by(part):explain_world(),
    "asks its owner: ActorComponent_0",
    "asks its outer: Actor_0",
    "found the world Untitled"
  )
end)

case("managers that are each other's outers are searched in linear time", function()
  local root = wh.Object:new()
  local manager = root
  for _ = 1, 200 do
    manager = wh.Manager:new(manager)
  end
  equal(manager:get_world(), nil)
end)
