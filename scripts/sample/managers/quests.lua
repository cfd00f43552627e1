-- A chain of quests, each written as the steps that a player goes through.
local wh = require "worldhost"
local Economy = require "managers.economy"
local Waves = require "managers.waves"

local QUESTS = {
  { title = "First Blood", kills = 1, reward = 10 },
  { title = "Thin the Herd", kills = 15, reward = 40 },
  { title = "Hold the Line", kills = 40, reward = 80 },
}

---@class Quests: wh.Manager
---@field all_done wh.Event
---@field done integer how many quests are over
---@field kills integer towards the next one
---@field task? wh.Task
local Quests = wh.Manager:extend("Quests")
Quests.depends_on = { Economy, Waves }
Quests.defaults = { all_done = wh.Event:new(), done = 0, kills = 0 }

-- A checkpoint's load has cancelled the task, but load_managers leaves it running.
function Quests:on_start()
  if not (self.task and self.task:is_running()) then self.task = self:start_task("follow") end
end

Quests.on_loaded = Quests.on_start

function Quests:follow()
  local raider_killed = self:get_manager(Waves).raider_killed
  while self.done < #QUESTS do
    local quest = QUESTS[self.done + 1]
    while self.kills < quest.kills do
      self:wait_for(raider_killed)
      self.kills = self.kills + 1
    end
    self.done, self.kills = self.done + 1, 0
    self:print_string(("%s is done: %d gold"):format(quest.title, quest.reward))
    self:get_manager(Economy):earn(quest.reward)
    if self.done == #QUESTS then self.all_done:broadcast() end
  end
end

return Quests
