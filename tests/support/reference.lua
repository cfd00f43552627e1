-- Writes docs/reference.md from the editor definitions.
local definitions = require "definitions"

local INTRODUCTION = [[
# Reference

<!-- Written by `./dev reference` from bindings/definitions/worldhost.lua. Edit that file. -->

Every class, node, hook and option of the Lua API. A call on `self` is a member of every object, and
works in the world that the object's `get_world()` returns. You define hooks and the host calls
them. `?` marks what may be left out or be nil, and `T` is the class that was passed or called.
]]

local RECEIVERS = {
  ["wh.Object"] = "self",
  ["wh.GameInstance"] = "game",
  ["wh.ActorComponent"] = "component",
  ["wh.WorldContext"] = "context",
}

local function code(text) return "`" .. text:gsub("wh%.(%u)", "%1"):gsub("T|`T`", "T|string") .. "`" end

local function row(...)
  local cells = { ... }
  for index, cell in ipairs(cells) do
    cells[index] = cell:gsub("|", "\\|")
  end
  return "| " .. table.concat(cells, " | ") .. " |"
end

local function join(items, format)
  local words = {}
  for index, item in ipairs(items) do
    words[index] = format(item)
  end
  return table.concat(words, ", ")
end

local function marked_name(variable) return variable.name .. (variable.optional and "?" or "") end

local function receiver(entry)
  if entry.name == "extend" or entry.name == "new" then return entry.class == "wh.Object" and "Class" or entry.class end
  return RECEIVERS[entry.class] or entry.class:match("%w+$"):lower()
end

local function function_row(entry)
  local parameters = join(
    entry.parameters,
    function(parameter) return parameter.name == "..." and "..." or marked_name(parameter) .. ": " .. parameter.type end
  )
  local returns = join(entry.returns, function(result) return result.name == "..." and "..." or result.type end)
  local separator = entry.is_method and ":" or "."
  local call = ("%s%s%s(%s)"):format(receiver(entry), separator, entry.name, parameters)
  return row(code(call), returns == "" and "" or code(returns), entry.text)
end

local function class_block(entry)
  local lines = { "### " .. entry.name:gsub("^wh%.", ""), "", entry.text }
  if #entry.fields > 0 then table.insert(lines, "\n| Field | Type | Meaning |\n|---|---|---|") end
  for _, field in ipairs(entry.fields) do
    table.insert(lines, row(code(marked_name(field)), code(field.type), field.text))
  end
  return table.concat(lines, "\n")
end

local function alias_block(entry) return ("%s is %s. %s"):format(code(entry.name), code(entry.type), entry.text) end

local function section_text(section)
  local text, previous_kind = "## " .. section.title, nil
  for _, entry in ipairs(section.entries) do
    if entry.kind ~= "function" then
      text = text .. "\n\n" .. (entry.kind == "class" and class_block or alias_block)(entry)
    elseif previous_kind ~= "function" then
      text = text .. "\n\n| Call | Returns | Meaning |\n|---|---|---|\n" .. function_row(entry)
    else
      text = text .. "\n" .. function_row(entry)
    end
    previous_kind = entry.kind
  end
  return text .. "\n"
end

local function link(section) return ("[%s](#%s)"):format(section.title, section.title:lower():gsub(" ", "-")) end

return function(source_dir)
  local sections = definitions.read(source_dir)
  local parts = { INTRODUCTION, join(sections, link) .. "\n" }
  for _, section in ipairs(sections) do
    table.insert(parts, section_text(section))
  end
  return table.concat(parts, "\n")
end
