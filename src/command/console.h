#pragma once

#include "command/loop.h"

// Runs the loop beside a Lua prompt, until the games or the input end.
void console_run(Loop *loop);
