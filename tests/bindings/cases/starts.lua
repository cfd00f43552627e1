-- An on_init that waits, at the start, in a level and later.
local expect = require "expect"
local wh = require "worldhost"
local case, class, equal, same, raises = expect.case, expect.class, expect.equal, expect.same, expect.raises
local note, notes = expect.recorder()

-- Its on_init notes its name after `wait(self)`, or a delay of that many seconds.
local function manager(name, wait, members, parent)
  local Class = class(parent or wh.Manager, name, members)
  function Class:on_init()
    if type(wait) == "number" then self:delay(wait) end
    if type(wait) == "function" then wait(self) end
    note(name)
  end
  function Class.on_start() note(name .. "+") end
  function Class.on_shutdown() note(name .. "-") end
  return Class
end

local function level(name) return class(wh.World, name, { on_begin_play = function() note(name) end }) end

local function tick_once(self)
  note "tick"
  self:set_tick_enabled(false)
end

case("the start is one sequence, which holds ticks and travel but not timers", function()
  local function busy(self)
    self:set_timer(1, function() note "timer" end)
    self:open_level(level "Next")
  end
  local game = expect.game {
    class = manager("Game", 1, nil, wh.GameInstance),
    managers = { manager("A", busy, { on_tick = tick_once }), manager("B", 2), manager("W", 1, { scope = "world" }) },
    level = level "Town",
    fps = 1,
  }
  game:advance(3)
  same({ notes(), game:has_started() }, { "A timer B Game", false })
  game:step()
  same({ notes(), game:has_started() }, { "W Town W+ A+ B+ Game+", true })
  game:step()
  equal(notes(), "W- tick")
end)

case("a broadcast from outside takes the start on before it returns", function()
  local answered = wh.Event:new()
  local game = expect.game { managers = { manager("Login", function(self) self:wait_for(answered) end) } }
  equal(game:get_manager("Login"):get_name(), "Login_0")
  answered:broadcast()
  same({ notes(), game:has_started() }, { "Login Login+", true })
end)

case("an error after the wait stops the start", function()
  local function breaks(self) error(self:delay(1) or "no server") end
  local game = expect.game { managers = { manager "A", manager("B", breaks), manager "C" } }
  raises(function() game:advance(2) end, "no server")
  same({ notes(), game:is_valid(), game:has_started() }, { "A A-", false, false })
  game = expect.game { class = manager("Game", breaks, nil, wh.GameInstance), managers = { manager "A" } }
  raises(function() game:advance(2) end, "no server")
  equal(notes(), "A A-")
end)

case("a quit or a destroy meanwhile acts as usual", function()
  local game = expect.game { managers = { manager "A", manager("B", 5), manager "C" } }
  game:set_timer(1, game.quit_game)
  game:advance(9)
  equal(notes(), "A B- A-")
  game = expect.game { managers = { manager("B", 5), manager "C" } }
  game:get_manager("B"):destroy()
  equal(notes(), "B- C C+")
end)

case("get_manager for one that is waiting is an error only in another's callback", function()
  local function eager(self)
    expect.holds(select(2, pcall(self.get_manager, self, "Slow")), "Slow_0", "depends_on")
    expect.holds(select(2, pcall(self.find_manager, self, "Needy")), "Needy_0", "depends_on")
  end
  local function slow(self)
    self:set_timer(1, function() note(self:get_manager "Slow" == self) end)
    self:delay(2)
    assert(self:get_manager "Slow" == self)
  end
  local Needy = manager("Needy", nil, { depends_on = { "Slow" } })
  local game = expect.game { managers = { manager("Eager", eager), manager "Next", Needy, manager("Slow", slow) } }
  equal(notes(), "Eager")
  game:advance(2)
  equal(notes(), "true Slow Next Needy Eager+ Slow+ Next+ Needy+")
end)

case("a level waits for its world's managers, while the game's tick on", function()
  local game = expect.game { fps = 1, managers = { manager("First", nil, { scope = "world" }) } }
  game:add_manager(manager("Map", 2, { scope = "world" }))
  game:get_manager("First"):get_class().on_tick = tick_once
  game:open_level(level "Cave")
  notes()
  game:step()
  game:add_manager(class(wh.Manager, "Hud", { on_tick = tick_once, on_world_changed = function() note "changed" end }))
  game:open_level(level "Later")
  equal(notes(), "Map- First- First")
  game:step()
  equal(notes(), "tick Map Cave First+ Map+ changed")
end)

case("a late manager holds back only itself and those that depend on it", function()
  local game = expect.game { fps = 1 }
  local Slow = manager("Slow", 2, { on_tick = tick_once })
  game:add_manager(manager("Needy", nil, { depends_on = { Slow } }))
  manager("Hand", 1, { depends_on = { "Needy" } }):new():initialize(game)
  game:add_manager(manager "Free")
  expect.collect()
  game:step()
  equal(notes(), "Free Free+")
  game:advance(2)
  equal(notes(), "Slow Slow+ Needy Needy+ tick Hand")
end)

case("a late manager that fails after its wait is destroyed, and its dependents are told", function()
  local game = expect.game()
  local Broken = manager("Broken", function(self) error(self:delay(1) or "boom") end)
  local needy = game:add_manager(manager("Needy", nil, { depends_on = { Broken } }))
  raises(function() game:advance(1) end, "boom", "depends on Broken")
  same({ notes(), needy:is_valid(), game:get_managers() }, { "", false, {} })
end)

case("an on_init that has waited for ten seconds gets one warning, with its line", function()
  local line = debug.getinfo(1, "l").currentline
  local game = expect.game { managers = { manager("Quick", 10), manager("Stuck", function(self) self:delay(99) end) } }
  equal(select(2, expect.output_of(function() game:advance(19.9) end)), "")
  local _, warnings = expect.output_of(function() game:advance(60) end)
  expect.holds(warnings, "[20.000] [Stuck_0]", ("starts.lua:%d: on_init is still waiting"):format(line + 1))
  equal(select(2, warnings:gsub("\n", "")), 1)
end)
