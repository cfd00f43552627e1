// The second half of a load, in which the game changes. The old world ends first. Then everything
// is put in place with no script running, and last come the hooks.
#include "bindings/checkpoint/loader.h"
#include "bindings/model/registered.h"

// ---- What is left of the old game ----

static bool is_replaced(Loader *loader, const Listener *listener) {
  lua_State *L = loader->L;
  Belonging belonging = object_belonging(loader->game, listener->object);
  if (belonging == BELONGS_ELSEWHERE || load_spares(loader->game, listener->object)) return false;
  const Object *owner = valid_object(listener->event->owner);
  cell_push(L, loader->vm, listener->event->cell);
  bool stays = is_registered(L, loader->vm, -1) || (owner && is_founder(owner));
  stays |= lua_rawgetp(L, loader->kept_events, lua_topointer(L, -1)) != LUA_TNIL;
  lua_pop(L, 2);
  if (belonging == BELONGS_TO_NONE) return stays;
  return !stays || listener->is_transient || !listener->is_founding ||
         !is_founder(listener->object);
}

static void end_bindings(Loader *loader) {
  Engine *engine = &loader->vm->engine;
  POOL_EACH (Listener, listener, &engine->listeners) {
    if (is_replaced(loader, listener)) listener_end(engine, listener);
  }
}

// ---- The game's own state ----

static void set_timeline(Timeline *timeline, const Timeline *saved) {
  timeline->jumped = saved->now - timeline->now;
  timeline->world_began = timeline->now - (saved->now - saved->world_began);
  timeline->surplus = saved->surplus;
}

static void set_clock(Clock *clock, const Clock *saved) {
  set_timeline(&clock->game, &saved->game);
  set_timeline(&clock->real, &saved->real);
  clock->frames_jumped += saved->frame_count - clock->frame_count;
  clock->frame_count = saved->frame_count;
  clock->dilation = saved->dilation;
  clock->delta = saved->delta;
  clock->paused = saved->paused;
}

// Other games share the engine's counts, so with any of them alive those only go up.
static void set_name_counts(Loader *loader) {
  Engine *engine = &loader->vm->engine;
  Map *loose = &loader->name_counts[1];
  const Map *old = &engine->name_counts;
  bool is_shared = engine->games.next != engine->games.previous;
  for (size_t i = 0; is_shared && old->entries && i <= old->mask; i++) {
    if (!old->entries[i].key) continue;
    MapEntry *entry = map_add(loose, engine->memory, old->entries[i].key);
    if (!entry) raise_memory(loader->L);
    entry->number = LARGER(entry->number, old->entries[i].number);
  }
  swap_name_counts(loader, loader->name_counts);
}

static void set_game(Loader *loader) {
  lua_State *L = loader->L;
  Game *game = loader->game;
  const Saved *owed = saved_member(loader->header, "owed_frames");
  game->owed_frames = owed->type == SAVED_FLOAT ? owed->number : 0;
  game->seed = (uint64_t)saved_member(loader->header, "seed")->integer;
  set_clock(&game->clock, &loader->clock);
  set_name_counts(loader);
  uint32_t level = check_id(loader, saved_member(loader->header, "travel"), RECORD_CLASS);
  if (!level) return;
  Class *cls = push_saved_class(loader, level, true);
  bool has_fields = lua_rawgeti(L, loader->fields, level) != LUA_TNIL;
  game_open_level(&loader->vm->engine, game, cls, has_fields ? cell_hold(L, loader->vm, -1) : 0);
}

// ---- Objects ----

static void replace_fields(Loader *loader, uint32_t id, int instance) {
  lua_State *L = loader->L;
  if (lua_rawgeti(L, loader->fields, id) == LUA_TNIL) return;
  int fields = lua_gettop(L);
  const Class *cls = class_of_instance(L, loader->vm, instance);
  if (cls && cls->kind == KIND_MANAGER && push_member(L, loader->vm, cls, "config") != LUA_TNIL) {
    lua_pushliteral(L, "config");
    lua_rawget(L, instance);
    lua_setfield(L, fields, "config");
  }
  for (lua_pushnil(L); lua_next(L, instance); lua_rawset(L, instance)) {
    lua_copy(L, -2, -1);
    lua_pushnil(L);
  }
  copy_fields(L, fields, instance);
}

