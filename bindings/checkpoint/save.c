// Writing a checkpoint. First the roots get their ids: the game, its managers, its world with all
// that is in it, its timers, and the registered events that it listens to. Then each record is
// written in its turn, which may add more. What cannot be saved is only noted, so that the refusal
// can list every cause.
#include "bindings/checkpoint/saver.h"
#include "bindings/model/order.h"
#include "bindings/model/registered.h"

enum { GAME = 1, SLOT, STORAGE, REFUSALS };

static void release_saver(Owner *owner) {
  Saver *saver = (Saver *)owner;
  Memory *memory = saver->name.memory;
  ARRAY_FREE(memory, &saver->items);
  ARRAY_FREE(memory, &saver->refs);
  ARRAY_FREE(memory, &saver->cell_ids);
  map_free(&saver->ids, memory);
  map_free(&saver->traits, memory);
  map_free(&saver->namesakes, memory);
  text_free(&saver->name);
}

static Saver *push_saver(lua_State *L, Vm *vm, Game *game) {
  luaL_checkstack(L, 4 * LUA_MINSTACK, NULL);
  Saver *saver = push_owner(L, vm, sizeof *saver, 0, release_saver);
  lua_toclose(L, -1);
  saver->name.memory = vm->engine.memory;
  saver->L = L;
  saver->vm = vm;
  saver->game = game;
  saver->methods = lua_gettop(L) + 1;
  saver->values = saver->methods + 1;
  saver->unsaved = saver->methods + 2;
  saver->homes = saver->methods + 3;
  lua_pushnil(L);
  for (int i = 0; i < 4; i++) lua_newtable(L);
  saver->encoder = push_encoder(L, vm);
  saver->encoder->extension = &CHECKPOINT_VALUES;
  saver->encoder->user = saver;
  saver->encoder->refusals = REFUSALS;
  saver->writer = &saver->encoder->writer;
  size_t cells = (size_t)vm->last_cell + 1;
  if (!ARRAY_RESERVE(vm->engine.memory, &saver->cell_ids, cells)) raise_memory(L);
  memset(saver->cell_ids.items, 0, cells * sizeof(uint32_t));
  LIST_EACH (link, &vm->engine.classes) {
    const Name *name = CONTAINER_OF(link, Class, link)->name;
    MapEntry *count = map_add(&saver->namesakes, vm->engine.memory, (uintptr_t)name);
    if (!count) raise_memory(L);
    count->number++;
  }
  return saver;
}

// ---- The roots ----

static void number_gathered(Saver *saver, RecordKind kind) {
  sort_by_age(saver->refs.items, saver->refs.count);
  for (size_t i = 0; i < saver->refs.count; i++) {
    void *record = saver->refs.items[i].record;
    if (kind == RECORD_OBJECT) id_of_object(saver, record);
    if (kind == RECORD_TIMER) id_of_timer(saver, record);
  }
  saver->refs.count = 0;
}

static void number_managers(Saver *saver, bool of_game) {
  POOL_EACH (Object, object, &saver->vm->engine.objects[KIND_MANAGER]) {
    const Manager *manager = (Manager *)object;
    bool has_come = manager->stage != MANAGER_FAILED && (manager->ran_init || manager->is_listed);
    if (!object_is_live(object) || !has_come || is_game_manager(saver->game, object) != of_game)
      continue;
    if (object_belonging(saver->game, object) == BELONGS_TO_GAME)
      gather(saver, object, object->began);
  }
  number_gathered(saver, RECORD_OBJECT);
}

static void number_world(Saver *saver, World *world) {
  if (is_transient(saver, &world->object) || is_transient(saver, &saver->game->object))
    raise_error(saver->L, "a game or a level cannot be transient as a whole; list its fields");
  id_of_object(saver, &world->object);
  number_managers(saver, false);
  LIST_EACH (link, &world->actors) {
    Object *actor = CONTAINER_OF(link, Object, sibling);
    if (!id_of_object(saver, actor) || !actor->extra) continue;
    LIST_EACH (part, &actor->extra->components)
      id_of_object(saver, CONTAINER_OF(part, Object, sibling));
  }
}

// Their ids keep the order in which those with one deadline fire.
static void number_timers(Saver *saver) {
  POOL_EACH (Timer, timer, &saver->vm->engine.timers) {
    const Object *owner = timer->work.owner;
    if (timer->game != saver->game || timer->is_transient || is_transient(saver, owner)) continue;
    if (object_belonging(saver->game, owner) != BELONGS_ELSEWHERE) {
      gather(saver, timer, timer->alarm.order);
    } else {
      refuse(saver, "a %s of another game or world has a timer in this game",
             owner->cls->name->text);
    }
  }
  number_gathered(saver, RECORD_TIMER);
}

static bool has_listener_here(Saver *saver, const Event *event) {
  for (size_t i = 0; i < event->entries.count; i++) {
    const EventEntry *entry = &event->entries.items[i];
    if (entry->object && object_belonging(saver->game, entry->object) != BELONGS_ELSEWHERE &&
        !entry->listener->is_transient && !is_lasting(saver, entry->listener)) {
      return true;
    }
  }
  return false;
}

