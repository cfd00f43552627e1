#include "bindings/model/games.h"

#include "bindings/model/instances.h"

#include <string.h>

const HandleType RECORD_BOX = {"a game's record", sizeof(RecordBox), META_RECORD, 0};

GameRecord *check_game_record(lua_State *L, Vm *vm) {
  check_any_object(L, vm, 1, KIND_GAME);
  const Game *game = (Game *)to_object(L, vm, 1);
  if (game) return game->record;
  vm_push_entry(L, vm, TABLE_RECORDS, 1);
  const RecordBox *box = to_handle(L, -1, &RECORD_BOX);
  lua_pop(L, 1);
  if (!box || !box->record) raise_error(L, "%s is destroyed", push_object_name(L, vm, 1));
  return box->record;
}

void push_game_parts(lua_State *L, Vm *vm, Game *game) {
  Cell *parts = &script_game(game)->parts;
  if (*parts) {
    cell_push(L, vm, *parts);
    return;
  }
  Ref ref = ref_to(game);
  lua_newtable(L);
  if (ref_get(ref) && !*parts) *parts = cell_hold(L, vm, -1);
}

Class *check_level(lua_State *L, Vm *vm, Game *game, int index, const char *what) {
  const char *name = game ? to_text(L, index) : NULL;
  Class *level = name ? levels_find(&vm->engine, &game->levels, name) : to_class(L, vm, index);
  if (name && !level) raise_failure(L, vm);
  if (!level || level->kind != KIND_WORLD) {
    raise_error(L, "%s must be a class that extends wh.World, or a level's name, not %s", what,
                push_description(L, vm, index));
  }
  return level;
}

static int read_start_level(lua_State *L) {
  Vm *vm = vm_of(L);
  Game *game = lua_touserdata(L, 1);
  push_object(L, vm, &game->object);
  if (lua_getfield(L, -1, "start_level") == LUA_TNIL || !game_is_live(game)) return 0;
  game_set_first_level(&vm->engine, game, check_level(L, vm, game, 3, "start_level"));
  return 0;
}

bool game_choose_first_level(Engine *engine, Game *game) {
  return vm_protect(engine_vm(engine), read_start_level, game);
}

void push_managers(lua_State *L, Vm *vm, Game *game) {
  Ref ref = ref_to(game);
  lua_createtable(L, (int)game->roster.entries.count, 0);
  if (!ref_get(ref)) return;
  if (!managers_list(&vm->engine, game, &vm->listed)) raise_failure(L, vm);
  fill_object_list(L, vm, vm->listed.items, vm->listed.count);
}

WorldType check_world_type(lua_State *L, int index) {
  const char *name = check_text(L, index);
  for (WorldType type = WORLD_NONE; type < WORLD_TYPE_COUNT; type++) {
    if (!strcmp(name, WORLD_TYPE_NAMES[type])) return type;
  }
  lua_pushstring(L, WORLD_TYPE_NAMES[0]);
  for (int type = 1; type < WORLD_TYPE_COUNT; type++) {
    lua_pushfstring(L, ", %s", WORLD_TYPE_NAMES[type]);
    lua_concat(L, 2);
  }
  raise_error(L, "unknown world type '%s' (the types are: %s)", name, lua_tostring(L, -1));
}
