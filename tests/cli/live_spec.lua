-- --watch, --console, and what a terminal shows.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

describe("--watch", function()
  local function version(text)
    return command.class("A", ("function C:on_reload() self:print_string(%q) end"):format(text))
  end

  it("follows edits, renames, bad saves and new files, and keeps an idle game running", function()
    local root = shell.scratch {
      ["managers/a.lua"] = version "v1",
      ["managers/up.lua"] = command.class("Up", "C.on_start = C.print_string"),
    }
    local process = shell.start_worldhost { "--watch", root }
    process:wait_for "Hello"
    shell.write(root .. "/managers/a.lua", version "v2")
    process:wait_for "v2"
    shell.write(root .. "/managers/a.lua", version("half"):sub(1, 80))
    process:wait_for("reload failed", "stderr")
    shell.write(root .. "/managers/.a.swap", version "v3")
    assert(os.rename(root .. "/managers/.a.swap", root .. "/managers/a.lua"))
    process:wait_for "v3"
    shell.write(root .. "/managers/deep/b.lua", command.class("B", "C.on_start = C.print_string"))
    process:wait_for "[B_0] Hello"
    process:signal "TERM"
    local result = process:finish()
    command.ends(result, 143, "managers/a.lua:3:", "added " .. root .. "/managers/deep/b.lua")
    assert.same({ 2, 4 }, { command.count(result.stderr, "reloaded"), #shell.lines(result.stderr) })
  end)

  it("runs even a module with much data only once for a reload", function()
    local data = ("print(%%q) return { %s }"):format(("{},"):rep(20000))
    local root = shell.scratch {
      ["data.lua"] = data:format "first",
      ["managers/a.lua"] = command.class("A", 'require "data" C.on_start = C.print_string'),
    }
    local process = shell.start_worldhost { "--watch", root }
    process:wait_for "Hello"
    shell.write(root .. "/data.lua", data:format "second")
    process:wait_for("reloaded", "stderr")
    process:signal "TERM"
    local output = process:finish().stdout
    assert.same({ 1, 1 }, { command.count(output, "first"), command.count(output, "second") })
  end)

  it("reloads an INI file", function()
    local root = shell.scratch {
      ["config/a.ini"] = "[A]\nvolume = 1\n",
      ["managers/a.lua"] = command.class(
        "A",
        [[C.config = { volume = 0 }
        function C:on_reload() self:print_string("volume " .. self.config.volume) end
        C.on_start = C.on_reload]]
      ),
    }
    local process = shell.start_worldhost { "--watch", root }
    process:wait_for "volume 1"
    for volume = 2, 3 do
      shell.write(root .. "/config/a.ini", "[A]\nvolume = " .. volume)
      process:wait_for("volume " .. volume)
    end
  end)

  it("reloads a lone script", function()
    local path = shell.scratch { ["a.lua"] = command.class("A", "C.on_start = C.print_string") } .. "/a.lua"
    local process = shell.start_worldhost { "--watch", path }
    process:wait_for "Hello"
    shell.write(path, version "v2")
    process:wait_for "v2"
  end)
end)

describe("--console with piped input", function()
  local function typing(lines, ...)
    return command.manager(
      "C.defaults = { gold = 3 } function C:on_tick() end",
      { "--console", ... },
      { stdin = lines }
    )
  end

  it("has the game and its managers in scope, keeps variables, and waits", function()
    local LINES =
      "x = M.gold\nfor i = 1, 2 do\n  x = x + i\nend\ngame:delay(0.1) return x, game:get_frame_count() >= 6\nM"
    local EXPECTED = "6\ttrue\nGameInstance_0.M_0 { gold = 3 }\n"
    assert.equal(EXPECTED, command.output(typing(LINES)))
    assert.equal(EXPECTED, command.output(typing(LINES, "--fast")))
  end)

  it("prints tables readably", function()
    local output = command.output(typing [[t = { 1, "a\n", b = { c = {} }, [0.5] = M } t.t = t
      t
      { ("x"):rep(40), { ("y"):rep(40) } }
      { { { { { 1 } } } }, table.unpack({}, 1, 0) }
      { ("z"):rep(60):byte(1, -1) }]])
    command.holds(
      output,
      '{ 1, "a\\n", [0.5] = GameInstance_0.M_0, b = { c = {} }, t = <cycle> }\n{\n  "xxx',
      "{ { { { {...} } } } }",
      "... 10 more"
    )
  end)

  it("keeps the exit status after mistyped lines", function()
    local result = typing "1 +* 2\nM:nope()\ngame:delay(0) error 'late'\nx = game:start_task(error)\n7\nif x then"
    assert.equal("7\n", command.ends(result, 0, "console:1:", "nope", "late", "task of", "unfinished"))
  end)

  it("ends with the game, and goes on to a given end", function()
    assert.equal("", command.ends(typing "game:quit_game(3)\n1", 3))
    command.holds(typing("game:set_timer(1, game.print_string)", "--fast", "--seconds", "2").stdout, "[1.000]")
  end)
end)

describe("a terminal", function()
  local folder, socket

  local function tmux(...) return shell.run { "tmux", "-S", socket, ... } end

  local function screen_with(text)
    return shell.wait_until(function()
      local screen = tmux("capture-pane", "-p", "-e").stdout
      return screen:find(text, 1, true) and screen
    end, function() return ("never saw %q on:\n%s"):format(text, tmux("capture-pane", "-p").stdout) end)
  end

  local function open(body, words)
    folder = shell.scratch { ["a.lua"] = command.class("Bank", body) }
    socket = folder .. "/tmux"
    tmux(
      "-u",
      "-f",
      "/dev/null",
      "new-session",
      "-d",
      "-x",
      "100",
      "-y",
      "40",
      "-c",
      folder,
      ("LC_ALL=C.UTF-8 %s a.lua; echo status $?; read x"):format(words:format(shell.command))
    )
    finally(function() tmux "kill-server" end)
  end

  it("has a prompt with completion and history, which log lines do not garble", function()
    open(
      [[function C:deposit(n) return "got " .. n end
      function C:talk() self:print_string("log") print "raw" end
      function C:on_start() self:set_timer(0.1, "talk", { loop = true }) end]],
      "%s --console"
    )
    screen_with "raw\n>"
    tmux("send-keys", "Ba", "Tab", ":dep", "Tab", "('é")
    assert.does_not.match(">[^\n]*\n.*>", screen_with "raw\n> Bank:deposit('é")
    tmux("send-keys", "')", "Enter")
    screen_with '"got é"'
    tmux("send-keys", "Up", " .. '!'", "Enter")
    screen_with '"got é!"'
    tmux("send-keys", "game:get_a", "Tab")
    screen_with "get_actor_of_class  get_all_actors_of_class"
    tmux("send-keys", "C-u", "C-d")
    screen_with "status 0"
  end)

  local ENDING = [[function C:on_tick() end
    function C:on_start() print "up" end
    function C:on_shutdown() print "down" io.open("ended", "w"):close() end]]

  local function await_file(name)
    return shell.wait_until(function()
      local file = io.open(folder .. "/" .. name)
      return file and file:close()
    end, function() return ("no file %s, with:\n%s"):format(name, tmux("capture-pane", "-p").stdout) end)
  end

  local function enter(line) tmux("send-keys", line, "Enter") end

  -- Unlike bash, dash leaves the terminal in the mode that a suspended job left it in.
  local function open_shell(line)
    open(ENDING, "PS1='shell: ' W=%s dash -i -s")
    screen_with "shell:"
    enter(line)
  end

  it("goes to the shell on Ctrl-Z in its own mode, and edits again after fg", function()
    open_shell "stty -g >before; $W --console a.lua"
    screen_with "up\n>"
    tmux("send-keys", "6 * 7, Ba")
    screen_with "> 6 * 7, Ba"
    tmux("send-keys", "C-z")
    screen_with "Stopped"
    enter "stty -g | cmp - before && echo same mode; fg"
    screen_with "\nsame mode"
    screen_with "a.lua\n> 6 * 7, Ba"
    tmux("send-keys", "Tab")
    screen_with "> 6 * 7, Bank"
  end)

  it("runs on after bg, and ends there in order", function()
    open_shell "$W --console a.lua"
    screen_with "up\n>"
    enter "function poll() if io.open 'go' then io.open('ran', 'w') end end"
    enter "Bank:set_timer(0.1, poll, { loop = true }) return 6 * 7"
    screen_with "42\n>"
    tmux("send-keys", "C-z")
    screen_with "Stopped"
    enter "bg; touch go"
    await_file "ran"
    enter "kill %1; wait %1; echo ended with $?"
    screen_with "ended with 143"
    await_file "ended"
  end)

  it("starts in the background, and prompts after fg", function()
    open_shell "$W --console a.lua &"
    screen_with "up\n"
    enter "fg"
    screen_with "\n>"
    tmux("send-keys", "Ba", "Tab")
    screen_with "> Bank"
  end)

  it("draws the line being typed once, at the new width", function()
    open(ENDING, "%s --console")
    screen_with "up\n>"
    local line = ("abcdefghij"):rep(11)
    tmux("send-keys", line)
    screen_with "\nijabcdefghij"
    tmux("resize-window", "-x", "150")
    shell.wait_until(function()
      local terminal = tmux("display-message", "-p", "#{pane_tty}").stdout:match "%S+"
      return shell.run({ "stty", "-F", terminal, "size" }).stdout:find " 150"
    end)
    tmux("send-keys", "C-a", "Z")
    assert.equal(1, command.count(screen_with("up\n> Z" .. line .. "\n\n"), ">"))
  end)

  -- The shell that leads the session ignores SIGHUP and passes none on, so the command has only its
  -- failing reads and writes to go by.
  for _, options in ipairs { "", "--console", "--console --seconds 1000" } do
    it("that closes ends the run in order: " .. options, function()
      local run = "trap '' HUP; run() { env --default-signal %s " .. options .. " $1; echo $? >s; mv s status; }; run"
      open(ENDING .. " function C:on_tick() self:print_string 'tick' end", run)
      screen_with "tick"
      tmux "kill-server"
      await_file "status"
      assert.equal("129\n", shell.read(folder .. "/status"))
      await_file "ended"
    end)
  end

  it("colours errors, unless NO_COLOR is set", function()
    open("C.on_start = error", "%s")
    command.holds(screen_with "status 1", "\27[31m")
    tmux "kill-server"
    open("C.on_start = error", "NO_COLOR=1 %s")
    assert.does_not.match("\27", screen_with "status 1")
  end)

  it("shows a long fast run's progress", function()
    open("function C:on_tick() end", "%s --fast --seconds 1e9")
    screen_with "s of game time)"
  end)
end)
