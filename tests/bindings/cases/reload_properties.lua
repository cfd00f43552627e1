-- Two properties of a reload, on generated projects and on the sample.
local expect = require "expect"
local files = require "files"
local projects = require "projects"
local wh = require "worldhost"
local case, equal = expect.case, expect.equal

local FRAMES, SEEDS = 12, 25

-- Each part keeps state in a usual style, and adds a step that changes and reports it. `$` stands
-- for a name of its own, and `@` for a constant.
local PARTS = {
  [[local count$ = 0
    local function bump$() count$ = count$ + @ return count$ end
    function M.steps.$() return bump$() end]],
  [[M.$ = { deep = { total = 0, rate = @ }, log = {} }
    function M.steps.$()
      M.$.deep.total = M.$.deep.total + M.$.deep.rate
      table.insert(M.$.log, M.$.deep.total)
      return table.concat(M.$.log, ",")
    end]],
  [[local Class$ = {}
    Class$.__index = Class$
    function Class$:grow() self.size = self.size + @ return self.size end
    local one$
    function M.steps.$()
      one$ = one$ or setmetatable({ size = 0 }, Class$)
      return one$:grow() .. tostring(getmetatable(one$) == Class$)
    end]],
  [[local Base$ = setmetatable({}, { __call = function(class) return setmetatable({}, { __index = class }) end })
    local Sub$ = setmetatable({ made = 0 }, { __index = Base$, __call = getmetatable(Base$).__call })
    function Base$.power() return @ end
    function M.steps.$(state)
      Sub$.made, state.$ = Sub$.made + 1, state.$ or Sub$()
      return state.$.power() * state.$.made
    end]],
  [[M.event$ = wh.Event:new()
    local heard$ = 0
    local function hear$() heard$ = heard$ + @ end
    function M.steps.$(state)
      M.event$:bind(state, hear$)
      M.event$:broadcast()
      return heard$ .. "/" .. M.event$:count()
    end]],
  [[local ticks$, RATE$ = 0, @
    function M.steps.$(state)
      state.$ = state.$ or state:set_timer(1 / 60, function() ticks$ = ticks$ + RATE$ end, { loop = true })
      return ticks$
    end]],
  [[local function make$()
      local n = 0
      return function() n = n + @ return n end
    end
    M.first$, M.second$ = make$(), make$()
    function M.steps.$(state)
      state.$ = state.$ or M.first$
      return state.$() + M.first$() .. "/" .. M.second$()
    end]],
  [[local Actor$ = wh.Actor:extend("Actor$")
    Actor$.defaults = { age = 0 }
    Actor$.ticks = 0
    function Actor$:on_tick() self.age, Actor$.ticks = self.age + @, Actor$.ticks + 1 end
    function M.steps.$(state)
      state.$ = state.$ or state:spawn_actor(Actor$)
      return state.$.age .. "/" .. Actor$.ticks
    end]],
  [[local waves$ = { { size = 1, seen = 0 }, { size = @, seen = 0 } }
    function M.steps.$(state)
      state.$ = state.$ or waves$[2]
      state.$.seen = state.$.seen + waves$[2].size
      return waves$[2].seen
    end]],
}

local MAIN = [[
  local Main = require("worldhost").Manager:extend("Main")
  local modules = { (require "m1"), (require "m2") }
  Main.defaults = { lines = {} }
  function Main:on_tick()
    for _, module in ipairs(modules) do
      for _, step in pairs(module.steps) do table.insert(self.lines, step(self)) end
    end
  end
  return Main]]

