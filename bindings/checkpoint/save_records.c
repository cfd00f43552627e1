// Writing each kind of record. Any of them may give ids to more.
#include "bindings/checkpoint/saver.h"
#include "bindings/model/callables.h"
#include "bindings/model/defaults.h"
#include "bindings/model/native.h"
#include "bindings/model/order.h"
#include "bindings/model/registered.h"
#include "bindings/persist/class_names.h"
#include "bindings/persist/saved_fields.h"
#include "bindings/project/project.h"

const char *const RECORD_KEYS[RECORD_KINDS] = {"object", "class", "method", "event",
                                               "timer",  "task",  "weak"};

// How deep the events of a transient manager are looked for, among its fields.
enum { EVENT_SEARCH_DEPTH = 2 };

static const char *name_of(Saver *saver, const Object *object, const char *suffix) {
  text_clear(&saver->name);
  object_add_name(object, &saver->name);
  if (suffix) text_add(&saver->name, suffix);
  return text_string(&saver->name);
}

// ---- Classes and methods ----

static void write_module(Saver *saver, const Class *cls) {
  lua_State *L = saver->L;
  if (!cls->file) return;
  push_real_path(L, saver->vm, cls->file);
  if (vm_push_entry(L, saver->vm, TABLE_FILES, -1) == LUA_TNIL) return;
  if (lua_getiuservalue(L, -1, FILE_MODULE) != LUA_TSTRING) return;
  write_key(saver->writer, "module");
  write_text(saver->writer, lua_tostring(L, -1));
}

// With these, a load tells a default that was nil from one that is new.
static void write_default_keys(Saver *saver, const Class *cls) {
  lua_State *L = saver->L;
  lua_newtable(L);
  int keys = lua_gettop(L);
  push_default_tables(L, saver->vm, cls);
  for (lua_Integer i = 1; lua_rawgeti(L, keys + 1, i) != LUA_TNIL; i++, lua_pop(L, 1))
    copy_fields(L, keys + 2, keys);
  int skipped = push_skipped_fields(saver, cls);
  push_ordered_keys(L, saver->vm, keys);
  write_key(saver->writer, "defaults");
  write_list_start(saver->writer);
  for (lua_Integer i = 1, list = lua_gettop(L); lua_rawgeti(L, (int)list, i) != LUA_TNIL;
       i++, lua_settop(L, (int)list)) {
    lua_pushvalue(L, -1);
    if (lua_isstring(L, -1) && (!skipped || lua_rawget(L, skipped) == LUA_TNIL))
      encode_value(saver->encoder, (int)list + 1, cls->name->text);
  }
  write_list_end(saver->writer);
}

// A test runner runs a file once for each spec. What the same line declared on an earlier run is no
// other class, and a load takes the newest.
static bool has_namesake(Saver *saver, const Class *cls) {
  if (map_find(&saver->namesakes, (uintptr_t)cls->name)->number == 1) return false;
  LIST_EACH (link, &saver->vm->engine.classes) {
    const Class *other = CONTAINER_OF(link, Class, link);
    if (other == cls || other->name != cls->name) continue;
    if (other->serial > cls->serial || other->line != cls->line || !are_of_one_file(other, cls))
      return true;
  }
  return false;
}

static void write_class(Saver *saver, const Class *cls) {
  const char *name = cls->name->text;
  if (has_namesake(saver, cls)) {
    refuse(saver, "%sanother class is named %s too, and a checkpoint knows classes by their names",
           push_class_location(saver->L, cls), name);
  }
  write_text(saver->writer, name);
  write_module(saver, cls);
  write_member(saver->writer, "version", check_save_version(saver->L, saver->vm, cls));
  write_default_keys(saver, cls);
}

static void write_method(Saver *saver, int place) {
  lua_State *L = saver->L;
  lua_rawgeti(L, place, 2);
  lua_rawgeti(L, place, 1);
  write_text(saver->writer, lua_tostring(L, -2));
  write_member(saver->writer, "of", id_of_class(saver, to_class(L, saver->vm, -1)));
}

// ---- Objects ----

