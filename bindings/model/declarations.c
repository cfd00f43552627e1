// What a class declares in its fields, and the slips in it that Lua alone would not notice.
#include "base/spelling.h"
#include "bindings/model/arguments.h"
#include "bindings/model/defaults.h"

#include <string.h>

enum { LONGEST_SPELLING = 24 };

enum {
  OF_MANAGERS = 1 << KIND_MANAGER,
  OF_GAMES = 1 << KIND_GAME,
  OF_PLAYERS = 1 << KIND_WORLD | 1 << KIND_ACTOR | 1 << KIND_COMPONENT, // those that begin play
  OF_ALL = (1 << KIND_COUNT) - 1,
};

typedef struct Declaration {
  const char *name;
  int type;       // LUA_TNONE for several
  int kinds;      // the classes that it means something to
  bool is_common; // a word that is one slip from it is likely to be meant, as `score` is beside
                  // `scope`
} Declaration;

static const Declaration DECLARATIONS[] = {
    {"defaults", LUA_TTABLE, OF_ALL, false},
    {"depends_on", LUA_TTABLE, OF_MANAGERS, false},
    {"scope", LUA_TSTRING, OF_MANAGERS, true},
    {"saved", LUA_TTABLE, OF_MANAGERS | OF_GAMES, true},
    {"config", LUA_TTABLE, OF_MANAGERS, true},
    {"abstract", LUA_TBOOLEAN, OF_ALL, true},
    {"tick_interval", LUA_TNUMBER, OF_MANAGERS | OF_PLAYERS, false},
    {"tick_when_paused", LUA_TBOOLEAN, OF_MANAGERS | OF_PLAYERS, false},
    {"start_level", LUA_TNONE, OF_GAMES, true},
    {"save_version", LUA_TNUMBER, OF_ALL, true},
    {"former_names", LUA_TTABLE, OF_ALL, false},
    {"transient", LUA_TNONE, OF_ALL, true},
};

// ---- Spelling ----

// Writes the word in lower case and without underscores. False if it is too long to be one of ours.
static bool flatten(const char *word, char flat[LONGEST_SPELLING]) {
  size_t length = 0;
  for (; *word && length + 1 < LONGEST_SPELLING; word++) {
    if (*word != '_')
      flat[length++] = (char)(*word >= 'A' && *word <= 'Z' ? *word - 'A' + 'a' : *word);
  }
  flat[length] = '\0';
  return !*word;
}

// A name that starts with an underscore is private by custom, and so is meant as it is.
static bool is_spelling_of(const char *key, const char *name, bool allows_slip) {
  char flat_key[LONGEST_SPELLING];
  char flat_name[LONGEST_SPELLING];
  if (*key == '_' || !flatten(key, flat_key) || !flatten(name, flat_name)) return false;
  return !strcmp(flat_key, flat_name) || (allows_slip && is_one_slip_from(flat_key, flat_name));
}

// The declaration that the key is, or was probably meant to be.
static const Declaration *declaration_like(const char *key) {
  for (const Declaration *at = DECLARATIONS; at < DECLARATIONS + COUNT_OF(DECLARATIONS); at++) {
    if ((*key | ' ') == *at->name && is_spelling_of(key, at->name, !at->is_common)) return at;
  }
  return NULL;
}

bool is_like_declaration(const char *key) { return declaration_like(key); }

// ---- Slips. Each function that gives true has pushed a message. ----

// Pushes "file:line: " for the class's own member under that key, whose value is at that index.
static const char *push_place(lua_State *L, Vm *vm, const Class *cls, const char *key, int value) {
  lua_Debug info = {.source = ""};
  if (value && lua_isfunction(L, value)) {
    lua_pushvalue(L, value);
    lua_getinfo(L, ">S", &info);
  }
  if (info.source[0] == '@')
    return lua_pushfstring(L, "%s:%d: ", info.source + 1, info.linedefined);
  bool is_noted = push_class_part(L, vm, cls, CLASS_PLACES) && lua_getfield(L, -1, key);
  return is_noted ? lua_tostring(L, -1) : push_class_location(L, cls);
}

