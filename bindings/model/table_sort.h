// The `table.sort` whose ties come out the same in every run.
#pragma once

#include <lua.h>

int repeatable_sort(lua_State *L);
