// What every object can do: be made, named, asked for its world and destroyed.
#include "bindings/nodes/nodes.h"

static int new_object(lua_State *L) {
  static const char *const MAKERS[KIND_COUNT] = {
      [KIND_WORLD] = "a world: use open_level, or wh.engine:create_world",
      [KIND_ACTOR] = "an actor: use spawn_actor",
      [KIND_COMPONENT] = "a component: use an actor's add_component"};
  Vm *vm = vm_of(L);
  lua_settop(L, 3);
  Class *cls = check_class(L, vm, 1, KIND_OBJECT);
  if (MAKERS[cls->kind]) raise_error(L, "%s is %s", cls->name->text, MAKERS[cls->kind]);
  const char *name = lua_isnil(L, 3) ? NULL : check_text(L, 3);
  create_instance(L, vm, push_new_object(L, vm, cls, lua_isnil(L, 2) ? 0 : 2, name, true));
  return 1;
}

static int get_name(lua_State *L) {
  Vm *vm = vm_of(L);
  check_any_object(L, vm, 1, KIND_OBJECT);
  push_object_name(L, vm, 1);
  return 1;
}

static int get_path_name(lua_State *L) {
  Vm *vm = vm_of(L);
  const Object *self = check_any_object(L, vm, 1, KIND_OBJECT);
  if (!self) return get_name(L);
  Text path = {.memory = vm->engine.memory};
  object_add_path(self, &path);
  push_text(L, &path);
  return 1;
}

static const Class *check_class_of_self(lua_State *L, Vm *vm) {
  const Class *cls = class_of_instance(L, vm, 1);
  if (!cls) raise_self(L, "an object");
  return cls;
}

static int get_class(lua_State *L) {
  Vm *vm = vm_of(L);
  push_class_part(L, vm, check_class_of_self(L, vm), CLASS_TABLE);
  return 1;
}

static int is_a(lua_State *L) {
  Vm *vm = vm_of(L);
  const Class *cls = check_class_of_self(L, vm);
  lua_pushboolean(L, class_is_a(cls, check_class(L, vm, 2, KIND_OBJECT)));
  return 1;
}

static int get_outer(lua_State *L) {
  Vm *vm = vm_of(L);
  const Object *self = check_any_object(L, vm, 1, KIND_OBJECT);
  push_object(L, vm, self ? self->outer : NULL);
  return 1;
}

int destroy_self(lua_State *L, Kind kind) {
  Vm *vm = vm_of(L);
  Object *self = check_any_object(L, vm, 1, kind);
  if (!self) return 0;
  CALL_CORE(L, vm, object_destroy(&vm->engine, self));
  return 0;
}

static int destroy(lua_State *L) { return destroy_self(L, KIND_OBJECT); }

static int is_valid_method(lua_State *L) {
  const Object *self = check_any_object(L, vm_of(L), 1, KIND_OBJECT);
  lua_pushboolean(L, self && object_is_valid(self));
  return 1;
}

static int is_valid(lua_State *L) {
  const Object *object = to_object(L, vm_of(L), 1);
  lua_pushboolean(L, object && object_is_valid(object));
  return 1;
}

// ---- Finding the world ----

static int follow_override(lua_State *L) { return push_found_world(L, true); }

static int explain_world(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *self = check_any_object(L, vm, 1, KIND_OBJECT);
  if (!self) {
    lua_pushfstring(L, "%s is destroyed\nfound no world", push_object_name(L, vm, 1));
    return 1;
  }
  Text steps = {.memory = vm->engine.memory};
  World *world = NULL;
  lua_State *previous = vm_enter(L, vm);
  if (!search_world(&vm->engine, self, &world, &steps)) {
    text_format(&steps, "the search failed: %s", text_string(&vm->engine.failure));
  }
  bool has_errors = engine_leave(&vm->engine);
  vm->caller = previous;
  push_text(L, &steps);
  if (has_errors) vm_raise(L, vm, true);
  return 1;
}

static int get_game_instance(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *self = NULL;
  const Game *game = check_world(L, vm, &self)->game;
  push_object(L, vm, game ? &game->object : NULL);
  return 1;
}

// ---- Weak pointers ----

const HandleType WEAK = {"a weak pointer", sizeof(Weak), META_WEAK, 0};

static int make_weak(lua_State *L) {
  Vm *vm = vm_of(L);
  if (!class_of_instance(L, vm, 1)) raise_argument(L, 1, "an object");
  Ref object = ref_to(to_object(L, vm, 1));
  ((Weak *)push_handle(L, vm, &WEAK))->object = object;
  return 1;
}

static int weak_get(lua_State *L) {
  Vm *vm = open_vm_of(L);
  push_object(L, vm, valid_object(((Weak *)check_handle(L, 1, &WEAK))->object));
  return 1;
}

void open_objects(lua_State *L, Vm *vm) {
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
  add_methods(L, vm, KIND_OBJECT, METHODS);
  set_functions(L, vm,
                (const luaL_Reg[]){{"is_valid", is_valid}, {"weak", make_weak}, {NULL, NULL}});
  push_function(L, vm, "get_world", follow_override, 0);
  vm_shelve(L, vm, FUNCTION_FOLLOW_OVERRIDE);
  push_handle_methods(L, vm, &WEAK, "Weak", (const luaL_Reg[]){{"get", weak_get}, {NULL, NULL}});
  lua_pop(L, 1);
}
