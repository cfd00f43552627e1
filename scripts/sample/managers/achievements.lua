-- Awards that are unlocked once and kept between runs.
local wh = require "worldhost"
local Match = require "managers.match"
local Quests = require "managers.quests"

---@class Achievements: wh.Manager
---@field unlocked table<string, boolean>
local Achievements = wh.Manager:extend("Achievements")
Achievements.depends_on = { Match, Quests }
Achievements.defaults = { unlocked = {} }
Achievements.saved = { "unlocked" }

function Achievements:on_init()
  self:get_manager(Match).finished:bind(self, "judge_match")
  self:get_manager(Quests).all_done:bind(self, function() self:unlock("Adventurer") end)
end

---@param won boolean
---@param points_left integer
function Achievements:judge_match(won, points_left)
  if won then self:unlock("Defender") end
  if won and points_left <= 40 then self:unlock("By a Thread") end
end

---@param title string
function Achievements:unlock(title)
  if self.unlocked[title] then return end
  self.unlocked[title] = true
  self:print_string("Unlocked: " .. title, { color = "green" })
end

return Achievements
