-- The examples, the sample project and the project template, run as a user runs them.
local shell = require "shell"

local scripts = shell.source_dir .. "/scripts"
local sample = scripts .. "/sample"

local function output_of(arguments, options)
  local result = shell.worldhost(arguments, options)
  assert.equal("", result.stderr)
  assert.equal(0, result.status)
  return result.stdout
end

local function expected(name)
  return assert(shell.read(("%s/tests/spec/expected/%s.txt"):format(shell.source_dir, name)), name)
end

local function assert_specs_pass(project, files)
  local result = shell.run({ "busted", "--lua=lua5.4", "--no-sort-files", table.unpack(files) }, { cwd = project })
  assert.equal(0, result.status, result.stdout .. result.stderr)
  assert.matches("[1-9]%d* success", result.stdout)
end

after_each(shell.clean_up)

describe("the example", function()
  for _, file in ipairs(shell.lines(shell.run("ls *.lua", { cwd = scripts }).stdout)) do
    it(
      file .. " prints what is expected",
      function()
        assert.equal(expected(file:match "^(.*)%.lua$"), output_of { "--fast", "--no-save", scripts .. "/" .. file })
      end
    )
  end

  it("user_config.lua keeps the volume and language between runs", function()
    local saves, script = shell.scratch(), scripts .. "/user_config.lua"
    output_of { "--save-dir", saves, script, "0.5", "fr" }
    local output = output_of { "--save-dir", saves, script }
    assert.matches("Loaded volume 0.5, language fr", output, 1, true)
    assert.matches("Bienvenue", output, 1, true)
  end)
end)

describe("the sample project", function()
  it("plays its match from any working directory", function()
    assert.equal(expected "sample", output_of({ "--fast", "--no-save", sample }, { cwd = shell.scratch() }))
    assert.equal(expected "sample", output_of({ "--fast", "--no-save", "." }, { cwd = sample }))
  end)

  it("autosaves its count of matches and its achievements", function()
    local arguments = { "--fast", "--save-dir", shell.scratch(), sample }
    assert.matches("Unlocked: Defender", output_of(arguments))
    local second = output_of(arguments)
    assert.matches("Match 2: victory", second)
    assert.does_not.match("Unlocked", second)
  end)

  it("goes on in another process from the middle of a match", function()
    local folder = shell.scratch()
    output_of { "--fast", "--save-dir", folder, "--seconds", "100", sample }
    local resumed = output_of { "--fast", "--save-dir", folder, "--set", "Autosave.resume=true", sample }
    assert.equal(expected("sample"):match "%[94%.000%].*", resumed:match "^[^\n]*\n(.*)")
  end)

  it("passes its specs in either order", function()
    assert_specs_pass(sample, { "spec/match_spec.lua", "spec/quests_spec.lua" })
    assert_specs_pass(sample, { "spec/quests_spec.lua", "spec/match_spec.lua" })
  end)

  it("passes check", function() output_of { "check", sample } end)

  it(
    "has the graph that docs/ pictures",
    function() assert.equal(shell.read "docs/images/sample.dot", output_of { "graph", sample }) end
  )
end)

describe("the project template", function()
  it(
    "plays to its end",
    function() assert.equal(expected "template", output_of { "--fast", "--no-save", scripts .. "/template" }) end
  )

  it("passes its spec", function() assert_specs_pass(scripts .. "/template", { "spec" }) end)
end)
