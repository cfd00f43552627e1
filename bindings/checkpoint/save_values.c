// How a value gets its record's id, and is written as a reference to it.
#include "bindings/checkpoint/saver.h"
#include "bindings/model/order.h"
#include "bindings/run/tasks.h"

#include <string.h>

enum { TRAIT_KNOWN = 1, TRAIT_TRANSIENT = 2, TRAIT_SKIPS_FIELDS = 4 };

void refuse(Saver *saver, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  lua_pushvfstring(saver->L, format, arguments);
  va_end(arguments);
  append(saver->L, saver->encoder->refusals);
}

// ---- Classes ----

static uint64_t traits_of(Saver *saver, const Class *cls) {
  const MapEntry *known = map_find(&saver->traits, (uintptr_t)cls);
  if (LIKELY(known)) return known->number;
  lua_State *L = saver->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  uint64_t traits = TRAIT_KNOWN;
  if (is_transient_class(L, saver->vm, cls)) traits |= TRAIT_TRANSIENT;
  if (push_unsaved_fields(L, saver->vm, cls)) traits |= TRAIT_SKIPS_FIELDS;
  lua_rawsetp(L, saver->unsaved, cls);
  MapEntry *entry = map_add(&saver->traits, saver->vm->engine.memory, (uintptr_t)cls);
  if (!entry) raise_memory(L);
  return entry->number = traits;
}

bool is_transient(Saver *saver, const Object *object) {
  for (; object; object = object->outer) {
    if (traits_of(saver, object->cls) & TRAIT_TRANSIENT) return true;
  }
  return false;
}

int push_skipped_fields(Saver *saver, const Class *cls) {
  if (!(traits_of(saver, cls) & TRAIT_SKIPS_FIELDS)) return 0;
  lua_rawgetp(saver->L, saver->unsaved, cls);
  return lua_gettop(saver->L);
}

// ---- Ids ----

static uint32_t find_or_add(Saver *saver, const void *address, Item item, bool *is_new) {
  Memory *memory = saver->vm->engine.memory;
  MapEntry *entry = map_add(&saver->ids, memory, (uintptr_t)address);
  *is_new = entry && !entry->number;
  if (!entry || (*is_new && !ARRAY_PUSH(memory, &saver->items, item))) raise_memory(saver->L);
  if (*is_new) entry->number = saver->items.count;
  return (uint32_t)entry->number;
}

static uint32_t add_with_cell(Saver *saver, Item item, Cell cell) {
  if (!ARRAY_PUSH(saver->vm->engine.memory, &saver->items, item)) raise_memory(saver->L);
  return saver->cell_ids.items[cell] = (uint32_t)saver->items.count;
}

uint32_t id_of_class(Saver *saver, Class *cls) {
  return find_or_add(saver, cls, (Item){RECORD_CLASS, .record = cls}, &(bool){false});
}

uint32_t id_of_timer(Saver *saver, Timer *timer) {
  uint32_t id = known_id(saver, timer->callable);
  return id ? id : add_with_cell(saver, (Item){RECORD_TIMER, .record = timer}, timer->callable);
}

uint32_t id_of_value(Saver *saver, RecordKind kind, int index) {
  bool is_new = false;
  uint32_t id = find_or_add(saver, lua_topointer(saver->L, index), (Item){.kind = kind}, &is_new);
  if (!is_new) return id;
  lua_pushvalue(saver->L, index);
  lua_rawseti(saver->L, saver->values, id);
  return id;
}

// A lack of memory collects even now, so an object that only a weak pointer has is held.
uint32_t id_of_object(Saver *saver, Object *object) {
  if (LIKELY(known_id(saver, object->cell))) return known_id(saver, object->cell);
  if (is_transient(saver, object) && !is_game_manager(saver->game, object)) return 0;
  Item item = {RECORD_OBJECT, .record = object};
  if (!(object->flags & OBJECT_COLLECTABLE)) return add_with_cell(saver, item, object->cell);
  push_object(saver->L, saver->vm, object);
  uint32_t id = lua_isnil(saver->L, -1) ? 0 : add_with_cell(saver, item, object->cell);
  lua_rawseti(saver->L, saver->values, id);
  return id;
}

// ---- Methods ----

