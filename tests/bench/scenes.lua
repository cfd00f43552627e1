-- Measurements that are not a cost per item. `scenes.lua NAME [ARGUMENT]` prints a line of numbers.
local wh = require "worldhost"

local scenes = {}

local function best_seconds(runs, run)
  local best = math.huge
  for _ = 1, runs do
    collectgarbage()
    local began = os.clock()
    run()
    best = math.min(best, os.clock() - began)
  end
  return best
end

local function resident_bytes()
  local status <close> = assert(io.open "/proc/self/smaps_rollup")
  return status:read("a"):match "Rss:%s*(%d+)" * 1024
end

local function pawn_class()
  local Pawn = wh.Actor:extend("Pawn")
  function Pawn:on_begin_play()
    self.hp, self.age = 100, 0.0
  end
  return Pawn
end

-- Resident bytes for each of 100,000 actors with two fields.
function scenes.memory()
  local game, Pawn = wh.new_game(), pawn_class()
  local before = resident_bytes()
  for _ = 1, 100000 do
    game:spawn_actor(Pawn)
  end
  collectgarbage()
  return (resident_bytes() - before) / 100000
end

-- The ns of an empty frame, and of one beside 100,000 idle actors and distant timers.
function scenes.idle()
  local game, Pawn = wh.new_game(), pawn_class()
  local function frame_ns()
    return best_seconds(5, function() game:advance(1000) end) / 60000 * 1e9
  end
  local empty = frame_ns()
  for i = 1, 100000 do
    game:spawn_actor(Pawn):set_timer(1e6 + i, print)
  end
  return empty, frame_ns()
end

local function frame_times(game, frames)
  local total, worst, done = 0, 0, 0
  while done < frames and game:is_valid() do
    local began = os.clock()
    game:step()
    local spent = os.clock() - began
    total, worst, done = total + spent, math.max(worst, spent), done + 1
  end
  return total / done * 1e3, worst * 1e3
end

-- The mean and worst ms of a frame in which that many actors tick and 1% of them are replaced.
function scenes.busy(count)
  local game, Pawn, pawns, next_pawn = wh.new_game(), pawn_class(), {}, 0
  function Pawn:on_tick(dt) self.age = self.age + dt end
  for i = 1, count do
    pawns[i] = game:spawn_actor(Pawn)
  end
  game:set_timer(1 / 60, function()
    for _ = 1, count // 100 do
      next_pawn = next_pawn % count + 1
      pawns[next_pawn]:destroy()
      pawns[next_pawn] = game:spawn_actor(Pawn)
    end
  end, { loop = true })
  return frame_times(game, 600)
end

-- The ms of the whole sample match, and its mean and worst frame.
function scenes.sample()
  local function start() return wh.new_game { root = "scripts/sample", quiet = true } end
  return best_seconds(5, function() start():advance(200) end) * 1e3, frame_times(start(), 12000)
end

-- The ms to save and to load about that many MB, and the same for lua-cjson and a plain file.
function scenes.saves(megabytes)
  local cjson, files, data = require "cjson", require "files", {}
  for i = 1, megabytes * 6400 do
    data[i] = { id = i, name = "item " .. i, weight = i / 4, is_new = i % 2 == 0, tags = { "a", "b" } }
  end
  local folder = files.scratch()
  local game, path = wh.new_game { save_dir = folder }, folder .. "/plain"
  local function ms(run) return best_seconds(3, run) * 1e3 end
  return ms(function() assert(game:save_game_to_slot("slot", data)) end),
    ms(function() game:load_game_from_slot("slot") end),
    ms(function() files.write(path, cjson.encode(data)) end),
    ms(function() cjson.decode(files.read(path)) end),
    #files.read(folder .. "/slot.json") / 1e6
end

-- The ms to save and to load that many actors, each with a component, a timer and a binding, and for lua-cjson to
-- write their fields to a file.
function scenes.checkpoint(count)
  local cjson, files, plain = require "cjson", require "files", {}
  local Pawn, Armor = wh.Actor:extend "Pawn", wh.ActorComponent:extend "Armor"
  local folder = files.scratch()
  local game = wh.new_game { save_dir = folder }
  function Pawn.wake() end
  game.alarm = wh.Event:new()
  for i = 1, count do
    plain[i] = { x = i * 1.37, y = i / 4, hp = 100 - i % 50, label = "pawn " .. i, is_awake = i % 2 == 0 }
    local pawn = game:spawn_actor(Pawn, plain[i])
    plain[i].armor = { points = i % 40, kind = "mail" }
    pawn:add_component(Armor, plain[i].armor)
    pawn:set_timer(1 + i % 100, "wake")
    game.alarm:bind(pawn, "wake")
  end
  local function ms(run) return best_seconds(5, run) * 1e3 end
  return ms(function() assert(game:save_checkpoint "slot") end),
    ms(function() files.write(folder .. "/plain", cjson.encode(plain)) end),
    ms(function() assert(game:load_checkpoint "slot") end)
end

print(scenes[arg[1]](math.tointeger(arg[2])))
wh.reset()
