-- The growth rows of the Lua API; programs.lua says how they are run. A row's title names the operations that it
-- covers, as the editor definitions do, and then its shape. At size N it does work that should cost in proportion to N.
local wh = require "worldhost"

local N, words = tonumber(arg[1]), arg[2] or ""
local FEW = N // 10 -- for what is costly, or has a limit on its depth
local game, Pawn

-- `set_up` returns the work that is counted. The collector is stopped, since whether a cycle falls within the work is
-- chance; a row that is about the collector restarts it.
local function row(title, set_up)
  if not title:find(words, 1, true) then return end
  game, Pawn = wh.new_game { quiet = true }, wh.Actor:extend "Pawn"
  collectgarbage "stop"
  local work = set_up()
  os.difftime(0, 0)
  work()
  os.difftime(0, 0)
  print(title)
  wh.reset()
  collectgarbage()
  collectgarbage()
end

local function many(make, count)
  local items = {}
  for i = 1, count or N do
    items[i] = make(i)
  end
  return items
end

-- Makes N things, and counts `action(thing, i)` on each. The order is shuffled, so that no end of a list is favoured.
local function each(title, make, action)
  row(title, function()
    local items = many(make)
    math.randomseed(1)
    for i = N, 2, -1 do
      local j = math.random(i)
      items[i], items[j] = items[j], items[i]
    end
    return function()
      for i = 1, N do
        action(items[i], i)
      end
    end
  end)
end

-- The same for a method that is called with the same arguments on each thing.
local function method(title, make, ...)
  local name, arguments = title:match ":([%w_]+)", table.pack(...)
  each(title, make, function(item) item[name](item, table.unpack(arguments, 1, arguments.n)) end)
end

-- Makes N things, and counts one `action(things)`.
local function once(title, make, action)
  row(title, function()
    local items = many(make)
    return function() action(items) end
  end)
end

local function nothing() end
local function number(i) return i end
local function pawn() return game:spawn_actor(Pawn) end
local function step() game:step() end

-- A maker of pawns that `prepare(pawn, i)` has been given.
local function pawn_with(prepare)
  return function(i)
    local actor = pawn()
    prepare(actor, i)
    return actor
  end
end

-- The class with each of the hooks, as a function that does nothing.
local function hooked(Class, hooks)
  for hook in hooks:gmatch "%S+" do
    Class[hook] = nothing
  end
  return Class
end

-- An actor class from a new file, NAME.lua, whose body knows it as C.
local function write_class(name, body)
  local file = assert(io.open(name .. ".lua", "w"))
  assert(file:write(('local C = require "worldhost".Actor:extend %q %s return C'):format(name, body)))
  assert(file:close())
  return dofile(name .. ".lua")
end

-- For a method of the game that holds the collector off, and so could upset its pace.
local function beside_a_large_heap(title, argument)
  row(title .. ", beside a large heap", function()
    local name = title:match ":(.*)"
    game.heap = many(function(i) return { i } end, 10 * N)
    assert(game:save_game_to_slot("slot", {}))
    collectgarbage "restart"
    collectgarbage()
    return function()
      many(function() game.last = { game[name](game, argument) } end, FEW)
    end
  end)
end

-- ---- Classes and objects ----

for name in
  ([[get_name get_path_name get_class get_outer is_valid get_world explain_world get_game_instance destroy
  get_time_seconds get_real_time_seconds get_uptime_seconds get_delta_seconds get_frame_count is_game_paused
  get_global_time_dilation get_current_level_name random]]):gmatch "%S+"
do
  method("Object:" .. name, pawn)
end
method("Object:is_a", pawn, wh.Object)
each("wh.is_valid", pawn, wh.is_valid)
each("wh.weak", pawn, wh.weak)
method("Weak:get", function() return wh.weak(pawn()) end)
each("Object:extend", number, function(i) Pawn:extend("Kind" .. i) end)
each("Object:new, in one outer", number, function() wh.Object:new(game) end)
method("Object:destroy, in one outer", function() return wh.Object:new(game) end)
each("Object:extend, then a method on one class", number, function(i) Pawn["method" .. i] = nothing end)

row("Object:new Object:on_create, with many defaults", function()
  local Class = hooked(wh.Object:extend "Wide", "on_create")
  Class.defaults = {}
  many(function(i) Class.defaults["field" .. i] = { i } end)
  return function() Class:new() end
end)

