-- save_checkpoint and load_checkpoint, rule by rule. checkpoint_runs.lua has the seeded games.
local expect = require "expect"
local files = require "files"
local wh = require "worldhost"
local case, class, equal, same, holds, raises =
  expect.case, expect.class, expect.equal, expect.same, expect.holds, expect.raises
local note, notes = expect.recorder()

local folder

-- Every game of a case saves into one folder. Returns the game, and then its managers.
local function start(managers, options)
  folder = folder or files.scratch()
  options = options or {}
  options.save_dir, options.managers = folder, managers
  local game = expect.game(options)
  return game, table.unpack(game:get_managers())
end

local function round_trip(game)
  assert(game:save_checkpoint "a")
  assert(game:load_checkpoint "a")
end

local function refusal(game)
  local saved, message
  local _, warning = expect.output_of(function()
    saved, message = game:save_checkpoint "a"
  end)
  equal(saved, nil)
  holds(warning, "warning: cannot save")
  return message
end

local function failure(game)
  local loaded, message = game:load_checkpoint "a"
  equal(loaded, nil)
  return message
end

local function line() return debug.getinfo(2, "l").currentline end

local function noting(name)
  return function(_, ...) note(name, ...) end
end

case("every kind of value comes back, with what it shares", function()
  local Pawn = class(wh.Actor, "Pawn", { walk = function() end })
  local Item = class(wh.Object, "Item")
  local Vector = wh.register("Vector", { __index = { is_vector = true } })
  local game = start()
  local pawn, gone = game:spawn_actor(Pawn), game:spawn_actor(Pawn, { hp = 3 })
  local shared, item = setmetatable({ x = 0.1 }, Vector), Item:new(pawn, "Sword")
  gone:destroy()
  game.all = { pawn, gone, item, Item:new(), Pawn, pawn.walk, pawn.destroy, wh.weak(pawn), wh.weak(gone), shared }
  game.keys = { [pawn] = shared, [Pawn] = 1, [0.5] = 2, [true] = 3, [{ 1 }] = 4, [wh.Event:new()] = 5 }
  game.task = game:start_task(function() end)
  round_trip(game)
  local all = game.all
  equal(pawn:is_valid(), false)
  pawn = game:get_actor_of_class(Pawn)
  same({ all[1], all[5], all[6], all[7], all[8]:get(), all[9]:get() }, { pawn, Pawn, Pawn.walk, pawn.destroy, pawn })
  same({ all[2]:is_valid(), all[2]:get_name(), all[2].hp }, { false, "Pawn_1", 3 })
  same({ all[3]:get_path_name(), all[4]:get_name() }, { "Untitled.Pawn_0.Sword", "Item_0" })
  same({ game.keys[pawn], all[10].is_vector, all[10].x }, { all[10], true, 0.1 })
  same({ game.keys[Pawn], game.keys[0.5], game.keys[true] }, { 1, 2, 3 })
  holds(tostring(game.task), "cancelled")
  equal(game:spawn_actor(Pawn):get_name(), "Pawn_2")
end)

case("tables as keys give the same bytes, whatever their addresses", function()
  local function text()
    local game = start()
    local pool = {}
    game.set, game.list = {}, {}
    for i = 1, 60 do
      table.insert(pool, math.random(i), {})
    end
    for i = 1, 20 do
      game.list[i], pool[20 + i].at = pool[i], { i }
      game.set[pool[i]], game.set[pool[20 + i]], game.set[pool[40 + i]] = true, true, i
    end
    assert(game:save_checkpoint "a")
    wh.reset()
    return files.read(folder .. "/a.json")
  end
  equal(text(), text())
end)

case("a chain of 100,000 objects and tables needs no stack", function()
  local game = start()
  for i = 1, 50000 do
    local link = wh.Object:new()
    link.next, game.chain = game.chain, { i, link }
  end
  round_trip(game)
  local at = game.chain
  for i = 50000, 1, -1 do
    equal(at[1], i)
    at = at[2].next
  end
end)

