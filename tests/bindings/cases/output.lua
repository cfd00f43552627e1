-- print_string, the log, the screen and libraries.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

case("a line has the uptime and the name, and quiet keeps it in the log alone", function()
  local loud, quiet = wh.new_game(), expect.game()
  loud:advance(1.5)
  equal(
    expect.output_of(function()
      loud:print_string()
      loud:print_string(12)
      loud:print_string(nil)
      quiet:print_string(false)
    end),
    "[1.500] [GameInstance_0] Hello\n[1.500] [GameInstance_0] 12\n[1.500] [GameInstance_0] nil\n"
  )
  same(quiet:get_log(), { { time = 0, frame = 0, source = "GameInstance_0", text = "false" } })
end)

case("text cannot forge a line or drive the terminal", function()
  local object = wh.Object:new(wh.new_game(), "a\nb")
  equal(
    expect.output_of(function() object:print_string("x\n[9.000] [Fake] y\27[2J\r\0%s\xff é") end),
    "[0.000] [a\\x0ab] x\n    [9.000] [Fake] y\\x1b[2J\\x0d\\x00%s\\xff é\n"
  )
end)

case("the log keeps the latest 10,000 entries", function()
  local game = expect.game()
  for i = 1, 10005 do
    game:print_string(i)
  end
  game:shutdown()
  local log = game:get_log()
  same({ #log, log[1].text, log[10000].text }, { 10000, "6", "10005" })
end)

case("screen messages expire, and a key replaces its twin", function()
  local game, red = expect.game(), { 1, 0, 0 }
  game:print_string("a", { key = 1, log = false })
  game:print_string("b", { key = "1", color = red, duration = 5 })
  game:print_string("c", { key = 1, color = "blue" })
  game:print_string("d", { screen = false })
  same(game:get_screen_messages(), { { text = "b", key = "1", color = red }, { text = "c", key = 1, color = "blue" } })
  equal(#game:get_log(), 3)
  game:set_game_paused(true)
  game:advance(2)
  equal(#game:get_screen_messages(), 1)
end)

case("bad print options are refused", function()
  local game = expect.game()
  raises(function() game:print_string("", { colour = 1 }) end, "print_string", "colour")
  raises(function() game:print_string("", { color = print }) end, "color")
  raises(function() game:print_string("", { key = {} }) end, "key")
  raises(function() game:print_string("", { duration = -1 }) end, "duration")
  raises(function() game:print_string("", "red") end, "a plain table")
  raises(function() game.print_string("hi") end, "':'", "output.lua")
end)

case("a library's functions are nodes of every object, and can wait", function()
  local game = expect.game()
  local actor = game:spawn_actor(wh.Actor)
  local Own = class(wh.Actor, "Own", { slowly = function() return "own" end })
  wh.library("Slow", {
    slowly = function(self, ...)
      self:delay(1)
      return ...
    end,
  })
  actor:start_task(function(self) note(self:slowly(1, nil, 3)) end)
  game:advance(1)
  same({ notes(), game:spawn_actor(Own):slowly() }, { "1:nil:3", "own" })
  raises(function() wh.Object:new():slowly() end, "slowly", "no world")
end)

case("a taken name is refused, and declaring again replaces", function()
  local game = expect.game()
  wh.library("First", { one = function() return 1 end, two = print })
  raises(function() wh.library("Second", { fine = print, one = print }) end, "Second", "First", "one")
  raises(function() wh.library("Second", { on_tick = print }) end, "Second", "host", "on_tick")
  raises(function() wh.library("Second", { defaults = print }) end, "host")
  raises(function() wh.library("Second", { size = 1 }) end, "size")
  raises(function() wh.library("Second") end, "argument 2")
  wh.library("First", { one = function() return "new" end })
  same({ game:one(), game.two, game.fine }, { "new" })
end)
