-- Waits that compose, and waits that can no longer end.
local expect = require "expect"
local wh = require "worldhost"
local case, class, equal, same, raises = expect.case, expect.class, expect.equal, expect.same, expect.raises
local note, notes = expect.recorder()

local function noting(word)
  return wh.defer(function() note(word) end)
end

-- An arm that notes when it is closed.
local function sleeper(word, seconds, ...)
  local results = table.pack(...)
  return function(self)
    local _ <close> = noting(word)
    self:delay(seconds)
    return table.unpack(results, 1, results.n)
  end
end

-- Starts a task that notes what the node returns, or the gist of its error.
local function watch(object, node, ...)
  return object:get_game_instance():start_task(function(_, ...)
    local results = table.pack(pcall(object[node], object, ...))
    if results[1] then return note(table.unpack(results, 2, results.n)) end
    local why = tostring(results[2])
    note(why:match "destroyed" or why:match "cancelled" or why:match "failed" or why)
  end, ...)
end

case("wait_any gives the winner's key and values, after the losers are closed", function()
  local game, event = expect.game(), wh.Event:new()
  watch(game, "wait_any", { fast = sleeper("fast", 1, "a", nil, 3), slow = sleeper("slow", 2), event, 9 })
  game:advance(1)
  equal(notes(), "fast slow fast:a:nil:3")
  watch(game, "wait_any", { sleeper("arm", 2), [event] = 5, hit = event })
  event:broadcast(7)
  watch(game, "wait_any", { late = 2, b = 1, a = 1 })
  game:advance(5)
  equal(notes(), "arm hit:7 a")
end)

case("functions start in the order of their keys, after the other arms, and none after a win", function()
  local game, event, arms = expect.game(), wh.Event:new(), {}
  for _, key in ipairs { "b", 10, true, "a", 2.5, "B", false } do
    arms[key] = function(self)
      note(key)
      if key == "b" then event:broadcast "won" end
      note "on"
      self:delay(1)
    end
  end
  arms.z = event
  watch(game, "wait_any", arms)
  equal(notes(), "2.5 on 10 on B on a on b on z:won")
  watch(game, "wait_any", { sleeper("never", 1), done = game:start_task(function() return 4 end) })
  equal(notes(), "done:4")
end)

case("a loser that is running reaches its next wait before the caller goes on", function()
  local game, event = expect.game(), wh.Event:new()
  local function loser(self)
    local _ <close> = noting "closed"
    self:delay(1)
    event:broadcast()
    note "after"
    self:delay(1)
    note "never"
  end
  watch(game, "wait_any", { loser, event })
  game:advance(3)
  equal(notes(), "after closed 2")
end)

case("wait_all gathers first values, from arms that finish at once too", function()
  local game, event, results = expect.game(), wh.Event:new(), nil
  local done = game:start_task(function() return "done", 2 end)
  local arms = { now = function() return false end, later = sleeper("later", 2, "x", "y"), done, event, event, 1, 3 }
  game:start_task(function() results = game:wait_all(arms) end)
  arms.later, arms[2] = nil, nil
  event:broadcast "e"
  game:advance(2.9)
  equal(results, nil)
  game:advance(0.1)
  same(results, { "done", "e", "e", now = false, later = "x" })
end)

case("bad arms are refused before any starts", function()
  local game = expect.game()
  for words, arms in pairs { ["no arms"] = {}, ["the arm x must"] = { note, x = "name" }, negative = { note, -1 } } do
    raises(function() game:start_task(game.wait_any, arms) end, words)
  end
  raises(function() game:wait_all { note } end, "cannot wait outside")
  local task
  task = game:start_task(function()
    game:delay(0)
    game:wait_any { function() game:wait_for(task) end }
  end)
  raises(function() game:step() end, "itself")
  equal(notes(), "")
end)

case("real_time is for the wait's own times", function()
  local game, options = expect.game(), { real_time = true }
  game:set_game_paused(true)
  watch(game, "wait_any", { sleeper("arm", 1), 2 }, options)
  watch(game, "wait_until", function() end, 3, options)
  watch(game, "wait_until", function() end, 1)
  game:advance(5)
  equal(notes(), "arm 2 false")
end)

-- ---- Cancelling and errors ----

case("a cancel closes arms innermost first, from outside or from inside one", function()
  for _, is_from_inside in ipairs { false, true } do
    local game, task = expect.game(), nil
    local function leaf(self)
      local _ <close> = noting "leaf"
      self:delay(1)
      task:cancel()
      self:delay(1)
    end
    task = game:start_task(function(self)
      local _ <close> = noting "root"
      local function branch()
        local _ <close> = noting "branch"
        self:wait_any { leaf }
      end
      self:wait_all { branch, sleeper("other", 9) }
    end)
    if not is_from_inside then task:cancel() end
    game:advance(3)
    equal(notes(), is_from_inside and "other leaf branch root" or "leaf branch other root")
  end
end)

