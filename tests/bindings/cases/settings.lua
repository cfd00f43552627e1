-- The layers of a manager's config, and settings files as people type them.
local expect = require "expect"
local wh = require "worldhost"
local case, equal, same, raises = expect.case, expect.equal, expect.same, expect.raises
local class = expect.class
local files = require "files"

local Audio = class(wh.Manager, "Audio", { config = { volume = 0.8, channels = 2, muted = false, device = "auto" } })

local function config_from(ini, options)
  options = options or {}
  options.root, options.managers = files.scratch { ["config/audio.ini"] = ini }, options.managers or { Audio }
  local manager = expect.game(options):get_managers()[1]
  return manager.config, manager
end

case("the later layer wins, and only what the player changed is stored", function()
  local options = { save_dir = files.scratch(), config = { Audio = { device = "cli" } } }
  local INI = "[Audio]\nvolume = 0.5\nchannels = 4\ndevice = ini"
  local config, audio = config_from(INI, options)
  same(config, { volume = 0.5, channels = 4, muted = false, device = "cli" })
  config.channels, config.muted = 6, true
  assert(audio:save_config())
  config.muted = false
  assert(audio:save_config())
  same(
    config_from("[Audio]\nvolume = 0.1\nmuted = on\nchannels = 1", { save_dir = options.save_dir }),
    { volume = 0.1, channels = 6, muted = true, device = "auto" }
  )
  equal(Audio.config.channels, 2)
end)

case("an override leaves the stored value under it, until it is changed", function()
  local folder = files.scratch()
  local function run(override, ...)
    local config, audio = config_from("", { save_dir = folder, config = { Audio = { channels = override } } })
    for _, value in ipairs { ... } do
      config.channels = value
      assert(audio:save_config())
    end
    return config_from("", { save_dir = folder }).channels
  end
  same({ run(nil, 5), run(7, 7), run(7, 8, 7) }, { 5, 5, 7 })
end)

case("only what this game has changed is stored, into what the file holds now", function()
  local options = { save_dir = files.scratch() }
  local path = options.save_dir .. "/settings/Audio.json"
  files.write(
    path,
    '{"format": "worldhost-save", "version": 2, "data": {"channels": 4, "mod": [{"$class": "X"}], "volume": 0.5}}'
  )
  local one, first = config_from("[Audio]\nvolume = 0.5", options)
  local two, second = config_from("", options)
  one.muted, two.channels, two.device = true, 6, "usb"
  assert(second:save_config() and first:save_config() and second:save_config())
  same(config_from("", options), { volume = 0.5, channels = 6, muted = true, device = "usb" })
  expect.holds(files.read(path), '{"$class": "X"}')
end)

case("settings stored under a former name are the class's", function()
  local folder = files.scratch()
  local config, manager = config_from("", { save_dir = folder })
  config.channels = 6
  assert(manager:save_config())
  local Sound = class(wh.Manager, "Sound", { config = { channels = 2, muted = false }, former_names = { "Audio" } })
  config, manager = config_from("", { save_dir = folder, managers = { Sound } })
  config.muted = true
  assert(manager:save_config())
  same(config_from("", { save_dir = folder, managers = { Sound } }), { channels = 6, muted = true })
end)

case("on_create sees every layer, and what it changes stays", function()
  local options = { save_dir = files.scratch(), config = { Audio = { device = "cli" } } }
  local config, audio = config_from("", options)
  config.muted = true
  assert(audio:save_config())
  local seen = 0
  function Audio:on_create()
    same(self.config, { volume = 0.5, channels = 2, muted = true, device = "cli" })
    self.config.channels, seen = 8, seen + 1
  end
  options.class = class(wh.GameInstance, "Early", { on_create = function(self) self:add_manager(Audio) end })
  config, audio = config_from("[Audio]\nvolume = 0.5", options)
  same({ config.channels, Audio:new(audio).config.channels, Audio.config.channels, seen }, { 8, 8, 2, 2 })
end)

case("a manager made by hand has the settings of the game that it is initialized in", function()
  config_from "[Audio]\nchannels = 4"
  local _, owner = config_from "[Audio]\nchannels = 6"
  local audio = Audio:new()
  audio:initialize(owner)
  equal(audio.config.channels, 6)
end)

case("a class has its parents' settings and sections", function()
  local Music = class(Audio, "Music", { config = { volume = 0.2, track = 1 } })
  same(
    config_from("[Music]\nchannels = 8\n[Audio]\nchannels = 6\nmuted = yes", { managers = { Music } }),
    { volume = 0.2, track = 1, channels = 8, muted = true, device = "auto" }
  )
end)

