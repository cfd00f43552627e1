-- What a script would naturally write is right, or it is told.
local expect = require "expect"
local files = require "files"
local wh = require "worldhost"
local case, class, equal, same, raises = expect.case, expect.class, expect.equal, expect.same, expect.raises
local note, notes = expect.recorder()

local function warnings_of(action) return (select(2, expect.output_of(action))) end

local function spy(word)
  return setmetatable({}, { __call = function(_, _, ...) note(word, ...) end })
end

-- ---- Names and declarations ----

case("a default or a library may have a built-in node's name, with one warning", function()
  local game = expect.game()
  local Gun = class(wh.Actor, "Gun", { defaults = { delay = 2 } })
  local warnings = warnings_of(function()
    equal(game:spawn_actor(Gun).delay, 2)
    game:spawn_actor(Gun:extend("Rifle"))
    function Gun:fire() end
    game:spawn_actor(Gun)
  end)
  equal(select(2, warnings:gsub("Gun.defaults.delay hides the built%-in node", "")), 1)
  local nodes = { add_tag = function() return "library" end, random = function() return 4 end }
  expect.holds(warnings_of(function() wh.library("Dice", nodes) end), "slips.lua:", "'add_tag'", "'random'")
  local Own = class(wh.Actor, "Own", { random = function() return "own" end })
  equal(warnings_of(function() wh.library("Dice", nodes) end), "")
  same({ game:spawn_actor(Own):random(), game:spawn_actor(Own):add_tag(), game:random() }, { "own", "library", 4 })
  wh.library("Dice", {})
  equal(game:random(1), 1)
end)

case("a misspelt or misplaced declaration gets a warning with its own line", function()
  local Slip = wh.Manager:extend("Slip")
  local line = debug.getinfo(1, "l").currentline
  Slip.defaults = { scope = "world", depends_on = {}, saved = {}, tick_interval = 1 }
  Slip.tickInterval = 1
  Slip.dependsOn = {}
  function Slip:OnShutdown() end
  Slip.score, Slip.DEFAULTS, Slip._defaults, Slip.saves = "high", {}, {}, { "slot" }
  function Slip:save() end
  local warnings = warnings_of(function() Slip:new() end)
  for words, offset in pairs {
    ["Slip.defaults.scope"] = 1,
    ["Slip.defaults.depends_on"] = 1,
    ["Slip.defaults.saved"] = 1,
    ["Slip.defaults.tick_interval"] = 1,
    ["Slip.tickInterval declares nothing; did you mean tick_interval?"] = 2,
    ["Slip.dependsOn"] = 3,
    ["Slip:OnShutdown is not a hook"] = 4,
  } do
    expect.holds(warnings, ("slips.lua:%d: %s"):format(line + offset, words))
  end
  equal(select(2, warnings:gsub("\n", "")), 7)
end)

case("a declaration that means nothing to a class is not dropped in silence", function()
  local game = expect.game()
  local Rifle = class(wh.Actor, "Rifle", { defaults = { scope = "long" }, depends_on = { "Bank" } })
  local warnings = warnings_of(function() game:spawn_actor(Rifle) end)
  expect.holds(warnings, "Rifle.depends_on does nothing")
  expect.lacks(warnings, "scope")
  raises(function() game:spawn_actor(class(wh.Actor, "Door", { saved = { "open" } })) end, "Door.saved", "checkpoint")
end)

-- ---- Defaults and members ----

case("classes of other libraries in defaults are shared at any depth, and their instances copied", function()
  local Bow, Middle = {}, { __instanceDict = {} }
  Bow.__index = Bow
  local defaults = { kit = { Bow, { Middle } }, bow = setmetatable({}, Bow) }
  local archer = class(wh.Object, "Archer", { defaults = defaults }):new()
  assert(archer.kit ~= defaults.kit and archer.kit[1] == Bow and archer.kit[2][1] == Middle)
  assert(archer.bow ~= defaults.bow and getmetatable(archer.bow) == Bow)
end)

case("a class that has declared no defaults edits its own, and still follows its parent's", function()
  local Enemy = class(wh.Object, "Enemy", { defaults = { hp = 1, speed = 2, loot = { "gold" }, cry = "grr" } })
  local Boss = Enemy:extend("Boss")
  local Dragon = Boss:extend("Dragon")
  equal(Dragon:new().hp, 1)
  Boss.defaults = Boss.defaults or {}
  Boss.defaults.hp, Boss.defaults.cry = Boss.defaults.hp + 98, nil
  table.insert(Boss.defaults.loot, "crown")
  Enemy.defaults.speed = 3
  same(Enemy.defaults, { hp = 1, speed = 3, loot = { "gold" }, cry = "grr" })
  local dragon, seen = Dragon:new(), {}
  same({ dragon.hp, dragon.speed, dragon.loot, dragon.cry }, { 99, 3, { "gold", "crown" } })
  for key, value in pairs(Dragon.defaults) do
    seen[key] = value
  end
  same(seen, { hp = 99, speed = 3, loot = { "gold", "crown" } })
  local Twin, Plain = wh.Object:extend("Twin"), wh.Object:extend("Plain")
  Twin.defaults = Boss.defaults
  Plain.defaults.size = 5
  same({ Twin:new().speed, Twin:new().hp, Plain:new().size, wh.Object:new().size }, { 3, 99, 5 })
end)

