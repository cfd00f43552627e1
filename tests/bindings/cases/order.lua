-- pairs and table.sort, against Lua's own and against a model of the order.
local lua_pairs, lua_sort = pairs, table.sort
local wh = require "worldhost"
local expect = require "expect"
local case, equal, same = expect.case, expect.equal, expect.same

local function keys_of(subject)
  local keys = {}
  for key in pairs(subject) do
    keys[#keys + 1] = key
  end
  return keys
end

local function set_of(keys)
  local set = {}
  for i = #keys, 1, -1 do
    set[keys[i]] = i
  end
  return set
end

-- ---- pairs ----

-- Keys of every kind that has a lasting order, in that order.
local function ladder()
  local keys = { -math.huge, math.mininteger, -2.5, -1, 0, 0.5 }
  local function add(...) table.move({ ... }, 1, select("#", ...), #keys + 1, keys) end
  for i = 1, 100 do
    add(i)
  end
  add(100.5, math.maxinteger, 2 ^ 63, "", "\0", "1", "10", "2", "Z")
  for i = 1, 100 do
    add(("a shared start %03d"):format(i))
  end
  add(("long "):rep(20), "é", false, true)
  local Zebra, Ant = wh.Object:extend "Zebra", wh.Object:extend "Ant"
  for i = 1, 20 do
    add((i % 3 == 0 and Ant or Zebra):new())
  end
  add(Ant, wh.register("Bee", {}), wh.register("Cat", print), Zebra)
  return keys
end

local function random_table(keys)
  local made, shape = {}, math.random(4)
  for i = 1, shape <= 2 and math.random(0, 100) or 0 do
    made[i] = i
  end
  for _ = 1, shape >= 2 and math.random(0, 1 << math.random(0, 8)) or 0 do
    made[keys[math.random(#keys)]] = math.random(2) == 1
  end
  return made
end

case("random loops that change their tables give what the model gives", function()
  math.randomseed(16)
  local keys = ladder()
  local places, tables, steps = set_of(keys), {}, 0

  local function model_next(subject, key)
    for place = key == nil and 1 or places[key] + 1, #keys do
      if subject[keys[place]] ~= nil then return keys[place], subject[keys[place]] end
    end
  end

  local function traverse(subject, depth)
    local step, state, last = pairs(subject)
    local function ask(of, after)
      local key, value = step(of, after)
      local expected_key, expected_value = model_next(of, after)
      equal(key, expected_key)
      equal(value, expected_value)
      steps = steps + 1
      return key
    end
    repeat
      last = ask(state, last)
      local action, other = math.random(60), keys[math.random(#keys)]
      local is_there = subject[other] ~= nil
      if action <= 6 and last ~= nil then subject[last] = nil end
      if action > 6 and action <= 16 and is_there then subject[other] = action > 11 and action or nil end
      if action == 17 and depth < 3 then traverse(tables[math.random(#tables)], depth + 1) end
      if action == 18 and depth < 3 then traverse(subject, depth + 1) end
      if action == 19 and is_there then ask(subject, other) end
      if action == 20 then ask(subject, last) end
      if action == 21 then ask(tables[math.random(#tables)], nil) end
      if action == 22 then collectgarbage "step" end
      if action == 23 and type(other) == "table" and tostring(other):find "_%d" then other:destroy() end
    until last == nil or action == 24
  end

  for round = 1, 1500 do
    local slot = round <= 6 and round or math.random(6)
    if round <= 6 or math.random(2) == 1 then tables[slot] = random_table(keys) end
    tables[slot][keys[math.random(#keys)]] = math.random(4) == 1 or nil
    traverse(tables[slot], 0)
  end
  assert(steps > 20000, steps)
end)

case("keys with no lasting order come last, each once", function()
  local subject = { [{}] = 1, [print] = 2, [coroutine.create(print)] = 4, [io.stdout] = 8, z = 16 }
  local sum = 0
  for _, value in pairs(subject) do
    sum = sum + value
  end
  equal(sum, 31)
  equal(keys_of(subject)[1], "z")
end)

case("a table moves when it is registered", function()
  local a, b = {}, {}
  local set = { [a] = 1, [b] = 2 }
  local last = keys_of(set)[2]
  wh.register("last", last)
  equal(keys_of(set)[1], last)
end)

case("rows go by their keys, among classes and registered values", function()
  local files = require "files"
  local path = files.scratch { ["items.csv"] = "Name,price\nsword,1\naxe,2\nmace,3\n" } .. "/items.csv"
  local Items = wh.data_table(path, { price = "integer" })
  files.clean_up()
  local keys = { wh.Object:extend "Zebra", Items.axe, wh.register("bow", {}), Items.mace, Items.sword }
  same(keys_of(set_of(keys)), keys)
end)

case("objects keep their order through a checkpoint, destroyed or not", function()
  local game, Pawn = expect.game(), wh.Actor:extend "Pawn"
  local pawns = {}
  for i = 1, 9 do
    pawns[i] = game:spawn_actor(Pawn)
  end
  game.backwards, game.set = { pawns[9], pawns[6], pawns[3] }, set_of(pawns)
  for _, pawn in ipairs(game.backwards) do
    pawn:destroy()
  end
  assert(game:save_checkpoint "slot" and game:load_checkpoint "slot")
  local places = {}
  for pawn, place in pairs(game.set) do
    assert(pawn ~= pawns[place])
    places[#places + 1] = place .. pawn:get_name():sub(-1)
  end
  equal(table.concat(places, " "), "10 21 32 43 54 65 76 87 98")
end)

case("lists with holes, and tables that differ only in a late key", function()
  same(keys_of { nil, 2, nil, nil, 5, nil, nil, nil }, { 2, 5 })
  local a, b = {}, {}
  for i = 1, 200 do
    a[i], b[i] = i, i
  end
  a.x, b.y = true, true
  same({ keys_of(a)[201], keys_of(b)[201], keys_of(a)[201] }, { "x", "y", "x" })
end)

case("a loop does not visit the keys that it adds", function()
  for _, subject in ipairs { { "a", "b" }, { "a", x = "b" } } do
    local visits = 0
    for key, value in pairs(subject) do
      visits, subject[value], subject[#subject + 1] = visits + 1, key, value
    end
    equal(visits, 2)
  end
end)

case("an iterator sees the table as it is when its loop begins", function()
  local subject = { b = 1 }
  local step = pairs(subject)
  subject.a = 1
  equal(step(subject), "a")
  subject.A = 1
  equal(step(subject, nil), "A")
end)

case("an iterator that a script keeps works beside the loops that borrow it", function()
  local kept, seen = pairs {}, {}
  equal(kept {}, nil)
  for outer in pairs { a = 1, b = 2 } do
    for inner in kept, { x = 1, y = 2 } do
      seen[#seen + 1] = outer .. inner .. #keys_of { 1, 2, 3 }
    end
  end
  same(seen, { "ax3", "ay3", "bx3", "by3" })
end)

case("__pairs gives three values, and may yield", function()
  local subject = setmetatable({}, { __pairs = function(self) return coroutine.yield(self) end })
  local resume = coroutine.wrap(function() return pairs(subject) end)
  equal(resume(), subject)
  same({ resume(1, 2, 3, 4) }, { 1, 2, 3 })
end)

case("pairs reads a table raw", function()
  local subject = setmetatable({ a = 1, b = 2 }, { __index = error, __len = error })
  for key in pairs(subject) do
    equal(key, "a")
    subject.b = nil
  end
end)

case("a class's members and inherited defaults are in order", function()
  local names = { "a", "b", "c", "d", "e" }
  equal(table.concat(keys_of(expect.class(wh.Object, "Members", set_of(names))), " "), "a b c class_name d e super")
  same(keys_of(expect.class(wh.Object, "Base", { defaults = set_of(names) }):extend("Sub").defaults), names)
end)

case("weak keys and values go during a loop", function()
  for _, mode in ipairs { "k", "v" } do
    local subject, held, visits = setmetatable({}, { __mode = mode }), {}, 0
    for i = 1, 50 do
      held[i] = {}
      subject[mode == "k" and held[i] or "key" .. i] = held[i]
    end
    for key in pairs(subject) do
      visits, held = visits + 1, { subject[key] }
      expect.collect()
    end
    same({ visits, #held }, { 1, 1 })
  end
end)

case("a loop that is over keeps neither its table nor a removed key alive", function()
  for _, is_abandoned in ipairs { false, true } do
    local set, holder = { [{}] = 1, [{}] = 2 }, { { a = 1 } }
    local is_key_gone, is_table_gone = expect.watch((next(set))), expect.watch(holder[1])
    for _, subject in ipairs { holder[1], set } do
      for _ in pairs(subject) do
        if is_abandoned then break end
      end
    end
    set[next(set)], holder[1] = nil, nil
    for _ in pairs { 1 } do
      assert(is_key_gone() and is_table_gone())
    end
  end
end)

case("finalizers may loop over the table that is being sorted", function()
  local subject, runs = {}, 0
  local mortal = { __gc = function() runs = runs + math.min(#keys_of(subject), 1) end }
  for i = 1, 400 do
    subject[("%03d"):format(i)] = i
    setmetatable({}, mortal)
    equal(keys_of(subject)[i], ("%03d"):format(i))
  end
  assert(runs > 0)
end)

case("loops that run to their end make no garbage", function()
  local list, record = { 1, 2, 3 }, { a = 1, b = 2 }
  local function run()
    local sum = 0
    for _, a in pairs(list) do
      for _, b in pairs(record) do
        sum = sum + a * b
      end
    end
    return sum
  end
  collectgarbage "stop"
  run()
  local before = collectgarbage "count"
  equal(run() + run(), 36)
  equal(collectgarbage "count", before)
end)

local function outcome(run, ...) return select(2, pcall(run, ...)) or "no error" end

case("pairs has the errors of Lua's own", function()
  assert(pairs ~= lua_pairs)
  local function from(pairs, subject, key)
    for _ in pairs(subject), subject, key do -- luacheck: ignore 542
    end
  end
  local function bare(pairs) pairs() end
  equal(outcome(bare, pairs), outcome(bare, lua_pairs))
  for _, given in ipairs { {}, { 1 }, { "text" }, { io.stdout }, { { a = 1 }, "b" }, { { 1 }, 2 }, { { 1 }, "1" } } do
    equal(outcome(from, pairs, given[1], given[2]), outcome(from, lua_pairs, given[1], given[2]))
    expect.lacks(outcome(from, pairs, given[1], given[2]), "no error")
  end
end)

-- ---- table.sort ----

local function items_of(count, rank_of)
  local items = {}
  for i = 1, count do
    items[i] = { rank = rank_of(i), id = i }
  end
  return items
end

local function by_rank(a, b) return a.rank < b.rank end

local function ids(items)
  local list = {}
  for i, item in ipairs(items) do
    list[i] = item.id
  end
  return table.concat(list, " ")
end

local function is_whole(items)
  local seen = {}
  for _, item in ipairs(items) do
    seen[item.id] = true
  end
  return #keys_of(seen) == #items
end

case("short lists end as Lua's own sort leaves them, whatever the comparison does", function()
  assert(table.sort ~= lua_sort)
  local comparisons = {
    by_rank,
    function(a, b) return a.rank <= b.rank end,
    function() return math.random(2) == 1 end,
    function(a, b) return math.random(100) == 1 and error "raised" or a.rank > b.rank end,
  }
  for seed = 1, 1000 do
    local function result(sort)
      math.randomseed(seed)
      local items = items_of(math.random(0, 120), function() return math.random(8) end)
      return outcome(sort, items, comparisons[seed % 4 + 1]) .. ids(items)
    end
    equal(result(table.sort), result(lua_sort))
  end
end)

case("long lists that split badly are sorted one way, in n log n comparisons", function()
  local count, asked_in_all = 4000, 0
  local most = 3 * count * math.log(count, 2)
  -- Ranks are settled only as they are asked for, so that every pivot is among the least.
  local items, settled, candidate = items_of(count, function() return count end), 0, nil
  table.sort(table.move(items, 1, count, 1, {}), function(a, b)
    asked_in_all = asked_in_all + 1
    if a.rank == count and b.rank == count then
      local chosen = a == candidate and a or b
      chosen.rank, settled = settled, settled + 1
    end
    candidate = a.rank == count and a or b.rank == count and b or candidate
    return a.rank < b.rank
  end)
  local function rank_with_ties(i) return math.min(items[i].rank, items[i].rank // 9 + 20) end
  local function result()
    local copy, asked = items_of(count, rank_with_ties), 0
    table.sort(copy, function(a, b)
      asked = asked + 1
      return a.rank < b.rank
    end)
    for i = 2, count do
      assert(copy[i - 1].rank <= copy[i].rank)
    end
    assert(is_whole(copy) and asked < most, asked)
    return ids(copy)
  end
  assert(asked_in_all < most, asked_in_all)
  equal(result(), result())
end)

case("sort goes through __index, __newindex, __len and __lt", function()
  local ranked = { __lt = by_rank }
  local items = items_of(9, function(i) return -i end)
  for _, item in ipairs(items) do
    setmetatable(item, ranked)
  end
  local proxy = { __index = items, __newindex = items, __len = function() return 5 end }
  table.sort(setmetatable({}, proxy))
  equal(ids(items), "5 4 3 2 1 6 7 8 9")
  proxy.__len = function() return 9 end
  debug.setmetatable(true, proxy)
  table.sort(true)
  equal(ids(items), "9 8 7 6 5 4 3 2 1")
end)

case("sort has the errors of Lua's own", function()
  local function long(length)
    return setmetatable({}, { __len = function() return length end })
  end
  local function call(sort, given) sort(table.unpack(given)) end
  for _, given in ipairs {
    {},
    { "text" },
    { {}, 1 },
    { { 2, 1 }, 1 },
    { { 2, 1 }, setmetatable({}, { __call = print }) },
    { { 1, "a" } },
    { long(-1) },
    { long(2) },
    { long(0.5) },
    { long(math.maxinteger) },
  } do
    equal(outcome(call, table.sort, given), outcome(call, lua_sort, given))
  end
end)

-- ---- Loading ----

case("each require replaces Lua's functions, but not a script's own", function()
  local function own() end
  _G.pairs, table.sort, package.loaded.worldhost = lua_pairs, own, nil -- luacheck: ignore 122
  require "worldhost"
  assert(pairs ~= lua_pairs and table.sort == own)
end)