-- A plan has two lists of parts, each with its constant before and after the edit.
local function random_plan()
  local plan = {}
  for file = 1, 2 do
    plan[file] = {}
    for i = 1, math.random(5) do
      local before = math.random(9)
      local text = PARTS[math.random(#PARTS)]:gsub("%$", ("p%d_%d"):format(file, i))
      plan[file][i] = { text = text, before = before, after = math.random(2) == 1 and before or before + 10 }
    end
  end
  return plan
end

local function source_of(parts, spell)
  local lines = { 'local wh, M = require "worldhost", { steps = {} }' }
  for _, part in ipairs(parts) do
    lines[#lines + 1] = spell(part)
  end
  return table.concat(lines, "\n") .. "\nreturn M"
end

local function as_before(part) return (part.text:gsub("@", part.before)) end

local function as_after(part) return (part.text:gsub("@", part.after)) end

-- Calls `between(project, frame)` before each frame, and returns all that the steps reported.
local function play(plan, spell, between)
  local contents = { ["managers/main.lua"] = MAIN }
  for file, parts in ipairs(plan) do
    contents["m" .. file .. ".lua"] = source_of(parts, spell)
  end
  local project = projects.start(contents)
  local lines = project.game:get_manager("Main").lines
  for frame = 1, FRAMES do
    between(project, frame)
    project.game:step()
  end
  wh.reset()
  return table.concat(lines, " ")
end

local HARMLESS = {
  function(text) return "-- a comment\n" .. text end,
  function(text) return (text:gsub("return (%a+)$", "function %1.added() return %1 end\n%0")) end,
  function(text) return (text:gsub("function %a+.added%(%) return %a+ end\n", "")) end,
}

case("harmless and failed edits of any file at any frame change nothing", function()
  for seed = 1, SEEDS do
    math.randomseed(seed)
    local plan = random_plan()
    local edited = play(plan, as_before, function(project)
      local name = ({ "m1.lua", "m2.lua", "managers/main.lua" })[math.random(3)]
      local text = files.read(project.root .. "/" .. name)
      if math.random(3) == 1 then
        assert(not project:replace(name, (text:gsub("%+ ", "+ 1 + "):gsub("return %a+$", "error() %0"))))
      end
      assert(project:replace(name, HARMLESS[math.random(#HARMLESS)](text)))
    end)
    equal(seed .. ": " .. edited, seed .. ": " .. play(plan, as_before, function() end))
  end
end)

-- With no reload, a constant can change only if the code asks for it each time.
local function with_switch(part)
  local switch = ("(IS_EDITED and %d or %d)"):format(part.after, part.before)
  local text = part.text:gsub("%+ M%.[%w_]+%.deep%.rate", "+ @"):gsub("%+ RATE[%w_]+", "+ @")
  return (text:gsub("%+ waves[%w_]+%[2%]%.size", "+ @"):gsub("@", switch))
end

case("a real edit gives what the new code would give from that state", function()
  for seed = 1, SEEDS do
    math.randomseed(seed)
    local plan, edit_frame = random_plan(), math.random(FRAMES)
    local edited = play(plan, as_before, function(project, frame)
      for file, parts in ipairs(frame == edit_frame and plan or {}) do
        assert(project:replace("m" .. file .. ".lua", source_of(parts, as_after)))
      end
    end)
    local switched = play(plan, with_switch, function(_, frame) _G.IS_EDITED = frame >= edit_frame end)
    equal(seed .. ": " .. edited, seed .. ": " .. switched)
  end
end)

case("the sample plays the same match while its files get comments", function()
  local function play_sample(between)
    local project = projects.write()
    assert(os.execute(("cp -R %s/. %s"):format(files.quote(expect.source_dir .. "/scripts/sample"), project.root)))
    local pipe <close> = assert(io.popen("cd " .. project.root .. " && ls *.lua */*.lua */*.ini | grep -v ^spec/"))
    local names = {}
    for name in pipe:lines() do
      names[#names + 1] = name
    end
    return expect.output_of(function()
      -- The two copies have classes of one name, so neither could save a checkpoint.
      local game = wh.new_game { root = project.root, config = { Autosave = { every_seconds = 1000 } } }
      while wh.is_valid(game) do
        between(project, names)
        game:step()
      end
    end)
  end
  local reloads = 0
  math.randomseed(1)
  local edited, errors = play_sample(function(project, names)
    if math.random(10) > 1 then return end
    reloads = reloads + 1
    local name = names[reloads % #names + 1]
    project:edit(name, "", name:find "%.ini$" and "; a comment\n" or "-- a comment\n")
  end)
  assert(reloads > 50 and #edited > 500)
  equal(edited .. errors, (play_sample(function() end)))
end)
