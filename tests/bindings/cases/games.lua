-- Contexts, and a game's start and end.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local note, notes = expect.recorder()

local function noting(parent, name, hooks, members)
  local Noting = class(parent, name, members)
  for hook in hooks:gmatch "%S+" do
    Noting["on_" .. hook] = function() note(name, hook) end
  end
  return Noting
end

case("a context holds one world and destroys it", function()
  local context, other = wh.engine:create_world_context("pie"), wh.engine:create_world_context("game")
  local world = wh.engine:create_world("pie", "Play")
  local actor = world:spawn_actor(wh.Actor)
  other:set_current_world(world)
  context:set_current_world(world)
  same(wh.engine:get_world_contexts(), { context, other })
  same({ context:get_world_type(), context:get_world(), other:get_world() }, { "pie", world })
  context:destroy()
  context:destroy()
  same({ world:is_valid(), actor:is_valid(), #wh.engine:get_world_contexts() }, { false, false, 1 })
  raises(function() context:get_world_type() end, "destroyed")
  raises(function() wh.engine:create_world_context("gam") end, "gam", "editor_preview")
  raises(function() wh.engine.get_world_contexts() end, "':'")
end)

case("a live game's context and world are protected", function()
  local game = expect.game()
  local context, spare = wh.engine:get_world_contexts()[1], wh.engine:create_world_context("game")
  for _, misuse in ipairs {
    function() context:destroy() end,
    function() context:set_current_world(nil) end,
    function() game:get_world():destroy() end,
    function() spare:set_current_world(game:get_world()) end,
  } do
    raises(misuse, "open_level", "shutdown")
  end
end)

case("a game is initialized once, in either way", function()
  local game = wh.GameInstance:new()
  raises(function() game:step() end, "initialize_standalone")
  raises(function() game:initialize_for_minimal_net_rpc("") end, "empty")
  game:initialize_for_minimal_net_rpc("Net")
  equal(wh.engine:get_world_contexts()[1]:get_world_type(), "game_rpc")
  raises(function() game:initialize_standalone() end, "already")
  equal(game:is_valid(), true)
end)

case("the start and the end go in order", function()
  local HOOKS = "init start world_changed shutdown"
  local game = expect.game {
    class = noting(wh.GameInstance, "G", "init start shutdown"),
    managers = {
      noting(wh.Manager, "A", HOOKS),
      noting(wh.Manager, "W", HOOKS, { scope = "world" }),
      noting(wh.Manager, "B", HOOKS),
    },
    level = noting(wh.World, "L", "begin_play end_play"),
  }
  equal(
    notes(),
    "A:init B:init G:init W:init L:begin_play W:start A:world_changed B:world_changed " .. "A:start B:start G:start"
  )
  game:spawn_actor(noting(wh.Actor, "P", "end_play"))
  noting(wh.Manager, "H", "shutdown"):new(game)
  game:shutdown()
  equal(notes(), "P:end_play L:end_play W:shutdown G:shutdown H:shutdown B:shutdown A:shutdown")
  equal(#wh.engine:get_world_contexts(), 0)
end)

case("managers and the world stay valid until every on_shutdown has run", function()
  local Last = class(wh.Manager, "Last", {
    on_shutdown = function(self)
      note(self:get_manager("First"):is_valid(), self:get_world():get_name(), #self:get_managers())
    end,
  })
  expect.game { managers = { Last, wh.Manager:extend("First") } }:destroy()
  equal(notes(), "true:Untitled:2")
end)

case("an error in on_init shuts down those before it and leaves nothing", function()
  local Broken = noting(wh.Manager, "Broken", "shutdown", { on_init = function() error "boom" end })
  local managers = { noting(wh.Manager, "A", "shutdown"), Broken, noting(wh.Manager, "C", "init") }
  raises(function() expect.game { managers = managers } end, "boom", "Broken_0", "games.lua")
  equal(notes(), "A:shutdown")
  equal(#wh.engine:get_world_contexts(), 0)
end)

case("new_game leaves no game behind whichever hook fails", function()
  local function failing(parent, hook, scope)
    return class(parent, "Failing", { [hook] = function() error "boom" end, scope = scope })
  end
  local Maker =
    class(wh.GameInstance, "Maker", { on_init = function(self) failing(wh.Manager, "on_init"):new(self) end })
  for _, options in ipairs {
    { class = failing(wh.GameInstance, "on_create") },
    { class = failing(wh.GameInstance, "on_init") },
    { class = Maker },
    { managers = { failing(wh.Manager, "on_create") } },
    { managers = { failing(wh.Manager, "on_start") } },
    { managers = { failing(wh.Manager, "on_init", "world") } },
    { level = failing(wh.World, "on_create") },
    { level = failing(wh.World, "on_begin_play") },
  } do
    raises(function() expect.game(options) end, "boom")
    equal(#wh.engine:get_world_contexts(), 0)
  end
end)

case("new_game checks its options", function()
  for words, options in pairs {
    ["unknown option 'manager'"] = { manager = {} },
    ["fps must be"] = { fps = 0 },
    ["whole number"] = { seed = 0.5 },
    ["wh.GameInstance"] = { class = wh.Manager },
    ["item 1 must be"] = { managers = { wh.Actor } },
    ["must be a list"] = { managers = wh.Manager },
    ["item 2 is nil"] = { managers = { wh.Manager, nil, wh.Manager } },
    ["no level Cave"] = { level = "Cave" },
    ["must be a boolean"] = { quiet = 1 },
    ["unknown world type"] = { world_type = "x" },
    ["replace must map"] = { replace = { wh.Manager } },
    ["only must list"] = { only = { 1 } },
    ["folder's path"] = { save_dir = "" },
    ["cannot read the project"] = { root = "/nowhere" },
    ["two levels are named L"] = { levels = { wh.World:extend("L"), wh.World:extend("L") } },
  } do
    raises(function() wh.new_game(options) end, "new_game", words)
  end
  raises(function() wh:new_game {} end, "'.'")
  equal(#wh.engine:get_world_contexts(), 0)
  equal(wh.new_game():get_world():get_world_type(), "game")
end)

case("the placeholder refuses actors when a level is coming", function()
  local Eager = class(wh.Manager, "Eager", { on_init = function(self) self:spawn_actor(wh.Actor) end })
  raises(function() expect.game { managers = { Eager }, level = wh.World:extend("L") } end, "on_start")
  equal(#expect.game { managers = { Eager } }:get_all_actors_of_class(wh.Actor), 1)
end)

case("quit_game waits for the end of the frame", function()
  local game = expect.game()
  game:set_timer(1, function(self) self:quit_game(3) end)
  game:set_timer(1, function(self) self:print_string("still here") end)
  game:advance(10)
  same({ game:is_valid(), game:get_exit_code(), game:get_log()[1].frame }, { false, 3, 60 })
  raises(function() expect.game():quit_game(256) end, "exit code")
end)

case("quit_game waits for the end of the start, or of the outermost call", function()
  local Quitter = noting(wh.Manager, "Q", "start shutdown", { on_init = function(self) self:quit_game() end })
  equal(expect.game { managers = { Quitter } }:is_valid(), false)
  equal(notes(), "Q:start Q:shutdown")
  local game = expect.game()
  game:start_task(function(self)
    self:quit_game()
    note(self:is_valid())
  end)
  same({ notes(), game:is_valid(), game:get_exit_code() }, { "true", false, 0 })
end)

case("a game cannot be stepped from its own callbacks, but another can", function()
  local game, other = expect.game(), expect.game()
  game:spawn_actor(wh.Actor):start_task(function()
    raises(function() game:step() end, "own callbacks")
  end)
  game:set_timer(0, function()
    raises(function() game:advance(1) end, "own callbacks")
    other:advance(1)
  end)
  game:step()
  same({ game:get_frame_count(), other:get_frame_count() }, { 1, 60 })
end)

case("reset ends every game, context and world", function()
  local game, loose = expect.game(), wh.engine:create_world("editor")
  wh.engine:create_world_context("none")
  wh.reset()
  same({ game:is_valid(), loose:is_valid(), wh.engine:get_world_contexts() }, { false, false, {} })
  local Resetter = class(wh.Manager, "Resetter", { on_shutdown = wh.reset })
  raises(function() expect.game { managers = { Resetter } }:shutdown() end, "ending hook")
end)

case("a running game is kept, and an ended one collected", function()
  local is_gone = expect.watch(expect.game { managers = { wh.Manager:extend("A") } })
  assert(not is_gone())
  wh.reset()
  assert(is_gone())
  assert(expect.watch(wh.GameInstance:new())())
end)
