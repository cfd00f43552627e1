// The nodes for save slots, and wh.register.
#include "bindings/model/events.h"
#include "bindings/model/file_runs.h"
#include "bindings/model/registered.h"
#include "bindings/persist/decoder.h"
#include "bindings/persist/saved_fields.h"

static Slots *push_own_slots(lua_State *L, Vm *vm) {
  return &push_storage(L, vm, check_own_game(L, vm))->saves;
}

static int save_game_to_slot(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  if (!lua_istable(L, 3)) raise_argument(L, 3, "a table");
  Ref game = ref_to(check_own_game(L, vm));
  Storage *storage = push_storage(L, vm, game.record);
  Encoder *encoder = push_encoder(L, vm);
  write_section(&encoder->writer, "data");
  encode_value(encoder, 3, "data");
  return finish_save(encoder, game, &storage->saves, slot, (Merging){0});
}

static int decode_file(lua_State *L) {
  const SlotFile *file = lua_touserdata(L, 2);
  Decoder decoder = {L, vm_of(L), .source = lua_tostring(L, 3),
                     .game = ref_to(check_own_game(L, vm_of(L)))};
  push_decoder(&decoder);
  decode_value(&decoder, document_section(&file->document, "data"));
  decode_rest(&decoder);
  return 1;
}

static int load_game_from_slot(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  if (!use_slot(L, vm, push_own_slots(L, vm), slot, decode_file)) lua_pushnil(L);
  return 1;
}

static int does_save_game_exist(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  lua_pushboolean(L, slots_has(push_own_slots(L, vm), slot));
  return 1;
}

static int delete_game_in_slot(lua_State *L) {
  Vm *vm = vm_of(L);
  const char *slot = check_slot(L, vm);
  Text error = {.memory = vm->engine.memory};
  bool existed = false;
  if (slots_delete(push_own_slots(L, vm), slot, &existed, &error)) {
    lua_pushboolean(L, existed);
    return 1;
  }
  lua_pushnil(L);
  push_text(L, &error);
  return 2;
}

static int get_save_slots(lua_State *L) {
  Vm *vm = vm_of(L);
  Slots *slots = push_own_slots(L, vm);
  NameList names = {0};
  Text error = {.memory = vm->engine.memory};
  if (!slots_list(slots, &names, &error)) raise_error(L, "%s", push_text(L, &error));
  push_names(L, vm, &names, NULL);
  return 1;
}

// Pushes the real path of the file that has called, or the name of a chunk that is no file.
static const char *push_calling_file(lua_State *L, Vm *vm) {
  lua_Debug info;
  if (!find_running_script(L, &info)) return lua_pushliteral(L, "C");
  return *info.source == '@' ? push_real_path(L, vm, info.source + 1)
                             : lua_pushstring(L, info.short_src);
}

// Its extra upvalue maps each name to the file that registered it.
static int register_value(lua_State *L) {
  enum { NAME = 1, VALUE, FILE_NAME, FIRST_FILE_NAME };
  Vm *vm = open_vm_of(L);
  const char *name = check_text(L, NAME);
  if (!lua_istable(L, VALUE) && !lua_isfunction(L, VALUE) && !is_event(L, VALUE)) {
    raise_argument(L, VALUE, "a table, a function or an event");
  }
  lua_settop(L, VALUE);
  const char *file = push_calling_file(L, vm);
  bool is_new = lua_getfield(L, EXTRA_UPVALUE(1), name) == LUA_TNIL;
  if (!is_new && !lua_rawequal(L, FILE_NAME, FIRST_FILE_NAME)) {
    raise_error(L, "the name '%s' is already registered by %s", name, lua_tostring(L, -1));
  }
  if (is_new || !vm->reloading || !vm->reloading->is_its_file(vm->reloading, file)) {
    set_registered(L, vm, NAME, VALUE);
  }
  note_named_value(L, vm, "registered", name, VALUE);
  lua_settop(L, FILE_NAME);
  lua_setfield(L, EXTRA_UPVALUE(1), name);
  return 1;
}

void open_saves(lua_State *L, Vm *vm) {
  static const luaL_Reg NODES[] = {{"save_game_to_slot", save_game_to_slot},
                                   {"load_game_from_slot", load_game_from_slot},
                                   {"does_save_game_exist", does_save_game_exist},
                                   {"delete_game_in_slot", delete_game_in_slot},
                                   {"get_save_slots", get_save_slots},
                                   {"save_managers", save_managers},
                                   {"load_managers", load_managers},
                                   {NULL, NULL}};
  open_owners(L, vm);
  add_methods(L, vm, KIND_OBJECT, NODES);
  lua_newtable(L);
  push_function(L, vm, "register", register_value, 1);
  lua_setfield(L, -2, "register");
}
