-- A reload changes what the edit changed, and nothing else.
local expect = require "expect"
local projects = require "projects"
local wh = require "worldhost"
local case, equal, same = expect.case, expect.equal, expect.same
local note, notes = expect.recorder()

package.loaded.note = note

-- Returns the module, and a function that replaces pairs of texts in it and reloads it.
local function module_of(text)
  local project = projects.start { ["m.lua"] = text }
  return require "m", function(...) project:edit("m.lua", ...) end, project
end

-- ---- Data ----

case("a changed value is taken at any depth, a dropped one goes, and the rest stay live", function()
  local m, edit = module_of [[
    local speed, count = 1, 0
    local m = { deep = { er = { a = 1, b = 1, gone = 1 } }, whole = 1, nan = 0 / 0 }
    function m.run() count = count + speed return count end
    return m]]
  local er = m.deep.er
  er.a, er.b, er.mine, m.nan = 5, 5, 5, "live"
  m.run()
  edit("= 1, 0", "= 10, 0", "a = 1", "a = 2", "gone = 1", "added = 3", "whole = 1", "whole = 1.0")
  same({ m.run(), er, math.type(m.whole), m.nan }, { 11, { a = 2, b = 5, mine = 5, added = 3 }, "float", "live" })
  equal(m.deep.er, er)
end)

case("an edit reaches a table that the game has put in the place of the file's", function()
  local m, edit = module_of "return { options = { speed = 1, size = 1 } }"
  m.options = { speed = 5, size = 5 }
  edit("speed = 1", "speed = 2")
  same(m.options, { speed = 2, size = 5 })
end)

case("a list that is unchanged stays live, and a changed one takes the new items", function()
  local m, edit = module_of "return { kept = { 1, 2 }, changed = { 1, 2, 3 } }"
  local changed = m.changed
  table.insert(m.kept, 1, "mine")
  table.insert(changed, "mine")
  edit("1, 2, 3", "1, 4")
  same({ m.kept, changed, changed == m.changed }, { { "mine", 1, 2 }, { 1, 4 }, true })
end)

case("tables in a list keep their identity when items are inserted, moved or edited", function()
  local m, edit = module_of 'return { { id = "a" }, { id = "b", hp = 1 }, { id = "c" } }'
  local a, b, c = table.unpack(m)
  edit('{ id = "a" }', '{ id = "c" }, { id = "a" }', '1 }, { id = "c" }', "2 }")
  assert(m[1] == c and m[2] == a and m[3] == b and b.hp == 2)
  edit('{ id = "c" }', '{ id = "new" }, { id = "c" }')
  assert(m[1].id == "new" and m[2] == c and m[4] == b)
end)

case("pointing a field at another table or function changes neither of them", function()
  local m, edit = module_of [[
    local m = { modes = { easy = { hp = 1 }, hard = { hp = 9 } } }
    function m.idle() return "idle" end
    function m.run() return "run" end
    m.mode, m.act = m.modes.easy, m.idle
    return m]]
  local held = { easy = m.modes.easy, idle = m.idle }
  edit("= m.modes.easy, m.idle", "= m.modes.hard, m.run")
  same({ held.easy.hp, held.idle(), m.mode == m.modes.hard, m.act() }, { 1, "idle", true, "run" })
end)

case("another file's tables and events are never merged", function()
  local project = projects.start {
    ["a.lua"] = 'local E = require("worldhost").Event return { x = { 1 }, y = { 2 }, e = E:new(), f = E:new() }',
    ["b.lua"] = 'local a = require "a" return { t = a.x, event = a.e }',
  }
  local b, a = require "b", require "a"
  project:edit("b.lua", "a.x", "a.y", "a.e", "a.f")
  same({ a.x, b.t == a.y, b.event == a.f, a.e ~= a.f }, { { 1 }, true, true, true })
end)

case("tables and functions that are keys keep their entries", function()
  local m, edit = module_of [[
    local m = { RED = {}, paint = function() return 1 end }
    m.by_color = { [m.RED] = { uses = 0, price = 1 } }
    return m]]
  local entry, set = m.by_color[m.RED], { [m.paint] = m.paint }
  entry.uses = 4
  edit("price = 1", "price = 2", "return 1", "return 2")
  same({ m.by_color[m.RED] == entry, entry, set[m.paint]() }, { true, { uses = 4, price = 2 }, 2 })
  equal(next(set, m.paint), nil)
end)

