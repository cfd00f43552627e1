// Runs cases written in Lua under Check. See expect.lua for how a case file looks.
//
// Each case runs on a fresh Lua state, once with each collector mode. WH_CASE=TEXT in the
// environment keeps only the cases whose names hold that text.
#pragma once

#include <check.h>

// Adds a Check test case named like the file. Paths are relative to the source tree.
void lua_cases_add_file(Suite *suite, const char *path);
void lua_cases_add_folder(Suite *suite, const char *folder);
