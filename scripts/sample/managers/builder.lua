-- Buys each tower of data/towers.csv in turn, as soon as there is gold for it.
local wh = require "worldhost"
local Economy = require "managers.economy"
local Tower = require "actors.tower"

local Towers = wh.data_table("data/towers.csv", { price = "integer" })

---@class Builder: wh.Manager
---@field towers integer
local Builder = wh.Manager:extend("Builder")
Builder.scope = "world" -- Towers stay behind on travel, and so should their count.
Builder.depends_on = { Economy }
Builder.defaults = { towers = 0 }

function Builder:on_start()
  if self:get_current_level_name() ~= "Battlefield" then return end
  local number = 0
  for _, tower in pairs(Towers) do
    number = number + 1
    if number > self.towers then self:buy(tower) end
  end
end

---@param tower { price: integer }
function Builder:buy(tower)
  local economy = self:get_manager(Economy)
  -- The price is read from the row at each try, so an edit of the sheet shows at once.
  while not economy:try_spend(tower.price) do
    self:wait_for(economy.earned)
  end
  self:spawn_actor(Tower)
  self.towers = self.towers + 1
  self:print_string(("Built tower %d for %d gold"):format(self.towers, tower.price))
end

-- A checkpoint holds no wait, so the buying goes on from the count.
Builder.on_loaded = Builder.on_start

return Builder
