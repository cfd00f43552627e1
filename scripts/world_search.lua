-- A tour of how objects find their world. Run it with: worldhost world_search.lua
local wh = require "worldhost"

-- Two games, so that the output shows which world each search arrives at.
local older = wh.GameInstance:new()
older:initialize_standalone("Lobby")
local game = wh.GameInstance:new()
game:initialize_standalone("Arena")

---@param object wh.Object
---@param description string
local function report(object, description)
  object:print_string(description .. " -> " .. object:get_world():get_name())
end

-- A plain object has no world, so its nodes raise an error.
---@class Helper: wh.Object
local Helper = wh.Object:extend("Helper")
local helper = Helper:new()
local printed = pcall(helper.print_string, helper, "Can anyone hear me?")
print(("A plain object: world %s, printed %s"):format(helper:get_world(), printed))

-- Overriding get_world earns it every node.
function Helper:get_world()
  return game:get_world()
end
report(helper, "the same object, with get_world overridden")

-- A manager asks its owner.
local Scout = wh.Manager:extend("Scout")
local scout = Scout:new()
local actor = game:spawn_actor(wh.Actor)

scout:initialize(actor)
report(scout, "owned by an actor")

scout:initialize(actor:add_component(wh.ActorComponent))
report(scout, "owned by a component")

scout:initialize(game)
report(scout, "owned by the game")

-- With no owner, or a dead one, it falls back on the oldest game world.
scout:initialize(nil)
report(scout, "owned by nobody")

scout:initialize(actor)
actor:destroy()
report(scout, "owned by a destroyed actor")
