-- Every public operation has a row in tests/bench/growth, or a reason to have none. The rows run here at a small
-- size, and nothing is measured.
local command = require "command"
local definitions = require "definitions"
local shell = require "shell"

after_each(shell.clean_up)

local function public_names()
  local names = {}
  for class_name, class in pairs(select(2, definitions.read ".")) do
    for _, entry in ipairs(class.functions) do
      names[class_name:gsub("^wh%.", "") .. (entry.is_method and ":" or ".") .. entry.name] = true
    end
  end
  for name in command.output(shell.run "cat src/include/worldhost/*.h"):gmatch "\nWH_API[^;]-(wh_[%w_]+)%(" do
    names[name] = true
  end
  return names
end

local function covered_names()
  local texts, names = {}, {}
  for _, program in ipairs(dofile "tests/bench/growth/programs.lua"(shell.source_dir, shell.build_dir)) do
    table.insert(program, "20")
    for _, title in ipairs(shell.lines(command.output(shell.run(program, { cwd = shell.scratch() })))) do
      table.insert(texts, title:match "^[^,(]*")
    end
  end
  for _, text in pairs(dofile "tests/bench/growth/sizeless.lua") do
    table.insert(texts, text)
  end
  for name in table.concat(texts, " "):gmatch "%S+" do
    names[name] = true
  end
  return names
end

local function missing_from(set, names)
  local missing = {}
  for name in pairs(names) do
    missing[#missing + 1] = not set[name] and name or nil
  end
  table.sort(missing)
  return table.concat(missing, " ")
end

describe("the growth rows", function()
  it("cover exactly the public operations", function()
    local public, covered = public_names(), covered_names()
    assert.equal("", missing_from(covered, public), "add a row or a reason in tests/bench/growth")
    assert.equal("", missing_from(public, covered), "tests/bench/growth names what is not public")
  end)
end)
