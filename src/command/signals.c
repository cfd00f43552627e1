#include "command/signals.h"

#include "command/options.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define GUARD_SIGNAL SIGVTALRM
#define SHORTEST_TICK 0.01
#define LONGEST_TICK 0.25

static struct {
  wh_engine *volatile engine;
  volatile sig_atomic_t stop, is_running, has_terminal;
  double tick, limit;
  struct termios terminal;
} state;

static _Noreturn void end_at_once(int status) {
  if (state.has_terminal) tcsetattr(STDIN_FILENO, TCSANOW, &state.terminal);
  _exit(status);
}

void signals_interrupt_script(void) {
  if (state.engine && state.is_running) wh_interrupt_load(state.engine, true);
}

static void ask_to_stop(int number) {
  if (state.stop) end_at_once(STATUS_SIGNAL + number);
  state.stop = number;
  signals_interrupt_script();
}

// Unlike an ignored signal, a handler is not passed on to the programs that a script starts.
static void carry_on(int number) { (void)number; }

static void say(const char *text) { (void)!write(STDERR_FILENO, text, strlen(text)); }

static void watch(int number) {
  (void)number;
  wh_engine *engine = state.engine;
  if (!engine || wh_watchdog_tick(engine, state.tick, state.limit) != WH_WATCHDOG_STUCK) return;
  (void)fflush(stdout); // not signal-safe, but the process ends here and the log would be lost
  wh_callback_names names = wh_running_callback(engine);
  const char *words[] = {"worldhost: a runaway in ",
                         names.callback,
                         " of ",
                         names.class_name,
                         " (",
                         names.file,
                         ") is in a __gc or a C call, where it cannot be stopped; exiting\n"};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) say(words[i]);
  end_at_once(STATUS_SCRIPT_ERROR);
}

static void handle(int number, void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
  sigfillset(&action.sa_mask);
  sigaction(number, &action, NULL);
}

// It counts the thread's CPU time, so sleeping and a debugger's breakpoint do not count.
static bool start_guard(double limit) {
  state.limit = limit;
  state.tick = fmin(fmax(limit / 10, SHORTEST_TICK), LONGEST_TICK);
  handle(GUARD_SIGNAL, watch);
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = GUARD_SIGNAL};
  struct timespec period = {.tv_nsec = (long)(state.tick * 1e9)};
  timer_t timer = NULL;
  return !timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) &&
         !timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

bool signals_start(wh_engine *engine, double max_callback_seconds) {
  state.engine = engine;
  handle(SIGINT, ask_to_stop);
  handle(SIGTERM, ask_to_stop);
  handle(SIGPIPE, carry_on);
  handle(SIGXFSZ, carry_on);
  return max_callback_seconds == 0 || start_guard(max_callback_seconds);
}

void signals_forget_engine(void) { state.engine = NULL; }

void signals_set_running(bool is_running) {
  state.is_running = is_running;
  wh_interrupt_load(state.engine, is_running && state.stop);
}

void signals_remember_terminal(void) {
  state.has_terminal = !tcgetattr(STDIN_FILENO, &state.terminal);
}

int signals_stop(void) { return state.stop; }
