// Reading the timers, the bindings and the pending travel. None of them is started yet.
#include "bindings/checkpoint/loader.h"
#include "bindings/model/callables.h"

static void check_method(Loader *loader, uint32_t owner, int name) {
  lua_State *L = loader->L;
  if (lua_rawgeti(L, loader->fields, owner) == LUA_TNIL) lua_rawgeti(L, loader->values, owner);
  bool is_field = has_key(L, lua_gettop(L), name);
  const Class *cls = push_saved_object(loader, owner) ? class_of_instance(L, loader->vm, -1) : NULL;
  if (cls && !is_field && push_member(L, loader->vm, cls, lua_tostring(L, name)) == LUA_TNIL) {
    raise_unloadable(&loader->decoder, "it needs the method %s:%s, which is gone", cls->name->text,
                     lua_tostring(L, name));
  }
  lua_settop(L, name);
}

// Pushes the callable with its arguments, and gives their variant.
static uint64_t push_call(Loader *loader, const Saved *saved, uint32_t owner) {
  lua_State *L = loader->L;
  const Saved *call = saved_member(saved, "call");
  if (!call) raise_damaged(loader, "what a timer or a binding calls");
  decode_value(&loader->decoder, call);
  int callable = lua_gettop(L);
  if (to_text(L, callable)) {
    check_method(loader, owner, callable);
  } else if (!is_callable(L, loader->vm, callable)) {
    raise_damaged(loader, "what a timer or a binding calls");
  }
  int64_t count = read_count(loader, saved, "count", INT32_MAX);
  if (!count) return 0;
  lua_newtable(L);
  decode_into(&loader->decoder, saved_member(saved, "args"), -1);
  decode_rest(&loader->decoder);
  lua_pushinteger(L, count);
  lua_setfield(L, -2, "n");
  return fix_arguments(L, loader->vm, callable);
}

// A counting timer is left as a paused one, for the load to resume.
static void read_timer(Loader *loader, uint32_t id) {
  lua_State *L = loader->L;
  const Record *record = record_at(loader, id);
  const Saved *saved = record->saved;
  uint32_t owner = check_id(loader, record->first, RECORD_OBJECT);
  push_record_value(loader, id);
  int value = lua_gettop(L);
  TimerHandle *handle = &((TimerValue *)lua_touserdata(L, value))->handle;
  handle->owner = ref_to(push_saved_object(loader, owner));
  bool is_inert = !handle->owner.record || record_at(loader, owner)->state == RECORD_SPARED;
  if (is_inert) {
    *handle = (TimerHandle){0};
    lua_pushboolean(L, true);
    lua_setiuservalue(L, value, 1);
    return;
  }
  handle->game = ref_to(loader->game);
  handle->loop = read_flag(loader, saved, "loop");
  handle->real_time = read_flag(loader, saved, "real_time");
  handle->is_transient = read_flag(loader, saved, "transient");
  if (saved_member(saved, "period"))
    handle->period = read_count(loader, saved, "period", LONGEST_UNITS);
  const char *left = saved_member(saved, "left") ? "left" : "paused";
  handle->is_paused = saved_member(saved, left);
  handle->paused_remaining = read_count(loader, saved, left, LONGEST_UNITS);
  if (!handle->is_paused && !saved_member(saved, "call")) return;
  push_call(loader, saved, owner);
  lua_setiuservalue(L, value, 1);
}

static void read_listeners(Loader *loader, uint32_t id) {
  lua_State *L = loader->L;
  const Saved *listeners =
      find_typed(loader, record_at(loader, id)->saved, "listeners", SAVED_LIST);
  if (!listeners) return;
  int top = lua_gettop(L);
  SAVED_EACH_ITEM(listener, listeners) {
    uint32_t object = check_id(loader, saved_member(listener, "object"), RECORD_OBJECT);
    if (push_saved_object(loader, object) && record_at(loader, object)->state != RECORD_SPARED) {
      lua_rawgeti(L, loader->values, id);
      lua_pushinteger(L, (lua_Integer)push_call(loader, listener, object));
      for (int i = 0; i < BINDING_SIZE; i++) {
        lua_pushvalue(L, top + 1 + i);
        lua_rawseti(L, loader->bindings, ++loader->binding_items);
      }
    }
    lua_settop(L, top);
  }
}

static void read_travel(Loader *loader) {
  lua_State *L = loader->L;
  uint32_t level = check_id(loader, saved_member(loader->header, "travel"), RECORD_CLASS);
  if (!level) return;
  if (push_saved_class(loader, level, true)->kind != KIND_WORLD)
    raise_damaged(loader, "the next level");
  const Saved *fields = saved_member(loader->header, "travel_fields");
  if (!fields) return;
  lua_newtable(L);
  decode_into(&loader->decoder, fields, -1);
  lua_rawseti(L, loader->fields, level);
}

// A handle's period may come from a reference to it, in the arguments of a later record.
static void check_periods(Loader *loader) {
  for (uint32_t id = 1; id <= loader->records.count; id++) {
    if (record_at(loader, id)->kind != RECORD_TIMER) continue;
    lua_rawgeti(loader->L, loader->values, id);
    const TimerHandle *handle = &((TimerValue *)lua_touserdata(loader->L, -1))->handle;
    if (handle->loop && handle->period < to_units(SHORTEST_LOOP_SECONDS))
      raise_damaged(loader, "a period");
    lua_pop(loader->L, 1);
  }
}

void read_work(Loader *loader) {
  lua_State *L = loader->L;
  int top = lua_gettop(L);
  for (uint32_t id = 1; id <= loader->records.count; id++, lua_settop(L, top)) {
    if (record_at(loader, id)->kind == RECORD_TIMER) read_timer(loader, id);
    if (record_at(loader, id)->kind == RECORD_EVENT) read_listeners(loader, id);
  }
  read_travel(loader);
  decode_rest(&loader->decoder);
  check_periods(loader);
  check_id_list(loader, "turns");
  lua_settop(L, top);
}
