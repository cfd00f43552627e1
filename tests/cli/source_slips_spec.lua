-- What `check` finds by reading source, and the correct code that it must leave alone.
local command = require "command"
local shell = require "shell"

after_each(shell.clean_up)

local function faults_of(contents)
  local result = shell.worldhost({ "check", "." }, { cwd = shell.scratch(contents) })
  assert.equal(result.stdout == "" and 0 or 1, result.status, result.stderr)
  return shell.lines(result.stdout)
end

-- A project whose manager Shop has `body` on line 3, inside its on_init.
local function shop(body, others)
  local contents = others or {}
  contents["managers/shop.lua"] = command.class("Shop", "function C:on_init() " .. body .. "\nend")
  contents["managers/bank.lua"] = command.class(
    "Bank",
    "C.defaults = { gold = 0, paid = wh.Event:new() } function C:pay() end function C:on_paid() end"
  )
  contents["levels/arena.lua"] = command.class("Arena", "", "World")
  return contents
end

local CLASSIC = [[
  local Object = {}
  function Object:extend() return setmetatable({ super = self }, self) end
  return Object]]

local INPUT = [[
  local Input = {}
  function Input:bind(key, action) self[key] = action end
  function Input:start_task(title) self:start_task "again and again" end
  return Input]]

describe("check finds", function()
  for _, case in ipairs {
    { "C.super:on_init()", "C.super:on_init() passes the parent class as self; write C.super.on_init(self)" },
    { "self.super:on_start()", "write C.super.on_start(self)" },
    { "end function C:buy(item) C.super:buy(item)", "write C.super.buy(self)" },
    { "self.super.on_init(self)", "calls itself for ever in a subclass; write C.super.on_init(self)" },
    { "wh.defer(print)", "nothing closes this wh.defer", "write local _ <close> = wh.defer(...)" },
    { "if self.busy then print 'busy' wh.defer(function() end) end", "nothing closes" },
    { "local _ = wh.defer(print) for _, item in ipairs {} do print(item) end", "nothing closes" },
    { "local undo = wh.defer(print)", "nothing closes" },
    { "self:get_manager('Bnak')", "the manager 'Bnak', which is nowhere in the project; did you mean Bank?" },
    { "self:get_manager 'Bnk'", "did you mean Bank?" },
    { "self:get_manager [==[Banks]==]", "did you mean Bank?" },
    { "local bank = self:get_manager('bank')", "did you mean Bank?" },
    { "require 'managers.bank' self.bank = self:get_manager('bank')", "did you mean Bank?" },
    { "self.get_manager(self, 'Tank')", "did you mean Bank?" },
    { "self:get_manager('Vault') -- Vault", "'Vault', which is nowhere in the project\n" },
    { "self:get_manager('a\\nb')", "the manager 'a\\x0ab'" },
    { "self:open_level('Arnea', { a = 1 })", "the level 'Arnea'", "did you mean Arena?" },
    { "self:set_timer(math.max(1, 2), 'pya', { loop = true })", "set_timer names the method 'pya'", "mean pay?" },
    { "self:set_timer(1, 'destory')", "did you mean destroy?" },
    { "local function restock() end self:start_task 'restock'", "start_task names the method 'restock'" },
    { "self:get_manager('Bank').paid:bind(self, 'on_payd')", "bind names the method", "did you mean on_paid?" },
    { "bank.paid:bind(hud, 'on_payd')", "did you mean on_paid?" },
    { "actor:get_destroyed_event():bind(hud, 'on_gone')", "'on_gone'" },
    { "bank.paid:unbind(self, 'on_payd')", "unbind names the method" },
    { "end C.saved = { 'gold', 'glod' } do", "C.saved names the field 'glod'", "did you mean gold?" },
    { "self['on_' .. state] = print self:start_task('on_nothing')", "'on_nothing'" },
    { "print(n .. 's') self:start_task('pays')", "did you mean pay?" },
    { "pcall(print) self:start_task('pya')", "'pya'" },
    { "self:start_task('pya')", "'pya'", others = { ["lib/input.lua"] = INPUT } },
    { "bank.paid:bind(self, 'pya')", "'pya'", others = { ["lib/input.lua"] = INPUT } },
    { "C.super:on_init()", "C.super:on_init()", others = { ["lib/classic.lua"] = CLASSIC } },
    { "self:start_task('pya')", "'pya'", others = { ["spec/a_spec.lua"] = "game:start_task 'pya'" } },
  } do
    it(case[1] .. (case.others and ", beside " .. next(case.others) or ""), function()
      local faults = faults_of(shop(case[1], case.others))
      assert.equal(1, #faults, table.concat(faults, "\n"))
      command.holds(faults[1] .. "\n", "managers/shop.lua:3: ", table.unpack(case, 2))
    end)
  end

  it("each use, also in a file that nothing has required", function()
    local faults = faults_of(shop("", {
      ["actors/boss.lua"] = [[local Boss = require("actors.enemy"):extend "Boss"
        function Boss:on_begin_play()
          Boss.super:on_begin_play()
          self:start_task "roar"
          self:start_task "roar"
        end]],
    }))
    assert.equal(3, #faults)
    command.holds(table.concat(faults), "boss.lua:3:", "boss.lua:4:", "boss.lua:5:")
  end)

  it("the right line, however the file was saved", function()
    local source = "#!/bin/lua '\n--[[\n]] x = [=[\n]]\n]=] y = 'é\\\n\\z\n  \\''\n\ngame:open_level(\n'Moon')"
    for _, saved in ipairs { source, "\xEF\xBB\xBF" .. source:gsub("\n", "\r\n"), (source:gsub("\n", "\r")) } do
      assert.same(
        { "é b.lua:10: open_level names the level 'Moon', which is nowhere in the project" },
        faults_of { ["é b.lua"] = saved }
      )
    end
  end)

  it("only the syntax error in a file that is cut short anywhere", function()
    local source, contents = [==[x = { a.saved, "b\"\z ", [=[c]=], f(a.super.b) } --[[d]]]==], {}
    for length = 1, #source do
      contents[length .. ".lua"] = source:sub(1, length)
    end
    contents["closers.lua"] = ")]} .super: :extend( .saved = { 'a' }"
    local faults = faults_of(contents)
    assert(#faults > 30)
    for _, fault in ipairs(faults) do
      assert.matches("^%w+%.lua:1: .* near ", fault)
    end
  end)
end)

describe("check accepts", function()
  for _, case in ipairs {
    { "C.super.on_init(self) C.super:extend('Twin') C.super:new() print(self.super.class_name)" },
    { "end function C:describe() return C.super:describe() end function C:on_start() C:describe()" },
    { "local _ <close> = wh.defer(print) local undo = wh.defer(print) local _ <close> = undo" },
    { "self.undo = wh.defer(print) print(wh.defer(print), { wh.defer(print) }) return a and wh.defer(print)" },
    { "local make = wh.defer queue.defer(print) self.wh.defer(print) return wh.defer(print)" },
    { "-- C.super:on_init() self:get_manager('No')" },
    { "--[==[ ]] \n C.super:on_init() self:get_manager('No') ]==]" },
    { [=[print("C.super:on_init() \" self:get_manager('No')", [[ self.super.on_init(self) ]])]=] },
    { "self:get_manager('B\\97nk') self:open_level [[\nArena]] self:get_manager 'Manager'" },
    { "self:get_manager('Ba' .. 'nk') self:start_task(('x'):rep(2)) self:set_timer(1, a and 'b' or c)" },
    { "self:set_timer(1, 'destroy') self:start_task('print_string', 'some words') self:start_task(print, 'a')" },
    { "self:set_timer(1, function() return 1, 'a', 2 end) self:start_task(function() end, 'b')" },
    { "if self:find_manager('Audio') then self:get_manager('Audio') end self:find_manager('Bnak')" },
    { "if pcall(function() self:get_manager('Optional') end) then self:get_manager('Optional') end" },
    { "self:get_game_instance():add_manager(wh.Manager:extend 'Late') self:get_manager('Late')" },
    { "self:get_manager('Fake')", { ["spec/a_spec.lua"] = "wh.Manager:extend('Fake')" } },
    { "local Audio = require 'shared.audio' self:get_manager('Audio')" },
    { "", { ["spec/a_spec.lua"] = "local function miss() game:get_manager('No') end assert.has_error(miss)" } },
    { "self:start_task('roar')", { ["actors/boss.lua"] = "function Boss:roar() end" } },
    {
      "self:start_task('shake')",
      { ["libraries/l.lua"] = "return require 'worldhost'.library('L', { shake = print })" },
    },
    { "self.a, self.b = 1, 2 self['c'] = 3 self:spawn_actor(A, { d = 4 }) end C.saved = { 'a', 'b', 'c', 'd' } do" },
    { "for key in ('hp mana'):gmatch '%S+' do self[key] = 1 end end C.saved = { 'hp', 'mana' } do" },
    { "self['slot' .. 1] = 1 self[kind .. '_count'] = 'Wood' end C.saved = { 'slot1', 'wood_count' } do" },
    { "self['p' .. 1] = 1 self[a .. '_' .. b] = self.x + self.y end C.saved = { 'p1', 'x_y' } do" },
    { "for _, state in ipairs { 'idle' } do self['on_' .. state] = print end self:start_task('on_idle')" },
    { "wh.World:extend(('Level%02d'):format(1)) self:open_level('Level01')" },
    { "for name in pairs { Cave = 1 } do wh.World:extend(name) end self:open_level('Cave')" },
    { "end C[('olleh'):reverse()] = print do function C:on_start() self:start_task('hello') end" },
    { "local saved = { 'a' } self.saved = { 'b' } local t = { saved = { 'c' } } t.saved = { 'd' }" },
    { "socket:bind(host, 'http') socket.bind(self, 'ftp') self.server:bind('*', 'ssh')" },
    { "local server = socket.tcp() table.insert(list, wh.Event:new()) server:bind(host, 'http')" },
    { "input:bind(self, 'jump') input:start_task('find it')", { ["lib/input.lua"] = INPUT } },
    { "self:start_task('find it') end function C:start_task(title)" },
    { "self.class.super.on_init(self) Other.super:on_init()" },
    {
      "",
      {
        ["lib/classic.lua"] = CLASSIC,
        ["states.lua"] = [[local wh, Bank, Idle = require "worldhost"
          Bank = Object:extend()
          Idle = State:extend("Idle")
          function Bank:new() Bank.super.new(self) self.super.new(self) end
          function Idle:on_start() self.super.on_start(self) Idle.super:on_start() end]],
      },
    },
  } do
    local title = case[1] .. (case[2] and " with other files" or "")
    it(title, function() assert.same({}, faults_of(shop(case[1], case[2]))) end)
  end

  for _, folder in ipairs { "scripts/sample", "scripts/template", "docs/examples" } do
    it(folder, function() assert.equal("", command.output(shell.worldhost { "check", folder })) end)
  end
end)
