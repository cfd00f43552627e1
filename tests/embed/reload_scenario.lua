-- A running game whose file at PATH has been edited in every way. expect_state checks that all of it
-- is still "old", or that all of it is "new".
local files = require "files"
local wh = require "worldhost"

local SOURCE = [[
  local wh, other = require "worldhost", require "other"
  local C = wh.Manager:extend("C")
  local count, step = 0, <1|2>
  C.defaults = { <|added = { 1 }> }
  C.total, C.list, C.deep = <1|2>, { <1, 2, 3|4> }, { <gone = 1|a = 1, b = 2, c = 3, d = 4, e = 5> }
  function C:name() count = count + step return "<old|new>" end
  function C.<__len|__call>() return 7 end
  function C:<removed|on_tick>() self.has_ticked = true end
  function C.step() return step end
  local wrapped = other.greet
  function other.greet() return wrapped() .. "<old|new>" end
  <|function other.added() end>
  wh.library("L", { <first|second> = function() end })
  return C]]

local root = files.scratch {
  ["managers/c.lua"] = SOURCE:gsub("<(.-)|(.-)>", "%1"),
  ["other.lua"] = 'return { greet = function() return "a " end }',
}
local game = wh.new_game { root = root }
local manager, other, event = game:get_manager("C"), require "other", wh.Event:new()
local child = manager:get_class():extend("Child"):new(game)
local held = { manager.name, [manager.name] = true }
event:bind(manager, manager.name)
game:spawn_actor(wh.Actor, { on_tick = function() end }) -- so that the list of ticks has room
manager:get_class().counter = 5

_G.PATH = root .. "/managers/c.lua"
files.write(_G.PATH, (SOURCE:gsub("<(.-)|(.-)>", "%2")))

local EXPECTED = {
  old = "old old old true 1 1 5 1,2,3 1 nil nil 7 false true nil a old false true false 1",
  new = "new new new true 2 2 5 4 nil 5 1 0 true false true a new true false true 1",
}

function _G.expect_state(which)
  manager.has_ticked = nil
  game:step()
  event:bind(manager, manager.name)
  -- stylua: ignore
  local facts = table.pack(
    manager:name(), child:name(), held[1](), held[manager.name], manager.step(), child.total, child.counter,
    table.concat(manager.list, ","), manager.deep.gone, manager.deep.e, child.added and child.added[1],
    #child, (pcall(child)), manager.removed ~= nil, manager.has_ticked,
    other.greet(), other.added ~= nil, game.first ~= nil, game.second ~= nil, event:count()
  )
  for i = 1, facts.n do
    facts[i] = tostring(facts[i])
  end
  assert(table.concat(facts, " ") == EXPECTED[which], table.concat(facts, " "))
  assert(require "managers.c" == manager:get_class())
end
