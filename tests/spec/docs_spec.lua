-- Runs the code blocks of the README and docs/. A page's blocks share one scratch folder and are
-- taken in order. The words after a block's opening fence say what is done with it:
--
--   lua              run by the command; must exit with 0 and leave standard error empty
--   text output      the standard output of the Lua block before it
--   lua fragment     compiled
--   ANY file=PATH    written to PATH in the folder
--   ANY from=PATH    an excerpt of that file of the repository; every C block must be one
--   console [fails]  each "$ " line is run, and must print the lines that follow it
--   sh               checked for syntax
--
-- In outputs and excerpts, "..." stands for any lines or any part of one line.
local markdown = require "markdown"
local shell = require "shell"

local function assert_matches(expected, actual)
  assert(markdown.matches(expected, actual), ("expected:\n%s\nbut found:\n%s"):format(expected, actual))
end

local function check_excerpt(block)
  local function unindented(text) return (("\n" .. text):gsub("\n +", "\n")) end
  local source = assert(shell.read(shell.source_dir .. "/" .. block.marks.from), "no such file")
  local excerpt = "..." .. unindented(block.text) .. "..."
  assert(markdown.matches(excerpt, unindented(source)), "this is not in " .. block.marks.from)
end

local function run_script(block, folder, following)
  shell.write(folder .. "/example.lua", block.text)
  local result = shell.worldhost({ "--fast", "--no-save", "example.lua" }, { cwd = folder })
  assert.equal("", result.stderr)
  assert.equal(0, result.status)
  if following and following.marks.output then assert_matches(following.text, result.stdout) end
end

local function run_commands(block, folder)
  local path = shell.command:match "^(.*)/" .. ":" .. os.getenv "PATH"
  local failed = false
  assert(block.text:find "^%$ ", "a console block starts with a command")
  for command, expected in ("\n" .. block.text):gsub("\n%$ ", "\n\0"):gmatch "\0([^\n]*)\n([^\0]*)" do
    local result = shell.run("exec 2>&1; " .. command, { cwd = folder, env = { PATH = path } })
    assert_matches(expected, result.stdout)
    failed = failed or result.status ~= 0
  end
  assert.equal(block.marks.fails or false, failed, "whether a command failed")
end

local function check_block(block, folder, following)
  local language, marks = block.language, block.marks
  if marks.file then shell.write(folder .. "/" .. marks.file, block.text) end
  if marks.from then
    check_excerpt(block)
  elseif language == "lua" and (marks.file or marks.fragment) then
    assert(load(block.text))
  elseif language == "lua" then
    run_script(block, folder, following)
  elseif language == "console" then
    run_commands(block, folder)
  elseif language == "sh" then
    assert.equal("", shell.run({ "bash", "-n" }, { stdin = block.text }).stderr)
  else
    assert(language ~= "c", "a C block needs from=PATH")
  end
end

local function check_blocks(page, blocks)
  local folder = shell.scratch()
  assert.equal(0, shell.run({ "cp", "-R", shell.source_dir .. "/scripts", folder }).status)
  shell.run("rm -rf scripts/saved scripts/*/saved", { cwd = folder })
  for i, block in ipairs(blocks) do
    local passed, failure = pcall(check_block, block, folder, blocks[i + 1])
    if not passed then error(("%s:%d: %s"):format(page, block.line, failure.message or failure), 0) end
  end
end

local function is_broken(page_path, link)
  local file, anchor = link:match "^([^#]*)#?(.*)$"
  local path = file == "" and page_path or page_path:match "^.*/" .. file
  local target <close> = io.open(path)
  if not target or anchor == "" then return not target end
  local _, prose = markdown.split(target:read "a")
  return not markdown.anchors(prose)[anchor]
end

local pages = shell.lines(shell.run("ls README.md docs/*.md", { cwd = shell.source_dir }).stdout)
shell.clean_up()

for _, page in ipairs(pages) do
  describe(page, function()
    local path = shell.source_dir .. "/" .. page
    local blocks, prose = markdown.split(shell.read(path))

    after_each(shell.clean_up)

    if #blocks > 0 then it("has code blocks that do what it says", function() check_blocks(page, blocks) end) end

    it("has no broken link", function()
      for _, link in ipairs(markdown.local_links(prose)) do
        assert.is_false(is_broken(path, link), link)
      end
    end)
  end)
end

describe("the README", function()
  it("links to every page", function()
    local readme = shell.read(shell.source_dir .. "/README.md")
    for _, page in ipairs(pages) do
      assert(page == "README.md" or readme:find("(" .. page .. ")", 1, true), page)
    end
  end)
end)

describe("an expected output", function()
  it("matches only the same lines", function()
    assert.is_true(markdown.matches("[1.0] a\nb\n", "[1.0] a\nb\n"))
    assert.is_false(markdown.matches("[1.0] a\n", "[1x0] a\n"))
    assert.is_false(markdown.matches("a\n", "a\nb\n"))
    assert.is_false(markdown.matches("a\nb\n", "a\n"))
    assert.is_false(markdown.matches("", "a\n"))
  end)

  it("skips lines or part of a line at three dots", function()
    assert.is_true(markdown.matches("a\n...\nd ... s\n", "a\nb\nc\nd 0.1 s\n"))
    assert.is_false(markdown.matches("a ... d\n", "a b\nc d\n"))
  end)
end)
