-- Keeps two saves, and knows none of the managers. One has what they list in `saved`, which lasts from match to
-- match. The other is a checkpoint of the match under way.
local wh = require "worldhost"

---@class Autosave: wh.Manager
local Autosave = wh.Manager:extend("Autosave")
Autosave.config = { every_seconds = 30.0, resume = false }

function Autosave:on_start()
  self:load_managers("autosave")
  self:set_timer(self.config.every_seconds, "save", { loop = true, real_time = true })
  if self.config.resume then self:load_checkpoint("match") end
end

function Autosave:on_shutdown()
  self:save_managers("autosave")
end

function Autosave:save()
  self:save_managers("autosave")
  self:save_checkpoint("match")
end

return Autosave
