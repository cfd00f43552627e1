-- The rules of docs/tasks.md on plain coroutines, for cases/model_tasks.lua to compare the engine with.
--
-- Time counts in frames. A task is { owner, thread, caller?, wait?, fate? }, and its wait is { waiter, watched,
-- functions, outcome? }. Where the docs leave an order open, what became due first goes first.
local function remove(list, item)
  for i = #list, 1, -1 do
    if list[i] == item then table.remove(list, i) end
  end
end

local function copy(list) return table.move(list, 1, #list, 1, {}) end

return function(hooks)
  local world, now = {}, 0
  local alarms, actors, calls = {}, {}, {}
  local to_close, to_resume, to_raise = {}, {}, {}
  local is_closing, is_ending, wants_travel = false, false, false
  local cancel, settle

  local function new_object() return { is_alive = true, work = {}, events = {} } end

  -- ---- Deciding ----

  local function is_open(task) return task.wait and not task.wait.outcome and not task.fate end
  local function has_arms(task) return task.wait and #task.wait.functions > 0 end

  local function leave_queues(task)
    for _, queue in ipairs { to_close, to_resume, to_raise, task.batch } do
      remove(queue, task)
    end
  end

  -- A task is due once it is suspended and its function arms are gone. A cancelled caller follows its last arm at once.
  local function queue_if_due(task, follows_arm)
    if not task.is_suspended or has_arms(task) or is_open(task) then return end
    leave_queues(task)
    local queue = task.fate and to_close or task.wait.is_stranded and to_raise or to_resume
    table.insert(queue, task.fate and follows_arm and 1 or #queue + 1, task)
  end

  local function drop_arms(task)
    local wait = task.wait
    if not wait then return end
    remove(alarms, wait)
    remove(wait.waiter.work, wait)
    for source in pairs(wait.watched) do
      remove(source.waiters, task)
    end
    wait.watched = {}
    for _, arm in ipairs(copy(wait.functions)) do
      cancel(arm)
    end
  end

  local function decide(task, ...)
    task.wait.outcome = table.pack(...)
    drop_arms(task)
    queue_if_due(task)
  end

  local function strand(task, cause)
    if not is_open(task) then return end
    task.wait.is_stranded = true
    decide(task, false, cause)
  end

  local function finish_arm(task, key, value)
    if not is_open(task) then return end
    local wait = task.wait
    if not wait.results then return decide(task, true, key, value) end
    wait.results[key], wait.open = value, wait.open - 1
    if wait.open == 0 then decide(task, true, wait.results) end
  end

  local function lose_arm(task, cause)
    if not is_open(task) then return end
    task.wait.open = task.wait.open - 1
    if task.wait.results or task.wait.open == 0 then strand(task, cause) end
  end

  -- Returns the key under which the task was watching that event or task.
  local function stop_watching(task, source)
    local key = task.wait.watched[source]
    task.wait.watched[source] = nil
    remove(source.waiters, task)
    return key
  end

  local function seal(source, fate, value)
    source.fate, source.value = fate, value
    while source.waiters[1] do
      local task = source.waiters[1]
      local key = stop_watching(task, source)
      if fate == "returned" then finish_arm(task, key, value) end
      if fate ~= "returned" then lose_arm(task, fate) end
    end
  end

  function cancel(task)
    if task.fate then return end
    task.fate = "cancelled"
    drop_arms(task)
    queue_if_due(task)
    seal(task, "cancelled")
  end

  -- ---- Running ----

  local function lose_events(object)
    for _, event in ipairs(object.events) do
      seal(event, "destroyed")
    end
  end

  local function as_callback(task, work)
    local call = { task = task }
    calls[#calls + 1] = call
    work()
    calls[#calls] = nil
    if call.has_lost_object then lose_events(task.owner) end
  end

  local function forget(task)
    remove(task.owner.work, task)
    local caller = task.caller
    if not caller then return end
    remove(caller.wait.functions, task)
    if is_open(caller) and task.fate ~= "returned" then strand(caller, task.fate) end
    queue_if_due(caller, true)
  end

  local function fail(task, message)
    local was_closing = is_closing
    if task.caller and is_open(task.caller) then
      task.caller.wait.error, is_closing = message, true
      decide(task.caller, false, message)
    else
      hooks.report(message)
    end
    assert(select(2, coroutine.close(task.thread)) == message)
    is_closing = was_closing
    if not task.fate then seal(task, "failed") end
  end

  local function resume(task)
    as_callback(task, function()
      task.is_suspended = false
      local succeeded, value = coroutine.resume(task.thread, task.owner)
      if coroutine.status(task.thread) == "suspended" then
        task.is_suspended = true
        return queue_if_due(task)
      end
      if not succeeded then fail(task, value) end
      if not task.fate then seal(task, "returned", value) end
      if task.caller and task.fate == "returned" then finish_arm(task.caller, task.key, value) end
      forget(task)
    end)
  end

  local function close_cancelled()
    if is_closing then return end
    is_closing = true
    while to_close[1] do
      local task = table.remove(to_close, 1)
      as_callback(task, function()
        if task.wait.error then hooks.report(task.wait.error) end
        task.is_suspended = false
        assert(coroutine.close(task.thread))
        forget(task)
      end)
    end
    is_closing = false
  end

  -- Losers close, then decided waits go on, and then, unless something is being torn down, stranded ones raise.
  function settle()
    local batch = {}
    while not is_closing do
      close_cancelled()
      for _, queue in ipairs { to_resume, not is_ending and to_raise or nil } do
        while queue[1] do
          queue[1].batch = batch
          table.insert(batch, table.remove(queue, 1))
        end
      end
      local task = table.remove(batch, 1)
      if not task then return end
      if task.owner.is_alive then resume(task) end
    end
  end

  local function start(owner, body, caller, key)
    local task = { owner = owner, thread = coroutine.create(body), waiters = {}, caller = caller, key = key }
    table.insert(owner.work, task)
    if caller then table.insert(caller.wait.functions, task) end
    resume(task)
    settle()
    return task
  end

  -- For an event or a deadline, whose waiter goes on before the next one's turn.
  local function wake(task, key, value)
    finish_arm(task, key, value)
    close_cancelled()
    if task.is_suspended and task.owner.is_alive and not (task.fate or is_open(task) or has_arms(task)) then
      leave_queues(task)
      resume(task)
    end
    settle()
  end

  -- ---- Waiting ----

  local function add_time(wait, key, frames)
    if wait.at then wait.open = wait.open - 1 end
    local at = now + frames
    if not wait.at or wait.results and at > wait.at or not wait.results and at < wait.at then
      wait.at, wait.timed_key = at, key
    end
  end

  local function watch(task, key, source)
    if source.fate == "returned" then return finish_arm(task, key, source.value) end
    if source.fate then return lose_arm(task, source.fate) end
    task.wait.watched[source] = key
    table.insert(source.waiters, task)
  end

  local function arm(task, arms)
    local wait = task.wait
    if wait.waiter ~= task.owner then table.insert(wait.waiter.work, wait) end
    for key, frames in ipairs(arms) do
      if type(frames) == "number" then add_time(wait, key, frames) end
    end
    if wait.at then table.insert(alarms, wait) end
    for key, source in ipairs(arms) do
      if type(source) == "table" and is_open(task) then watch(task, key, source) end
    end
    for key, body in ipairs(arms) do
      if type(body) == "function" and is_open(task) then start(wait.waiter, body, task, key) end
    end
  end

  local function wait_on(waiter, arms, results)
    local task = calls[#calls].task
    task.wait = { task = task, waiter = waiter, open = #arms, results = results, watched = {}, functions = {} }
    if not task.owner.is_alive then cancel(task) end
    if not task.fate then arm(task, arms) end
    if task.fate or is_open(task) or has_arms(task) then coroutine.yield() end
    local outcome = task.wait.outcome
    task.wait = nil
    if not outcome[1] then error(outcome[2], 0) end
    return outcome[2], outcome[3]
  end

  function world.wait_any(waiter, arms) return wait_on(waiter, arms) end
  function world.wait_all(waiter, arms) return wait_on(waiter, arms, {}) end
  function world.delay(waiter, frames) wait_on(waiter, { frames }) end

  function world.wait_for(waiter, source, frames)
    local key, value = wait_on(waiter, { source, frames })
    return key == 1, value
  end

  -- ---- Ending ----

  local function end_actor(actor)
    actor.is_alive = false
    hooks.on_end_play(actor)
    while actor.work[1] do
      local work = table.remove(actor.work, 1)
      if work.thread then cancel(work) end
      if not work.thread then strand(work.task, "destroyed") end
    end
    settle()
    for _, call in ipairs(calls) do
      call.has_lost_object = call.has_lost_object or call.task.owner == actor
      if call.task.owner == actor then return end
    end
    lose_events(actor)
  end

  local function tear_down(list, is_travel)
    is_ending = true
    for _, actor in ipairs(list) do
      if actor.is_alive then end_actor(actor) end
    end
    if is_travel then settle() end
    is_ending = false
  end

  -- ---- The start ----

  local managers, inits, has_started, is_busy = {}, {}, false, false

  local function go_on_starting()
    while not has_started and (#inits == 0 or inits[#inits].fate) do
      local manager = managers[#inits + 1]
      if manager then
        inits[#inits + 1] = start(manager, hooks.on_init)
      else
        for _, ready in ipairs(managers) do
          start(ready, hooks.on_start)
        end
        has_started = true
      end
    end
  end

  -- The start goes on when the outermost call is over.
  local function entry(work)
    return function(...)
      if is_busy then return work(...) end
      is_busy = true
      local result = work(...)
      go_on_starting()
      is_busy = false
      return result
    end
  end

  -- ---- What the program calls ----

  world.start_task = entry(start)
  function world.has_started() return has_started end
  function world.open_level() wants_travel = true end

  world.new_game = entry(function(count)
    for i = 1, count do
      managers[i] = new_object()
    end
  end)

  function world.spawn()
    actors[#actors + 1] = new_object()
    return actors[#actors]
  end

  function world.new_event(owner)
    local event = { waiters = {} }
    if owner then table.insert(owner.events, event) end
    return event
  end

  world.cancel = entry(function(task)
    if task.fate and coroutine.status(task.thread) == "dead" and not task.is_suspended then return end
    cancel(task)
    settle()
  end)

  world.destroy = entry(function(actor)
    tear_down { actor }
    settle()
  end)

  world.broadcast = entry(function(event, value)
    for _, task in ipairs(copy(event.waiters)) do
      local hears = task.wait and task.wait.watched[event] and task.owner.is_alive and task.wait.waiter.is_alive
      if hears then wake(task, stop_watching(task, event), value) end
    end
  end)

  local function travel()
    wants_travel = false
    tear_down(actors, true)
    actors = {}
    hooks.on_begin_play()
    settle()
  end

  world.step = entry(function(frames)
    local waits = copy(alarms)
    if wants_travel and has_started then travel() end
    now = now + frames
    for at = 0, now do
      for _, wait in ipairs(waits) do
        if wait.at == at and wait.task.wait == wait and is_open(wait.task) then
          remove(alarms, wait)
          wake(wait.task, wait.timed_key)
        end
      end
    end
  end)

  return world
end
