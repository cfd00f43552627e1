local assert = require "luassert"
local wh = require "worldhost"
local Economy = require "managers.economy"

---@class FakeEconomy: Economy
---@field payments integer[]
local FakeEconomy = Economy:extend("FakeEconomy")
FakeEconomy.defaults = { payments = {} }

function FakeEconomy:on_init() end

function FakeEconomy:earn(amount)
  table.insert(self.payments, amount)
end

describe("Quests", function()
  local game

  local function kill_raiders(count)
    for _ = 1, count do
      game:get_manager("Waves").raider_killed:broadcast(5)
    end
  end

  before_each(function()
    game = wh.new_game {
      root = ".",
      only = { "Quests" },
      replace = { Economy = FakeEconomy },
      quiet = true,
    }
  end)

  after_each(wh.reset)

  it("pays each reward at the kill that completes the quest", function()
    local economy = game:get_manager(Economy)
    kill_raiders(15)
    assert.same({ 10 }, economy.payments)
    kill_raiders(1)
    assert.same({ 10, 40 }, economy.payments)
  end)

  it("tells the player", function()
    kill_raiders(1)
    local log = game:get_log()
    assert.equal("First Blood is done: 10 gold", log[#log].text)
  end)
end)