case("class members are inherited as through a plain chain, however they are assigned", function()
  math.randomseed(1)
  local classes, parents, own = { wh.Object:extend("Root") }, {}, { {} }
  local instances, values = { classes[1]:new() }, { print, type, 1, 2, false, {}, "text" }
  for _ = 1, 3000 do
    local at, key = math.random(#classes), ("abc"):sub(math.random(3)):sub(1, 1)
    if #classes < 12 and math.random(60) == 1 then
      parents[#classes + 1], own[#classes + 1], classes[#classes + 1] = at, {}, classes[at]:extend("Sub")
      instances[#classes] = classes[#classes]:new()
    else
      local value = values[math.random(#values + 3)]
      classes[at][key], own[at][key] = value, value
    end
    for i = 1, #classes do
      local giver = i
      while giver and own[giver][key] == nil do
        giver = parents[giver]
      end
      equal(classes[i][key], giver and own[giver][key])
      equal(instances[i][key], classes[i][key])
    end
  end
end)

-- ---- Managers made by hand ----

case("a manager that a game owns gets its dependencies, and shuts down in its turn", function()
  local function noting(name, depends_on)
    return class(wh.Manager, name, {
      depends_on = depends_on,
      on_init = function() note(name) end,
      on_shutdown = function(self) note(name, self:get_world():get_name()) end,
    })
  end
  local game, other = expect.game(), expect.game()
  noting("Shop", { noting "Bank" }):new():initialize(game)
  local inner, moved = noting("Inner", { "Bank" }):new(game), noting("Moved"):new()
  moved:initialize(game)
  moved:initialize(other)
  raises(function() noting("Lost", { "Nobody" }):new(game) end, "Lost_0", "Nobody")
  expect.collect()
  game:shutdown()
  equal(notes(), "Bank Shop Inner Moved Inner:Untitled Shop:Untitled Bank:Untitled")
  other:shutdown()
  same({ notes(), inner:is_valid(), moved:is_valid() }, { "Moved:Untitled", false, false })
end)

case("a manager that is initialized before there is a game ticks in the first one, until a reset", function()
  local Ticker = class(wh.Manager, "Ticker", { on_tick = function(self) note(self.word) end })
  local function start(word)
    local ticker = Ticker:new()
    ticker.word = word
    ticker:initialize()
    return ticker
  end
  start "reset"
  wh.reset()
  start "kept"
  start("destroyed"):destroy()
  expect.collect()
  expect.game({ world_type = "editor" }):step()
  expect.frames(expect.game(), 2)
  equal(notes(), "kept kept")
end)

-- ---- Time ----

case("a tick interval keeps its phase, and ticks at most once a frame", function()
  local game, count, sum = expect.game(), 0, 0
  local function on_tick(_, dt)
    count, sum = count + 1, sum + dt
  end
  game:spawn_actor(class(wh.Actor, "Sensor", { tick_interval = 0.025, on_tick = on_tick }))
  game:advance(100)
  equal(count, 4000)
  expect.near(sum, 100)
  game:step(1)
  game:advance(1)
  equal(count, 4041)
end)

case("advance carries what rounding leaves", function()
  local game = expect.game()
  for _ = 1, 1000 do
    game:advance(0.008)
    game:advance(0)
  end
  equal(game:get_uptime_seconds(), 8)
end)

case("restart counts the period", function()
  local timer = expect.game():set_timer(6, print, { first_delay = 1, loop = true })
  timer:restart()
  equal(timer:get_remaining(), 6)
end)

case("each visit to a level draws its own numbers, whatever was visited between", function()
  local function rolls(route)
    local game, drawn = expect.game { seed = 3 }, {}
    local levels = { A = wh.World:extend("A"), B = wh.World:extend("B") }
    for name in route:gmatch "." do
      game:open_level(levels[name])
      game:step()
      if name == "A" then drawn[#drawn + 1] = game:get_world():random(1 << 40) end
    end
    return drawn
  end
  local first, second = table.unpack(rolls "AA")
  assert(first ~= second)
  same(rolls "BABBA", { first, second })
end)

-- ---- Callbacks ----

case("a method is unbound by its name or by its value, however it was bound", function()
  local event = wh.Event:new()
  local hud = class(wh.Object, "Hud", { show = print, hide = type }):new()
  for _, bound in ipairs { "show", hud.show } do
    for _, unbound in ipairs { "show", hud.show } do
      event:bind(hud, "hide")
      event:bind(hud, bound)
      event:unbind(hud, unbound)
      equal(event:count(), 1)
    end
  end
end)

case("each listener gets its own method, also one that was set raw", function()
  local Target, event = class(wh.Object, "Target", { hit = spy "class" }), wh.Event:new()
  local targets = { Target:new(), Target:new(), Target:new() }
  for _, target in ipairs(targets) do
    event:bind(target, "hit")
  end
  function Target.hit(_, ...) note("class", ...) end
  rawset(targets[2], "hit", spy "own")
  event:broadcast()
  event:broadcast(1, 2)
  equal(notes(), "class own class class:1:2 own:1:2 class:1:2")
  Target.hit = nil
  raises(function() event:broadcast() end, "Target_0 has no method 'hit'", "Target_2")
end)

case("a callable table goes wherever a function does", function()
  local game, event, listener = expect.game { fps = 1 }, wh.Event:new(), spy "event"
  wh.library("Spies", { watch = spy "node" })
  game:watch()
  event:bind(game, listener)
  event:broadcast()
  event:unbind(game, listener)
  event:broadcast()
  game:set_timer(0, spy "timer")
  game:start_task(function(self) self:wait_until(spy "until", 0) end)
  game:spawn_actor(class(wh.Actor, "Spied", { on_begin_play = spy "class" })).on_end_play = spy "own"
  game:step()
  game:shutdown()
  equal(notes(), "node event until class timer own:quit")
end)

case("an instance's own on_tick runs, whether or not its class has one", function()
  local game = expect.game { fps = 1, managers = { wh.Manager:extend("Idle") } }
  local Ticker = class(wh.Actor, "Ticker", { on_tick = function() note "class" end })
  local first, _, still = game:spawn_actor(Ticker), game:spawn_actor(Ticker), game:spawn_actor(wh.Actor)
  still:get_destroyed_event()
  first.on_tick, still.on_tick, game:get_manager("Idle").on_tick = spy "first", spy "still", spy "manager"
  game:step()
  equal(notes(), "manager:1.0 first:1.0 class still:1.0")
  first.on_tick, still.on_tick, game:get_manager("Idle").on_tick = nil, wh.Actor.on_tick, nil
  expect.frames(game, 2)
  still.on_tick = nil
  still.on_tick = spy "again"
  game:step()
  equal(notes(), "class class class class class class again:1.0")
  raises(function() game.on_tick = print end, "no on_tick")
end)

case("a hook that a callback sets is the whole program's, until one removes it", function()
  local game = expect.game()
  local function probe() end
  local function hook()
    if debug.getinfo(2, "f").func == probe then note "seen" end
  end
  game:set_timer(0.1, function() debug.sethook(hook, "c") end)
  for _ = 1, 3 do
    game:set_timer(0.2, function(self)
      probe()
      self:delay(1)
      probe()
    end)
  end
  game:set_timer(0.3, function() debug.sethook() end)
  game:advance(2)
  equal(notes(), "seen seen seen")
end)

-- ---- Errors ----

case("an error keeps a table's contents and the text after a NUL", function()
  local game = expect.game()
  local function raising(value)
    return function() game:start_task(function() error(value) end) end
  end
  raises(raising { code = 7, why = { "sold\0out" } }, "code = 7", "sold\\x00out")
  raises(raising "before\0beyond", "before\\x00beyond")
  raises(function() class(wh.Object, "A", { on_create = function() error { 42 } end }):new() end, "{ 42 }")
end)

case("a module may set package.loaded and return nothing", function()
  local root = files.scratch { ["old_style.lua"] = "package.loaded[...] = { answer = 42 }", ["bare.lua"] = "" }
  expect.game { root = root }
  same({ require("old_style").answer, (require "bare") }, { 42, true })
end)

case("a named game's lines and errors show its name", function()
  local game = wh.new_game { name = "match-7" }
  equal(expect.output_of(function() game:print_string "hi" end), "[0.000] [match-7] [match-7] hi\n")
  raises(function() game:spawn_actor(wh.Actor):start_task(error) end, "task of Actor_0, in the game match-7")
  local plain = wh.GameInstance:new(nil, "Plain")
  plain:initialize_standalone()
  equal(expect.output_of(function() plain:print_string "hi" end), "[0.000] [Plain] hi\n")
end)

case("on_error takes its own game's errors, each when its frame or call is over", function()
  local game
  local function on_error(fault)
    note(fault.game, fault.object, fault.callback, fault.frame, game:is_valid() and game:get_frame_count())
  end
  local Broken = class(wh.Manager, "Broken", { on_shutdown = function() error "late" end })
  game = expect.game { name = "a", on_error = on_error, managers = { Broken }, fps = 1 }
  game:set_timer(1, error)
  game:advance(3)
  game:start_task(error)
  raises(function() expect.game():start_task(error) end, "task")
  game:shutdown()
  equal(notes(), "a:a:timer:1:1 a:a:task:3:3 a:Broken_0:on_shutdown:3:false")
end)

case("an error of on_error itself reaches the caller", function()
  local game = expect.game { on_error = function(fault) error("again: " .. fault.message) end }
  raises(function() game:start_task(function() error "boom" end) end, "again: ", "boom")
  game = expect.game { on_error = function() game:start_task(function() error "inner" end) end }
  raises(function() game:start_task(error) end, "inner")
  raises(function() expect.game { on_error = 1 } end, "on_error")
end)