static void number_registered_events(Saver *saver) {
  lua_State *L = saver->L;
  lua_newtable(L);
  int events = lua_gettop(L);
  vm_push(L, saver->vm, TABLE_REGISTERED);
  for (lua_pushnil(L); lua_next(L, events + 1); lua_settop(L, events + 2)) {
    const EventHandle *handle = to_handle(L, -1, &EVENT);
    if (!handle || !ref_get(handle->event) || !has_listener_here(saver, handle->event.record))
      continue;
    lua_pushboolean(L, true);
    lua_rawset(L, events);
  }
  push_ordered_keys(L, saver->vm, events);
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 1))
    id_of_value(saver, RECORD_EVENT, -1);
  lua_settop(L, events - 1);
}

// ---- The sections ----

static void write_number(Writer *writer, const char *key, double number) {
  write_key(writer, key);
  write_float(writer, number);
}

// What load_game_from_slot shows of it, as for a menu of saves.
static void write_summary(Saver *saver, const World *world) {
  Writer *writer = saver->writer;
  write_section(writer, "data");
  write_map_start(writer);
  write_flag(writer, "checkpoint", true);
  write_key(writer, "level");
  text_clear(&saver->name);
  object_add_name(&world->object, &saver->name);
  write_text(writer, text_string(&saver->name));
  write_number(writer, "seconds", to_seconds(timeline_shown(&saver->game->clock.game)));
  write_map_end(writer);
}

static void write_timeline(Writer *writer, const char *key, const Timeline *timeline) {
  write_key(writer, key);
  write_map_start(writer);
  write_member(writer, "now", timeline_shown(timeline));
  write_member(writer, "in_world", timeline->now - timeline->world_began);
  write_number(writer, "surplus", timeline->surplus);
  write_map_end(writer);
}

static void write_counts(Saver *saver, const char *key, const Map *counts) {
  for (size_t i = 0; counts->entries && i <= counts->mask; i++) {
    if (counts->entries[i].key) gather(saver, &counts->entries[i], counts->entries[i].key);
  }
  sort_by_age(saver->refs.items, saver->refs.count);
  write_key(saver->writer, key);
  write_map_start(saver->writer);
  for (size_t i = 0; i < saver->refs.count; i++) {
    const MapEntry *entry = saver->refs.items[i].record;
    write_integer_key(saver->writer, (int64_t)entry->key);
    write_integer(saver->writer, (int64_t)entry->number);
  }
  write_map_end(saver->writer);
  saver->refs.count = 0;
}

static void write_travel(Saver *saver, Travel travel) {
  if (!travel.level) return;
  write_member(saver->writer, "travel", id_of_class(saver, travel.level));
  if (!travel.fields) return;
  cell_push(saver->L, saver->vm, travel.fields);
  write_key(saver->writer, "travel_fields");
  encode_contents(saver->encoder, -1, "open_level's fields", 0);
  lua_pop(saver->L, 1);
}

// The world's managers that have been destroyed, which a load must not take for new ones.
static void write_ended_managers(Saver *saver) {
  const Roster *roster = &saver->game->roster;
  write_key(saver->writer, "ended_managers");
  write_list_start(saver->writer);
  for (size_t i = 0; i < roster->entries.count; i++) {
    const RosterEntry *entry = &roster->entries.items[i];
    if (entry->cls && entry->is_world_scoped && !valid_object(entry->manager))
      write_text(saver->writer, entry->cls->name->text);
  }
  write_list_end(saver->writer);
}

static void write_game(Saver *saver, World *world) {
  Writer *writer = saver->writer;
  const Game *game = saver->game;
  write_section(writer, CHECKPOINT_SECTION);
  write_map_start(writer);
  write_member(writer, "level", id_of_object(saver, &world->object));
  write_member(writer, "seed", (int64_t)game->seed);
  write_member(writer, "frame", (int64_t)game->clock.frame_count);
  write_timeline(writer, "game_time", &game->clock.game);
  write_timeline(writer, "real_time", &game->clock.real);
  write_number(writer, "dilation", game->clock.dilation);
  write_number(writer, "delta", game->clock.delta);
  write_number(writer, "owed_frames", game->owed_frames);
  write_flag(writer, "paused", game->clock.paused);
  write_counts(saver, "name_counts", &game->name_counts);
  write_counts(saver, "loose_name_counts", &saver->vm->engine.name_counts);
  write_ended_managers(saver);
  write_travel(saver, game->travel);
  write_map_end(writer);
}

// A table that nests deep is written among the records, since it may lead to more of them.
static void write_records(Saver *saver) {
  write_section(saver->writer, "records");
  write_list_start(saver->writer);
  for (uint32_t written = 0; !saver->writer->text.failed;) {
    if (written < saver->items.count) {
      write_record(saver, ++written);
    } else if (!encode_next_postponed(saver->encoder)) {
      break;
    }
  }
  write_list_end(saver->writer);
}

