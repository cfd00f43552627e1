-- Hit points for any actor. The actor is destroyed when they run out.
local wh = require "worldhost"

---@class Health: wh.ActorComponent
---@field points integer
---@field damaged wh.Event
---@field depleted wh.Event broadcast just before the actor is destroyed
local Health = wh.ActorComponent:extend("Health")
Health.defaults = { points = 1, damaged = wh.Event:new(), depleted = wh.Event:new() }

---@param amount integer
function Health:take_damage(amount)
  self.points = math.max(self.points - amount, 0)
  self.damaged:broadcast()
  if self.points == 0 then
    self.depleted:broadcast()
    self:get_owner():destroy()
  end
end

return Health
