-- `reload.lua reload` prints the ms of one reload with 100,000 live actors and a heap of 100 MB, and
-- `reload.lua collection` those of a full collection. `reload.lua write FOLDER` makes a project with a
-- module of 10 MB there.
local wh = require "worldhost"

local function write(path, text)
  assert(os.execute("mkdir -p " .. path:match "^(.*)/"))
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
end

local mode, root = arg[1], arg[2]
if mode == "write" then
  local row = '{ id = 12345, name = "an item", price = 10 },\n'
  write(root .. "/items.lua", "return {\n" .. row:rep(10000000 // #row) .. "}")
  write(root .. "/managers/shop.lua", 'require "items" return require("worldhost").Manager:extend "Shop"')
  return
end

write(root .. "/live.lua", 'local Live = require("worldhost").Actor:extend "Live" function Live.act() end return Live')
local game = wh.new_game { root = root }
local Live = require "live"
for i = 1, 100000 do
  local actor = game:spawn_actor(Live, { hp = i, place = { x = i, y = i }, action = Live.act })
  actor:set_timer(100, Live.act)
end
collectgarbage()
local records = {}
while collectgarbage "count" < 100 * 1024 do
  records[#records + 1] = { 1, 2, id = #records }
end
collectgarbage()
local began = os.clock()
assert(mode == "reload" and wh.reload(root .. "/live.lua") or mode == "collection" and collectgarbage())
print((os.clock() - began) * 1000)
assert(records[1])
wh.reset()