static bool push_hook_slip(lua_State *L, const Class *cls, const char *key) {
  const char *meant = NULL;
  for (Callback hook = ON_CREATE; hook < GET_WORLD; hook++) {
    const char *name = callback_name(hook);
    bool fits = kind_has_hook(cls->kind, hook);
    if (!strcmp(key, name)) {
      return !fits && lua_pushfstring(L, "%s:%s will never run: it is no hook of wh.%s",
                                      cls->name->text, key, kind_name(cls->kind));
    }
    if (fits && (is_one_slip_from(key, name) || is_spelling_of(key, name, false))) meant = name;
  }
  return meant &&
         lua_pushfstring(L, "%s:%s is not a hook; did you mean %s?", cls->name->text, key, meant);
}

// The member's value is on top of the stack.
static bool push_declaration_slip(lua_State *L, const Class *cls, const char *key) {
  const Declaration *meant = declaration_like(key);
  if (!meant || (meant->type != LUA_TNONE && meant->type != lua_type(L, -1))) return false;
  bool fits = meant->kinds >> cls->kind & 1;
  if (strcmp(key, meant->name) != 0) {
    bool is_constant = !strpbrk(key, "abcdefghijklmnopqrstuvwxyz");
    return fits && !is_constant &&
           lua_pushfstring(L, "%s.%s declares nothing; did you mean %s?", cls->name->text, key,
                           meant->name);
  }
  bool is_world_scope = !strcmp(key, "scope") && !strcmp(lua_tostring(L, -1), "world");
  return !fits && (!meant->is_common || is_world_scope) &&
         lua_pushfstring(L, "%s.%s does nothing: it is no declaration of wh.%s", cls->name->text,
                         key, kind_name(cls->kind));
}

// The default's value is on top of the stack.
static bool push_default_slip(lua_State *L, Vm *vm, const Class *cls, const char *key) {
  const char *name = cls->name->text;
  if (has_builtin_node(L, vm, cls, key)) {
    return lua_pushfstring(L, "%s.defaults.%s hides the built-in node '%s' from its instances",
                           name, key, key);
  }
  const Declaration *meant = declaration_like(key);
  if (!meant || strcmp(key, meant->name) != 0 || meant->type != lua_type(L, -1) ||
      !strcmp(key, "config"))
    return false;
  const char *text = to_text(L, -1);
  bool is_scope = text && (!strcmp(text, "world") || !strcmp(text, "game"));
  return (meant->type != LUA_TSTRING || is_scope) &&
         lua_pushfstring(L, "%s.defaults.%s is only a field there; to declare it, write %s.%s",
                         name, key, name, key);
}

// Puts the place in front of the message on top of the stack, and that in the list.
static void add_slip(lua_State *L, Vm *vm, const Class *cls, const char *key, int value,
                     int slips) {
  const char *message = lua_tostring(L, -1);
  lua_pushfstring(L, "%s%s", push_place(L, vm, cls, key, value), message);
  insert_in_order(L, slips);
}

void push_hook_slips(lua_State *L, Vm *vm, Class *cls) {
  lua_newtable(L);
  int slips = lua_gettop(L);
  push_class_part(L, vm, cls, CLASS_OWN);
  for (lua_pushnil(L); lua_next(L, slips + 1); lua_settop(L, slips + 2)) {
    const char *key = to_text(L, -2);
    if (!key || !is_real_hook(L, -1)) continue;
    if (is_callable(L, vm, -1) ? push_hook_slip(L, cls, key) : push_declaration_slip(L, cls, key)) {
      add_slip(L, vm, cls, key, slips + 3, slips);
    }
  }
  lua_settop(L, slips);
  bool has_defaults = push_own_defaults(L, vm, cls) != LUA_TNIL;
  for (lua_pushnil(L); has_defaults && lua_next(L, slips + 1); lua_settop(L, slips + 2)) {
    const char *key = to_text(L, -2);
    if (key && push_default_slip(L, vm, cls, key)) add_slip(L, vm, cls, "defaults", 0, slips);
  }
  lua_settop(L, slips);
}

static void add_saved_slip(lua_State *L, Vm *vm, const Class *cls, int slips) {
  bool is_world_manager = cls->kind == KIND_MANAGER &&
                          push_member(L, vm, cls, "scope") == LUA_TSTRING &&
                          !strcmp(lua_tostring(L, -1), "world");
  if (!is_world_manager && !(OF_PLAYERS >> cls->kind & 1)) return;
  if (push_member(L, vm, cls, "saved") != LUA_TTABLE || !lua_rawlen(L, -1)) return;
  lua_pushfstring(
      L,
      "%s.saved would store nothing, since save_managers is for the game and its own managers; "
      "to save what is in a world, use a checkpoint (save_checkpoint)",
      cls->name->text);
  add_slip(L, vm, cls, "saved", 0, slips);
}

