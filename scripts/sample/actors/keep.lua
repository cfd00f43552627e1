-- What the raiders are after. The match is lost when it falls.
local wh = require "worldhost"
local Health = require "components.health"

---@class Keep: wh.Actor
local Keep = wh.Actor:extend("Keep")

function Keep:on_create()
  self.health = self:add_component(Health, { points = 100 })
end

return Keep
