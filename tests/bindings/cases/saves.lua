-- Save slots, and managers' saved fields.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()
local files = require "files"

local function on_disk(options)
  options = options or {}
  options.save_dir = options.save_dir or files.scratch()
  return expect.game(options), options.save_dir
end

local function assert_exact(actual, expected)
  equal(math.type(actual) or type(actual), math.type(expected) or type(expected))
  if type(expected) == "table" then
    for key, value in pairs(expected) do
      assert_exact(actual[key], value)
    end
    for key in pairs(actual) do
      assert(expected[key] ~= nil)
    end
  elseif math.type(expected) == "float" then
    equal(("%a"):format(actual), ("%a"):format(expected))
  else
    equal(actual, expected)
  end
end

local AWKWARD = {
  true,
  false,
  0,
  -0.0,
  1.0,
  0.1,
  1 / 3,
  5e-324,
  1.7976931348623157e308,
  math.huge,
  -math.huge,
  0 / 0,
  -(0 / 0),
  math.maxinteger,
  math.mininteger,
  "",
  "a\0b",
  "\xff\xfe",
  "存档",
  "$",
  "$1",
  "$$",
  "$float",
  "$bytes",
  "$x00",
  "1",
}

local function random_value(depth)
  local choice = math.random(depth > 0 and 7 or 4)
  if choice == 1 then return AWKWARD[math.random(#AWKWARD)] end
  if choice == 2 then return math.random(0) >> math.random(0, 63) end
  if choice == 3 then return (math.random() - 0.5) * 10.0 ^ math.random(-300, 300) end
  if choice == 4 then return string.pack("i8", math.random(0)):sub(1, math.random(0, 8)) end
  local result = {}
  for i = 1, math.random(0, 5) do
    local key = choice == 5 and i or random_value(0)
    if type(key) == "string" or math.type(key) == "integer" then result[key] = random_value(depth - 1) end
  end
  return result
end

case("random values come back exactly", function()
  math.randomseed(20270104)
  local game = expect.game()
  for _ = 1, 1000 do
    local data = { random_value(4), { ["$float"] = "inf" }, [0] = { ["$bytes"] = "00" } }
    assert(game:save_game_to_slot("slot", data))
    assert_exact(game:load_game_from_slot("slot"), data)
  end
end)

case("ordinary data looks ordinary in the file", function()
  local game, folder = on_disk()
  game:save_game_to_slot("a", { volume = 0.8, name = "Zoë", items = { 1 } })
  equal(
    files.read(folder .. "/a.json"),
    '{"format": "worldhost-save", "version": 1, "data": {\n'
      .. '  "items": [\n    1\n  ],\n  "name": "Zoë",\n  "volume": 0.8\n}}'
  )
end)

case("the files that version 1 wrote still open", function()
  local Player = class(wh.Manager, "Player", { config = { volume = 0.8, language = "en" }, saved = { "gold" } })
  local game = on_disk { save_dir = expect.source_dir .. "/tests/store/fixtures/v1", managers = { Player } }
  assert_exact(game:load_game_from_slot("values"), { AWKWARD, keys = { [-1] = 1, ["$"] = 2, ["\0"] = 3 }, empty = {} })
  assert(game:load_managers("managers"))
  same({ game:get_manager(Player).gold, game:get_manager(Player).config }, { 12, { volume = 0.5, language = "fr" } })
end)

case("slots can be asked for, listed and deleted, on disk and in memory", function()
  for _, game in ipairs { expect.game(), (on_disk { save_dir = files.scratch() .. "/new/存档" }) } do
    same({ game:get_save_slots(), game:load_game_from_slot("a") }, { {} })
    for _, slot in ipairs { "存档 1", "a.b", "#1", "a" } do
      assert(game:save_game_to_slot(slot, { slot }))
    end
    same({ game:delete_game_in_slot("a.b"), game:delete_game_in_slot("a.b") }, { true, false })
    same({ game:does_save_game_exist("a"), game:does_save_game_exist("a.b") }, { true, false })
    same(game:get_save_slots(), { "#1", "a", "存档 1" })
    same(game:load_game_from_slot("存档 1"), { "存档 1" })
  end
  equal(expect.game():does_save_game_exist("a"), false)
end)

case("a slot's name cannot leave the folder", function()
  local game = expect.game()
  for _, slot in ipairs { "../x", "/etc/x", "", "a\0b", "..", "a\\b", "\xff", ("x"):rep(201) } do
    raises(function() game:save_game_to_slot(slot, {}) end, "slot's name")
    raises(function() game:load_game_from_slot(slot) end, "slot's name")
  end
end)

case("what cannot be saved is an error with its path, and the old save stays", function()
  local game, loop = expect.game(), {}
  loop.next = { loop }
  game:save_game_to_slot("a", { "old" })
  for words, data in pairs {
    ["data.list[2]: it is a function"] = { list = { 1, print } },
    ["data.next[1]: it is a cycle"] = loop,
    ['data["1 a"]: it is the object GameInstance_0'] = { ["1 a"] = game },
    ["data.map: one of its keys is a number"] = { map = { [0.5] = 1 } },
    ["with a metatable"] = { setmetatable({}, {}) },
    ["must be a table"] = 1,
  } do
    raises(function() game:save_game_to_slot("a", data) end, words)
  end
  same(game:load_game_from_slot("a"), { "old" })
end)

case("whatever saves also loads, up to the limits", function()
  local game, deep, wide = expect.game(), { 0 / 0 }, { "x" }
  for _ = 2, 200 do
    deep = { deep }
  end
  assert(game:save_game_to_slot("a", deep))
  assert_exact(game:load_game_from_slot("a"), deep)
  raises(function() game:save_game_to_slot("a", { deep }) end, "200 deep")
  for _ = 1, 60 do
    wide = { wide, wide }
  end
  raises(function() game:save_game_to_slot("a", wide) end, "64 MiB")
  local saved, message = game:save_game_to_slot("a", { ("\1"):rep(12 << 20) })
  equal(saved, nil)
  expect.holds(message, "64 MiB")
end)

case("a save cut short at any byte is an error", function()
  local game, folder = on_disk()
  game:save_game_to_slot("a", { 1, "é", { x = 0 / 0 } })
  local whole = files.read(folder .. "/a.json")
  for length = 0, #whole - 1 do
    files.write(folder .. "/a.json", whole:sub(1, length))
    raises(function() game:load_game_from_slot("a") end, "a.json", "damaged")
  end
  files.write(folder .. "/a.json", "\u{feff}" .. whole:gsub("\n", "\r\n") .. "\r\n")
  equal(game:load_game_from_slot("a")[2], "é")
end)

case("an unreadable save is left, and moved aside by the next", function()
  local game, folder = on_disk()
  local HEAD = '{"format": "worldhost-save", "version": '
  for i, unreadable in ipairs {
    { HEAD .. '2, "data": {}}', "newer" },
    { "{}", "not a worldhost save" },
    { "\xff\xfe{\0}\0", "UTF-16" },
    { HEAD .. '1, "data": [null]}', "null" },
    { HEAD .. '1, "data": {"$01": 1}}', "key" },
    { HEAD .. '1, "data": 1}', "not a table" },
    { HEAD .. '1, "data": [{"$bytes": "f"}]}', "$bytes" },
    { HEAD .. '1, "data": [{"$float": "big"}]}', "$float" },
    { HEAD .. '1, "data": ' .. ("["):rep(201) .. ("]"):rep(201) .. "}", "deeper" },
  } do
    files.write(folder .. "/a.json", unreadable[1])
    raises(function() return game:load_game_from_slot("a") or {} end, unreadable[2])
    equal(files.read(folder .. "/a.json"), unreadable[1])
    assert(game:save_game_to_slot("a", { i }))
    assert(game:save_game_to_slot("a", { i }))
    equal(files.read(("%s/a.json.unreadable-%d"):format(folder, i)), unreadable[1])
  end
  same(game:get_save_slots(), { "a" })
end)

case("a folder that cannot be used gives nil and a message", function()
  local blocker = files.scratch { file = "" } .. "/file"
  local game = on_disk { save_dir = blocker }
  local saved, message = game:save_game_to_slot("a", {})
  equal(saved, nil)
  expect.holds(message, "a.json", "Not a directory")
  raises(function() game:get_save_slots() end, "Not a directory")
  game = on_disk { save_dir = files.scratch { ["a.json/inside"] = "" } }
  expect.holds(select(2, game:delete_game_in_slot("a")), "cannot delete")
end)

local function saver(name, defaults)
  local saved = {}
  for field in pairs(defaults) do
    saved[#saved + 1] = field
  end
  return class(wh.Manager, name, { defaults = defaults, saved = saved, on_loaded = function() note(name) end })
end

case("managers' fields are saved and loaded, and absent managers keep theirs", function()
  local Bank, Quests = saver("Bank", { gold = 1 }), saver("Quests", { done = { "a" } })
  local game, folder = on_disk { managers = { Bank, Quests, wh.Manager:extend("Plain") } }
  equal(game:load_managers("slot"), false)
  game:get_manager(Quests).done = { "b" }
  assert(game:save_managers("slot"))
  game = on_disk { save_dir = folder, managers = { Bank, Quests }, only = { "Bank" } }
  game:get_manager(Bank).gold = 5
  assert(game:save_managers("slot"))
  game = on_disk { save_dir = folder, managers = { saver("Bank", { gold = 0, gems = 7 }), Quests } }
  equal(game:load_managers("slot"), true)
  same(
    { game:get_manager("Bank").gold, game:get_manager("Bank").gems, game:get_manager(Quests).done, notes() },
    { 5, 7, { "b" }, "Bank Quests" }
  )
end)

case("a manager that fails to start, or never starts, costs nobody their data", function()
  local Bank, Later = saver("Bank", { gold = 0 }), saver("Later", { stars = 0 })
  local game, folder = on_disk()
  game:save_game_to_slot("slot", { Bank = { gold = 9 }, Later = { stars = 3 } })
  local Autosave = class(wh.Manager, "Autosave", { on_shutdown = function(self) self:save_managers("slot") end })
  function Bank:on_init() error "boom" end
  raises(function() on_disk { save_dir = folder, managers = { Autosave, Bank, Later } } end, "boom")
  same(game:load_game_from_slot("slot"), { Bank = { gold = 9 }, Later = { stars = 3 } })
end)

case("a manager loaded before its turn gets on_loaded after on_init", function()
  local game, folder = on_disk()
  game:save_game_to_slot("slot", { Bank = { gold = 9 } })
  local Bank = saver("Bank", { gold = 0 })
  function Bank:on_init() note("init", self.gold) end
  on_disk {
    save_dir = folder,
    managers = { class(wh.Manager, "Loader", { on_init = function(self) self:load_managers("slot") end }), Bank },
  }
  equal(notes(), "init:9 Bank")
end)

case("faults in saved fields change nothing", function()
  local game = expect.game { managers = { saver("A", { x = 1 }), saver("B", { y = 1 }) } }
  game:save_game_to_slot("list", { 1 })
  expect.holds(select(2, game:save_managers("list")), "holds a list")
  game:save_game_to_slot("odd", { A = { x = 2 }, B = 3 })
  raises(function() game:load_managers("odd") end, "B is not a table")
  equal(game:get_manager("A").x, 1)
  game:get_manager("B").y = { print }
  raises(function() game:save_managers("slot") end, "B.y[1]")
  game:get_manager("B").y = nil
  assert(game:save_managers("odd"))
  same(game:load_game_from_slot("odd"), { A = { x = 1 }, B = {} })
  game:get_manager("A"):get_class().saved = { 1 }
  raises(function() game:save_managers("slot") end, "A.saved")
end)
