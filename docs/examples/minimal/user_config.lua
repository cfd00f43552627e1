-- The Lua child of a class that main.c declares.

---@class UserConfigManagerBase: wh.Manager
---@field volume number
---@field language string
---@field describe fun(self: UserConfigManagerBase): string
local UserConfigManagerBase = require "UserConfigManagerBase"

---@class LuaUserConfigManager: UserConfigManagerBase
local UserConfigManager = UserConfigManagerBase:extend("UserConfigManager")
UserConfigManager.defaults = { language = "fr" }

---@return string
function UserConfigManager:describe()
  return UserConfigManager.super.describe(self) .. ", language " .. self.language
end

function UserConfigManager:on_init() self:set_timer(0.5, "turn_down") end

function UserConfigManager:turn_down()
  self.volume = 0.5
  self:print_string("Turned down to " .. self:describe())
end

return UserConfigManager
