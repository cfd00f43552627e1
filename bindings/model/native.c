// C classes as Lua sees them: methods that are C functions, and fields that are properties.
#include "bindings/model/native.h"

#include <string.h>

// The further upvalues of an instance's __index and __newindex.
#define MEMBERS_UPVALUE EXTRA_UPVALUE(1)
#define PROPERTIES_UPVALUE EXTRA_UPVALUE(2)
#define CLASS_UPVALUE EXTRA_UPVALUE(3)

static const wh_property *property_at_key(lua_State *L) {
  lua_pushvalue(L, 2);
  lua_rawget(L, PROPERTIES_UPVALUE);
  const wh_property *property = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return property;
}

// A destroyed instance keeps its fields, in a copy. NULL for anything that is no such instance.
static void *data_of_self(lua_State *L, Vm *vm) {
  const Class *cls = class_of_instance(L, vm, 1);
  if (!cls || !class_is_a(cls, lua_touserdata(L, CLASS_UPVALUE))) return NULL;
  const Object *object = to_object(L, vm, 1);
  if (object) return object->extra->data;
  vm_push_entry(L, vm, TABLE_SNAPSHOTS, 1);
  return lua_rawlen(L, -1) == cls->data_size ? lua_touserdata(L, -1) : NULL;
}

static int index_instance(lua_State *L) {
  lua_settop(L, 2);
  const wh_property *property = property_at_key(L);
  if (!property) {
    lua_gettable(L, MEMBERS_UPVALUE);
    return 1;
  }
  Vm *vm = vm_of(L);
  const void *data = data_of_self(L, vm);
  push_value(L, vm, data ? property_read(property, data) : wh_nil());
  return 1;
}

static int assign_instance(lua_State *L) {
  lua_settop(L, 3);
  if (!lua_istable(L, 1)) raise_self(L, "an object");
  const wh_property *property = property_at_key(L);
  if (!property) return set_new_field(L);
  Vm *vm = vm_of(L);
  wh_value value = to_value(L, vm, 3);
  if (value.type == WH_EVENT) tie(L, vm, 1, 3);
  void *data = data_of_self(L, vm);
  if (!data) raise_self(L, "an object");
  if (!property_write(&vm->engine, property, data, value)) raise_failure(L, vm);
  return 0;
}

static bool push_properties(lua_State *L, const Class *cls) {
  lua_newtable(L);
  bool has_any = false;
  for (const Class *at = cls; at; at = at->parent) {
    const wh_class_spec *spec = class_own_spec(at);
    for (const wh_property *own = spec ? spec->properties : NULL; own && own->name; own++) {
      lua_pushlightuserdata(L, (void *)class_find_property(cls, own->name));
      lua_setfield(L, -2, own->name);
      has_any = true;
    }
  }
  return has_any;
}

void native_extend_record(lua_State *L, Vm *vm, const Class *cls, int record) {
  static const luaL_Reg ACCESSORS[] = {{"__index", index_instance},
                                       {"__newindex", assign_instance}};
  bool has_properties = script_class(cls)->has_properties = push_properties(L, cls);
  for (size_t i = 0; has_properties && i < COUNT_OF(ACCESSORS); i++) {
    lua_rawgeti(L, record, CLASS_MEMBERS);
    lua_pushvalue(L, -2);
    lua_pushlightuserdata(L, (void *)cls);
    push_function(L, vm, cls->name->text, ACCESSORS[i].func, 3);
    lua_setfield(L, record, ACCESSORS[i].name);
  }
  lua_pop(L, 1);
}

void native_prepare_instance(lua_State *L, Vm *vm, const Class *cls) {
  memset(lua_newuserdatauv(L, cls->data_size, 0), 0, cls->data_size);
  vm_set_entry(L, vm, TABLE_SNAPSHOTS, -2);
}

// Defaults and fields were copied raw. Assigning them again puts them in the data.
static int adopt_fields(lua_State *L) {
  const Object *object = lua_touserdata(L, 1);
  push_object(L, vm_of(L), object);
  for (const Class *at = object->cls; at; at = at->parent) {
    const wh_class_spec *spec = class_own_spec(at);
    for (const wh_property *own = spec ? spec->properties : NULL; own && own->name; own++) {
      lua_settop(L, 2);
      lua_pushstring(L, own->name);
      lua_pushvalue(L, 3);
      if (lua_rawget(L, 2) == LUA_TNIL) continue;
      lua_pushvalue(L, 3);
      lua_pushnil(L);
      lua_rawset(L, 2);
      lua_settable(L, 2);
    }
  }
  return 0;
}

bool native_adopt_fields(Vm *vm, Object *object) {
  object_hold(object);
  bool are_adopted = vm_protect(vm, adopt_fields, object) &&
                     (object_is_live(object) || object_fail(&vm->engine, object, " is destroyed"));
  if (!are_adopted) object_discard(&vm->engine, object);
  object_release(&vm->engine, object);
  return are_adopted;
}

void native_detach(Vm *vm, Object *object) {
  lua_pushvalue(vm->shelf, -1);
  lua_rawget(vm->shelf, TABLE_SNAPSHOTS);
  void *snapshot = lua_touserdata(vm->shelf, -1);
  if (snapshot) memcpy(snapshot, object->extra->data, object->cls->data_size);
  lua_pop(vm->shelf, 1);
}

// ---- Declaring ----

// The core has these rules already. Scripts read them as members, and subclasses inherit them so.
static void show_rules(lua_State *L, const wh_class_spec *spec) {
  if (spec->depends_on) {
    lua_newtable(L);
    for (const char *const *name = spec->depends_on; *name; name++) {
      lua_pushstring(L, *name);
      append(L, lua_gettop(L) - 1);
    }
    lua_setfield(L, -2, "depends_on");
  }
  if (spec->world_scoped) {
    lua_pushliteral(L, "world");
    lua_setfield(L, -2, "scope");
  }
  if (spec->tick_interval > 0) {
    lua_pushnumber(L, spec->tick_interval);
    lua_setfield(L, -2, "tick_interval");
  }
  if (spec->tick_when_paused) {
    lua_pushboolean(L, true);
    lua_setfield(L, -2, "tick_when_paused");
  }
}

static int return_upvalue(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  return 1;
}

Class *push_native_class(lua_State *L, Vm *vm, Class *parent, const wh_class_spec *spec) {
  Class *cls = push_subclass(L, vm, parent, spec->name, NULL, 0);
  int table = lua_gettop(L);
  if (!class_set_spec(&vm->engine, cls, spec)) raise_failure(L, vm);
  push_class_part(L, vm, cls, CLASS_OWN);
  for (const wh_method *method = spec->methods; method && method->name; method++) {
    push_callable(L, vm, method->name, (Callable){method->function, spec->user}, cls);
    lua_setfield(L, -2, method->name);
  }
  show_rules(L, spec);
  class_refresh(L, vm, cls);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushvalue(L, table);
  lua_pushcclosure(L, return_upvalue, 1);
  lua_setfield(L, -2, spec->name);
  lua_settop(L, table);
  return to_value(L, vm, table).cls;
}
