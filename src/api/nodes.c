// The world-context nodes, for C.
#include "api/api.h"

#include <string.h>

// A node in progress. Its object and world are held.
typedef struct Node {
  Engine *engine;
  Object *self;
  World *world;
  Game *game;
} Node;

static bool end_node(const Node *node, bool succeeded) {
  if (node->world) object_release(node->engine, &node->world->object);
  return api_leave_with(node->engine, node->self, succeeded);
}

// After false there is nothing to end.
static bool begin_node(Node *node, Engine *engine, wh_object self, bool needs_game) {
  *node = (Node){.engine = engine, .self = api_enter_with(engine, self, KIND_OBJECT)};
  if (!node->self) return false;
  node->world = search_required_world(engine, node->self);
  if (node->world) {
    object_hold(&node->world->object);
    node->game = needs_game ? world_required_game(engine, node->world) : node->world->game;
    if (node->game || !needs_game) return true;
  }
  end_node(node, false);
  return false;
}

static wh_object end_with(const Node *node, void *record) {
  wh_object handle = handle_of(record);
  end_node(node, true);
  return handle;
}

wh_object wh_world(wh_engine *engine, wh_object self) {
  Node node;
  return begin_node(&node, engine, self, false) ? end_with(&node, node.world) : (wh_object){0};
}

wh_object wh_game(wh_engine *engine, wh_object self) {
  Node node;
  return begin_node(&node, engine, self, true) ? end_with(&node, node.game) : (wh_object){0};
}

wh_object wh_get_manager(wh_engine *engine, wh_object self, const char *class_name) {
  Node node;
  if (!begin_node(&node, engine, self, true)) return (wh_object){0};
  Manager *found = NULL;
  return end_with(&node,
                  managers_find(engine, node.game, NULL, class_name, true, &found) ? found : NULL);
}

bool wh_add_manager(wh_engine *engine, wh_object self, wh_class *cls, wh_object *manager) {
  Node node;
  if (!api_check_class(engine, cls, KIND_MANAGER) || !begin_node(&node, engine, self, true)) {
    return false;
  }
  Ref added = {0};
  bool is_added = managers_add(engine, node.game, cls, &added);
  if (manager) *manager = (wh_object){added.record, added.serial};
  return end_node(&node, is_added);
}

wh_object wh_spawn(wh_engine *engine, wh_object self, wh_class *cls, const wh_field *fields,
                   size_t count) {
  bool is_component = cls && cls->kind == KIND_COMPONENT;
  Node node;
  if (is_component ? !api_object(engine, self, KIND_ACTOR)
                   : !api_check_class(engine, cls, KIND_ACTOR)) {
    return (wh_object){0};
  }
  if (!begin_node(&node, engine, self, false)) return (wh_object){0};
  wh_object made =
      api_create(engine, cls, is_component ? node.self : &node.world->object, NULL, fields, count);
  end_node(&node, true);
  return made;
}

size_t wh_actors(wh_engine *engine, wh_object self, wh_class *cls, wh_object *actors,
                 size_t capacity) {
  if (!cls) cls = engine->builtin[KIND_ACTOR];
  Node node;
  if (!api_check_class(engine, cls, KIND_ACTOR) || !begin_node(&node, engine, self, false))
    return 0;
  const ActorList *found = actors_of_class(engine, node.world, cls);
  size_t count = found ? found->count : 0;
  for (size_t i = 0; found && i < count && i < capacity; i++)
    actors[i] = handle_of(found->items[i].record);
  end_node(&node, true);
  return count;
}

bool wh_print(wh_engine *engine, wh_object self, const char *text,
              const wh_print_options *options) {
  wh_print_options given = options ? *options : (wh_print_options){0};
  Node node;
  if (!begin_node(&node, engine, self, false)) return false;
  Print print = {.text = text,
                 .length = strlen(text),
                 .to_screen = !given.no_screen,
                 .to_log = !given.no_log,
                 .duration = given.duration == 0 ? DEFAULT_SCREEN_SECONDS : given.duration,
                 .key = given.key};
  wh_type type = given.color.type;
  if (type != WH_NIL && type != WH_STRING && type != WH_INTEGER) {
    return end_node(&node, engine_fail(engine, "the color must be a string or an integer"));
  }
  bool has_color = !type || api_of(engine)->backend->hold_color(engine, given.color, &print.color);
  return end_node(&node, has_color && log_print(engine, node.game, node.self, &print));
}

bool wh_open_level(wh_engine *engine, wh_object self, const char *name) {
  Node node;
  if (!begin_node(&node, engine, self, true)) return false;
  Class *level = levels_find(engine, &node.game->levels, name);
  if (level) game_open_level(engine, node.game, level, 0);
  return end_node(&node, level);
}

bool wh_set_paused(wh_engine *engine, wh_object self, bool paused) {
  Node node;
  if (!begin_node(&node, engine, self, true)) return false;
  node.game->clock.paused = paused;
  return end_node(&node, true);
}

bool wh_quit(wh_engine *engine, wh_object self, int code) {
  Node node;
  return begin_node(&node, engine, self, true) &&
         end_node(&node, game_quit(engine, node.game, code));
}

bool wh_set_timer(wh_engine *engine, wh_object self, wh_timer_options options, wh_function function,
                  void *user, wh_timer *timer) {
  Node node;
  if (!begin_node(&node, engine, self, true)) return false;
  Cell cell = 0;
  TimerHandle handle = {0};
  bool is_set =
      api_of(engine)->backend->hold_callable(engine, (Callable){function, user}, &cell) &&
      timer_set(engine, &handle, node.self, node.game, options.seconds,
                (TimerOptions){.loop = options.loop, .real_time = options.real_time}, cell);
  if (timer) *timer = (wh_timer){handle.timer.record, handle.timer.serial};
  return end_node(&node, is_set);
}

void wh_clear_timer(wh_engine *engine, wh_timer timer) {
  Timer *running = ref_get(REF_OF(timer));
  if (running) timer_end(engine, running);
}
