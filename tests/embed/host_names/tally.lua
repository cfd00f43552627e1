-- Each name here is one that only the C program has.
local Tally = require("worldhost").Manager:extend("Tally")
Tally.saved = { "ratio" }

function Tally:on_init()
  self:get_manager("Counter"):start_task("echo")
  self:set_timer(1, "beep")
end

return Tally
