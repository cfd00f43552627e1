-- Classes, their defaults, and the slips that are caught.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class

case("a subclass has a name, a parent and every hook", function()
  local Child = wh.Manager:extend("Parent"):extend("Child")
  equal(Child.class_name, "Child")
  equal(Child.super.class_name, "Parent")
  equal(wh.Object.super, nil)
  equal(tostring(Child), "class Child")
  local child = Child:new()
  Child.super.on_init(child)
  wh.Actor.on_end_play(child)
  equal(child:get_class(), Child)
  same({ child:is_a(wh.Object), child:is_a(Child.super), child:is_a(wh.Actor) }, { true, true, false })
end)

case("a method assigned later reaches subclasses and live instances", function()
  local Parent = wh.Object:extend("Parent")
  local Child, Own = Parent:extend("Child"), class(Parent, "Own", { say = function() return "own" end })
  local child, own = Child:extend("Grandchild"):new(), Own:new()
  function Parent:say() return "parent" end
  same({ child:say(), own:say() }, { "parent", "own" })
  Own.say = nil
  equal(own:say(), "parent")
  Parent.say = nil
  equal(child.say, nil)
end)

case("pairs shows an instance's fields and a class's own members", function()
  local Pawn = class(wh.Actor, "Pawn", { defaults = { hp = 1 }, shared = 2 })
  local fields, members = {}, {}
  for key, value in pairs(expect.game():spawn_actor(Pawn, { x = 3 })) do
    fields[key] = value
  end
  for key in pairs(Pawn) do
    members[key] = true
  end
  same(fields, { hp = 1, x = 3 })
  same(members, { class_name = true, super = true, defaults = true, shared = true })
end)

case("defaults are deep copies, the parents' first", function()
  local shared, friend = { 1 }, wh.Object:new()
  shared.self = shared
  local vector = setmetatable({ x = 1 }, { __index = { length = 9 } })
  local Parent = class(wh.Object, "Parent", { defaults = { a = 1, b = 1, left = shared } })
  local Child = class(Parent, "Child", {
    defaults = { b = 2, right = shared, friend = friend, kind = Parent, vector = vector },
  })
  local one, two = Child:new(), Child:new()
  same({ one.a, one.b, one.friend, one.kind, one.vector.length }, { 1, 2, friend, Parent, 9 })
  assert(one.left ~= two.left and one.left ~= shared and one.vector ~= vector)
  equal(one.left, one.right)
  equal(one.left.self, one.left)
end)

case("an event in defaults is fresh for each instance", function()
  local Door = class(wh.Object, "Door", { defaults = { on = { opened = wh.Event:new() } } })
  local one, two = Door:new(), Door:new()
  one.on.opened:bind(one, print)
  same({ one.on.opened:count(), two.on.opened:count() }, { 1, 0 })
end)

case("a default named like a hook or a method is an error", function()
  raises(function() class(wh.Object, "A", { defaults = { on_reload = 2 } }):new() end, "A.defaults.on_reload")
  local B = class(wh.Object, "B", { defaults = { jump = 1 } })
  B:new()
  function B:jump() end
  raises(function() B:new() end, "jump", "method")
end)

case("a misplaced or misspelt hook gets one warning", function()
  local Slip = class(wh.Manager, "Slip", { on_int = print, on_begin_play = print, on_hit = print })
  local _, warnings = expect.output_of(function() Slip:new() end)
  expect.holds(warnings, "on_int is not a hook; did you mean on_init?", "on_begin_play will never run")
  expect.lacks(warnings, "on_hit")
  equal(select(2, expect.output_of(function() Slip:new() end)), "")
end)

case("bad class fields are refused", function()
  local A = wh.Actor:extend("A")
  raises(function() A.class_name = "B" end, "cannot be changed")
  raises(function() A.defaults = 1 end, "must be a table")
  raises(function() A.tick_interval = -1 end, "tick_interval")
  raises(function() wh.Actor.extend("B") end, "':'")
  raises(function() wh.Actor:extend("") end, "empty")
  raises(function() wh.Actor:extend("a\0b") end, "NUL")
end)

case("metamethods on a class work on its instances", function()
  local Money = class(wh.Object, "Money", { __len = function() return 7 end })
  Money.__index = Money
  local coin = Money:extend("Coin"):new()
  equal(#coin, 7)
  equal(coin:get_name(), "Coin_0")
end)

case("a class outlasts a swap of its own or its instances' metatables", function()
  local game = expect.game()
  local Bare = debug.setmetatable(wh.Object:extend("Bare"), nil)
  local object = debug.setmetatable(wh.Object:extend("Loose"):new(), nil)
  local actor = debug.setmetatable(game:spawn_actor(wh.Actor:extend("Pawn")), nil)
  expect.collect()
  equal(wh.Object.extend(Bare, "Child").class_name, "Child")
  same({ wh.Object.get_class(object).class_name, wh.Object.get_class(actor).class_name }, { "Loose", "Pawn" })
end)

case("abstract is not inherited", function()
  local Base = class(wh.Manager, "Base", { abstract = true })
  local Early = Base:extend("Early")
  Base.abstract = true
  equal(Early.abstract, nil)
end)

case("a class that nothing refers to is collected", function()
  local function churn()
    for _ = 1, 200 do
      local Temporary = wh.Object:extend("Temporary")
      function Temporary:get() return Temporary end
      Temporary:new()
    end
  end
  assert(expect.watch(wh.Object:extend("Gone"))())
  churn()
  local before = expect.bytes()
  churn()
  assert(expect.bytes() < before + 50000)
end)
