-- Random programs of tasks, arms and waiting starts, run against the engine and against support/task_model.lua. Both
-- must resume and close the same callbacks in the same order, with the same values, and report the same errors.
local expect = require "expect"
local model_world = require "task_model"
local wh = require "worldhost"

local FRAMES, FPS, SEEDS = 30, 8, 150
local random = math.random

-- ---- The model's operations on the engine ----

local function real_world(hooks)
  local game
  local Pawn = expect.class(wh.Actor, "Pawn", { on_end_play = hooks.on_end_play })
  local Level = expect.class(wh.World, "Level", { on_begin_play = hooks.on_begin_play })
  local world = { start_task = wh.Object.start_task, destroy = wh.Actor.destroy }

  local function in_seconds(arms)
    for key, arm in ipairs(arms) do
      if type(arm) == "number" then arms[key] = arm / FPS end
    end
    return arms
  end

  function world.wait_any(waiter, arms) return waiter:wait_any(in_seconds(arms)) end
  function world.wait_all(waiter, arms) return waiter:wait_all(in_seconds(arms)) end
  function world.wait_for(waiter, source, frames) return waiter:wait_for(source, frames and frames / FPS) end
  function world.delay(waiter, frames) waiter:delay(frames / FPS) end
  function world.spawn() return game:spawn_actor(Pawn) end
  function world.broadcast(event, value) event:broadcast(value) end
  function world.cancel(task) task:cancel() end
  function world.open_level() game:open_level(Level) end
  function world.has_started() return game:has_started() end
  function world.step(frames) game:step(frames / FPS) end

  -- An event joins its owner when it is first used. That can move a close within a teardown, so it is used at once.
  function world.new_event(owner)
    local event = wh.Event:new(owner)
    if owner then event:bind(owner, function() end) end
    return event
  end

  -- The last to start is the game itself.
  function world.new_game(count)
    local managers = {}
    local function on_init(self)
      game = self:get_game_instance()
      hooks.on_init(self)
    end
    for i = 1, count do
      local Parent = i == count and wh.GameInstance or wh.Manager
      managers[i] = expect.class(Parent, "M" .. i, { on_init = on_init, on_start = hooks.on_start })
    end
    local function on_error(fault) hooks.report(fault.message) end
    expect.game { class = table.remove(managers), managers = managers, fps = FPS, on_error = on_error }
  end

  return world
end

-- ---- The program ----

local function recent(list, count) return list[random(math.max(1, #list - count + 1), math.max(1, #list))] end

local function describe(succeeded, first, second)
  if not succeeded then return first:match "destroyed" or first:match "cancelled" or first:match "failed" or first end
  if type(first) ~= "table" then return ("%s %s"):format(first, second) end
  return ("all %s %s %s %s"):format(table.unpack(first, 1, 4))
end

local function run(make_world, seed)
  local trace, errors, objects, events, tasks, is_dead = {}, {}, {}, {}, {}, {}
  local last_id, depth, is_ending, is_over = 0, 0, false, false
  local world, body

  local function note(...) trace[#trace + 1] = table.concat({ ... }, " ") end

  local function new_id()
    last_id = last_id + 1
    return last_id
  end

  local function living(object) return is_dead[object] and objects[1] or object end

  local function start_task()
    local record = {}
    record.task = world.start_task(living(recent(objects, 5)), function(self) return body(self, record, 0) end)
    tasks[#tasks + 1] = record
  end

  local function destroy(actor)
    if not actor.is_pawn or is_dead[actor] then return end
    world.destroy(actor)
    is_ending = false
  end

  local function spawn()
    local actor = world.spawn()
    actor.is_pawn = true
    objects[#objects + 1], events[#events + 1] = actor, world.new_event(actor)
    if random(3) == 1 then events[#events + 1] = world.new_event() end
  end

  local function act()
    if is_over or depth > 3 or #trace > 3000 then return end
    local choice = random(20)
    depth = depth + 1
    if choice <= 6 then
      start_task()
    elseif choice <= 12 then
      world.broadcast(recent(events, 3), new_id())
    elseif choice <= 15 and tasks[1] then
      world.cancel(recent(tasks, 6).task)
    elseif choice <= 17 and not is_ending then
      spawn()
    elseif choice <= 19 and not is_ending then
      destroy(recent(objects, 4))
    elseif random(4) == 1 then
      world.open_level()
    end
    depth = depth - 1
    note("did", choice)
  end

  -- An event, or any task but the one that `root` is the record of.
  local function source(root)
    local record = random(2) == 1 and recent(tasks, 6)
    return record and record ~= root and record.task or recent(events, 3)
  end

  local function arms(root, level)
    local made, is_taken = {}, {}
    for i = 1, random(4) do
      local choice, watched = random(level < 3 and 1 or 4, 6), source(root)
      made[i] = choice <= 3 and function(self) return body(self, root, level + 1) end
        or (choice == 4 or is_taken[watched]) and random(0, 5)
        or watched
      is_taken[watched] = true
    end
    return made
  end

  local function wait(self, root, level)
    local waiter, choice = living(random(5) == 1 and recent(objects, 4) or self), random(7)
    if choice <= 2 then return world.delay(waiter, random(0, 3)) end
    if choice <= 4 then return world.wait_for(waiter, source(root), random(2) == 1 and random(0, 4) or nil) end
    return world[choice == 7 and "wait_all" or "wait_any"](waiter, arms(root, level))
  end

  function body(self, root, level)
    local id = new_id()
    local _ <close> = setmetatable({}, {
      __close = function()
        note("close", id)
        if random(5) == 1 then act() end
      end,
    })
    note("begin", id)
    for _ = 1, random(0, 3) do
      if random(3) == 1 then act() end
      local succeeded, first, second = pcall(wait, self, root, level)
      note("resume", id, describe(succeeded, first, second))
      if random(succeeded and 20 or 3) == 1 then error("E" .. id, 0) end
    end
    if random(4) == 1 then act() end
    return id
  end

  world = make_world {
    on_init = function(self)
      objects[#objects + 1] = self
      note("init", describe(pcall(body, self, nil, 2)))
    end,
    on_start = function(self) body(self, nil, 0) end,
    on_begin_play = function()
      is_ending = false
      note "level"
    end,
    on_end_play = function(self)
      is_dead[self], is_ending = true, true
      note "ending"
    end,
    report = function(message) errors[#errors + 1] = "error " .. message end,
  }
  math.randomseed(seed)
  events[1] = world.new_event()
  world.new_game(random(4))
  for frame = 1, FRAMES do
    for _ = 1, 4 do
      act()
      note(world.has_started() and "started" or "starting")
    end
    note("frame", frame)
    world.step(random(8) == 1 and 3 or 1)
  end
  is_over = true
  return table.move(errors, 1, #errors, #trace + 1, table.move(trace, 1, #trace, 1, {}))
end

expect.case("tasks resume and close in the order that the model does", function()
  local counts = {}
  for seed = 1, SEEDS do
    local expected, actual = run(model_world, seed), run(real_world, seed)
    for i = 1, math.max(#expected, #actual) do
      if expected[i] ~= actual[i] then
        local before = table.concat(actual, ", ", math.max(1, i - 8), i - 1)
        error(("seed %d, after %s: expected %s, got %s"):format(seed, before, expected[i], actual[i]))
      end
      for word in actual[i]:gmatch "%a+" do
        counts[word] = (counts[word] or 0) + 1
      end
    end
    wh.reset()
  end
  for word in ("resume close all destroyed cancelled failed error starting started level"):gmatch "%a+" do
    assert(counts[word] > SEEDS / 2, word)
  end
end)
