return require("worldhost").library("Crowd", {
  crowd = function(self) return #self:get_all_actors_with_tag("pawn") end,
})
