// Who ticks in a game, and in which order.
#pragma once

#include "core/calls.h"

typedef struct Tick {
  Object *object; // NULL for a gap
  Class *cls;
  uint64_t rank;
  Cell cell;
  bool is_plain; // no gap, no interval and not waiting
  bool when_paused;
} Tick;

typedef struct TickList {
  ARRAY_OF(Tick) ticks;
  size_t sorted, gaps;
  size_t when_paused; // how many of them tick in a pause
} TickList;

struct TickCursor {
  TickList *list;
  size_t next, end;
  double delta;
  int64_t delta_units;
  bool paused;
};

// Adds the object to its game's list or takes it off, to match its state and class.
void ticks_update(Engine *engine, Object *object);
void ticks_set_enabled(Engine *engine, Object *object, bool enabled);
void ticks_set_flag(Engine *engine, Object *object, enum ObjectFlag flag, bool set);
// Puts the list in order, between frames.
void ticks_tidy(TickList *list);
static inline bool ticks_need_tidying(const TickList *list) {
  return list->sorted < list->ticks.count || list->gaps * 8 > list->ticks.count;
}
void ticks_clear(Engine *engine, TickList *list);
bool tick_is_due(const TickCursor *cursor, const Tick *tick, double *delta);

// Begins the next call. The tick is good until the runner makes it.
HOT_INLINE const Tick *ticks_next(Engine *engine, Call *call, TickCursor *cursor, double *delta) {
  while (cursor->next < cursor->end) {
    const Tick *tick = &cursor->list->ticks.items[cursor->next++];
    *delta = cursor->delta;
    if (LIKELY(tick->is_plain && !cursor->paused) || tick_is_due(cursor, tick, delta)) {
      call_begin(engine, call, tick->object);
      return tick;
    }
  }
  return NULL;
}
