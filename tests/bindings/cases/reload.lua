-- Loading a changed file into a running game.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same = expect.case, expect.equal, expect.same
local note, notes = expect.recorder()
local files = require "files"

package.loaded.note = note

local function source(body, parent)
  return ('local wh, note = require "worldhost", require "note"\nlocal C = %s:extend("C")\n%s\nreturn C'):format(
    parent or "wh.Manager",
    body
  )
end

-- Returns the game, and a function that writes a file and reloads it.
local function project(contents)
  local root = files.scratch(contents)
  return expect.game { root = root },
    function(path, text)
      files.write(root .. "/" .. path, text)
      return wh.reload(root .. "/" .. path)
    end
end

local function manager_of(body)
  local game, edit = project { ["managers/c.lua"] = source(body) }
  return game:get_manager("C"), function(new_body) return edit("managers/c.lua", source(new_body)) end, game, edit
end

case("changed, added and removed methods reach live instances and subclasses", function()
  local manager, edit = manager_of "function C:changed() return 1 end function C:removed() end"
  local C = manager:get_class()
  local child = C:extend("Child"):new()
  C.from_elsewhere = "kept"
  assert(edit "function C:changed() return 2 end function C:added() return 3 end")
  same(
    { manager:changed(), child:added(), C.from_elsewhere, require "managers.c" == C, child.removed },
    { 2, 3, "kept", true }
  )
end)

case("timers and bindings call the new method, by name or by value, once each", function()
  local SETUP = [[
    C.defaults = { event = wh.Event:new() }
    function C:on_init()
      self:set_timer(1, "act", { loop = true })
      self:set_timer(1, self.act, { loop = true })
      self.paused = self:set_timer(1, self.act)
      self.paused:pause()
      self.event:bind(self, "act")
      self.event:bind(self, self.act)
      self:delay(1)
      note "old wait"
    end]]
  local manager, edit, game = manager_of(SETUP .. ' function C:act() note "v1" end')
  local first_version = manager.act
  assert(edit(SETUP .. ' function C:act() note "v2" end'))
  assert(edit(SETUP:gsub("old", "new") .. ' function C:act() note "v3" end'))
  manager.paused:resume()
  game:advance(1)
  manager.event:bind(manager, manager.act)
  manager.event:broadcast()
  equal(notes(), "v3 v3 old wait v3 v3 v3")
  manager.event:unbind(manager, first_version)
  equal(manager.event:count(), 0)
end)

case("new defaults and settings are added, fields stay, and on_reload runs", function()
  local manager, edit = manager_of "C.defaults = { kept = 1, cleared = 1 } C.config = { a = 1 }"
  manager.kept, manager.cleared, manager.config.a = 5, nil, 7
  assert(edit [[C.defaults = { kept = 2, cleared = 2, added = { 3 } } C.config = { a = 2, b = 2 }
    function C:on_reload() note(self.kept, self.cleared, self.added[1]) end]])
  same({ notes(), manager.config }, { "5:nil:3", { a = 7, b = 2 } })
end)

case("on_tick can be added, changed and removed", function()
  local _, edit, game = manager_of ""
  for _, body in ipairs { 'function C:on_tick() note "a" end', 'function C:on_tick() note "b" end', "" } do
    assert(edit(body))
    game:step()
  end
  equal(notes(), "a b")
end)

case("a file that fails changes nothing, and can be mended", function()
  local manager, edit, game, write = manager_of 'function C:on_tick() note "old" end'
  for words, text in pairs {
    ["c.lua:5:"] = source "function C:added() end\nif",
    ["c.lua:3: boom"] = source 'function C:added() end error "boom"',
    ["half written"] = source("function C:added() end"):gsub("return C", ""),
    ["now returns nothing"] = "",
    ["C.defaults.on_tick"] = source "C.defaults = { on_tick = 1 }",
    ["only with a restart"] = source("", "wh.Actor"),
    ["while a file is reloading"] = source 'assert(wh.reload("x"))',
  } do
    local reloaded, message = write("managers/c.lua", text)
    equal(reloaded, nil)
    expect.holds(message, words)
    game:step()
    same({ notes(), manager.added }, { "old" })
  end
  assert(edit 'function C:on_tick() note "new" end')
  game:step()
  equal(notes(), "new")
  expect.holds(select(2, wh.reload "/no/such.lua"), "cannot read")
end)

