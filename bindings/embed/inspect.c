// wh_check and wh_graph: what can be known of a project without starting it.
#include "bindings/embed/embed.h"
#include "bindings/embed/source_slips.h"
#include "bindings/persist/settings.h"
#include "bindings/project/data_tables.h"

#include <string.h>

enum { PROJECT = 2, FAULTS };

// What the protected part allocates is here, so that it is freed however that ends.
typedef struct Inspection {
  const char *root;
  wh_text_sink sink;
  void *user;
  Roster roster;
  Levels levels;
  IndexList order;
  Text text;
  size_t fault_count;
} Inspection;

static void add_lines(lua_State *L, const char *lines) {
  for (const char *end = NULL; (end = strchr(lines, '\n')); lines = end + 1) {
    lua_pushlstring(L, lines, (size_t)(end - lines));
    append(L, FAULTS);
  }
}

static void add_failure(lua_State *L, Vm *vm) {
  lua_pushstring(L, wh_error(&vm->engine));
  append(L, FAULTS);
}

// Loads the project and resolves its managers. Leaves the project and its faults on the stack.
static Inspection *load(lua_State *L, Vm *vm) {
  Inspection *inspection = lua_touserdata(L, 1);
  Engine *engine = &vm->engine;
  push_project(L, vm, inspection->root);
  lua_getfield(L, PROJECT, "faults");
  lua_getfield(L, PROJECT, "managers");
  for (lua_Integer i = 1; lua_rawgeti(L, FAULTS + 1, i) != LUA_TNIL; i++) {
    roster_add(engine, &inspection->roster, to_class(L, vm, -1), &inspection->text);
    lua_pop(L, 1);
  }
  roster_resolve(engine, &inspection->roster, &inspection->order, &inspection->text);
  add_lines(L, push_text(L, &inspection->text));
  lua_settop(L, FAULTS);
  return inspection;
}

// ---- Checking ----

// Files that nothing has required yet, such as specs and actors, can at least be compiled. Pushes
// the paths of those that can be read.
static void check_syntax(lua_State *L, Vm *vm, const char *root) {
  lua_newtable(L);
  int readable = lua_gettop(L);
  push_found_files(L, vm, root, ".", ".lua");
  for (lua_Integer i = 1; lua_rawgeti(L, readable + 1, i) != LUA_TNIL; i++) {
    const char *path = push_joined_path(L, root, lua_tostring(L, -1) + strlen("./"));
    int status = push_chunk(L, vm, path);
    if (status != LUA_OK) project_add_fault(L, PROJECT, path);
    lua_pushstring(L, path);
    if (status != LUA_ERRFILE) append(L, readable);
    lua_settop(L, readable + 1);
  }
  lua_settop(L, readable);
}

static void push_every_class(lua_State *L, Vm *vm) {
  lua_newtable(L);
  int classes = lua_gettop(L);
  LIST_EACH (link, &vm->engine.classes) {
    if (push_class_part(L, vm, CONTAINER_OF(link, Class, link), CLASS_TABLE)) append(L, classes);
    lua_settop(L, classes);
  }
}

