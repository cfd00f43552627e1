-- Runs programs for the specs, and makes scratch folders for them to work in.
--
--   local shell = require "shell"
--   after_each(shell.clean_up)
--   local folder = shell.scratch { ["managers/a.lua"] = "return ..." }
--   local result = shell.worldhost({ "--fast", folder })  --> { status, stdout, stderr }
local files = require "files"

local shell = { quote = files.quote, read = files.read, write = files.write, scratch = files.scratch }

-- A program that hangs fails its spec with status 137 instead of stopping the suite.
local PATIENCE_SECONDS = 300

local processes = {}

shell.command = os.getenv "WORLDHOST"
shell.source_dir = os.getenv "WORLDHOST_SOURCE_DIR"
shell.build_dir = os.getenv "WORLDHOST_BUILD_DIR"
shell.is_sanitized = (os.getenv "WORLDHOST_SANITIZE" or "") ~= ""

function shell.join(words)
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = shell.quote(word)
  end
  return table.concat(quoted, " ")
end

function shell.lines(text)
  local lines = {}
  for line in text:gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  return lines
end

local function environment_words(variables)
  local words = { "env" }
  for name, value in pairs(variables or {}) do
    if value then
      words[#words + 1] = name .. "=" .. value
    else
      table.insert(words, 2, "--unset=" .. name)
    end
  end
  return words
end

local Process = {}
Process.__index = Process

-- Starts a program beside the spec. `command` is a list of words, or a line for sh.
-- Options: `cwd`, `env` (false unsets a variable), `stdin` (text; the default is none).
function shell.start(command, options)
  options = options or {}
  local folder = shell.scratch { stdin = options.stdin or "", stdout = "", stderr = "" }
  local words = type(command) == "table" and command or { "sh", "-c", command }
  local line = ("cd %s && exec timeout -s KILL %d %s sh -c %s sh %s <%s >%s 2>%s"):format(
    shell.quote(options.cwd or "."),
    PATIENCE_SECONDS,
    shell.join(environment_words(options.env)),
    shell.quote 'echo $$ >&3; exec "$@" 3>&-',
    shell.join(words) .. " 3>&1",
    shell.quote(folder .. "/stdin"),
    shell.quote(folder .. "/stdout"),
    shell.quote(folder .. "/stderr")
  )
  local pipe = assert(io.popen(line))
  local process = setmetatable({ folder = folder, pipe = pipe, pid = assert(pipe:read "l") }, Process)
  processes[#processes + 1] = process
  return process
end

-- What it has written so far to "stdout" (the default) or "stderr".
function Process:output(stream) return shell.read(self.folder .. "/" .. (stream or "stdout")) end

-- Returns the first true value of `condition()`. `describe()` gives the error if none comes.
function shell.wait_until(condition, describe)
  local deadline = os.time() + PATIENCE_SECONDS // 10
  repeat
    local value = condition()
    if value then return value end
    os.execute "sleep 0.02"
  until os.time() > deadline
  error(describe and describe() or "the condition never held", 2)
end

-- Waits until the stream holds the plain `text`.
function Process:wait_for(text, stream)
  shell.wait_until(
    function() return self:output(stream):find(text, 1, true) end,
    function() return ("never saw %q in:\n%s%s"):format(text, self:output "stdout", self:output "stderr") end
  )
end

function Process:signal(name) os.execute(("kill -s %s %s 2>/dev/null"):format(name, self.pid)) end

-- Waits for the end: { status, stdout, stderr }. A death by signal N has status 128 + N.
function Process:finish()
  if not self.result then
    local _, how, code = self.pipe:close()
    self.result = {
      status = how == "signal" and 128 + code or code,
      stdout = self:output "stdout",
      stderr = self:output "stderr",
    }
  end
  return self.result
end

function shell.run(command, options) return shell.start(command, options):finish() end

local function worldhost_words(arguments)
  return { assert(shell.command, "WORLDHOST is not set"), table.unpack(arguments) }
end

function shell.start_worldhost(arguments, options) return shell.start(worldhost_words(arguments), options) end

function shell.worldhost(arguments, options) return shell.run(worldhost_words(arguments), options) end

-- Runs `source` as main.lua in a scratch folder, with `arguments` as the command's options.
function shell.script(source, arguments, options)
  local words = { table.unpack(arguments or {}) }
  words[#words + 1] = "main.lua"
  local in_folder = { cwd = shell.scratch { ["main.lua"] = source } }
  return shell.worldhost(words, setmetatable(in_folder, { __index = options }))
end

-- Ends the programs that still run and removes every scratch folder.
function shell.clean_up()
  for _, process in ipairs(processes) do
    if not process.result then process:signal "KILL" end
    process:finish()
  end
  processes = {}
  files.clean_up()
end

return shell
