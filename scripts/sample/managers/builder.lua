-- Buys a tower whenever there is gold for one. Each costs more than the last.
local wh = require "worldhost"
local Economy = require "managers.economy"
local Tower = require "actors.tower"

---@class Builder: wh.Manager
---@field towers integer
local Builder = wh.Manager:extend("Builder")
Builder.scope = "world" -- Towers stay behind on travel, and so should their count.
Builder.depends_on = { Economy }
Builder.config = { base_price = 40 }
Builder.defaults = { towers = 0 }

function Builder:on_start()
  if self:get_current_level_name() ~= "Battlefield" then return end
  local economy = self:get_manager(Economy)
  while true do
    local price = self.config.base_price * (self.towers + 1)
    while not economy:try_spend(price) do
      self:wait_for(economy.earned)
    end
    self:spawn_actor(Tower)
    self.towers = self.towers + 1
    self:print_string(("Built tower %d for %d gold"):format(self.towers, price))
  end
end

return Builder
