// What every object can do: be made, named, asked for its world and destroyed.
#include "bindings/topics.h"

static int new_object(lua_State *L) {
  static const char *const MAKERS[KIND_COUNT] = {
      [KIND_WORLD] = "a world: use open_level, or wh.engine:create_world",
      [KIND_ACTOR] = "an actor: use spawn_actor",
      [KIND_COMPONENT] = "a component: use an actor's add_component"};
  Host *host = host_of(L);
  lua_settop(L, 3);
  Class *cls = check_class(L, host, 1, KIND_OBJECT);
  if (MAKERS[cls->kind]) raise_error(L, "%s is %s", cls->name->text, MAKERS[cls->kind]);
  const char *name = lua_isnil(L, 3) ? NULL : check_text(L, 3);
  create_instance(L, host, push_new_object(L, host, cls, lua_isnil(L, 2) ? 0 : 2, name, true));
  return 1;
}

static int get_name(lua_State *L) {
  Host *host = host_of(L);
  check_any_object(L, host, 1, KIND_OBJECT);
  push_object_name(L, host, 1);
  return 1;
}

static int get_path_name(lua_State *L) {
  Host *host = host_of(L);
  const Object *self = check_any_object(L, host, 1, KIND_OBJECT);
  if (!self) return get_name(L);
  Text path = {.memory = host->engine.memory};
  object_add_path(self, &path);
  push_text(L, &path);
  return 1;
}

static const Class *check_class_of_self(lua_State *L, Host *host) {
  const Class *cls = class_of_instance(L, host, 1);
  if (!cls) raise_self(L, "an object");
  return cls;
}

static int get_class(lua_State *L) {
  Host *host = host_of(L);
  push_class_part(L, host, check_class_of_self(L, host), CLASS_TABLE);
  return 1;
}

static int is_a(lua_State *L) {
  Host *host = host_of(L);
  const Class *cls = check_class_of_self(L, host);
  lua_pushboolean(L, class_is_a(cls, check_class(L, host, 2, KIND_OBJECT)));
  return 1;
}

static int get_outer(lua_State *L) {
  Host *host = host_of(L);
  const Object *self = check_any_object(L, host, 1, KIND_OBJECT);
  push_object(L, host, self ? self->outer : NULL);
  return 1;
}

int destroy_self(lua_State *L, Kind kind) {
  Host *host = host_of(L);
  Object *self = check_any_object(L, host, 1, kind);
  if (!self) return 0;
  lua_State *previous = host_enter(L, host);
  host_leave(L, host, previous, object_destroy(&host->engine, self));
  return 0;
}

static int destroy(lua_State *L) { return destroy_self(L, KIND_OBJECT); }

static int is_valid_method(lua_State *L) {
  const Object *self = check_any_object(L, host_of(L), 1, KIND_OBJECT);
  lua_pushboolean(L, self && object_is_valid(self));
  return 1;
}

static int is_valid(lua_State *L) {
  const Object *object = to_object(L, host_of(L), 1);
  lua_pushboolean(L, object && object_is_valid(object));
  return 1;
}

// ---- Finding the world ----

static int search_and_push(lua_State *L, bool asks_own_override) {
  Host *host = host_of(L);
  Object *self = check_any_object(L, host, 1, KIND_OBJECT);
  World *world = NULL;
  lua_State *previous = host_enter(L, host);
  bool searched =
      !self || (asks_own_override ? search_world(&host->engine, self, &world, NULL)
                                  : search_inherited_world(&host->engine, self, &world));
  Ref found = ref_to(world);
  host_leave(L, host, previous, searched);
  push_object(L, host, valid_object(found));
  return 1;
}

int inherited_get_world(lua_State *L) {
  const Object *self = quick_self(L, host_of(L));
  const World *world = self ? search_quickly(self) : NULL;
  if (UNLIKELY(!world)) return search_and_push(L, false);
  lua_rawgeti(L, CELLS_UPVALUE, world->object.cell);
  return 1;
}

static int follow_override(lua_State *L) { return search_and_push(L, true); }

static int explain_world(lua_State *L) {
  Host *host = host_of(L);
  Object *self = check_any_object(L, host, 1, KIND_OBJECT);
  if (!self) {
    lua_pushfstring(L, "%s is destroyed\nfound no world", push_object_name(L, host, 1));
    return 1;
  }
  Text steps = {.memory = host->engine.memory};
  World *world = NULL;
  lua_State *previous = host_enter(L, host);
  if (!search_world(&host->engine, self, &world, &steps)) {
    text_format(&steps, "the search failed: %s", text_string(&host->engine.failure));
  }
  bool has_errors = engine_leave(&host->engine);
  host->caller = previous;
  push_text(L, &steps);
  if (has_errors) host_raise(L, host, true);
  return 1;
}

static int get_game_instance(lua_State *L) {
  Host *host = host_of(L);
  Object *self = NULL;
  const Game *game = check_world(L, host, &self)->game;
  push_object(L, host, game ? &game->object : NULL);
  return 1;
}

// ---- Weak pointers ----

typedef struct Weak {
  const HandleType *type;
  Ref object;
} Weak;

static const HandleType WEAK = {"a weak pointer", sizeof(Weak), META_WEAK, 0};

static int make_weak(lua_State *L) {
  Host *host = host_of(L);
  if (!class_of_instance(L, host, 1)) raise_argument(L, 1, "an object");
  Ref object = ref_to(to_object(L, host, 1));
  ((Weak *)push_handle(L, host, &WEAK))->object = object;
  return 1;
}

static int weak_get(lua_State *L) {
  Host *host = open_host_of(L);
  push_object(L, host, valid_object(((Weak *)check_handle(L, 1, &WEAK))->object));
  return 1;
}

void open_objects(lua_State *L, Host *host) {
  static const luaL_Reg METHODS[] = {{"new", new_object},
                                     {"get_name", get_name},
                                     {"get_path_name", get_path_name},
                                     {"__tostring", get_path_name},
                                     {"get_class", get_class},
                                     {"is_a", is_a},
                                     {"get_outer", get_outer},
                                     {"destroy", destroy},
                                     {"is_valid", is_valid_method},
                                     {"get_world", inherited_get_world},
                                     {"explain_world", explain_world},
                                     {"get_game_instance", get_game_instance},
                                     {NULL, NULL}};
  add_methods(L, host, KIND_OBJECT, METHODS);
  set_functions(L, host,
                (const luaL_Reg[]){{"is_valid", is_valid}, {"weak", make_weak}, {NULL, NULL}});
  push_function(L, host, "get_world", follow_override, 0);
  host_shelve(L, host, FUNCTION_FOLLOW_OVERRIDE);
  push_handle_methods(L, host, &WEAK, "Weak", (const luaL_Reg[]){{"get", weak_get}, {NULL, NULL}});
  lua_pop(L, 1);
}
