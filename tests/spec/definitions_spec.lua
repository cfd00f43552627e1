-- The editor definitions against what the module registers, and against the reference.
local definitions = require "definitions"
local files = require "files"
local wh = require "worldhost"

local described = {}
for _, section in ipairs(definitions.read ".") do
  for _, entry in ipairs(section.entries) do
    if entry.kind == "class" then described[entry.name] = entry end
  end
end

local function names_of(entries, keeps)
  local names = {}
  for _, entry in ipairs(entries) do
    names[entry.name] = not keeps or keeps(entry.name) or nil
  end
  return names
end

local function is_no_hook(name) return not name:find "^on_" end

local function registered(owner)
  local names = {}
  for name, value in pairs(owner) do
    if type(value) == "function" and is_no_hook(name) and not name:find "^__" then names[name] = true end
  end
  return names
end

local CLASSES = { "Object", "Manager", "GameInstance", "World", "Actor", "ActorComponent" }

describe("the definitions", function()
  local game

  before_each(function() game = wh.new_game { quiet = true } end)
  after_each(wh.reset)

  it("have exactly the functions that are registered", function()
    local function methods(handle) return getmetatable(handle).__index end
    local owners = {
      wh = wh,
      ["wh.Engine"] = wh.engine,
      ["wh.Event"] = wh.Event,
      ["wh.Weak"] = methods(wh.weak(game)),
      ["wh.Timer"] = methods(game:set_timer(1, print)),
      ["wh.Task"] = methods(game:start_task "get_name"),
      ["wh.WorldContext"] = methods(wh.engine:get_world_contexts()[1]),
    }
    for _, name in ipairs(CLASSES) do
      owners["wh." .. name] = wh[name]
    end
    for name, class in pairs(described) do
      assert.same(registered(owners[name] or {}), names_of(class.functions, is_no_hook), name)
    end
    for name, value in pairs(wh) do
      assert(type(value) == "function" or names_of(described.wh.fields)[name], name)
    end
  end)

  it("have exactly the hooks that each class gets", function()
    for _, name in ipairs(CLASSES) do
      local hooks, Every = names_of(described["wh." .. name].functions), ("wh.%s:extend 'C'"):format(name)
      for hook in pairs(names_of(described["wh.Object"].functions)) do
        hooks[hook] = true
      end
      local root = files.scratch {
        ["libraries/l.lua"] = ([[local wh = require "worldhost" Every = %s
        for hook in pairs(wh.Object) do if hook:find "^on_" then Every[hook] = print end end
        return wh.library("L", {})]]):format(Every),
      }
      local check <close> = io.popen(("%s check %s"):format(os.getenv "WORLDHOST", root))
      local faults = check:read "a"
      for hook in pairs(wh.Object) do
        assert(
          is_no_hook(hook) or (hooks[hook] == true) ~= (faults:find(hook .. " will never", 1, true) ~= nil),
          name .. hook
        )
      end
    end
    files.clean_up()
  end)

  it("have exactly the options that are taken", function()
    local BAD = { bad = true }
    for name, call in pairs {
      GameOptions = function() wh.new_game(BAD) end,
      PrintOptions = function() game:print_string("", BAD) end,
      TimerOptions = function() game:set_timer(1, print, BAD) end,
      WaitOptions = function() game:delay(1, BAD) end,
      BindOptions = function() wh.Event:new():bind(game, print, BAD) end,
    } do
      local taken = {}
      for key in select(2, pcall(call)):match("options are: (.*)%)"):gmatch "[%w_]+" do
        taken[key] = true
      end
      assert.same(taken, names_of(described["wh." .. name].fields))
    end
  end)

  it(
    "are what docs/reference.md was written from",
    function() assert(files.read "docs/reference.md" == require "reference" ".", "run ./dev reference") end
  )
end)
