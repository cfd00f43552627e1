-- A function library: each function is a node of every object.
local wh = require "worldhost"
local Raider = require "actors.raider"

-- This tells the editor about the new nodes.
---@class wh.Object
---@field announce fun(self: wh.Object, text: string)
---@field find_closest_raider fun(self: wh.Object, range: number): Raider?

local Battle = {}

---Shows `text` as the one headline on the screen, and logs it.
---@param self wh.Object
---@param text string
function Battle.announce(self, text)
  self:print_string(text, { key = "headline", color = "yellow", duration = 5 })
end

---@param self wh.Object
---@param range number
---@return Raider?
function Battle.find_closest_raider(self, range)
  local closest
  for _, raider in ipairs(self:get_all_actors_of_class(Raider)) do
    if raider.distance < range then closest, range = raider, raider.distance end
  end
  return closest
end

return wh.library("Battle", Battle)
