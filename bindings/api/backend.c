// The API's backend for an engine with Lua. Each operation runs protected, on one Request.
#include "bindings/api/embed.h"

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
  wh_value *result;
  Cell cell;
} Request;

static bool run(Engine *engine, lua_CFunction operation, Request *request) {
  return host_protect(engine_host(engine), operation, request);
}

static Request *request_of(lua_State *L) { return lua_touserdata(L, 1); }

static int give_result(lua_State *L) {
  Host *host = host_of(L);
  wh_value *result = request_of(L)->result;
  if (!result) return 0;
  *result = to_value(L, host, -1);
  if (!api_return(&host->engine, result)) raise_failure(L, host);
  return 0;
}

// ---- Classes and games ----

static int do_extend(lua_State *L) {
  Request *request = request_of(L);
  request->cls = push_native_class(L, host_of(L), request->cls, request->spec);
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
  if (!to_class(L, host_of(L), -1)) raise_error(L, "the module %s returns no class", request->name);
  request->cls = to_value(L, host_of(L), -1).cls;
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
    push_callable(L, host_of(L), node->name, (Callable){node->function, request->callable.user},
                  NULL);
    lua_setfield(L, 2, node->name);
  }
  declare_library(L, host_of(L), request->name, 2);
  return 0;
}

static bool add_library(Engine *engine, const char *name, const wh_method *nodes, void *user) {
  return run(engine, do_add_library,
             &(Request){.name = name, .nodes = nodes, .callable.user = user});
}

static int do_set_save_dir(lua_State *L) {
  push_game_options(L, host_of(L), (Game *)request_of(L)->object);
  lua_pushstring(L, request_of(L)->name);
  if (!to_text(L, -1)) raise_error(L, "save_dir is empty");
  lua_setfield(L, -2, "save_dir");
  return 0;
}

static bool set_save_dir(Engine *engine, Game *game, const char *folder) {
  return run(engine, do_set_save_dir, &(Request){.object = &game->object, .name = folder});
}

static bool start(Engine *engine, Game *game) {
  return start_game(engine_host(engine), game, WORLD_GAME, NULL);
}

// ---- Fields and methods ----

static const Request *push_self(lua_State *L) {
  const Request *request = request_of(L);
  push_object(L, host_of(L), request->object);
  if (lua_isnil(L, 2)) raise_error(L, "the object is destroyed");
  return request;
}

static int do_get(lua_State *L) {
  lua_getfield(L, 2, push_self(L)->name);
  return give_result(L);
}

static bool get_field(Engine *engine, Object *object, const char *name, wh_value *value) {
  return run(engine, do_get, &(Request){.object = object, .name = name, .result = value});
}

static int do_set(lua_State *L) {
  const Request *request = push_self(L);
  push_value(L, host_of(L), *request->values);
  lua_setfield(L, 2, request->name);
  return 0;
}

static bool set_field(Engine *engine, Object *object, const char *name, wh_value value) {
  return run(engine, do_set, &(Request){.object = object, .name = name, .values = &value});
}

// Pushes self, the method, self again and the arguments.
static const Request *push_call(lua_State *L) {
  Host *host = host_of(L);
  const Request *request = push_self(L);
  if (request->cls) {
    push_class_part(L, host, request->cls, CLASS_TABLE);
  } else {
    lua_pushvalue(L, 2);
  }
  if (lua_getfield(L, 3, request->name) != LUA_TFUNCTION) {
    raise_error(L, "%s has no method '%s'", push_object_name(L, host, 2), request->name);
  }
  lua_replace(L, 3);
  lua_pushvalue(L, 2);
  push_values(L, host, request->values, request->count);
  return request;
}

static int do_invoke(lua_State *L) {
  lua_call(L, (int)push_call(L)->count + 1, 1);
  return give_result(L);
}

static int do_start_task(lua_State *L) {
  Host *host = host_of(L);
  const Request *request = push_call(L);
  Arguments arguments = {.values = L, .count = (int)request->count + 2};
  if (!task_start(&host->engine, request->object, &arguments, &(Ref){0})) raise_failure(L, host);
  return 0;
}

static Request request_for(const Invocation *call) {
  return (Request){.object = call->object,
                   .cls = (Class *)call->cls,
                   .name = call->method,
                   .values = call->args,
                   .count = call->count,
                   .result = call->result};
}

static bool invoke(Engine *engine, const Invocation *call) {
  Request request = request_for(call);
  return run(engine, do_invoke, &request);
}

static bool start_task(Engine *engine, const Invocation *call) {
  Request request = request_for(call);
  return run(engine, do_start_task, &request);
}

// ---- Cells ----

static int do_hold(lua_State *L) {
  Request *request = request_of(L);
  if (request->values) {
    push_value(L, host_of(L), *request->values);
  } else {
    push_callable(L, host_of(L), NULL, request->callable, NULL);
  }
  request->cell = cell_hold(L, host_of(L), -1);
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
  Host *host = engine_host(engine);
  bool is_table = lua_rawgeti(host->shelf, TABLE_CELLS, cell) == LUA_TTABLE;
  wh_value color = is_table ? (wh_value){.type = WH_OTHER} : to_value(host->shelf, host, -1);
  lua_pop(host->shelf, 1);
  return color;
}

// ---- Events ----

static int do_new_event(lua_State *L) {
  Host *host = host_of(L);
  push_self(L);
  push_new_event(L, host);
  tie(L, host, 2, 3);
  request_of(L)->event = check_event(L, host, 3);
  return 0;
}

static Event *new_event(Engine *engine, Object *owner) {
  Request request = {.object = owner};
  return run(engine, do_new_event, &request) ? request.event : NULL;
}

// The event is pushed before anything is allocated, which keeps it from being collected.
static void push_event(lua_State *L, wh_value event) {
  push_value(L, host_of(L), event);
  if (lua_isnil(L, -1)) raise_error(L, "the event is gone");
}

static int do_bind(lua_State *L) {
  const Request *request = push_self(L);
  push_event(L, *request->values);
  push_callable(L, host_of(L), NULL, request->callable, NULL);
  bind_listener(L, host_of(L), 3, 2, 4, callable_key(request->callable));
  return 0;
}

static bool bind(Engine *engine, Event *event, Object *object, Callable callable) {
  wh_value value = wh_event_value(event_handle(event));
  return run(engine, do_bind, &(Request){.object = object, .values = &value, .callable = callable});
}

static int do_broadcast(lua_State *L) {
  Host *host = host_of(L);
  const Request *request = request_of(L);
  push_event(L, *request->result);
  push_values(L, host, request->values, request->count);
  event_broadcast(&host->engine, request->event,
                  &(Arguments){.values = L, .count = (int)request->count});
  return 0;
}

static bool broadcast(Engine *engine, Event *event, const wh_value *args, size_t count) {
  wh_value value = wh_event_value(event_handle(event));
  return run(engine, do_broadcast,
             &(Request){.event = event, .values = args, .count = count, .result = &value});
}

const Backend LUA_BACKEND = {extend,     add_library, set_save_dir, start,         get_field,
                             set_field,  invoke,      start_task,   hold_callable, hold_color,
                             read_color, new_event,   bind,         broadcast,     embed_close};
