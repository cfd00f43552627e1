-- Scores a point a second until the goal is reached.
local wh = require "worldhost"

---@class Score: wh.Manager
---@field points integer
local Score = wh.Manager:extend("Score")
Score.config = { goal = 10 } -- config/score.ini overrides this.
Score.defaults = { points = 0 }

function Score:on_start()
  while self.points < self.config.goal do
    self:delay(1)
    self.points = self.points + 1
    self:print_string("Score: " .. self.points)
  end
  self:print_string("You win")
end

return Score