case("a file as people type it gives the clean result", function()
  local CLEAN = { volume = 4.0, channels = -3, muted = true, device = "é; #1" }
  for _, ini in ipairs {
    '[Audio]\nvolume=4\nchannels=-3\nmuted=true\ndevice="é; #1"\n',
    "\u{feff}; note\r\n\r\n  [ audio ] # note\r\n\tVOLUME  =  4.0  ; loud\r\n  Channels : -3 #x\r\n"
      .. "    muted = True\r\n  device = 'é; #1' ; note",
    "[AUDIO]\rvolume\u{a0}=\u{a0}+4e0\r# note\rchannels = -3\rmuted = ON # yes\rdevice = é; #1  \r",
  } do
    local config = config_from(ini)
    same(config, CLEAN)
    equal(math.type(config.volume), "float")
  end
  for _, value in ipairs { ("x"):rep(1000) .. "=y", "#ff8800", "", "C:\\new" } do
    equal(config_from("[Audio]\ndevice = " .. value).device, value)
  end
  same(
    config_from '[Audio]\nvolume = 0.5f\nchannels = 1;note\nmuted = on;1st try\ndevice = "a "b", c" ; or "d"',
    { volume = 0.5, channels = 1, muted = true, device = 'a "b", c' }
  )
  local Long = class(wh.Manager, ("Long"):rep(60), { config = { x = 1 } })
  equal(config_from(("[%s]\nx = 2"):format(Long.class_name), { managers = { Long } }).x, 2)
end)

case("a fault gives the file, the line and the cause", function()
  for text, words in pairs {
    ["volume = 0,5"] = "comma",
    ["volme = 1"] = "did you mean volume",
    ["[Audi]"] = "did you mean Audio",
    ["channels = 1.5"] = "an integer",
    ["channels = 99999999999999999999"] = "an integer",
    ["volume = 1e999"] = "a number",
    ["channels = 0x10"] = "an integer",
    ["muted = maybe"] = "a boolean",
    ["channels = 1;2;3"] = "lists are not supported",
    ["volume = 0.5; 1.5"] = "lists are not supported",
    ["muted = on;off"] = "lists are not supported",
    ['device = "one", "two"'] = "lists are not supported",
    ['device = "one";"two"'] = "lists are not supported",
    ["+device=one"] = "lists are not supported",
    ["volume = 0.5ff"] = "a number",
    ["volume"] = "key = value",
    ['device = "open'] = "quote",
    ["device = caf\xe9"] = "UTF-8",
    ["[Audio"] = "[Name]",
    ["Device = b"] = "repeated",
  } do
    raises(
      function() config_from("[Audio]\n" .. (words == "repeated" and "device = a" or "") .. "\n" .. text) end,
      "config/audio.ini:3: ",
      words
    )
  end
  raises(function() config_from "[Audio]\nmuted = on\n\fvolume" end, "audio.ini:3", "key = value")
  raises(function() config_from "volume = 1" end, "audio.ini:1", "before any [Section]")
  raises(function() config_from "\xff\xfe[\0A\0" end, "audio.ini:1", "UTF-16")
  raises(function() config_from "[Audio]\na = 1\nb = 2" end, "audio.ini:2", "audio.ini:3")
end)

case("the config option is checked too", function()
  for words, config in pairs {
    ["unknown section [Video]"] = { Video = {} },
    ["unknown key 'pitch'"] = { audio = { pitch = 1 } },
    ["must be a number, not a string"] = { Audio = { volume = "1" } },
    ["must look like"] = { Audio = 1 },
  } do
    raises(function() config_from("", { config = config }) end, words)
  end
  equal(math.type(config_from("", { config = { AUDIO = { Channels = 4.0 } } }).channels), "integer")
end)

case("a manager that is left out, or made by hand, has a known section", function()
  local _, other =
    config_from("[Audio]\nvolume = 1", { managers = { wh.Manager:extend("Other"), Audio }, only = { "Other" } })
  equal(rawget(other, "config"), nil)
  equal(Audio:new(other).config.volume, 1)
end)

case("a manager with no game has its declaration", function()
  local audio = Audio:new()
  audio:initialize()
  same(audio.config, Audio.config)
  raises(function() audio:save_config() end, "no world")
end)

case("stored settings that no longer fit do not stop the game", function()
  local folder = files.scratch()
  local config, audio = config_from("", { save_dir = folder })
  config.device, config.channels, config.muted = "usb", 6, true
  assert(audio:save_config())
  local Changed = class(wh.Manager, "Audio", { config = { device = 0, channels = 2 } })
  local function load() config = config_from("", { save_dir = folder, managers = { Changed } }) end
  expect.holds(select(2, expect.output_of(load)), "device", "an integer")
  same(config, { device = 0, channels = 6 })
  files.write(folder .. "/settings/Audio.json", "{")
  expect.holds(select(2, expect.output_of(load)), "damaged")
  same(config, Changed.config)
end)

case("any class name can store its settings", function()
  local options = { save_dir = files.scratch(), managers = { class(wh.Manager, "../up", { config = { x = 1 } }) } }
  local config, manager = config_from("", options)
  config.x = 2
  assert(manager:save_config())
  equal(config_from("", options).x, 2)
  equal(files.read(options.save_dir .. "/up.json"), nil)
end)

case("a bad declaration or value is refused", function()
  local function declaring(config)
    return function() class(wh.Manager, "Bad", { config = config }):new():initialize() end
  end
  raises(declaring { list = {} }, "Bad.config", "list")
  raises(declaring(1), "must be a table")
  local config, audio = config_from ""
  config.volume = "loud"
  raises(function() audio:save_config() end, "self.config.volume must be a number")
  config.volume, config.volumen = 1, 1
  raises(function() audio:save_config() end, "volumen is not declared")
  raises(function() wh.Manager:new(audio):save_config() end, "declares no config")
  audio.config = 1
  raises(function() audio:save_config() end, "self.config is not a table")
end)
