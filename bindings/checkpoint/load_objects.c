// Giving each object's record its value. The game and the managers that it has already
// are kept. Every other object is made now, in a level that stands beside the running one, and no
// hook knows of it yet.
#include "bindings/checkpoint/loader.h"
#include "bindings/persist/settings.h"

static uint32_t read_object_id(Loader *loader, const Record *record, const char *key) {
  return check_id(loader, saved_member(record->saved, key), RECORD_OBJECT);
}

static const char *read_name(Loader *loader, const Record *record) {
  const Saved *name = saved_member(record->saved, "name");
  return name ? check_saved_text(loader, name) : NULL;
}

static uint64_t read_number(Loader *loader, const Record *record) {
  return (uint64_t)read_count(loader, record->saved, "number", INT64_MAX >> 3);
}

static Class *push_class_of(Loader *loader, const Record *record, bool required) {
  return push_saved_class(loader, check_id(loader, record->first, RECORD_CLASS), required);
}

// ---- Making ----

// The instance on top of the stack becomes a destroyed object, and the youngest so far.
static void mark_destroyed(Loader *loader, const Record *record) {
  Vm *vm = loader->vm;
  uint64_t number = read_number(loader, record);
  const void *address = lua_topointer(loader->L, -1);
  MapEntry *identity = map_add(&vm->identities, vm->engine.memory, (uintptr_t)address);
  if (!identity) raise_memory(loader->L);
  identity->number = make_dead_mark(vm, address, number, engine_serial(&vm->engine));
}

static void make_destroyed(Loader *loader, uint32_t id) {
  const Record *record = record_at(loader, id);
  const char *name = read_name(loader, record);
  push_instance(loader->L, loader->vm, push_class_of(loader, record, true), 0, name, NULL);
  mark_destroyed(loader, record);
  set_value(loader, id, RECORD_MADE);
}

static bool fits_its_place(Loader *loader, uint32_t id, Class *cls, const Object *outer) {
  const Object *level = loader->arrival.level ? &loader->arrival.level->object : NULL;
  if ((id == loader->level) != (cls->kind == KIND_WORLD) || cls->kind == KIND_GAME) return false;
  if (read_flag(loader, record_at(loader, id)->saved, "listed")) {
    if (cls->kind != KIND_MANAGER || !outer) return false;
    return outer == (cls->is_world_scoped ? level : &loader->game->object);
  }
  if (cls->kind == KIND_COMPONENT) return outer && outer->kind == KIND_ACTOR;
  return cls->kind == KIND_ACTOR ? outer && outer == level : cls->kind != KIND_WORLD || !outer;
}

static void place_level(Loader *loader, World *level, const Record *record) {
  if (!game_is_live(loader->game))
    raise_unloadable(&loader->decoder, "the game has ended meanwhile");
  level->visit = (uint64_t)read_count(loader, record->saved, "visit", INT64_MAX);
  level->type = loader->game->context->type;
  level->has_initialized = level->has_begun = true;
  world_join_game(level, loader->game);
  object_hold(&level->object);
  loader->arrival.level = level;
}

static void prepare(Loader *loader, Class *cls) {
  if (cls->kind == KIND_MANAGER && !class_read_dependencies(&loader->vm->engine, cls))
    raise_failure(loader->L, loader->vm);
}

static void make_object(Loader *loader, uint32_t id, Class *cls) {
  lua_State *L = loader->L;
  Vm *vm = loader->vm;
  const Record *record = record_at(loader, id);
  const char *name = read_name(loader, record);
  uint64_t number = read_number(loader, record);
  uint32_t outer_id = read_object_id(loader, record, "outer");
  if (!fits_its_place(loader, id, cls, push_saved_object(loader, outer_id))) {
    raise_unloadable(&loader->decoder,
                     "the class %s has changed its kind or its scope, or the file is damaged",
                     cls->name->text);
  }
  int outer = lua_gettop(L);
  if (!ARRAY_RESERVE(vm->engine.memory, &loader->made, loader->made.count + 1)) raise_memory(L);
  Object *object = NULL;
  if (cls->kind <= KIND_MANAGER && !read_flag(loader, record->saved, "listed")) {
    object = push_new_object(L, vm, cls, outer_id ? outer : 0, name, true);
  } else {
    push_instance(L, vm, cls, 0, name, loader->game);
    object = adopt_instance(L, vm, cls, outer_id ? check_object(L, vm, outer, KIND_OBJECT) : NULL,
                            name, false);
  }
  loader->made.items[loader->made.count++] = ref_to(object);
  if (!name) object->number = number;
  object->flags |= OBJECT_CREATED;
  set_value(loader, id, RECORD_MADE);
  if (id == loader->level) place_level(loader, (World *)object, record);
}