void push_default_slips(lua_State *L, Vm *vm, Class *cls) {
  lua_newtable(L);
  int slips = lua_gettop(L);
  const char *location = push_class_location(L, cls);
  push_default_tables(L, vm, cls);
  for (lua_Integer i = 1; lua_rawgeti(L, slips + 2, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
    for (lua_pushnil(L); lua_next(L, slips + 3); lua_settop(L, slips + 4)) {
      const char *key = to_text(L, -2);
      if (!key || push_member(L, vm, cls, key) != LUA_TFUNCTION ||
          has_builtin_node(L, vm, cls, key))
        continue;
      lua_pushfstring(L, "%s%s.defaults.%s would hide the method '%s'; give the field another name",
                      location, cls->name->text, key, key);
      insert_in_order(L, slips);
    }
  }
  add_saved_slip(L, vm, cls, slips);
  lua_settop(L, slips);
}

// Each is given once, by the class that made it, however many subclasses and instances it has.
static void warn_of_slips(lua_State *L, Vm *vm, Class *cls, Ref game) {
  int top = lua_gettop(L);
  push_class_record(L, vm, cls);
  push_hook_slips(L, vm, cls);
  for (lua_Integer i = 1; lua_rawgeti(L, top + 2, i) != LUA_TNIL; i++, lua_settop(L, top + 2)) {
    const char *slip = lua_tostring(L, -1);
    push_subtable(L, top + 1, CLASS_WARNINGS);
    if (lua_getfield(L, top + 4, slip) != LUA_TNIL) continue;
    lua_pushboolean(L, true);
    lua_setfield(L, top + 4, slip);
    log_warn(&vm->engine, ref_get(game), NULL, "%s", slip);
  }
  lua_settop(L, top);
}

void class_prepare(lua_State *L, Vm *vm, Class *cls, Game *game) {
  Ref game_ref = ref_to(game);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  push_default_slips(L, vm, cls);
  if (lua_rawgeti(L, -1, 1) != LUA_TNIL) raise_error(L, "%s", lua_tostring(L, -1));
  push_class_record(L, vm, cls);
  script_class(cls)->has_defaults = push_default_tables(L, vm, cls) > 0;
  lua_rawseti(L, -2, CLASS_DEFAULTS);
  lua_pop(L, 3);
  for (Class *at = cls; at != vm->engine.builtin[at->kind]; at = at->parent) {
    if (at == cls || !script_class(at)->is_prepared) warn_of_slips(L, vm, at, game_ref);
  }
  script_class(cls)->is_prepared = true;
}

// ---- Managers ----

static bool read_scope(lua_State *L, Vm *vm, const Class *cls) {
  const char *scope = push_member(L, vm, cls, "scope") == LUA_TNIL ? "game" : to_text(L, -1);
  if (!scope || (strcmp(scope, "game") != 0 && strcmp(scope, "world") != 0)) {
    raise_error(L, "%s%s.scope must be \"game\" or \"world\", not %s", push_class_location(L, cls),
                cls->name->text, scope ? scope : "another type");
  }
  return !strcmp(scope, "world");
}

static int read_dependencies(lua_State *L) {
  Vm *vm = vm_of(L);
  Class *cls = lua_touserdata(L, 1);
  int top = lua_gettop(L);
  push_class_record(L, vm, cls);
  cls->is_world_scoped = read_scope(L, vm, cls);
  if (push_member(L, vm, cls, "depends_on") == LUA_TNIL) {
    lua_newtable(L);
  } else {
    int given = lua_gettop(L);
    const char *what =
        lua_pushfstring(L, "%s%s.depends_on", push_class_location(L, cls), cls->name->text);
    push_class_list(L, vm, given, KIND_MANAGER, what, true);
  }
  class_clear_dependencies(&vm->engine, cls);
  lua_pushvalue(L, -1);
  lua_rawseti(L, top + 1, CLASS_NEEDS);
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
    if (!class_add_dependency(&vm->engine, cls, to_class(L, vm, -1), to_text(L, -1))) {
      raise_failure(L, vm);
    }
    lua_pop(L, 1);
  }
  return 0;
}

bool class_read_dependencies(Engine *engine, Class *cls) {
  return vm_protect(engine_vm(engine), read_dependencies, cls);
}
