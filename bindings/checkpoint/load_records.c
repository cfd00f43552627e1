// Reading a checkpoint's records, with a check on everything, and finding the classes that it
// names.
#include "bindings/checkpoint/loader.h"
#include "bindings/persist/class_names.h"
#include "bindings/project/project.h"
#include "bindings/run/tasks.h"

#include <math.h>

void raise_damaged(Loader *loader, const char *what) {
  raise_unloadable(&loader->decoder, "it is damaged: %s is missing or wrong", what);
}

const Saved *find_typed(Loader *loader, const Saved *map, const char *key, SavedType type) {
  const Saved *value = saved_member(map, key);
  if (value && value->type != type) raise_damaged(loader, key);
  return value;
}

int64_t read_count(Loader *loader, const Saved *map, const char *key, int64_t most) {
  const Saved *value = find_typed(loader, map, key, SAVED_INTEGER);
  if (value && (value->integer < 0 || value->integer > most)) raise_damaged(loader, key);
  return value ? value->integer : 0;
}

bool read_flag(Loader *loader, const Saved *map, const char *key) {
  const Saved *value = find_typed(loader, map, key, SAVED_BOOLEAN);
  return value && value->integer;
}

const char *check_saved_text(Loader *loader, const Saved *value) {
  if (!value || value->type != SAVED_STRING || !value->length ||
      strlen(value->bytes) != value->length)
    raise_damaged(loader, "a name");
  return value->bytes;
}

uint32_t check_id(Loader *loader, const Saved *value, RecordKind kind) {
  if (!value) return 0;
  if (value->type != SAVED_INTEGER) raise_damaged(loader, "a reference");
  int64_t id = value->integer;
  if (id < 0 || (uint64_t)id > loader->records.count ||
      (id && kind != RECORD_KINDS && record_at(loader, (uint32_t)id)->kind != kind)) {
    raise_unloadable(&loader->decoder, "it is damaged: it refers to the %s %I, which it lacks",
                     kind == RECORD_KINDS ? "record" : RECORD_KEYS[kind], (lua_Integer)id);
  }
  return (uint32_t)id;
}

const Saved *check_id_list(Loader *loader, const char *section) {
  const Saved *list = document_section(loader->document, section);
  if (!list || list->type != SAVED_LIST) raise_damaged(loader, section);
  SAVED_EACH_ITEM(item, list) {
    if (!check_id(loader, item, RECORD_OBJECT)) raise_damaged(loader, section);
  }
  return list;
}

void set_value(Loader *loader, uint32_t id, RecordState state) {
  lua_rawseti(loader->L, loader->values, id);
  record_at(loader, id)->state = state;
}

Object *push_saved_object(const Loader *loader, uint32_t id) {
  lua_rawgeti(loader->L, loader->values, id);
  Object *object = to_object(loader->L, loader->vm, -1);
  return object && object_is_live(object) ? object : NULL;
}

// ---- The list ----

// A program that tidies JSON may have sorted the keys, so the kind is looked for among them all.
static Record classify(Loader *loader, const Saved *item) {
  for (RecordKind kind = RECORD_OBJECT; item->type == SAVED_MAP && kind < RECORD_KINDS; kind++) {
    const Saved *first = saved_member(item, RECORD_KEYS[kind]);
    if (first) return (Record){item, first, .kind = kind};
  }
  raise_damaged(loader, "a record's kind");
}

void read_records(Loader *loader) {
  const Saved *list = document_section(loader->document, "records");
  if (!list || list->type != SAVED_LIST) raise_damaged(loader, "the list of records");
  SAVED_EACH_ITEM(item, list) {
    if (item->type == SAVED_SHARED) continue;
    Record record = classify(loader, item);
    if (!ARRAY_PUSH(loader->vm->engine.memory, &loader->records, record)) raise_memory(loader->L);
  }
  if (!loader->records.count || record_at(loader, GAME_ID)->kind != RECORD_OBJECT)
    raise_damaged(loader, "the game's record");
}