case("objects, coroutines, userdata and events stay, also for new code", function()
  local m, edit = module_of [[
    local wh = require "worldhost"
    local m = { object = wh.Object:new(), thread = coroutine.create(print), event = wh.Event:new() }
    m.next = coroutine.wrap(function() for i = 1, 9 do coroutine.yield(i) end end)
    return m]]
  local before = { m.object, m.thread, m.event, m.next() + 1 }
  edit("return m", "local event = m.event m.all = { m.object, m.thread } function m.get() return event end return m")
  same({ m.object, m.thread, m.event, m.next() }, before)
  same({ m.all[1], m.all[2], m.get(), 2 }, before)
end)

case("what the game drops is collected, although the file gave it", function()
  local m, edit = module_of 'return { big = {}, object = require("worldhost").Object:new() }'
  local is_table_gone, is_object_gone = expect.watch(m.big), expect.watch(m.object)
  m.big, m.object = nil, nil
  assert(is_table_gone() and is_object_gone())
  edit("return", "-- a comment\nreturn")
  same(m, {})
end)

-- ---- Functions and locals ----

case("locals of one name in two scopes, and those of a factory, stay apart", function()
  local m, edit = module_of [[
    local function counter(n) return function() n = n + 1 return n end end
    local m = { a = counter(0), b = counter(100) }
    do local n = 10 function m.c() n = n + 1 return n end end
    return m]]
  same({ m.a(), m.a(), m.b(), m.c() }, { 1, 2, 101, 11 })
  edit("counter(100)", "counter(200)")
  same({ m.a(), m.b(), m.c() }, { 3, 201, 12 })
end)

case("a function is replaced in a closure, a wait, a coroutine and a binding with args", function()
  local speak, edit, project = module_of 'return function() require "note" "old" end'
  local game, event = project.game, wh.Event:new()
  local resume = coroutine.wrap(function(held, ...)
    coroutine.yield()
    held();
    (...)()
  end)
  local unstarted = coroutine.wrap(speak)
  resume(speak, speak)
  game:start_task(function(self, held)
    self:delay(1)
    held()
  end, speak)
  event:bind(game, speak, { args = { 1 } })
  edit("old", "new")
  resume()
  unstarted()
  game:advance(1)
  event:broadcast()
  event:unbind(game, (require "m"))
  same({ notes(), event:count() }, { "new new new new new", 0 })
end)

case("a function is replaced at the end of a chain of any length", function()
  local m, edit = module_of "return { get = function() return 1 end }"
  local last = { get = m.get }
  local chain = { last }
  local is_kept = setmetatable({ last }, { __mode = "v" })
  last = nil -- luacheck: ignore
  for _ = 1, 100000 do
    chain = { chain }
  end
  edit("return 1", "return 2")
  equal(is_kept[1].get(), 2)
end)

case("a module that sets package.loaded or globals, and returns nothing, reloads", function()
  local m, edit = module_of [[
    local m = package.loaded[...] or {}
    package.loaded[...] = m
    local calls = 0
    function m.call() calls = calls + 1 return calls end
    Total, Gone = 0, 1
    function Add() Total = Total + 1 end]]
  local held = { m.call(), _G.Add }
  _G.Add()
  edit("Total + 1", "Total + 10", "Total, Gone = 0, 1", "Total = 0")
  held[2]()
  same({ require "m" == m, m.call(), _G.Total, _G.Gone }, { true, 2, 11 })
end)

local CLASS_LIBRARY = [[
  return function(parent)
    local methods = setmetatable({}, parent and parent.__instanceDict)
    methods.__index = methods
    local class = { __instanceDict = methods, subclasses = setmetatable({}, { __mode = "k" }) }
    if parent then parent.subclasses[class] = true end
    return setmetatable(class, {
      __index = methods,
      __newindex = function(_, key, value) methods[key] = value end,
      __call = function() return setmetatable({}, methods) end,
    })
  end]]

case("a class of another library stays one class, for its instances, its parent and its subclasses", function()
  local project = projects.start {
    ["class.lua"] = CLASS_LIBRARY,
    ["base.lua"] = 'local Base = require "class"() function Base:name() return "base" end return Base',
    ["sub.lua"] = 'local Sub = require "class"((require "base")) function Sub:hp() return 1 end return Sub',
  }
  local Sub, Base = require "sub", require "base"
  local old = Sub()
  project:edit("sub.lua", "return 1", "return 2")
  project:edit("base.lua", '"base" end', '"new" end')
  same({ old:hp(), old:name(), getmetatable(Sub()) == getmetatable(old) }, { 2, "new", true })
  same({ next(Base.subclasses), next(Base.subclasses, Sub) }, { Sub })
end)

