-- Each feature at a given count. `features.lua NAME COUNT` prints the ns per item to standard error.
-- With no arguments it lists each name with its largest count.
local wh = require "worldhost"

local name, count = arg[1], tonumber(arg[2])
local game = wh.new_game { quiet = name ~= "print_string_to_a_file" }
local Pawn = wh.Actor:extend("Pawn")
Pawn.defaults = { hp = 100, age = 0.0 }

local function nothing() end

local function many(make)
  local items = {}
  for i = 1, count do
    items[i] = make(i)
  end
  return items
end

local function pawn() return game:spawn_actor(Pawn) end

local function shuffled(items)
  for i = #items, 2, -1 do
    local j = math.random(i)
    items[i], items[j] = items[j], items[i]
  end
  return items
end

local function for_each(items, action)
  return function()
    for i = 1, count do
      action(items[i])
    end
  end
end

local function repeated(action) return for_each({}, action) end

local function listeners(event)
  return many(function()
    local listener = pawn()
    event:bind(listener, nothing)
    return listener
  end)
end

local function manager_classes()
  local Last
  return many(function(i)
    local Class = wh.Manager:extend("Manager" .. i)
    Class.depends_on, Class.config, Last = { i % 10 ~= 0 and Last or nil }, { size = 1 }, Class
    return Class
  end)
end

local function one_frame()
  return function() game:step() end
end

-- `set_up` returns the run that is timed.
local function feature(own_name, largest_count, set_up)
  if not name then print(own_name, math.tointeger(largest_count)) end
  if name ~= own_name then return end
  local run = set_up()
  collectgarbage()
  local began = os.clock()
  run()
  io.stderr:write((os.clock() - began) / count * 1e9, "\n")
end

feature("spawn", 1e6, function() return repeated(pawn) end)

feature("destroy_in_any_order", 1e6, function() return for_each(shuffled(many(pawn)), Pawn.destroy) end)

feature("add_component", 1e6, function()
  return for_each(many(pawn), function(actor) actor:add_component(wh.ActorComponent) end)
end)

feature("tick", 1e6, function()
  Pawn.on_tick = nothing
  many(pawn)
  return one_frame()
end)

feature("toggle_ticks_in_any_order", 1e5, function()
  Pawn.on_tick = nothing
  local toggle = for_each(shuffled(many(pawn)), function(actor)
    actor:set_tick_enabled(false)
    actor:set_tick_enabled(true)
  end)
  return function()
    toggle()
    game:step()
  end
end)

feature("travel_out_of_a_full_world", 1e6, function()
  many(pawn)
  game:open_level(wh.World)
  return one_frame()
end)

feature("query_that_matches_few", 1e6, function()
  local Rare = wh.Actor:extend("Rare")
  many(pawn)
  game:spawn_actor(Rare):add_tag("rare")
  return repeated(function()
    game:get_all_actors_of_class(Rare)
    game:get_all_actors_with_tag("rare")
  end)
end)

feature("query_that_matches_all", 1e6, function()
  many(pawn)
  return function() game:get_all_actors_of_class(Pawn) end
end)

feature("set_timer", 1e5, function()
  return repeated(function() game:set_timer(math.random() * 100, nothing) end)
end)

feature("clear_timers_in_any_order", 1e5, function()
  return for_each(shuffled(many(function(i) return game:set_timer(i, nothing) end)), function(timer) timer:clear() end)
end)

feature("timers_with_one_deadline", 1e5, function()
  many(function() game:set_timer(0, nothing) end)
  return one_frame()
end)

feature("start_a_task_that_waits", 1e5, function()
  return repeated(function() game:start_task(game.delay, 1) end)
end)

feature("wait_until", 1e5, function()
  many(function() game:start_task(game.wait_until, nothing) end)
  return one_frame()
end)

feature("wake_from_wait_for", 1e5, function()
  local event = wh.Event:new()
  many(function() game:start_task(game.wait_for, event) end)
  return function() event:broadcast() end
end)

feature("arms_of_one_wait", 1e5, function()
  local arms = many(function(i)
    return i % 2 == 0 and wh.Event:new() or function(self) self:delay(0) end
  end)
  return function()
    game:start_task(game.wait_any, arms)
    game:step()
  end
end)

feature("cancel_tasks", 1e5, function()
  return for_each(many(function() return game:start_task(game.delay, 1) end), function(task) task:cancel() end)
end)

