-- One road, with the keep at distance 0 and the raiders' gate at the far end.
local wh = require "worldhost"
local Keep = require "actors.keep"

---@class Battlefield: wh.World
local Battlefield = wh.World:extend("Battlefield")

function Battlefield:on_begin_play()
  self:spawn_actor(Keep)
end

return Battlefield
