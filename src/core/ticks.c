// A game's ticks are one array, in order of rank. A frame walks it by index while callbacks change
// it, so nothing moves during a frame: a removal leaves a gap, and an addition goes at the end.
// Between frames, ticks_tidy closes the gaps and merges the end into its place.
#include "core/ticks.h"

#include "core/game.h"

#include <stdlib.h>
#include <string.h>

static Game *ticking_game(const Object *object) {
  if (object->kind == KIND_MANAGER) return ref_get(((const Manager *)object)->game);
  while (object && object->kind != KIND_WORLD) object = object->outer;
  return object ? ((const World *)object)->game : NULL;
}

// Managers, then the level, then actors and components.
static uint64_t rank_of(const Object *object) {
  if (object->kind == KIND_MANAGER) return object->began;
  return UINT64_C(1) << 63 | (object->kind == KIND_WORLD ? 0 : object->began);
}

static bool wants_ticks(const Object *object) {
  const Object *outer = object->outer;
  bool is_early = object->kind == KIND_MANAGER && ((const Manager *)object)->is_listed && outer &&
                  outer->kind == KIND_WORLD && !((const World *)outer)->has_initialized;
  return !is_early && object->began && object_is_live(object) && object_has_tick(object) &&
         !(object->flags & (OBJECT_TICK_OFF | OBJECT_TICK_STALLED));
}

static void remove_tick(Engine *engine, TickList *list, Object *object) {
  Tick *tick = &list->ticks.items[object->tick_index - 1];
  list->when_paused -= tick->when_paused;
  list->gaps++;
  *tick = (Tick){.rank = tick->rank};
  object->tick_index = 0;
  object_unpin(engine, object);
}

// Room for a second copy of the unsorted tail is kept, so that tidying cannot fail.
static bool add_tick(Engine *engine, TickList *list, Object *object) {
  size_t count = list->ticks.count;
  uint64_t rank = rank_of(object);
  bool in_order = list->sorted == count && (!count || list->ticks.items[count - 1].rank <= rank);
  size_t tail = in_order ? 0 : count + 1 - list->sorted;
  if (!ARRAY_RESERVE(engine->memory, &list->ticks, count + 1 + tail)) return false;
  list->ticks.items[list->ticks.count++] =
      (Tick){.object = object, .cls = object->cls, .rank = rank, .cell = object->cell};
  list->sorted += in_order;
  object->tick_index = (uint32_t)list->ticks.count;
  object_pin(engine, object);
  if (object->extra) object->extra->tick_elapsed = object->extra->tick_phase = 0;
  return true;
}

static bool follow_rule(Engine *engine, TickList *list, Object *object) {
  TickRule rule = object->cls->tick;
  if (rule.interval && !object_extra(engine, object)) return false;
  Tick *tick = &list->ticks.items[object->tick_index - 1];
  tick->is_plain = !rule.interval && !(object->flags & OBJECT_TICK_WAITING);
  list->when_paused += (size_t)rule.when_paused - tick->when_paused;
  tick->when_paused = rule.when_paused;
  return true;
}

void ticks_update(Engine *engine, Object *object) {
  Game *game = ticking_game(object);
  bool is_unhomed = object->kind == KIND_MANAGER && !((Manager *)object)->game.record;
  if (is_unhomed)
    (wants_ticks(object) ? manager_seek_game : manager_stop_seeking)(engine, (Manager *)object);
  if (!game) return;
  TickList *list = &game->ticks;
  if (wants_ticks(object) && game_is_live(game)) {
    if ((object->tick_index || add_tick(engine, list, object)) &&
        follow_rule(engine, list, object)) {
      return;
    }
    engine_report_call(engine, object, ON_TICK, OUT_OF_MEMORY, "");
  }
  if (object->tick_index) remove_tick(engine, list, object);
}

void ticks_set_flag(Engine *engine, Object *object, enum ObjectFlag flag, bool set) {
  object->flags = (uint16_t)(set ? object->flags | flag : object->flags & ~(unsigned)flag);
  ticks_update(engine, object);
}

void ticks_set_enabled(Engine *engine, Object *object, bool enabled) {
  ticks_set_flag(engine, object, OBJECT_TICK_OFF, !enabled);
}

static int compare_ranks(const void *a, const void *b) {
  uint64_t left = ((const Tick *)a)->rank;
  uint64_t right = ((const Tick *)b)->rank;
  return (left > right) - (left < right);
}

static void merge_tail(TickList *list) {
  Tick *ticks = list->ticks.items;
  size_t head = list->sorted;
  size_t tail = list->ticks.count - head;
  Tick *spare = memcpy(ticks + list->ticks.count, ticks + head, tail * sizeof(Tick));
  qsort(spare, tail, sizeof(Tick), compare_ranks);
  while (tail) {
    size_t to = head + tail - 1;
    ticks[to] = head && ticks[head - 1].rank > spare[tail - 1].rank ? ticks[--head] : spare[--tail];
  }
}

void ticks_tidy(TickList *list) {
  if (list->sorted < list->ticks.count) merge_tail(list);
  size_t kept = 0;
  for (size_t i = 0; i < list->ticks.count; i++) {
    Tick tick = list->ticks.items[i];
    if (!tick.object) continue;
    tick.object->tick_index = (uint32_t)kept + 1;
    list->ticks.items[kept++] = tick;
  }
  list->ticks.count = list->sorted = kept;
  list->gaps = 0;
}

void ticks_clear(Engine *engine, TickList *list) {
  for (size_t i = 0; i < list->ticks.count; i++) {
    if (list->ticks.items[i].object) remove_tick(engine, list, list->ticks.items[i].object);
  }
}

bool tick_is_due(const TickCursor *cursor, const Tick *tick, double *delta) {
  if (!tick->object || (cursor->paused && !tick->when_paused)) return false;
  bool is_waiting = tick->object->flags & OBJECT_TICK_WAITING;
  int64_t interval = tick->cls->tick.interval;
  if (!interval) return !is_waiting;
  Extra *extra = tick->object->extra;
  extra->tick_elapsed += cursor->delta_units;
  extra->tick_phase += cursor->delta_units;
  if (is_waiting || extra->tick_phase < interval) return false;
  *delta = to_seconds(extra->tick_elapsed);
  extra->tick_elapsed = 0;
  extra->tick_phase %= interval;
  return true;
}
