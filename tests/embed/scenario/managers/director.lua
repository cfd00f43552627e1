-- A little of everything, for the sweep of allocation failures.
local wh = require "worldhost"

local Pawn = wh.Actor:extend("Pawn")
Pawn.defaults = { bag = { 1 }, hit = wh.Event:new() }

function Pawn:on_begin_play()
  local _ <close> = setmetatable({}, { __close = function() self:has_tag("pawn") end })
  self:add_tag("pawn")
  self:add_component(wh.ActorComponent)
  self:set_timer(0.05, "crowd", { loop = true })
  self:wait_for(self.hit, 5)
  self:delay(5)
end

local Director = wh.Manager:extend("Director")
Director.config, Director.saved = { waves = 1 }, { "score" }

function Director:on_start()
  for _ = 1, self.config.waves do
    local pawn = self:spawn_actor(Pawn, { size = 2 })
    pawn:get_destroyed_event():bind(self, "get_name")
    pawn.hit:bind(wh.Manager:new(pawn, "Helper"), function() end)
    pawn.hit:broadcast(1, "two")
    self:wait_until(function() return self:get_time_seconds() > 0.1 end)
    self:open_level("Arena", { door = 1 })
    self:delay(0.1)
  end
  self.score, self.config.waves = { 1.5, "\xff", [9] = 0 / 0 }, 3
  self:save_config()
  self:save_managers("slot")
  self:load_managers("slot")
  self:get_save_slots()
  self:explain_world()
  wh.engine:get_world_contexts()
  self:get_game_instance():get_log()
  self:delay(0.5)
  self:print_string("done", { key = 1, color = "red" })
end

return Director
