// Signals: the orderly stop, the runaway guard's timer, and what happens to the terminal. A process
// has one set of handlers, so this file has the command's only static state.
#pragma once

#include <worldhost/worldhost.h>

// A limit of 0 starts no guard. False, with errno set, if the guard cannot be started.
bool signals_start(wh_engine *engine, double max_callback_seconds);
// Call it before the engine is freed.
void signals_forget_engine(void);
// While this is on, a stop interrupts a script's main chunk, and no longer lets a callback escape
// the guard by driving frames. It is off for the shutdown.
void signals_set_running(bool is_running);
void signals_interrupt_script(void);
// The signal that asked for the stop, or 0.
int signals_stop(void);

typedef enum TerminalChange {
  TERMINAL_UNCHANGED,
  TERMINAL_RESIZED,
  TERMINAL_RESUMED, // the process was suspended, and a shell has used the terminal meanwhile
} TerminalChange;

// From now on changes are noted, and the terminal is put back in its present mode whenever a signal
// suspends the process or ends it at once.
void signals_watch_terminal(void);
bool signals_has_terminal_change(void);
TerminalChange signals_take_terminal_change(void);
// Reads and writes fail as soon as a terminal closes, but its SIGHUP comes later or never. This
// raises it now, if the terminal is gone.
void signals_notice_hangup(void);
// Whether the descriptor is a terminal that another job has in the foreground.
bool is_in_background(int descriptor);
