-- Save slots, and the values that they hold.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local files = require "files"

local function on_disk(options)
  options = options or {}
  options.save_dir = options.save_dir or files.scratch()
  return expect.game(options), options.save_dir
end

-- The two are one graph: a table that is there twice in one is there twice in the other.
local function assert_exact(actual, expected, twins)
  twins = twins or {}
  equal(math.type(actual) or type(actual), math.type(expected) or type(expected))
  if type(expected) == "table" and not rawequal(actual, expected) then
    if twins[actual] or twins[expected] then return equal(twins[expected], actual) end
    twins[actual], twins[expected] = expected, actual
    equal(getmetatable(actual), getmetatable(expected))
    for key, value in pairs(expected) do
      assert_exact(rawget(actual, key), value, twins)
    end
    for key in pairs(actual) do
      assert(rawget(expected, key) ~= nil)
    end
  elseif math.type(expected) == "float" then
    equal(("%a"):format(actual), ("%a"):format(expected))
  else
    equal(actual, expected)
  end
end

local Point, Sword = wh.register("Point", {}), wh.Object:extend("Sword")
local NAMED = { Point, Sword, wh.register("print", print), wh.register("rang", wh.Event:new()) }
local HEAD = '{"format": "worldhost-save", "version": '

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

local function pick(list) return list[math.random(#list)] end

-- A chain, so that some tables lie deep, with edges to anywhere.
local function random_graph(size)
  local tables = {}
  for i = 1, size do
    tables[i] = setmetatable({}, math.random(5) == 1 and Point or nil)
  end
  for i, item in ipairs(tables) do
    item[math.random(2) == 1 and 1 or "next"] = tables[i + 1]
    for _ = 1, math.random(20) == 1 and 50 or math.random(0, 3) do
      local key = pick { #item + 1, "key" .. math.random(99), -math.random(99), "$ref", "$id", pick(NAMED) }
      if item[key] == nil then item[key] = pick { pick(tables), pick(NAMED), random_value(1) } end
    end
  end
  return tables[1]
end

case("random graphs come back with their shape, and save again as the same bytes", function()
  math.randomseed(2)
  local game, folder = on_disk()
  for _ = 1, 60 do
    local graph = random_graph(math.random(60))
    assert(game:save_game_to_slot("a", graph))
    local loaded = game:load_game_from_slot("a")
    assert_exact(loaded, graph)
    assert(game:save_game_to_slot("b", loaded))
    equal(files.read(folder .. "/b.json"), files.read(folder .. "/a.json"))
  end
end)

case("floats of every size come back exactly", function()
  math.randomseed(3)
  local game, floats = expect.game(), {}
  for power = -6, 17 do
    local bits = string.unpack("i8", string.pack("d", 10.0 ^ power))
    for step = -20, 20 do
      floats[#floats + 1] = string.unpack("d", string.pack("i8", bits + step))
    end
    for _ = 1, 300 do
      floats[#floats + 1] = math.random() * 10.0 ^ power
      floats[#floats + 1] = math.random(99999) * 10.0 ^ (power - 4)
    end
  end
  assert(game:save_game_to_slot("a", floats))
  assert_exact(game:load_game_from_slot("a"), floats)
end)

case("ordinary data looks ordinary in the file", function()
  local game, folder = on_disk()
  game:save_game_to_slot("a", { volume = 0.8, name = "Zoë", items = { 1 } })
  equal(
    files.read(folder .. "/a.json"),
    '{"format": "worldhost-save", "version": 2, "data": {\n'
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

case("the files that version 2 wrote still open", function()
  local Player = class(wh.Manager, "Player", { config = { volume = 0.8 }, saved = { "bag", "hand", "curse" } })
  Player.save_version = 3
  local game = on_disk { save_dir = expect.source_dir .. "/tests/store/fixtures/v2", managers = { Player } }
  local loop, deep = {}, {}
  loop.again = loop
  for _ = 1, 18 do
    deep = { deep }
  end
  assert_exact(
    game:load_game_from_slot("values"),
    { AWKWARD, loop = loop, deep = deep, named = NAMED, at = setmetatable({ x = 1 }, Point), by = { [Sword] = 1 } }
  )
  local player = game:get_manager(Player)
  player.curse = "poison"
  assert(game:load_managers("managers"))
  same({ player.bag, player.config.volume, player.curse }, { { { wear = 2 } }, 0.5 })
  equal(player:random(1000000), 870582)
  equal(player.hand, player.bag[1])
end)

case("a file that another tool has rewritten means the same", function()
  local game, folder = on_disk()
  files.write(
    folder .. "/a.json",
    [[{"shared":[{"$value":{"$table":{"x":1E2},"$meta":"Point"},"$id":7}],"version":2.0,
      "data":{"b":{"$ref":7},"a":"\u00E9\ud83d\ude00\/\u20ac","$1":{"$ref":7}},"format":"worldhost-save"}]]
  )
  local point = setmetatable({ x = 100.0 }, Point)
  assert_exact(game:load_game_from_slot("a"), { point, a = "é😀/€", b = point })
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
  local game, deep = expect.game(), { io.stdout }
  for _ = 1, 1000 do
    deep = { next = deep }
  end
  local Hidden = wh.Object:extend("Twin")
  local twins = { Hidden, load "return (...):extend 'Twin'"(wh.Object) }
  game:save_game_to_slot("a", { "old" })
  for words, data in pairs {
    ["data.list[2]: it is a function"] = { list = { 1, pcall } },
    [".next.next[1]: it is a userdata"] = deep,
    ["data[1]: another class is named Twin"] = twins,
    ['data["1 a"]: it is the object GameInstance_0'] = { ["1 a"] = game },
    ["data.map: one of its keys is a number"] = { map = { [0.5] = 1 } },
    ["a name with wh.register"] = { setmetatable({}, {}) },
    ["must be a table"] = 1,
  } do
    raises(function() game:save_game_to_slot("a", data) end, words)
  end
  same(game:load_game_from_slot("a"), { "old" })
end)

case("whatever saves also loads, up to the limit", function()
  local game, chain, wide = expect.game(), nil, { "x" }
  for i = 1, 100000 do
    chain = { i, chain }
  end
  assert(game:save_game_to_slot("a", chain))
  chain = game:load_game_from_slot("a")
  for i = 100000, 1, -1 do
    equal(chain[1], i)
    chain = chain[2]
  end
  for _ = 1, 60 do
    wide = { wide, wide }
  end
  assert(game:save_game_to_slot("a", wide))
  assert_exact(game:load_game_from_slot("a"), wide)
  local huge = { ("\1"):rep(12 << 20) }
  expect.output_of(function() expect.holds(select(2, game:save_game_to_slot("a", huge)), "64 MiB") end)
end)

case("a name is its file's, which may give it to another value", function()
  local game, Old, New = expect.game(), {}, {}
  equal(wh.register("Shape", Old), Old)
  assert(game:save_game_to_slot("a", { Old, setmetatable({}, Old) }))
  wh.register("Shape", New)
  local loaded = game:load_game_from_slot("a")
  assert(loaded[1] == New and getmetatable(loaded[2]) == New)
  raises(function() game:save_game_to_slot("b", { setmetatable({}, Old) }) end, "wh.register")
  raises(function() load "local wh = ... wh.register('Shape', {})"(wh) end, "already registered by", "saves.lua")
  raises(function() wh.register("five", 5) end, "a table, a function or an event")
  wh.register("Shape", print)
  raises(function() game:load_game_from_slot("a") end, "'Shape' is now no table")
end)

case("a reload keeps the value that is registered", function()
  local SOURCE = 'local wh = require "worldhost" wh.register("Tag", { %d }) return wh.Object:extend "Tagged"'
  local game, folder = on_disk()
  local path = files.scratch { ["tag.lua"] = SOURCE:format(1) } .. "/tag.lua"
  local Tagged = dofile(path)
  files.write(folder .. "/a.json", HEAD .. '2, "data": [{"$registered": "Tag"}, {"$class": "Tagged"}]}')
  local before = game:load_game_from_slot("a")
  files.write(path, SOURCE:format(2))
  assert(wh.reload(path))
  equal(game:load_game_from_slot("a")[1], before[1])
  equal(game:load_game_from_slot("a")[2], Tagged)
end)

case("a class is found by a former name", function()
  local game, folder = on_disk()
  files.write(folder .. "/a.json", HEAD .. '2, "data": [{"$class": "Blade"}]}')
  Sword.former_names = { "Blade" }
  equal(game:load_game_from_slot("a")[1], Sword)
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
  for i, unreadable in ipairs {
    { HEAD .. '3, "data": {}}', "newer" },
    { HEAD .. '1.5, "data": {}}', "version is not a whole number" },
    { HEAD .. '2, "data": {"a": 1,\n"a": 2}}', "repeats the key a" },
    { HEAD .. '2, "data": [1,\n]}', "line 2" },
    { HEAD .. '2, "data": [9223372036854775808]}', "in range" },
    { HEAD .. '2, "data": ["\\ud800"]}', "escape" },
    { HEAD .. '2, "data": [{"$ref": 4}]}', "no value has the $id 4" },
    { HEAD .. '1, "data": [{"$id": 1, "$value": {}}]}', "key $id" },
    { HEAD .. '2, "data": {"$id": 1, "$value": [{"$id": 1, "$value": {}}]}}', "two values" },
    { HEAD .. '2, "data": {"$id": 1, "$value": {"$ref": 1}}}', "bad $id" },
    { HEAD .. '2, "data": {"$pairs": [1]}}', "bad $pairs" },
    { HEAD .. '2, "data": {"$pairs": [{"$float": "nan"}, 1]}}', "NaN" },
    { HEAD .. '2, "data": [{"$registered": "Gone"}]}', "'Gone'" },
    { HEAD .. '2, "data": [{"$meta": "Lost", "$table": {}}]}', "'Lost'" },
    { HEAD .. '2, "data": [{"$class": "Gone"}]}', "class Gone" },
    { HEAD .. '2, "data": [{"$object": 1}]}', "$object" },
    { "{}", "not a worldhost save" },
    { "\xff\xfe{\0}\0", "UTF-16" },
    { HEAD .. '1, "data": [null]}', "null" },
    { HEAD .. '1, "data": {"$01": 1}}', "key" },
    { HEAD .. '1, "data": 1}', "not a table" },
    { HEAD .. '1, "data": [{"$bytes": "f"}]}', "$bytes" },
    { HEAD .. '1, "data": [{"$float": "big"}]}', "$float" },
    { HEAD .. '1, "data": ' .. ("["):rep(300) .. ("]"):rep(300) .. "}", "deeper" },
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
  local saved, message
  local _, warnings = expect.output_of(function() saved, message = game:save_game_to_slot("a", {}) end)
  equal(saved, nil)
  expect.holds(message, "a.json", "Not a directory")
  expect.holds(warnings, message)
  raises(function() game:get_save_slots() end, "Not a directory")
  game = on_disk { save_dir = files.scratch { ["a.json/inside"] = "" } }
  expect.holds(select(2, game:delete_game_in_slot("a")), "cannot delete")
end)

case("with several games, a manager that has no owner must not guess whose saves to use", function()
  local one, stray = expect.game(), class(wh.Manager, "Stray", { config = { x = 1 } }):new()
  stray:initialize()
  assert(stray:save_game_to_slot("a", { 1 }))
  local two, helper = expect.game(), wh.Object:new(stray)
  local Follower = class(wh.Object, "Follower", { get_world = function() return stray:get_world() end })
  for _, self in ipairs { stray, helper, Follower:new() } do
    for _, node in ipairs { "save_game_to_slot", "load_game_from_slot", "save_managers", "load_managers" } do
      raises(function() self[node](self, "a", {}) end, "fallback", "an owner")
    end
    raises(function() self:delete_game_in_slot("a") end, "fallback")
  end
  raises(function() stray:save_config() end, "fallback")
  equal(stray:get_world(), one:get_world())
  stray:initialize(two)
  same({ helper:load_game_from_slot("a"), one:load_game_from_slot("a") }, { nil, { 1 } })
end)
