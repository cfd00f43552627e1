-- The slips that `check` finds by reading source: wrong calls of `super`, a `wh.defer` that nothing closes, and literal
-- names that are nowhere.
--
-- Each file's tokens are walked once. That fills the project's vocabulary and collects suspects, which are judged when
-- every file has been read. Tokens show no types, and correct code must never be reported, so every doubt acquits: a
-- call that may be another library's is left alone, and so is a name that the project may make in any way.

---@type fun(source: string): Tokens, fun(): Vocabulary
local tokenize, new_vocabulary = ...

---A call that takes a name, and the argument that holds it.
---@type table<string, { argument: integer, kind: NameKind, noun: string, is_of_events: boolean? }>
local CALLS = {
  get_manager = { argument = 1, kind = "class", noun = "manager" },
  open_level = { argument = 1, kind = "class", noun = "level" },
  start_task = { argument = 1, kind = "member", noun = "method" },
  set_timer = { argument = 2, kind = "member", noun = "method" },
  bind = { argument = 2, kind = "member", noun = "method", is_of_events = true },
  unbind = { argument = 2, kind = "member", noun = "method", is_of_events = true },
}
local SAVED = { kind = "member", noun = "field" }

local OPENERS = { ["("] = true, ["{"] = true, ["["] = true }
local CLOSERS = { [")"] = true, ["}"] = true, ["]"] = true }
local SEPARATORS = { [","] = true, [";"] = true }
local INDEXERS = { ["."] = true, [":"] = true }
local TAKE_A_VALUE = {} -- the words that an expression follows
for word in ("return and or not in if elseif while until"):gmatch "%a+" do
  TAKE_A_VALUE[word] = true
end

---@class SourceFile: Tokens
---@field path string
---@field is_spec boolean A spec names what is missing on purpose, and shows its own slips when it runs.
---@field uses_worldhost boolean It requires the module, or extends a class as worldhost does.
---@field module? string The variable that it has required the module into.
---@field classes table<string, { name: string?, takes_name: boolean, extends_builtin: boolean? }> By variable.
---@field assigned? string The name that is given the value that is being read.
---@field owner? string The class of the latest method.
---@field method? string That method's name.

---An open bracket.
---@class Bracket
---@field opener integer Its place among the tokens.
---@field argument number Which item of it is being read.
---@field expects_errors? boolean It is inside `pcall` or the like.

local vocabulary = new_vocabulary()
local loaded_classes, builtins, hooks = {}, {}, {}
local events = { get_destroyed_event = true } -- names that hold or give an event
local called_on_classes = { new = true, extend = true } -- methods that take a class as `self`
local definers = {} -- for `extend` and each of CALLS, the list of files with a function of that name
local suspects = {} -- functions that give a fault, or nothing

---Whether the tokens from `at` on are these.
---@param file SourceFile
---@param at integer
---@param ... string
---@return boolean
local function reads(file, at, ...)
  for i = 1, select("#", ...) do
    if file.texts[at + i - 1] ~= select(i, ...) then return false end
  end
  return true
end

-- ---- Judging, once every file has been read ----

---Whether the variable holds a class of worldhost, and not one of another library.
---@param file SourceFile
---@param variable? string
---@return boolean?
local function is_our_class(file, variable)
  local class = file.classes[variable]
  if not class then return loaded_classes[variable] end
  return class.extends_builtin or loaded_classes[class.name] or class.takes_name and not definers.extend
end

---Whether a call of that name is the built-in one.
---@param file SourceFile
---@param call string
---@param receiver string The last name before the call's.
---@param takes_self boolean Its first argument is `self`.
---@return boolean?
local function is_our_call(file, call, receiver, takes_self)
  local others = definers[call]
  if CALLS[call].is_of_events then return events[receiver] or takes_self and not others end
  return not others or not others.may_override and receiver == "self" and file.uses_worldhost
end

