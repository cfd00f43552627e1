// Lua does not tell of an assignment to a plain table, so the tables are copied before the run and
// compared after it. Copying them all would slow every start, so the file's text narrows the
// search: `shop.prices.rope = 1` and `function shop.buy()` have the root `shop`, which is a global
// or the local that a `require` gave. A change counts only if the text assigns that name too, or if
// it is one of the file's functions. The rest, such as a cache that a call filled, are side
// effects.
#include "bindings/project/assignments.h"

#include "bindings/model/instances.h"
#include "bindings/project/project.h"

#include <limits.h>
#include <string.h>

// For each root, the tables nearest to it are watched, until they have this many fields in all.
enum { WATCHED_FIELDS = 2048 };

// Text is searched backwards no further, so that one long line costs no more than many short ones.
enum { LONGEST_LINE = 400 };

// A copy has the number of its fields under this key.
enum { FIELD_COUNT = 0 };

// TABLE_WATCHED has the last copy of the globals under this address, and so holds it weakly.
static const char GLOBALS_KEY = 0;

// ---- The text ----

typedef struct Range {
  const char *first, *end;
} Range;

HOT_INLINE bool is_name_char(char c) {
  return c == '_' || (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

static const char *skip_spaces_back(Range text, const char *at) {
  while (at > text.first && (at[-1] == ' ' || at[-1] == '\t')) at--;
  return at;
}

static const char *skip_name_back(Range text, const char *at) {
  while (at > text.first && is_name_char(at[-1])) at--;
  return at;
}

static const char *skip_name(const char *at) {
  while (is_name_char(*at)) at++;
  return at;
}

// The start of the `a.b[c]:d` that ends there.
static const char *skip_path_back(Range text, const char *at) {
  const char *first = at - text.first > LONGEST_LINE ? at - LONGEST_LINE : text.first;
  for (int depth = 0; at > first && at[-1] != '\n'; at--) {
    char c = at[-1];
    if (is_name_char(c) || c == '.' || c == ':') continue;
    if (c != ']' && !depth) break;
    depth += (c == ']') - (c == '[');
  }
  return at;
}

static bool is_assignment_sign(Range text, const char *at) {
  return *at == '=' && at[1] != '=' && at > text.first && at[-1] != '=' && at[-1] != '~' &&
         at[-1] != '<' && at[-1] != '>';
}

static bool follows_word(Range text, const char *at, const char *word) {
  at = skip_spaces_back(text, at);
  const char *first = skip_name_back(text, at);
  return (size_t)(at - first) == strlen(word) && !memcmp(first, word, strlen(word));
}

// Is given each target of an assignment or of a `function` statement.
typedef void (*TakeTarget)(lua_State *L, Range text, Range target, int table);

static void list_targets(lua_State *L, Range text, TakeTarget take, int table) {
  for (const char *at = text.first; (at = strchr(at, '=')); at++) {
    const char *end = is_assignment_sign(text, at) ? skip_spaces_back(text, at) : NULL;
    while (end) {
      Range target = {skip_path_back(text, end), end};
      if (target.first == end) break;
      take(L, text, target, table);
      end = skip_spaces_back(text, target.first);
      end = end > text.first && end[-1] == ',' ? skip_spaces_back(text, end - 1) : NULL;
    }
  }
  for (const char *at = text.first; (at = strstr(at, "function ")); at++) {
    Range target = {at + strlen("function "), NULL};
    for (target.end = skip_name(target.first); *target.end == '.' || *target.end == ':';)
      target.end = skip_name(target.end + 1);
    take(L, text, target, table);
  }
}

static void add_word(lua_State *L, const char *first, const char *end, int set) {
  lua_pushlstring(L, first, (size_t)(end - first));
  lua_pushboolean(L, true);
  lua_rawset(L, set);
}

static void take_root(lua_State *L, Range text, Range target, int roots) {
  (void)text;
  const char *end = skip_name(target.first);
  bool is_self = end - target.first == strlen("self") && !strncmp(target.first, "self", 4);
  if (end < target.end && end > target.first && !is_self) add_word(L, target.first, end, roots);
}

static void take_name(lua_State *L, Range text, Range target, int names) {
  const char *end = target.end;
  if (end - target.first > 2 && end[-1] == ']') end -= 2; // as in t["name"]
  const char *first = skip_name_back(text, end);
  if (!follows_word(text, first, "local")) add_word(L, first, end, names);
}

// Whether `).a.b =` comes next.
static bool is_target(const char *at) {
  if (*at++ != ')') return false;
  while (*at == '.') at = skip_name(at + 1);
  at += strspn(at, " ");
  return at[0] == '=' && at[1] != '=';
}

// Whether the line that leads up to there assigns to a root, as `local a, b = ` does.
static bool gives_a_root(lua_State *L, Range text, const char *end, int roots) {
  const char *at = end;
  while (at > text.first && at[-1] != '\n' && end - at < LONGEST_LINE) at--;
  const char *sign = memchr(at, '=', (size_t)(end - at));
  bool gives = false;
  for (; sign && at < sign && !gives; at = skip_name(at) + 1, lua_pop(L, 1)) {
    lua_pushlstring(L, at, (size_t)(skip_name(at) - at));
    gives = lua_rawget(L, roots) != LUA_TNIL;
  }
  return gives;
}

// A module is among the roots under its name in quotes, with its name as the value.
static void find_required_roots(lua_State *L, Range text, int roots) {
  for (const char *at = text.first; (at = strstr(at, "require")); at++) {
    const char *quote = at + strlen("require");
    quote += strspn(quote, " (");
    const char *end = *quote == '"' || *quote == '\'' ? strchr(quote + 1, *quote) : NULL;
    if (!end || !(gives_a_root(L, text, at, roots) || is_target(end + 1))) continue;
    lua_pushlstring(L, quote, (size_t)(end + 1 - quote));
    lua_pushlstring(L, quote + 1, (size_t)(end - quote - 1));
    lua_rawset(L, roots);
  }
}

// A large file's text is not in memory, and counts as empty.
static Range text_of(lua_State *L, int run) {
  size_t length = 0;
  bool has_text = lua_rawgeti(L, run, RUN_SOURCE) == LUA_TSTRING;
  const char *first = has_text ? lua_tolstring(L, -1, &length) : "";
  lua_pop(L, 1);
  return (Range){first, first + length};
}

// ---- Watching ----

// Copies the named fields of the table on top of the stack, and lists the tables in it. Gives what
// is left of the budget.
static int watch_table(lua_State *L, int watched, int queue, int budget) {
  int table = lua_gettop(L);
  lua_pushvalue(L, table);
  if (lua_rawget(L, watched) != LUA_TNIL) return budget;
  lua_pushvalue(L, table);
  lua_newtable(L);
  lua_Integer count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_settop(L, table + 4)) {
    if (!budget--) return 0;
    if (lua_type(L, -2) != LUA_TSTRING) continue;
    if (queue && lua_istable(L, -1)) {
      lua_pushvalue(L, -1);
      append(L, queue);
    }
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, table + 3);
    count++;
  }
  lua_pushinteger(L, count);
  lua_rawseti(L, -2, FIELD_COUNT);
  lua_rawset(L, watched);
  return budget;
}

