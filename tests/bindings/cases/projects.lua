-- Discovering a project's files.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local note, notes = expect.recorder()
local files = require "files"

local function source(parent, name, more)
  return ('local wh = require "worldhost"\nlocal C = wh.%s:extend(%q)\n%s\nreturn C'):format(parent, name, more or "")
end

local function names(game)
  for _, manager in ipairs(game:get_managers()) do
    note(manager.class_name)
  end
  return notes()
end

case("every part is found, managers in byte order of path", function()
  local game = expect.game {
    managers = { wh.Manager:extend("Extra") },
    root = files.scratch {
      ["managers/b.lua"] = source("Manager", "B"),
      ["managers/Z.lua"] = source("Manager", "Z"),
      ["managers/a/deep.lua"] = source("Manager", "Deep"),
      ["managers/base.lua"] = source("Manager", "Base", "C.abstract = true"),
      ["managers/.hidden.lua"] = "?",
      ["managers/b.lua~"] = "?",
      ["managers/#b.lua"] = "?",
      ["managers/notes.txt"] = "?",
      ["levels/cave.lua"] = source("World", "Cave"),
      ["game.lua"] = source("GameInstance", "Mine", 'C.start_level = "Cave"'),
      ["libraries/l.lua"] = 'return require("worldhost").library("L", { answer = function() return 42 end })',
    },
  }
  same(
    { names(game), game.class_name, game:get_current_level_name(), game:answer() },
    { "Z Deep B Extra", "Mine", "Cave", 42 }
  )
end)

case("discovery and require give the same class, whichever is first", function()
  local root = files.scratch {
    ["managers/a.lua"] = source("Manager", "A", 'C.depends_on = { require "managers.z" }'),
    ["managers/z/init.lua"] = source("Manager", "Z"),
    ["managers/early.lua"] = source("Manager", "Early"),
  }
  package.path = root .. "/?.lua"
  local Early = require "managers.early"
  local game = expect.game { root = root }
  equal(names(game), "Z A Early")
  for _, Class in ipairs { Early, (require "managers.a"), (require "managers/z") } do
    equal(game:get_manager(Class):get_class(), Class)
  end
  raises(function() require "managers.nope" end, "managers/nope/init.lua")
end)

case("two projects may have files of one name", function()
  local function project(name) return files.scratch { ["managers/main.lua"] = source("Manager", name) } end
  local one, two = project "One", project "Two"
  local One = expect.game { root = one }:get_managers()[1]:get_class()
  equal(names(expect.game { root = two }), "Two")
  equal(expect.game { root = one }:get_managers()[1]:get_class(), One)
end)

case("files as people save them load", function()
  local text = source("Manager", "A", "C.line = debug.getinfo(1).currentline")
  local root =
    files.scratch { ["项目 тест/managers/a.LUA"] = "\u{feff}#!/usr/bin/env lua\r\n" .. text:gsub("\n", "\r\n") }
  equal(expect.game { root = root .. "/项目 тест/" }:get_manager("A").line, 4)
end)

case("a symlink loop does not hang", function()
  local root = files.scratch { ["managers/a.lua"] = source("Manager", "A") }
  assert(os.execute(("ln -s . '%s/managers/loop'"):format(root)))
  equal(names(expect.game { root = root }), "A")
end)

case("every bad file is named, and nothing starts", function()
  local root = files.scratch {
    ["managers/syntax.lua"] = "\nif",
    ["managers/fails.lua"] = "error({})",
    ["managers/empty.lua"] = "",
    ["managers/wide.lua"] = "\xff\xfer\0e\0",
    ["levels/wrong.lua"] = source("Actor", "A"),
    ["libraries/plain.lua"] = "return {}",
    ["managers/one.lua"] = 'require "managers.two"',
    ["managers/two.lua"] = 'require "managers.one"',
    ["managers/binary.lua"] = string.dump(load ""),
  }
  raises(
    function() expect.game { root = root } end,
    "managers/syntax.lua:2:",
    "managers/fails.lua:1:",
    "empty.lua:1: the file must return a class that extends wh.Manager, but it returns nothing",
    "UTF-8",
    "wrong.lua:1: the file must return a class that extends wh.World",
    "what wh.library returned",
    "in a cycle",
    "binary"
  )
  equal(#wh.engine:get_world_contexts(), 0)
end)

case("a clash and a cycle name their files", function()
  raises(
    function()
      expect.game {
        root = files.scratch {
          ["managers/a.lua"] = source("Manager", "A"),
          ["managers/b.lua"] = source("Manager", "A"),
        },
      }
    end,
    "managers/a.lua",
    "managers/b.lua"
  )
  raises(
    function()
      expect.game {
        root = files.scratch {
          ["managers/a.lua"] = source("Manager", "A", 'C.depends_on = { "B" }'),
          ["managers/b.lua"] = source("Manager", "B", 'C.depends_on = { "A" }'),
        },
      }
    end,
    "A -> B -> A",
    "managers/a.lua",
    "managers/b.lua"
  )
end)
