-- `./dev bench`: runs every benchmark, each measurement in a process of its own.
local files = require "files"
local report = require "report"

local build, writes = arg[1], arg[2] == "--write"
local COMMAND = files.quote(build .. "/worldhost")
local MODULE = ("LUA_CPATH=%s lua5.4"):format(files.quote(build .. "/?.so;;"))
local COUNTS = { 1000, 10000, 100000, 1000000 }
local scratch = files.scratch()
local sections = {}

local function output_of(format, ...)
  local line = format:format(...)
  local pipe = assert(io.popen(line))
  local output = pipe:read "a"
  assert(pipe:close(), line .. "\n" .. output)
  return output
end

local function numbers(...)
  local found = {}
  for word in output_of(...):gmatch "%S+" do
    found[#found + 1] = tonumber(word)
  end
  return table.unpack(found)
end

local function section(name, text)
  sections[name] = text
  print(("%s\n\n%s"):format(name, text))
end

local function times(ratio) return ("%.2f×"):format(ratio) end
local function label(name) return (name:gsub("_", " ")) end

-- The runners take turns, so that a slow spell of the machine hits them alike.
local function best_of(rounds, lines)
  local best = {}
  for _ = 1, rounds do
    for i, line in ipairs(lines) do
      best[i] = math.min(best[i] or math.huge, (numbers("%s", line)))
    end
  end
  return table.unpack(best)
end

local function godot_ns(path)
  if not os.execute "command -v godot3-server >/dev/null" then return nil end
  files.write(scratch .. "/godot.gd", files.read "tests/bench/godot.gd") -- it leaves logs where it runs
  return tonumber(
    output_of("cd %s && HOME=. godot3-server --fixed-fps 60 -s godot.gd %s 2>&1", scratch, path):match "ns (%S+)"
  )
end

local function hot_paths()
  local rows, bars = { { "Hot path", "command", "module", "baseline", "ratio", "target", "Godot", "ratio" } }, {}
  local headline = { { "Hot path", "ns", "against the baseline", "against Godot 3" } }
  for _, path in ipairs { "get_world", "scalar_node", "tick", "event", "timer", "resume", "spawn" } do
    local script, target, godot = " tests/bench/hot_paths.lua " .. path, path == "spawn" and 2 or 2.5, godot_ns(path)
    local ours, module, baseline =
      best_of(5, { COMMAND .. script, MODULE .. script, build .. "/tests/bench/bench_baseline" .. script })
    rows[#rows + 1] = {
      label(path),
      ours,
      module,
      baseline,
      times(baseline / ours),
      times(target),
      godot,
      godot and times(godot / ours),
    }
    headline[#headline + 1] = { label(path), ours, times(baseline / ours), godot and times(godot / ours) }
    bars[#bars + 1] = { label(path), baseline / ours, target }
  end
  section("paths", report.table(rows))
  sections.headline = report.table(headline)
  if writes then files.write("docs/images/speed.svg", report.chart(bars)) end
end

local function races()
  local rows = { { "ns per race", "wait_any", "by hand", "ratio", "target" } }
  for _, winner in ipairs { "work", "event", "timeout" } do
    local function line(way) return ("%s tests/bench/races.lua %s %s"):format(COMMAND, way, winner) end
    local ours, by_hand = best_of(5, { line "wait_any", line "by_hand" })
    rows[#rows + 1] = { ("the %s wins"):format(winner), ours, by_hand, times(ours / by_hand), "at most 0.5×" }
  end
  section("races", report.table(rows))
end

local function start_ms()
  files.write(scratch .. "/empty.lua", "")
  files.write(scratch .. "/manager.lua", 'return require "worldhost".Manager:extend "Empty"')
  output_of(
    "hyperfine -N --warmup 50 --runs 1000 --style none --export-json %s/start.json %s %s 2>/dev/null",
    scratch,
    files.quote(("%s %s/manager.lua"):format(COMMAND, scratch)),
    files.quote(("lua5.4 %s/empty.lua"):format(scratch))
  )
  local results = require("cjson").decode(files.read(scratch .. "/start.json")).results
  return results[1].median * 1e3, results[2].median * 1e3
end

local function large_module_ms()
  local root = scratch .. "/large"
  output_of("%s tests/bench/reload.lua write %s", COMMAND, root)
  output_of(
    "hyperfine -N --runs 10 --style none --export-json %s/start.json %s %s 2>/dev/null",
    scratch,
    files.quote(("%s --no-save %s"):format(COMMAND, root)),
    files.quote(("lua5.4 %s/items.lua"):format(root))
  )
  local results = require("cjson").decode(files.read(scratch .. "/start.json")).results
  return results[1].min * 1e3, results[2].min * 1e3
end

local function scene(name, size) return numbers("%s tests/bench/scenes.lua %s %s", COMMAND, name, size or "") end

local function budgets()
  local function against(name, unit, ours, other, what, target)
    return {
      name,
      ("%s %s"):format(report.number(ours), unit),
      ("%s %s (%s)"):format(report.number(other), unit, what),
      times(ours / other),
      target,
    }
  end
  local field, plain =
    best_of(5, { COMMAND .. " tests/bench/hot_paths.lua field", COMMAND .. " tests/bench/hot_paths.lua plain_field" })
  local started, lua = start_ms()
  local empty, idle = scene "idle"
  local RELOAD = ("%s tests/bench/reload.lua %%s %s/reload"):format(COMMAND, scratch)
  local reload, collection = best_of(3, { RELOAD:format "reload", RELOAD:format "collection" })
  local large_start, large_lua = large_module_ms()
  section(
    "budgets",
    report.table {
      { "Measure", "worldhost", "beside", "ratio", "target" },
      against("a field's read and write", "ns", field, plain, "a plain table", "1×"),
      against("start, run an empty manager and exit", "ms", started, lua, "lua5.4", "at most 1.5×"),
      against("a frame with 100,000 idle actors and timers", "ns", idle, empty, "an empty frame", "at most 2×"),
      against("a reload with 100,000 actors and 100 MB", "ms", reload, collection, "a full collection", "at most 3×"),
      against("start with a module of 10 MB", "ms", large_start, large_lua, "lua5.4", "at most 1.1×"),
      {
        "a live actor with two fields, at 100,000",
        report.number(scene "memory") .. " bytes",
        nil,
        nil,
        "at most 250",
      },
    }
  )
end

local function loops()
  local rows = { { "ns per key", "worldhost", "Lua", "ratio", "target", "garbage, in bytes per loop" } }
  local lines = output_of("%s tests/bench/pairs.lua", MODULE)
  for title, ours, lua, garbage, target in lines:gmatch(("([^\t\n]+)%s"):rep(5)) do
    rows[#rows + 1] = { title, tonumber(ours), tonumber(lua), times(ours / lua), target, garbage }
  end
  section("pairs", report.table(rows))
end

local function worst_growth(costs)
  local worst = 0
  for i = 2, #costs do
    worst = math.max(worst, costs[i] / costs[i - 1])
  end
  return times(worst)
end

local function features()
  local rows = { { "ns per item", "1,000", "10,000", "100,000", "1,000,000", "worst growth", "module, at 10,000" } }
  for name, largest in output_of("%s tests/bench/features.lua", COMMAND):gmatch "(%S+)\t(%d+)" do
    local function cost(runner, count)
      return best_of(
        count > 1e5 and 2 or 3,
        { ("%s tests/bench/features.lua %s %d 2>&1 >%s/log"):format(runner, name, count, scratch) }
      )
    end
    local costs = {}
    for i, count in ipairs(COUNTS) do
      costs[i] = count <= tonumber(largest) and cost(COMMAND, count) or nil
    end
    rows[#rows + 1] = { label(name), costs[1], costs[2], costs[3], costs[4], worst_growth(costs), cost(MODULE, 10000) }
  end
  section("features", report.table(rows))
end

local function c_api()
  local rows = { { "ns per item", "1,000", "10,000", "100,000", "1,000,000", "worst growth", "no Lua, at 10,000" } }
  local names, costs = {}, {}
  for column, run in ipairs { "lua 1000", "lua 10000", "lua 100000", "lua 1000000", "plain 10000" } do
    for _ = 1, 3 do
      for name, ns in output_of("%s/tests/bench/bench_api %s", build, run):gmatch "(%S+) (%S+)" do
        if not costs[name] then
          names[#names + 1], costs[name] = name, {}
        end
        costs[name][column] = math.min(costs[name][column] or math.huge, tonumber(ns))
      end
    end
  end
  for _, name in ipairs(names) do
    local cost = costs[name]
    local without_lua = table.remove(cost)
    rows[#rows + 1] = { label(name), cost[1], cost[2], cost[3], cost[4], worst_growth(cost), without_lua }
  end
  section("api", report.table(rows))
end

local function frames()
  local whole, mean, worst = scene "sample"
  local rows =
    { { "ms", "mean frame", "worst frame" }, { ("the sample match (%.1f ms in all)"):format(whole), mean, worst } }
  for i = 1, 3 do
    rows[#rows + 1] =
      { report.number(COUNTS[i]) .. " ticking actors, 1% replaced each frame", scene("busy", COUNTS[i]) }
  end
  section("frames", report.table(rows))
end

local function saves()
  local rows, totals = { { "ms", "save", "lua-cjson", "ratio", "load", "lua-cjson", "ratio" } }, {}
  for i, megabytes in ipairs { 1, 10 } do
    local save, load, cjson_save, cjson_load, size = scene("saves", megabytes)
    rows[i + 1] = {
      ("%.1f MB"):format(size),
      save,
      cjson_save,
      times(save / cjson_save),
      load,
      cjson_load,
      times(load / cjson_load),
    }
    totals[i] = { save, load }
  end
  rows[4] = {
    "the larger against the smaller",
    times(totals[2][1] / totals[1][1]),
    nil,
    nil,
    times(totals[2][2] / totals[1][2]),
  }
  for _, count in ipairs { 10000, 100000 } do
    local save, cjson_save, load = scene("checkpoint", count)
    rows[#rows + 1] = { ("a checkpoint of %d actors"):format(count), save, cjson_save, times(save / cjson_save), load }
  end
  section("saves", report.table(rows))
end

local function machine()
  section(
    "machine",
    ("%s, %d cores, %s, GCC %s, %s.\n"):format(
      files.read("/proc/cpuinfo"):match "model name%s*: ([^\n]*)",
      numbers "nproc",
      files.read("/etc/os-release"):match 'PRETTY_NAME="(.-)"',
      output_of "cc -dumpfullversion":match "%S+",
      output_of "lua5.4 -v":match "Lua %S+"
    )
  )
end

for _, run in ipairs { machine, hot_paths, races, budgets, loops, features, c_api, frames, saves } do
  run()
end
if writes then
  report.fill("docs/performance.md", sections)
  report.fill("README.md", sections)
end