---@param file SourceFile
---@param at integer
---@param judge fun(): string? Gives the message, if it is a slip.
local function suspect(file, at, judge)
  local line = file.lines[at]
  suspects[#suspects + 1] = function()
    local message = judge()
    return message and ("%s:%d: %s"):format(file.path, line, message)
  end
end

---@param file SourceFile
---@param at integer The place of the literal.
---@param user string What it is given to.
---@param wanted { kind: NameKind, noun: string }
---@param is_ours fun(): boolean?
local function suspect_name(file, at, user, wanted, is_ours)
  local name = file.strings[at]
  suspect(file, at, function()
    if not is_ours() or vocabulary:has(name, wanted.kind) then return nil end
    local meant = vocabulary:suggest(name, wanted.kind)
    local hint = meant and ("; did you mean %s?"):format(meant) or ""
    local shown = name:gsub("%c", function(control) return ("\\x%02x"):format(control:byte()) end)
    return ("%s names the %s '%s', which is nowhere in the project%s"):format(user, wanted.noun, shown, hint)
  end)
end

-- ---- Reading names ----

---@param file SourceFile
---@param at integer The place of `super`, after a dot.
local function read_super(file, at)
  local texts = file.texts
  local receiver, indexer, method = texts[at - 2], texts[at + 1], texts[at + 2]
  local is_call = OPENERS[texts[at + 3]] or file.strings[at + 3]
  if not is_call or not INDEXERS[indexer] or INDEXERS[texts[at - 3]] then return end
  local class = receiver == "self" and file.owner or receiver
  local is_override = method == file.method
  local gives_self = reads(file, at + 3, "(", "self")
  suspect(file, at, function()
    if not is_our_class(file, class) then return nil end
    local right = ("%s.super.%s(self)"):format(class, method)
    if indexer == ":" and (hooks[method] or is_override and not called_on_classes[method]) then
      return ("%s.super:%s() passes the parent class as self; write %s"):format(receiver, method, right)
    elseif indexer == "." and receiver == "self" and gives_self then
      return ("self.super.%s(self) calls itself for ever in a subclass; write %s"):format(method, right)
    end
  end)
end

---Whether the local may be read after that place. `_` is declared again and again, so only its plain uses count.
---@param file SourceFile
---@param name string
---@param after integer
---@return boolean
local function is_read_later(file, name, after)
  for at = after + 1, #file.texts do
    local before = file.texts[at - 1]
    if file.texts[at] == name and (name ~= "_" or before == "=" or before == "return") then return true end
  end
  return false
end

---@param file SourceFile
---@param at integer The place of `defer`, after a dot.
local function read_defer(file, at)
  local texts = file.texts
  if not file.module or texts[at - 2] ~= file.module or texts[at + 1] ~= "(" then return end
  local before = texts[at - 3]
  local is_statement = before:find '^[%w_";)}%]]' and not TAKE_A_VALUE[before]
  local is_local = before == "=" and texts[at - 5] == "local"
  if not is_statement and not (is_local and not is_read_later(file, texts[at - 4], at)) then return end
  local message = "nothing closes this %s.defer, so its function never runs; write local _ <close> = %s.defer(...)"
  suspect(file, at, function() return message:format(file.module, file.module) end)
end

---@param file SourceFile
---@param at integer The place of `extend`, after a colon.
local function read_extend(file, at)
  local name = file.strings[at + 1] or file.strings[at + 2]
  local extends_builtin = builtins[file.texts[at - 2]] and file.texts[at - 3] == "." and file.uses_worldhost
  local takes_name = not reads(file, at + 1, "(", ")")
  file.classes[file.assigned or ""] = { name = name, takes_name = takes_name, extends_builtin = extends_builtin }
  file.uses_worldhost = file.uses_worldhost or takes_name
  if name then vocabulary:define(name, "class") end
end

---@param file SourceFile
---@param at integer The place of a name that is given a value or a body.
local function read_definition(file, at)
  local texts = file.texts
  local name = texts[at]
  vocabulary:define(name, "member")
  if texts[at - 2] ~= "self" and texts[at + 1] == "=" then vocabulary:add(name, "class") end
  if (CALLS[name] or name == "extend") and not file.is_spec then
    definers[name] = definers[name] or {}
    table.insert(definers[name], file)
  end
  local has_body = texts[at - 3] == "function" or reads(file, at + 1, "=", "function", "(", "self")
  if has_body and INDEXERS[texts[at - 1]] then
    file.owner, file.method = texts[at - 2], name
  end
end

---A local's own name is no key and no class's name, so `local bank = self:get_manager "bank"` is still found.
---@param file SourceFile
---@param at integer
local function read_name(file, at)
  local texts = file.texts
  local before, name, after = texts[at - 1], texts[at], texts[at + 1]
  local goes_on = before == "=" or INDEXERS[before] or before == "or" or name == "or"
  file.assigned = after == "=" and name or goes_on and file.assigned or nil
  if reads(file, at + 1, "=", "require") then vocabulary:add(name, "class") end
  if before == "local" or before == "function" and (texts[at - 2] == "local" or INDEXERS[after]) then return end
  if after == "=" or before == "function" or INDEXERS[before] and texts[at - 3] == "function" then
    read_definition(file, at)
  elseif before == "." then
    vocabulary:add(name, texts[at - 2] == "self" and "member" or nil)
    if name == "super" then read_super(file, at) end
  elseif before == ":" then
    vocabulary:add(name, "member")
    if (texts[at - 2] or ""):find "^%u" then called_on_classes[name] = true end
    if name == "extend" then read_extend(file, at) end
    if reads(file, at - 2, "Event", ":", "new") and file.uses_worldhost then events[file.assigned or ""] = true end
  end
end

-- ---- Reading strings ----

---Suspects the literal if it is a whole item of `Class.saved = { ... }`, and says whether it is.
---@param file SourceFile
---@param at integer
---@param bracket Bracket
---@return boolean
local function read_saved_field(file, at, bracket)
  if not reads(file, bracket.opener - 3, ".", "saved", "=", "{") then return false end
  local class = file.texts[bracket.opener - 4]
  if class == "self" then return false end
  suspect_name(file, at, class .. ".saved", SAVED, function() return is_our_class(file, class) end)
  return true
end

---Suspects the literal if it is the name that one of CALLS takes, and says whether it is.
---@param file SourceFile
---@param at integer
---@param bracket Bracket
---@return boolean
local function read_argument(file, at, bracket)
  local texts, opener = file.texts, bracket.opener
  local name, receiver, takes_self = texts[opener - 1], texts[opener - 3], texts[opener + 1] == "self"
  local call, argument = CALLS[name], bracket.argument
  if not call or texts[opener] ~= "(" and opener ~= at then return false end
  if texts[opener - 2] == "." and takes_self and not call.is_of_events then
    argument = argument - 1
  elseif texts[opener - 2] ~= ":" then
    return false
  end
  if argument ~= call.argument then return false end
  if reads(file, opener - 4, "(", ")") then receiver = texts[opener - 5] end
  suspect_name(file, at, name, call, function() return is_our_call(file, name, receiver, takes_self) end)
  return true
end

---Any other string may become a name: whole, by its words, or joined to another.
---@param file SourceFile
---@param at integer
local function read_other_string(file, at)
  local texts, text = file.texts, file.strings[at]
  vocabulary:add(text)
  if text == "worldhost" then
    local brackets = texts[at - 1] == "(" and 1 or 0
    local is_kept_whole = reads(file, at - brackets - 2, "=", "require") and not INDEXERS[texts[at + brackets + 1]]
    file.uses_worldhost, file.module = true, is_kept_whole and texts[at - brackets - 3] or file.module
  end
  if texts[at - 1] == "require" or reads(file, at - 2, "require", "(") then return end
  for word in text:gmatch "[%w_]+" do
    vocabulary:add(word)
  end
  local is_joined = texts[at - 1] == ".." or texts[at + 1] == ".." or text:find "^_%a" or text:find "%a_$"
  if is_joined or text:find("%", 1, true) then vocabulary:add_fragments(text) end
end

---@param file SourceFile
---@param at integer
---@param bracket Bracket
local function read_string(file, at, bracket)
  local before, after = file.texts[at - 1], file.texts[at + 1]
  if not bracket.expects_errors then
    local is_whole_item = (OPENERS[before] or SEPARATORS[before]) and (CLOSERS[after] or SEPARATORS[after])
    if is_whole_item and (read_saved_field(file, at, bracket) or read_argument(file, at, bracket)) then return end
    if CALLS[before] and read_argument(file, at, { opener = at, argument = 1 }) then return end
  elseif file.is_spec and (CALLS[before] or CALLS[file.texts[bracket.opener - 1]]) then
    return -- a spec may have the same slip
  end
  read_other_string(file, at)
end

-- ---- Files ----

---@param file SourceFile
local function walk(file)
  ---@type Bracket[]
  local brackets = { { opener = 0, argument = 1, expects_errors = file.is_spec } }
  for at, text in ipairs(file.texts) do
    local bracket = brackets[#brackets]
    if text == '"' then
      read_string(file, at, bracket)
    elseif OPENERS[text] then
      local callee = file.texts[at - 1] or ""
      local expects_errors = bracket.expects_errors or callee:find "pcall$" or callee:find "^has_error"
      brackets[#brackets + 1] = { opener = at, argument = 1, expects_errors = expects_errors and true }
    elseif CLOSERS[text] and #brackets > 1 then
      brackets[#brackets] = nil
    elseif text == "," then
      bracket.argument = bracket.argument + 1
    elseif text == "function" then
      bracket.argument = math.huge -- the commas of its body part no arguments
    elseif text:find "^[%a_]" then
      if text == "defer" and file.texts[at - 1] == "." and not bracket.expects_errors then read_defer(file, at) end
      read_name(file, at)
    end
  end
end

---@param path string
---@param source string
local function read_file(path, source)
  local file = tokenize(source) --[[@as SourceFile]]
  file.path, file.classes, file.is_spec = path, {}, path:lower():find "_spec%.lua$" ~= nil
  walk(file)
  file.texts, file.strings, file.lines = {}, {}, {} -- suspects keep the file, but need none of these
end

---@param names any
local function define_members(names)
  for name in next, type(names) == "table" and names or {} do
    if type(name) == "string" then vocabulary:define(name, "member") end
  end
end

---What running the project has shown, which includes what C has added and what was computed.
---@class LoadedClass
---@field name string
---@field is_builtin boolean
---@field members table<any, any> Its own.
---@field properties table<string, true> Those of a C class.

---Returns a list of "file:line: message".
---@param paths string[]
---@param read fun(path: string): string
---@param classes LoadedClass[]
---@param nodes table<string, function> Those of the libraries.
---@param hook_names table<string, true>
---@return string[]
return function(paths, read, classes, nodes, hook_names)
  hooks = hook_names
  define_members(nodes)
  for _, class in ipairs(classes) do
    (class.is_builtin and builtins or loaded_classes)[class.name] = true
    vocabulary:define(class.name, "class")
    define_members(class.members)
    define_members(class.members.defaults)
    define_members(class.properties)
  end
  for _, path in ipairs(paths) do
    read_file(path, read(path))
  end
  for _, files in next, definers do
    for _, file in ipairs(files) do
      files.may_override = files.may_override or file.uses_worldhost
    end
  end
  local faults = {}
  for _, judge in ipairs(suspects) do
    faults[#faults + 1] = judge()
  end
  return faults
end