case("the clocks, the pause, the seed and a pending travel come back", function()
  local Cave = class(wh.World, "Cave", { on_begin_play = function(self) note(self.depth) end })
  local function clocks(game)
    return { game:get_time_seconds(), game:get_real_time_seconds(), game:get_game_time_seconds(),
      game:get_frame_count(), game:is_game_paused(), game:get_global_time_dilation(), game:random(1 << 40) }
  end
  local game = start(nil, { seed = 9 })
  game:advance(1)
  game:open_level(Cave, { depth = 1 })
  game:advance(1)
  game:set_global_time_dilation(0.37)
  game:step(0.0123)
  game:set_game_paused(true)
  game:open_level(Cave, { depth = 2 })
  assert(game:save_checkpoint "a")
  local fresh = start()
  fresh:advance(7)
  assert(fresh:load_checkpoint "a")
  same(clocks(fresh), clocks(game))
  fresh:step()
  game:step()
  same(clocks(fresh), clocks(game))
  equal(fresh:get_world():random(1 << 40), game:get_world():random(1 << 40))
  equal(notes(), "1 2 2")
  same(game:load_game_from_slot("a").level, "Cave")
end)

case("a timer's handle comes back counting, paused or ended", function()
  local Bell = class(wh.Manager, "Bell", { ring = noting "ring" })
  local game, bell = start { Bell }
  bell.looping = bell:set_timer(2, bell.ring, { loop = true, first_delay = 1, args = { nil, "loop" } })
  bell.paused = bell:set_timer(3, "ring", { args = { "paused" }, real_time = true })
  bell.ended, bell.closure = bell:set_timer(0.25, "ring"), bell:set_timer(0, function() end)
  bell.again, bell.passing = bell.looping, bell:set_timer(1, "ring", { transient = true })
  game:advance(0.5)
  bell.paused:pause()
  round_trip(game)
  same({ bell.again, bell.looping:get_remaining(), bell.paused:get_remaining() }, { bell.looping, 0.5, 2.5 })
  same({ notes(), bell.passing:is_active(), bell.ended:is_active() }, { "ring", false, false })
  bell.paused:resume()
  bell.ended:restart()
  game:advance(2.5)
  equal(notes(), "ring ring:nil:loop ring:nil:loop ring:paused")
  raises(function() bell.closure:restart() end, "could not hold its function")
end)

case("a manager's events stay, with what on_init bound, and the other bindings are replaced", function()
  local bus = wh.register("bus", wh.Event:new())
  local Bank = class(wh.Manager, "Bank", { defaults = { on = { paid = wh.Event:new() } } })
  function Bank:on_init() self.robbed = wh.Event:new() end
  local Hud = class(wh.Manager, "Hud", { depends_on = { Bank }, show = noting "show" })
  function Hud:on_init()
    local bank = self:get_manager(Bank)
    for _, event in ipairs { bank.on.paid, bank.robbed, bus } do
      event:bind(self, function() note "init" end)
    end
  end
  local game, bank, hud = start { Bank, Hud }
  hud.also = bank.robbed
  for i, event in ipairs { bank.on.paid, bank.robbed, bus } do
    event:bind(hud, "show", { args = { i } })
  end
  assert(game:save_checkpoint "a")
  wh.reset()
  game, bank, hud = start { Bank, Hud }
  local events = { bank.on.paid, bank.robbed, bus }
  for _ = 1, 2 do
    bank.robbed:bind(hud, hud.show)
    bus:bind(hud, function() note "transient" end, { transient = true })
    assert(game:load_checkpoint "a")
    same({ bank.on.paid, hud.also, bus }, events)
    for _, event in ipairs(events) do
      event:broadcast()
    end
    equal(notes(), "init show:1 init show:2 init show:3")
  end
  bank.robbed:unbind(hud, hud.show)
  equal(bank.robbed:count(), 1)
end)

case("an actor's events keep their owner and their listeners", function()
  local Ogre = class(wh.Actor, "Ogre", { defaults = { roared = wh.Event:new() }, hear = noting "hear" })
  local game = start()
  local first, second, third = game:spawn_actor(Ogre), game:spawn_actor(Ogre), game:spawn_actor(Ogre)
  first:get_destroyed_event():bind(second, "hear")
  third.roared:bind(second, function() end)
  third:destroy()
  round_trip(game)
  first = game:get_actor_of_class(Ogre)
  equal(notes(), "hear:Untitled.Ogre_0:level_transition")
  game:start_task(function(self) note(pcall(self.wait_for, self, first.roared)) end)
  first:destroy()
  holds(notes(), "hear:Untitled.Ogre_0:destroyed false:", "destroyed")
end)

