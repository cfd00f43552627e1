-- Dependencies, lookups and scopes.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

local Noted = wh.Manager:extend("Noted")
function Noted:on_init() note(self.class_name) end
function Noted:on_shutdown() note("-" .. self.class_name) end

local function manager(name, depends_on, members)
  local Class = class(Noted, name, members)
  Class.depends_on = depends_on
  return Class
end

case("dependencies come first, and a missing class is added", function()
  local Z = manager "Z"
  local game = expect.game { managers = { manager("A", { "B", Z, "./managers/z.lua" }), manager "B" } }
  equal(notes(), "B Z A")
  equal(game:get_managers()[2]:get_class(), Z)
  game:shutdown()
  equal(notes(), "-A -Z -B")
end)

case("a subclass satisfies a class or a name, but not its own need", function()
  local Bank = manager "Bank"
  local game = expect.game { managers = { manager("A", { Bank, "Bank" }), Bank:extend("Fake") } }
  equal(notes(), "Fake A")
  equal(game:get_manager(Bank), game:get_manager("Fake"))
  expect.game { managers = { class(Bank, "Branch", { depends_on = { Bank } }) } }
  equal(notes(), "Bank Branch")
end)

case("a missing, circular or malformed dependency starts nothing", function()
  local function start(...)
    local managers = { ... }
    return function() expect.game { managers = managers } end
  end
  raises(start(manager "Fine", manager("A", { "Gone" })), "A depends on Gone", "Fine, A")
  raises(start(manager("A", { "B" }), manager("B", { "A" })), "cycle", "A -> B -> A")
  raises(start(manager("A", { "Noted" }), manager "B"), "several")
  raises(start(manager("A", { 1 })), "A.depends_on", "item 1")
  raises(start(manager("A", nil, { scope = "level" })), "scope must be")
  raises(start(manager("A", { "W" }), manager("W", nil, { scope = "world" })), "cannot depend on W")
  raises(start(manager "A", manager "A"), "two managers are named A", "expect.lua")
  equal(notes(), "")
end)

case("get_manager initializes one whose turn has not come", function()
  local A = manager("A", nil, {
    on_init = function(self)
      self:get_manager("C")
      note "A"
    end,
  })
  local game = expect.game { managers = { A, manager "B", manager "C" } }
  equal(notes(), "C A B")
  game:shutdown()
  equal(notes(), "-B -A -C")
end)

case("managers that get each other are a cycle", function()
  local function getter(name, other)
    return manager(name, nil, {
      on_init = function(self)
        self:get_manager(name)
        self:get_manager(other)
      end,
    })
  end
  raises(function() expect.game { managers = { getter("A", "B"), getter("B", "A") } } end, "A -> B -> A")
  raises(function() expect.game { managers = { getter("B", "A"), manager("A", { "B" }) } } end, "B -> A -> B")
end)

case("a failure that a lookup catches still stops the start", function()
  local A = manager("A", nil, { on_init = function(self) pcall(self.get_manager, self, "B") end })
  local B = manager("B", nil, { on_init = function() error "boom" end })
  raises(function() expect.game { managers = { A, B } } end, "boom")
  equal(#wh.engine:get_world_contexts(), 0)
end)

case("no match, or several, lists what there is", function()
  local A = manager "A"
  local game = expect.game { managers = { A:extend("Sub"), A, manager "B" } }
  equal(game:get_manager(A):get_class(), A)
  equal(game:find_manager("Nope"), nil)
  raises(function() game:get_manager("Nope") end, "no manager Nope", "Sub, A, B")
  raises(function() game:find_manager(Noted) end, "several", "Sub, A, B")
  raises(function() game:get_manager(wh.Actor) end, "wh.Manager")
end)

case("add_manager waits for the start, and afterwards starts at once", function()
  local game = wh.GameInstance:new()
  local early = game:add_manager(manager "Early")
  same({ notes(), early:get_outer(), early:get_owner() }, { "", game, game })
  game:initialize_standalone()
  function Noted:on_start() note("start" .. self.class_name) end
  local Late = manager("Late", { manager "Needed" })
  equal(game:add_manager(Late), game:add_manager(Late))
  equal(notes(), "Early Needed Late startNeeded startLate")
end)

case("a late manager that fails is not left in the game", function()
  local game = expect.game()
  raises(function() game:add_manager(manager("A", { "Gone" })) end, "Gone")
  raises(function()
    game:add_manager(manager("A", nil, { on_init = function() error "boom" end }))
  end, "boom")
  same(game:get_managers(), {})
  game:add_manager(manager "A"):destroy()
  equal(game:find_manager("A"), nil)
  equal(game:add_manager(manager "A"):is_valid(), true)
  equal(notes(), "A -A A")
end)

case("a world-scoped manager is made for each world", function()
  local Scoped = manager("Scoped", { "Lasting" }, { scope = "world" })
  local game = expect.game { managers = { Scoped, manager "Lasting" } }
  local first = game:get_manager(Scoped)
  equal(first:get_owner(), game:get_world())
  game:open_level(wh.World:extend("Next"))
  game:step()
  equal(notes(), "Lasting Scoped -Scoped Scoped")
  same({ first:is_valid(), game:get_manager(Scoped):get_world():get_name() }, { false, "Next" })
end)

case("lookups try the world's managers first", function()
  local Base = manager "Base"
  local game = expect.game { managers = { Base, class(Base, "Local", { scope = "world" }) } }
  equal(game:get_manager(Base).class_name, "Local")
  game:get_manager(Base):destroy()
  equal(game:get_manager(Base).class_name, "Base")
end)

case("a world-scoped manager that fails during travel spares the level", function()
  local Fragile = manager(
    "Fragile",
    nil,
    { scope = "world", on_init = function(self) assert(self:get_current_level_name() ~= "Next", "boom") end }
  )
  local game = expect.game { managers = { Fragile, manager("Needy", { Fragile }, { scope = "world" }) } }
  game:open_level(class(wh.World, "Next", { on_begin_play = function() note "begun" end }))
  raises(function() game:step() end, "boom", "Needy_1 depends on Fragile")
  expect.holds(notes(), "begun")
  same(game:get_managers(), {})
end)

case("only keeps the named managers and what they need", function()
  local managers = { manager("A", { "B" }), manager "B", manager("C", { "Gone" }) }
  expect.game { managers = managers, only = { "A" } }
  equal(notes(), "B A")
  raises(function() expect.game { managers = managers, only = { "D" } } end, "D names no manager", "A, B, C")
end)

case("replace stands a fake in, also for a name alone", function()
  local Bank = manager "Bank"
  local game = expect.game {
    managers = { manager("A", { Bank, "Mail" }) },
    replace = { Bank = manager "FakeBank", Mail = manager "FakeMail" },
  }
  equal(notes(), "FakeBank FakeMail A")
  equal(game:get_manager(Bank), game:get_manager("FakeBank"))
  raises(function() expect.game { replace = { Bank = Bank } } end, "replace names Bank")
end)

case("a manager made by hand ticks in the game that it first resolved to", function()
  local first, second = expect.game(), expect.game()
  local ticker = class(wh.Manager, "Ticker", { on_tick = function() note "tick" end }):new()
  ticker:initialize(second)
  ticker:initialize(first)
  first:step()
  equal(notes(), "")
  second:step()
  second:shutdown()
  same({ notes(), ticker:is_valid() }, { "tick", true })
end)