// A class notices assignments itself, but not those to the tables that it holds.
static void list_tables_of_class(lua_State *L, Vm *vm, const Class *cls, int queue) {
  if (push_class_part(L, vm, cls, CLASS_DEFAULT_EDITS) != LUA_TNIL) append(L, queue);
  push_class_part(L, vm, cls, CLASS_OWN);
  int own = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, own); lua_settop(L, own + 1)) {
    if (is_plain_table(L, vm, -1)) append(L, queue);
  }
}

// Pops the root's value.
static void watch_from(lua_State *L, Vm *vm, int watched) {
  int queue = lua_gettop(L);
  lua_newtable(L);
  lua_insert(L, queue);
  append(L, queue);
  int budget = WATCHED_FIELDS;
  for (lua_Integer i = 1; budget && lua_rawgeti(L, queue, i); i++, lua_settop(L, queue)) {
    const Class *cls = to_class(L, vm, -1);
    if (cls && i == 1) list_tables_of_class(L, vm, cls, queue);
    if (is_plain_table(L, vm, queue + 1)) budget = watch_table(L, watched, queue, budget);
  }
  lua_settop(L, queue - 1);
}

// A root that does not exist yet stays in the set, since a `require` may bring it.
static void watch_roots(lua_State *L, Vm *vm, int run) {
  int roots = lua_gettop(L) + 1;
  push_run_part(L, vm, run, RUN_ROOTS);
  push_run_part(L, vm, run, RUN_WATCHED);
  for (lua_pushnil(L); lua_next(L, roots); lua_settop(L, roots + 2)) {
    bool is_module = lua_type(L, -1) == LUA_TSTRING;
    if (is_module) {
      push_loaded(L);
    } else {
      lua_pushglobaltable(L);
    }
    lua_pushvalue(L, is_module ? roots + 3 : roots + 2);
    if (lua_rawget(L, -2) != LUA_TTABLE) continue;
    watch_from(L, vm, roots + 1);
    lua_pushvalue(L, roots + 2);
    lua_pushnil(L);
    lua_rawset(L, roots);
  }
  lua_settop(L, roots - 1);
}

// A quick test for the usual case. The copy has only the named fields.
static bool is_unchanged(lua_State *L, int table, int copy) {
  int top = lua_gettop(L);
  lua_Integer count = 0;
  bool is_same = true;
  for (lua_pushnil(L); is_same && lua_next(L, table); lua_settop(L, top + 1)) {
    if (lua_type(L, top + 1) != LUA_TSTRING) continue;
    lua_pushvalue(L, top + 1);
    lua_rawget(L, copy);
    is_same = lua_rawequal(L, -1, -2);
    count++;
  }
  lua_rawgeti(L, copy, FIELD_COUNT);
  is_same = is_same && lua_tointeger(L, -1) == count;
  lua_settop(L, top);
  return is_same;
}