case("an arm's error is raised unchanged, and reported with the arm's traceback if nothing catches it", function()
  local game, fault = expect.game(), {}
  local function deep_inside() error(fault) end
  local function breaks(self)
    self:delay(1)
    deep_inside()
  end
  game:start_task(function(self)
    note(select(2, pcall(self.wait_any, self, { breaks, sleeper("other", 2) })) == fault)
    note(select(2, pcall(self.wait_all, self, { deep_inside })) == fault)
    self:wait_all { function() self:wait_any { breaks } end }
  end)
  game:advance(1)
  equal(notes(), "other true true")
  equal(select(2, raises(function() game:advance(1) end, "deep_inside"):gsub("stack traceback", "")), 1)
end)

case("an error that no caller will raise is reported", function()
  local game, event = expect.game(), wh.Event:new()
  local function late_loser()
    event:broadcast()
    error "too late"
  end
  raises(function() watch(game, "wait_any", { late_loser, event }) end, "too late")
  local actor = game:spawn_actor(wh.Actor)
  local function killer()
    local _ <close> = wh.defer(function() actor:destroy() end)
    actor:delay(5)
  end
  actor:start_task(actor.wait_any, { killer, function() error(actor:delay(1) or "unheard") end })
  raises(function() game:advance(1) end, "unheard")
end)

case("arms nest up to a limit, and tasks chain with none", function()
  local game, depth = expect.game(), 0
  local function dive(self)
    depth = depth + 1
    self:delay(0)
    self:wait_any { dive }
  end
  game:start_task(dive)
  raises(function() game:advance(100) end, "more than 1000 deep")
  equal(depth, 1001)
  local function plunge(self) self:wait_all { plunge, plunge } end
  raises(function() game:start_task(plunge) end, "nested more than 64")
  local last = game:start_task(sleeper("first", 1, 0))
  for _ = 1, 5000 do
    local before = last
    last = game:start_task(function() return select(2, game:wait_for(before)) + 1 end)
  end
  watch(game, "wait_for", last)
  game:advance(1)
  same({ notes(), game:get_tasks() }, { "first true:5000", {} })
end)

case("tasks that keep starting the next are stopped", function()
  local game = expect.game()
  local function link(_, before)
    game:wait_for(before.task)
    local me = before.next
    me.next = {}
    me.next.task = game:start_task(link, me)
  end
  local first = { task = game:start_task(game.delay, 0), next = {} }
  first.next.task = game:start_task(link, first)
  raises(function() game:step() end, "runaway")
end)

-- ---- No caller is stranded ----

case("a wait on a destroyed object raises once the teardown is over", function()
  local game = expect.game()
  local door = game:spawn_actor(wh.Actor)
  door:add_component(wh.ActorComponent, { on_end_play = function() note "component" end })
  watch(door, "delay", 1)
  watch(door, "wait_for", wh.Event:new(), 5)
  watch(door, "wait_until", function() end)
  watch(door, "wait_any", { sleeper("arm", 1) })
  watch(game, "wait_any", { function() door:delay(1) end, 5 })
  door:destroy()
  equal(notes(), "arm component destroyed destroyed destroyed destroyed destroyed")
end)

case("after a travel it raises once the level has begun, unless the caller has ended too", function()
  local game = expect.game()
  local Gate = class(wh.Manager, "Gate", { scope = "world" })
  local door, other = game:spawn_actor(wh.Actor), game:spawn_actor(wh.Actor)
  game:add_manager(Gate)
  function Gate:on_init() self:delay(1) end
  watch(door, "delay", 9)
  other:start_task(function() note(pcall(door.delay, door, 9)) end)
  game:open_level(class(wh.World, "Next", { on_begin_play = function() note "level" end }))
  game:advance(0.5)
  equal(notes(), "")
  game:advance(1)
  equal(notes(), "level destroyed")
end)

case("an event ends with its owner, after the owner's last broadcast", function()
  local game = expect.game()
  local Ogre = class(wh.Actor, "Ogre", { defaults = { died = wh.Event:new(), more = { wh.Event:new() } } })
  local ogre, quitter = game:spawn_actor(Ogre), game:spawn_actor(Ogre)
  local made = wh.Event:new(ogre)
  watch(game, "wait_for", ogre:get_destroyed_event())
  watch(game, "wait_for", ogre.more[1])
  watch(game, "wait_any", { ogre.died, made })
  watch(game, "wait_any", { ogre.died, timeout = 1 })
  watch(game, "wait_all", { made, sleeper("arm", 1) })
  ogre:destroy()
  equal(notes(), "true:Untitled.Ogre_0:destroyed arm destroyed destroyed destroyed")
  watch(game, "wait_for", quitter.died)
  quitter:start_task(function(self)
    self:destroy()
    self.died:broadcast "bye"
  end)
  watch(game, "wait_for", quitter.more[1])
  watch(game, "wait_for", made, 2)
  game:advance(2)
  equal(notes(), "true:bye destroyed timeout false")
end)

