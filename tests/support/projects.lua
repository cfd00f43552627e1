-- Scratch projects whose files are edited and reloaded.
local expect = require "expect"
local files = require "files"
local wh = require "worldhost"

local projects = {}
local Project = {}
Project.__index = Project

function projects.write(contents) return setmetatable({ root = files.scratch(contents) }, Project) end

-- The same, with a game of it in the field `game`.
function projects.start(contents, options)
  local project = projects.write(contents)
  options = options or {}
  options.root = project.root
  project.game = expect.game(options)
  return project
end

-- Returns what wh.reload does.
function Project:replace(name, text)
  files.write(self.root .. "/" .. name, text)
  return wh.reload(self.root .. "/" .. name)
end

-- The same, for pairs of an old plain text and a new one.
function Project:try_edit(name, ...)
  local text, changes = files.read(self.root .. "/" .. name), { ... }
  for i = 1, #changes, 2 do
    local first, last = text:find(changes[i], 1, true)
    assert(first, "the file lacks " .. changes[i])
    text = text:sub(1, first - 1) .. changes[i + 1] .. text:sub(last + 1)
  end
  return self:replace(name, text)
end

function Project:edit(name, ...) assert(self:try_edit(name, ...)) end

return projects
