-- Keeps the gold, which raiders' bounties bring in.
local wh = require "worldhost"
local Waves = require "managers.waves"

---@class Economy: wh.Manager
---@field earned wh.Event broadcast with the amount
local Economy = wh.Manager:extend("Economy")
Economy.depends_on = { Waves }
Economy.config = { starting_gold = 50 }
Economy.defaults = { earned = wh.Event:new() }

function Economy:on_init()
  self.gold = self.config.starting_gold
  self:get_manager(Waves).raider_killed:bind(self, "earn")
end

---@param amount integer
function Economy:earn(amount)
  self.gold = self.gold + amount
  self.earned:broadcast(amount)
end

---@param price integer
---@return boolean paid
function Economy:try_spend(price)
  if self.gold < price then return false end
  self.gold = self.gold - price
  return true
end

return Economy