static void check_files(lua_State *L, Vm *vm, const char *root) {
  enum { PATHS = FAULTS + 1, CLASSES };
  check_syntax(L, vm, root);
  push_every_class(L, vm);
  for (lua_Integer i = 1; lua_rawgeti(L, CLASSES, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    Class *cls = to_class(L, vm, -1);
    if (!cls->file) continue;
    push_default_slips(L, vm, cls);
    append_all(L, FAULTS);
    push_hook_slips(L, vm, cls);
    append_all(L, FAULTS);
  }
  push_source_slips(L, vm, PATHS, CLASSES);
  append_all(L, FAULTS);
  push_sheet_trier(L, vm, root);
  push_unloaded_sheet_faults(L, vm, PATHS, lua_gettop(L));
  append_all(L, FAULTS);
  lua_settop(L, FAULTS);
}

static void check_levels(lua_State *L, Vm *vm, Levels *levels) {
  lua_getfield(L, PROJECT, "levels");
  for (lua_Integer i = 1; lua_rawgeti(L, FAULTS + 1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    if (!levels_add(&vm->engine, levels, to_class(L, vm, -1))) add_failure(L, vm);
  }
  const Class *game = lua_getfield(L, PROJECT, "class") ? to_class(L, vm, -1) : NULL;
  const char *first = game && push_member(L, vm, game, "start_level") ? to_text(L, -1) : NULL;
  if (first && !levels_find(&vm->engine, levels, first)) {
    lua_pushfstring(L, "%sstart_level is %s, but there is no such level",
                    push_class_location(L, game), first);
    append(L, FAULTS);
  }
  lua_settop(L, FAULTS);
}

static int check_declaration(lua_State *L) {
  push_declared_settings(L, vm_of(L), lua_touserdata(L, 1));
  return 0;
}

static void check_settings(lua_State *L, Vm *vm, const Inspection *inspection) {
  const Roster *roster = &inspection->roster;
  for (size_t i = 0; i < roster->entries.count; i++) {
    if (!vm_protect(vm, check_declaration, roster->entries.items[i].cls)) add_failure(L, vm);
  }
  lua_newtable(L);
  lua_pushstring(L, inspection->root);
  lua_rawseti(L, -2, GAME_ROOT);
  settings_find_faults(L, vm, FAULTS + 1, roster, FAULTS);
  lua_settop(L, FAULTS);
}

static int check(lua_State *L) {
  Vm *vm = vm_of(L);
  vm->is_checking = true;
  Inspection *inspection = load(L, vm);
  vm->is_checking = false;
  check_files(L, vm, inspection->root);
  check_levels(L, vm, &inspection->levels);
  check_settings(L, vm, inspection);
  lua_newtable(L);
  for (lua_Integer i = 1; lua_rawgeti(L, FAULTS, i) != LUA_TNIL; i++) {
    size_t length = 0;
    const char *fault = lua_tolstring(L, -1, &length);
    if (lua_getfield(L, FAULTS + 1, fault) == LUA_TNIL) {
      inspection->fault_count++;
      inspection->sink(inspection->user, fault, length);
    }
    lua_pop(L, 1);
    lua_setfield(L, FAULTS + 1, fault);
  }
  return 0;
}

// ---- The graph ----

static void add_label_text(Text *dot, const char *name) {
  Text printable = {.memory = dot->memory};
  text_add_printable(&printable, name, strlen(name), " ");
  for (const char *at = text_string(&printable); *at; at++) {
    if (*at == '"' || *at == '\\') text_add(dot, "\\");
    text_add_bytes(dot, at, 1);
    if (*at == '&') text_add(dot, "amp;");
  }
  text_free(&printable);
}

static void add_node(Text *dot, const Roster *roster, size_t place, size_t turn) {
  const RosterEntry *entry = &roster->entries.items[place];
  text_format(dot, "  m%zu [label=\"%zu. ", place, turn);
  add_label_text(dot, entry->cls->name->text);
  text_add(dot,
           entry->is_world_scoped ? "\\n(each world)\", style=\"rounded,dashed\"];\n" : "\"];\n");
  for (size_t i = 0; i < entry->cls->dependencies.count; i++) {
    text_format(dot, "  m%zu -> m%zu;\n", place,
                roster_find(roster, entry->cls->dependencies.items[i], entry->is_world_scoped));
  }
}

static int draw(lua_State *L) {
  Inspection *inspection = load(L, vm_of(L));
  if (lua_rawlen(L, FAULTS)) raise_error(L, "%s", push_lines(L, FAULTS));
  Text *dot = &inspection->text;
  text_add(dot, "digraph managers {\n"
                "  label=\"Numbers give the init order. An arrow points at a dependency.\";\n"
                "  rankdir=RL;\n  node [shape=box, style=rounded];\n");
  size_t turn = 0;
  for (int scope = 0; scope <= 1; scope++) {
    for (size_t i = 0; i < inspection->order.count; i++) {
      size_t place = inspection->order.items[i];
      if (inspection->roster.entries.items[place].is_world_scoped != scope) continue;
      add_node(dot, &inspection->roster, place, ++turn);
    }
  }
  text_add(dot, "}\n");
  if (dot->failed) raise_memory(L);
  inspection->sink(inspection->user, dot->bytes, dot->length);
  return 0;
}

static wh_load_result inspect(Engine *engine, lua_CFunction work, Inspection inspection) {
  if (!check_project_folder(engine, inspection.root)) return WH_UNREADABLE;
  inspection.text.memory = engine->memory;
  bool has_run = embed_run(engine, work, &inspection);
  if (!has_run && embed_vm(engine)) engine_vm(engine)->is_checking = false;
  roster_free(engine, &inspection.roster, true);
  levels_free(engine, &inspection.levels, true);
  ARRAY_FREE(engine->memory, &inspection.order);
  text_free(&inspection.text);
  if (has_run) text_clear(&engine->failure);
  return has_run && !inspection.fault_count ? WH_LOADED : WH_SCRIPT_FAILED;
}

wh_load_result wh_check(wh_engine *engine, const char *folder, wh_text_sink fault, void *user) {
  return inspect(engine, check, (Inspection){.root = folder, .sink = fault, .user = user});
}

wh_load_result wh_graph(wh_engine *engine, const char *folder, wh_text_sink dot, void *user) {
  return inspect(engine, draw, (Inspection){.root = folder, .sink = dot, .user = user});
}
