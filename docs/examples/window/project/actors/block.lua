-- Anything that the window draws.
local wh = require "worldhost"

---@class Block: wh.Actor
---@field x number
---@field y number
---@field size number
---@field color string
local Block = wh.Actor:extend("Block")
Block.defaults = { x = 320, y = 220, size = 10, color = "yellow" }

return Block
