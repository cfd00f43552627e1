-- A race of a function, an event and a timeout. `races.lua WAY WINNER` prints the best of five runs, in ns per race.
local wh = require "worldhost"

local RACERS, ROUNDS = 100, 200
local way, winner = ...
local ways = {}

function ways.wait_any(self, work, event, timeout)
  return self:wait_any { work = work, event = event, timeout = timeout }
end

-- As little as it takes: the timeout needs no task of its own, and errors are not handed on.
function ways.by_hand(self, work, event, timeout)
  local decided, first = wh.Event:new(), nil
  local function finish(key)
    first = first or key
    decided:broadcast()
  end
  local listening = self:start_task(function()
    self:wait_for(event)
    finish "event"
  end)
  local working = self:start_task(function()
    work(self)
    finish "work"
  end)
  if not first then self:wait_for(decided, timeout) end
  listening:cancel()
  working:cancel()
  return first or "timeout"
end

local game, event, race, wins = wh.new_game(), wh.Event:new(), ways[way], 0
local function seconds_of(arm) return arm == winner and 0.01 or 9 end
local work_seconds, timeout = seconds_of "work", seconds_of "timeout"
local function work(self) self:delay(work_seconds) end

for _ = 1, RACERS do
  game:start_task(function(self)
    while race(self, work, event, timeout) == winner do
      wins = wins + 1
    end
  end)
end

local best = math.huge
for _ = 1, 5 do
  local began = os.clock()
  wins = 0
  for _ = 1, ROUNDS do
    if winner == "event" then event:broadcast() end
    game:step()
  end
  assert(wins == RACERS * ROUNDS)
  best = math.min(best, (os.clock() - began) / wins * 1e9)
end
print(best)
game:shutdown()
