// Classes by the names that saves know them by.
#pragma once

#include "bindings/model/classes.h"

// Pushes the class that the name on top of the stack stands for: nil for none, and false if classes
// of different files have it. Of one file's, the newest is meant, as when that file has run again.
// `cache` is a stack slot that starts as nil, and lasts for one save or load.
int push_class_named(lua_State *L, Vm *vm, int cache);

bool are_of_one_file(const Class *a, const Class *b);

// Pushes a list of the class's own name and then its `former_names`, which no subclass inherits.
void push_stored_names(lua_State *L, Vm *vm, const Class *cls);
// Pushes a copy of the list of names that the class itself declares under that key, or nil.
bool push_own_names(lua_State *L, Vm *vm, const Class *cls, const char *key);
