// The search follows the table in docs/finding-the-world.md. It walks up the outers in a loop, and
// recurses only at a manager, which may ask two objects: its owner, and then the owner's outer. A
// get_world override ends the walk with its own answer. An override is script code and may destroy
// anything, so the objects on the way are held.
#include "core/search.h"

#include "core/game.h"

typedef enum Overrides {
  OVERRIDES_ASKED,
  OVERRIDES_IGNORED,
  OVERRIDES_TRUSTED, // the search ends at one, as if it had answered
} Overrides;

typedef struct Search {
  Engine *engine;
  Overrides overrides;
  Text *explanation;
  const Manager *forbidden; // reaching it means a cycle
  uint64_t id;
  World *found;
  bool is_over;
} Search;

static bool ask(Search *search, Object *object, bool with_override);

World *game_world(const Game *game) { return game->context ? game->context->world : NULL; }

static World *search_fallback(Engine *engine) {
  LIST_EACH (link, &engine->context_list) {
    const Context *context = CONTAINER_OF(link, Context, link);
    if (context->type != WORLD_GAME || !context->world) continue;
    engine->fallbacks++;
    return context->world;
  }
  return NULL;
}

// Adds a line: the object's name, the words, and then the other's name if there is one.
static void explain(Search *search, const Object *object, const char *words, const Object *other) {
  Text *text = search->explanation;
  if (!text) return;
  object_add_name(object, text);
  text_add(text, words);
  if (other) object_add_name(other, text);
  text_add(text, "\n");
}

static bool answer(Search *search, const Object *object, const char *words, World *world) {
  explain(search, object, words, NULL);
  search->found = world;
  search->is_over = world != NULL;
  return true;
}

static bool ask_override(Search *search, Object *object) {
  Engine *engine = search->engine;
  for (const Call *outer = engine->call; outer; outer = outer->parent) {
    if (outer->callback != GET_WORLD || outer->object != object) continue;
    return object_fail(engine, object, "'s get_world override leads back to itself: a cycle");
  }
  explain(search, object, " overrides get_world, so the override is asked", NULL);
  Call call;
  if (!call_push(engine, &call, GET_WORLD)) return false;
  call_begin(engine, &call, object);
  engine->runner->run_hook(engine, &call, NULL);
  bool answered = !call.failed;
  Ref world = ref_to(call.answer);
  call_end(engine, &call);
  call_pop(engine, &call);
  search->found = answered ? (World *)valid_object(world) : NULL;
  search->is_over = search->found != NULL;
  return answered;
}

static bool ask_owner(Search *search, Object *owner) {
  object_hold(owner);
  bool asked = ask(search, owner, true);
  bool tries_outer = owner->outer && owner->kind != KIND_ACTOR && owner->kind != KIND_COMPONENT;
  if (asked && !search->is_over && tries_outer) {
    explain(search, owner, " gave no world, so its outer is asked: ", owner->outer);
    asked = ask(search, owner->outer, true);
  }
  object_release(search->engine, owner);
  return asked;
}

// A manager is asked once in a search, or owners that are also outers would double its length.
static bool ask_manager(Search *search, Manager *manager) {
  Engine *engine = search->engine;
  Object *self = &manager->object;
  Object *owner = valid_object(manager->owner);
  if (!owner) {
    return answer(search, self,
                  " is a manager with no living owner, so it falls back on the oldest context of "
                  "type game that has a world",
                  search_fallback(engine));
  }
  if (manager->barren_in_search == search->id) return true;
  if (engine->search_depth == MAX_OWNER_CHAIN) {
    return engine_fail(engine,
                       "owners chain more than %d deep, which is the limit, or form a cycle",
                       MAX_OWNER_CHAIN);
  }
  if (!engine_may_recurse(engine, engine->search_depth)) return false;
  explain(search, self, " is a manager, so it asks its owner: ", owner);
  object_hold(self);
  engine->search_depth++;
  bool asked = ask_owner(search, owner);
  engine->search_depth--;
  manager->barren_in_search = search->id;
  object_release(engine, self);
  return asked;
}

