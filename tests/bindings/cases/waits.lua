-- Waiting in any callback, and tasks.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

local function closer(action) return setmetatable({}, { __close = action }) end

case("every callback can wait, at any depth and inside pcall", function()
  local game, event = expect.game(), wh.Event:new()
  local function waiter(name)
    return function(self)
      assert(pcall(function() self:delay(1) end))
      note(name)
      self:set_tick_enabled(false)
    end
  end
  game:add_manager(class(wh.Manager, "M", { on_init = waiter "init", on_start = waiter "start" }))
  game:spawn_actor(class(wh.Actor, "A", { on_begin_play = waiter "begin" }))
  game:spawn_actor(class(wh.Actor, "B", { on_tick = waiter "tick" }))
  event:bind(game, waiter "event")
  event:broadcast()
  game:set_timer(0, waiter "timer")
  game:advance(3)
  equal(notes(), "init begin event tick timer start")
end)

case("a batch goes on when one of its callbacks waits", function()
  local game = expect.game()
  local Pawn = class(wh.Actor, "Pawn", {
    on_tick = function(self)
      note(self.id)
      if self.id == 2 then self:delay(2 / 60) end
    end,
  })
  for id = 1, 3 do
    game:spawn_actor(Pawn, { id = id })
  end
  expect.frames(game, 4)
  equal(notes(), "1 2 3 1 3 1 3 1 2 3")
end)

case("wait_for resumes during the broadcast, with its arguments", function()
  local game, event = expect.game(), wh.Event:new()
  game:start_task(function(self)
    note(self:wait_for(event, 5))
    note(self:wait_for(event))
    note(self:wait_for(event, 1))
  end)
  equal(event:count(), 0)
  event:broadcast(nil, 2, nil)
  equal(notes(), "true:nil:2:nil")
  game:advance(10)
  event:broadcast()
  game:advance(1)
  event:broadcast "late"
  equal(notes(), "true false")
end)

case("wait_until asks now and then once a frame", function()
  local game = expect.game()
  game:start_task(function(self)
    note(self:wait_until(function(me) return me == self end))
    note(self:wait_until(function() return self:get_frame_count() == 3 end), self:get_frame_count())
    note(self:wait_until(function() end, 0.5), self:get_frame_count())
  end)
  game:advance(1)
  equal(notes(), "true true:3 false:33")
end)

case("a condition may be a method's name, and may destroy its object", function()
  local game = expect.game()
  local actor = game:spawn_actor(class(wh.Actor, "Pawn", { vanish = function(self) self:destroy() end }))
  raises(function() game:start_task(function() actor:wait_until("vanish") end) end, "Pawn_0 is destroyed")
  local task = game:spawn_actor(actor:get_class()):start_task(function(self)
    self:wait_until("vanish")
    note "after"
  end)
  game:advance(1)
  same({ notes(), task:is_running(), actor:is_valid() }, { "", false, false })
end)

case("a task runs at once with its arguments, and can be cancelled", function()
  local game = expect.game()
  local task = game:start_task(function(self, ...)
    local _ <close> = closer(function() note "closed" end)
    note(select("#", ...))
    self:delay(1)
    note "after"
  end, table.unpack({}, 1, 300))
  equal(task:is_running(), true)
  task:cancel()
  task:cancel()
  game:advance(2)
  same({ notes(), task:is_running(), game:start_task("get_name"):is_running() }, { "300 closed", false, false })
end)

case("a task that cancels itself ends at its next wait", function()
  local game, task = expect.game(), nil
  task = game:start_task(function(self)
    local _ <close> = closer(function() note "closed" end)
    self:delay(0)
    task:cancel()
    note "on"
    self:delay(0)
    note "after"
  end)
  game:advance(1)
  equal(notes(), "on closed")
end)

case("a wait ends with either of its two objects", function()
  for _, victim in ipairs { "caller", "door" } do
    local game, event = expect.game(), wh.Event:new()
    local actors = { caller = game:spawn_actor(wh.Actor), door = game:spawn_actor(wh.Actor) }
    actors[victim].on_end_play = function() event:broadcast() end
    actors.caller:start_task(function()
      local _ <close> = closer(function() note "closed" end)
      actors.door:wait_for(event, 1)
      note "resumed"
    end)
    equal(pcall(actors[victim].destroy, actors[victim]), victim == "caller")
    game:advance(2)
    equal(notes(), "closed")
  end
end)

