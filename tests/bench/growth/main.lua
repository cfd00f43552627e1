-- `./dev bench growth [WORDS]`: runs each row at two sizes, and fails if one grows faster than its size.
--
-- It compares callgrind's counts of instructions, since times also grow as the data outgrows the processor's caches,
-- and vary with whatever else the machine does.
local files = require "files"
local report = require "report"

local SMALL, LARGE, MOST_GROWTH = 200, 2000, 12
local CALLGRIND = "valgrind -q --tool=callgrind --dump-before=difftime --callgrind-out-file=counts"

local build, words = arg[1], table.concat(arg, " ", 2)

local function start(program, size)
  local folder, quoted = files.scratch(), {}
  for i, word in ipairs(program) do
    quoted[i] = files.quote(word)
  end
  local line = ("cd %s && %s %s %d %s"):format(folder, CALLGRIND, table.concat(quoted, " "), size, files.quote(words))
  return { folder = folder, line = line, pipe = assert(io.popen(line)) }
end

-- Callgrind numbers its dumps. The odd ones hold the set-ups, and the even ones the rows.
local function finish(run)
  local output, rows = run.pipe:read "a", {}
  assert(run.pipe:close(), run.line .. "\n" .. output)
  local function dump(number) return files.read(("%s/counts.%d"):format(run.folder, number)) end
  for title in output:gmatch "[^\n]+" do
    rows[#rows + 1] = { title = title, count = tonumber(assert(dump(2 * #rows + 2), title):match "totals: (%d+)") }
  end
  assert(not dump(2 * #rows + 1), "something else has called difftime")
  return rows
end

local rows, too_steep = { { "instructions", report.number(SMALL), report.number(LARGE), "growth" } }, {}
for _, program in ipairs(require "growth.programs"(assert(os.getenv "PWD"), build)) do
  local small_run, large_run = start(program, SMALL), start(program, LARGE)
  local small, large = finish(small_run), finish(large_run)
  for i, row in ipairs(small) do
    local growth = large[i].count / row.count
    rows[#rows + 1] = { row.title, row.count, large[i].count, ("%.1f×"):format(growth) }
    if growth > MOST_GROWTH then too_steep[#too_steep + 1] = ("%.1f× %s"):format(growth, row.title) end
  end
end
assert(#rows > 1, "no row's title holds those words")
print(report.table(rows))
print(("%d of %d rows grow more than %d times."):format(#too_steep, #rows - 1, MOST_GROWTH))
print(table.concat(too_steep, "\n"))
os.exit(#too_steep == 0, true)
