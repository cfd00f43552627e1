// What a reload does to live objects: their new defaults and settings, and on_reload.
#include "bindings/model/defaults.h"
#include "bindings/persist/settings.h"
#include "bindings/project/project.h"
#include "bindings/project/reload.h"
#include "bindings/project/reload_steps.h"

#include <stdlib.h>

static int compare_ages(const void *a, const void *b) {
  return ((const Ref *)a)->serial < ((const Ref *)b)->serial ? -1 : 1;
}

// Fills `refs`, if given, and counts. It runs no finalizer.
static size_t find_instances(lua_State *L, Vm *vm, int classes, Ref *refs, size_t room) {
  size_t count = 0;
  const Class *last = NULL;
  bool is_wanted = false;
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    POOL_EACH (Object, object, &vm->engine.objects[kind]) {
      if (!object_is_live(object)) continue;
      if (object->cls != last) {
        last = object->cls;
        is_wanted = lua_rawgetp(L, classes, last) != LUA_TNIL;
        lua_pop(L, 1);
      }
      if (!is_wanted) continue;
      if (refs && count == room) return count;
      if (refs) refs[count] = ref_to(object);
      count++;
    }
  }
  return count;
}

// Replaces a table whose keys are classes' addresses with a userdata: their instances, the oldest
// first, and then an empty Ref.
static Ref *list_instances(lua_State *L, Vm *vm) {
  int classes = lua_gettop(L);
  lua_pushnil(L);
  size_t count = lua_next(L, classes) ? find_instances(L, vm, classes, NULL, 0) : 0;
  Ref *refs = lua_newuserdatauv(L, (count + 1) * sizeof(Ref), 0);
  if (count) count = find_instances(L, vm, classes, refs, count);
  qsort(refs, count, sizeof(Ref), compare_ages);
  refs[count] = (Ref){0};
  lua_replace(L, classes);
  lua_settop(L, classes);
  return refs;
}

typedef bool (*ClassTest)(lua_State *L, Vm *vm, const Class *cls);

// Pushes a table from the address of each class that has instances and passes the test, to it.
static int push_classes_where(lua_State *L, Vm *vm, ClassTest test) {
  lua_newtable(L);
  int classes = lua_gettop(L);
  LIST_EACH (link, &vm->engine.classes) {
    const Class *cls = CONTAINER_OF(link, Class, link);
    if (!cls->instances || !test(L, vm, cls)) continue;
    push_class_part(L, vm, cls, CLASS_TABLE);
    lua_rawsetp(L, classes, cls);
  }
  return classes;
}

// ---- New defaults ----

static bool is_draft(lua_State *L, Vm *vm, const Class *cls) {
  (void)L, (void)vm;
  return script_class(cls)->is_draft;
}

// Replaces a list of tables, or nil, with one table that has all their keys.
static void join_keys(lua_State *L) {
  int list = lua_gettop(L);
  lua_newtable(L);
  for (lua_Integer i = 1; lua_istable(L, list) && lua_rawgeti(L, list, i); i++, lua_pop(L, 1))
    copy_fields(L, list + 2, list + 1);
  lua_copy(L, list + 1, list);
  lua_settop(L, list);
}

// Pushes the keys that the class's defaults had, or nil if it has no new one. An instance that has
// cleared one of the old fields does not get it back.
static void push_old_keys(lua_State *L, Vm *vm, Class *cls) {
  push_original_part(L, vm, cls, CLASS_DEFAULTS);
  join_keys(L);
  int old = lua_gettop(L);
  push_default_tables(L, vm, cls);
  join_keys(L);
  bool has_new = false;
  for (lua_pushnil(L); !has_new && lua_next(L, old + 1); lua_pop(L, 1)) {
    lua_copy(L, -2, -1);
    has_new = lua_rawget(L, old) == LUA_TNIL;
  }
  lua_settop(L, has_new ? old : old - 1);
  if (has_new) {
    class_prepare(L, vm, cls, NULL);
  } else {
    lua_pushnil(L);
  }
}