case("a parent, and an actor class that is only required, reload", function()
  local game, edit = project {
    ["base.lua"] = source("function C:value() return 1 end", "wh.Actor"),
    ["pawn.lua"] = source("function C:value() return C.super.value(self) + 10 end", '(require "base")'),
  }
  local pawn = game:spawn_actor((require "pawn"))
  assert(
    edit(
      "base.lua",
      source('C.defaults = { hp = 3 } function C:value() return 2 end function C:on_reload() note "r" end', "wh.Actor")
    )
  )
  same({ pawn:value(), pawn.hp, notes() }, { 12, 3, "r" })
end)

case("a library reloads, and is put back if its file fails", function()
  local function library(functions, more)
    return ('local library = require("worldhost").library("L", { %s }) %s return library'):format(functions, more or "")
  end
  local game, edit = project { ["libraries/l.lua"] = library "one = function() return 1 end, two = print" }
  game:set_timer(1, game.one)
  assert(edit("libraries/l.lua", library 'one = function() require "note" "new" end'))
  assert(not edit("libraries/l.lua", library("three = print", 'error "boom"')))
  game:advance(1)
  same({ notes(), game.two, game.three }, { "new" })
end)

case("a plain module is updated in place", function()
  local SOURCE = "local M = { n = 0 } function M.add() M.n = M.n + %d end return M"
  local _, edit = project { ["counter.lua"] = SOURCE:format(1) }
  local counter = require "counter"
  assert(edit("counter.lua", SOURCE:format(5)))
  counter.add()
  equal(counter.n, 5)
end)

case("a class that Lua's own loader made reloads", function()
  local path = files.scratch { ["c.lua"] = source "C.version = 1" } .. "/c.lua"
  local manager = dofile(path):new()
  files.write(path, source "C.version = 2")
  assert(wh.reload(path))
  equal(manager.version, 2)
end)

case("a file is the same however its path is spelt", function()
  local manager, _, _, write = manager_of ""
  assert(write("managers/../managers/c.lua", source "function C:brief() end"))
  assert(manager.brief and write("./managers/c.lua", source ""))
  equal(manager.brief, nil)
end)

case("a new file starts its manager or adds its level, also after a bad first try", function()
  local game, edit = project { ["config/none.ini"] = "" }
  expect.holds(select(2, edit("managers/c.lua", source 'error "boom"')), "boom")
  expect.holds(select(2, edit("managers/c.lua", source 'C.depends_on = { "Gone" }')), "Gone")
  assert(edit("managers/c.lua", source 'function C:on_start() note "started" end'))
  assert(edit("levels/c.lua", source("", "wh.World")))
  game:open_level("C")
  equal(notes(), "started")
end)

case("a callback may reload its own file", function()
  local manager, edit, game = manager_of ""
  manager:set_timer(0, function(self)
    assert(edit "C.version = 2")
    self:delay(0)
    note(self.version)
  end)
  game:advance(1)
  equal(notes(), "2")
end)

case("1,000 reloads leave memory flat", function()
  local BODY =
    "C.defaults = { list = {} } function C:act() end function C:on_init() self.timer = self:set_timer(9, self.act) end"
  local _, edit = manager_of(BODY)
  for _ = 1, 50 do
    assert(edit(BODY))
  end
  local before = expect.bytes()
  for _ = 1, 1000 do
    assert(edit(BODY))
  end
  assert(expect.bytes() < before + 20000)
end)
