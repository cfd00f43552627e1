-- Scatters coins, and counts those that the player touches.
local wh = require "worldhost"
local Block = require "actors.block"

local COUNT = 40

---@class Coins: wh.Manager
---@field collected integer
local Coins = wh.Manager:extend("Coins")
Coins.defaults = { collected = 0 }

function Coins:on_start()
  for _ = 1, COUNT do
    self:spawn_actor(Block, { x = self:random(20, 620), y = self:random(110, 340) }):add_tag("coin")
  end
end

---@param player Block
function Coins:collect_near(player)
  for _, coin in ipairs(self:get_all_actors_with_tag("coin")) do
    ---@cast coin Block
    if math.abs(coin.x - player.x) < player.size and math.abs(coin.y - player.y) < player.size then
      coin:destroy()
      self.collected = self.collected + 1
      self:print_string(("Coins: %d of %d"):format(self.collected, COUNT),
        { key = "coins", color = "yellow", duration = 60 })
    end
  end
end

return Coins