// ---- The game's managers ----

static bool has_name_of(Loader *loader, const Record *record, const Object *object) {
  const char *name = read_name(loader, record);
  if (!(object->flags & OBJECT_NAMED))
    return !name && object->number == read_number(loader, record);
  return name && !strcmp(name, object->name);
}

// A listed manager is known by its class alone, and one that was made by hand by its name too.
static lua_Integer name_key(bool is_listed, const char *name, uint64_t number) {
  return is_listed ? -1 : (lua_Integer)(name ? hash_bytes(name, strlen(name)) : number);
}

// Files the game's managers by class and name_key, in the table on top of the stack, and gives
// each the part that it has unless the save holds it.
static void list_game_managers(Loader *loader) {
  lua_State *L = loader->L;
  int lists = lua_gettop(L);
  POOL_EACH (Object, object, &loader->vm->engine.objects[KIND_MANAGER]) {
    Manager *manager = (Manager *)object;
    if (!object_is_live(object) || !is_game_manager(loader->game, object)) continue;
    Ref ref = ref_to(object);
    push_object(L, loader->vm, object);
    bool may_end = !lua_isnil(L, -1) && !manager->is_listed && !manager->is_founder &&
                   !is_transient_class(L, loader->vm, object->cls);
    if (!lua_isnil(L, -1) && ref_get(ref)) {
      manager->in_load = may_end ? IN_LOAD_ENDED : IN_LOAD_SPARED;
      push_subtable(L, lists, (lua_Integer)object->cls->serial);
      push_subtable(L, lists + 2,
                    name_key(manager->is_listed, object->flags & OBJECT_NAMED ? object->name : NULL,
                             object->number));
      lua_pushvalue(L, lists + 1);
      append(L, lists + 3);
    }
    lua_settop(L, lists);
  }
}

// Pushes the manager that the game has for that record, or gives NULL.
static Manager *push_counterpart(Loader *loader, const Record *record, const Class *cls,
                                 int lists) {
  lua_State *L = loader->L;
  bool is_listed = read_flag(loader, record->saved, "listed");
  const char *name = read_name(loader, record);
  lua_Integer key = name_key(is_listed, name, read_number(loader, record));
  if (lua_rawgeti(L, lists, (lua_Integer)cls->serial) == LUA_TNIL ||
      lua_rawgeti(L, -1, key) == LUA_TNIL) {
    return NULL;
  }
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    Manager *manager = (Manager *)to_object(L, loader->vm, -1);
    if (manager && manager->in_load != IN_LOAD_KEPT && manager->stage == MANAGER_READY &&
        (is_listed || has_name_of(loader, record, &manager->object))) {
      return manager;
    }
  }
  return NULL;
}

static void drop_manager(Loader *loader, uint32_t id, const char *why) {
  Record *record = record_at(loader, id);
  record->state = RECORD_DROPPED;
  if (!why || loader->game->roster.is_narrowed) return;
  const Saved *name = record_at(loader, (uint32_t)record->first->integer)->first;
  lua_pushfstring(loader->L, "%s holds the manager %s, %s, so it is not loaded",
                  loader->decoder.source, name->bytes, why);
  append(loader->L, loader->warnings);
}

// One that the game's start made, and no longer makes, has been taken out of the game.
static void find_game_manager(Loader *loader, uint32_t id, int lists) {
  const Record *record = record_at(loader, id);
  const Roster *roster = &loader->game->roster;
  Class *cls = push_class_of(loader, record, false);
  if (cls) prepare(loader, cls);
  bool is_transient = read_flag(loader, record->saved, "transient") ||
                      (cls && is_transient_class(loader->L, loader->vm, cls));
  Manager *manager = cls ? push_counterpart(loader, record, cls, lists) : NULL;
  bool is_listed = read_flag(loader, record->saved, "listed");
  if (manager) {
    manager->in_load = is_transient ? IN_LOAD_SPARED : IN_LOAD_KEPT;
    set_value(loader, id, is_transient ? RECORD_SPARED : RECORD_KEPT);
  } else if (!cls || is_transient) {
    drop_manager(loader, id, is_transient ? NULL : "whose class is gone");
  } else if (read_flag(loader, record->saved, "founder") ||
             (is_listed && roster_entry_of(roster, cls) < roster->entries.count)) {
    drop_manager(loader, id, "which the game lacks");
  } else {
    make_object(loader, id, cls);
  }
}