// ---- The header ----

static double read_number(Loader *loader, const Saved *map, const char *key, double low,
                          double high) {
  const Saved *value = saved_member(map, key);
  double number = !value                         ? NAN
                  : value->type == SAVED_FLOAT   ? value->number
                  : value->type == SAVED_INTEGER ? (double)value->integer
                                                 : NAN;
  if (!(number >= low && number <= high)) raise_damaged(loader, key);
  return number;
}

static Timeline read_timeline(Loader *loader, const char *key) {
  const Saved *map = find_typed(loader, loader->header, key, SAVED_MAP);
  int64_t now = read_count(loader, map, "now", to_units(LONGEST_GAME_SECONDS));
  return (Timeline){.now = now,
                    .world_began = now - read_count(loader, map, "in_world", now),
                    .surplus = read_number(loader, map, "surplus", 0, 1)};
}

static void read_name_counts(Loader *loader, const char *key, Map *counts) {
  const Saved *map = find_typed(loader, loader->header, key, SAVED_MAP);
  if (!map) raise_damaged(loader, key);
  SAVED_EACH_KEY(hash, map) {
    const Saved *count = hash + 1;
    if (hash->type != SAVED_INTEGER || !hash->integer || count->type != SAVED_INTEGER ||
        count->integer < 0 || count->integer > INT64_MAX >> 3) {
      raise_damaged(loader, key);
    }
    MapEntry *entry = map_add(counts, loader->vm->engine.memory, (uint64_t)hash->integer);
    if (!entry) raise_memory(loader->L);
    entry->number = (uint64_t)count->integer;
  }
}

void read_header(Loader *loader) {
  const Saved *header = loader->header;
  loader->level = check_id(loader, saved_member(header, "level"), RECORD_OBJECT);
  if (loader->level <= GAME_ID) raise_damaged(loader, "the level");
  if (!find_typed(loader, header, "seed", SAVED_INTEGER)) raise_damaged(loader, "the seed");
  read_number(loader, header, "owed_frames", -1, 1);
  find_typed(loader, header, "ended_managers", SAVED_LIST);
  loader->clock =
      (Clock){.game = read_timeline(loader, "game_time"),
              .real = read_timeline(loader, "real_time"),
              .dilation = read_number(loader, header, "dilation", MIN_DILATION, MAX_DILATION),
              .delta = read_number(loader, header, "delta", 0, LONGEST_STEP_SECONDS * MAX_DILATION),
              .paused = read_flag(loader, header, "paused"),
              .frame_count = (uint64_t)read_count(loader, header, "frame", INT64_MAX >> 1)};
  read_name_counts(loader, "name_counts", &loader->name_counts[0]);
  read_name_counts(loader, "loose_name_counts", &loader->name_counts[1]);
}

// ---- Classes ----

static bool push_project_folder(Loader *loader) {
  push_game_parts(loader->L, loader->vm, loader->game);
  return lua_rawgeti(loader->L, -1, GAME_ROOT) == LUA_TSTRING ||
         push_module_folder(loader->L, false);
}

// Each dot becomes a slash, as for `require`. So no name can lead out of the folder.
static void require_from_project(Loader *loader, const char *name) {
  static const char *const FORMS[] = {"%s.lua", "%s/init.lua"};
  lua_State *L = loader->L;
  const char *relative = luaL_gsub(L, name, ".", "/");
  if (*relative == '/' || !game_is_live(loader->game) || !push_project_folder(loader)) return;
  const char *folder = lua_tostring(L, -1);
  for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
    const char *path = push_joined_path(L, folder, lua_pushfstring(L, FORMS[i], relative));
    if (file_info(path).kind != FILE_REGULAR) continue;
    if (!push_module(L, loader->vm, path, name))
      raise_unloadable(&loader->decoder, "%s", lua_tostring(L, -1));
    lua_pushnil(L);
    lua_replace(L, loader->decoder.classes);
    return;
  }
}

