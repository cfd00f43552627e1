// Reading each object's fields. An object that the load has made gets its fields at once,
// since nothing can see it yet. For one that is kept, they wait in Loader.fields.
#include "bindings/checkpoint/loader.h"
#include "bindings/model/defaults.h"
#include "bindings/model/native.h"
#include "bindings/model/registered.h"
#include "bindings/persist/saved_fields.h"

enum { MAX_EVENT_DEPTH = 8 };

static const Record *class_record_of(Loader *loader, const Record *object) {
  uint32_t id = check_id(loader, object->first, RECORD_CLASS);
  if (!id) raise_damaged(loader, "a class");
  return record_at(loader, id);
}

static int push_unsaved(Loader *loader, const Class *cls) {
  lua_State *L = loader->L;
  if (lua_rawgetp(L, loader->unsaved, cls) == LUA_TNIL) {
    push_unsaved_fields(L, loader->vm, cls);
    lua_copy(L, -1, -2);
    lua_rawsetp(L, loader->unsaved, cls);
  }
  return lua_gettop(L);
}

// ---- Defaults ----

// Where fresh defaults have an event, the instance keeps the one that it has there now.
static void keep_events(Loader *loader, int fresh, int live, int depth) {
  lua_State *L = loader->L;
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  for (lua_pushnil(L); lua_next(L, fresh); lua_settop(L, top + 1)) {
    if (is_registered(L, loader->vm, top + 2)) continue;
    lua_pushvalue(L, top + 1);
    if (lua_istable(L, live)) lua_rawget(L, live);
    if (depth < MAX_EVENT_DEPTH && is_plain_table(L, loader->vm, top + 2) &&
        !lua_rawequal(L, -1, -2))
      keep_events(loader, top + 2, top + 3, depth + 1);
    if (!is_event(L, top + 2) || !is_event(L, top + 3)) continue;
    lua_pushvalue(L, top + 1);
    lua_pushvalue(L, top + 3);
    lua_rawset(L, fresh);
  }
}

// Pushes the table that the fields go into, which has the defaults.
static int push_target(Loader *loader, const Record *record, int instance, Class *cls) {
  lua_State *L = loader->L;
  if (record->state == RECORD_MADE) return instance;
  if (!script_class(cls)->is_prepared) class_prepare(L, loader->vm, cls, loader->game);
  lua_newtable(L);
  int fresh = lua_gettop(L);
  if (script_class(cls)->has_defaults) copy_defaults_for(L, loader->vm, cls, instance, fresh);
  keep_events(loader, fresh, instance, 0);
  return fresh;
}

// A default that the class had at the save, and the object lacked, was nil.
static void clear_nil_defaults(Loader *loader, const Record *record, int target, int data,
                               int unsaved) {
  lua_State *L = loader->L;
  const Saved *keys =
      find_typed(loader, class_record_of(loader, record)->saved, "defaults", SAVED_LIST);
  if (!keys) return;
  SAVED_EACH_ITEM(key, keys) {
    if (key->type < SAVED_INTEGER || key->type > SAVED_STRING)
      raise_damaged(loader, "a default's name");
    decode_value(&loader->decoder, key);
    if (has_key(L, target, -1) && !has_key(L, data, -1) && !has_key(L, unsaved, -1)) {
      lua_pushnil(L);
      lua_rawset(L, target);
    } else {
      lua_pop(L, 1);
    }
  }
}

// ---- One object ----

// The properties leave `target` for the instance's data, or for a copy of that if it is kept.
static void take_properties(Loader *loader, uint32_t id, int instance, int target,
                            const Class *cls) {
  lua_State *L = loader->L;
  Vm *vm = loader->vm;
  void *copy = memset(lua_newuserdatauv(L, cls->data_size, 0), 0, cls->data_size);
  lua_rawseti(L, loader->data, id);
  if (cls->initial_data) memcpy(copy, cls->initial_data, cls->initial_size);
  const Object *object = to_object(L, vm, instance);
  if (object) memcpy(copy, object->extra->data, cls->data_size);
  push_property_list(L, cls);
  int list = lua_gettop(L);
  for (lua_Integer i = 1; lua_rawgeti(L, list, i) != LUA_TNIL; i++, lua_settop(L, list)) {
    wh_property property = *(const wh_property *)lua_touserdata(L, -1);
    property.read_only = false;
    lua_pushstring(L, property.name);
    bool is_handle = property.type == WH_OBJECT || property.type == WH_EVENT;
    if (lua_rawget(L, target) == LUA_TNIL && !is_handle) continue;
    wh_value value = to_value(L, vm, list + 2);
    if (value.type == WH_EVENT || value.type == WH_OBJECT) tie(L, vm, instance, list + 2);
    if (!property_write(&vm->engine, &property, copy, value))
      raise_unloadable(&loader->decoder, "in %s, %s", cls->name->text,
                       text_string(&vm->engine.failure));
    lua_pushstring(L, property.name);
    lua_pushnil(L);
    lua_rawset(L, target);
  }
}