-- ---- Other files' members ----

for style, start in pairs {
  ["a class"] = 'require("worldhost").Object:extend("A")',
  ["a module"] = "{}",
  ["another library's class"] = 'require "class"()',
} do
  case("a file that wraps a member of " .. style .. " wraps it once, and both files reload", function()
    local project = projects.start {
      ["class.lua"] = CLASS_LIBRARY,
      ["a.lua"] = "local A = " .. start .. ' A.limit = 10 function A.greet() return "a1" end return A',
      ["b.lua"] = 'local A = require "a"\nlocal old = A.greet\nA.limit = A.limit + 1\n'
        .. 'function A.greet() return old() .. "b1" end',
      ["c.lua"] = 'local A = require "a"\nlocal old = A.greet\nA.greet = function() return old() .. "c" end',
    }
    require "b"
    require "c"
    local A = require "a"
    project:edit("b.lua", "b1", "b2")
    project:edit("a.lua", "a1", "a2")
    project:edit("b.lua", "b2", "b3")
    same({ A.greet(), A.limit }, { "a2b3c", 11 })
    project:edit("b.lua", "A.limit = A.limit + 1", "", 'function A.greet() return old() .. "b3" end', "")
    same({ A.greet(), A.limit }, { "a2c", 10 })
  end)
end

case("what a file's calls did once is not taken for its own", function()
  local project = projects.start {
    ["a.lua"] = "local a, done = {} function a.init() if not done then done, a.data = true, {} end end return a",
    ["b.lua"] = 'local a = require "a"\na.init()\na.mine = 1',
  }
  require "b"
  project:edit("b.lua", "mine = 1", "mine = 2")
  same({ require("a").data, require("a").mine }, { {}, 2 })
end)

-- ---- Classes ----

case("a counter on a base class, and edits of inherited defaults, reload", function()
  local m, edit, project = module_of [[
    local Base = require("worldhost").Actor:extend("Base")
    Base.defaults = { hp = 1, mp = 1 }
    local Sub = Base:extend("Sub")
    Base.count, Base.step = 0, 1
    Sub.defaults.hp = 50
    Sub.defaults.xp = 50
    function Base:on_create() Base.count = Base.count + Base.step end
    return { Sub = Sub }]]
  local old = project.game:spawn_actor(m.Sub)
  m.Sub.defaults.mp = 7
  edit("= 0, 1", "= 0, 10", "hp = 50", "hp = 60", "Sub.defaults.xp = 50", "")
  local new = project.game:spawn_actor(m.Sub)
  same({ old.count, old.hp, new.hp, new.mp, new.xp }, { 11, 50, 60, 7 })
end)

