-- A run gives one output in every process, under the command and under lua5.4.
local command = require "command"
local shell = require "shell"

local PROCESSES = 12

local ORDERS = [[
local wh = require "worldhost"
local game, Pawn, set = wh.new_game(), wh.Actor:extend "Pawn", {}
for i = 1, 30 do
  set["key" .. i], set[i / 4], set[wh.Object:extend("Class" .. i)] = i, i, i
  set[game:spawn_actor(Pawn)], set[wh.register("value" .. i, {})] = i, i
end
for key, i in pairs(set) do
  if i % 2 == 0 and type(key) == "table" and tostring(key):find "Pawn" then key:destroy() end
end
for _, i in pairs(set) do io.write(i, " ") end

-- The first split of these is as bad as can be.
local items = {}
for i = 1, 2001 do items[i] = { rank = i % 1000 == 1 and -1 or i % 7, id = i } end
table.sort(items, function(a, b) return a.rank < b.rank end)
for _, item in ipairs(items) do io.write(item.id, " ") end
]]

-- Each call has several faults, or a value that tostring would show by its address.
local MESSAGES = [[
local wh = require "worldhost"
local function several(value, count)
  local made = {}
  for i = 1, count or 9 do made["name" .. i] = value end
  return made
end
local function show(fault) print(fault.message, (fault.traceback:gsub("\n%s*%[C%]: in %?$", ""))) end
local game = wh.new_game { on_error = show }
local function try(...) print(select(2, pcall(...))) end
local function start(members, options)
  local Class = wh.Manager:extend "Class"
  for key, value in pairs(members) do Class[key] = value end
  options = options or {}
  options.managers = { Class }
  return wh.new_game(options)
end

try(wh.new_game, several(1))
try(wh.new_game, { [{}] = 1 })
try(wh.library, "Bad", several(1))
wh.library("Hiding", { delay = print, random = print, get_name = print, set_timer = print })
try(start, { config = several {} })
try(start, { config = { a = 1 } }, { config = { Class = several(1) } })
try(start, { config = several(1) }, { config = { Class = several "text" } })
try(start, {}, { replace = several(wh.Manager:extend "Fake") })
local function store(self) self.config = several "text" self:save_config() end
try(start, { config = several(1), on_start = store }, { on_error = show })
try(start, { config = { a = 1 }, on_start = store }, { on_error = show })
game:start_task(function(self) self:wait_any { [{}] = "no arm" } end)
game:start_task(function() error { print, show, wh.Event:new(), coroutine.create(show), several(1, 80) } end)

local event = wh.Event:new()
for name in pairs(several(1)) do game[name] = { event = event } end
game:start_task(function(self) self:wait_for(event) end)
print(game:get_tasks()[1].waiting_for)

local function fail() error "failed" end
package.loaded.aliases = several(fail)
game:start_task(function() fail() end)
wh.reset()
]]

-- Returns what every process wrote.
local function one_output(source)
  local options = { cwd = shell.scratch { ["main.lua"] = source } }
  local first
  for i = 1, PROCESSES do
    local result = shell.run({ i % 2 == 0 and "lua5.4" or shell.command, "main.lua" }, options)
    command.ends(result, 0)
    first = first or result
    assert.same(first, result)
  end
  return first.stdout .. first.stderr
end

describe("runs repeat:", function()
  after_each(shell.clean_up)

  it("pairs and the ties of table.sort", function() assert.matches("^1 2 3 .* 30 1 10 11 12 ", one_output(ORDERS)) end)

  it("in each of busted's files, though it puts the globals back between them", function()
    local spec = [[require "worldhost" it("", function() assert.are_not.equal(next, (pairs {})) end)]]
    local folder = shell.scratch { ["a_spec.lua"] = spec, ["b_spec.lua"] = spec }
    command.holds(command.output(shell.run({ "busted", "--lua=lua5.4", "." }, { cwd = folder })), "2 successes")
  end)

  it("the host's messages", function()
    local output = one_output(MESSAGES)
    assert.not_matches("0x", output)
    command.holds(
      output,
      "unknown option 'name1'",
      "'name1' is a number",
      "self.config.name1 is not declared",
      "the arm a table must be",
      "<function main.lua:7>",
      "GameInstance_0.name1.event",
      "in function 'aliases.name1'"
    )
  end)

  it("a traceback is otherwise Lua's own", function()
    for _, depth in ipairs { 1, 12, 200 } do
      local result = shell.script(([[
        local object = {}
        function object:method(depth)
          if depth == 0 then return error(debug.traceback("", 1):gsub("stack traceback", ""), 0) end
          return (self:method(depth - 1))
        end
        function global() object:method(%d) end
        local function tail() return global() end
        table.sort({ 1, 2 }, function() string.gsub("a", "a", function() tail() end) end)]]):format(depth))
      local lua, ours = result.stderr:match "^(.*)stack traceback:(.*)$"
      local function last_levels(text) return (text:match ".*in method 'method'(.*)":gsub("%s+", " ")) end
      assert.equal(last_levels(lua), last_levels(ours))
      command.holds(ours, "in function 'table.sort'", "(...tail calls...)", "in main chunk")
      assert.equal(depth == 200, ours:find "levels%)" ~= nil)
    end
  end)

  it("--seed random prints a seed that repeats the run", function()
    local source = "print(math.random(1 << 60), require('worldhost').new_game():random(1, 1 << 60)) os.exit()"
    local picked = shell.script(source, { "--seed", "random" })
    local seed = picked.stderr:match "^worldhost: to repeat this run, use %-%-seed (%d+)\n$"
    assert.equal(picked.stdout, command.output(shell.script(source, { "--seed", "random", "--seed", seed })))
    local other = shell.script(source, { "--seed", "random", "--log-format", "json" })
    assert.are_not.equal(picked.stdout, other.stdout)
    assert.matches("%-%-seed %d+$", require("cjson").decode(other.stderr).text)
  end)
end)
