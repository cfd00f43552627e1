-- A game instance that makes its own managers, one of which keeps a player's settings between runs.
--
--   worldhost user_config.lua 0.5 fr    stores a volume and a language in saved/
--   worldhost user_config.lua           finds them again
local wh = require "worldhost"

---@class UserConfigManager: wh.Manager
local UserConfigManager = wh.Manager:extend("UserConfigManager")
UserConfigManager.config = { volume = 0.8, language = "en" }

function UserConfigManager:on_init()
  self:print_string("Loaded " .. self:describe())
end

---@return string
function UserConfigManager:describe()
  return ("volume %g, language %s"):format(self.config.volume, self.config.language)
end

---@param volume number from 0 to 1
---@param language? string
function UserConfigManager:choose(volume, language)
  self.config.volume = volume
  self.config.language = language or self.config.language
  assert(self:save_config())
  self:print_string("Stored " .. self:describe())
end

-- A teammate's manager. It reaches the first one through the game instance.
---@class WelcomeManager: wh.Manager
local WelcomeManager = wh.Manager:extend("WelcomeManager")

local GREETINGS = { en = "Welcome", fr = "Bienvenue", zh = "欢迎" }

function WelcomeManager:on_init()
  local game = self:get_game_instance() --[[@as ConfiguredGame]]
  self:print_string(GREETINGS[game.user_config.config.language] or GREETINGS.en)
end

---@class ConfiguredGame: wh.GameInstance
local ConfiguredGame = wh.GameInstance:extend("ConfiguredGame")

function ConfiguredGame:on_init()
  -- With the game as its owner, a manager finds the game's world and so can print.
  self.user_config = UserConfigManager:new()
  self.user_config:initialize(self)

  if arg[1] then
    local volume = tonumber(arg[1])
    assert(volume and volume >= 0 and volume <= 1, "the volume must be a number from 0 to 1")
    self.user_config:choose(volume, arg[2])
  end

  -- An outer given to `new` does both steps at once.
  self.welcome = WelcomeManager:new(self)
end

return ConfiguredGame
