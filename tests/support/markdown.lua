-- Reads the parts of a Markdown page that the specs check.
local markdown = {}

-- "lua file=a.lua fails" gives "lua" and { file = "a.lua", fails = true }.
local function parse_info(info)
  local language, rest = info:match "^(%S*)(.*)$"
  local marks = {}
  for word in rest:gmatch "%S+" do
    local key, value = word:match "^(.-)=(.*)$"
    marks[key or word] = value or true
  end
  return language, marks
end

-- The fenced blocks, each { language, marks, line, text }, and the page without them.
function markdown.split(page)
  local blocks, prose, open, number = {}, {}, nil, 0
  for line in page:gmatch "([^\n]*)\n?" do
    number = number + 1
    local indent, info = line:match "^( *)```(.*)$"
    if open and info == "" then
      open = nil
    elseif open then
      open.text = open.text .. line:sub(open.indent + 1) .. "\n"
    elseif info then
      open = { line = number, indent = #indent, text = "" }
      open.language, open.marks = parse_info(info)
      blocks[#blocks + 1] = open
    else
      prose[#prose + 1] = line
    end
  end
  assert(not open, "a code block is never closed")
  return blocks, table.concat(prose, "\n")
end

-- The targets of the links and pictures that point into the repository.
function markdown.local_links(prose)
  local links = {}
  for target in prose:gsub("`[^`\n]*`", ""):gmatch "%]%(([^)%s]+)%)" do
    if not target:find "^%a+:" then links[#links + 1] = target end
  end
  return links
end

-- The set of names that GitHub gives the page's headings.
function markdown.anchors(prose)
  local anchors = {}
  for heading in ("\n" .. prose):gmatch "\n#+ ([^\n]+)" do
    anchors[heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

local function lines_of(text)
  local lines = {}
  for line in text:gsub("%s+$", ""):gmatch "([^\n]*)\n?" do
    lines[#lines + 1] = line:match "^(.-)%s*$"
  end
  return lines
end

local function line_matches(expected, actual)
  local pattern = expected:gsub("%p", "%%%0"):gsub("%%%.%%%.%%%.", ".-")
  return actual:find("^" .. pattern .. "$") ~= nil
end

local function matches_from(expected, i, actual, j)
  if not expected[i] then return not actual[j] end
  if expected[i] == "..." then
    return matches_from(expected, i + 1, actual, j) or actual[j] ~= nil and matches_from(expected, i, actual, j + 1)
  end
  return actual[j] ~= nil and line_matches(expected[i], actual[j]) and matches_from(expected, i + 1, actual, j + 1)
end

-- Whether `actual` is `expected`, in which "..." stands for any lines or any part of one line.
function markdown.matches(expected, actual) return matches_from(lines_of(expected), 1, lines_of(actual), 1) end

return markdown
