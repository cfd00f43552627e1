-- Shoots at the raider closest to the keep.
local wh = require "worldhost"

---@class Tower: wh.Actor
---@field range number
local Tower = wh.Actor:extend("Tower")
Tower.defaults = { range = 40 }

function Tower:on_begin_play()
  self:set_timer(1, "shoot", { loop = true })
end

function Tower:shoot()
  local target = self:find_closest_raider(self.range)
  if target then target.health:take_damage(self:random(1, 2)) end
end

return Tower
