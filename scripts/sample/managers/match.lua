-- Starts the match when a level with a keep arrives, and calls the result.
local wh = require "worldhost"
local Keep = require "actors.keep"

---@class Match: wh.Manager
---@field started wh.Event
---@field finished wh.Event broadcast with `won` and the keep's remaining hit points
---@field result? "victory"|"defeat"
---@field played integer
local Match = wh.Manager:extend("Match")
Match.config = { seconds = 60 }
Match.defaults = { started = wh.Event:new(), finished = wh.Event:new(), played = 0 }
Match.saved = { "played" }

function Match:on_world_changed()
  local keep = self:get_actor_of_class(Keep)
  if not keep then return end

  self:announce(("Hold the keep for %d seconds"):format(self.config.seconds))
  self.started:broadcast()
  self:referee(keep)
end

-- A checkpoint holds no wait, so the match's is begun again.
function Match:on_loaded()
  local keep = self:get_actor_of_class(Keep)
  if self.result then
    self:quit_game()
  elseif keep then
    self:referee(keep)
  end
end

---@param keep Keep
function Match:referee(keep)
  local seconds_left = math.max(self.config.seconds - self:get_time_seconds(), 0)
  local fell = self:wait_for(keep.health.depleted, seconds_left)
  self:finish(not fell, keep.health.points)
end

---@param won boolean
---@param points_left integer
function Match:finish(won, points_left)
  self.result = won and "victory" or "defeat"
  self.played = self.played + 1
  self.finished:broadcast(won, points_left)
  self:announce(("Match %d: %s, with %d hit points left"):format(self.played, self.result, points_left))
  self:quit_game()
end

return Match
