-- wh.data_table: what scripts get, where sheets are found, and reloading them. sheets.lua has the files' forms.
local expect = require "expect"
local files = require "files"
local wh = require "worldhost"
local case, equal, same, raises, holds = expect.case, expect.equal, expect.same, expect.raises, expect.holds
local note, notes = expect.recorder()

local ITEMS = "id,price,tags\nsword,120,sharp|metal\nbone,2,\n"
local COLUMNS = { price = "integer", tags = "string[]" }

-- Returns the data table, a function that writes its file and reloads it, and its path.
local function sheet(text, columns)
  local path = files.scratch { ["items.csv"] = text } .. "/items.csv"
  local function edit(new_text)
    files.write(path, new_text)
    return wh.reload(path)
  end
  return wh.data_table(path, columns), edit, path
end

local function keys_of(t)
  local keys = {}
  for key in pairs(t) do
    keys[#keys + 1] = tostring(key)
  end
  return table.concat(keys, " ")
end

local function shop(columns, rest)
  return ([[local wh = require "worldhost"
    local Shop = wh.Manager:extend "Shop"
    Shop.wares = wh.data_table("data/items.csv", { %s })
    function Shop:again() return (wh.data_table("./data/../data/items.csv", { %s })) end
    %s
    return Shop]]):format(columns, columns, rest or "")
end

local function project(text)
  local root = files.scratch { ["data/items.csv"] = text, ["managers/shop.lua"] = shop "price = 'integer'" }
  return expect.game { root = root }, root
end

case("rows come in the file's order, with their keys as strings", function()
  local Items = sheet("id,price,tags\nz,1,a|b\n10,2,\nZ,3,\n", COLUMNS)
  same({ keys_of(Items), #Items, Items["10"].key, Items.Z.price }, { "z 10 Z", 3, "10", 3 })
  same({ keys_of(Items.z), keys_of(Items.z.tags), table.unpack(Items.z.tags) }, { "key price tags", "1 2", "a", "b" })
  same({ Items[10], Items.axe, Items.z.id, Items.__index, Items.z.__index }, {})
end)

case("tables, rows and lists are read-only, and say which they are", function()
  local Items = sheet(ITEMS, COLUMNS)
  raises(function() Items.sword = nil end, "data_tables.lua:", "items.csv is read-only")
  raises(function() Items.sword.price = 1 end, "items.csv:sword is read-only")
  raises(function() table.insert(Items.bone.tags, "old") end, "items.csv:bone.tags is read-only")
  raises(function() table.sort(Items.sword.tags) end, "read-only")
  raises(function() setmetatable(Items.sword, nil) end, "protected")
end)

case("a declaration that cannot be honoured is refused", function()
  local Items, _, path = sheet(ITEMS, COLUMNS)
  for _, type in ipairs { "int", "integer??", "string[]?", "", 1, {}, { Items }, { Items, "!" }, Items.sword } do
    raises(function() sheet(ITEMS, { price = type }) end, "the column price has the type")
  end
  raises(function() sheet(ITEMS, { "price" }) end, "must look like")
  raises(function() sheet(ITEMS, { key = "string" }) end, "declared as key")
  raises(function() sheet(ITEMS, { price = "float", Price = "float" }) end, "the same header")
  raises(function() sheet(ITEMS) end, "a table of columns")
  raises(function() wh.data_table(path, { price = "float" }) end, "already loaded with other columns")
  raises(function() wh.data_table(path .. "x", COLUMNS) end, "items.csvx: No such file")
  raises(function() wh.data_table("/", COLUMNS) end, "not a file")
end)

case("a row in defaults is that very row, and a row can give an actor its fields", function()
  local Items = sheet(ITEMS, COLUMNS)
  local Pawn = expect.class(wh.Actor, "Pawn", { defaults = { all = Items, bag = { Items.bone, Items.sword.tags } } })
  local game = expect.game()
  local pawn = game:spawn_actor(Pawn, Items.sword)
  same({ pawn.all, pawn.bag, pawn.price, pawn.key }, { Items, { Items.bone, Items.sword.tags }, 120, "sword" })
  equal(game:spawn_actor(expect.class(wh.Actor, "Bone", { defaults = Items.bone })).price, 2)
end)

case("each project's files get that project's sheet, however the path is spelt", function()
  local first, second = project "id,price\na,1", project "id,price\na,2"
  for price, game in ipairs { first, second } do
    local wares, again = game:get_manager("Shop").wares, game:get_manager("Shop"):again()
    same({ wares.a.price, again, tostring(wares) }, { price, wares, "data/items.csv" })
  end
end)

case("a reload keeps rows and lists, takes the new order, and then tells every manager", function()
  local Items, edit = sheet(ITEMS, COLUMNS)
  local sword, tags = Items.sword, Items.sword.tags
  local function on_reload(self) note(self:get_name(), sword.price) end
  local A, B = expect.class(wh.Manager, "A", { on_reload = on_reload }), wh.Manager:extend "B"
  B.scope, B.on_reload = "world", on_reload
  expect.game { managers = { A, B } }:spawn_actor(expect.class(wh.Actor, "Pawn", { on_reload = on_reload }))
  assert(edit "id,price,tags\naxe,9,\nsword,150,old\n")
  same({ keys_of(Items), Items.sword, sword.tags, #tags, tags[1] }, { "axe sword", sword, tags, 1, "old" })
  equal(notes(), "A_0:150 B_0:150")
  holds(select(2, edit "id,price,tags\nsword,1,new\nbow,x,\n"), "items.csv:3: column 2 (price)")
  same({ keys_of(Items), sword.price, tags[1], notes() }, { "axe sword", 150, "old", "" })
end)

case("a removed row keeps its last values, and is the same row if it comes back", function()
  local Items, edit = sheet(ITEMS, COLUMNS)
  local bone, is_collected = Items.bone, expect.watch(Items.sword)
  assert(edit "id,price,tags\n")
  same({ #Items, bone.price, is_collected(), Items.bone }, { 0, 2, true })
  assert(edit "id,price,tags\nbone,3,\n")
  same({ Items.bone, bone.price }, { bone, 3 })
end)

case("a key that another sheet needs cannot go, but can be renamed in both, in either order", function()
  local Items, edit_items = sheet(ITEMS, COLUMNS)
  local Enemies, edit_enemies, path = sheet("id,drops\nrat,bone\n", { drops = Items })
  local rat = Enemies.rat
  holds(select(2, edit_items "id,price,tags\nrib,3,\n"), path .. ":2: column 2 (drops): 'bone' is the key of no row")
  equal(keys_of(Items), "sword bone")
  assert(edit_enemies "id,drops\nrat,rib\n")
  same({ keys_of(Items), rat.drops }, { "rib", Items.rib })
  equal(edit_enemies "id,drops\nrat,tail\n", nil)
  assert(edit_items "id,price,tags\ntail,4,\n")
  equal(rat.drops.price, 4)
end)

case("a reloaded script may change its sheet's columns, unless it fails", function()
  local game, root = project(ITEMS)
  local sword = game:get_manager("Shop").wares.sword
  local function edit(...)
    files.write(root .. "/managers/shop.lua", shop(...))
    return wh.reload(root .. "/managers/shop.lua")
  end
  equal(edit("tags = 'string'", "error 'later'"), nil)
  same({ keys_of(sword), sword.price }, { "key price", 120 })
  assert(edit "tags = 'string'")
  same({ keys_of(sword), sword.tags }, { "key tags", "sharp|metal" })
  assert(wh.reload "data/items.csv")
end)

case("a file that runs again without a reload may change its columns too", function()
  local _, _, path = sheet(ITEMS, COLUMNS)
  files.write(path .. ".tsv", ITEMS)
  local function run(columns)
    return load("local T = require('worldhost').data_table(...) return T", "=items")(path .. ".tsv", columns)
  end
  equal(run({ price = "integer" }).bone.price, 2)
  equal(run({ price = "string" }).bone.price, "2")
end)
