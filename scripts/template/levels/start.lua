local wh = require "worldhost"

---@class Start: wh.World
local Start = wh.World:extend("Start")

function Start:on_begin_play()
  self:print_string("Welcome to " .. self:get_current_level_name())
end

return Start