static void set_data(Loader *loader, uint32_t id, int instance) {
  lua_State *L = loader->L;
  if (lua_rawgeti(L, loader->data, id) == LUA_TNIL) return;
  int data = lua_gettop(L);
  const Object *object = to_object(L, loader->vm, instance);
  if (!object) vm_push_entry(L, loader->vm, TABLE_SNAPSHOTS, instance);
  void *to = object ? object->extra->data : lua_touserdata(L, -1);
  if (to) memcpy(to, lua_touserdata(L, data), lua_rawlen(L, data));
}

static Extra *check_extra(Loader *loader, Object *object) {
  Extra *extra = object_extra(&loader->vm->engine, object);
  if (!extra) raise_memory(loader->L);
  return extra;
}

static void set_manager(Loader *loader, const Record *record, Manager *manager) {
  Engine *engine = &loader->vm->engine;
  Object *owner = push_saved_object(
      loader, check_id(loader, saved_member(record->saved, "owner"), RECORD_OBJECT));
  if (record->state == RECORD_KEPT) {
    if (!owner || search_accepts_owner(engine, manager, owner)) manager->owner = ref_to(owner);
  } else if (read_flag(loader, record->saved, "listed")) {
    CALL_CORE(loader->L, loader->vm, manager_enlist(engine, loader->game, manager));
  }
}

// Its ticks stay off until every object has its turn.
static void set_object(Loader *loader, uint32_t id) {
  const Record *record = record_at(loader, id);
  Object *object = push_saved_object(loader, id);
  int instance = lua_gettop(loader->L);
  replace_fields(loader, id, instance);
  set_data(loader, id, instance);
  if (!object) return;
  const Saved *random = saved_member(record->saved, "random");
  if (random) check_extra(loader, object)->random_state = (uint64_t)random->integer;
  if (object->extra) object->extra->has_random_state = random;
  if (object->kind == KIND_MANAGER) set_manager(loader, record, (Manager *)object);
  lua_settop(loader->L, instance);
  if (object->kind != KIND_OBJECT && !class_has_hook(object->cls, ON_TICK))
    watch_for_tick(loader->L, loader->vm, object);
  if (object->kind != KIND_OBJECT && object->kind != KIND_GAME)
    ticks_set_enabled(&loader->vm->engine, object, false);
}

static void give_turn(Loader *loader, uint32_t id) {
  Object *object = push_saved_object(loader, id);
  if (!object || record_at(loader, id)->state == RECORD_SPARED || is_founder(object)) return;
  object->began = engine_serial(&loader->vm->engine);
  if (object->kind == KIND_MANAGER) manager_come_back(&loader->vm->engine, (Manager *)object);
}

static void set_ticks(Loader *loader, uint32_t id) {
  const Saved *saved = record_at(loader, id)->saved;
  Object *object = push_saved_object(loader, id);
  if (!object || object->kind == KIND_OBJECT || object->kind == KIND_GAME) return;
  ticks_set_enabled(&loader->vm->engine, object, !read_flag(loader, saved, "tick_off"));
  if (!object->extra) return;
  object->extra->tick_elapsed = read_count(loader, saved, "tick_elapsed", INT64_MAX);
  object->extra->tick_phase = read_count(loader, saved, "tick_phase", INT64_MAX);
}

static void each_object(Loader *loader, void (*visit)(Loader *, uint32_t)) {
  int top = lua_gettop(loader->L);
  for (uint32_t id = GAME_ID; id <= loader->records.count; id++, lua_settop(loader->L, top)) {
    if (takes_fields(record_at(loader, id))) visit(loader, id);
  }
}

// ---- Work ----

static void start_timer(Loader *loader, uint32_t id) {
  lua_State *L = loader->L;
  lua_rawgeti(L, loader->values, id);
  TimerHandle *handle = &((TimerValue *)lua_touserdata(L, -1))->handle;
  if (!handle->is_paused || !saved_member(record_at(loader, id)->saved, "left")) return;
  lua_getiuservalue(L, -1, 1);
  if (!timer_resume(&loader->vm->engine, handle, cell_hold(L, loader->vm, -1)))
    raise_failure(L, loader->vm);
}

