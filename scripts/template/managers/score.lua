-- Picks up a coin a second until the goal is reached.
local wh = require "worldhost"

local Pickups = wh.data_table("data/pickups.csv", { points = "integer" })

---@class Score: wh.Manager
---@field points integer
local Score = wh.Manager:extend("Score")
Score.config = { goal = 10 } -- config/score.ini overrides this.
Score.defaults = { points = 0 }

function Score:on_start()
  while self.points < self.config.goal do
    self:delay(1)
    self.points = self.points + Pickups.coin.points
    self:print_string("Score: " .. self.points)
  end
  self:print_string("You win")
end

return Score