case("an outsider's wait on a game's clock ends with that game", function()
  local game, outsider = expect.game(), wh.Manager:new()
  outsider:start_task(function(self)
    local _ <close> = closer(function() note "closed" end)
    self:delay(1)
  end)
  local timer = outsider:set_timer(1, error)
  game:shutdown()
  same({ notes(), timer:is_active(), outsider:is_valid() }, { "closed", false, true })
end)

case("waiting where it cannot be done says why", function()
  local game = expect.game()
  local function wait(self) self:delay(1) end
  local function refused(action, words) raises(action, "cannot wait", words, "start_task") end
  local function in_task(action)
    return function() game:start_task(action) end
  end
  refused(function() wait(game) end, "outside any callback")
  refused(function() game:spawn_actor(class(wh.Actor, "A", { on_create = wait })) end, "on_create")
  refused(function() game:spawn_actor(wh.Actor, { on_end_play = wait }):destroy() end, "on_end_play")
  refused(function() class(wh.Manager, "M", { on_shutdown = wait }):new(game):destroy() end, "on_shutdown")
  refused(function()
    class(wh.Object, "O", { get_world = function() wait(game) end }):new():get_world()
  end, "get_world")
  refused(in_task(function(self) coroutine.wrap(wait)(self) end), "own coroutine")
  refused(
    in_task(function(self)
      ("a"):gsub(".", function() wait(self) end)
    end),
    "string.gsub"
  )
  refused(function()
    game
      :start_task(function(self)
        local _ <close> = closer(function() wait(self) end)
        wait(self)
      end)
      :cancel()
  end, "closes its variables")
  game:advance(2)
end)

case("an error after a wait is raised", function()
  local game = expect.game()
  game:start_task(function(self)
    local _ <close> = closer(function(_, message) note(message ~= nil) end)
    self:delay(1)
    error "late boom"
  end)
  raises(function() game:advance(5) end, "late boom", "waits.lua", "GameInstance_0")
  same({ notes(), game:get_frame_count() }, { "true", 60 })
end)

case("an error in a cancelled wait's close is raised, past a stale xpcall handler", function()
  local game = expect.game()
  local task = game:start_task(function(self)
    local _ <close> = closer(function() error "close boom" end)
    xpcall(function() self:delay(1) end, function() note "handler" end)
  end)
  raises(function() task:cancel() end, "close boom")
  equal(notes(), "")
end)

case("a long chain of cancellations does not deepen the stack", function()
  local game, tasks, closed = expect.game(), {}, 0
  for i = 1, 2000 do
    tasks[i] = game:start_task(function(self)
      local _ <close> = closer(function()
        closed = closed + 1
        if tasks[i + 1] then tasks[i + 1]:cancel() end
      end)
      self:delay(1)
    end)
  end
  tasks[1]:cancel()
  equal(closed, 2000)
end)

case("a script that meddles with a callback's coroutine harms only that callback", function()
  local game, threads = expect.game(), {}
  for i = 1, 2 do
    game:start_task(function(self)
      threads[i] = coroutine.running()
      self:delay(1)
      note(i)
    end)
  end
  coroutine.resume(threads[1], "early")
  equal(notes(), "")
  coroutine.close(threads[2])
  raises(function() game:advance(1) end, "dead coroutine")
  equal(notes(), "1")
  raises(function() game:start_task(coroutine.yield) end, "coroutine.yield", "delay")
end)

case("a debug hook follows callbacks", function()
  local game, lines = expect.game(), {}
  local line
  local function body(self)
    self:delay(0)
    line = debug.getinfo(1, "l").currentline
  end
  debug.sethook(function(_, number) lines[number] = true end, "l")
  game:set_timer(0, body)
  game:advance(1)
  debug.sethook()
  equal(lines[line], true)
end)