// The function and its name are on top of the stack. Of several places, the first by name is taken,
// so that every process writes the same.
static void claim_method(Saver *saver, const Class *cls) {
  enum { CLASS = 1, NAME };
  lua_State *L = saver->L;
  int function = lua_gettop(L);
  lua_pushvalue(L, function);
  if (lua_rawget(L, saver->methods) == LUA_TTABLE) {
    lua_rawgeti(L, -1, CLASS);
    lua_rawgeti(L, -2, NAME);
    int order = strcmp(cls->name->text, to_class(L, saver->vm, -2)->name->text);
    if (order > 0 || (!order && strcmp(lua_tostring(L, function - 1), lua_tostring(L, -1)) > 0))
      return;
  }
  lua_pushvalue(L, function);
  lua_createtable(L, NAME, 0);
  push_class_part(L, saver->vm, cls, CLASS_TABLE);
  lua_rawseti(L, -2, CLASS);
  lua_pushvalue(L, function - 1);
  lua_rawseti(L, -2, NAME);
  lua_rawset(L, saver->methods);
}

static void index_methods(Saver *saver) {
  lua_State *L = saver->L;
  Engine *engine = &saver->vm->engine;
  lua_newtable(L);
  lua_replace(L, saver->methods);
  int top = lua_gettop(L);
  LIST_EACH (link, &engine->classes) {
    const Class *cls = CONTAINER_OF(link, Class, link);
    bool is_built_in = cls == engine->builtin[cls->kind];
    push_class_part(L, saver->vm, cls, CLASS_TABLE);
    int type = push_class_part(L, saver->vm, cls, is_built_in ? CLASS_MEMBERS : CLASS_OWN);
    for (lua_pushnil(L); type == LUA_TTABLE && lua_next(L, top + 2); lua_settop(L, top + 3)) {
      if (lua_isfunction(L, -1) && to_text(L, -2)) claim_method(saver, cls);
    }
    lua_settop(L, top);
  }
}

uint32_t id_of_method(Saver *saver, int index) {
  lua_State *L = saver->L;
  if (!lua_isfunction(L, index)) return 0;
  if (lua_isnil(L, saver->methods)) index_methods(saver);
  lua_pushvalue(L, index);
  bool is_method = lua_rawget(L, saver->methods) == LUA_TTABLE;
  uint32_t id = is_method ? id_of_value(saver, RECORD_METHOD, -1) : 0;
  lua_pop(L, 1);
  return id;
}

// ---- The homes of events ----

static bool leads_to_event(lua_State *L, int table, int path) {
  lua_pushvalue(L, table);
  for (lua_Integer i = 3; i <= (lua_Integer)lua_rawlen(L, path) && lua_istable(L, -1); i++) {
    lua_rawgeti(L, path, i);
    lua_rawget(L, -2);
    lua_remove(L, -2);
  }
  return is_event(L, -1);
}

// A field that `defaults` has is the likeliest to hold the same event in the game that loads.
void add_home(Saver *saver, uint32_t event) {
  lua_State *L = saver->L;
  int path = lua_gettop(L);
  bool is_default = false;
  push_class_part(L, saver->vm, saver->holder->cls, CLASS_DEFAULTS);
  for (lua_Integer i = 1; lua_istable(L, path + 1) && lua_rawgeti(L, path + 1, i) != LUA_TNIL;
       i++, lua_settop(L, path + 1)) {
    is_default |= leads_to_event(L, path + 2, path);
  }
  lua_settop(L, path);
  lua_pushinteger(L, event);
  lua_rawseti(L, path, 1);
  lua_pushinteger(L, id_of_object(saver, (Object *)saver->holder));
  lua_rawseti(L, path, 2);
  append(L, saver->homes + !is_default);
  saver->items.items[event - 1].has_founder_home |= is_founder(saver->holder);
}

static void note_home(Saver *saver, uint32_t event) {
  lua_State *L = saver->L;
  const Encoder *encoder = saver->encoder;
  lua_createtable(L, encoder->step_count + 1, 0);
  for (int i = 1; i < encoder->step_count; i++) {
    const PathStep *step = &encoder->steps[i];
    if (step->key) lua_pushvalue(L, step->key);
    if (!step->key) lua_pushinteger(L, step->position);
    if (!lua_isstring(L, -1)) return;
    lua_rawseti(L, -2, i + 2);
  }
  add_home(saver, event);
}

