// The API's backend for an engine with Lua. No Lua error may reach the embedder's C code, so each
// operation is a pair: a function that packs its arguments into a Request, and a do_ function that
// runs protected and may raise.
#include "bindings/embed/embed.h"

typedef struct Request {
  Object *object;
  Class *cls;
  Event *event;
  const char *name;
  const wh_class_spec *spec;
  const wh_method *nodes;
  Callable callable;
  const wh_value *values;
  size_t count;
  Cell cell;
} Request;

static bool run(Engine *engine, lua_CFunction operation, void *request) {
  return vm_protect(engine_vm(engine), operation, request);
}

static Request *request_of(lua_State *L) { return lua_touserdata(L, 1); }

// ---- Classes and games ----

static int do_extend(lua_State *L) {
  Request *request = request_of(L);
  request->cls = push_native_class(L, vm_of(L), request->cls, request->spec);
  return 0;
}

static Class *extend(Engine *engine, Class *parent, const wh_class_spec *spec) {
  Request request = {.cls = parent, .spec = spec};
  return run(engine, do_extend, &request) ? request.cls : NULL;
}

static int do_require(lua_State *L) {
  Request *request = request_of(L);
  lua_getglobal(L, "require");
  lua_pushstring(L, request->name);
  lua_call(L, 1, 1);
  if (!to_class(L, vm_of(L), -1)) raise_error(L, "the module %s returns no class", request->name);
  request->cls = to_value(L, vm_of(L), -1).cls;
  return 0;
}

wh_class *wh_require_class(wh_engine *engine, const char *module) {
  Request request = {.name = module};
  return embed_run(engine, do_require, &request) ? request.cls : NULL;
}

static int do_add_library(lua_State *L) {
  const Request *request = request_of(L);
  lua_newtable(L);
  for (const wh_method *node = request->nodes; node->name; node++) {
    push_callable(L, vm_of(L), node->name, (Callable){node->function, request->callable.user},
                  NULL);
    lua_setfield(L, 2, node->name);
  }
  declare_library(L, vm_of(L), request->name, 2);
  return 0;
}

static bool add_library(Engine *engine, const char *name, const wh_method *nodes, void *user) {
  return run(engine, do_add_library,
             &(Request){.name = name, .nodes = nodes, .callable.user = user});
}

static int do_set_save_dir(lua_State *L) {
  push_game_parts(L, vm_of(L), (Game *)request_of(L)->object);
  lua_pushstring(L, request_of(L)->name);
  if (!to_text(L, -1)) raise_error(L, "save_dir is empty");
  lua_rawseti(L, -2, GAME_SAVE_DIR);
  return 0;
}

static bool set_save_dir(Engine *engine, Game *game, const char *folder) {
  return run(engine, do_set_save_dir, &(Request){.object = &game->object, .name = folder});
}

// ---- Fields and methods, whose request is an Invocation ----

static void push_self(lua_State *L, const Object *object) {
  push_object(L, vm_of(L), object);
  if (lua_isnil(L, 2)) raise_error(L, "the object is destroyed");
}

static const Invocation *begin_invocation(lua_State *L) {
  const Invocation *invocation = lua_touserdata(L, 1);
  push_self(L, invocation->object);
  return invocation;
}

static int give_result(lua_State *L) {
  Vm *vm = vm_of(L);
  wh_value *result = ((const Invocation *)lua_touserdata(L, 1))->result;
  if (result) *result = to_value(L, vm, -1);
  if (result && !api_return(&vm->engine, result)) raise_failure(L, vm);
  return 0;
}

static int do_get(lua_State *L) {
  lua_getfield(L, 2, begin_invocation(L)->method);
  return give_result(L);
}

static bool get_field(Engine *engine, Object *object, const char *name, wh_value *value) {
  return run(engine, do_get, &(Invocation){NULL, object, name, .result = value});
}

static int do_set(lua_State *L) {
  const Invocation *invocation = begin_invocation(L);
  push_value(L, vm_of(L), *invocation->args);
  lua_setfield(L, 2, invocation->method);
  return 0;
}

static bool set_field(Engine *engine, Object *object, const char *name, wh_value value) {
  return run(engine, do_set, &(Invocation){NULL, object, name, .args = &value});
}

