// What a class declares about its saved fields, and who has them.
#include "bindings/persist/saved_fields.h"

#include "bindings/persist/class_names.h"

bool push_saved_fields(lua_State *L, Vm *vm, const Class *cls) {
  bool has_any = false;
  lua_newtable(L);
  for (int fields = lua_gettop(L); cls; cls = cls->parent, lua_settop(L, fields)) {
    if (!push_own_names(L, vm, cls, "saved")) continue;
    for (lua_Integer i = 1; lua_rawgeti(L, fields + 1, i) != LUA_TNIL; i++) {
      lua_pushboolean(L, has_any = true);
      lua_rawset(L, fields);
    }
  }
  return has_any;
}

// For a class whose instances save_managers does not reach. `what` names one.
static void check_nothing_saved(lua_State *L, Vm *vm, const Class *cls, const char *what) {
  int top = lua_gettop(L);
  if (push_member(L, vm, cls, "saved") != LUA_TNIL && push_saved_fields(L, vm, cls)) {
    raise_error(L,
                "%s%s declares `saved`, but save_managers stores only the game and its own "
                "managers, and this is %s; use save_checkpoint, which saves the whole game",
                push_class_location(L, cls), cls->name->text, what);
  }
  lua_settop(L, top);
}

static int check_made_by_hand(lua_State *L) {
  check_nothing_saved(L, vm_of(L), lua_touserdata(L, 1), "a manager made with `new`");
  return 0;
}

bool check_manager_is_savable(Engine *engine, Manager *manager) {
  return manager->is_listed ||
         vm_protect(engine_vm(engine), check_made_by_hand, manager->object.cls);
}

lua_Integer check_save_version(lua_State *L, Vm *vm, const Class *cls) {
  int type = push_member(L, vm, cls, "save_version");
  lua_Integer version = type == LUA_TNUMBER ? lua_tointeger(L, -1) : type == LUA_TNIL;
  if (version < 1) {
    raise_error(L, "%s%s.save_version must be a whole number from 1 up",
                push_class_location(L, cls), cls->name->text);
  }
  lua_pop(L, 1);
  return version;
}

lua_Integer check_versions(Decoder *decoder, int index, const Class *cls, lua_Integer stored) {
  Engine *engine = &decoder->vm->engine;
  const char *name = cls->name->text;
  lua_Integer own = check_save_version(decoder->L, decoder->vm, cls);
  if (stored < 1) raise_unloadable(decoder, "it is damaged: the version of %s is bad", name);
  if (stored > own) {
    raise_unloadable(decoder, "it holds %s at version %I, which is newer than its save_version, %I",
                     name, stored, own);
  }
  Object *object = to_object(decoder->L, decoder->vm, index);
  if (stored == own || !object) return 0;
  if (!class_has_hook(cls, ON_MIGRATE) &&
      !engine->runner->has_own_hook(engine, object, ON_MIGRATE)) {
    raise_unloadable(decoder,
                     "it holds %s at version %I, and %s has save_version %I but no on_migrate",
                     name, stored, name, own);
  }
  return stored;
}

static bool run_migration(Engine *engine, Object *object, lua_State *L) {
  return call_hook(engine, object, ON_MIGRATE, &(Arguments){.values = L, .count = 2}) !=
         OUTCOME_FAILED;
}

void migrate(lua_State *L, Vm *vm, int index, int data, lua_Integer from) {
  lua_pushvalue(L, data);
  lua_pushinteger(L, from);
  Object *object = to_object(L, vm, index);
  if (object && object_is_valid(object)) CALL_CORE(L, vm, run_migration(&vm->engine, object, L));
}

void push_savers(lua_State *L, Vm *vm, Game *game) {
  int savers = lua_gettop(L) + 1, managers = savers + 2;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushnil(L);
  push_object(L, vm, &game->object);
  push_managers(L, vm, game);
  lua_newtable(L);
  lua_replace(L, savers);
  for (lua_Integer i = 1; lua_rawgeti(L, managers, i) != LUA_TNIL; i++) {
    const Object *manager = to_object(L, vm, -1);
    if (manager && manager->outer && manager->outer->kind == KIND_GAME) {
      append(L, savers);
    } else if (manager) {
      check_nothing_saved(L, vm, manager->cls, "a world's manager");
    }
    lua_settop(L, managers);
  }
  lua_settop(L, savers + 1);
  append(L, savers);
}

bool has_had_its_turn(const Object *object) {
  if (object->kind == KIND_GAME) return ((const Game *)object)->ran_init;
  const Manager *manager = (const Manager *)object;
  return manager->ran_init && manager->stage != MANAGER_FAILED;
}

uint64_t *loads_seen_by(Object *object) {
  return object->kind == KIND_GAME ? &((Game *)object)->loads_seen
                                   : &((Manager *)object)->loads_seen;
}