static bool ask_by_kind(Search *search, Object *object) {
  if (object->kind == KIND_MANAGER) return ask_manager(search, (Manager *)object);
  if (object->kind == KIND_WORLD) return answer(search, object, " is a world", (World *)object);
  if (object->kind == KIND_ACTOR) {
    return answer(search, object, " is an actor, in the world where it was spawned",
                  (World *)object->outer);
  }
  if (object->kind == KIND_OBJECT) {
    return answer(search, object, " is a plain object with no outer", NULL);
  }
  World *world = game_world((Game *)object);
  return answer(search, object,
                world ? " is a game instance, so it has its context's world"
                      : " is a game instance that has not been initialized",
                world);
}

static bool follows_outer(const Object *object) {
  return object->outer && (object->kind == KIND_OBJECT || object->kind == KIND_COMPONENT);
}

static bool ask(Search *search, Object *object, bool with_override) {
  for (;; object = object->outer, with_override = true) {
    const Call *holder = object_is_valid(object) ? NULL : call_holding(search->engine, object);
    if (!object_is_valid(object) && !holder) return answer(search, object, " is destroyed", NULL);
    if (with_override && class_has_hook(object->cls, GET_WORLD)) {
      if (search->overrides == OVERRIDES_ASKED) return ask_override(search, object);
      if (search->overrides == OVERRIDES_TRUSTED) return search->is_over = true;
    }
    if (holder) {
      return answer(search, object, " is destroyed, but keeps its world until its callback ends",
                    holder->last_world);
    }
    if (search->forbidden && object == &search->forbidden->object) {
      return object_fail(search->engine, object,
                         " cannot have that owner: its search for a world would be a cycle");
    }
    if (!follows_outer(object)) return ask_by_kind(search, object);
    explain(search, object, " asks its outer: ", object->outer);
  }
}

static Search new_search(Engine *engine, Overrides overrides) {
  return (Search){.engine = engine, .overrides = overrides, .id = ++engine->last_search};
}

bool search_world(Engine *engine, Object *object, World **world, Text *explanation) {
  Search search = new_search(engine, OVERRIDES_ASKED);
  search.explanation = explanation;
  bool asked = ask(&search, object, true);
  *world = search.found;
  if (!asked || !explanation) return asked;
  text_add(explanation, *world ? "found the world " : "found no world");
  if (*world) object_add_name(&(*world)->object, explanation);
  return true;
}

bool search_inherited_world(Engine *engine, Object *object, World **world) {
  Search search = new_search(engine, OVERRIDES_ASKED);
  bool asked = ask(&search, object, false);
  *world = search.found;
  return asked;
}

World *search_without_overrides(Engine *engine, Object *object) {
  Search search = new_search(engine, OVERRIDES_IGNORED);
  return ask(&search, object, false) ? search.found : NULL;
}

Game *search_game(Engine *engine, Object *object) {
  if (object->kind == KIND_GAME) return (Game *)object;
  Text failure = text_take(&engine->failure);
  World *world = search_without_overrides(engine, object);
  text_put_back(&engine->failure, failure);
  if (world) return world->game;
  return object->kind == KIND_MANAGER ? ref_get(((Manager *)object)->game) : NULL;
}

bool search_accepts_owner(Engine *engine, Manager *manager, Object *owner) {
  Search search = new_search(engine, OVERRIDES_TRUSTED);
  search.forbidden = manager;
  engine->search_depth++;
  bool accepted = ask_owner(&search, owner);
  engine->search_depth--;
  return accepted;
}

static const char *mending_advice(const Object *object) {
  if (class_has_hook(object->cls, GET_WORLD)) return "make its get_world override return one";
  if (object->kind == KIND_GAME) return "call initialize_standalone first, or use wh.new_game";
  if (object->kind != KIND_MANAGER) {
    return "give it an outer that has one, extend wh.Manager instead, or override get_world";
  }
  return valid_object(((const Manager *)object)->owner)
             ? "its owner has none, so call initialize with an owner that has one"
             : "start a game, or call initialize with an owner that has a world";
}

World *search_required_world(Engine *engine, Object *object) {
  World *world = NULL;
  object_hold(object);
  if (search_world(engine, object, &world, NULL) && !world) {
    object_fail(engine, object, " has no world: %s (explain_world shows the search)",
                mending_advice(object));
  }
  object_release(engine, object);
  return world;
}
