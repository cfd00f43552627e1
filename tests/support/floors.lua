-- Finds the includes and calls that go up the floors of docs/architecture.md.
local floors = {}

-- A floor may use itself, the floors that it lists, and whatever those may use.
local STANDS_ON = {
  ["src/include"] = {},
  ["src/platform"] = {},
  ["src/base"] = { "src/platform" },
  ["src/core"] = { "src/base" },
  ["src/store"] = { "src/base" },
  ["src/api"] = { "src/core", "src/include" },
  ["bindings/model"] = { "src/api", "src/store" },
  ["bindings/run"] = { "bindings/model" },
  ["bindings/nodes"] = { "bindings/run" },
  ["bindings/persist"] = { "bindings/nodes" },
  ["bindings/project"] = { "bindings/persist" },
  ["bindings/checkpoint"] = { "bindings/project" },
  ["bindings"] = { "bindings/checkpoint" },
  ["bindings/embed"] = { "bindings" },
  ["src/command"] = { "src/base", "src/include" },
}

local function floor_of(path) return path:match "^([^/]+/[^/]+)/" or path:match "^([^/]+)/" end

local function may_use(floor, used)
  if floor == used then return true end
  for _, below in ipairs(STANDS_ON[floor] or {}) do
    if may_use(below, used) then return true end
  end
  return false
end

local function header_path(name)
  if name:match "^worldhost/" then return "src/include/" .. name end
  return name:match "^bindings/" and name or "src/" .. name
end

-- `sources` maps each path to its text. Returns a sorted list of faults.
function floors.check_includes(sources)
  local faults = {}
  for path, text in pairs(sources) do
    if not STANDS_ON[floor_of(path)] then faults[#faults + 1] = path .. " is on no floor" end
    for mark, name in text:gmatch '#%s*include%s*([<"])([^>"]+)' do
      local is_ours = mark == '"' or name:match "^worldhost/" or name:match "^bindings/"
      if is_ours and (name:find("..", 1, true) or not may_use(floor_of(path), floor_of(header_path(name)))) then
        faults[#faults + 1] = ("%s includes %s"):format(path, name)
      end
    end
  end
  table.sort(faults)
  return faults
end

-- `listing` is what `nm -A -P` prints for the object files, whose names hold their sources' paths. This finds a
-- function that a low header declares and a high file defines, which no include shows.
function floors.check_calls(listing)
  local homes, uses, faults = {}, {}, {}
  for path, symbol, kind in listing:gmatch "%.dir/([^\n]-)%.o: (%S+) (%u)" do
    if kind == "U" then
      uses[#uses + 1] = { path = path, symbol = symbol }
    else
      homes[symbol] = path
    end
  end
  for _, use in ipairs(uses) do
    local home, floor = homes[use.symbol], floor_of(use.path)
    local is_public_call = floor == "src/command" and use.symbol:match "^wh_"
    if home and floor_of(home) and not is_public_call and not may_use(floor, floor_of(home)) then
      faults[#faults + 1] = ("%s uses %s of %s"):format(use.path, use.symbol, home)
    end
  end
  table.sort(faults)
  return faults, #uses
end

return floors
