-- For `check`: the sheets that a project declares in code that `check` does not run, such as a method or a module that
-- is required late. Their declarations are read from the source, as far as they are literal.

---@type fun(source: string): Tokens
local tokenize = ...

local DEPTHS = { ["{"] = 1, ["("] = 1, ["["] = 1, ["}"] = -1, [")"] = -1, ["]"] = -1 }
local FIELD_ENDS = { [","] = true, [";"] = true, ["}"] = true }

---The fields that look like `name = "type"` or `["name"] = "type"`, in the table that opens at `at`.
---@param tokens Tokens
---@param at integer
---@return table<string, string>
local function literal_columns(tokens, at)
  local texts, strings = tokens.texts, tokens.strings
  local columns, depth = {}, 0
  repeat
    depth = depth + (DEPTHS[texts[at]] or 0)
    if depth == 1 and texts[at] == "=" and strings[at + 1] and FIELD_ENDS[texts[at + 2]] then
      local name = texts[at - 1] ~= "]" and texts[at - 1] or texts[at - 3] == "[" and strings[at - 2]
      if name then columns[name] = strings[at + 1] end
    end
    at = at + 1
  until depth == 0 or not texts[at]
  return columns
end

---@param path string
---@param tokens Tokens
---@param try_sheet fun(path: string, columns: table<string, string>): string[]
---@param faults string[]
local function check_calls(path, tokens, try_sheet, faults)
  local texts = tokens.texts
  for at, text in ipairs(texts) do
    if text == "data_table" and table.concat(texts, "", at + 1, math.min(at + 4, #texts)) == '(",{' then
      local is_declared, found = pcall(try_sheet, tokens.strings[at + 2], literal_columns(tokens, at + 4))
      if not is_declared then found = { ("%s:%d: data_table: %s"):format(path, tokens.lines[at + 2], found) } end
      table.move(found, 1, #found, #faults + 1, faults)
    end
  end
end

---@param paths string[]
---@param read fun(path: string): string
---@param try_sheet fun(path: string, columns: table<string, string>): string[] Gives the sheet's faults.
---@return string[] faults
return function(paths, read, try_sheet)
  local faults = {}
  for _, path in ipairs(paths) do
    -- A spec may load a bad sheet on purpose.
    local source = path:find "_spec%.lua$" and "" or read(path)
    if source:find("data_table", 1, true) then check_calls(path, tokenize(source), try_sheet, faults) end
  end
  return faults
end
