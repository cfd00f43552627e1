-- The Lua source and the definitions, as lua-language-server sees them. `./dev lint` runs this.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local function check(folder)
  local scratch = shell.scratch()
  local result = shell.run {
    assert(os.getenv "LUA_LANGUAGE_SERVER"),
    "--check",
    folder,
    "--checklevel",
    "Warning",
    "--logpath",
    scratch,
    "--metapath",
    scratch,
  }
  return result.stdout:gsub("\27%[%d*m", ""), result.status
end

local function check_source(source)
  local settings = ('{ "runtime.version": "Lua 5.4", "workspace.library": ["%s/bindings/definitions"] }'):format(
    shell.source_dir
  )
  return check(shell.scratch { [".luarc.json"] = settings, ["a.lua"] = source })
end

describe("lua-language-server", function()
  for _, folder in ipairs { "scripts", "docs/examples", "bindings/definitions", "bindings/embed" } do
    it("finds nothing in " .. folder, function()
      local report, status = check(shell.source_dir .. "/" .. folder)
      assert.equal(0, status, report)
      command.holds(report, "no problems found")
    end)
  end

  it("flags a misspelt node, a wrong argument, and a method that the found manager lacks", function()
    local report = check_source [[
      local wh = require "worldhost"
      ---@class Economy: wh.Manager
      local Economy = wh.Manager:extend("Economy")
      function Economy:earn() end
      function Economy:on_init()
        self:print_strng("hi")
        self:delay("soon")
        self:get_manager(Economy):earn()
        self:get_manager(Economy):spend()
      end]]
    command.holds(report, "print_strng", "a.lua:7", "spend", "3 problems")
  end)

  for what, annotation in pairs { ["an annotation"] = "---@class Bank: wh.Manager", ["none"] = "" } do
    it("accepts a manager that is found by name, whose class has " .. what, function()
      local report, status = check_source(([[
        local wh = require "worldhost"
        %s
        local Bank = wh.Manager:extend("Bank")
        function Bank:pay() self:print_string(self:get_manager(Bank):get_name()) end
        local game = wh.new_game { managers = { Bank } }
        game:get_manager("Bank"):pay()
        game:get_manager(Bank):pay()
        local bank = game:find_manager("Bank")
        if bank then wh.Event:new():bind(bank, bank.pay) end]]):format(annotation))
      assert.equal(0, status, report)
    end)
  end

  it("knows the methods of a manager that is found by name, which completion needs", function()
    local report = check_source [[
      ---@class Bank: wh.Manager
      local Bank = require("worldhost").Manager:extend("Bank")
      ---@param amount integer
      function Bank:pay(amount) print(amount) end
      function Bank:on_init() self:get_manager("Bank"):pay("much") end]]
    command.holds(report, "a.lua:5", "`integer`", "1 problem")
  end)
end)