// ---- All of them ----

static bool is_left_out(Loader *loader, const Record *record, Class *cls) {
  const Roster *roster = &loader->game->roster;
  if (is_transient_class(loader->L, loader->vm, cls) && cls->kind != KIND_WORLD) return true;
  if (!read_flag(loader, record->saved, "listed")) return false;
  size_t place = roster_entry_of(roster, cls);
  return place < roster->entries.count ? roster->entries.items[place].cls != cls
                                       : roster->is_narrowed;
}

static void make_in_its_turn(Loader *loader, uint32_t id) {
  Record *record = record_at(loader, id);
  if (record->state == RECORD_MADE && read_flag(loader, record->saved, "destroyed")) {
    lua_rawgeti(loader->L, loader->values, id);
    mark_destroyed(loader, record); // again, to give it its age
    return;
  }
  uint32_t outer = read_object_id(loader, record, "outer");
  RecordState above = outer ? record_at(loader, outer)->state : RECORD_MADE;
  if (record->state != RECORD_UNREAD || above == RECORD_UNREAD)
    raise_damaged(loader, "the list of ages");
  Class *cls = above == RECORD_DROPPED || above == RECORD_SPARED
                   ? NULL
                   : push_class_of(loader, record, true);
  if (cls) prepare(loader, cls);
  if (!cls || is_left_out(loader, record, cls)) {
    record->state = RECORD_DROPPED;
  } else {
    make_object(loader, id, cls);
  }
}

static void finish_manager(Loader *loader, uint32_t id) {
  lua_State *L = loader->L;
  const Record *record = record_at(loader, id);
  Object *owner = push_saved_object(loader, read_object_id(loader, record, "owner"));
  Manager *manager = (Manager *)push_saved_object(loader, id);
  if (!manager || manager->object.kind != KIND_MANAGER || record->state != RECORD_MADE) return;
  if (owner && !search_accepts_owner(&loader->vm->engine, manager, owner))
    raise_damaged(loader, "a manager's owner");
  manager->owner = ref_to(owner);
  manager->game = ref_to(read_flag(loader, record->saved, "in_game") ? loader->game : NULL);
  if (read_flag(loader, record->saved, "listed")) {
    if (lua_rawgetp(L, loader->fields, manager->object.cls->name) != LUA_TNIL)
      raise_damaged(loader, "the list of managers");
    lua_pushboolean(L, true);
    lua_rawsetp(L, loader->fields, manager->object.cls->name);
  }
  CALL_CORE(L, loader->vm, settings_apply(&loader->vm->engine, manager));
}

void make_objects(Loader *loader) {
  lua_State *L = loader->L;
  push_object(L, loader->vm, &loader->game->object);
  set_value(loader, GAME_ID, RECORD_KEPT);
  lua_newtable(L);
  int lists = lua_gettop(L);
  list_game_managers(loader);
  loader->arrival.first = loader->vm->engine.last_serial + 1;
  for (uint32_t id = GAME_ID + 1; id <= loader->records.count; id++, lua_settop(L, lists)) {
    const Record *record = record_at(loader, id);
    if (record->kind != RECORD_OBJECT) continue;
    if (read_flag(loader, record->saved, "destroyed")) {
      make_destroyed(loader, id);
    } else if (read_flag(loader, record->saved, "of_game")) {
      find_game_manager(loader, id, lists);
    }
  }
  const Saved *ages = check_id_list(loader, "ages");
  SAVED_EACH_ITEM(item, ages) {
    make_in_its_turn(loader, (uint32_t)item->integer);
    lua_settop(L, lists);
  }
  loader->arrival.last = loader->vm->engine.last_serial;
  for (uint32_t id = GAME_ID; id <= loader->records.count; id++, lua_settop(L, lists)) {
    if (record_at(loader, id)->kind != RECORD_OBJECT) continue;
    if (record_at(loader, id)->state == RECORD_UNREAD) raise_damaged(loader, "the list of ages");
    finish_manager(loader, id);
  }
  if (!loader->arrival.level) raise_damaged(loader, "the level");
  lua_settop(L, lists - 1);
}
