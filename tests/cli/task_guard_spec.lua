-- The guard, against arms and against a start that waits.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local GUARDED = { "--fast", "--frames", "30", "--max-callback-seconds", "0.1" }
local PARTS = [[local function spin() while true do end end
  local function sleep(self) local _ <close> = wh.defer(function() print "closed" end) self:delay(9) end
  local function gist(ok, why) print(ok or why:match "failed") end ]]

local function run(source) return command.manager(PARTS .. source, GUARDED) end

describe("a runaway", function()
  for name, arm in pairs {
    ["in an arm that is starting"] = "spin",
    ["in an arm that has waited"] = "function() spin(self:delay(0.1)) end",
    ["in an arm's wait_until"] = "function() self:wait_until(spin) end",
    ["in an inner arm"] = "function() self:wait_all { function() spin(self:delay(0)) end } end",
    ["in an arm that never has to wait"] = "function() while true do self:wait_all {} end end",
  } do
    it(name .. " is reported though the caller catches its failure, and cancels the other arms", function()
      local result = run("function C:on_start() gist(pcall(self.wait_any, self, { sleep, " .. arm .. " })) end")
      assert.equal("closed\nfailed\n", command.ends(result, 1, "runaway"))
    end)
  end

  it("in a loser's <close> does not keep the winner from the caller", function()
    local result = run [[function C:on_start()
      print(self:wait_any { function() local _ <close> = wh.defer(spin) self:delay(9) end, sleep, 0.1 })
    end]]
    assert.equal("closed\n3\n", command.ends(result, 1, "runaway"))
  end)

  it("in a task fails those that wait for it", function()
    local result = run [[function C:on_start()
      gist(pcall(self.wait_for, self, self:start_task(function() spin(self:delay(0)) end)))
    end]]
    assert.equal("failed\n", command.ends(result, 1, "runaway"))
  end)

  for name, wait in pairs {
    ["are decided at once"] = "self:wait_any { function() self:delay(9) end, function() end }",
    ["raise at once"] = "pcall(self.wait_any, self, { error })",
    ["a loser decides"] = "self:wait_any { event, function() event:broadcast() self:delay(9) end }",
  } do
    it("of waits that " .. name .. " is stopped", function()
      local result = run("local event = wh.Event:new() function C:on_start() while true do " .. wait .. " end end")
      assert.equal("", command.ends(result, 1, "runaway"))
    end)
  end

  for name, wait in pairs { itself = "spin(self:delay(0))", ["an arm"] = "self:wait_all { 0.1, spin }" } do
    it("in a waiting on_init, in " .. name .. ", stops the start", function()
      local result = run("function C:on_init() self:delay(0) " .. wait .. " end function C:on_start() print 'on' end")
      assert.equal("", command.ends(result, 1, "runaway"))
    end)
  end
end)
