local assert = require "luassert"
local wh = require "worldhost"

describe("a match", function()
  after_each(wh.reset)

  it("is won by holding the keep for two minutes", function()
    local game = wh.new_game { root = ".", level = "Battlefield", quiet = true }
    local match = game:get_manager("Match")

    game:advance(119)
    assert.is_nil(match.result)
    game:advance(1)
    assert.equal("victory", match.result)
  end)

  it("is lost when no tower can be paid for", function()
    local config = { Economy = { starting_gold = 0 } }
    local game = wh.new_game { root = ".", config = config, quiet = true }
    local match = game:get_manager("Match")

    game:advance(60)
    assert.equal("defeat", match.result)
    assert.is_false(game:is_valid())
  end)

  it("begins when the defenders have left the camp", function()
    local game = wh.new_game { root = ".", quiet = true }
    game:advance(3)
    assert.equal("Camp", game:get_current_level_name())
    game:step()
    assert.equal("Battlefield", game:get_current_level_name())
  end)

  it("plays the same way for the same seed", function()
    local function play(seed)
      local game = wh.new_game { root = ".", seed = seed, quiet = true }
      game:advance(130)
      return game:get_log()
    end
    assert.same(play(7), play(7))
    assert.are_not.same(play(7), play(8))
  end)
end)
