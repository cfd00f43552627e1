-- Walks down the road, then strikes the keep once a second.
local wh = require "worldhost"
local Health = require "components.health"
local Keep = require "actors.keep"

---@class Raider: wh.Actor
---@field distance number from the keep
---@field speed number
---@field toughness integer
---@field bounty integer
local Raider = wh.Actor:extend("Raider")
Raider.defaults = { distance = 100, speed = 10, toughness = 3, bounty = 5 }

function Raider:on_create()
  self.health = self:add_component(Health, { points = self.toughness })
end

---@param dt number
function Raider:on_tick(dt)
  self.distance = math.max(self.distance - self.speed * dt, 0)
  if self.distance == 0 then
    self:set_tick_enabled(false)
    self:set_timer(1, "strike", { loop = true })
  end
end

function Raider:strike()
  local keep = self:get_actor_of_class(Keep)
  if keep then keep.health:take_damage(2) end
end

return Raider