// Pushes the instance's fields together with its properties.
static void push_native_fields(Saver *saver, int instance, const Class *cls, const char *name) {
  lua_State *L = saver->L;
  for (const Class *at = cls; at; at = at->parent) {
    const wh_class_spec *spec = class_own_spec(at);
    if (!spec || spec->properties_are_state) continue;
    refuse(
        saver,
        "%s: it is of the C class %s, whose spec does not set properties_are_state; set that, or "
        "make the class transient",
        name, spec->name);
    break;
  }
  lua_newtable(L);
  int fields = lua_gettop(L);
  copy_fields(L, instance, fields);
  push_property_list(L, cls);
  for (lua_Integer i = 1; lua_rawgeti(L, fields + 1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    const wh_property *property = lua_touserdata(L, -1);
    lua_getfield(L, instance, property->name);
    lua_setfield(L, fields, property->name);
  }
  lua_settop(L, fields);
}

static void write_fields(Saver *saver, int instance, const Class *cls, const char *name) {
  int skipped = push_skipped_fields(saver, cls);
  if (UNLIKELY(cls->native)) push_native_fields(saver, instance, cls, name);
  write_key(saver->writer, "fields");
  encode_contents(saver->encoder, cls->native ? -1 : instance, name, skipped);
}

static void write_destroyed(Saver *saver, int instance) {
  lua_State *L = saver->L;
  Class *cls = class_of_instance(L, saver->vm, instance);
  write_integer(saver->writer, id_of_class(saver, cls));
  write_flag(saver->writer, "destroyed", true);
  if (vm_push_entry(L, saver->vm, TABLE_NAMES, instance) == LUA_TSTRING) {
    write_key(saver->writer, "name");
    write_text(saver->writer, lua_tostring(L, -1));
  } else {
    write_member(saver->writer, "number", (int64_t)number_of_instance(L, saver->vm, instance));
  }
  // Of an old game only the name is kept, or its managers would all come with it.
  if (cls->kind != KIND_GAME)
    write_fields(saver, instance, cls, push_object_name(L, saver->vm, instance));
}

static void write_manager(Saver *saver, const Manager *manager) {
  Writer *writer = saver->writer;
  const Object *self = &manager->object;
  Object *owner = valid_object(manager->owner);
  bool is_foreign = owner && object_belonging(saver->game, owner) == BELONGS_ELSEWHERE;
  if (is_foreign) refuse(saver, "%s: its owner is of another game", name_of(saver, self, NULL));
  if (owner && !is_foreign) write_member(writer, "owner", id_of_object(saver, owner));
  write_flag(writer, "listed", manager->is_listed);
  write_flag(writer, "founder", manager->is_founder);
  write_flag(writer, "in_game", ref_get(manager->game) == saver->game);
  write_flag(writer, "of_game", is_game_manager(saver->game, self));
  bool is_midway = manager->stage == MANAGER_NEW ? !list_is_empty(&manager->turn)
                                                 : manager->stage < MANAGER_READY;
  if (is_midway && !is_transient(saver, self))
    refuse(saver, "%s: its on_init has not finished", name_of(saver, self, NULL));
}

static void write_extra(Saver *saver, const Object *object) {
  Writer *writer = saver->writer;
  const Extra *extra = object->extra;
  if (extra->has_random_state) write_member(writer, "random", (int64_t)extra->random_state);
  if (object->tick_index && extra->tick_elapsed)
    write_member(writer, "tick_elapsed", extra->tick_elapsed);
  if (object->tick_index && extra->tick_phase)
    write_member(writer, "tick_phase", extra->tick_phase);
  const Event *destroyed = ref_get(extra->destroyed_event);
  if (destroyed && cell_push(saver->L, saver->vm, destroyed->cell) != LUA_TNIL)
    write_member(writer, "destroyed_event", id_of_value(saver, RECORD_EVENT, -1));
  if (list_is_empty(&extra->tags)) return;
  write_key(writer, "tags");
  write_list_start(writer);
  LIST_EACH (link, &extra->tags) write_text(writer, actor_tag_at(link));
  write_list_end(writer);
}

// A transient manager keeps its events, so what is bound to them can be saved. The keys that lead
// to `table` are on the stack from `first_key` on, each with its value and its table's keys after
// it.
static void find_events(Saver *saver, int table, int first_key, int depth) {
  enum { SLOTS_PER_LEVEL = 3 };
  lua_State *L = saver->L;
  push_ordered_keys(L, saver->vm, table);
  int keys = lua_gettop(L);
  for (lua_Integer i = 1; lua_rawgeti(L, keys, i) != LUA_TNIL; i++, lua_settop(L, keys)) {
    lua_pushvalue(L, -1);
    lua_rawget(L, table);
    if (!lua_isstring(L, -2) || is_registered(L, saver->vm, -1)) continue;
    if (depth < EVENT_SEARCH_DEPTH && is_plain_table(L, saver->vm, -1))
      find_events(saver, keys + 2, first_key, depth + 1);
    if (!is_event(L, keys + 2)) continue;
    uint32_t id = id_of_value(saver, RECORD_EVENT, keys + 2);
    lua_createtable(L, depth + 2, 0);
    for (int level = 0; level < depth; level++) {
      lua_pushvalue(L, first_key + level * SLOTS_PER_LEVEL);
      lua_rawseti(L, -2, level + 3);
    }
    add_home(saver, id);
  }
}

static void write_object(Saver *saver, Object *object) {
  Writer *writer = saver->writer;
  write_integer(writer, id_of_class(saver, object->cls));
  if (object->flags & OBJECT_NAMED) {
    write_key(writer, "name");
    write_text(writer, object->name);
  } else {
    write_member(writer, "number", (int64_t)object->number);
  }
  if (object->outer) write_member(writer, "outer", id_of_object(saver, object->outer));
  if (object->kind == KIND_MANAGER) write_manager(saver, (Manager *)object);
  if (object->kind == KIND_WORLD) write_member(writer, "visit", (int64_t)((World *)object)->visit);
  bool is_kept = object->kind == KIND_GAME || is_game_manager(saver->game, object);
  saver->holder = is_kept ? object : NULL;
  push_object(saver->L, saver->vm, object);
  int instance = lua_gettop(saver->L);
  if (is_kept && is_transient(saver, object)) {
    write_flag(writer, "transient", true);
    find_events(saver, instance, instance + 2, 1);
  } else {
    write_flag(writer, "tick_off", object->flags & OBJECT_TICK_OFF);
    if (object->extra) write_extra(saver, object);
    write_fields(saver, instance, object->cls, name_of(saver, object, NULL));
  }
  saver->holder = NULL;
}

// ---- Timers and bindings ----

static bool has_name(Saver *saver, int callable) {
  return lua_type(saver->L, callable) == LUA_TSTRING ||
         is_registered(saver->L, saver->vm, callable) || id_of_method(saver, callable);
}

static void refuse_function(Saver *saver, const Object *object, const char *what) {
  Text place = {.memory = saver->vm->engine.memory};
  add_callable_name(saver->L, saver->vm, object->cls, &place);
  const char *where = push_text(saver->L, &place);
  refuse(saver,
         "%s%s%s has a %s whose function is no method; give it a method, with `args` if need be, "
         "or the option transient = true",
         where, *where ? ": " : "", name_of(saver, object, NULL), what);
}

// Takes the callable on top of the stack. `what` is NULL if it may be left out.
static void write_call(Saver *saver, const Object *object, const char *what) {
  lua_State *L = saver->L;
  int callable = lua_gettop(L);
  int count = push_fixed_arguments(L, callable);
  lua_pushvalue(L, callable);
  strip_arguments(L);
  if (!has_name(saver, lua_gettop(L))) {
    if (what) refuse_function(saver, object, what);
    return;
  }
  write_key(saver->writer, "call");
  encode_value(saver->encoder, -1, "");
  if (!count) return;
  write_member(saver->writer, "count", count);
  write_key(saver->writer, "args");
  encode_contents(saver->encoder, callable + 1, name_of(saver, object, "'s args"), 0);
}

static void write_counting_timer(Saver *saver, Timer *timer) {
  Writer *writer = saver->writer;
  int64_t now = clock_timeline(&saver->game->clock, timer->real_time)->now;
  write_integer(writer, id_of_object(saver, timer->work.owner));
  write_member(writer, "left",
               timer->alarm.order ? LARGER(timer->alarm.deadline - now, 0) : timer->period);
  if (timer->period) write_member(writer, "period", timer->period);
  write_flag(writer, "loop", timer->period);
  write_flag(writer, "real_time", timer->real_time);
  cell_push(saver->L, saver->vm, timer->callable);
  write_call(saver, timer->work.owner, "timer");
}

// One that is paused, has ended, or is transient and so will have.
static void write_stopped_timer(Saver *saver, int index) {
  Writer *writer = saver->writer;
  const TimerHandle *handle = &((TimerValue *)lua_touserdata(saver->L, index))->handle;
  Object *owner = ref_get(handle->game) == saver->game ? valid_object(handle->owner) : NULL;
  uint32_t owner_id = owner && !is_transient(saver, owner) ? id_of_object(saver, owner) : 0;
  write_integer(writer, owner_id);
  if (!owner_id) return;
  bool is_paused = handle->is_paused && !handle->is_transient;
  if (is_paused) write_member(writer, "paused", handle->paused_remaining);
  write_member(writer, "period", handle->period);
  write_flag(writer, "loop", handle->loop);
  write_flag(writer, "real_time", handle->real_time);
  write_flag(writer, "transient", handle->is_transient);
  lua_getiuservalue(saver->L, index, 1);
  if (!handle->is_transient || !push_fixed_arguments(saver->L, -1))
    write_call(saver, owner, is_paused ? "timer" : NULL);
}

static void write_listeners(Saver *saver, const Event *event) {
  lua_State *L = saver->L;
  int top = lua_gettop(L);
  bool has_any = false;
  for (size_t i = 0; i < event->entries.count; i++, lua_settop(L, top)) {
    const EventEntry *entry = &event->entries.items[i];
    if (!entry->object || entry->listener->is_transient || is_transient(saver, entry->object) ||
        object_belonging(saver->game, entry->object) == BELONGS_ELSEWHERE ||
        is_lasting(saver, entry->listener)) {
      continue;
    }
    if (!has_any) write_key(saver->writer, "listeners");
    if (!has_any) write_list_start(saver->writer);
    has_any = true;
    write_map_start(saver->writer);
    write_member(saver->writer, "object", id_of_object(saver, entry->object));
    push_listener_callable(L, saver->vm, entry->listener);
    write_call(saver, entry->object, "binding");
    write_map_end(saver->writer);
  }
  if (has_any) write_list_end(saver->writer);
}

static int64_t id_of_owner(Saver *saver, int event) {
  if (lua_getiuservalue(saver->L, event, EVENT_OWNER) == LUA_TNIL) return 0;
  Object *owner = to_object(saver->L, saver->vm, -1);
  if (!owner || !object_is_valid(owner)) return ENDED_OWNER;
  if (object_belonging(saver->game, owner) == BELONGS_ELSEWHERE) {
    refuse(saver, "a saved field holds an event of %s, which is of another game or world",
           name_of(saver, owner, NULL));
    return 0;
  }
  uint32_t id = id_of_object(saver, owner);
  return id ? (int64_t)id : ENDED_OWNER;
}

static void write_event(Saver *saver, int index) {
  bool is_named = is_registered(saver->L, saver->vm, index);
  write_integer(saver->writer, is_named ? 0 : id_of_owner(saver, index));
  if (is_named) write_key(saver->writer, "is");
  if (is_named) encode_value(saver->encoder, index, "");
  const Event *event = ref_get(((EventHandle *)lua_touserdata(saver->L, index))->event);
  if (event) write_listeners(saver, event);
}

void write_record(Saver *saver, uint32_t id) {
  lua_State *L = saver->L;
  Item item = saver->items.items[id - 1];
  int value = lua_gettop(L) + 1;
  lua_rawgeti(L, saver->values, id);
  write_map_start(saver->writer);
  saver->writer->is_one_line = true;
  write_key(saver->writer, RECORD_KEYS[item.kind]);
  switch (item.kind) {
  case RECORD_OBJECT:
    if (item.record) write_object(saver, item.record);
    if (!item.record) write_destroyed(saver, value);
    break;
  case RECORD_TIMER:
    if (item.record) write_counting_timer(saver, item.record);
    if (!item.record) write_stopped_timer(saver, value);
    break;
  case RECORD_CLASS: write_class(saver, item.record); break;
  case RECORD_METHOD: write_method(saver, value); break;
  case RECORD_EVENT: write_event(saver, value); break;
  default: write_integer(saver->writer, 0);
  }
  write_map_end(saver->writer);
  saver->writer->is_one_line = false;
  lua_settop(L, value - 1);
}