static void check_state(Loader *loader, const Record *record, const Class *cls) {
  const Saved *saved = record->saved;
  find_typed(loader, saved, "random", SAVED_INTEGER);
  read_count(loader, saved, "tick_elapsed", INT64_MAX >> 1);
  read_count(loader, saved, "tick_phase", INT64_MAX >> 1);
  read_flag(loader, saved, "tick_off");
  check_id(loader, saved_member(saved, "owner"), RECORD_OBJECT);
  bool has_actor_state = saved_member(saved, "tags") || saved_member(saved, "destroyed_event");
  if (has_actor_state && cls->kind != KIND_ACTOR) raise_damaged(loader, "an object's class");
}

static void give_actor_state(Loader *loader, const Record *record, int instance) {
  lua_State *L = loader->L;
  const Saved *tags = find_typed(loader, record->saved, "tags", SAVED_LIST);
  for (const Saved *tag = tags ? tags + 1 : NULL; tag && tag < saved_next(tags);
       tag = saved_next(tag)) {
    Object *actor = check_object(L, loader->vm, instance, KIND_ACTOR);
    if (!actor_add_tag(&loader->vm->engine, actor, check_saved_text(loader, tag))) raise_memory(L);
  }
  uint32_t event = check_id(loader, saved_member(record->saved, "destroyed_event"), RECORD_EVENT);
  if (!event) return;
  lua_rawgeti(L, loader->values, event);
  set_destroyed_event(L, loader->vm, instance, lua_gettop(L));
}

static void read_object(Loader *loader, uint32_t id) {
  lua_State *L = loader->L;
  const Record *record = record_at(loader, id);
  lua_rawgeti(L, loader->values, id);
  lua_rawgeti(L, loader->fields, id);
  int data = lua_gettop(L), instance = data - 1;
  Class *cls = class_of_instance(L, loader->vm, instance);
  if (!cls) raise_unloadable(&loader->decoder, "an object has lost its class meanwhile");
  check_state(loader, record, cls);
  int unsaved = push_unsaved(loader, cls);
  int target = push_target(loader, record, instance, cls);
  clear_nil_defaults(loader, record, target, data, unsaved);
  if (to_object(L, loader->vm, instance)) {
    const Saved *version =
        find_typed(loader, class_record_of(loader, record)->saved, "version", SAVED_INTEGER);
    lua_Integer from =
        check_versions(&loader->decoder, instance, cls, version ? version->integer : 0);
    if (from) migrate(L, loader->vm, instance, data, from);
  }
  for (lua_pushnil(L); lua_next(L, data); lua_pop(L, 1)) {
    if (has_key(L, unsaved, -2)) continue;
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, target);
  }
  if (cls->data_size) take_properties(loader, id, instance, target, cls);
  if (cls->kind == KIND_ACTOR) give_actor_state(loader, record, instance);
  if (target == instance) lua_pushnil(L);
  if (target != instance) lua_pushvalue(L, target);
  lua_rawseti(L, loader->fields, id);
}

static void aim_weak_pointers(Loader *loader) {
  const Saved *targets = saved_map(document_section(loader->document, "weak_targets"));
  if (!targets) raise_damaged(loader, "weak_targets");
  SAVED_EACH_KEY(key, targets) {
    push_record_value(loader, check_id(loader, key, RECORD_WEAK));
    Weak *weak = lua_touserdata(loader->L, -1);
    Object *target = push_saved_object(loader, check_id(loader, key + 1, RECORD_OBJECT));
    if (weak) weak->object = ref_to(target);
    lua_pop(loader->L, 2);
  }
}

// Every object's data is whole before the first on_migrate, since tables may be shared among them.
void read_fields(Loader *loader) {
  lua_State *L = loader->L;
  int top = lua_gettop(L);
  aim_weak_pointers(loader);
  for (uint32_t id = GAME_ID; id <= loader->records.count; id++) {
    const Record *record = record_at(loader, id);
    if (!takes_fields(record)) continue;
    const Saved *fields = saved_member(record->saved, "fields");
    lua_createtable(L, 0, fields && fields->type == SAVED_MAP ? fields->length : 0);
    if (fields || !read_flag(loader, record->saved, "destroyed"))
      decode_into(&loader->decoder, fields, -1);
    lua_rawseti(L, loader->fields, id);
  }
  decode_rest(&loader->decoder);
  for (uint32_t id = GAME_ID; id <= loader->records.count; id++, lua_settop(L, top)) {
    if (takes_fields(record_at(loader, id))) read_object(loader, id);
  }
}
