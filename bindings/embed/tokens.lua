-- Splits Lua source into tokens for `check`. Source that does not compile is split as far as it goes.

---Three tables by the token's place. Comments are left out.
---@class Tokens
---@field texts string[] A string literal is a lone `"` here, so that it never looks like code.
---@field strings table<integer, string> The value of each string literal.
---@field lines table<integer, integer> The line of each string literal and each `super` and `defer`.

---The last position of the long bracket that opens at `at`, or nil if none opens there.
---@param source string
---@param at integer
---@return integer?
local function long_bracket_end(source, at)
  local level = source:match("^%[(=*)%[", at)
  return level and (select(2, source:find("]" .. level .. "]", at, true)) or #source)
end

---@param source string
---@param at integer
---@return integer
local function quoted_end(source, at)
  local stops = "[\\\n" .. source:sub(at, at) .. "]"
  local stop = source:find(stops, at + 1)
  while stop and source:sub(stop, stop) == "\\" do
    stop = source:find(stops, source:match("^z%s*()", stop + 1) or stop + 2)
  end
  return stop or #source
end

---@param literal string
---@return string
local function value_of(literal)
  if not literal:find "[\\[]" then return literal:sub(2, -2) end
  local chunk = load("return " .. literal, "=literal", "t", {})
  return chunk and chunk() or literal
end

---The last position of what starts at `at`, and whether it is a comment, a string or code.
---@param source string
---@param at integer
---@return integer, "comment"|"string"|"code"
local function scan(source, at)
  local after = source:match("^[%w_]+()", at) or source:match("^%.+()", at) or source:match("^[=~<>]=()", at)
  if after then return after - 1, "code" end
  if source:find("^%-%-", at) then
    return long_bracket_end(source, at + 2) or source:find("\n", at, true) or #source, "comment"
  end
  local last = source:find("^['\"]", at) and quoted_end(source, at) or long_bracket_end(source, at)
  return last or source:find("^::", at) and at + 1 or at, last and "string" or "code"
end

---@param source string
---@return Tokens
return function(source)
  source = source:gsub("^\239\187\191", ""):gsub("\r\n?", "\n"):gsub("^#[^\n]*", "")
  local texts, strings, lines = {}, {}, {}
  local line, line_end = 1, source:find("\n", 1, true)
  local at = source:find "%S"
  while at do
    while line_end and line_end < at do
      line, line_end = line + 1, source:find("\n", line_end + 1, true)
    end
    local last, kind = scan(source, at)
    local place, text = #texts + 1, source:sub(at, last)
    if kind == "string" then
      texts[place], strings[place], lines[place] = '"', value_of(text), line
    elseif kind == "code" then
      texts[place], lines[place] = text, (text == "super" or text == "defer") and line or nil
    end
    at = source:find("%S", last + 1)
  end
  return { texts = texts, strings = strings, lines = lines }
end
