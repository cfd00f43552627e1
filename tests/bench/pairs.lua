-- What an empty loop with pairs costs, against the same loop with Lua's own.
--
--   lua5.4 tests/bench/pairs.lua
--
-- Each line has a case's name, both times in ns for each key, the garbage in bytes for each loop,
-- and the target for their ratio, with tabs between them.
local lua_pairs = pairs
require "worldhost"
assert(pairs ~= lua_pairs, "run this with lua5.4, where both are to be had")

local KEYS_PER_ROUND, ROUNDS = 200000, 15

local function filled(count, key_of)
  local made = {}
  for i = 1, count do
    made[key_of(i)] = i
  end
  return made
end

local function index(i) return i end
local function name(i) return "key_" .. i end

local function looping(pairs)
  return function(loops, subject)
    for _ = 1, loops do
      for _ in pairs(subject) do -- luacheck: ignore 542
      end
    end
  end
end

local with_ours, with_luas = looping(pairs), looping(lua_pairs)

-- Replaces a key before each loop, so that no sorted list can be used again.
local function changing(run)
  local made = 0
  return function(loops, subject)
    for _ = 1, loops do
      subject[name(-made)], made = nil, made + 1
      subject[name(-made)] = true
      run(1, subject)
    end
  end
end

local function seconds(run, ...)
  local began = os.clock()
  run(...)
  return os.clock() - began
end

local function garbage(run, loops, subject)
  collectgarbage "stop"
  local before = collectgarbage "count"
  run(loops, subject)
  local made = collectgarbage "count" - before
  collectgarbage "restart"
  return made * 1024 / loops
end

local function measure(title, count, key_of, target, wrap)
  local ours, luas = wrap and wrap(with_ours) or with_ours, wrap and wrap(with_luas) or with_luas
  local loops, subject, twin = KEYS_PER_ROUND // count, filled(count, key_of), filled(count, key_of)
  local best, best_of_lua = math.huge, math.huge
  for _ = 1, ROUNDS do
    best = math.min(best, seconds(ours, loops, subject))
    best_of_lua = math.min(best_of_lua, seconds(luas, loops, wrap and twin or subject))
  end
  local to_ns = 1e9 / (loops * count)
  local line = "%s\t%.1f\t%.1f\t%.0f\t%s"
  print(line:format(title, best * to_ns, best_of_lua * to_ns, garbage(ours, loops, subject), target))
end

measure("a list of 5", 5, index, "1.3×")
measure("a list of 5,000", 5000, index, "1.3×")
measure("5 string keys", 5, name, "2.5×")
measure("50 string keys", 50, name, "2.5×")
measure("5,000 string keys", 5000, name, "4×")
measure("50 string keys, one new each loop", 50, name, "none", changing)
measure("5,000 string keys, one new each loop", 5000, name, "none", changing)