case("a transient manager goes on untouched, and what is bound to its events comes back", function()
  local Net = class(wh.Manager, "Net", { transient = true, defaults = { on = { message = wh.Event:new() } } })
  function Net:on_start()
    self.socket = io.stdout
    self:set_timer(2, function() note "ping" end)
    wh.Object:new(self):set_timer(2, function() note "helper" end)
    note(self:wait_until(function() return false end, 2))
  end
  Net.on_loaded = noting "loaded"
  local Pawn = class(wh.Actor, "Pawn", { hear = noting "hear" })
  local game, net = start { Net }
  net.on.message:bind(game:spawn_actor(Pawn, { net = net }), "hear")
  assert(game:save_checkpoint "a")
  game:advance(1.5)
  local old = game:get_actor_of_class(Pawn)
  net:start_task(function() note((pcall(old.delay, old, 9))) end)
  assert(game:load_checkpoint "a")
  same({ notes(), net.socket, game:get_actor_of_class(Pawn).net }, { "loaded false", io.stdout, net })
  net.on.message:broadcast()
  game:advance(0.25)
  equal(notes(), "hear")
  game:advance(0.25)
  equal(notes(), "false ping helper")
end)

case("managers that came late or by hand come back once, in their order", function()
  local Base = class(wh.Manager, "Base", { config = { speed = 2 } })
  for _, hook in ipairs { "on_init", "on_tick", "on_loaded", "on_shutdown" } do
    Base[hook] = function(self) note(self:get_name() .. ":" .. hook:sub(4)) end
  end
  local Late, Hand = Base:extend "Late", Base:extend "Hand"
  local Doors = class(Base, "Doors", { scope = "world" })
  local game = start()
  game.hand = Hand:new(game)
  game:add_manager(Doors)
  game:add_manager(Late).x = 1
  assert(game:save_checkpoint "a")
  local hand = game.hand
  Hand:new(game)
  notes()
  for _, ending in ipairs { "Doors_0:shutdown Hand_1:shutdown ", "" } do
    assert(game:load_checkpoint "a")
    equal(game.hand == hand, ending ~= "")
    game:step()
    equal(notes(), ending .. "Hand_0:loaded Late_0:loaded Doors_0:loaded Hand_0:tick Doors_0:tick Late_0:tick")
    same({ game:get_manager(Late).x, game:get_manager(Late).config.speed, game.hand:get_owner() }, { 1, 2, game })
    game = start()
  end
end)

case("a manager that the save lacks is left alone or started, and one that the game lacks is a warning", function()
  local Old, New = wh.Manager:extend "Old", class(wh.Manager, "New", { ring = noting "ring" })
  local Fog = class(wh.Manager, "Fog", { scope = "world", on_init = noting "init", on_start = noting "start" })
  local game, old = start { Old }
  game.old = old
  old:set_timer(1, "destroy")
  assert(game:save_checkpoint "a")
  local new
  game, new = start { New, Fog }
  new.x = 1
  new:set_timer(1, "ring")
  notes()
  local _, warning = expect.output_of(function() assert(game:load_checkpoint "a") end)
  holds(warning, "the manager Old")
  game:advance(1)
  same({ notes(), new.x, game.old }, { "init start ring", 1 })
  game:get_manager(Fog):destroy()
  round_trip(game)
  same({ notes(), game:find_manager(Fog) }, { "" })
end)

