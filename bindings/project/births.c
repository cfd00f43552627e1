// Lua tells its allocator the type of each new value, and a value never moves. So while a file's
// top level runs, a function in front of the allocator notes addresses. At all other times it is
// gone.
#include "bindings/project/births.h"

// The type that Lua gives its allocator for a local that a closure has captured.
enum { CAPTURED_LOCAL = LUA_NUMTYPES };

struct Registrar {
  lua_Alloc allocate;
  void *user;
  bool is_in_front;
  Memory *memory;
  lua_State *main_thread;
  Births *innermost;
};

static const char REGISTRAR_KEY = 0;

static void lose(const Registrar *registrar, Births *births) {
  births->is_lost = true;
  map_free(&births->addresses, registrar->memory);
  births->addresses = (Map){0};
}

static void note_birth(const Registrar *registrar, uintptr_t address) {
  Births *births = registrar->innermost;
  for (Births *outer = births->outer; outer; outer = outer->outer) {
    MapEntry *reused = map_find(&outer->addresses, address);
    if (reused) reused->number = 0;
  }
  if (births->is_lost) return;
  MapEntry *entry = births->room-- ? map_add(&births->addresses, registrar->memory, address) : NULL;
  if (entry) {
    entry->number = 1;
  } else {
    lose(registrar, births);
  }
}

static void *allocate_and_note(void *user, void *block, size_t old_size, size_t size);

// If something else has since got in front, it calls us, so we must stay.
static void step_aside(lua_State *L, Registrar *registrar) {
  if (lua_getallocf(L, NULL) != allocate_and_note) return;
  lua_setallocf(L, registrar->allocate, registrar->user);
  registrar->is_in_front = false;
}

static bool is_needed(const Registrar *registrar) {
  const Births *births = registrar->innermost;
  while (births && births->is_lost) births = births->outer;
  return births;
}

// A userdata is known by its end, since only Lua knows the size of its header.
static void *allocate_and_note(void *user, void *block, size_t old_size, size_t size) {
  Registrar *registrar = user;
  char *made = registrar->allocate(registrar->user, block, old_size, size);
  size_t type = block ? LUA_TNIL : old_size;
  if (!made || type < LUA_TTABLE || type > CAPTURED_LOCAL || !registrar->innermost) return made;
  note_birth(registrar, type == LUA_TUSERDATA ? (uintptr_t)made + size - 1 : (uintptr_t)made);
  if (!is_needed(registrar)) step_aside(registrar->main_thread, registrar);
  return made;
}

static void take_place(lua_State *L, Registrar *registrar) {
  if (!is_needed(registrar)) {
    step_aside(L, registrar);
  } else if (!registrar->is_in_front) {
    registrar->allocate = lua_getallocf(L, &registrar->user);
    lua_setallocf(L, allocate_and_note, registrar);
    registrar->is_in_front = true;
  }
}

// os.exit can close the state in the middle of a run, and Lua then unloads this code.
static int close_registrar(lua_State *L) {
  Registrar *registrar = lua_touserdata(L, lua_upvalueindex(1));
  for (Births *births = registrar->innermost; births; births = births->outer)
    lose(registrar, births);
  step_aside(L, registrar);
  return 0;
}

Registrar *open_registrar(lua_State *L, Vm *vm) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &REGISTRAR_KEY) == LUA_TNIL) {
    Registrar *made = lua_newuserdatauv(L, sizeof *made, 0);
    *made = (Registrar){.memory = vm->engine.memory, .main_thread = vm->main_thread};
    lua_createtable(L, 0, 1);
    lua_pushvalue(L, -2);
    lua_pushcclosure(L, close_registrar, 1);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lua_copy(L, -1, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &REGISTRAR_KEY);
  }
  Registrar *registrar = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return registrar;
}

void births_begin(lua_State *L, Registrar *registrar, Births *births) {
  births->outer = registrar->innermost;
  registrar->innermost = births;
  take_place(L, registrar);
}

void births_end(lua_State *L, Registrar *registrar) {
  registrar->innermost = registrar->innermost->outer;
  take_place(L, registrar);
}

void births_free(Vm *vm, Births *births) { map_free(&births->addresses, vm->engine.memory); }

bool has_made_local(const Births *births, const void *local) {
  const MapEntry *entry = map_find(&births->addresses, (uintptr_t)local);
  return entry && entry->number;
}

bool has_made_value(lua_State *L, const Births *births, int index) {
  const char *address = lua_topointer(L, index);
  if (lua_type(L, index) == LUA_TLIGHTUSERDATA) return false;
  if (lua_type(L, index) == LUA_TUSERDATA) address += (ptrdiff_t)lua_rawlen(L, index) - 1;
  if (lua_isthread(L, index)) address = lua_getextraspace(lua_tothread(L, index));
  return has_made_local(births, address);
}
