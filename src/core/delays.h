// The usual delay, inlined: a callback waits on its own object, and nothing is ending. task_wait
// does the same for any wait.
#pragma once

#include "core/game.h"
#include "core/tasks.h"

// Gives a callback that is about to wait for the first time its task. NULL when memory is refused.
Task *task_for_first_wait(Engine *engine, Call *call);

// False, with no wait begun, if this is not the usual case.
HOT_INLINE bool task_delay_quickly(Engine *engine, Call *call, Game *game, int64_t units) {
  Clock *clock = &game->clock;
  Task *task = call->task ? call->task : task_for_first_wait(engine, call);
  if (UNLIKELY(!task || task->is_cancelled || clock->armed == clock->room ||
               !object_is_live(call->object) || !game_is_live(game)))
    return false;
  task->kind = WAIT_DELAY;
  task->verdict = VERDICT_OPEN;
  task->is_waiting = true;
  task->clock = clock;
  task->real_time = false;
  return clock_arm(engine, clock, false, &task->alarm, units);
}