static void add_defaults_to(lua_State *L, Reload *reload, const Object *object, int old_keys) {
  int instance = lua_gettop(L) + 1;
  Class *cls = object->cls;
  push_object(L, reload->vm, object);
  if (lua_isnil(L, instance)) return;
  lua_rawgetp(L, old_keys, cls);
  lua_newtable(L);
  copy_defaults(L, reload->vm, cls, instance + 2, instance + 1);
  for (lua_pushnil(L); lua_next(L, instance + 2); lua_settop(L, instance + 3)) {
    lua_pushvalue(L, instance + 3);
    if (lua_rawget(L, instance) != LUA_TNIL) continue;
    lua_copy(L, instance, -1);
    lua_pushvalue(L, instance + 3);
    lua_pushvalue(L, instance + 4);
    change_place(L, reload);
  }
}

void add_new_defaults(lua_State *L, Reload *reload) {
  Vm *vm = reload->vm;
  int old_keys = push_classes_where(L, vm, is_draft);
  for (lua_pushnil(L); lua_next(L, old_keys); lua_settop(L, old_keys + 1)) {
    push_old_keys(L, vm, to_class(L, vm, -1));
    lua_rawsetp(L, old_keys, lua_touserdata(L, old_keys + 1));
  }
  lua_pushvalue(L, old_keys);
  for (const Ref *ref = list_instances(L, vm); ref->record; ref++, lua_settop(L, old_keys + 1)) {
    const Object *object = valid_object(*ref);
    if (object) add_defaults_to(L, reload, object, old_keys);
  }
  lua_settop(L, old_keys - 1);
}

// ---- on_reload ----

static bool must_be_told(lua_State *L, Vm *vm, const Class *cls) {
  const ScriptClass *script = script_class(cls);
  if (!script->is_draft) return false;
  if (cls->kind != KIND_MANAGER && !(script->new_hooks.hooks >> ON_RELOAD & 1)) return false;
  int top = lua_gettop(L);
  bool is_in_file = false;
  bool has_classes = lua_rawgeti(L, SLOT_RUN, RUN_CLASSES) != LUA_TNIL;
  for (; cls && has_classes && !is_in_file; cls = cls->parent, lua_pop(L, 1)) {
    push_class_part(L, vm, cls, CLASS_TABLE);
    is_in_file = lua_rawget(L, top + 1) != LUA_TNIL;
  }
  lua_settop(L, top);
  return is_in_file;
}

void push_reloaded_instances(lua_State *L, Vm *vm) {
  push_classes_where(L, vm, must_be_told);
  list_instances(L, vm);
}

void call_on_reload(Vm *vm, const Ref *refs) {
  for (; refs->record; refs++) {
    Object *object = ref_get(*refs);
    if (object && object_is_live(object) && object->flags & OBJECT_CREATED)
      call_hook(&vm->engine, object, ON_RELOAD, NULL);
  }
}

void tell_instances(lua_State *L, Vm *vm, int instances) {
  const Ref *refs = lua_touserdata(L, instances);
  for (const Ref *ref = refs; ref->record; ref++) {
    Object *object = valid_object(*ref);
    if (!object || object->kind != KIND_MANAGER || !((Manager *)object)->ran_init) continue;
    object_hold(object);
    if (!settings_add_new(&vm->engine, (Manager *)object))
      engine_report_failure(&vm->engine, object, ON_RELOAD);
    object_release(&vm->engine, object);
  }
  call_on_reload(vm, refs);
}

static bool is_manager(lua_State *L, Vm *vm, const Class *cls) {
  (void)L, (void)vm;
  return cls->kind == KIND_MANAGER;
}

Ref *push_live_managers(lua_State *L, Vm *vm) {
  push_classes_where(L, vm, is_manager);
  return list_instances(L, vm);
}
