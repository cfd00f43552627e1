-- The names that a project has, for `check` to tell whether one is nowhere, and which was meant.

---@alias NameKind "class"|"member"

---@class Vocabulary
---@field package known table<NameKind, table<string, true>>
---@field package folded table<string, true> Every known name, in lower case.
---@field package fragments table<string, true> Strings from which the project builds longer ones.
---@field package suggestions table<NameKind, table<string, string>> By their lower case.
local Vocabulary = {}
Vocabulary.__index = Vocabulary

-- A longer name is only looked up whole, since the work on its parts grows faster than its length.
local LONGEST_NAME = 64
local LETTERS = "abcdefghijklmnopqrstuvwxyz_0123456789"

---Notes that the project may have a class or a member of that name. With no kind, it may be either.
---@param name string
---@param kind? NameKind
function Vocabulary:add(name, kind)
  if kind ~= "member" then self.known.class[name] = true end
  if kind ~= "class" then self.known.member[name] = true end
  self.folded[name:lower()] = true
end

---As `add`, for a name that is sure enough to be suggested.
---@param name string
---@param kind NameKind
function Vocabulary:define(name, kind)
  self:add(name, kind)
  local suggestions, folded = self.suggestions[kind], name:lower()
  if not suggestions[folded] or name < suggestions[folded] then suggestions[folded] = name end
end

---Notes a string that is joined to another, or is a format.
---@param text string
function Vocabulary:add_fragments(text)
  for fragment in text:gsub("%%[-%d.]*%a", "\n"):gmatch "[^\n]+" do
    self.fragments[fragment] = true
  end
end

---Whether the name is a fragment with a known name or a number on either side, as `"on_" .. state` gives. A fragment
---of one or two letters takes only numbers, since nearly any word could be made of it and two others.
---@param vocabulary Vocabulary
---@param name string
---@return boolean
local function may_be_computed(vocabulary, name)
  local function fits(part, fragment)
    if part == "" or part:find "^%d" then return true end
    return vocabulary.folded[part:lower()] and not fragment:find "^%a%a?$"
  end
  for first = 1, #name do
    for last = first, #name do
      local fragment = name:sub(first, last)
      if vocabulary.fragments[fragment] and fits(name:sub(1, first - 1), fragment) then
        if fits(name:sub(last + 1), fragment) then return true end
      end
    end
  end
  return false
end

---@param name string
---@param kind NameKind
---@return boolean
function Vocabulary:has(name, kind)
  return self.known[kind][name] or #name <= LONGEST_NAME and may_be_computed(self, name)
end

---A name that differs by case and one slip at most. Each slip is tried, since comparing with each name would take
---longer as the project grows.
---@param name string
---@param kind NameKind
---@return string?
function Vocabulary:suggest(name, kind)
  local suggestions, folded = self.suggestions[kind], name:lower()
  local meant = suggestions[folded]
  for at = 1, #name <= LONGEST_NAME and #name + 1 or 0 do
    local head, here, tail = folded:sub(1, at - 1), folded:sub(at, at), folded:sub(at + 1)
    meant = meant or suggestions[head .. tail:sub(1, 1) .. here .. tail:sub(2)] or suggestions[head .. tail]
    for letter in LETTERS:gmatch "." do
      meant = meant or suggestions[head .. letter .. here .. tail] or suggestions[head .. letter .. tail]
    end
  end
  return meant
end

---@return Vocabulary
return function()
  return setmetatable({
    known = { class = {}, member = {} },
    folded = {},
    fragments = {},
    suggestions = { class = {}, member = {} },
  }, Vocabulary)
end
