-- Event dispatchers.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

local function noter(word)
  return function(_, ...) note(word, ...) end
end

case("listeners are called in bind order, with nils kept, once for each pair", function()
  local event, object, first = wh.Event:new(), class(wh.Object, "O", { named = noter "named" }):new(), noter "first"
  event:broadcast()
  for _ = 1, 2 do
    event:bind(object, first)
    event:bind(object, "named")
  end
  event:broadcast(nil, 1, nil)
  same({ notes(), event:count() }, { "first:nil:1:nil named:nil:1:nil", 2 })
end)

case("a name calls the method as it is at each broadcast", function()
  local event, Parent = wh.Event:new(), class(wh.Object, "Parent", { hit = noter "old" })
  local object = Parent:extend("Child"):new()
  event:bind(object, "hit")
  local function change(owner, method)
    owner.hit = method
    event:broadcast()
    event:broadcast()
  end
  change(Parent, Parent.hit)
  change(Parent, noter "new")
  change(object, noter "own")
  change(object, noter "other")
  change(object, nil)
  equal(notes(), "old old new new own own other other new new")
  raises(function() change(Parent, nil) end, "no method 'hit'")
end)

case("unbind takes one callable or all, and releases it", function()
  local event, object, other = wh.Event:new(), wh.Object:new(), wh.Object:new()
  event:unbind(object)
  local kept, dropped = noter "kept", noter "dropped"
  local is_gone = expect.watch(dropped)
  for _, callable in ipairs { kept, dropped, "get_name" } do
    event:bind(object, callable)
  end
  event:bind(other, noter "other")
  event:unbind(object, dropped)
  event:unbind(object, "get_name")
  dropped = nil -- luacheck: ignore
  event:broadcast()
  event:unbind(object)
  event:broadcast()
  same({ notes(), event:count(), is_gone() }, { "kept other other", 1, true })
end)

case("changes during a broadcast follow the rules", function()
  local event, game = wh.Event:new(), expect.game()
  local unbound, destroyed = wh.Object:new(), game:spawn_actor(wh.Actor)
  local added = noter "added"
  event:bind(game, function()
    event:unbind(unbound)
    destroyed:destroy()
    event:bind(game, added)
  end)
  event:bind(unbound, error)
  event:bind(destroyed, error)
  event:broadcast()
  equal(notes(), "")
  event:broadcast()
  equal(notes(), "added")
end)

case("broadcasts nest", function()
  local event, object = wh.Event:new(), wh.Object:new()
  event:bind(object, function(_, depth)
    if depth < 2 then event:broadcast(depth + 1) end
  end)
  event:bind(object, noter "second")
  event:broadcast(0)
  equal(notes(), "second:2 second:1 second:0")
end)

case("a binding does not keep a destroyed actor", function()
  local event, actor = wh.Event:new(), expect.game():spawn_actor(wh.Actor)
  event:bind(actor, function() return actor end)
  local is_gone = expect.watch(actor)
  actor:destroy()
  raises(function() event:bind(actor, print) end, "destroyed")
  event:unbind(actor)
  actor = nil
  assert(is_gone())
end)

case("many arguments reach listeners and waits", function()
  local event, game = wh.Event:new(), expect.game()
  game:start_task(function(self) note(select("#", self:wait_for(event))) end)
  event:bind(game, function(_, ...) note(select("#", ...)) end)
  event:broadcast(table.unpack({}, 1, 5000))
  equal(notes(), "5001 5000")
end)

case("bad arguments name the call", function()
  local event = wh.Event:new()
  raises(function() event:bind({}, print) end, "bind", "argument 1 must be an object, not a table")
  raises(function() event:bind(wh.Object:new()) end, "argument 2")
  raises(function() event:unbind(wh.Object:new(), 1) end, "unbind")
  raises(function() event.broadcast(1) end, "broadcast", "':'")
  raises(function() expect.game():wait_for(wh.Object) end, "an event", "the class Object")
end)
