// While a file runs again, each class that changes is a draft, which can be dropped with no memory
// to spare.
//
// Lua allocates nothing to overwrite or clear a key, but may to bring a cleared one back. So a
// draft works on copies of the class's tables, and the originals wait in CLASS_DRAFT. The tables
// that must stay the same ones, the metatables, lose no key until the draft is kept.
#include "bindings/model/instances.h"

// CLASS_DRAFT lists copies of the record and of these parts, which are changed in place.
static const ClassPart METATABLE_PARTS[] = {CLASS_META, CLASS_WATCHING};
static const ClassPart COPIED_PARTS[] = {CLASS_OWN, CLASS_DECLARED, CLASS_PLACES, CLASS_MEMBERS};

void replace_with_shallow_copy(lua_State *L) {
  int original = lua_gettop(L);
  if (!lua_istable(L, original)) return;
  lua_newtable(L);
  copy_fields(L, original, original + 1);
  if (lua_getmetatable(L, original)) lua_setmetatable(L, -2);
  lua_replace(L, original);
}

void restore_fields(lua_State *L, int table, int copy) {
  for (lua_pushnil(L); lua_next(L, table);) {
    lua_copy(L, -2, -1);
    lua_pushvalue(L, -1);
    lua_rawget(L, copy);
    lua_rawset(L, table);
  }
  copy_fields(L, copy, table);
}

static void save_originals(lua_State *L, Class *cls, int record) {
  lua_createtable(L, 1 + COUNT_OF(METATABLE_PARTS), 0);
  lua_pushvalue(L, record);
  replace_with_shallow_copy(L);
  lua_rawseti(L, -2, 1);
  for (size_t i = 0; i < COUNT_OF(METATABLE_PARTS); i++) {
    lua_rawgeti(L, record, METATABLE_PARTS[i]);
    replace_with_shallow_copy(L);
    lua_rawseti(L, -2, (lua_Integer)i + 2);
  }
  lua_rawseti(L, record, CLASS_DRAFT);
  ScriptClass *script = script_class(cls);
  script->old_hooks = script->new_hooks = (HookSet){cls->hooks, cls->tick};
  script->is_draft = true;
}

static void use_copies(lua_State *L, const Class *cls, int record) {
  for (size_t i = 0; i < COUNT_OF(COPIED_PARTS); i++) {
    lua_rawgeti(L, record, COPIED_PARTS[i]);
    replace_with_shallow_copy(L);
    lua_rawseti(L, record, COPIED_PARTS[i]);
  }
  if (script_class(cls)->has_properties) return; // the refresh makes its __index
  lua_rawgeti(L, record, CLASS_MEMBERS);
  if (lua_rawgeti(L, record, CLASS_WATCHING) == LUA_TTABLE) {
    lua_pushvalue(L, -2);
    lua_setfield(L, -2, "__index");
  }
  lua_pop(L, 1);
  lua_setfield(L, record, "__index");
}

static bool needs_draft(const Class *cls) {
  return cls && !script_class(cls)->is_draft && !script_class(cls)->is_newcomer;
}

void class_draft(lua_State *L, Vm *vm, Class *cls) {
  if (!vm->reloading || !needs_draft(cls)) return;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  int records = lua_gettop(L);
  push_class_record(L, vm, cls);
  append(L, records);
  for (lua_Integer i = 1; lua_rawgeti(L, records, i) != LUA_TNIL; i++, lua_settop(L, records)) {
    Class *member = class_of_record(L, vm, records + 1);
    if (!needs_draft(member)) continue;
    save_originals(L, member, records + 1);
    use_copies(L, member, records + 1);
    lua_rawgeti(L, records + 1, CLASS_CHILDREN);
    for (lua_pushnil(L); lua_next(L, records + 2); append(L, records)) lua_copy(L, -2, -1);
  }
  lua_settop(L, records - 1);
  class_refresh(L, vm, cls);
}

int push_original_part(lua_State *L, Vm *vm, const Class *cls, int part) {
  if (!script_class(cls)->is_draft) return push_class_part(L, vm, cls, part);
  int top = lua_gettop(L);
  push_class_part(L, vm, cls, CLASS_DRAFT);
  lua_rawgeti(L, -1, 1);
  int type = lua_rawgeti(L, -1, part);
  lua_replace(L, top + 1);
  lua_settop(L, top + 1);
  return type;
}

static void drop_draft(lua_State *L, int record) {
  lua_rawgeti(L, record, CLASS_DRAFT);
  lua_rawgeti(L, record + 1, 1);
  restore_fields(L, record, record + 2);
  for (size_t i = 0; i < COUNT_OF(METATABLE_PARTS); i++) {
    lua_settop(L, record + 1);
    lua_rawgeti(L, record, METATABLE_PARTS[i]);
    if (lua_rawgeti(L, record + 1, (lua_Integer)i + 2)) restore_fields(L, record + 2, record + 3);
  }
}

static void keep_draft(lua_State *L, int record) {
  lua_pushnil(L);
  lua_rawseti(L, record, CLASS_DRAFT);
  remove_stale_metamethods(L, record);
}

void classes_end_drafts(lua_State *L, Vm *vm, bool keeps_them) {
  int record = lua_gettop(L) + 1;
  LIST_EACH (link, &vm->engine.classes) {
    Class *cls = CONTAINER_OF(link, Class, link);
    ScriptClass *script = script_class(cls);
    if (script->is_draft && push_class_record(L, vm, cls) != LUA_TNIL) {
      (keeps_them ? keep_draft : drop_draft)(L, record);
      refresh_tied_instances(L, vm, cls, record);
      HookSet hooks = keeps_them ? script->new_hooks : script->old_hooks;
      class_set_hooks(&vm->engine, cls, hooks.hooks, hooks.tick);
    }
    script->is_prepared &= !script->is_draft && !script->is_newcomer;
    script->is_draft = script->is_newcomer = false;
    lua_settop(L, record - 1);
  }
  vm->epoch++;
}
