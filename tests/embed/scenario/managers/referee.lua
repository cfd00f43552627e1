local Referee = require("worldhost").Manager:extend("Referee")
Referee.scope, Referee.depends_on = "world", { "Director" }

function Referee:on_tick() self:random() end

return Referee
