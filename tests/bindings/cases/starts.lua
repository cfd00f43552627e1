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

-- ---- What can happen to a start meanwhile ----

local function sleep(self) self:delay(2) end

case("an on_init may wait with arms, and an arm's error stops the start unless it is caught", function()
  local function refused(self) error(self:delay(1) or "refused") end
  local function tries(self) note((pcall(self.wait_all, self, { refused, sleep }))) end
  local function insists(self) self:wait_any { refused, sleep } end
  local game = expect.game { managers = { manager("A", tries), manager("B", insists), manager "C" } }
  raises(function() game:advance(9) end, "refused")
  same({ notes(), game:is_valid() }, { "false A A-", false })
end)

case("an arm of an on_init is that manager's own callback", function()
  local function asks(self) note(self:get_manager "Slow" == self, self:delay(1), self:get_manager "Slow" == self) end
  expect.game({ managers = { manager("Slow", function(self) self:wait_all { asks } end) } }):advance(1)
  equal(notes(), "true:nil:true Slow Slow+")
end)

case("an on_init is not stranded either", function()
  local function doomed(self)
    local server = wh.Object:new(self)
    self:set_timer(1, function() server:destroy() end)
    self:wait_for(wh.Event:new(server))
  end
  local game = expect.game { managers = { manager "A", manager("B", doomed), manager "C" } }
  raises(function() game:advance(2) end, "destroyed")
  same({ notes(), game:is_valid() }, { "A A-", false })
end)

case("a quit, a shutdown or a destroy from an arm of an on_init closes it, innermost first", function()
  for node, expected in pairs {
    quit_game = "B- arm init",
    shutdown = "B- arm init",
    destroy = "B- arm init C C+",
  } do
    local function arm(self)
      local _ <close> = wh.defer(function() note "arm" end)
      self:delay(1)
      local receiver = node == "destroy" and self or self:get_game_instance()
      receiver[node](receiver)
      self:delay(1)
    end
    local function waits(self)
      local _ <close> = wh.defer(function() note "init" end)
      self:wait_all { arm }
    end
    expect.game({ managers = { manager("B", waits), manager "C" } }):advance(9)
    equal(node .. " " .. notes(), node .. " " .. expected)
    wh.reset()
    notes()
  end
end)

case("a pause holds an on_init's delay, but not one in real time", function()
  local function pauses(self)
    self:set_game_paused(true)
    self:delay(1, { real_time = true })
  end
  local game = expect.game { managers = { manager("A", pauses), manager("B", 1) } }
  game:advance(5)
  same({ notes(), game:has_started() }, { "A", false })
  game:set_game_paused(false)
  game:advance(1)
  equal(notes(), "B A+ B+")
end)

case("a world's manager that fails, or is destroyed, after its wait lets a later level begin", function()
  for _, ending in ipairs { error, wh.Object.destroy } do
    local has_travelled = false
    local function breaks(self) return has_travelled and ending(self, self:delay(1)) end
    local game = expect.game { managers = { manager("Map", breaks, { scope = "world" }) } }
    has_travelled = true
    game:open_level(level "Cave")
    equal(pcall(game.advance, game, 2), ending ~= error)
    expect.holds(notes(), "Cave")
    equal(game:get_world():get_name(), "Cave")
  end
end)

case("a quit while a level waits ends its managers, and raises in nobody", function()
  local game = expect.game()
  local door = game:spawn_actor(wh.Actor)
  game:add_manager(manager("Map", 5, { scope = "world" }))
  game:start_task(function() note(pcall(door.delay, door, 9)) end)
  game:open_level(level "Cave")
  game:set_timer(1, game.quit_game)
  game:advance(9)
  equal(notes(), "Map- Map-")
end)

case("a reload during the start reaches the managers whose turn has not come", function()
  local files = require "files"
  local SOURCE = 'local Shop = require("worldhost").Manager:extend "Shop" '
    .. "function Shop:on_init() self:delay(1) self.edit = %d end return Shop"
  local path = files.scratch { ["shop.lua"] = SOURCE:format(1) } .. "/shop.lua"
  local game = expect.game { managers = { manager("Login", 1), (dofile(path)) } }
  files.write(path, SOURCE:format(2))
  assert(wh.reload(path))
  game:advance(2)
  same({ game:has_started(), game:get_manager("Shop").edit }, { true, 2 })
end)
