// The yardstick: a small actor model, bound to Lua the way the manual suggests. Objects are checked
// userdata, script fields live in a user value, values are kept by registry references, each
// callback has its own lua_pcall, each task its own coroutine, and deadlines are in a binary heap.
// It has no names, no errors to report and no lifetimes to enforce.
//
//   bench_baseline SCRIPT ARGUMENT
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

enum { CAPACITY = 1 << 20 };

typedef struct Thing {
  struct Thing *owner, *world;
  int reference;
} Thing;

typedef struct Deadline {
  double time, period;
  int reference; // a function, or with no period a coroutine
} Deadline;

static Thing *the_world;
static Thing *tickers[CAPACITY];
static Deadline heap[CAPACITY];
static size_t ticker_count, heap_count;
static double now;

static Thing *check_thing(lua_State *L, int index) { return luaL_checkudata(L, index, "Thing"); }

static void call(lua_State *L, int count) {
  if (lua_pcall(L, count, 0, 0) != LUA_OK) lua_error(L);
}

// Calls a method of the object on top of the stack, which it pops, with copies of `count` values
// from `first` on.
static void call_method(lua_State *L, const char *name, int first, int count) {
  lua_getiuservalue(L, -1, 1);
  lua_getfield(L, -1, name);
  lua_pushvalue(L, -3);
  for (int i = 0; i < count; i++) lua_pushvalue(L, first + i);
  call(L, count + 1);
  lua_pop(L, 2);
}

// ---- Objects ----

static int index_thing(lua_State *L) {
  lua_getiuservalue(L, 1, 1);
  lua_pushvalue(L, 2);
  lua_gettable(L, -2);
  return 1;
}

static int assign_thing(lua_State *L) {
  lua_getiuservalue(L, 1, 1);
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 3);
  lua_rawset(L, 4);
  return 0;
}

// spawn(class, owner?)
static int spawn(lua_State *L) {
  Thing *owner = lua_isnoneornil(L, 2) ? NULL : check_thing(L, 2);
  luaL_checktype(L, 1, LUA_TTABLE);
  Thing *thing = lua_newuserdatauv(L, sizeof *thing, 1);
  luaL_setmetatable(L, "Thing");
  lua_newtable(L);
  lua_pushvalue(L, 1);
  lua_setmetatable(L, -2);
  lua_setiuservalue(L, -2, 1);
  if (!the_world) the_world = thing;
  lua_pushvalue(L, -1);
  *thing = (Thing){owner, owner ? NULL : the_world, luaL_ref(L, LUA_REGISTRYINDEX)};
  lua_pushvalue(L, -1);
  call_method(L, "on_begin_play", 0, 0);
  return 1;
}

static int destroy(lua_State *L) {
  Thing *thing = check_thing(L, 1);
  luaL_unref(L, LUA_REGISTRYINDEX, thing->reference);
  thing->reference = LUA_NOREF;
  return 0;
}

static const Thing *world_of(const Thing *thing) {
  while (thing->owner) thing = thing->owner;
  return thing->world;
}

static int get_world(lua_State *L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, world_of(check_thing(L, 1))->reference);
  return 1;
}

static int get_time_seconds(lua_State *L) {
  lua_pushnumber(L, world_of(check_thing(L, 1)) ? now : 0);
  return 1;
}

static int enable_tick(lua_State *L) {
  luaL_argcheck(L, ticker_count < CAPACITY, 1, "too many");
  tickers[ticker_count++] = check_thing(L, 1);
  return 0;
}

// broadcast(listeners, method, ...)
static int broadcast(lua_State *L) {
  const char *method = luaL_checkstring(L, 2);
  int count = lua_gettop(L) - 2;
  for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++) {
    call_method(L, method, 3, count);
  }
  return 0;
}

// ---- Time ----

static void heap_add(Deadline added) {
  if (heap_count == CAPACITY) abort();
  size_t at = heap_count++;
  for (; at && added.time < heap[(at - 1) / 2].time; at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = added;
}

static Deadline heap_take(void) {
  Deadline first = heap[0], last = heap[--heap_count];
  size_t at = 0;
  for (size_t child = 1; child < heap_count; at = child, child = 2 * child + 1) {
    child += child + 1 < heap_count && heap[child + 1].time < heap[child].time;
    if (last.time <= heap[child].time) break;
    heap[at] = heap[child];
  }
  heap[at] = last;
  return first;
}

static int set_timer(lua_State *L) {
  double period = luaL_checknumber(L, 2);
  luaL_checktype(L, 3, LUA_TFUNCTION);
  lua_settop(L, 3);
  heap_add((Deadline){now + period, period, luaL_ref(L, LUA_REGISTRYINDEX)});
  return 0;
}

static int delay(lua_State *L) {
  check_thing(L, 1);
  double seconds = luaL_checknumber(L, 2);
  lua_pushthread(L);
  heap_add((Deadline){now + seconds, 0, luaL_ref(L, LUA_REGISTRYINDEX)});
  return lua_yield(L, 0);
}

static void resume(lua_State *L, lua_State *task, int count) {
  int results = 0;
  if (lua_resume(task, L, count, &results) > LUA_YIELD) luaL_error(L, "%s", lua_tostring(task, -1));
}

static int start_task(lua_State *L) {
  lua_State *task = lua_newthread(L);
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 1);
  lua_xmove(L, task, 2);
  resume(L, task, 1);
  return 0;
}

static void fire(lua_State *L, Deadline due) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, due.reference);
  if (due.period > 0) {
    heap_add((Deadline){due.time + due.period, due.period, due.reference});
    call(L, 0);
    return;
  }
  luaL_unref(L, LUA_REGISTRYINDEX, due.reference);
  resume(L, lua_tothread(L, -1), 0);
  lua_pop(L, 1);
}

static int step(lua_State *L) {
  now += 1.0 / 60;
  lua_settop(L, 1);
  lua_pushnumber(L, 1.0 / 60);
  for (size_t i = 0; i < ticker_count; i++) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, tickers[i]->reference);
    call_method(L, "on_tick", 2, 1);
  }
  while (heap_count && heap[0].time <= now) fire(L, heap_take());
  return 0;
}

int main(int argc, char **argv) {
  static const luaL_Reg FUNCTIONS[] = {{"spawn", spawn},
                                       {"destroy", destroy},
                                       {"get_world", get_world},
                                       {"get_time_seconds", get_time_seconds},
                                       {"enable_tick", enable_tick},
                                       {"broadcast", broadcast},
                                       {"set_timer", set_timer},
                                       {"delay", delay},
                                       {"start_task", start_task},
                                       {"step", step},
                                       {NULL, NULL}};
  static const luaL_Reg ACCESSORS[] = {
      {"__index", index_thing}, {"__newindex", assign_thing}, {NULL, NULL}};
  if (argc != 3) return EXIT_FAILURE;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_newmetatable(L, "Thing");
  luaL_setfuncs(L, ACCESSORS, 0);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  luaL_newlib(L, FUNCTIONS);
  lua_setfield(L, -2, "baseline");
  int status = luaL_loadfile(L, argv[1]);
  if (!status) lua_pushstring(L, argv[2]);
  if (!status) status = lua_pcall(L, 1, 0, 0);
  if (status) (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