case("newer code gets its defaults, its migrations and its former names", function()
  local function save()
    local Wolf = class(wh.Actor, "Wolf", { defaults = { hp = 5, prey = "deer" } })
    local Pack = class(wh.Manager, "Pack", { defaults = { size = 1 } })
    local game, pack = start { Pack }
    pack.size, game:spawn_actor(Wolf).prey = nil, nil
    assert(game:save_checkpoint "a")
    wh.reset()
  end
  save()
  expect.collect()
  local Warg = class(wh.Actor, "Warg", { former_names = { "Wolf" }, save_version = 2 })
  Warg.defaults = { life = 1, prey = "deer", speed = 3 }
  local Pack = class(wh.Manager, "Pack", { defaults = { size = 1, mood = "calm", howled = wh.Event:new() } })
  local game, pack = start { Pack }
  local howled, bystander = pack.howled, game:spawn_actor(wh.Actor)
  pack.mood = "wild"
  holds(failure(game), "no on_migrate")
  function Warg.on_migrate() error "slip" end
  holds(failure(game), "slip")
  same({ bystander:is_valid(), pack.mood, game:spawn_actor(Warg):get_name() }, { true, "wild", "Warg_0" })
  function Warg:on_migrate(data, from)
    note(self:get_name(), from, bystander:is_valid())
    data.life, data.hp = data.hp * 10, nil
  end
  assert(game:load_checkpoint "a")
  local warg = game:get_actor_of_class(Warg)
  same({ notes(), warg.life, warg.speed, warg.hp, warg.prey }, { "Warg_0:1:true", 50, 3 })
  same({ pack.mood, pack.howled, pack.size }, { "calm", howled })
end)

case("a class or a method that is gone fails the load", function()
  local function save()
    local game = start()
    game:spawn_actor(class(wh.Actor, "Imp", { hop = function() end })):set_timer(1, "hop")
    assert(game:save_checkpoint "a")
    wh.reset()
  end
  save()
  expect.collect()
  local game = start()
  holds(failure(game), "the class Imp")
  local Imp = wh.Actor:extend "Imp"
  holds(failure(game), "the method Imp:hop")
  equal(game:get_actor_of_class(Imp), nil)
end)

case("a refusal names every cause", function()
  local Twin, Other = wh.Actor:extend "Twin", wh.Actor:extend "Twin"
  local Keeper = class(wh.Manager, "Keeper", { on_loaded = function() end, hear = function() end })
  local game, keeper = start { Keeper }
  local twin, loose = game:spawn_actor(Twin), wh.Event:new()
  local first = line() + 1
  keeper:start_task(function() twin:delay(9) end)
  keeper:set_timer(1, function() end)
  twin:get_destroyed_event():bind(keeper, function() end)
  loose:bind(keeper, "hear")
  keeper.bag = { { setmetatable({}, {}) }, rival = expect.game() }
  local message = refusal(game)
  holds(message, ":" .. first .. ",", "give Twin an on_loaded", ":" .. first + 1 .. ": Keeper_0 has a timer")
  holds(message, ":" .. first + 2 .. ": Keeper_0 has a binding", "Keeper_0:hear is bound to an event that is not saved")
  holds(message, "Keeper_0.bag[1][1]", "wh.register", "Keeper_0.bag.rival", "another class is named Twin")
  same({ game:does_save_game_exist "a", Other.class_name, loose:count() }, { false, "Twin", 1 })
end)

case("a file that has run again is known by its newest classes", function()
  local path = files.scratch { ["elk.lua"] = "return require('worldhost').Actor:extend 'Elk'" } .. "/elk.lua"
  local Old, New = dofile(path), dofile((path:gsub("/elk", "/./elk")))
  local game = start()
  game:spawn_actor(New)
  round_trip(game)
  assert(game:get_actor_of_class(New))
  game:spawn_actor(Old)
  holds(refusal(game), "another class is named Elk")
end)

case("garbage is no cause for a refusal", function()
  local game = start()
  collectgarbage "stop"
  wh.Actor:extend "Twin"
  game:spawn_actor(wh.Actor:extend "Twin")
  wh.Event:new():bind(game, function() end)
  equal(game:save_checkpoint "a", true)
  equal(collectgarbage "isrunning", false)
end)

case("in a callback they act when the frame or the call is over, in order", function()
  local Menu = class(wh.Manager, "Menu", { defaults = { x = 1 }, done = noting "done" })
  local game, menu = start { Menu }
  local pawn = game:spawn_actor(wh.Actor)
  menu:start_task(function()
    menu:load_checkpoint("a", "done")
    menu:save_checkpoint("a", function(self, ok)
      self.x = 3
      note(ok)
    end)
    pawn:load_checkpoint("a", noting "pawn")
    menu.x = 2
  end)
  same({ notes(), menu.x }, { "done:false:nil true", 2 })
  menu.bad = print
  raises(function() menu:start_task(menu.save_checkpoint, "a") end, "Menu_0.bad")
  menu.bad = nil
  menu:set_timer(0, function()
    menu:save_checkpoint "last"
    menu:quit_game()
  end)
  game:step()
  assert(files.read(folder .. "/last.json"))
end)

