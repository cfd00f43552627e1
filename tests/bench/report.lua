-- The benchmark's results as Markdown tables and a chart, and their places in the docs.
local files = require "files"

local report = {}

function report.number(value)
  if type(value) ~= "number" then return value end
  if value < 100 then return (value < 0.1 and "%.4f" or value < 10 and "%.2f" or "%.1f"):format(value) end
  return (("%.0f"):format(value):reverse():gsub("%d%d%d", "%0,"):gsub(",$", ""):reverse())
end

function report.table(rows)
  local lines = {}
  for i, row in ipairs(rows) do
    local cells = {}
    for j = 1, #rows[1] do
      cells[j] = report.number(row[j] or "")
    end
    lines[#lines + 1] = "| " .. table.concat(cells, " | ") .. " |"
    if i == 1 then lines[2] = "|---|" .. ("--:|"):rep(#row - 1) end
  end
  return table.concat(lines, "\n") .. "\n"
end

-- Each bar is { label, ratio, target }.
function report.chart(bars)
  local LEFT, SCALE, ROW = 170, 110, 28
  local parts = {
    (
      '<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="13">'
      .. '<rect width="100%%" height="100%%" fill="white"/><text x="10" y="20">'
      .. "Times the baseline's speed. The black mark is the target.</text>"
    ):format(#bars * ROW + 44),
  }
  for i, bar in ipairs(bars) do
    local y = 8 + i * ROW
    parts[#parts + 1] = (
      '<text x="10" y="%d">%s</text><rect x="%d" y="%d" width="%.0f" height="18" fill="%s"/>'
      .. '<rect x="%.0f" y="%d" width="2" height="24"/><text x="%.0f" y="%d">%.2f</text>'
    ):format(
      y + 14,
      bar[1],
      LEFT,
      y,
      bar[2] * SCALE,
      bar[2] >= bar[3] and "#3b82c4" or "#e09a3a",
      LEFT + bar[3] * SCALE,
      y - 3,
      LEFT + math.max(bar[2], bar[3]) * SCALE + 10,
      y + 14,
      bar[2]
    )
  end
  return table.concat(parts, "\n") .. "\n</svg>\n"
end

-- Replaces what lies between each <!-- bench:NAME --> and <!-- /bench -->.
function report.fill(path, sections)
  files.write(
    path,
    (
      files.read(path):gsub(
        "(<!%-%- bench:(%a+) %-%->\n).-(<!%-%- /bench %-%->)",
        function(open, name, close) return open .. assert(sections[name], name) .. close end
      )
    )
  )
end

return report
