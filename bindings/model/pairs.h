// The `pairs` that goes in the order of order.h.
#pragma once

#include "bindings/model/vm.h"

void push_ordered_pairs(lua_State *L, Vm *vm);
// Pushes a function that is like `next`, but goes in order. It is quick for one loop at a time.
void push_ordered_next(lua_State *L, Vm *vm);
