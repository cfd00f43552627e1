-- Short ways to say what a run of the command must give.
local assert = require "luassert"
local shell = require "shell"

local command = {}

-- The source of a file that returns the class `name`, which its body knows as C.
function command.class(name, body, parent)
  return ('local wh = require "worldhost"\nlocal C = wh.%s:extend(%q)\n%s\nreturn C\n'):format(
    parent or "Manager",
    name,
    body or ""
  )
end

-- Runs a manager named M, whose body starts on line 3 of main.lua.
function command.manager(body, arguments, options) return shell.script(command.class("M", body), arguments, options) end

function command.start_manager(body, arguments, options)
  local words = { table.unpack(arguments or {}) }
  words[#words + 1] = shell.scratch { ["main.lua"] = command.class("M", body) } .. "/main.lua"
  return shell.start_worldhost(words, options)
end

function command.holds(text, ...)
  for _, part in ipairs { ... } do
    assert.matches(part, text, 1, true)
  end
end

-- The run ended with that status, and its standard error holds each part.
function command.ends(result, status, ...)
  assert.equal(status, result.status, result.stderr)
  command.holds(result.stderr, ...)
  return result.stdout
end

-- The run succeeded and wrote no error. Returns its output.
function command.output(result)
  assert.equal("", result.stderr)
  return command.ends(result, 0)
end

function command.count(text, part) return select(2, text:gsub(part:gsub("%p", "%%%0"), "")) end

return command
