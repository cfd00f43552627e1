-- The window calls on_key with the name of each key that is pressed.
local wh = require "worldhost"
local Block = require "actors.block"
local Coins = require "managers.coins"

local STEPS = { Left = { -20, 0 }, Right = { 20, 0 }, Up = { 0, -20 }, Down = { 0, 20 } }

---@class Input: wh.Manager
local Input = wh.Manager:extend("Input")
Input.depends_on = { Coins }

function Input:on_start()
  self.player = self:spawn_actor(Block, { size = 24, color = "green" })
  self:print_string("Arrow keys move, Escape quits", { color = "white", duration = 60 })
end

---@param key string
function Input:on_key(key)
  if key == "Escape" then return self:quit_game() end
  local step = STEPS[key]
  if not step then return self:print_string(key .. " does nothing", { color = "red" }) end
  self.player.x, self.player.y = self.player.x + step[1], self.player.y + step[2]
  self:print_string("Moved " .. key:lower(), { key = "move" })
  self:get_manager(Coins):collect_near(self.player)
end

return Input
