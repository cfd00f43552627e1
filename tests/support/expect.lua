-- Declares the cases that lua_cases.c runs, and the assertions that they use.
--
--   local wh = require "worldhost"
--   local expect = require "expect"
--   local case, equal = expect.case, expect.equal
--
--   case("a game has a world", function()
--     equal(expect.game():get_world():get_name(), "Untitled")
--   end)
--
-- The whole file runs again before each case, so its top-level locals are fresh too.
local wh = require "worldhost"
local harness = require "harness"

local expect = { cases = {}, source_dir = harness.source_dir }

function expect.case(name, run) expect.cases[#expect.cases + 1] = { name = name, run = run } end

local function show(value)
  if type(value) == "string" then return ("%q"):format(value) end
  if type(value) ~= "table" or getmetatable(value) then return tostring(value) end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = show(key) .. " = " .. show(item)
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

local function fail(format, ...) error(format:format(...), 3) end

function expect.equal(actual, expected)
  if actual ~= expected then fail("expected %s, got %s", show(expected), show(actual)) end
end

function expect.near(actual, expected, tolerance)
  local is_near = math.abs(actual - expected) <= (tolerance or 1e-6)
  if not is_near then fail("expected about %s, got %s", expected, actual) end
end

local function is_same(a, b)
  if a == b then return true end
  if type(a) ~= "table" or type(b) ~= "table" or getmetatable(a) or getmetatable(b) then return false end
  for key, value in pairs(a) do
    if not is_same(value, b[key]) then return false end
  end
  for key in pairs(b) do
    if a[key] == nil then return false end
  end
  return true
end

-- Plain tables are compared by content; objects, classes and events by identity.
function expect.same(actual, expected)
  if not is_same(actual, expected) then fail("expected %s, got %s", show(expected), show(actual)) end
end

local function first_missing(text, ...)
  for _, part in ipairs { ... } do
    if not text:find(part, 1, true) then return part end
  end
end

-- Every part is in the text, as plain text.
function expect.holds(text, ...)
  local missing = first_missing(text, ...)
  if missing then fail("expected %q in: %s", missing, text) end
end

function expect.lacks(text, part)
  if text:find(part, 1, true) then fail("did not expect %q in: %s", part, text) end
end

-- `fn` raises an error that holds every part. Returns the message.
function expect.raises(fn, ...)
  local ok, message = pcall(fn)
  if ok then fail("expected an error") end
  message = tostring(message)
  local missing = first_missing(message, ...)
  if missing then fail("expected %q in the error: %s", missing, message) end
  return message
end

-- `note(...)` records its arguments joined by colons. `notes()` returns the records so far, joined
-- by spaces, and forgets them.
function expect.recorder()
  local records = {}
  local function note(...)
    local words = table.pack(...)
    for i = 1, words.n do
      words[i] = tostring(words[i])
    end
    records[#records + 1] = table.concat(words, ":")
  end
  local function notes()
    local text = table.concat(records, " ")
    records = {}
    return text
  end
  return note, notes
end

-- A started game that prints nothing.
function expect.game(options)
  options = options or {}
  options.quiet = true
  return wh.new_game(options)
end

-- A subclass with these members.
function expect.class(parent, name, members)
  local class = parent:extend(name)
  for key, value in pairs(members or {}) do
    class[key] = value
  end
  return class
end

-- Runs `count` frames.
function expect.frames(game, count)
  for _ = 1, count do
    game:step()
  end
end

-- Finalizers release values, which takes a further cycle each time.
function expect.collect()
  for _ = 1, 4 do
    collectgarbage()
  end
end

-- Returns a function that tells whether the value has been collected.
function expect.watch(value)
  local seen = setmetatable({ value }, { __mode = "v" })
  return function()
    expect.collect()
    return seen[1] == nil
  end
end

-- The bytes in use after a full collection, by Lua and the core together.
function expect.bytes()
  expect.collect()
  return math.floor(collectgarbage "count" * 1024) + harness.core_bytes()
end

-- Runs `fn` and returns what it wrote to standard output, and to standard error.
expect.output_of = harness.output_of

return expect
