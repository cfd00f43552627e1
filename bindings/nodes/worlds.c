// wh.engine, world contexts, and the nodes for levels.
#include "bindings/nodes/nodes.h"

typedef struct ContextHandle {
  const HandleType *type;
  Ref context;
} ContextHandle;

static const HandleType CONTEXT = {"a world context", sizeof(ContextHandle), META_CONTEXT, 0};

// ---- Contexts ----

// A context is always the same value, made when a script first asks for it.
static void push_context(lua_State *L, Vm *vm, Context *context) {
  Ref ref = ref_to(context);
  if (context->cell) {
    cell_push(L, vm, context->cell);
    return;
  }
  ((ContextHandle *)push_handle(L, vm, &CONTEXT))->context = ref;
  if (ref_get(ref) && !context->cell) context->cell = cell_hold(L, vm, -1);
}

static Context *check_any_context(lua_State *L) {
  open_vm_of(L);
  return ref_get(((ContextHandle *)check_handle(L, 1, &CONTEXT))->context);
}

static Context *check_context(lua_State *L) {
  Context *context = check_any_context(L);
  if (!context) raise_error(L, "the world context is destroyed");
  return context;
}

static int context_type(lua_State *L) {
  lua_pushstring(L, WORLD_TYPE_NAMES[check_context(L)->type]);
  return 1;
}

static int context_world(lua_State *L) {
  const Context *context = check_any_context(L);
  push_object(L, vm_of(L), context && context->world ? &context->world->object : NULL);
  return 1;
}

static int context_game(lua_State *L) {
  const Context *context = check_any_context(L);
  push_object(L, vm_of(L), context && context->game ? &context->game->object : NULL);
  return 1;
}

static int set_current_world(lua_State *L) {
  Vm *vm = vm_of(L);
  Context *context = check_context(L);
  World *world = lua_isnoneornil(L, 2) ? NULL : (World *)check_object(L, vm, 2, KIND_WORLD);
  if (!context_set_world(&vm->engine, context, world)) raise_failure(L, vm);
  return 0;
}

static int destroy_context(lua_State *L) {
  Vm *vm = vm_of(L);
  Context *context = check_any_context(L);
  if (!context) return 0;
  CALL_CORE(L, vm, context_destroy(&vm->engine, context));
  return 0;
}

// ---- The engine ----

static Vm *check_engine(lua_State *L) {
  if (!lua_rawequal(L, 1, EXTRA_UPVALUE(1))) raise_self(L, "wh.engine");
  return open_vm_of(L);
}

// Making a context's value can run a finalizer that ends it, and the walk then starts over.
static int get_world_contexts(lua_State *L) {
  Vm *vm = check_engine(L);
  Link *head = &vm->engine.context_list;
  for (Link *link = head->next; link != head;) {
    Context *context = CONTAINER_OF(link, Context, link);
    Ref ref = ref_to(context);
    push_context(L, vm, context);
    lua_pop(L, 1);
    link = ref_get(ref) ? link->next : head->next;
  }
  lua_newtable(L);
  lua_Integer count = 0;
  LIST_EACH (link, head) {
    const Context *context = CONTAINER_OF(link, Context, link);
    if (!context->cell) continue;
    cell_push(L, vm, context->cell);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

static int create_world_context(lua_State *L) {
  Vm *vm = check_engine(L);
  Context *context = context_new(&vm->engine, check_world_type(L, 2));
  if (!context) raise_failure(L, vm);
  push_context(L, vm, context);
  return 1;
}

static int create_world(lua_State *L) {
  Vm *vm = check_engine(L);
  WorldType type = check_world_type(L, 2);
  const char *name = lua_isnoneornil(L, 3) ? NULL : check_text(L, 3);
  Class *cls = vm->engine.builtin[KIND_WORLD];
  push_instance(L, vm, cls, 0, name, NULL);
  World *world = (World *)adopt_instance(L, vm, cls, NULL, name, false);
  world->type = type;
  create_instance(L, vm, &world->object);
  return 1;
}

// ---- Worlds and levels ----

static int world_type(lua_State *L) {
  const World *world = (World *)check_object(L, vm_of(L), 1, KIND_WORLD);
  lua_pushstring(L, WORLD_TYPE_NAMES[world->type]);
  return 1;
}

// The fields are copied now, so that later changes to the table do not reach the level.
static int open_level(lua_State *L) {
  Vm *vm = vm_of(L);
  check_object(L, vm, 1, KIND_OBJECT);
  lua_settop(L, 3);
  bool has_fields = check_fields(L, 3);
  if (has_fields) {
    lua_newtable(L);
    copy_fields(L, 3, 4);
  }
  Object *self = NULL;
  Game *game = check_game(L, vm, &self);
  Class *level = check_level(L, vm, game, 2, "the level");
  game_open_level(&vm->engine, game, level, has_fields ? cell_hold(L, vm, 4) : 0);
  return 0;
}

static int get_current_level_name(lua_State *L) {
  Vm *vm = vm_of(L);
  Object *self = NULL;
  push_object(L, vm, &check_world(L, vm, &self)->object);
  push_object_name(L, vm, -1);
  return 1;
}

static void add_engine(lua_State *L, Vm *vm) {
  static const luaL_Reg METHODS[] = {{"get_world_contexts", get_world_contexts},
                                     {"create_world_context", create_world_context},
                                     {"create_world", create_world}};
  lua_createtable(L, 0, COUNT_OF(METHODS));
  for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
    lua_pushvalue(L, -1);
    push_function(L, vm, METHODS[i].name, METHODS[i].func, 1);
    lua_setfield(L, -2, METHODS[i].name);
  }
  lua_setfield(L, -2, "engine");
}

void open_worlds(lua_State *L, Vm *vm) {
  static const luaL_Reg NODES[] = {
      {"open_level", open_level}, {"get_current_level_name", get_current_level_name}, {NULL, NULL}};
  static const luaL_Reg CONTEXT_METHODS[] = {
      {"get_world_type", context_type},    {"get_world", context_world},
      {"get_game_instance", context_game}, {"set_current_world", set_current_world},
      {"destroy", destroy_context},        {NULL, NULL}};
  add_methods(L, vm, KIND_OBJECT, NODES);
  add_methods(L, vm, KIND_WORLD, (const luaL_Reg[]){{"get_world_type", world_type}, {NULL, NULL}});
  push_handle_methods(L, vm, &CONTEXT, "WorldContext", CONTEXT_METHODS);
  lua_pop(L, 1);
  add_engine(L, vm);
}
