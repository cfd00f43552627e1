// An instance has one of three metatables, which scripts cannot tell apart.
//
// - Its class's record, when nothing more is needed.
// - The class's watching copy of it, when the class has no on_tick. Its __newindex notices an
// on_tick
//   that the instance is given, as by a test's spy. An instance gets it only once it has been made,
//   so the fields that its first hooks set cost nothing more.
// - A copy of its own, when it has ties. Their values are keys of that copy, where the collector
//   follows them as it would a field. A weak table of ties would do the same, but takes Lua one
//   pass over the whole table for each link in a chain of them.
#include "bindings/model/arguments.h"
#include "bindings/model/instances.h"

// A metatable of an instance's own has the instance under this key.
enum { OWN_INSTANCE = CLASS_TABLE + 1 };

// Pushes a metatable that does what the one at `from` does.
static void push_copy(lua_State *L, int from) {
  lua_createtable(L, 2, 4);
  lua_rawgeti(L, from, CLASS_TABLE);
  lua_rawseti(L, -2, CLASS_TABLE);
  copy_metamethods(L, from, lua_gettop(L));
}

// Pushes nothing if the value has no metatable of its own. Allocates nothing.
static bool push_own_metatable(lua_State *L, int instance) {
  instance = lua_absindex(L, instance);
  if (!lua_istable(L, instance) || !lua_getmetatable(L, instance)) return false;
  lua_rawgeti(L, -1, OWN_INSTANCE);
  bool is_own = lua_rawequal(L, -1, instance);
  lua_pop(L, is_own ? 1 : 2);
  return is_own;
}

// ---- Ties ----

void tie(lua_State *L, Vm *vm, int holder, int kept) {
  int top = lua_gettop(L);
  holder = lua_absindex(L, holder);
  kept = lua_absindex(L, kept);
  if (!push_own_metatable(L, holder)) {
    if (!lua_getmetatable(L, holder)) return;
    push_copy(L, top + 1);
    lua_pushvalue(L, holder);
    lua_rawseti(L, -2, OWN_INSTANCE);
    if (!push_own_metatable(L, holder)) { // unless a finalizer came first
      lua_pushvalue(L, -1);
      lua_setmetatable(L, holder);
    }
  }
  lua_pushvalue(L, kept);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_settop(L, top);
  Object *object = to_object(L, vm, holder);
  if (object) object->flags |= OBJECT_TIED;
}

void untie(lua_State *L, int holder, int kept) {
  kept = lua_absindex(L, kept);
  if (!push_own_metatable(L, holder)) return;
  lua_pushvalue(L, kept);
  if (lua_rawget(L, -2) != LUA_TNIL) {
    lua_pushvalue(L, kept);
    lua_pushnil(L);
    lua_rawset(L, -4);
  }
  lua_pop(L, 2);
}

void untie_all(lua_State *L, Vm *vm, const Class *cls) {
  int instance = lua_gettop(L);
  if (!push_own_metatable(L, instance)) return;
  for (lua_pushnil(L); lua_next(L, instance + 1); lua_pop(L, 1)) untie(L, -2, instance);
  push_class_record(L, vm, cls);
  lua_setmetatable(L, instance);
  lua_settop(L, instance);
}

void refresh_tied_instances(lua_State *L, Vm *vm, const Class *cls, int record) {
  if (!cls->instances) return;
  int top = lua_gettop(L);
  POOL_EACH (Object, object, &vm->engine.objects[cls->kind]) {
    if (object->cls != cls || !(object->flags & OBJECT_TIED)) continue;
    push_object(L, vm, object);
    if (push_own_metatable(L, top + 1)) {
      for (lua_pushnil(L); lua_next(L, top + 2); lua_settop(L, top + 3)) {
        lua_pushvalue(L, -2);
        lua_pushnil(L);
        if (lua_type(L, -2) == LUA_TSTRING && lua_tocfunction(L, -3) != set_new_field)
          lua_rawset(L, top + 2);
      }
      copy_metamethods(L, record, top + 2);
    }
    lua_settop(L, top);
  }
}

// ---- An on_tick of the instance's own ----

static void start_own_tick(lua_State *L, Vm *vm, int instance) {
  Object *object = to_object(L, vm, instance);
  if (!object || object->kind == KIND_OBJECT) return;
  if (object->kind == KIND_GAME)
    raise_error(L, "a game instance has no on_tick; give it to a manager");
  CALL_CORE(L, vm, (ticks_set_flag(&vm->engine, object, OBJECT_OWN_TICK, true), true));
}

int set_new_field(lua_State *L) {
  lua_settop(L, 3);
  if (UNLIKELY(!lua_istable(L, 1))) raise_self(L, "an object");
  if (UNLIKELY(lua_type(L, 3) >= LUA_TTABLE)) {
    Vm *vm = vm_of(L);
    vm_push(L, vm, FIRST_HOOK_NAME + ON_TICK);
    bool is_tick = lua_rawequal(L, 2, 4) && is_callable(L, vm, 3);
    lua_pop(L, 1);
    if (is_tick) start_own_tick(L, vm, 1);
  }
  lua_rawset(L, 1);
  return 0;
}

static void add_watcher(lua_State *L, Vm *vm) {
  vm_push(L, vm, FUNCTION_WATCH_FIELDS);
  lua_setfield(L, -2, "__newindex");
}

// Pushes the watching copy of the class record that is on top of the stack.
static COLD void make_watching_copy(lua_State *L, Vm *vm) {
  int record = lua_gettop(L);
  push_copy(L, record);
  add_watcher(L, vm);
  lua_pushvalue(L, -1);
  lua_rawseti(L, record, CLASS_WATCHING);
}

// A class with properties has a __newindex already, which ends in set_new_field.
void watch_for_tick(lua_State *L, Vm *vm, Object *object) {
  int instance = lua_gettop(L);
  const Class *cls = object->cls;
  bool is_tied = object->flags & OBJECT_TIED;
  vm_push(L, vm, FIRST_HOOK_NAME + ON_TICK);
  if (UNLIKELY(lua_rawget(L, instance) >= LUA_TTABLE) && is_callable(L, vm, -1))
    start_own_tick(L, vm, instance);
  if (UNLIKELY(script_class(cls)->has_properties)) {
    lua_settop(L, instance);
    return;
  }
  if (UNLIKELY(is_tied)) {
    if (push_own_metatable(L, instance)) add_watcher(L, vm);
  } else if (push_class_record(L, vm, cls) != LUA_TNIL) {
    if (UNLIKELY(lua_rawgeti(L, -1, CLASS_WATCHING) == LUA_TNIL)) {
      lua_pop(L, 1);
      make_watching_copy(L, vm);
    }
    lua_setmetatable(L, instance);
  }
  lua_settop(L, instance);
}

void open_metatables(lua_State *L, Vm *vm) {
  push_function(L, vm, "field", set_new_field, 0);
  vm_shelve(L, vm, FUNCTION_WATCH_FIELDS);
}