// The game's managers are older than the rest, and its start puts the founders in order.
static void write_order(Saver *saver, const char *section, bool by_age) {
  for (size_t i = 0; i < saver->items.count; i++) {
    Item *item = &saver->items.items[i];
    const Object *object = item->kind == RECORD_OBJECT ? item->record : NULL;
    if (by_age && item->kind == RECORD_OBJECT && !object) { // a destroyed one
      lua_rawgeti(saver->L, saver->values, (lua_Integer)i + 1);
      gather(saver, item, serial_of_instance(saver->L, saver->vm, -1));
      lua_pop(saver->L, 1);
    }
    if (!object || is_founder(object)) continue;
    bool is_left_out =
        is_game_manager(saver->game, object) && (by_age || is_transient(saver, object));
    if (!is_left_out && (by_age || object->began))
      gather(saver, item, by_age ? object->serial : object->began);
  }
  sort_by_age(saver->refs.items, saver->refs.count);
  write_section(saver->writer, section);
  saver->writer->is_one_line = true;
  write_list_start(saver->writer);
  for (size_t i = 0; i < saver->refs.count; i++)
    write_integer(saver->writer, (Item *)saver->refs.items[i].record - saver->items.items + 1);
  write_list_end(saver->writer);
  saver->writer->is_one_line = false;
  saver->refs.count = 0;
}

// A weak pointer keeps nothing, so what it points at is known only once all else has its id.
static void write_weak_targets(Saver *saver) {
  write_section(saver->writer, "weak_targets");
  write_map_start(saver->writer);
  for (size_t id = 1; id <= saver->items.count; id++) {
    if (saver->items.items[id - 1].kind != RECORD_WEAK) continue;
    lua_rawgeti(saver->L, saver->values, (lua_Integer)id);
    const Object *object = valid_object(((const Weak *)lua_touserdata(saver->L, -1))->object);
    uint32_t target = object ? known_id(saver, object->cell) : 0;
    lua_pop(saver->L, 1);
    if (target) write_integer_key(saver->writer, (int64_t)id);
    if (target) write_integer(saver->writer, target);
  }
  write_map_end(saver->writer);
}

static void write_homes(Saver *saver) {
  lua_pushvalue(saver->L, saver->homes + 1);
  append_all(saver->L, saver->homes);
  write_section(saver->writer, "homes");
  saver->writer->is_one_line = true;
  encode_contents(saver->encoder, saver->homes, "", 0);
  saver->writer->is_one_line = false;
}

// Gives what the node does, or nothing if there are refusals.
static int try_to_save(lua_State *L) {
  Vm *vm = vm_of(L);
  Game *game = (Game *)check_object(L, vm, GAME, KIND_GAME);
  World *world = game_world(game);
  if (!world) raise_error(L, "the game has no world");
  Saver *saver = push_saver(L, vm, game);
  id_of_object(saver, &game->object);
  number_managers(saver, true);
  number_world(saver, world);
  number_timers(saver);
  number_registered_events(saver);
  check_waits(saver);
  write_summary(saver, world);
  write_game(saver, world);
  write_records(saver);
  if (!saver->writer->text.failed) check_bindings(saver);
  if (lua_rawlen(L, REFUSALS)) return 0;
  write_order(saver, "ages", true);
  write_order(saver, "turns", false);
  write_weak_targets(saver);
  write_homes(saver);
  Text error = {.memory = vm->engine.memory};
  Slots *slots = &((Storage *)lua_touserdata(L, STORAGE))->saves;
  if (!slots_write(slots, lua_tostring(L, SLOT), saver->writer, (Merging){0}, &error)) {
    push_text(L, &error);
    lua_error(L);
  }
  return 0;
}

// Says whether nothing was refused.
static bool save_with_no_finalizer(lua_State *L, Vm *vm) {
  lua_settop(L, STORAGE);
  lua_newtable(L);
  push_function(L, vm, "save_checkpoint", try_to_save, 0);
  for (int i = GAME; i <= REFUSALS; i++) lua_pushvalue(L, i);
  bool was_running = lua_gc(L, LUA_GCISRUNNING) == 1;
  if (was_running) lua_gc(L, LUA_GCSTOP);
  int status = lua_pcall(L, REFUSALS, 0, 0);
  if (was_running) lua_gc(L, LUA_GCRESTART);
  if (status != LUA_OK) lua_error(L);
  return !lua_rawlen(L, REFUSALS);
}

// Garbage can be a cause, such as an event that nothing holds or an old class with a live one's
// name. So no save is refused before a collection.
int save_checkpoint_now(lua_State *L) {
  Vm *vm = vm_of(L);
  push_storage(L, vm, (Game *)check_object(L, vm, GAME, KIND_GAME));
  bool is_saved = save_with_no_finalizer(L, vm);
  for (int i = 0; !is_saved && i < 2; i++) {
    vm_expect_collections(L, vm);
    lua_gc(L, LUA_GCCOLLECT);
  }
  if (is_saved || save_with_no_finalizer(L, vm)) {
    lua_pushboolean(L, true);
    return 1;
  }
  lua_pushfstring(L, "cannot save the checkpoint %s:\n%s", lua_tostring(L, SLOT),
                  push_lines(L, REFUSALS));
  return lua_error(L);
}