static void start_work(Loader *loader) {
  lua_State *L = loader->L;
  int top = lua_gettop(L), object = top + 1, event = top + 2, callable = top + 3;
  for (uint32_t id = 1; id <= loader->records.count; id++, lua_settop(L, top)) {
    if (record_at(loader, id)->kind == RECORD_TIMER) start_timer(loader, id);
  }
  for (lua_Integer at = 0; at < loader->binding_items; lua_settop(L, top)) {
    for (int i = 0; i < BINDING_SIZE; i++) lua_rawgeti(L, loader->bindings, ++at);
    const Object *listener = to_object(L, loader->vm, object);
    if (!listener || !object_is_live(listener) ||
        ((EventHandle *)lua_touserdata(L, event))->is_destroyed)
      continue;
    bind_listener(L, loader->vm, event, object, callable, listener_key(L, callable),
                  (uint64_t)lua_tointeger(L, callable + 1));
  }
}

void put_in_place(Loader *loader) {
  lua_State *L = loader->L;
  int top = lua_gettop(L);
  end_bindings(loader);
  set_game(loader);
  each_object(loader, set_object);
  const Saved *turns = check_id_list(loader, "turns");
  SAVED_EACH_ITEM(item, turns) {
    give_turn(loader, (uint32_t)item->integer);
    lua_settop(L, top);
  }
  each_object(loader, set_ticks);
  start_work(loader);
}

// ---- Hooks ----

static void list_for_hook(Loader *loader, void *object, uint64_t rank) {
  if (!ARRAY_PUSH(loader->vm->engine.memory, &loader->made, ((Ref){object, rank})))
    raise_memory(loader->L);
}

void list_loaded(Loader *loader) {
  World *level = loader->arrival.level;
  RefList *list = &loader->made;
  list->count = 0;
  POOL_EACH (Object, object, &loader->vm->engine.objects[KIND_MANAGER]) {
    if (object_is_live(object) && object->began && is_game_manager(loader->game, object))
      list_for_hook(loader, object, object->began);
  }
  sort_by_age(list->items, list->count);
  list_for_hook(loader, loader->game, 0);
  LIST_EACH (link, &level->managers) list_for_hook(loader, CONTAINER_OF(link, Manager, turn), 0);
  list_for_hook(loader, level, 0);
  const Saved *ages = check_id_list(loader, "ages");
  SAVED_EACH_ITEM(item, ages) {
    Object *object = push_saved_object(loader, (uint32_t)item->integer);
    lua_pop(loader->L, 1);
    if (!object || object == &level->object) continue;
    if (object->kind == KIND_MANAGER &&
        (((Manager *)object)->is_listed || is_game_manager(loader->game, object)))
      continue;
    list_for_hook(loader, object, 0);
  }
  for (size_t i = 0; i < list->count; i++) list->items[i] = ref_to(list->items[i].record);
}

static bool had_ended(const Loader *loader, const Class *cls) {
  const Saved *names = saved_member(loader->header, "ended_managers");
  for (const Saved *name = names ? names + 1 : NULL; name && name < saved_next(names);
       name = saved_next(name)) {
    if (name->type == SAVED_STRING && !strcmp(name->bytes, cls->name->text)) return true;
  }
  return false;
}

void run_load_hooks(Loader *loader) {
  Engine *engine = &loader->vm->engine;
  Game *game = loader->game;
  for (size_t i = 0; game_is_live(game) && i < game->roster.entries.count; i++) {
    const RosterEntry *entry = &game->roster.entries.items[i];
    if (entry->cls && entry->is_world_scoped && !valid_object(entry->manager) &&
        !had_ended(loader, entry->cls))
      managers_start_missing(engine, game, entry->cls);
  }
  for (size_t i = 0; i < loader->made.count && !engine->abandoning; i++) {
    Object *object = ref_get(loader->made.items[i]);
    if (!object || !object_is_live(object)) continue;
    object_hold(object);
    call_hook(engine, object, ON_LOADED, NULL);
    object_release(engine, object);
  }
}