row("Object:extend, then a counter on the base of many classes", function()
  Pawn.count = 0
  local kinds = many(function(i) return Pawn:extend("Kind" .. i) end, FEW)
  return function()
    many(function() Pawn.count = Pawn.count + 1 end)
    assert(kinds[1].count == N)
  end
end)

row("Object:new, then collecting a chain through outers", function()
  local head
  many(function()
    local outer = wh.Object:new()
    outer.next = head
    head = wh.Object:new(outer)
  end)
  return function()
    collectgarbage()
    assert(head:get_outer().next:is_valid())
  end
end)

row("Object:new, then collecting garbage", function()
  many(function() wh.Object:new(game) end)
  return collectgarbage
end)

row("wh.library, many of them", function()
  return function()
    many(function(i) wh.library("Library" .. i, { ["node" .. i] = nothing }) end, FEW)
    many(function(i) wh.library("Library" .. i, {}) end, FEW)
  end
end)

row("wh.library, with many nodes", function()
  local nodes = {}
  many(function(i) nodes["node" .. i] = nothing end, FEW)
  return function()
    wh.library("Library", nodes)
    wh.library("Library", {})
  end
end)

row("wh.reload Object:on_reload, with many instances", function()
  local Live = write_class("Live", "function C:on_reload() end")
  many(function() game:spawn_actor(Live) end)
  return function() assert(wh.reload "Live.lua") end
end)

local working_folder

-- Returns a full path, since a sheet's would be from this script's folder.
local function write_sheet(name, header, lines)
  working_folder = working_folder or io.popen("pwd"):read "l"
  local file <close> = assert(io.open(name, "w"))
  file:write(header, "\n", table.concat(lines, "\n"))
  return working_folder .. "/" .. name
end

local function chain_row(i) return ('r%d,"a|b",%d.5,r%d'):format(i, i, i % N + 1) end
local function chain_sheet(name) return write_sheet(name, "id,tags,weight,next", many(chain_row)) end
local function read_chain(name) return wh.data_table(name, { tags = "string[]", weight = "float", next = "self" }) end

row("wh.data_table, many rows", function()
  local name = chain_sheet "rows.csv"
  return function()
    for _, link in pairs(read_chain(name)) do
      assert(link.next)
    end
  end
end)

row("wh.data_table, many columns", function()
  local columns = {}
  local names = many(function(i) return "c" .. i end)
  many(function(i) columns[names[i]] = "string" end)
  local path = write_sheet("columns.csv", table.concat(names, ","), { table.concat(names, ",") })
  return function() assert(wh.data_table(path, columns).c1) end
end)

row("wh.data_table, many faults", function()
  local name = chain_sheet "faults.csv"
  return function() assert(not pcall(wh.data_table, name, { weight = "integer" })) end
end)

local function empty_sheet(i) return write_sheet(i .. ".csv", "id,tags,weight,next", {}) end

each("wh.data_table, many sheets", empty_sheet, read_chain)

row("wh.reload, of a sheet with many rows", function()
  read_chain(chain_sheet "reloaded.csv")
  return function() assert(wh.reload "reloaded.csv") end
end)

row("wh.reload, with many methods", function()
  local Wide = write_class("Wide", table.concat(many(function(i) return ("function C:m%d() end\n"):format(i) end)))
  return function() assert(wh.reload "Wide.lua" and Wide.m1) end
end)

-- ---- Output ----

local function message(i) game:print_string("text", { key = i }) end