// Pushes self, the method, self again and the arguments.
static const Invocation *push_call(lua_State *L) {
  Vm *vm = vm_of(L);
  const Invocation *invocation = begin_invocation(L);
  if (invocation->cls) {
    push_class_part(L, vm, invocation->cls, CLASS_TABLE);
  } else {
    lua_pushvalue(L, 2);
  }
  if (lua_getfield(L, 3, invocation->method) != LUA_TFUNCTION && !is_callable(L, vm, -1)) {
    raise_error(L, "%s has no method '%s'", push_object_name(L, vm, 2), invocation->method);
  }
  lua_replace(L, 3);
  lua_pushvalue(L, 2);
  push_values(L, vm, invocation->args, invocation->count);
  return invocation;
}

static int do_invoke(lua_State *L) {
  lua_call(L, (int)push_call(L)->count + 1, 1);
  return give_result(L);
}

static int do_start_task(lua_State *L) {
  Vm *vm = vm_of(L);
  const Invocation *invocation = push_call(L);
  Arguments arguments = {.values = L, .count = (int)invocation->count + 2};
  if (!task_start(&vm->engine, invocation->object, &arguments, 0, &(Ref){0})) raise_failure(L, vm);
  return 0;
}

static bool invoke(Engine *engine, const Invocation *invocation) {
  return run(engine, do_invoke, (void *)invocation);
}

static bool start_task(Engine *engine, const Invocation *invocation) {
  return run(engine, do_start_task, (void *)invocation);
}

// ---- Cells ----

static int do_hold(lua_State *L) {
  Request *request = request_of(L);
  if (request->values) {
    push_value(L, vm_of(L), *request->values);
  } else {
    push_callable(L, vm_of(L), NULL, request->callable, NULL);
  }
  request->cell = cell_hold(L, vm_of(L), -1);
  return 0;
}

static bool hold(Engine *engine, Request request, Cell *cell) {
  bool is_held = run(engine, do_hold, &request);
  *cell = request.cell;
  return is_held;
}

static bool hold_callable(Engine *engine, Callable callable, Cell *cell) {
  return hold(engine, (Request){.callable = callable}, cell);
}

static bool hold_color(Engine *engine, wh_value color, Cell *cell) {
  return hold(engine, (Request){.values = &color}, cell);
}

static wh_value read_color(Engine *engine, Cell cell) {
  Vm *vm = engine_vm(engine);
  bool is_table = lua_rawgeti(vm->shelf, TABLE_CELLS, cell) == LUA_TTABLE;
  wh_value color = is_table ? (wh_value){.type = WH_OTHER} : to_value(vm->shelf, vm, -1);
  lua_pop(vm->shelf, 1);
  return color;
}

// ---- Events ----

static int do_new_event(lua_State *L) {
  Vm *vm = vm_of(L);
  push_self(L, request_of(L)->object);
  push_new_event(L, vm, 2);
  tie(L, vm, 2, 3);
  request_of(L)->event = check_event(L, vm, 3);
  return 0;
}

static Event *new_event(Engine *engine, Object *owner) {
  Request request = {.object = owner};
  return run(engine, do_new_event, &request) ? request.event : NULL;
}

// The event is pushed before anything is allocated, which keeps it from being collected.
static void push_event(lua_State *L, Event *event) {
  push_value(L, vm_of(L), wh_event_value(event_handle(event)));
  if (lua_isnil(L, -1)) raise_error(L, "the event is gone");
}

static int do_bind(lua_State *L) {
  const Request *request = request_of(L);
  push_self(L, request->object);
  push_event(L, request->event);
  push_callable(L, vm_of(L), NULL, request->callable, NULL);
  bind_listener(L, vm_of(L), 3, 2, 4, callable_key(request->callable), 0);
  return 0;
}

static bool bind(Engine *engine, Event *event, Object *object, Callable callable) {
  return run(engine, do_bind, &(Request){.object = object, .event = event, .callable = callable});
}

static int do_broadcast(lua_State *L) {
  Vm *vm = vm_of(L);
  const Request *request = request_of(L);
  push_event(L, request->event);
  push_values(L, vm, request->values, request->count);
  event_broadcast(&vm->engine, request->event,
                  &(Arguments){.values = L, .count = (int)request->count});
  return 0;
}

static bool broadcast(Engine *engine, Event *event, const wh_value *args, size_t count) {
  return run(engine, do_broadcast, &(Request){.event = event, .values = args, .count = count});
}

const Backend LUA_BACKEND = {extend,    add_library,   set_save_dir,  get_field,  set_field,
                             invoke,    start_task,    hold_callable, hold_color, read_color,
                             new_event, event_destroy, bind,          broadcast,  embed_close};
