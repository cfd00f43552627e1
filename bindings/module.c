#include "bindings/module.h"

#include "bindings/checkpoint/checkpoint.h"
#include "bindings/model/defaults.h"
#include "bindings/model/pairs.h"
#include "bindings/model/table_sort.h"
#include "bindings/nodes/nodes.h"
#include "bindings/persist/saved_fields.h"
#include "bindings/persist/settings.h"
#include "bindings/project/data_tables.h"
#include "bindings/project/project.h"
#include "bindings/project/reload.h"
#include "bindings/run/runner.h"
#include "bindings/run/tasks.h"

#include <lualib.h>

static void (*const TOPICS[])(lua_State *, Vm *) = {
    open_cells,    open_runner,    open_metatables,  open_defaults,   open_classes,
    open_objects,  open_managers,  open_games,       open_events,     open_waits,
    open_tasks,    open_wait_list, open_worlds,      open_actors,     open_time,
    open_timers,   open_output,    open_saves,       open_libraries,  open_settings,
    open_new_game, open_reload,    open_data_tables, open_checkpoints};

static void pin(Engine *engine, Cell cell, bool pinned) {
  cell_pin(engine_vm(engine), cell, pinned);
}

static void release(Engine *engine, Cell cell) { cell_release(engine_vm(engine), cell); }

static void add_location(Engine *engine, Text *text) {
  lua_Debug info;
  if (find_running_script(engine_vm(engine)->caller, &info)) {
    text_format(text, "%s:%d: ", info.short_src, info.currentline);
  }
}

static bool configure(Engine *engine, Manager *manager) {
  return check_manager_is_savable(engine, manager) && settings_apply(engine, manager);
}

const Runner LUA_RUNNER = {.class_size = sizeof(ScriptClass),
                           .game_size = sizeof(ScriptGame),
                           .task_size = sizeof(ScriptTask),
                           .attach = instance_attach,
                           .detach = instance_detach,
                           .pin = pin,
                           .release = release,
                           .forget_listener = event_forget_listener,
                           .prepare_class = class_read_dependencies,
                           .choose_first_level = game_choose_first_level,
                           .check_settings = settings_check,
                           .configure = configure,
                           .restore = restore_saved_fields,
                           .add_location = add_location,
                           .keep_fault = keep_fault,
                           .deliver_faults = deliver_faults,
                           .run_checkpoints = run_checkpoints,
                           .has_own_hook = has_own_hook,
                           .run_hook = run_hook,
                           .run_task = run_task,
                           .close_task = close_task,
                           .resume_task = resume_task,
                           .give_values = give_values,
                           .release_task = release_task,
                           .add_wait_location = add_wait_location,
                           .add_function_name = add_function_name,
                           .run_ticks = run_ticks,
                           .run_timers = run_timers,
                           .run_event = run_event};

Vm *vm_open(lua_State *L, Memory *memory) {
  Vm *vm = vm_find(L);
  if (vm) return vm;
  luaL_checkversion(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  vm = push_new_vm(L, memory, &LUA_RUNNER);
  vm_push(L, vm, TABLE_MODULE);
  for (size_t i = 0; i < COUNT_OF(TOPICS); i++) TOPICS[i](L, vm);
  lua_pop(L, 1);
  class_refresh(L, vm, vm->engine.builtin[KIND_OBJECT]);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &VM_KEY);
  vm->is_open = true;
  vm_expect_collections(L, vm);
  return vm;
}

// Pops a function into the place of a standard one. What a sandbox has removed stays away, and a
// script's own function stays.
static void replace_standard(lua_State *L, const char *library, const char *name) {
  int function = lua_gettop(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, library) == LUA_TTABLE && lua_getfield(L, -1, name) != LUA_TNIL &&
      lua_iscfunction(L, -1) && lua_tocfunction(L, -1) != lua_tocfunction(L, function)) {
    lua_pushvalue(L, function);
    lua_setfield(L, -3, name);
  }
  lua_settop(L, function - 1);
}

void make_order_repeat(lua_State *L, Vm *vm) {
  if (vm->keeps_lua_order) return;
  push_ordered_pairs(L, vm);
  replace_standard(L, LUA_GNAME, "pairs");
  lua_pushcfunction(L, repeatable_sort);
  replace_standard(L, LUA_TABLIBNAME, "sort");
}

// busted puts the globals back after each file, so every require replaces them again.
int luaopen_worldhost(lua_State *L) {
  Vm *vm = vm_open(L, NULL);
  make_order_repeat(L, vm);
  vm_push(L, vm, TABLE_MODULE);
  return 1;
}
