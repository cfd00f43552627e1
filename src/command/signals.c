#include "command/signals.h"

#include "command/options.h"

#include <errno.h>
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
  volatile sig_atomic_t stop, is_running, has_terminal, was_resized, was_suspended;
  double tick, limit;
  struct termios terminal;
} state;

// ---- Handlers ----

static void unblock(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  sigprocmask(SIG_UNBLOCK, &set, NULL);
}

// A process inherits its parent's mask, in which the signal may be blocked.
static void handle(int number, void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
  sigfillset(&action.sa_mask);
  sigaction(number, &action, NULL);
  unblock(number);
}

// For the signals that a parent ignores on purpose, as nohup does.
static void handle_unless_ignored(int number, void (*handler)(int)) {
  struct sigaction inherited;
  sigaction(number, NULL, &inherited);
  if (inherited.sa_handler != SIG_IGN) handle(number, handler);
}

// ---- The terminal ----

bool is_in_background(int descriptor) {
  pid_t foreground = tcgetpgrp(descriptor);
  return foreground > 0 && foreground != getpgrp();
}

static void restore_terminal(void) {
  if (state.has_terminal && !is_in_background(STDIN_FILENO))
    tcsetattr(STDIN_FILENO, TCSANOW, &state.terminal);
}

static void note_terminal_change(int number) {
  *(number == SIGWINCH ? &state.was_resized : &state.was_suspended) = true;
}

// The process stands still inside `raise`, until it is continued.
static void suspend(int number) {
  int error = errno;
  restore_terminal();
  handle(number, SIG_DFL);
  (void)raise(number);
  handle(number, suspend);
  note_terminal_change(number);
  errno = error;
}

void signals_watch_terminal(void) {
  state.has_terminal = !tcgetattr(STDIN_FILENO, &state.terminal);
  handle_unless_ignored(SIGTSTP, suspend);
  handle(SIGCONT, note_terminal_change);
  handle(SIGWINCH, note_terminal_change);
}

bool signals_has_terminal_change(void) { return state.was_suspended || state.was_resized; }

TerminalChange signals_take_terminal_change(void) {
  if (state.was_suspended) {
    state.was_suspended = false;
    return TERMINAL_RESUMED;
  }
  if (!state.was_resized) return TERMINAL_UNCHANGED;
  state.was_resized = false;
  return TERMINAL_RESIZED;
}

void signals_notice_hangup(void) {
  for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++) {
    if (!isatty(stream) && errno == EIO) (void)raise(SIGHUP);
  }
}

// ---- Stopping ----

static _Noreturn void end_at_once(int status) {
  restore_terminal();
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

// A hangup never counts as a second request. A closing terminal's comes from both the shell and the
// system, and a service manager sends one right behind its SIGTERM, which it may overtake.
static void hang_up(int number) {
  sigset_t pending;
  sigpending(&pending);
  if (!state.stop && !sigismember(&pending, SIGTERM)) ask_to_stop(number);
}

// Unlike an ignored signal, a handler is not passed on to the programs that a script starts.
static void carry_on(int number) { (void)number; }

// ---- The guard ----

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

// ---- A run ----

bool signals_start(wh_engine *engine, double max_callback_seconds) {
  state.engine = engine;
  handle(SIGINT, ask_to_stop);
  handle(SIGTERM, ask_to_stop);
  handle_unless_ignored(SIGHUP, hang_up);
  handle(SIGCHLD, SIG_DFL); // while it is ignored, os.execute cannot learn a program's status
  handle(SIGPIPE, carry_on);
  handle(SIGXFSZ, carry_on);
  return max_callback_seconds == 0 || start_guard(max_callback_seconds);
}

void signals_forget_engine(void) { state.engine = NULL; }

void signals_set_running(bool is_running) {
  state.is_running = is_running;
  if (!is_running) signals_notice_hangup();
  wh_interrupt_load(state.engine, is_running && state.stop);
}

int signals_stop(void) { return state.stop; }