method("Object:print_string", pawn, "text")
each("Object:print_string, replacing by key", function(i) return message(i) or i end, message)
once("GameInstance:get_log", message, function() assert(#game:get_log() == N) end)
once("GameInstance:get_screen_messages", message, function() assert(#game:get_screen_messages() == N) end)

once("Object:print_string, expiring", message, function()
  game:step(3)
  assert(#game:get_screen_messages() == 0)
end)

beside_a_large_heap "GameInstance:get_screen_messages"
beside_a_large_heap "GameInstance:get_log"

-- ---- Time and waiting ----

local function timer(i) return game:set_timer(i, nothing) end
local function ticking(i) return i == 1 and hooked(Pawn, "on_tick") and pawn() or pawn() end
local function sleeper(i) return game:start_task(game.delay, i) end

method("Object:set_game_paused", pawn_with(function(_, i) timer(i) end), true)
method("Object:set_global_time_dilation", pawn_with(function(_, i) timer(i) end), 2)
each("Object:set_timer, on one object", number, timer)
for name in ("clear pause restart is_active get_remaining"):gmatch "%S+" do
  method("Timer:" .. name, timer)
end
each("Timer:resume", timer, function(handle)
  handle:pause()
  handle:resume()
end)
once("Object:set_timer, firing with one deadline", function() timer(0) end, step)
once("Object:set_timer, firing in one frame", function(i) timer(i * 7919 % N / N) end, function() game:step(1) end)
each("GameInstance:step, among idle actors and timers", pawn_with(function(_, i) timer(1000 + i) end), step)
once("GameInstance:advance", function(i) timer(i / 60) end, function() game:advance(N / 60) end)
once("GameInstance:step Actor:on_tick", ticking, step)

each("Object:set_tick_enabled", ticking, function(actor, i)
  actor:set_tick_enabled(false)
  actor:set_tick_enabled(true)
  if i == N then step() end
end)

each("Object:start_task Object:delay", number, sleeper)
once("Object:delay, waking", function() sleeper(0) end, step)
once("Object:wait_until", function() game:start_task(game.wait_until, nothing) end, step)
method("Task:cancel", sleeper)
method("Task:is_running", sleeper)

method("Object:get_game_time_seconds", pawn)
method("GameInstance:has_started", function() return game end)
each("wh.defer", number, function() local _ <close> = wh.defer(nothing) end)
once("GameInstance:get_tasks", function(i) game:start_task(game.delay, i) end, function() game:get_tasks() end)

for _, node in ipairs { "wait_any", "wait_all" } do
  local function arm(i) return i % 2 == 0 and wh.Event:new() or function(self) self:delay(0) end end
  once("Object:" .. node .. ", many arms", arm, function(arms)
    game:start_task(game[node], arms)
    step()
    for i = 2, N, 2 do
      arms[i]:broadcast()
    end
  end)
end

row("Object:wait_for, a chain of tasks", function()
  local last = game:start_task(game.delay, 0)
  many(function()
    local before = last
    last = game:start_task(function() game:wait_for(before) end)
  end)
  return step
end)

row("Event:broadcast, nested, to a loop of wait_for", function()
  local event = wh.Event:new()
  event:bind(game, function(_, is_outer) many(function() event:broadcast() end, is_outer and N or 0) end)
  many(function() game:start_task(function() repeat until not game:wait_for(event) end) end, 2)
  return function() event:broadcast(true) end
end)

each("Event:bind, one method with other args", number, function(i)
  game.event = game.event or wh.Event:new()
  game.event:bind(game, nothing, { args = { i } })
end)

row("Object:wait_for", function()
  local event = wh.Event:new()
  return function()
    many(function(i) game:start_task(game.wait_for, event, i) end)
    event:broadcast()
  end
end)

-- ---- Events ----

local function event()
  game.event = game.event or wh.Event:new()
  return game.event
end

local listener = pawn_with(function(actor) event():bind(actor, nothing) end)

local function callback(i)
  local function own() return i end
  event():bind(game, own)
  return own
end

local function bound_event()
  local own = wh.Event:new()
  own:bind(game, nothing)
  return own
end

each("Event:new", number, function() wh.Event:new() end)
each("Event:bind, many objects", pawn, function(actor) event():bind(actor, "get_name") end)
each("Event:bind, one object with many callbacks", number, callback)
each("Event:bind, one object to many events", number, bound_event)
each("Event:unbind, many objects", listener, function(actor) event():unbind(actor) end)
each("Event:unbind, one object with many callbacks", callback, function(own) event():unbind(game, own) end)
each("Event:unbind, one object from many events", bound_event, function(own) own:unbind(game) end)
each("Event:count", listener, function() event():count() end)
once("Event:broadcast", listener, function() event():broadcast() end)
method("Object:destroy, listeners of one event", listener)

-- ---- Managers ----

local function manager_class(i) return wh.Manager:extend("Manager" .. i) end
local function manager(i) return game:add_manager(manager_class(i)) end

each("GameInstance:add_manager", manager_class, function(Class) game:add_manager(Class) end)
each("Object:get_manager, by class", manager, function(found) found:get_manager(found:get_class()) end)
each("Object:get_manager, by name", manager, function(found) found:get_manager(found.class_name) end)
each("Object:find_manager, with no match", manager, function(found) found:find_manager "Absent" end)
once("Object:get_managers", manager, function() game:get_managers() end)
method("Manager:get_owner", manager)
method("Object:destroy, managers", manager)
each("Manager:initialize", function() return wh.Manager:new() end, function(made) made:initialize(game) end)

each(
  "Object:get_manager, by a base class",
  function(i) return game:add_manager(manager_class(i):extend("Sub" .. i)).super end,
  function(Base) game:get_manager(Base) end
)

row("Manager:on_init Manager:on_start Manager:on_tick Manager:on_world_changed Manager:on_shutdown", function()
  local Base = hooked(wh.Manager:extend "Base", "on_init on_start on_tick on_world_changed on_shutdown")
  local classes = many(function(i)
    local Class = Base:extend("Manager" .. i)
    Class.depends_on, Class.scope = { i % 10 ~= 0 and "Manager" .. i + 1 or nil }, i <= N // 2 and "world" or "game"
    return Class
  end)
  return function()
    local other = wh.new_game { managers = classes }
    other:open_level(wh.World)
    other:step()
    other:shutdown()
  end
end)

row("Manager:save_config, with many settings", function()
  local Class = manager_class(1)
  Class.config = {}
  many(function(i) Class.config["key" .. i] = 0 end)
  local made = game:add_manager(Class)
  many(function(i) made.config["key" .. i] = i end)
  return function() assert(made:save_config()) end
end)

each("Manager:save_config, many managers", function(i)
  local Class = manager_class(i)
  Class.config = { size = 0 }
  return game:add_manager(Class)
end, function(made)
  made.config.size = 1
  assert(made:save_config())
end)

-- ---- Actors, components and levels ----

local Health = wh.ActorComponent:extend "Health"
local tagged = pawn_with(function(actor) actor:add_tag "tag" end)

local function hero()
  game.hero = game.hero or pawn()
  return game.hero
end

local function own_tag(i) return hero():add_tag("tag" .. i) or "tag" .. i end

row("Object:spawn_actor Actor:on_begin_play Actor:on_end_play", function()
  hooked(Pawn, "on_begin_play on_end_play")
  return function()
    for _, actor in ipairs(many(pawn)) do
      actor:destroy()
    end
  end
end)

once("Object:get_all_actors_of_class, matching all", pawn, function() game:get_all_actors_of_class(Pawn) end)
once("Object:get_all_actors_with_tag, matching all", tagged, function() game:get_all_actors_with_tag "tag" end)
method("Object:get_all_actors_of_class, matching none", pawn, wh.Actor:extend "Rare")
method("Object:get_all_actors_with_tag, matching none", tagged, "rare")
method("Object:get_actor_of_class", pawn, wh.Actor)
each(
  "Object:get_actor_of_class, among many classes",
  function(i) return game:spawn_actor(Pawn:extend("Kind" .. i)) end,
  function(actor) game:get_actor_of_class(actor:get_class()) end
)
each("Object:get_actor_of_class, destroying each", pawn, function() game:get_actor_of_class(Pawn):destroy() end)
method("Actor:add_tag", pawn, "tag")
method("Actor:has_tag", tagged, "tag")
method("Actor:remove_tag", tagged, "tag")
each("Actor:add_tag, on one actor", number, own_tag)
each("Actor:has_tag, on one actor", own_tag, function(tag) assert(hero():has_tag(tag)) end)
each("Actor:remove_tag, on one actor", own_tag, function(tag) hero():remove_tag(tag) end)
method("Actor:get_destroyed_event", pawn)
method("Actor:add_component", pawn, Health)
method("ActorComponent:get_owner", function() return hero():add_component(Health) end)
method("Actor:get_component", pawn_with(function(actor) actor:add_component(Health) end), Health)
each(
  "Actor:get_component, among inner objects",
  function() return wh.Object:new(hero()) end,
  function() hero():get_component(Health) end
)

row("ActorComponent:on_begin_play ActorComponent:on_tick ActorComponent:on_end_play, on one actor", function()
  local Part = hooked(wh.ActorComponent:extend "Part", "on_begin_play on_tick on_end_play")
  return function()
    many(function() hero():add_component(Part) end)
    step()
    hero():destroy()
  end
end)

once("Object:open_level, out of a full world", listener, function()
  game:open_level(wh.World)
  step()
end)

row("Object:open_level World:on_begin_play World:on_tick World:on_end_play, among many levels", function()
  local Base = hooked(wh.World:extend "Base", "on_begin_play on_tick on_end_play")
  local other = wh.new_game { levels = many(function(i) return Base:extend("Level" .. i) end) }
  return function()
    for i = 1, N do
      other:open_level("Level" .. i)
      other:step()
    end
  end
end)

-- ---- Saves ----

local function slot(i) return game:save_game_to_slot("slot" .. i, { i }) and "slot" .. i end
local function record(i) return { id = i, name = "item" .. i } end

each("Object:save_game_to_slot, many slots", number, slot)
each("Object:load_game_from_slot, many slots", slot, function(name) assert(game:load_game_from_slot(name)) end)
each("Object:does_save_game_exist", slot, function(name) assert(game:does_save_game_exist(name)) end)
each("Object:delete_game_in_slot", slot, function(name) assert(game:delete_game_in_slot(name)) end)
beside_a_large_heap("Object:load_game_from_slot", "slot")
each("wh.register", number, function(i) wh.register("name" .. i, {}) end)
once("Object:get_save_slots", slot, function() assert(#game:get_save_slots() == N) end)

once("Object:save_game_to_slot Object:load_game_from_slot, a long list", record, function(records)
  assert(game:save_game_to_slot("slot", records) and game:load_game_from_slot "slot")
end)

row("Object:save_game_to_slot Object:load_game_from_slot, many keys", function()
  local data = {}
  many(function(i) data["key" .. i] = i end)
  return function() assert(game:save_game_to_slot("slot", data) and game:load_game_from_slot "slot") end
end)

row("Object:save_managers Object:load_managers Object:on_loaded Object:on_migrate", function()
  local Base = hooked(wh.Manager:extend "Base", "on_loaded on_migrate")
  Base.saved, Base.defaults = { "gold" }, { gold = 1 }
  many(function(i) game:add_manager(Base:extend("Manager" .. i)) end)
  return function()
    assert(game:save_managers "slot")
    Base.save_version = 2
    assert(game:load_managers "slot")
  end
end)

local function crowd()
  local Armor, alarm = wh.ActorComponent:extend "Armor", wh.Event:new()
  function Pawn.wake() end
  game.alarm = alarm
  many(function(i)
    local unit = game:spawn_actor(Pawn, { x = i, leader = game.last })
    unit.armor, unit.nap, game.last = unit:add_component(Armor), unit:set_timer(i, unit.wake), unit
    unit:add_tag("team" .. i % 7)
    alarm:bind(unit, "wake", { args = { i } })
  end)
  collectgarbage()
end

row("Object:save_checkpoint", function()
  crowd()
  return function() assert(game:save_checkpoint "slot") end
end)

row("Object:load_checkpoint", function()
  crowd()
  assert(game:save_checkpoint "slot")
  return function() assert(game:load_checkpoint "slot") end
end)

row("Object:save_checkpoint Object:load_checkpoint, many managers", function()
  local Helper = wh.Manager:extend "Helper"
  game.helpers = many(function() return Helper:new(game) end)
  many(function(i) game:add_manager(wh.Manager:extend("Late" .. i)) end)
  collectgarbage()
  return function() assert(game:save_checkpoint "slot" and game:load_checkpoint "slot") end
end)

-- ---- Games and contexts ----

local Game = hooked(wh.GameInstance:extend "Game", "on_init on_start on_shutdown")

local function new_game() return wh.new_game { class = Game } end
local function context() return wh.engine:create_world_context "editor" end
local function world() return wh.engine:create_world "editor" end

local function context_with_world()
  local made = context()
  made:set_current_world(world())
  return made
end

each("wh.new_game GameInstance:on_init GameInstance:on_start", number, new_game)
method("GameInstance:initialize_standalone", function() return Game:new() end)
method("GameInstance:initialize_for_minimal_net_rpc", function() return Game:new() end, "Rpc")
method("GameInstance:step, many games", new_game)
method("Object:quit_game", new_game)
method("GameInstance:get_exit_code", new_game)
method("GameInstance:shutdown GameInstance:on_shutdown", new_game)
once("GameInstance:shutdown, with a full world", listener, function() game:shutdown() end)
once("wh.reset", new_game, wh.reset)
each("Engine:create_world_context", number, context)
each("Engine:create_world", number, world)
once("Engine:get_world_contexts", context, function() wh.engine:get_world_contexts() end)
method("World:get_world_type", world)
for name in ("get_world_type get_world get_game_instance destroy"):gmatch "%S+" do
  method("WorldContext:" .. name, context_with_world)
end
each("WorldContext:set_current_world", context, function(made) made:set_current_world(world()) end)

row("(pairs over keys that it has not met)", function()
  local set = {}
  for i = 1, N do
    set["key" .. i] = i
  end
  return function()
    for key in pairs(set) do
      set[key] = nil
    end
  end
end)
