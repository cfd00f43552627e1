local assert = require "luassert"
local wh = require "worldhost"

describe("Score", function()
  after_each(wh.reset)

  it("gains a point a second up to the goal", function()
    local game = wh.new_game { root = ".", config = { Score = { goal = 5 } }, quiet = true }
    local score = game:get_manager("Score")

    game:advance(2)
    assert.equal(2, score.points)
    game:advance(60)
    assert.equal(5, score.points)
  end)
end)
