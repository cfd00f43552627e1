-- What the raiders are after. The match is lost when it falls.
local wh = require "worldhost"
local Health = require "components.health"

local FULL, REPAIR_SECONDS, REPAIR_POINTS = 100, 8, 2

---@class Keep: wh.Actor
local Keep = wh.Actor:extend("Keep")

function Keep:on_create()
  self.health = self:add_component(Health, { points = FULL })
end

function Keep:on_begin_play()
  self:keep_repairing()
end

-- A checkpoint holds no wait, so a repair that was under way starts again.
Keep.on_loaded = Keep.on_begin_play

-- Any blow interrupts the masons.
function Keep:keep_repairing()
  local health = self.health
  while true do
    if health.points == FULL then self:wait_for(health.damaged) end
    if self:wait_any { done = REPAIR_SECONDS, struck = health.damaged } == "done" then
      health.points = math.min(health.points + REPAIR_POINTS, FULL)
      self:print_string(("Repaired to %d hit points"):format(health.points))
    end
  end
end

return Keep
