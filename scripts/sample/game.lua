-- Hold the Keep: raiders march on a keep for two minutes while its gold buys towers.
--
--   worldhost --fast .    plays a match
--   busted                runs the specs
local wh = require "worldhost"

---@class HoldTheKeep: wh.GameInstance
local HoldTheKeep = wh.GameInstance:extend("HoldTheKeep")
HoldTheKeep.start_level = "Camp"

return HoldTheKeep