bool is_lasting(Saver *saver, const Listener *listener) {
  if (!listener->is_founding || !is_founder(listener->object)) return false;
  const Object *owner = valid_object(listener->event->owner);
  if (owner && is_founder(owner)) return true;
  cell_push(saver->L, saver->vm, listener->event->cell);
  const MapEntry *id = map_find(&saver->ids, (uintptr_t)lua_topointer(saver->L, -1));
  bool is_named = vm_push_entry(saver->L, saver->vm, TABLE_REGISTERED_NAMES, -1) != LUA_TNIL;
  lua_pop(saver->L, 2);
  return is_named || (id && saver->items.items[id->number - 1].has_founder_home);
}

// ---- References ----

static bool write_reference(Saver *saver, uint32_t id) {
  write_special_start(saver->writer, "record");
  write_integer(saver->writer, id);
  write_special_end(saver->writer);
  return true;
}

static bool encode_object(Saver *saver, int index, const Class *cls) {
  Object *object = to_object(saver->L, saver->vm, index);
  if (!object || !object_is_valid(object)) {
    bool is_saved = !(traits_of(saver, cls) & TRAIT_TRANSIENT);
    return write_reference(saver, is_saved ? id_of_value(saver, RECORD_OBJECT, index) : 0);
  }
  if (object_belonging(saver->game, object) != BELONGS_ELSEWHERE)
    return write_reference(saver, id_of_object(saver, object));
  const char *name = push_object_name(saver->L, saver->vm, index);
  encode_refusal(saver->encoder,
                 lua_pushfstring(saver->L, "it is %s, of another game or world", name));
  return true;
}

// A counting timer's record has been written from the core's, which lacks the time that a restart
// would count. So the reference has that.
static bool encode_timer(Saver *saver, int index, const TimerHandle *handle) {
  const Timer *timer = ref_get(handle->timer);
  uint32_t id = timer ? known_id(saver, timer->callable) : 0;
  if (timer && timer->game != saver->game) {
    encode_refusal(saver->encoder, "it is a timer of another game");
    return true;
  }
  if (!id) return write_reference(saver, id_of_value(saver, RECORD_TIMER, index));
  write_special_start(saver->writer, "timer");
  write_list_start(saver->writer);
  write_integer(saver->writer, id);
  write_integer(saver->writer, handle->period);
  write_list_end(saver->writer);
  write_special_end(saver->writer);
  return true;
}

static bool encode_userdata(Saver *saver, int index) {
  lua_State *L = saver->L;
  const TimerValue *timer = to_handle(L, index, &TIMER);
  if (timer) return encode_timer(saver, index, &timer->handle);
  if (to_handle(L, index, &TASK))
    return write_reference(saver, id_of_value(saver, RECORD_TASK, index));
  if (to_handle(L, index, &WEAK))
    return write_reference(saver, id_of_value(saver, RECORD_WEAK, index));
  if (!is_event(L, index)) return false;
  uint32_t id = id_of_value(saver, RECORD_EVENT, index);
  if (saver->holder) note_home(saver, id);
  return write_reference(saver, id);
}

static bool encode_special(Encoder *encoder, int index) {
  Saver *saver = encoder->user;
  lua_State *L = saver->L;
  if (lua_isuserdata(L, index)) return encode_userdata(saver, index);
  const Class *cls = class_of_instance(L, saver->vm, index);
  if (cls) return encode_object(saver, index, cls);
  Class *value = to_class(L, saver->vm, index);
  uint32_t id = value ? id_of_class(saver, value) : id_of_method(saver, index);
  return id && write_reference(saver, id);
}

// As keys, those that have an id go by it.
static uint64_t rank_key(Encoder *encoder, int index) {
  const Saver *saver = encoder->user;
  const TimerValue *value = to_handle(saver->L, index, &TIMER);
  const Timer *timer = value ? ref_get(value->handle.timer) : NULL;
  if (timer) return known_id(saver, timer->callable);
  const MapEntry *id = map_find(&saver->ids, (uintptr_t)lua_topointer(saver->L, index));
  return id ? id->number : 0;
}

const Extension CHECKPOINT_VALUES = {encode_special, rank_key};
