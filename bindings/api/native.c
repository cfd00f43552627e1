// C classes as Lua sees them: methods that are C functions, and fields that are properties.
#include "bindings/api/embed.h"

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
static void *data_of_self(lua_State *L, Host *host) {
  const Class *cls = class_of_instance(L, host, 1);
  if (!cls || !class_is_a(cls, lua_touserdata(L, CLASS_UPVALUE))) return NULL;
  const Object *object = to_object(L, host, 1);
  if (object) return object->extra->data;
  host_push_entry(L, host, TABLE_SNAPSHOTS, 1);
  return lua_rawlen(L, -1) == cls->data_size ? lua_touserdata(L, -1) : NULL;
}

static int index_instance(lua_State *L) {
  lua_settop(L, 2);
  const wh_property *property = property_at_key(L);
  if (!property) {
    lua_rawget(L, MEMBERS_UPVALUE);
    return 1;
  }
  Host *host = host_of(L);
  const void *data = data_of_self(L, host);
  push_value(L, host, data ? property_read(property, data) : wh_nil());
  return 1;
}

static int assign_instance(lua_State *L) {
  lua_settop(L, 3);
  if (!lua_istable(L, 1)) raise_self(L, "an object");
  const wh_property *property = property_at_key(L);
  if (!property) {
    lua_rawset(L, 1);
    return 0;
  }
  Host *host = host_of(L);
  wh_value value = to_value(L, host, 3);
  if (value.type == WH_EVENT) tie(L, host, 1, 3);
  void *data = data_of_self(L, host);
  if (!data) raise_self(L, "an object");
  if (!property_write(&host->engine, property, data, value)) raise_failure(L, host);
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

void native_extend_record(lua_State *L, Host *host, const Class *cls, int record) {
  static const luaL_Reg ACCESSORS[] = {{"__index", index_instance},
                                       {"__newindex", assign_instance}};
  bool has_properties = push_properties(L, cls);
  for (size_t i = 0; has_properties && i < COUNT_OF(ACCESSORS); i++) {
    lua_rawgeti(L, record, CLASS_MEMBERS);
    lua_pushvalue(L, -2);
    lua_pushlightuserdata(L, (void *)cls);
    push_function(L, host, cls->name->text, ACCESSORS[i].func, 3);
    lua_setfield(L, record, ACCESSORS[i].name);
  }
  lua_pop(L, 1);
}

void native_prepare_instance(lua_State *L, Host *host, const Class *cls) {
  memset(lua_newuserdatauv(L, cls->data_size, 0), 0, cls->data_size);
  host_set_entry(L, host, TABLE_SNAPSHOTS, -2);
}

// Defaults and fields were copied raw. Assigning them again puts them in the data.
static int adopt_fields(lua_State *L) {
  const Object *object = lua_touserdata(L, 1);
  push_object(L, host_of(L), object);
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

bool native_adopt_fields(Host *host, Object *object) {
  object_hold(object);
  bool are_adopted =
      host_protect(host, adopt_fields, object) &&
      (object_is_live(object) || object_fail(&host->engine, object, " is destroyed"));
  if (!are_adopted) object_discard(&host->engine, object);
  object_release(&host->engine, object);
  return are_adopted;
}

void native_detach(Host *host, Object *object) {
  lua_pushvalue(host->shelf, -1);
  lua_rawget(host->shelf, TABLE_SNAPSHOTS);
  void *snapshot = lua_touserdata(host->shelf, -1);
  if (snapshot) memcpy(snapshot, object->extra->data, object->cls->data_size);
  lua_pop(host->shelf, 1);
}

// ---- Declaring ----

static void declare_rules(lua_State *L, const wh_class_spec *spec) {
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

Class *push_native_class(lua_State *L, Host *host, Class *parent, const wh_class_spec *spec) {
  Class *cls = push_subclass(L, host, parent, spec->name, NULL, 0);
  int table = lua_gettop(L);
  class_set_spec(cls, spec);
  push_class_part(L, host, cls, CLASS_OWN);
  for (const wh_method *method = spec->methods; method && method->name; method++) {
    push_callable(L, host, method->name, (Callable){method->function, spec->user}, cls);
    lua_setfield(L, -2, method->name);
  }
  declare_rules(L, spec);
  class_refresh(L, host, cls);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushvalue(L, table);
  lua_pushcclosure(L, return_upvalue, 1);
  lua_setfield(L, -2, spec->name);
  lua_settop(L, table);
  return to_value(L, host, table).cls;
}
