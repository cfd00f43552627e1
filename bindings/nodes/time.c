// The clock's nodes, and each object's random numbers.
#include "bindings/nodes/nodes.h"

HOT_INLINE Clock *check_clock(lua_State *L) {
  Object *self = NULL;
  return &quick_game(L, vm_of(L), &self)->clock;
}

static int get_time_seconds(lua_State *L) {
  lua_pushnumber(L, timeline_world_seconds(&check_clock(L)->game));
  return 1;
}

static int get_game_time_seconds(lua_State *L) {
  lua_pushnumber(L, to_seconds(timeline_shown(&check_clock(L)->game)));
  return 1;
}

static int get_real_time_seconds(lua_State *L) {
  lua_pushnumber(L, timeline_world_seconds(&check_clock(L)->real));
  return 1;
}

static int get_uptime_seconds(lua_State *L) {
  lua_pushnumber(L, clock_uptime(check_clock(L)));
  return 1;
}

static int get_delta_seconds(lua_State *L) {
  lua_pushnumber(L, check_clock(L)->delta);
  return 1;
}

static int get_frame_count(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_clock(L)->frame_count);
  return 1;
}

static int set_game_paused(lua_State *L) {
  Clock *clock = check_clock(L);
  clock->paused = check_boolean(L, 2);
  return 0;
}

static int is_game_paused(lua_State *L) {
  lua_pushboolean(L, check_clock(L)->paused);
  return 1;
}

static int set_global_time_dilation(lua_State *L) {
  Vm *vm = vm_of(L);
  Clock *clock = check_clock(L);
  if (!clock_set_dilation(&vm->engine, clock, check_number(L, 2))) raise_failure(L, vm);
  return 0;
}

static int get_global_time_dilation(lua_State *L) {
  lua_pushnumber(L, check_clock(L)->dilation);
  return 1;
}

static int set_tick_enabled(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *self = check_object(L, vm, 1, KIND_OBJECT);
  bool enabled = check_boolean(L, 2);
  lua_State *previous = vm_enter(L, vm);
  ticks_set_enabled(&vm->engine, self, enabled);
  vm_leave(L, vm, previous, true);
  return 0;
}

static uint64_t draw(lua_State *L, Vm *vm, Object *self, uint64_t seed, uint64_t most) {
  uint64_t drawn = 0;
  if (!object_random(&vm->engine, self, seed, most, &drawn)) raise_failure(L, vm);
  return drawn;
}

static int random_number(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *self = NULL;
  uint64_t seed = quick_game(L, vm, &self)->seed;
  int count = lua_gettop(L) - 1;
  if (count > 2) raise_error(L, "it takes at most two numbers");
  if (!count) {
    lua_pushnumber(L, (double)(draw(L, vm, self, seed, UINT64_MAX) >> 11) * 0x1p-53);
    return 1;
  }
  lua_Integer low = count == 2 ? check_integer(L, 2) : 1;
  lua_Integer high = check_integer(L, count + 1);
  if (count == 1 && !high) { // as math.random(0): any integer
    low = LUA_MININTEGER;
    high = LUA_MAXINTEGER;
  }
  if (low > high) raise_error(L, "the interval from %I to %I is empty", low, high);
  uint64_t drawn = (uint64_t)low + draw(L, vm, self, seed, (uint64_t)high - (uint64_t)low);
  lua_pushinteger(L, (lua_Integer)drawn);
  return 1;
}

void open_time(lua_State *L, Vm *vm) {
  static const luaL_Reg NODES[] = {{"get_time_seconds", get_time_seconds},
                                   {"get_game_time_seconds", get_game_time_seconds},
                                   {"get_real_time_seconds", get_real_time_seconds},
                                   {"get_uptime_seconds", get_uptime_seconds},
                                   {"get_delta_seconds", get_delta_seconds},
                                   {"get_frame_count", get_frame_count},
                                   {"set_game_paused", set_game_paused},
                                   {"is_game_paused", is_game_paused},
                                   {"set_global_time_dilation", set_global_time_dilation},
                                   {"get_global_time_dilation", get_global_time_dilation},
                                   {"set_tick_enabled", set_tick_enabled},
                                   {"random", random_number},
                                   {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, NODES);
}
