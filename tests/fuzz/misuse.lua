-- Calls every registered function with fitting, wrong, dead, foreign and disguised arguments, from
-- inside every kind of callback and from __gc and __close. Between those calls come waits, travel,
-- reloads, saves, scripts' own coroutines, the guard and a lack of memory, in a mix that each seed
-- chooses. Errors are fine. A crash is not, nothing may be left half done after a frame, and the
-- engine must still work at the end.
local wh = require "worldhost"

local seed, host, scratch_file = ...
local random = math.random
math.randomseed(seed)
if seed % 2 == 0 then
  collectgarbage "generational"
else
  collectgarbage("incremental", seed % 4 == 1 and 100 or 200, 400)
end

local POOL_SIZE, CALLS = 12, 4000
local budget, successes = CALLS, 0
local is_savable = random(2) == 1 -- most of what it makes can go in a checkpoint
local pools, kinds, calls = {}, {}, {}
local misuse

local function pick(list) return list[random(#list)] end

local function keep(kind, value)
  if not pools[kind] then
    pools[kind], kinds[#kinds + 1] = {}, kind
  end
  local pool = pools[kind]
  pool[#pool < POOL_SIZE and #pool + 1 or random(POOL_SIZE)] = value
end

local BASES = { "Manager", "GameInstance", "World", "Actor", "ActorComponent", "Object" }

local BUILT_IN = {}
for _, base in ipairs(BASES) do
  BUILT_IN[wh[base]] = true
end

local function keep_result(value)
  if type(value) == "userdata" then return keep(tostring(value):match "^%a+", value) end
  if type(value) ~= "table" then return end
  if not pcall(wh.Object.get_class, value) then return keep(getmetatable(value) and "class" or "table", value) end
  for _, base in ipairs(BASES) do
    if wh.Object.is_a(value, wh[base]) then return keep(base, value) end
  end
end

local function closable(self)
  local choice = random(12)
  if choice == 1 then return setmetatable({}, { __close = function() misuse(self) end }) end
  if choice <= 3 then return wh.defer(function() misuse(self) end) end
  local handles = choice == 4 and pools[pick { "Task", "Timer" }]
  return handles and getmetatable(handles[1]).__close and handles[1] or nil
end

local function callback(self)
  local _ <close> = closable(self)
  for _ = 1, random(0, 3) do
    misuse(self)
  end
  if random(30) == 1 then error "planned" end
  return random(3) == 1 and pick(pools.World or { false }) or nil
end

local HOOKS = {
  "on_create",
  "on_init",
  "on_start",
  "on_tick",
  "on_world_changed",
  "on_shutdown",
  "on_begin_play",
  "on_end_play",
  "on_loaded",
  "on_migrate",
  "on_reload",
  "act",
  "act",
}

local function add_class(base, Parent)
  local Class = Parent:extend(base .. random(is_savable and 1000000 or 1000))
  if is_savable then
    Class.act, Class.on_loaded, Class.transient = callback, callback, pick { {}, {}, {}, { "friend" } }
    if Parent ~= wh[base] or random(6) == 1 and (base == "Manager" or base == "Actor") then Class.transient = true end
  end
  for _ = 1, 5 do
    Class[pick(HOOKS)] = callback
  end
  if random(8) == 1 then Class.get_world = callback end
  if random(8) == 1 then Class.__gc = callback end
  if random(3) == 1 then Class.defaults = { event = wh.Event:new(), list = { {} } } end
  if base == "Manager" then
    Class.scope, Class.config = pick { "game", "game", "world" }, { size = 1 }
    if Class.scope == "game" then Class.saved = { "list" } end
    if random(3) == 1 and pools.ManagerClass then Class.depends_on = { pick(pools.ManagerClass) } end
  end
  keep(base .. "Class", Class)
end

local function from(kind)
  return function() return pools[kind] and pick(pools[kind]) end
end

local function any_object() return from(pick(BASES))() end
local function seconds() return pick { 0, 0.01, 0.05, 0.1 } end
local function callable() return pick { callback, callback, "act" } end
local function word() return pick { "a", "b" } end
local function world_type() return pick { "game", "editor" } end
local function any_class() return from(pick(BASES) .. "Class")() end

local function game_options()
  return {
    class = from "GameInstanceClass"(),
    managers = { from "ManagerClass"(), from "ManagerClass"() },
    level = random(2) == 1 and from "WorldClass"() or nil,
    on_error = random(4) == 1 and function() misuse(any_object()) end or nil,
  }
end

local function event(self)
  local choice = random(6)
  if choice == 1 then return any_object():get_destroyed_event() end
  if choice == 2 then keep("Event", wh.Event:new(random(2) == 1 and self or nil)) end
  if choice == 2 then self.event = self.event or from "Event"() end
  if choice == 3 and any_object().event then keep("Event", any_object().event or wh.Event:new()) end
  return from "Event"()
end

local function watched(self) return random(3) == 1 and from "Task"() or event(self) end

local function arms(self)
  local made = {}
  for i = 1, random(20) == 1 and 20 or random(4) do
    local choice = random(i > 4 and 3 or 1, 5)
    made[random(2) == 1 and i or "k" .. i] = choice <= 2 and callback or choice == 3 and seconds() or watched(self)
  end
  return made
end

local function time_options() return random(4) == 1 and { real_time = true } or nil end

local ODD = {
  -1,
  0,
  2,
  0.5,
  0 / 0,
  math.huge,
  math.mininteger,
  "",
  "a",
  "\0",
  true,
  false,
  io.stdout,
  callback,
  coroutine.create(print),
  wh,
  wh.engine,
  wh.Event,
}

local function anything()
  local choice = random(12)
  if choice <= 4 then return pick(ODD) end
  if choice <= 9 then return from(pick(kinds))() end
  if choice == 10 then return debug.setmetatable({}, debug.getmetatable(any_object() or {})) end
  if choice == 11 then return { [pick { "loop", "key", "managers", "color", "level", 1 }] = anything() } end
end

-- What each function would like after self. The rest take nothing, or get anything.
local FITTING = {
  spawn_actor = { from "ActorClass" },
  add_component = { from "ActorComponentClass" },
  add_manager = { from "ManagerClass" },
  get_manager = { from "ManagerClass" },
  find_manager = { from "ManagerClass" },
  open_level = { from "WorldClass" },
  get_all_actors_of_class = { from "ActorClass" },
  get_actor_of_class = { from "ActorClass" },
  is_a = { any_class },
  get_component = { from "ActorComponentClass" },
  initialize = { any_object },
  new = { any_object },
  extend = { word },
  set_timer = { seconds, callable, function() return { loop = random(2) == 1, args = pick { {}, { 1 } } } end },
  wait_any = { arms, time_options },
  wait_all = { arms, time_options },
  delay = { seconds },
  wait_for = { from "Event", seconds },
  wait_until = { callable, seconds },
  start_task = { callable },
  bind = { any_object, callable },
  unbind = { any_object },
  advance = { seconds },
  add_tag = { word },
  remove_tag = { word },
  get_all_actors_with_tag = { word },
  save_managers = { word },
  load_managers = { word },
  save_checkpoint = { word, callable },
  load_checkpoint = { word, callable },
  load_game_from_slot = { word },
  save_game_to_slot = { word, from "table" },
  set_current_world = { from "World" },
  create_world = { world_type },
  create_world_context = { world_type },
  print_string = { anything },
  new_game = {},
  set_game_paused = { function() return random(3) == 1 end },
  set_tick_enabled = { function() return random(2) == 1 end },
}
local RARE = { reset = true, shutdown = true, quit_game = true }

local function register(functions, self_of)
  local names = {}
  for name, value in pairs(functions) do
    if type(value) == "function" and not name:find "^on_" then names[#names + 1] = name end
  end
  table.sort(names)
  for _, name in ipairs(names) do
    local call = { name = name, run = functions[name], self_of = self_of }
    if self_of == any_object and (name == "new" or name == "extend") then call.self_of = any_class end
    for _ = 1, FITTING[name] and 3 or 1 do
      calls[#calls + 1] = call
    end
  end
end

local function disguise()
  local victim, model = from(pick(kinds))(), from(pick(kinds))()
  if random(8) == 1 then victim = any_class() end
  if victim ~= wh and not BUILT_IN[victim] then debug.setmetatable(victim, debug.getmetatable(model)) end
end

local function call_one(self)
  local call = pick(calls)
  if RARE[call.name] and random(4) > 1 then return end
  local arguments = { call.self_of == any_object and random(2) == 1 and self or call.self_of() }
  for i, make in ipairs(FITTING[call.name] or {}) do
    arguments[i + 1] = select(2, pcall(make))
  end
  if random(5) == 1 then arguments[random(4)] = anything() end
  local succeeded, result = pcall(call.run, arguments[1], arguments[2], arguments[3], arguments[4])
  if not succeeded then return end
  successes = successes + 1
  pcall(keep_result, result)
end

-- ---- What a step of the program can be ----

local function wait(self)
  local waiter, choice = random(4) == 1 and any_object() or self, random(8)
  if choice <= 2 then return waiter:delay(seconds(), time_options()) end
  if choice <= 4 then return waiter:wait_for(watched(self), random(2) == 1 and seconds() or nil) end
  if choice == 5 then return waiter:wait_until(callback, seconds()) end
  return waiter[pick { "wait_any", "wait_any", "wait_all" }](waiter, arms(self), time_options())
end

local function task(self) keep("Task", (random(2) == 1 and self or any_object()):start_task(callback)) end
local function spawn(self) keep("Actor", self:spawn_actor(from "ActorClass"())) end

local function bind(self)
  event(self):bind(self, callable(), { args = pick { {}, { self } }, transient = is_savable and random(4) > 1 })
end

local function befriend(self)
  local friend = from(pick { "Actor", "Manager", "Object", "Event", "Timer", "Task", "ActorClass" })()
  self.friend = pick { friend or 1, { [any_object()] = friend }, wh.weak(any_object()), wh.Object:new(self) }
end

local function checkpoint(self)
  self[pick { "save_checkpoint", "load_checkpoint" }](self, "c", random(2) == 1 and callable() or nil)
end

local RELOADED = [[
local callback, misuse = table.unpack(require "misuse")
local Class = require("worldhost").%s:extend "Reloaded"
local count, event = %d, require("worldhost").Event:new()
Class.defaults = { list = { count }, %s = event }
function Class:act() count = count + 1 return callback(self) end
function Class:%s() return callback(self, event) end
%s
return Class]]
local reloaded_base = pick { "Manager", "Actor" }
package.loaded.misuse = { callback, function() misuse(any_object()) end }

local function edit(ending)
  local file <close> = assert(io.open(scratch_file, "w"))
  file:write(RELOADED:format(reloaded_base, random(3), pick { "event", "a" }, pick(HOOKS), ending))
end

local function own_coroutine(self)
  keep("thread", coroutine.create(function() callback(self, coroutine.yield(callback(self))) end))
  pick { coroutine.resume, coroutine.resume, coroutine.close }(from "thread"())
end

-- Each is a weight and a step. A seed leaves some out, so that the rest meet each other more often.
local STEPS = {
  { 8, function(self) setmetatable({}, { __gc = function() misuse(self) end }) end },
  { 2, function() collectgarbage "step" end },
  { 1, disguise },
  { 1, function() any_class()[pick(HOOKS)] = random(2) == 1 and callback or nil end },
  { 1, function() return coroutine.isyieldable() and keep("thread", (coroutine.running())) end },
  { 4, own_coroutine },
  { is_savable and 20 or 120, call_one },
  { 10, function(self) xpcall(wait, function() misuse(self) end, self) end },
  { 6, function() from "Task"():cancel() end },
  { 12, function(self) event(self):broadcast(anything(), self) end },
  { 3, bind },
  { 4, befriend },
  { 3, function(self) keep("Timer", self:set_timer(seconds(), callable())) end },
  { 6, function(self) (random(3) == 1 and self or from(pick { "Actor", "Manager" })()):destroy() end },
  { 2, function(self) self:open_level(from "WorldClass"()) end },
  { 2, function(self) keep("Manager", self:get_game_instance():add_manager(from "ManagerClass"())) end },
  { 1, function(self) tostring(from "Task"(), self:get_game_instance():get_tasks()) end },
  { 2, function(self) self[pick { "save_managers", "load_managers" }](self, word()) end },
  { is_savable and 10 or 2, checkpoint },
  { 1, function() wh.reload(scratch_file, edit(pick { "", "", "require('misuse')[2]()", "error()", "(" })) end },
  { 2, function() host.interrupt_after(pick { 0, random(40) }) end },
  { 2, function() host.refuse_after(random(60), pick { 1, 2, 2, 4, 50 }) end },
  { 1, function() host.leave_bytes(random(20000)) end },
}
local mix = {}

local function add_to_mix(weight, step)
  for _ = 1, weight do
    mix[#mix + 1] = step
  end
end

for _, step in ipairs(STEPS) do
  add_to_mix(step[1] * pick { 0, 1, 1, 2 }, step[2])
end
add_to_mix(40, wait)
add_to_mix(20, task)
add_to_mix(6, spawn)

function misuse(self)
  if budget == 0 then return end
  budget = budget - 1
  local step = pick(mix)
  local succeeded, why = pcall(step, self)
  if succeeded and step ~= call_one then successes = successes + 1 end
  if not succeeded and random(20) == 1 then error(why, 0) end
end

-- ---- The program ----

for _, base in ipairs(BASES) do
  for _ = 1, 4 do
    add_class(base, wh[base])
  end
  register(wh[base], base == "Object" and any_object or from(base))
end
add_class("Manager", require "Counter")
edit ""
keep(reloaded_base .. "Class", dofile(scratch_file))
register(require "Counter", from "Manager")

local game = wh.new_game()
for _, handle in ipairs {
  wh.Event:new(),
  game:set_timer(1, callback),
  game:start_task(function() end),
  wh.weak(game),
  wh.engine:get_world_contexts()[1],
} do
  keep_result(handle)
  register(getmetatable(handle).__index, from(tostring(handle):match "^%a+"))
end
keep_result(game)
keep("table", { 1 })
register(wh.engine, function() return wh.engine end)
register({ new_game = wh.new_game }, game_options)
register({ defer = wh.defer }, callable)
register(
  { reset = wh.reset, weak = wh.weak, is_valid = wh.is_valid, library = wh.library, reload = wh.reload },
  anything
)

local function play_frame()
  if not wh.is_valid(game) then
    local started, made = pcall(wh.new_game, game_options())
    game = started and made or nil
    keep_result(game)
  end
  for _ = 1, 10 do
    pcall(misuse, game)
  end
  game:step(0.03)
end

if is_savable then game:shutdown() end
while budget > 0 do
  pcall(play_frame)
  host.relent()
  local unrest = host.unrest()
  assert(not unrest, unrest)
end

pcall(wh.reset)
assert(successes > CALLS / 50, "too few calls were valid to test anything")
local fired = false
game = wh.new_game()
game:start_task(function(self)
  self:delay(1)
  fired = true
end)
game:advance(1)
assert(fired, "the engine no longer works")
