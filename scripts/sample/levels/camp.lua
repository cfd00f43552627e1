-- Where the defenders gather before the match.
local wh = require "worldhost"

---@class Camp: wh.World
local Camp = wh.World:extend("Camp")

function Camp:on_begin_play()
  self:announce("The defenders march in 3 seconds")
  self:set_timer(3, "open_level", { args = { "Battlefield" } })
end

return Camp