static int push_named(Loader *loader, const char *name) {
  lua_pushstring(loader->L, name);
  return push_class_named(loader->L, loader->vm, loader->decoder.classes);
}

Class *push_saved_class(Loader *loader, uint32_t id, bool required) {
  lua_State *L = loader->L;
  if (!id) raise_damaged(loader, "a class");
  const Record *record = record_at(loader, id);
  const char *name = check_saved_text(loader, record->first);
  if (record->state == RECORD_UNREAD) {
    int top = lua_gettop(L);
    luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
    const Saved *module = saved_member(record->saved, "module");
    if (push_named(loader, name) == LUA_TNIL && module)
      require_from_project(loader, check_saved_text(loader, module));
    if (push_named(loader, name) == LUA_TBOOLEAN)
      raise_unloadable(&loader->decoder, "it needs the class %s, and several have that name", name);
    set_value(loader, id, RECORD_KEPT);
    lua_settop(L, top);
  }
  if (lua_rawgeti(L, loader->values, id) == LUA_TNIL && required) {
    raise_unloadable(
        &loader->decoder,
        "it needs the class %s, which is gone; if it was renamed, give it former_names", name);
  }
  return to_class(L, loader->vm, -1);
}

// ---- References ----

static void push_method(Loader *loader, const Record *record) {
  const char *name = check_saved_text(loader, record->first);
  uint32_t id = check_id(loader, saved_member(record->saved, "of"), RECORD_CLASS);
  const Class *cls = push_saved_class(loader, id, true);
  if (push_member(loader->L, loader->vm, cls, name) != LUA_TFUNCTION)
    raise_unloadable(&loader->decoder, "it needs the method %s:%s, which is gone", cls->name->text,
                     name);
  lua_remove(loader->L, -2);
}

// Objects and events are made beforehand. A timer's handle is filled in later.
static void push_new_value(Loader *loader, const Record *record) {
  lua_State *L = loader->L;
  if (record->kind == RECORD_METHOD) {
    push_method(loader, record);
  } else if (record->kind == RECORD_TIMER) {
    push_handle(L, loader->vm, &TIMER);
  } else if (record->kind == RECORD_TASK) {
    ((TaskHandle *)push_handle(L, loader->vm, &TASK))->fate = TASK_CANCELLED;
  } else if (record->kind == RECORD_WEAK) {
    push_handle(L, loader->vm, &WEAK);
  } else {
    raise_damaged(loader, "the order of the records");
  }
}

void push_record_value(Loader *loader, uint32_t id) {
  const Record *record = id ? record_at(loader, id) : NULL;
  if (record && record->kind == RECORD_CLASS) {
    push_saved_class(loader, id, true);
    return;
  }
  if (record && record->state == RECORD_UNREAD) {
    push_new_value(loader, record);
    set_value(loader, id, RECORD_MADE);
  }
  lua_rawgeti(loader->L, loader->values, id);
}

bool decode_record(Decoder *decoder, const char *kind, const Saved *payload) {
  Loader *loader = decoder->user;
  if (!strcmp(kind, "record")) {
    push_record_value(loader, check_id(loader, payload, RECORD_KINDS));
    return true;
  }
  if (strcmp(kind, "timer") != 0) return false;
  const Saved *period = payload + 2;
  if (payload->type != SAVED_LIST || payload->span != 3 || payload->length != 2 ||
      period->type != SAVED_INTEGER || period->integer < 0 || period->integer > LONGEST_UNITS ||
      !check_id(loader, payload + 1, RECORD_TIMER)) {
    raise_damaged(loader, "a $timer");
  }
  push_record_value(loader, (uint32_t)payload[1].integer);
  ((TimerValue *)lua_touserdata(loader->L, -1))->handle.period = period->integer;
  return true;
}
