// The Lua API as scripts see it: every file of the cases folder.
#include "lua_cases.h"

Suite *make_suite(void) {
  Suite *suite = suite_create("bindings");
  lua_cases_add_folder(suite, "tests/bindings/cases");
  return suite;
}