case("a task that was cancelled or has failed cannot be waited for", function()
  local game = expect.game()
  local doomed, broken = game:start_task(game.delay, 9), game:start_task(function() error(game:delay(1)) end)
  for _ = 1, 2 do
    watch(game, "wait_for", doomed)
    watch(game, "wait_all", { broken, 9 })
    doomed:cancel()
    pcall(game.advance, game, 1)
    equal(notes(), "cancelled failed")
  end
  same({ tostring(doomed), tostring(broken) }, { "a task that was cancelled", "a task that has failed" })
end)

case("the end of a game or a reset strands nobody", function()
  local Radio = class(wh.Manager, "Radio", { defaults = { on_air = wh.Event:new() } })
  local first, second = expect.game { managers = { Radio } }, expect.game { managers = { Radio } }
  watch(first, "wait_for", second:get_manager(Radio).on_air)
  watch(second, "wait_for", second:get_manager(Radio).on_air)
  wh.Manager:new():start_task(function(self) note(pcall(self.wait_any, self, { sleeper("outsider", 9) })) end)
  wh.reset()
  equal(notes(), "outsider")
end)

case("a loop of waits gets each broadcast once, however they nest", function()
  math.randomseed(1)
  local game, event, depth, sent, counts = expect.game(), wh.Event:new(), 0, 0, { 0, 0, 0 }
  local function send()
    depth, sent = depth + 1, sent + 1
    event:broadcast()
    depth = depth - 1
  end
  for i = 1, #counts do
    event:bind(game, function() return depth < 4 and math.random(3) == 1 and send() end, { args = { i } })
    game:start_task(function()
      while game:wait_any { event, i == 2 and event or nil } do
        counts[i] = counts[i] + 1
      end
    end)
  end
  for _ = 1, 200 do
    send()
  end
  assert(sent > 400)
  same(counts, { sent, sent, sent })
end)

case("decided waits leave nothing behind", function()
  local game, event = expect.game(), wh.Event:new()
  game:start_task(function()
    repeat
    until not game:wait_any { event, 5, function() game:wait_all { wh.Event:new(game), 9 } end }
  end)
  local function bytes_after(count)
    for _ = 1, count do
      event:broadcast()
    end
    return expect.bytes()
  end
  local early = bytes_after(5000)
  assert(bytes_after(50000) < early * 1.5)
end)

-- ---- <close>, args and seeing ----

case("a deferred function runs once, and may wait when its scope ends normally", function()
  local game = expect.game()
  game:start_task(function()
    local deferred <close> = wh.defer(function(...) note(select("#", ...), game:delay(1)) end)
    local _ <close> = deferred
  end)
  game:advance(3)
  equal(notes(), "0")
  raises(function() wh.defer "name" end, "argument 1")
end)

case("args tell bindings apart, item by item, and unbind removes them all", function()
  local game, event, loot = expect.game(), wh.Event:new(), {}
  function game.hear(_, ...) note(select("#", ...), ...) end
  for _, args in ipairs { {}, { 1 }, { 1.0 }, { "1" }, { nil, 2 }, table.pack(nil), { 1 } } do
    event:bind(game, "hear", { args = args })
  end
  event:bind(game, "hear")
  event:broadcast "x"
  equal(notes(), "1:x 2:1:x 2:1:x 3:nil:2:x 2:nil:x")
  event:unbind(game, game.hear)
  equal(event:count(), 0)
  local timer = game:set_timer(1, function(_, given) note(given == loot, game:delay(0)) end, { args = { loot } })
  game:advance(2)
  timer:restart()
  game:advance(2)
  equal(notes(), "true true")
  raises(function() game:set_timer(1, print, { args = { target = 1 } }) end, "args must be a list")
  raises(function() game:set_timer(1, print, { args = game }) end, "args must be a list")
end)

case("get_tasks and tostring tell who waits, where and for what", function()
  local Quest = class(wh.Manager, "Quest", { defaults = { events = { killed = wh.Event:new() } } })
  local line = debug.getinfo(1, "l").currentline
  function Quest:hunt() self:wait_for(self.events.killed, 9) end
  function Quest.never() end
  function Quest:run() self:wait_any { self.hunt, function() self:wait_until("never", 4) end } end
  local game = expect.game { managers = { Quest } }
  local quest = game:get_manager(Quest)
  local task, timer = quest:start_task "run", quest:set_timer(3, quest.hunt, { args = { 1 }, loop = true })
  watch(expect.game(), "delay", 1)
  game:advance(1)
  local tasks, file = game:get_tasks(), debug.getinfo(1, "S").source:sub(2)
  equal(#tasks, 3)
  local hunt = { owner = quest, callback = "hunt", file = file, line = line + 1, remaining = 8, parent = tasks[1] }
  hunt.waiting_for = "Quest_0.events.killed"
  same(tasks[2], hunt)
  same({ tasks[3].callback, tasks[3].waiting_for, tasks[3].remaining }, { file .. ":" .. line + 3, "wait_until", 3 })
  expect.holds(tostring(task), "Quest_0:run waits for wait_any of Quest_0:hunt, ", "arms.lua:" .. line + 3)
  equal(tostring(timer), "Quest_0:hunt is a looping timer, 2 s left")
end)
