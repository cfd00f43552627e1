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
local Quests = wh.Manager:extend("Quests")
Quests.depends_on = { Economy, Waves }
Quests.defaults = { all_done = wh.Event:new() }

function Quests:on_start()
  local raider_killed = self:get_manager(Waves).raider_killed
  for _, quest in ipairs(QUESTS) do
    for _ = 1, quest.kills do
      self:wait_for(raider_killed)
    end
    self:print_string(("%s is done: %d gold"):format(quest.title, quest.reward))
    self:get_manager(Economy):earn(quest.reward)
  end
  self.all_done:broadcast()
end

return Quests
