-- save_managers and load_managers.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()
local files = require "files"

local folder

-- Every game of a case saves into one folder. Returns the game, and then its managers.
local function start(managers, options)
  folder = folder or files.scratch()
  options = options or {}
  options.save_dir, options.managers = folder, managers
  local game = expect.game(options)
  return game, table.unpack(game:get_managers())
end

local function saver(name, defaults, members)
  local saved = {}
  for field in pairs(defaults) do
    saved[#saved + 1] = field
  end
  local Saver = class(wh.Manager, name, members)
  Saver.defaults, Saver.saved = defaults, Saver.saved or saved
  Saver.on_loaded = function() note(name) end
  return Saver
end

local function loader()
  return class(wh.Manager, "Loader", { on_init = function(self) self:load_managers("slot") end })
end

local function warnings_of(action, ...)
  local arguments = { ... }
  return (select(2, expect.output_of(function() action(table.unpack(arguments)) end)))
end

local function load_quietly(game) equal(warnings_of(game.load_managers, game, "slot"), "") end

case("managers' fields are saved and loaded, and absent managers keep theirs", function()
  local Bank, Quests = saver("Bank", { gold = 1 }), saver("Quests", { done = { "a" } })
  local game, bank, quests = start { Bank, Quests, wh.Manager:extend("Plain") }
  equal(game:load_managers("slot"), false)
  quests.done, bank.gold = { "b" }, 2
  assert(game:save_managers("slot"))
  game, bank = start({ Bank, Quests }, { only = { "Bank" } })
  load_quietly(game)
  for gold = 4, 5 do
    bank.gold = gold
    assert(game:save_managers("slot"))
  end
  game, bank, quests = start { saver("Bank", { gold = 0, gems = 7 }), Quests }
  equal(game:load_managers("slot"), true)
  same({ bank.gold, bank.gems, quests.done, notes() }, { 5, 7, { "b" }, "Bank Bank Quests" })
end)

case("the game's fields and its parents' are saved too, and nil stays nil", function()
  local Campaign = class(wh.GameInstance, "Campaign", { saved = { "day" } })
  local Satchel = class(saver("Purse", { gold = 1 }), "Satchel", { saved = { "potion" } })
  local game, satchel = start({ Satchel }, { class = class(Campaign, "Long", { saved = { "act" } }) })
  game.day, game.act = 3, false
  assert(game:save_managers("slot"))
  game.day, game.act, satchel.gold, satchel.potion = 0, 0, 0, "full"
  load_quietly(game)
  same({ game.day, game.act, satchel.gold, satchel.potion }, { 3, false, 1 })
  same(game:load_game_from_slot("slot"), { Long = { day = 3, act = false }, Satchel = { gold = 1 } })
end)

case("what an absent manager has stays whole, also what this process cannot name", function()
  local game, bank = start { saver("Bank", { gold = 0, vault = false }) }
  files.write(
    folder .. "/slot.json",
    [[{"format": "worldhost-save", "version": 2, "data": {
      "Bank": {"vault": {"$id": 2, "$value": [{"$ref": 2}, 0.1]}, "gold": {"$id": 1, "$value": ["stale"]}},
      "Mod": {"item": {"$meta": "Lost", "$table": {
        "by": {"$pairs": [{"$class": "X"}, {"$ref": 2}]}, "f": {"$registered": "f"}
      }}}
    }, "managers": {"Mod": {"version": 4}}}]]
  )
  expect.holds(warnings_of(game.load_managers, game, "slot"), "Mod")
  bank.gold = { {} }
  bank.vault = bank.gold
  assert(game:save_managers("slot"))
  expect.lacks(files.read(folder .. "/slot.json"), "stale")
  local Lost, X = wh.register("Lost", {}), wh.Object:extend("X")
  local mod
  wh.register("f", print)
  game, bank, mod = start { bank:get_class(), saver("Mod", { item = 0 }, { save_version = 4 }) }
  load_quietly(game)
  local vault = mod.item.by[X]
  assert(getmetatable(mod.item) == Lost and mod.item.f == print and vault[1] == vault and vault[2] == 0.1)
  equal(bank.vault, bank.gold)
end)

case("a build that lists fewer fields keeps the others, and warns once of each", function()
  local New = saver("Bank", { gold = 1, gems = 2 }, { saved = { "gold", "gems", "curse" } })
  assert(start { New }:save_managers("slot"))
  local game, bank = start { saver("Bank", { gold = 0 }) }
  equal(select(2, warnings_of(game.load_managers, game, "slot"):gsub("Bank%.%a+", "")), 1)
  bank.gold = nil
  assert(game:save_managers("slot"))
  game, bank = start { New }
  bank.gems, bank.curse = 0, "poison"
  load_quietly(game)
  same({ bank.gems, bank.gold, bank.curse }, { 2 })
end)

case("a start that fails costs nobody their data", function()
  local Bank, Later = saver("Bank", { gold = 0 }), saver("Later", { stars = 0 })
  local game = start()
  game:save_game_to_slot("slot", { Bank = { gold = 9 }, Later = { stars = 3 } })
  function Bank:on_shutdown() note(self:save_managers("slot")) end
  function Later:on_init() error "boom" end
  expect.holds(warnings_of(raises, function() start { Bank, Later } end, "boom"), "without having started")
  expect.holds(notes(), "nil:cannot save")
  same(game:load_game_from_slot("slot"), { Bank = { gold = 9 }, Later = { stars = 3 } })
end)

case("a manager that comes after the load gets its fields after on_init, and shares tables", function()
  local First, Bank, Late = saver("First", { a = 0 }), saver("Bank", { b = 0 }), saver("Late", { c = 0 })
  local game, first, bank, late = start { First, Bank, Late }
  first.a = { 1 }
  bank.b, late.c = first.a, first.a
  assert(game:save_managers("slot"))
  function Bank:on_init()
    note("init", self.b)
    self.b = 5
    assert(self:save_managers("slot"))
    same(self:load_game_from_slot("slot").Bank, { b = { 1 } })
  end
  expect.holds(warnings_of(function() game = start { First, loader(), Bank } end), "Late")
  late = game:add_manager(Late)
  equal(notes(), "First init:0 Bank Late")
  same(late.c, { 1 })
  assert(game:get_manager(First).a == late.c and game:get_manager(Bank).b == late.c)
end)

case("a manager that an on_loaded brings up is loaded once", function()
  local Bank, First = saver("Bank", { gold = 0 }), wh.Manager:extend("First")
  start():save_game_to_slot("slot", { Bank = { gold = 9 } })
  function First:on_loaded() note(self:get_manager(Bank).gold) end
  start { First, loader(), Bank }
  equal(notes(), "Bank 9")
end)

case("a save in the first on_loaded has every manager", function()
  local A = saver("A", { x = 1 })
  local game = start { A, saver("B", { y = 2 }) }
  function A:on_loaded() assert(self:save_managers("copy")) end
  assert(game:save_managers("slot") and game:load_managers("slot"))
  same(game:load_game_from_slot("copy"), { A = { x = 1 }, B = { y = 2 } })
end)

case("random streams go on from the save, whether or not they had begun", function()
  local managers = { wh.Manager:extend("Loot"), wh.Manager:extend("Unused") }
  local function rolls(...)
    local drawn = {}
    for i, object in ipairs { ... } do
      drawn[i] = object:random(1 << 40)
    end
    return drawn
  end
  local game, loot, unused = start(managers)
  rolls(game, loot)
  assert(game:save_managers("slot"))
  local expected = rolls(game, loot, unused)
  load_quietly(game)
  same(rolls(game, loot, unused), expected)
  same(rolls(start { loader(), table.unpack(managers) })[3], expected[2])
  same(game:load_game_from_slot("slot"), {})
end)

local function save_old_bank()
  local game = start { saver("A", { x = 1 }), saver("Bank", { coins = 5 }, { saved = { "coins", "debt", "loan" } }) }
  assert(game:save_managers("slot"))
end

case("on_migrate edits an older save, under a former name too", function()
  save_old_bank()
  local Treasury = saver("Treasury", { gold = 0, debt = 1, loan = 1, gems = 1 }, { save_version = 3 })
  Treasury.former_names = { "Older", "Bank" }
  local game, a, treasury = start { saver("A", { x = 0 }), Treasury }
  function Treasury:on_migrate(data, from)
    note(from, self.gold, a.x, data.debt)
    data.gold, data.debt, data.coins = data.coins, 7, nil
  end
  load_quietly(game)
  same({ treasury.gold, treasury.debt, treasury.loan, treasury.gems }, { 5, 7, nil, 1 })
  assert(game:save_managers("slot"))
  load_quietly(game)
  equal(notes(), "1:0:0:nil A Treasury A Treasury")
end)

case("a migration that cannot be done fails the load, and the next save keeps the file", function()
  for words, members in pairs {
    ["no on_migrate"] = {},
    ["boom"] = { on_migrate = function() error "boom" end },
    ["cannot wait"] = { on_migrate = function(self) self:delay(1) end },
  } do
    folder, members.save_version = nil, 2
    save_old_bank()
    local old = files.read(folder .. "/slot.json")
    local game, a, bank = start { saver("A", { x = 0 }), saver("Bank", { coins = 0 }, members) }
    raises(function() game:load_managers("slot") end, words)
    same({ a.x, bank.coins, notes() }, { 0, 0, "" })
    assert(game:save_managers("slot"))
    equal(files.read(folder .. "/slot.json.unreadable-1"), old)
    raises(function() start { saver("Bank", { coins = 0 }) }:load_managers("slot") end, "version 2", "newer")
  end
end)

case("a latecomer whose migration fails does not start, and the slot keeps its data", function()
  save_old_bank()
  local game = start { saver("A", { x = 0 }) }
  warnings_of(game.load_managers, game, "slot")
  raises(function() game:add_manager(saver("Bank", { coins = 0 }, { save_version = 2 })) end, "no on_migrate")
  equal(game:find_manager("Bank"), nil)
  assert(game:save_managers("slot"))
  same(game:load_game_from_slot("slot").Bank, { coins = 5 })
end)

case("`saved` where save_managers does not reach is an error", function()
  local game = start()
  raises(function() saver("Hand", { x = 1 }):new(game) end, "Hand", "checkpoint")
  raises(function() start { saver("Doors", { x = 1 }, { scope = "world" }) }:save_managers("slot") end, "checkpoint")
end)

case("faults in saved fields change nothing", function()
  local game, a, b = start { saver("A", { x = 1 }), saver("B", { y = 1 }) }
  game:save_game_to_slot("list", { 1 })
  expect.holds(warnings_of(game.save_managers, game, "list"), "holds a list")
  game:save_game_to_slot("odd", { A = { x = 2 }, B = 3 })
  raises(function() game:load_managers("odd") end, "B is not a table")
  equal(a.x, 1)
  b.y = { print }
  raises(function() game:save_managers("slot") end, "save B.y[1]")
  b.y = nil
  assert(game:save_managers("odd"))
  same(game:load_game_from_slot("odd"), { A = { x = 1 }, B = {} })
  a:get_class().save_version = 1.5
  raises(function() game:save_managers("slot") end, "A.save_version")
  a:get_class().save_version = nil
  raises(function()
    a:get_class().saved = { 1 }
    game:save_managers("slot")
  end, "A.saved")
end)