case("they are held until the start is over", function()
  local Login = class(wh.Manager, "Login", { on_start = noting "start" })
  function Login:on_init()
    self:save_checkpoint("a", noting "saved")
    self:delay(1)
  end
  local game = start { Login }
  equal(select("#", game:load_checkpoint("a", noting "loaded")), 0)
  game:advance(1)
  equal(notes(), "start saved:true:nil loaded:true:nil")
end)

case("no request is dropped in silence", function()
  local Late = class(wh.Actor, "Late", { on_end_play = function(self) self:save_checkpoint "a" end })
  local game = start()
  raises(function() game:spawn_actor(Late):destroy() end, "an ending hook cannot")
  local Loop = class(wh.Actor, "Loop", { on_loaded = function(self) self:load_checkpoint "a" end })
  game:spawn_actor(Loop)
  assert(game:save_checkpoint "a")
  raises(function() game:load_checkpoint "a" end, "runaway")
  raises(function()
    game:start_task(function()
      game:save_checkpoint "a"
      game:shutdown()
    end)
  end, "before a checkpoint could be saved")
end)

case("a load whose ending hook ends the game fails, and leaves nothing behind", function()
  local game = start()
  game:spawn_actor(class(wh.Actor, "Bomb", { on_end_play = function() game:shutdown() end }))
  assert(game:save_checkpoint "a")
  holds(failure(game), "the game has ended")
  same({ game:is_valid(), #wh.engine:get_world_contexts() }, { false, 0 })
end)

case("each kind of save refuses the other's slot", function()
  local game = start()
  assert(game:save_managers "a")
  holds(failure(game), "no checkpoint")
  assert(game:save_checkpoint "b")
  raises(function() game:load_managers "b" end, "use load_checkpoint")
end)

case("a checkpoint can name no file outside the project", function()
  local home = files.scratch {
    ["evil.lua"] = "WAS_RUN = true",
    ["game/actors/elk.lua"] = "return require('worldhost').Actor:extend 'Elk'",
  }
  local game = start(nil, { root = home .. "/game" })
  game:spawn_actor((require "actors.elk"))
  assert(game:save_checkpoint "a")
  local text = files.read(folder .. "/a.json")
  holds(text, '"module": "actors.elk"')
  package.path = home .. "/?.lua;" .. package.path
  for _, module in ipairs { "../evil", "actors/../../evil", "evil", home .. "/evil", "." .. home .. "/evil" } do
    files.write(folder .. "/a.json", (text:gsub("actors.elk", module):gsub('"Elk"', '"Moose"')))
    holds(failure(game), "the class Moose")
  end
  equal(rawget(_G, "WAS_RUN"), nil)
end)

case("a checkpoint of format version 2 opens whole", function()
  local Bank = class(wh.Manager, "Bank", { defaults = { paid = wh.Event:new(), gold = 1 } })
  local Pawn, Armor = class(wh.Actor, "Pawn", { hear = noting "hear" }), wh.ActorComponent:extend "Armor"
  local Cave, bus = wh.World:extend "Cave", wh.register("bus", wh.Event:new())
  local game, bank = start { Bank }
  files.write(folder .. "/a.json", files.read(expect.source_dir .. "/tests/store/fixtures/v2/checkpoint.json"))
  assert(game:load_checkpoint "a")
  local first, second = table.unpack(game:get_all_actors_of_class(Pawn))
  same({ bank.gold, bank.keys[first], second.weak:get(), game.item:get_outer() }, { 70, Pawn, first, first })
  same({ first.nap:get_remaining(), second.nap:get_remaining(), first.gone:get_name() }, { 1.75, 1, "Pawn_2" })
  assert(first:has_tag "guard" and first:get_component(Armor) and game.helper:get_owner() == game)
  bank.paid:broadcast()
  bus:broadcast "bus"
  game:step()
  equal(notes(), "hear:1 hear:bus hear:Cave.Pawn_0:level_transition")
  same({ game:get_world():get_class(), game:get_world().depth }, { Cave, 2 })
end)
