// Loading a checkpoint. The first half checks the file, makes the new objects beside the running
// game and runs each on_migrate, so an error there changes nothing. The second half can fail only
// if the system refuses memory, and then the game ends, since it would be half of each.
#include "bindings/checkpoint/loader.h"

enum { GAME = 1, SLOT_FILE, PATH };

void swap_name_counts(Loader *loader, Map *counts) {
  Map *live[] = {&loader->game->name_counts, &loader->vm->engine.name_counts};
  for (size_t i = 0; i < COUNT_OF(live); i++) {
    Map other = counts[i];
    counts[i] = *live[i];
    *live[i] = other;
  }
}

static void push_tables(lua_State *L, Loader *loader) {
  int *tables[] = {&loader->values,      &loader->fields,   &loader->data,    &loader->unsaved,
                   &loader->kept_events, &loader->bindings, &loader->warnings};
  luaL_checkstack(L, 4 * LUA_MINSTACK, NULL);
  for (size_t i = 0; i < COUNT_OF(tables); i++) {
    lua_newtable(L);
    *tables[i] = lua_gettop(L);
  }
  push_decoder(&loader->decoder);
}

// The new objects would take numbers, so the counts are set aside while they are made.
static void prepare(Loader *loader) {
  loader->header = saved_map(document_section(loader->document, CHECKPOINT_SECTION));
  if (!loader->header)
    raise_unloadable(&loader->decoder, "it is a save of another kind, and no checkpoint");
  read_records(loader);
  read_header(loader);
  swap_name_counts(loader, loader->counts_aside);
  loader->has_counts_aside = true;
  make_objects(loader);
  loader->has_counts_aside = false;
  swap_name_counts(loader, loader->counts_aside);
  make_events(loader);
  read_fields(loader);
  read_work(loader);
}

static void check_both_live(Loader *loader) {
  if (!game_is_live(loader->game) || !object_is_live(&loader->arrival.level->object))
    raise_unloadable(&loader->decoder, "the game has ended meanwhile");
}

// While everything is put in place, no finalizer runs and the memory limit does not hold. The old
// world is garbage by then, so the next collection makes up for it.
static void hold_still(Loader *loader, bool is_still) {
  Memory *memory = loader->vm->engine.memory;
  if (is_still == loader->is_still) return;
  loader->is_still = is_still;
  if (is_still) loader->limit = memory->limit;
  if (is_still) loader->was_collecting = lua_gc(loader->L, LUA_GCISRUNNING) == 1;
  memory->limit = is_still ? 0 : loader->limit;
  if (loader->was_collecting) lua_gc(loader->L, is_still ? LUA_GCSTOP : LUA_GCRESTART);
}

static int load(lua_State *L) {
  Loader *loader = lua_touserdata(L, 1);
  Engine *engine = &loader->vm->engine;
  push_tables(L, loader);
  prepare(loader);
  check_both_live(loader);
  loader->stage = LOAD_CHANGING;
  game_clear_for_load(engine, loader->game, &loader->arrival);
  check_both_live(loader);
  hold_still(loader, true);
  put_in_place(loader);
  list_loaded(loader);
  hold_still(loader, false);
  loader->stage = LOAD_DONE;
  for (lua_Integer i = 1; lua_rawgeti(L, loader->warnings, i) != LUA_TNIL; i++, lua_pop(L, 1))
    log_warn(engine, loader->game, NULL, "%s", lua_tostring(L, -1));
  run_load_hooks(loader);
  return 0;
}

static void clean_up(Loader *loader) {
  Engine *engine = &loader->vm->engine;
  hold_still(loader, false);
  if (loader->has_counts_aside) swap_name_counts(loader, loader->counts_aside);
  if (loader->stage == LOAD_CHANGING && game_is_live(loader->game)) {
    // Its ending hooks must not save what is half loaded.
    loader->game->has_started = false;
    object_destroy(engine, &loader->game->object);
  }
  for (size_t i = loader->made.count; loader->stage != LOAD_DONE && i--;) {
    Object *object = ref_get(loader->made.items[i]);
    if (object) object_discard(engine, object);
  }
  if (loader->arrival.level) object_release(engine, &loader->arrival.level->object);
  ARRAY_FREE(engine->memory, &loader->made);
  ARRAY_FREE(engine->memory, &loader->records);
  for (int i = 0; i < 2; i++) {
    map_free(&loader->name_counts[i], engine->memory);
    map_free(&loader->counts_aside[i], engine->memory);
  }
}

// For use_slot. A transient manager that waits on the old world is told once the load is over.
static int load_file(lua_State *L) {
  Vm *vm = vm_of(L);
  Engine *engine = &vm->engine;
  push_function(L, vm, "load_checkpoint", load, 0);
  Loader loader = {
      .decoder = {L, vm, lua_tostring(L, PATH), .decode_special = decode_record, .user = &loader},
      .L = L,
      .vm = vm,
      .game = (Game *)check_object(L, vm, GAME, KIND_GAME),
      .document = &((SlotFile *)lua_touserdata(L, SLOT_FILE))->document};
  loader.decoder.game = ref_to(loader.game);
  lua_pushlightuserdata(L, &loader);
  lua_State *previous = vm_enter(L, vm);
  object_hold(&loader.game->object);
  engine->holds_stranded++;
  int status = lua_pcall(L, 1, 0, 0);
  clean_up(&loader);
  engine->holds_stranded--;
  engine->has_queued_tasks = true;
  tasks_settle(engine);
  object_release(engine, &loader.game->object);
  vm_leave(L, vm, previous, true);
  return status == LUA_OK ? 0 : lua_error(L);
}

int load_checkpoint_now(lua_State *L) {
  Vm *vm = vm_of(L);
  Storage *storage = push_storage(L, vm, (Game *)check_object(L, vm, GAME, KIND_GAME));
  lua_pushboolean(L, use_slot(L, vm, &storage->saves, lua_tostring(L, 2), load_file));
  return 1;
}
