-- Sends ever larger waves of raiders once the match has started.
local wh = require "worldhost"
local Match = require "managers.match"
local Raider = require "actors.raider"

---@class Waves: wh.Manager
---@field raider_killed wh.Event broadcast with the raider's bounty
---@field number integer of the latest wave
local Waves = wh.Manager:extend("Waves")
Waves.depends_on = { Match }
Waves.config = { seconds_between = 20.0, first_size = 3, growth = 1 }
Waves.defaults = { raider_killed = wh.Event:new(), number = 0 }

function Waves:on_init()
  self:get_manager(Match).started:bind(self, "schedule")
end

-- The timer is set on the world, so it and any wave under way end with the level.
function Waves:schedule()
  self.number = 0
  local every = { loop = true, first_delay = 1 }
  self:get_world():set_timer(self.config.seconds_between, function() self:send_wave() end, every)
end

function Waves:send_wave()
  local size = self.config.first_size + self.config.growth * self.number
  self.number = self.number + 1
  self:print_string(("Wave %d: %d raiders"):format(self.number, size))
  for _ = 1, size do
    self:send_raider()
    self:delay(0.5)
  end
end

function Waves:send_raider()
  local raider = self:spawn_actor(Raider, {
    speed = self:random(8, 14),
    toughness = 2 + self.number // 2,
  })
  raider.health.depleted:bind(self, function()
    self.raider_killed:broadcast(raider.bounty)
  end)
end

return Waves
