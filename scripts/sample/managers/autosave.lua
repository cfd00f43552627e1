-- Saves whatever the other managers list in their own `saved`. It knows none of them.
local wh = require "worldhost"

local SLOT = "autosave"

---@class Autosave: wh.Manager
local Autosave = wh.Manager:extend("Autosave")
Autosave.config = { every_seconds = 30.0 }

function Autosave:on_start()
  self:load_managers(SLOT)
  self.loaded = true
  self:set_timer(self.config.every_seconds, "save", { loop = true, real_time = true })
end

function Autosave:on_shutdown()
  -- After a start that failed, the fields are still the defaults and must not replace the save.
  if self.loaded then self:save() end
end

function Autosave:save()
  assert(self:save_managers(SLOT))
end

return Autosave