feature("bind", 1e5, function()
  local event = wh.Event:new()
  return for_each(many(pawn), function(actor) event:bind(actor, nothing) end)
end)

feature("unbind_in_any_order", 1e5, function()
  local event = wh.Event:new()
  return for_each(shuffled(listeners(event)), function(actor) event:unbind(actor) end)
end)

feature("destroy_listeners_in_any_order", 1e5, function()
  game.event = wh.Event:new()
  return for_each(shuffled(listeners(game.event)), Pawn.destroy)
end)

feature("new_object_collected", 1e5, function()
  return repeated(function() wh.Object:new(game) end)
end)

feature("get_manager", 1e5, function()
  game:add_manager(wh.Manager:extend("Bank"))
  return repeated(function() game:get_manager("Bank") end)
end)

feature("library_node", 1e5, function()
  wh.library("L", { node = nothing })
  return repeated(function() game:node() end)
end)

feature("node_through_an_override", 1e5, function()
  local Helper = wh.Object:extend("Helper")
  function Helper:get_world() return game:get_world() end
  local helper = Helper:new()
  return repeated(function() helper:get_time_seconds() end)
end)

feature("random", 1e5, function()
  return repeated(function() game:random(6) end)
end)

feature("print_string_to_a_file", 1e5, function()
  return repeated(function() game:print_string("A line of the log") end)
end)

feature("callback_that_fails", 1e4, function()
  function Pawn:on_tick() error "planned" end
  pawn()
  return repeated(function() pcall(game.step, game) end)
end)

feature("make_and_end_a_game", 1e5, function()
  local options = { managers = { wh.Manager:extend("A"), wh.Manager:extend("B") } }
  return repeated(function() wh.new_game(options):shutdown() end)
end)

feature("step_games_at_once", 1e4, function()
  return for_each(
    many(function()
      local other = wh.new_game()
      other:set_timer(0.01, nothing, { loop = true })
      return other
    end),
    game.step
  )
end)

feature("declare_and_start_managers", 1e4, function()
  return function() wh.new_game { managers = manager_classes() } end
end)

feature("load_a_project_of_managers", 1e4, function()
  local SOURCE, contents = 'return require "worldhost".Manager:extend "M%d"', {}
  many(function(i) contents[("managers/m%d.lua"):format(i)] = SOURCE:format(i) end)
  local root = require("files").scratch(contents)
  return function() wh.new_game { root = root } end
end)

feature("call_through_a_deep_class_chain", 1e5, function()
  local Deep = Pawn
  for _ = 1, math.min(count // 100, 990) do
    Deep = Deep:extend("Deep")
  end
  local deep = game:spawn_actor(Deep)
  return repeated(function() deep:get_world() end)
end)

local function sheet_of_items()
  local lines = many(function(i) return ("item%d,Item number %d,%d,%d.5,a|b,true"):format(i, i, i, i % 50) end)
  local text = "id,name,price,weight,tags,sold\n" .. table.concat(lines, "\n")
  local path = require("files").scratch { ["items.csv"] = text } .. "/items.csv"
  return path, { name = "string", price = "integer", weight = "float?", tags = "string[]", sold = "boolean" }
end

feature("load_a_sheet_of_rows", 1e5, function()
  local path, columns = sheet_of_items()
  collectgarbage()
  return function() wh.data_table(path, columns) end
end)

feature("reload_with_live_instances", 1e5, function()
  local path = require("files").scratch { ["a.lua"] = 'return require "worldhost".Actor:extend "Live"' } .. "/a.lua"
  local Live = dofile(path)
  many(function() game:spawn_actor(Live) end)
  return function() assert(wh.reload(path)) end
end)

local function chain()
  local link
  many(function(i) link = { id = i, next = link } end)
  return link
end

feature("save_a_chain", 1e5, function()
  local data = chain()
  return function() assert(game:save_game_to_slot("slot", data)) end
end)

feature("load_a_chain", 1e5, function()
  assert(game:save_game_to_slot("slot", chain()))
  return function() game:load_game_from_slot("slot") end
end)

feature("save_managers_beside_an_absent_one", 1e5, function()
  assert(game:save_game_to_slot("slot", { Absent = { items = many(function(i) return { id = i } end) } }))
  return function() assert(game:save_managers("slot")) end
end)

wh.reset()
