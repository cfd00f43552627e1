-- Reads the editor definitions, the one description of the Lua API.
--
-- A section is { title, entries }. Each entry has a `kind`, a `name` and its `text`:
--   class     parent, fields, functions (also those in other sections)
--   function  class, is_method, parameters, returns
--   alias     type
-- Fields, parameters and returns are { name, type, text, optional }.
local definitions = {}

-- Splits "table<string, any> words" after the type, whose spaces follow a colon or are in brackets.
local function split_type(text)
  local depth = 0
  for position, character in text:gmatch "()(.)" do
    if character:find "[(<{]" then depth = depth + 1 end
    if character:find "[)>}]" then depth = depth - 1 end
    if character == " " and depth == 0 and text:sub(position - 1, position - 1) ~= ":" then
      return text:sub(1, position - 1), text:sub(position + 1)
    end
  end
  return text, ""
end

local function read_variable(text)
  local name, mark, rest = text:match "^([%w_.]+)(%??) (.+)$"
  local type_name, words = split_type(assert(rest, text))
  return { name = name, optional = mark == "?", type = type_name, text = words }
end

local TAGS = {}

function TAGS.class(entry, text)
  entry.kind, entry.functions = "class", {}
  entry.name, entry.parent = text:gsub("^%(exact%) ", ""):match "^([%w.]+):? ?(.*)$"
end

function TAGS.alias(entry, text)
  entry.kind = "alias"
  entry.name, entry.type = text:match "^(%S+) ?(.*)$"
end

function TAGS.field(entry, text) table.insert(entry.fields, read_variable(text)) end

function TAGS.param(entry, text)
  local parameter = read_variable(text)
  if parameter.name ~= "self" then table.insert(entry.parameters, parameter) end
end

TAGS["return"] = function(entry, text)
  local type_name, name = split_type(text)
  table.insert(entry.returns, { type = type_name, name = name })
end

local function read_function(entry, line)
  local owner, separator, name, names = line:match "^function (%w+)([.:])([%w_]+)%((.*)%) end$"
  entry.kind, entry.name, entry.is_method = "function", assert(name, line), separator == ":"
  entry.class = owner == "wh" and owner or "wh." .. owner
  entry.parameter_names = names
end

local function read_line(entry, line)
  local tag, rest = line:match "^%-%-%-@(%a+) ?(.*)$"
  if tag then
    if TAGS[tag] then TAGS[tag](entry, rest) end
  elseif line:find "^%-%-%-|" then
    entry.type = (entry.type .. "|" .. line:sub(6)):gsub("^|", "")
  elseif line:find "^%-%-%-" then
    entry.text = (entry.text .. " " .. line:sub(4)):gsub("^ ", "")
  elseif line:find "^function " then
    read_function(entry, line)
  end
end

local function read_entry(paragraph)
  local entry = { text = "", fields = {}, parameters = {}, returns = {} }
  for line in paragraph:gmatch "[^\n]+" do
    read_line(entry, line)
  end
  return entry
end

-- Returns the sections, and the classes by name.
function definitions.read(source_dir)
  local file <close> = assert(io.open(source_dir .. "/bindings/definitions/worldhost.lua"))
  local sections, classes = {}, {}
  for title, body in file:read("a"):gmatch "%-%-#region ([^\n]+)\n(.-)%-%-#endregion" do
    local entries = {}
    for paragraph in body:gmatch "(.-)\n\n" do
      local entry = read_entry(paragraph)
      assert(entry.kind, "neither a class, an alias nor a function: " .. paragraph)
      if entry.kind == "class" then classes[entry.name] = entry end
      if entry.kind == "function" then table.insert(classes[entry.class].functions, entry) end
      table.insert(entries, entry)
    end
    table.insert(sections, { title = title, entries = entries })
  end
  return sections, classes
end

return definitions