case("a class that another file's function makes, and its metamethods, reload", function()
  local project = projects.start {
    ["make.lua"] = 'return function(name) return require("worldhost").Actor:extend(name) end',
    ["m.lua"] = 'local C = require "make" "C" function C.__len() return 1 end return C',
  }
  local actor = project.game:spawn_actor((require "m"))
  project:edit("m.lua", "function C.__len() return 1", "function C.__call() return 2")
  same({ #actor, actor() }, { 0, 2 })
end)

case("a changed scope or depends_on is a warning, and an unchanged one is not", function()
  local project = projects.start {
    ["managers/a.lua"] = 'local A = require("worldhost").Manager:extend("A") A.depends_on = {} return A',
  }
  local function warnings_of(...)
    local changes = { ... }
    return select(2, expect.output_of(function() project:edit("managers/a.lua", table.unpack(changes)) end))
  end
  equal(warnings_of("return", " return"), "")
  expect.holds(warnings_of("{}", '{ "B" }'), "A.depends_on", "restart")
  expect.holds(warnings_of("return", 'A.scope = "world" return'), "A.scope", "restart")
end)

case("a registered value stays the live one, and takes the edit", function()
  package.loaded.hooks = {}
  local m, edit, project = module_of [[
    local wh = require "worldhost"
    local Point = wh.register("Point", { __index = { size = 1 } })
    table.insert(require "hooks", wh.register("hook", function() return 1 end))
    return { new = function() return setmetatable({}, Point) end }]]
  edit("size = 1", "size = 2", "return 1", "return 2")
  equal(require("hooks")[1](), 2)
  assert(project.game:save_game_to_slot("slot", { m.new() }))
  equal(project.game:load_game_from_slot("slot")[1].size, 2)
end)

-- ---- Failure ----

case("a failure takes back members, globals and required files, and the next edit is complete", function()
  local project = projects.start {
    ["a.lua"] = "return { x = 1 }",
    ["late.lua"] = "return {}",
    ["m.lua"] = 'local a = require "a"\na.x = a.x + 1\nreturn { n = 1 }',
  }
  local m, a = require "m", require "a"
  a.x = 7
  local failure = 'Global = 1\na.y = 1\nrequire "late" error "boom" return { n = 2'
  expect.holds(select(2, project:try_edit("m.lua", "return { n = 1", failure)), "boom")
  same({ a, m, _G.Global, package.loaded.late, require "m" == m }, { { x = 7 }, { n = 1 }, nil, nil, true })
  project:edit("m.lua", 'error "boom"', "")
  same({ a, m }, { { x = 7, y = 1 }, { n = 2 } })
end)

-- ---- Files with no image ----

for size, count in pairs { ["much data"] = 4000, ["a large text"] = 12000 } do
  case("a module with " .. size .. " reloads as any other, also once it has been sorted", function()
    local rows = {}
    for i = 1, count do
      rows[i] = ("{ id = %d, price = %d },"):format(i, i)
    end
    local m, edit = module_of(([[
      local sold = 0
      local m = { rows = { %s } }
      function m.sell(row) sold, row.stock = sold + 1, 0 return sold end
      return m]]):format(table.concat(rows, "\n")))
    local fifth, held = m.rows[5], { m.sell }
    m.sell(m.rows[count // 2])
    table.sort(m.rows, function(a, b) return a.id > b.id end)
    edit("id = 5, price = 5", "id = 5, price = 50", "sold + 1", "sold + 10")
    same({ fifth.price, m.rows[5].price, m.rows[1].id, held[1] {} }, { 50, count - 4, count, 11 })
  end)
end

case("a module that Lua's own searcher loaded keeps its tables and takes the new functions", function()
  local project = projects.write { ["own.lua"] = "local m = { all = {} } function m.get() return 1, m end return m" }
  package.path = project.root .. "/?.lua;" .. package.path
  local m = require "own"
  m.all.mine = true
  project:edit("own.lua", "return 1", "return 2")
  same({ m.all, m.get() }, { { mine = true }, 2, m })
end)

-- ---- Settings ----

local function settings_project(options)
  local function manager(name)
    return ([[local C = require("worldhost").Manager:extend(%q)
      C.config = { a = 0, b = 0, c = 0, d = 0, e = 0 }
      function C:on_reload() require "note"(self.class_name) end
      return C]]):format(name)
  end
  local project = projects.start({
    ["managers/one.lua"] = manager "One",
    ["managers/two.lua"] = manager "Two",
    ["config/x.ini"] = "[One]\na = 1\nb = 1\nc = 1\nd = 1\ne = 1\n[Two]\na = 1\n",
  }, options)
  return project, project.game:get_manager("One")
end

case("an INI file reloads below the script, the player and the overrides", function()
  local project, one = settings_project { config = { One = { d = 7 } } }
  one.config.c = 6
  assert(one:save_config())
  one.config.b = 5
  project:edit("config/x.ini", "a = 1\nb = 1\nc = 1\nd = 1\ne = 1", "a = 2\nb = 2\nc = 2\nd = 2")
  same({ one.config, notes() }, { { a = 2, b = 5, c = 6, d = 7, e = 0 }, "One" })
  project:edit("config/x.ini", "a = 2", "a = 2 ; a comment")
  equal(notes(), "")
end)

case("a bad INI file changes nothing", function()
  local project, one = settings_project()
  expect.holds(select(2, project:try_edit("config/x.ini", "a = 1", "a = 2", "b = 1", "b = x")), "x.ini:3")
  same({ one.config.a, notes() }, { 1, "" })
  project:edit("config/x.ini", "b = x", "b = 1")
  equal(one.config.a, 2)
  expect.holds(select(2, wh.reload(project.root .. "/none.ini")), "cannot read")
end)
