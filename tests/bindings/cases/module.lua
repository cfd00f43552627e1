-- The module itself.
local expect = require "expect"
local wh = require "worldhost"
local case, equal = expect.case, expect.equal

local function require_again()
  package.loaded.worldhost = nil
  return require "worldhost"
end

case("the module sets no globals", function()
  local standard = " _G _VERSION assert collectgarbage coroutine debug dofile error getmetatable io ipairs "
    .. "load loadfile math next os package pairs pcall print rawequal rawget rawlen rawset require select "
    .. "setmetatable string table tonumber tostring type utf8 warn xpcall "
  expect.game():step()
  for name in pairs(_G) do
    expect.holds(standard, " " .. name .. " ")
  end
end)

case("requiring it again gives the same engine and classes", function()
  local game = expect.game()
  local again = require_again()
  for name in ("engine Object Manager GameInstance World Actor ActorComponent Event"):gmatch "%a+" do
    equal(again[name], assert(wh[name]))
  end
  equal(again.engine:get_world_contexts()[1]:get_game_instance(), game)
end)

case("it can be required from a coroutine that is then collected", function()
  local again = coroutine.wrap(require_again)()
  expect.collect()
  local game, fired = again.new_game { quiet = true }, false
  game:set_timer(0, function() fired = true end)
  game:step()
  equal(fired, true)
end)

case("a game can be driven from a script's own coroutine", function()
  local note, notes = expect.recorder()
  local game = expect.game()
  game:set_timer(1, function(self)
    note "a"
    self:delay(1)
    note "b"
  end)
  local drive = coroutine.wrap(function()
    game:advance(1)
    coroutine.yield()
    game:advance(1)
  end)
  drive()
  equal(notes(), "a")
  drive()
  equal(notes(), "b")
end)
