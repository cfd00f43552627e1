-- Data tables under the command and under lua5.4: paths, check, --watch and the console.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local function places_of_faults(root)
  local places = {}
  for i, line in ipairs(shell.lines(command.ends(shell.worldhost({ "check", "." }, { cwd = root }), 1))) do
    places[i] = line:match "^%S+:%d+"
  end
  return places
end

describe("a sheet's path", function()
  local SCRIPT = [[local T = require("worldhost").data_table("items.csv", { price = "integer" }) print(T.a, T.a.price)]]

  it("is from the script's folder, under both programs", function()
    local folder = shell.scratch { ["é a/main.lua"] = SCRIPT, ["é a/items.csv"] = "id,price\na,1", ["items.csv"] = "" }
    for _, program in ipairs { shell.command, "lua5.4" } do
      assert.equal("items.csv:a\t1\n", command.output(shell.run({ program, "é a/main.lua" }, { cwd = folder })))
    end
  end)

  it("is never from the working folder under the command", function()
    local folder = shell.scratch { ["game/main.lua"] = SCRIPT, ["items.csv"] = "id,price\na,1" }
    command.ends(shell.worldhost({ "game/main.lua" }, { cwd = folder }), 1, "cannot read game/items.csv")
  end)
end)

describe("check", function()
  it("lists the faults of every sheet, but none that only follows from another", function()
    local root = shell.scratch {
      ["data/items.csv"] = "id,price\na,1S\nb,\n",
      ["data/old.csv"] = "id\n\xC9",
      ["data/enemies.csv"] = "id,drops,was\nrat,a,x\nbat,c,x\n",
      ["managers/a.lua"] = command.class(
        "A",
        [[local Items = wh.data_table("data/items.csv", { price = "integer" })
        local Old = wh.data_table("data/old.csv", {})
        C.double = Items.a.price * 2
        C.enemies = wh.data_table("data/enemies.csv", { drops = Items, was = Old })
        pcall(wh.data_table, "data/optional.csv", {})]]
      ),
    }
    local places = places_of_faults(root)
    assert.same({ "data/items.csv:2", "data/items.csv:3", "data/old.csv:2", "data/enemies.csv:3" }, places)
  end)

  it("reads the sheets of code that it does not run", function()
    local root = shell.scratch {
      ["data/a.csv"] = "id,price,drops,two words\na,1S,x,y\n",
      ["actors/late.lua"] = [[return function(wh, Items)
        wh.data_table("data/a.csv", { drops = { Items, "?" }, price = "integer"; ["two words"] = "float" })
        wh.data_table("data/a.csv", { price = "int" })
        wh.data_table("data/a.csv", { price = "str" .. "ing" })
        wh.data_table("data/made_later.csv", {})
      end]],
      ["spec/a_spec.lua"] = [[wh.data_table("data/a.csv", { drops = "float" })]],
    }
    assert.same({ "data/a.csv:2", "data/a.csv:2", "actors/late.lua:3" }, places_of_faults(root))
  end)
end)

describe("the sample's sheets", function()
  it("show an edited price in the game that --watch runs, after a bad save", function()
    local root = shell.scratch() .. "/sample"
    command.output(shell.run { "cp", "-R", "scripts/sample", root })
    local path = root .. "/data/towers.csv"
    local prices = shell.read(path)
    local process = shell.start_worldhost { "--watch", "--no-save", root }
    process:wait_for "The defenders march"
    shell.write(path, (prices:gsub("second,80", "second,7O")))
    process:wait_for("towers.csv:3: column 2 (price): '7O'", "stderr")
    shell.write(path, (prices:gsub("second,80", "second,7")))
    process:wait_for "Built tower 2 for 7 gold"
    process:signal "TERM"
    command.ends(process:finish(), 143, "reloaded " .. path)
  end)
end)

describe("a saved row", function()
  it("is found by another process, in a project that has moved", function()
    local BODY = [[local Items = wh.data_table("data/items.csv", { price = "integer" })
      C.saved = { "held" }
      function C:on_start()
        if self:load_managers "s" then print(self.held == Items.a, self.held.price) end
        self.held = Items.a
        assert(self:save_managers "s")
      end]]
    local folder = shell.scratch { ["a/managers/c.lua"] = command.class("C", BODY) }
    shell.write(folder .. "/a/data/items.csv", "id,price\na,1")
    assert.equal("", command.output(shell.worldhost { folder .. "/a" }))
    assert(os.rename(folder .. "/a", folder .. "/b"))
    shell.write(folder .. "/b/data/items.csv", "id,price\nz,0\na,2")
    assert.equal("true\t2\n", command.output(shell.worldhost({ "." }, { cwd = folder .. "/b" })))
  end)
end)

describe("the console", function()
  it("shows a row's fields, and the rows that it refers to by name", function()
    local root = shell.scratch { ["game/a.csv"] = "id,n,next\na,1|2,a", ["a.csv"] = "beside the project" } .. "/game"
    local line = 'require("worldhost").data_table("a.csv", { n = "integer[]", next = "self" }).a'
    local output = command.output(shell.worldhost({ "--console", root }, { stdin = line }))
    assert.equal('a.csv:a { key = "a", n = { 1, 2 }, next = a.csv:a }\n', output)
  end)
end)
