local wh = require "worldhost"

---@class Game: wh.GameInstance
local Game = wh.GameInstance:extend("Game")
Game.start_level = "Start"

return Game
