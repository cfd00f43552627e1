// Class names as shared records, the words for the core's enums, and which names are taken.
#include "core/class.h"

#include <string.h>

static Name *find_hashed(Engine *engine, const char *text, uint64_t hash) {
  for (HashNode *node = hash_set_first(&engine->names, hash); node; node = hash_set_next(node)) {
    Name *name = CONTAINER_OF(node, Name, node);
    if (!strcmp(name->text, text)) return name;
  }
  return NULL;
}

Name *name_find(Engine *engine, const char *text) {
  return find_hashed(engine, text, hash_bytes(text, strlen(text)));
}

Name *name_acquire(Engine *engine, const char *text) {
  size_t length = strlen(text);
  uint64_t hash = hash_bytes(text, length);
  Name *name = find_hashed(engine, text, hash);
  if (!name) {
    name = memory_alloc_zeroed(engine->memory, sizeof(Name) + length + 1);
    if (!name || !hash_set_add(&engine->names, engine->memory, &name->node, hash)) {
      memory_free(engine->memory, name, sizeof(Name) + length + 1);
      engine_fail_memory(engine);
      return NULL;
    }
    name->serial = engine_serial(engine);
    memcpy(name->text, text, length + 1);
  }
  name->references++;
  return name;
}

void name_release(Engine *engine, Name *name) {
  if (!name || --name->references) return;
  hash_set_remove(&engine->names, &name->node);
  memory_free(engine->memory, name, sizeof(Name) + strlen(name->text) + 1);
}

const char *kind_name(Kind kind) {
  static const char *const NAMES[KIND_COUNT] = {"Object", "Manager", "GameInstance",
                                                "World",  "Actor",   "ActorComponent"};
  return NAMES[kind];
}

const char *callback_name(Callback callback) {
  static const char *const NAMES[] = {
      [ON_CREATE] = "on_create",
      [ON_INIT] = "on_init",
      [ON_START] = "on_start",
      [ON_TICK] = "on_tick",
      [ON_WORLD_CHANGED] = "on_world_changed",
      [ON_SHUTDOWN] = "on_shutdown",
      [ON_BEGIN_PLAY] = "on_begin_play",
      [ON_END_PLAY] = "on_end_play",
      [ON_LOADED] = "on_loaded",
      [ON_RELOAD] = "on_reload",
      [ON_MIGRATE] = "on_migrate",
      [GET_WORLD] = "get_world",
      [CALL_TIMER] = "timer",
      [CALL_EVENT] = "event handler",
      [CALL_TASK] = "task",
      [CALL_ARM] = "arm",
      [CALL_CLOSE] = "cancelled wait",
      [CALL_TRAVEL] = "open_level",
      [CALL_CHECKPOINT] = "checkpoint",
      [CALL_FILE] = "file",
  };
  return NAMES[callback];
}

Callback hook_named(const char *name) {
  Callback hook = ON_CREATE;
  while (hook < HOOK_COUNT && strcmp(name, callback_name(hook)) != 0) hook++;
  return hook;
}

const char *end_reason_name(EndReason reason) {
  static const char *const NAMES[] = {"", "destroyed", "level_transition", "quit"};
  return NAMES[reason];
}

bool is_reserved_name(const char *name) {
  static const char *const NAMES[] = {"abstract",        "class_name",  "config", "defaults",
                                      "depends_on",      "extend",      "new",    "saved",
                                      "scope",           "start_level", "super",  "tick_interval",
                                      "tick_when_paused"};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
    if (!strcmp(name, NAMES[i])) return true;
  }
  return hook_named(name) != HOOK_COUNT || !strncmp(name, "__", 2);
}

bool library_may_have(Engine *engine, const char *library, const char *name, const char *holder) {
  if (!is_reserved_name(name) && (!holder || !strcmp(holder, library))) return true;
  return engine_fail(engine, "the library %s cannot have '%s': %s%s has that name", library, name,
                     holder ? "the library " : "the host (worldhost)", holder ? holder : "");
}