// Most files assign no global, so one copy serves until that changes.
static void watch_globals(lua_State *L, Vm *vm, int watched) {
  vm_push(L, vm, TABLE_WATCHED);
  lua_pushglobaltable(L);
  int globals = lua_gettop(L);
  if (lua_rawgetp(L, globals - 1, &GLOBALS_KEY) && is_unchanged(L, globals, globals + 1)) {
    lua_rawset(L, watched);
    return;
  }
  lua_settop(L, globals);
  watch_table(L, watched, 0, INT_MAX);
  lua_pushvalue(L, globals);
  lua_rawget(L, watched);
  lua_rawsetp(L, globals - 1, &GLOBALS_KEY);
}

void assignments_watch(lua_State *L, Vm *vm, int run) {
  int top = lua_gettop(L);
  Range text = text_of(L, run);
  push_run_part(L, vm, run, RUN_ROOTS);
  list_targets(L, text, take_root, top + 1);
  find_required_roots(L, text, top + 1);
  push_run_part(L, vm, run, RUN_WATCHED);
  watch_globals(L, vm, top + 2);
  lua_settop(L, top);
  watch_roots(L, vm, run);
}

void assignments_pass_on(lua_State *L, Vm *vm, int inner, int outer) {
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_run_part(L, vm, outer, RUN_WATCHED);
  bool has_any = lua_rawgeti(L, inner, RUN_ASSIGNED) != LUA_TNIL;
  for (lua_pushnil(L); has_any && lua_next(L, top + 2); lua_settop(L, top + 3)) {
    lua_pushvalue(L, top + 3);
    if (lua_rawget(L, top + 1) == LUA_TNIL) continue;
    replace_with_shallow_copy(L); // it may be shared
    lua_pushnil(L);
    lua_rawseti(L, -2, FIELD_COUNT);
    lua_pushvalue(L, top + 3);
    lua_pushvalue(L, -2);
    lua_rawset(L, top + 1);
    for (lua_pushnil(L); lua_next(L, top + 4); lua_rawset(L, top + 5)) {
      lua_copy(L, -2, -1);
      lua_pushvalue(L, -1);
      lua_rawget(L, top + 3);
    }
  }
  lua_settop(L, top);
  watch_roots(L, vm, outer);
}

// ---- Comparing ----

static bool is_function_of(lua_State *L, int run, int index) {
  if (!lua_isfunction(L, index)) return false;
  lua_Debug info;
  lua_pushvalue(L, index);
  lua_getinfo(L, ">S", &info);
  lua_rawgeti(L, run, RUN_CHUNK_NAME);
  return !strcmp(lua_tostring(L, -1), info.source);
}

static void push_assigned_names(lua_State *L, Vm *vm, int run) {
  if (lua_rawgeti(L, run, RUN_NAMES) != LUA_TNIL) return;
  lua_pop(L, 1);
  push_run_part(L, vm, run, RUN_NAMES);
  list_targets(L, text_of(L, run), take_name, lua_gettop(L));
}

// Whether table[key] differs from its copy, which is above the table, by the file's own doing.
static bool is_assigned(lua_State *L, Vm *vm, int run, int table, int key) {
  if (lua_type(L, key) != LUA_TSTRING) return false;
  lua_pushvalue(L, key);
  lua_rawget(L, table + 1);
  lua_pushvalue(L, key);
  lua_rawget(L, table);
  if (lua_rawequal(L, -1, -2)) return false;
  if (is_function_of(L, run, -1)) return true;
  push_assigned_names(L, vm, run);
  lua_pushvalue(L, key);
  return lua_rawget(L, -2) != LUA_TNIL;
}

static void settle_changes(lua_State *L, Vm *vm, int run, bool undoes) {
  int watched = lua_gettop(L) + 1;
  int table = watched + 1;
  int key = table + 2;
  bool has_any = lua_rawgeti(L, run, RUN_WATCHED) != LUA_TNIL;
  for (lua_pushnil(L); has_any && lua_next(L, watched); lua_settop(L, table)) {
    if (is_unchanged(L, table, table + 1)) continue;
    for (int side = table; side <= table + 1; side++) {
      for (lua_pushnil(L); lua_next(L, side); lua_settop(L, key)) {
        if (!is_assigned(L, vm, run, table, key)) continue;
        lua_pushvalue(L, key);
        lua_pushvalue(L, key);
        lua_rawget(L, table + 1);
        if (undoes) {
          lua_rawset(L, table);
        } else {
          note_assignment(L, vm, run, table, key);
        }
      }
    }
  }
  lua_settop(L, watched - 1);
}

void assignments_collect(lua_State *L, Vm *vm, int run) { settle_changes(L, vm, run, false); }

void assignments_prepare_undo(lua_State *L, Vm *vm, int run) {
  push_assigned_names(L, vm, run);
  lua_pop(L, 1);
}

void assignments_undo(lua_State *L, Vm *vm, int run) { settle_changes(L, vm, run, true); }
