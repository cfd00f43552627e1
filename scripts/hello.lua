-- The smallest manager. Run it with: worldhost hello.lua
local wh = require "worldhost"

---@class Greeter: wh.Manager
local Greeter = wh.Manager:extend("Greeter")

function Greeter:on_init()
  self:print_string("Hello from " .. self:get_world():get_name())
  self:delay(1.0)
  self:print_string("One second later")
end

return Greeter
