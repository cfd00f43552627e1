-- Sends the waves of data/waves.csv once the match has started.
local wh = require "worldhost"
local Match = require "managers.match"
local Raider = require "actors.raider"

local Plan = wh.data_table("data/waves.csv", { raiders = "integer", toughness = "integer" })

---@class Waves: wh.Manager
---@field raider_killed wh.Event broadcast with the raider's bounty
---@field number integer of the latest wave
---@field timer? wh.Timer
local Waves = wh.Manager:extend("Waves")
Waves.depends_on = { Match }
Waves.config = { seconds_between = 20.0 }
Waves.defaults = { raider_killed = wh.Event:new(), number = 0 }

function Waves:on_init()
  self:get_manager(Match).started:bind(self, "schedule")
  self:get_manager(Match).finished:bind(self, "stop")
end

function Waves:schedule()
  self:stop()
  self.number = 0
  self.timer = self:set_timer(self.config.seconds_between, "send_wave", { loop = true, first_delay = 1 })
end

function Waves:stop()
  if self.timer then self.timer:clear() end
end

-- Timers that are given a method are part of a checkpoint, with their `args`.
function Waves:send_wave()
  self.number = self.number + 1
  local wave = Plan[tostring(math.min(self.number, #Plan))] -- Keys are strings. The last wave repeats.
  self:print_string(("Wave %d: %d raiders"):format(self.number, wave.raiders))
  self:send_raider(wave.toughness)
  for i = 1, wave.raiders - 1 do
    self:set_timer(i * 0.5, "send_raider", { args = { wave.toughness } })
  end
end

---@param toughness integer
function Waves:send_raider(toughness)
  local raider = self:spawn_actor(Raider, {
    speed = self:random(8, 14),
    toughness = toughness,
  })
  raider.health.depleted:bind(self, "count_kill", { args = { raider.bounty } })
end

---@param bounty integer
function Waves:count_kill(bounty)
  self.raider_killed:broadcast(bounty)
end

return Waves
