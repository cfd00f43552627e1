// Which tables, closures, locals, userdata and coroutines a run of a file has made.
#pragma once

#include "bindings/model/vm.h"

typedef struct Births {
  Map addresses;        // an address -> 1 if the latest value there is this run's
  size_t room;          // how many more allocations it will follow
  bool is_lost;         // it ran out of room or of memory, and knows nothing
  struct Births *outer; // of the run that required this file
} Births;

typedef struct Registrar Registrar;

// The state's one registrar. May raise.
Registrar *open_registrar(lua_State *L, Vm *vm);
// What is made between these two is the run's, but for what runs inside it make. Neither raises.
void births_begin(lua_State *L, Registrar *registrar, Births *births);
void births_end(lua_State *L, Registrar *registrar);
void births_free(Vm *vm, Births *births);

bool has_made_value(lua_State *L, const Births *births, int index);
// For what lua_upvalueid gives.
bool has_made_local(const Births *births, const void *local);
