// The entry point of every Check program. CK_RUN_CASE=NAME picks one test case, and CK_FORK=no
// keeps it in this process, for a debugger.
#include <check.h>
#include <stdlib.h>

Suite *make_suite(void);

int main(void) {
  // Check's own 4 seconds would make a slow or busy machine a failure. This only stops a hang.
  if (setenv("CK_DEFAULT_TIMEOUT", "120", 0) != 0) return EXIT_FAILURE;
  SRunner *runner = srunner_create(make_suite());
  srunner_run_all(runner, CK_ENV);
  int ran = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
  srunner_free(runner);
  return ran > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
