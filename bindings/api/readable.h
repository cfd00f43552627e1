#pragma once

#include "bindings/host.h"

// Pushes a value as a person would want to read it at a prompt. May raise.
const char *push_readable(lua_State *L, Host *host, int index);
