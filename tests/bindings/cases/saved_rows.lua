-- Rows of data tables in saves.
local expect = require "expect"
local files = require "files"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises

local BAG = [[local wh = require "worldhost"
  local Bag = wh.Manager:extend "Bag"
  Bag.saved = { "held" }
  Bag.wares = wh.data_table("data/items.csv", { tags = "string[]" })
  return Bag]]

-- Returns a game of a new project, its data table, and the project's folder.
local function project(text, save_dir)
  local root = files.scratch { ["data/items.csv"] = text, ["managers/bag.lua"] = BAG }
  local game = expect.game { root = root, save_dir = save_dir }
  return game, game:get_manager("Bag").wares, root
end

case("rows, lists and tables are saved by name, as values and as keys in order", function()
  local folder = files.scratch()
  local game, Items = project("id,tags\nz,x\na,\nm,", folder)
  local data = { Items, Items.z.tags, { [Items.z] = 1, [Items.a] = Items.m } }
  assert(game:save_game_to_slot("s", data))
  same(game:load_game_from_slot "s", data)
  expect.holds(
    files.read(folder .. "/s.json"):gsub("%s", ""):gsub("data/items.csv", "P"),
    '[{"$row":["P"]},{"$row":["P","z","tags"]},{"$pairs":[{"$row":["P","a"]},{"$row":["P","m"]},{"$row":["P","z"]},1]}]'
  )
end)

case("a game loads the rows of its own project, wherever that now is", function()
  local folder = files.scratch()
  local first, Items = project("id,tags\na,old", folder)
  local second, Moved = project("id,tags\nb,\na,new", folder)
  first:get_manager("Bag").held = Items.a
  assert(first:save_managers "s" and first:load_managers "s" and second:load_managers "s")
  same({ first:get_manager("Bag").held, second:get_manager("Bag").held }, { Items.a, Moved.a })
  equal(first:load_game_from_slot("s").Bag.held, Items.a)
  raises(function() expect.game({ save_dir = folder }):load_game_from_slot "s" end, "several other projects")
end)

case("a row that is gone fails a load, and a save", function()
  local game, Items, root = project "id,tags\na,\nb,"
  local a = Items.a
  assert(game:save_game_to_slot("s", { a }))
  files.write(root .. "/data/items.csv", "id,tags\nb,")
  assert(wh.reload(root .. "/data/items.csv"))
  raises(function() game:load_game_from_slot "s" end, "the row 'a', which data/items.csv does not have")
  raises(function() game:save_game_to_slot("t", { bag = a.tags }) end, "data.bag: data/items.csv:a.tags is no longer")
end)

case("a save that names no row fails its load", function()
  local folder = files.scratch()
  local game = project("id,tags\na,", folder)
  for names, cause in pairs {
    ['["other.csv", "a"]'] = "the sheet other.csv, and wh.data_table has not loaded",
    ['["data/items.csv", "a", "key"]'] = "the list 'key'",
    ['["data/items.csv", ["a"]]'] = "damaged",
    ["[]"] = "damaged",
    ['"a"'] = "damaged",
  } do
    local text = '{"format": "worldhost-save", "version": 2, "data": [{"$row": %s}]}'
    files.write(folder .. "/s.json", text:format(names))
    raises(function() game:load_game_from_slot "s" end, cause)
  end
end)
